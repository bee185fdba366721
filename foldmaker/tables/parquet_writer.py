"""Writes Parquet, keeping a Parquet input's types, metadata and codec."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..folds import FoldColumn
from . import footer, pandas_metadata
from .base import Source
from .parquet import TEXT, ParquetTable
from .shuffle import numbered
from .streams import packer

ROW_GROUP = 12 << 20  # in bytes, before encoding


class ParquetWriter:
    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        self.table, self.columns, self.folds, self.pack = table, columns, folds, packer(path)
        # Each batch becomes a row group, and each of its columns has a fixed cost.
        self.least = ROW_GROUP if len(columns) < 1000 else ROW_GROUP * 3 // 2
        self.repeating: list[str] = []

    def _schema(self, rows: int) -> pa.Schema:
        added = [pa.field(column.name, column.cells(slice(0)).type) for column in self.folds]
        return pandas_metadata.extended(self.table.schema(self.columns), added, rows)

    def batches(self) -> Iterator[pa.Table]:
        """Rows with their folds, in input order, in types that are small to hold."""
        names = self._schema(0).names
        for rows, batch in numbered(self.table.batches(self.columns)):
            batch = pa.Table.from_arrays([*batch.columns, *(column.compact(rows) for column in self.folds)], names)
            if not rows.start:
                self.repeating = [name for name, column in zip(names, batch, strict=True) if _repeats(column)]
            yield batch

    def _compression(self) -> str | dict[str, str]:
        codecs = self.table.codecs if isinstance(self.table, ParquetTable) else {}
        first = next(iter(codecs.values()), "SNAPPY")
        return first if len(set(codecs.values())) < 2 else {column.name: first for column in self.folds} | codecs

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[tuple[Callable[[pa.Table], Any], Callable[[Any], None]]]:
        schema, compression, written = self._schema(rows), self._compression(), 0

        def encode(batch: pa.Table) -> footer.Piece:
            # Text is stored alike whether or not it is held as a dictionary, and decoding that would be slow.
            pairs = zip(schema, batch.schema.types, strict=True)
            held = pa.schema(
                [f.with_type(kind) if f.type in TEXT and pa.types.is_dictionary(kind) else f for f, kind in pairs]
            )
            stream, run = pa.BufferOutputStream(), min(max(len(batch) // 16, 256), 16384)
            options = {"compression": compression, "use_dictionary": self.repeating, "write_batch_size": run}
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
                writer.add_key_value_metadata(self.table.file_metadata)
        metadata = footer.Piece(empty.getvalue()).metadata(0)
        file.write(self.pack(footer.MAGIC))
        yield encode, write
        file.write(self.pack(footer.ending(metadata)))


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary would pay. Building one for distinct values is most of the cost of writing them."""
    if pa.types.is_dictionary(column.type):
        return True
    sample = column[: min(4096, max(len(column) // 8, 256))]
    try:
        return 2 * len(pc.unique(sample)) < len(sample)
    except pa.ArrowNotImplementedError:
        return False
