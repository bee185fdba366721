"""Writes Parquet, keeping a Parquet input's types, metadata and codec."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldmaker.arrays import whole
from foldmaker.folds import FoldColumn
from foldmaker.formats.parquet import engine_metadata, footer
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.formats.streams import packer
from foldmaker.formats.table import Source
from foldmaker.formats.typed import TEXT
from foldmaker.formats.writer import Sink, TypedWriter
from foldmaker.messages import FoldError, quote

ROW_GROUP = 12 << 20  # in bytes, before encoding


class ParquetWriter(TypedWriter):
    pandas_reader = "read_parquet"

    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.pack = packer(path)
        # Each batch becomes a row group, and each of its columns has a fixed cost.
        self.batch_bytes = ROW_GROUP if len(columns) < 1000 else ROW_GROUP * 3 // 2
        self._options: dict[str, Any] = {}

    def schema(self, rows: int) -> pa.Schema:
        schema = super().schema(rows)
        return schema.with_metadata(self._described(schema.metadata, schema)) if schema.metadata else schema

    def _described(self, metadata: dict[bytes, bytes], schema: pa.Schema) -> dict[bytes, bytes]:
        return engine_metadata.described(metadata, schema, {column.name for column in self.folds})

    def batches(self) -> Iterator[pa.Table]:
        for number, batch in enumerate(super().batches()):
            if number == 0:
                self._options = self._choose_options(batch)
            yield batch

    def _choose_options(self, batch: pa.Table) -> dict[str, Any]:
        """pyarrow takes codecs and dictionaries by the path of each leaf, such as tags.list.element."""
        codecs = self.table.codecs(batch.schema.names) if isinstance(self.table, ParquetTable) else {}
        usual = next((leaves[0] for leaves in codecs.values()), "SNAPPY")
        repeating, compression = [], {}
        for field, column in zip(batch.schema, batch.columns, strict=True):
            own = codecs.get(field.name, [])
            for leaf, (path, values) in enumerate(zip(_leaf_paths(field), _leaves(column), strict=True)):
                compression[path] = own[leaf] if leaf < len(own) else usual
                if _repeats(values):
                    repeating.append(path)
        is_mixed = set(compression.values()) != {usual}
        return {"compression": compression if is_mixed else usual, "use_dictionary": repeating}

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[Sink]:
        schema, written = self.schema(rows), 0
        if not isinstance(self.table, ParquetTable):
            _refuse_unwritable(schema)

        def encode(batch: pa.Table) -> footer.Piece:
            # Text is stored alike whether or not it is held as a dictionary, and decoding that would be slow.
            pairs = zip(schema, batch.schema.types, strict=True)
            held = pa.schema(
                [f.with_type(kind) if f.type in TEXT and pa.types.is_dictionary(kind) else f for f, kind in pairs]
            )
            stream, run = pa.BufferOutputStream(), min(max(len(batch) // 16, 256), 16384)
            options = {**self._options, "write_batch_size": run}
            pq.write_table(
                pa.Table.from_arrays(batch.columns, schema=held), stream, len(batch), store_schema=False, **options
            )
            return footer.Piece(stream.getvalue())

        def write(piece: footer.Piece) -> None:
            nonlocal written
            metadata.append_row_groups(piece.metadata(written))
            file.write(self.pack(piece.pages))
            written += len(piece.pages)

        with pq.ParquetWriter(empty := pa.BufferOutputStream(), schema) as writer:  # holds the true schema
            if isinstance(self.table, ParquetTable) and self.table.file_metadata:
                writer.add_key_value_metadata(self._described(self.table.file_metadata, schema))
        metadata = footer.Piece(empty.getvalue()).metadata(0)
        file.write(self.pack(footer.MAGIC))
        yield Sink(encode, write)
        file.write(self.pack(footer.ending(metadata)))


def _refuse_unwritable(schema: pa.Schema) -> None:
    """Arrow has types that Parquet lacks, such as intervals and unions."""
    for field in {str(field.type): field for field in schema}.values():
        try:
            pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([field])).close()
        except pa.ArrowNotImplementedError:
            raise FoldError(
                f"Parquet cannot hold the column {quote(field.name)}, of type {quote(field.type)}.\n"
                "Give it another type, or choose other columns with --only."
            ) from None


def _leaf_paths(field: pa.Field) -> list[str]:
    if not _stored_type(field.type).num_fields:
        return [field.name]
    pq.ParquetWriter(empty := pa.BufferOutputStream(), pa.schema([field]), store_schema=False).close()
    leaves = pq.read_metadata(pa.BufferReader(empty.getvalue())).schema
    return [leaves.column(leaf).path for leaf in range(len(leaves))]


def _stored_type(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _leaves(column: pa.ChunkedArray) -> list[pa.Array]:
    """A sample of the values in each leaf of the column."""
    return _flattened(whole(column[: _sample_size(len(column))]))


def _sample_size(values: int) -> int:
    return min(4096, max(values // 8, 256))


def _flattened(values: pa.Array) -> list[pa.Array]:
    if isinstance(values.type, pa.BaseExtensionType):
        return _flattened(values.storage)
    if pa.types.is_map(values.type):
        return [*_flattened(values.keys[:4096]), *_flattened(values.items[:4096])]
    if pa.types.is_struct(values.type):
        return [leaf for child in values.flatten() for leaf in _flattened(child)]
    return _flattened(values.flatten()[:16384]) if values.type.num_fields else [values]


def _repeats(sample: pa.Array) -> bool:
    """Whether a dictionary would pay. Building one for distinct values is most of the cost of writing them."""
    if pa.types.is_dictionary(sample.type):
        return True
    try:
        return 2 * len(pc.unique(sample)) < len(sample)
    except pa.ArrowNotImplementedError:
        return False
