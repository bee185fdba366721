"""Writes Parquet, keeping a Parquet input's types, metadata and codec."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker import memory
from foldmaker.folds import FoldColumn
from foldmaker.formats.parquet import appending, engine_metadata, footer, leaves
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.formats.streams import FileName, copy_start, packer
from foldmaker.formats.table import Source
from foldmaker.formats.typed import TEXT
from foldmaker.formats.writer import Sink, TypedWriter
from foldmaker.messages import FoldError, flag, quote
from foldmaker.work import in_background, threads

ROW_GROUP = 16 << 20  # in bytes, before encoding
_CHUNK = 40_000  # bytes. Each column of each row group has a fixed cost, so wide tables get larger row groups.
_GROUPS_HELD = 12  # for each thread, so that row groups take a third of the memory at most
_ROWS_A_STEP = 1 << 14  # of pyarrow's encoder


class ParquetWriter(TypedWriter):
    pandas_reader = "read_parquet"

    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.pack = packer(path)
        wanted = max(ROW_GROUP, _CHUNK * len(columns))
        self.batch_bytes = min(wanted, memory.budget().aim // (_GROUPS_HELD * threads()))  # Each is a row group.
        self._options: dict[str, Any] = {}

    def with_folds(self, schema: pa.Schema, rows: int | None) -> pa.Schema:
        schema = super().with_folds(schema, rows)
        if not schema.metadata:
            return schema
        return schema.with_metadata(self._described(schema.metadata, schema))

    def _described(self, metadata: dict[bytes, bytes], schema: pa.Schema) -> dict[bytes, bytes]:
        return engine_metadata.described(metadata, schema, {column.name for column in self.folds})

    def can_append(self) -> bool:
        """Not if a column is left out, since its values would still be in the file, nor if an index must be added."""
        table = self.table
        if not (isinstance(table, ParquetTable) and table.is_one_file and self.folds):
            return False
        has_all_columns = self.columns == table.others([])
        [part] = table.parts
        groups_fit = all(0 < rows <= appending.MOST_GROUP_ROWS for rows in part.group_rows)
        return has_all_columns and not part.ranges and groups_fit and not FileName.of(self.path).packing

    def append(self, file: IO[bytes]) -> None:
        assert isinstance(self.table, ParquetTable)
        [part] = self.table.parts
        with part.open_bytes() as source:
            start, old_footer = appending.read_footer(source)
            with in_background(partial(copy_start, source, file, start)) as finish_copying:
                ending = appending.ending(part, old_footer, start, self.folds, partial(self.with_folds, rows=None))
                finish_copying()
        file.writelines(ending)

    def batches(self) -> Iterator[pa.Table]:
        self._options = {}
        return map(self._with_options_chosen, super().batches())

    def _with_options_chosen(self, batch: pa.Table) -> pa.Table:
        if not self._options:
            self._options = self._choose_options(batch)
        return batch

    def _choose_options(self, batch: pa.Table) -> dict[str, Any]:
        codecs = {}
        if isinstance(self.table, ParquetTable):
            codecs = self.table.codecs(batch.schema.names)
        return {**leaves.write_options(batch, codecs), "write_batch_size": _ROWS_A_STEP}

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[Sink]:
        schema = self.schema(rows)
        if not isinstance(self.table, ParquetTable):
            _refuse_unwritable(schema)
        metadata = self._empty_footer(schema)
        written = 0

        def write(piece: footer.Piece) -> None:
            nonlocal written
            metadata.append_row_groups(piece.metadata(shift=written))
            file.write(self.pack(piece.pages))
            written += len(piece.pages)

        file.write(self.pack(footer.MAGIC))
        # Encoding on threads saves 18% on "make tall.parquet".
        yield Sink(partial(self._encode, schema), write)
        file.write(self.pack(footer.ending(metadata)))

    def _empty_footer(self, schema: pa.Schema) -> pq.FileMetaData:
        """The footer of a file without rows. It holds the true schema, which the pieces do not store."""
        empty = pa.BufferOutputStream()
        with pq.ParquetWriter(empty, schema) as writer:
            if isinstance(self.table, ParquetTable) and self.table.file_metadata:
                writer.add_key_value_metadata(self._described(self.table.file_metadata, schema))
        return footer.Piece(empty.getvalue()).metadata(shift=0)

    def _encode(self, schema: pa.Schema, batch: pa.Table) -> footer.Piece:
        """The batch as a file of one row group."""
        try:
            return self._piece(schema, batch)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            for place, field in enumerate(schema):
                try:
                    self._piece(pa.schema([field]), batch.select([place]))
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                    raise _cannot_hold(field) from None
            raise

    def _piece(self, schema: pa.Schema, batch: pa.Table) -> footer.Piece:
        # Not decoding dictionaries saves 8% on "make tall.parquet, text key, --keep-order".
        table = pa.Table.from_arrays(batch.columns, schema=_keeping_dictionaries(schema, batch))
        stream = pa.BufferOutputStream()
        pq.write_table(table, stream, row_group_size=len(batch), store_schema=False, **self._options)
        return footer.Piece(stream.getvalue())


def _keeping_dictionaries(schema: pa.Schema, batch: pa.Table) -> pa.Schema:
    """Text is stored alike whether or not the batch holds it as a dictionary, and decoding that would be slow."""
    fields = []
    for field, held in zip(schema, batch.schema.types, strict=True):
        if field.type in TEXT and pa.types.is_dictionary(held):
            field = field.with_type(held)
        fields.append(field)
    return pa.schema(fields)


def _refuse_unwritable(schema: pa.Schema) -> None:
    """Arrow has types that Parquet lacks, such as intervals and unions."""
    one_of_each_type = {str(field.type): field for field in schema}
    for field in one_of_each_type.values():
        try:
            pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([field])).close()
        except pa.ArrowNotImplementedError:
            raise _cannot_hold(field) from None


def _cannot_hold(field: pa.Field) -> FoldError:
    return FoldError(
        f"Parquet cannot hold the column {quote(field.name)}, of type {quote(field.type)}.\n"
        f"Give it another type, or choose other columns with {flag('only')}."
    )
