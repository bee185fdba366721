"""Writes Parquet, keeping a Parquet input's types, metadata and codec."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.folds import FoldColumn
from foldmaker.formats.parquet import appending, engine_metadata, footer, leaves
from foldmaker.formats.parquet.encoding import encoded, refuse_unwritable
from foldmaker.formats.parquet.slabs import read_slabs, suits_slabs
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.formats.writer import Sink, TypedWriter
from foldmaker.table.names import other_columns
from foldmaker.table.table import Table
from foldmaker.util import memory
from foldmaker.util.arrays import Array
from foldmaker.util.batches import gathered
from foldmaker.util.streams import FileName, compressor, copy_start
from foldmaker.util.threads import in_background, in_threads, progress, threads

ROW_GROUP = 16 << 20  # in bytes, before encoding
_CHUNK = 40_000  # bytes. Each column of each row group has a fixed cost, so wide tables get larger row groups.
_GROUPS_HELD = 12  # for each thread, so that row groups take a third of the memory at most


class ParquetWriter(TypedWriter):
    pandas_reader = "read_parquet"

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.compress = compressor(path)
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

    def shortcut(self, rows: Array | None) -> Callable[[IO[bytes]], None] | None:
        if rows is None:
            return self._append if self._can_append() else None
        is_shuffled = suits_slabs(self.table, self.columns) and (rows[1:] < rows[:-1]).any()
        return partial(self._write_slabs, rows) if is_shuffled else None

    def _can_append(self) -> bool:
        """Not if a column is left out, since its values would still be in the file, nor if an index must be added."""
        table = self.table
        if not (isinstance(table, ParquetTable) and table.is_one_file and self.folds):
            return False
        has_all_columns = self.columns == other_columns(table)
        [part] = table.parts
        groups_fit = all(0 < rows <= appending.MOST_GROUP_ROWS for rows in part.group_rows)
        return has_all_columns and not part.ranges and groups_fit and not FileName.of(self.path).compression

    def _append(self, file: IO[bytes]) -> None:
        """Write the input's own bytes, with the folds added."""
        assert isinstance(self.table, ParquetTable)
        [part] = self.table.parts
        with part.open_bytes() as source:
            start, old_footer = appending.read_footer(source)
            with in_background(partial(copy_start, source, file, start)) as finish_copying:
                ending = appending.ending(part, old_footer, start, self.folds, partial(self.with_folds, rows=None))
                finish_copying()
        file.writelines(ending)

    def _write_slabs(self, order: Array, file: IO[bytes]) -> None:
        schema = self._writable_schema(len(order))
        fields = iter(schema)
        slabs = progress(self._slabs(), "Writing", len(schema), lambda slab: slab.num_columns)
        jobs = ((slab, pa.schema(islice(fields, slab.num_columns))) for slab in slabs)

        def encode(job: tuple[pa.Table, pa.Schema]) -> footer.Piece:
            slab, slab_schema = job
            batch = gathered(slab, order)
            return encoded(batch, slab_schema, self._options_for(batch))

        with self._joining(file, footer.SideBySide(self._empty_file(schema))) as write:
            for piece in in_threads(encode, jobs):
                write(piece)

    def _slabs(self) -> Iterator[pa.Table]:
        yield from read_slabs(self.table, self.columns)
        for column in self.folds:
            yield pa.table({column.name: column.compact(slice(None))})

    def batches(self) -> Iterator[pa.Table]:
        self._options = {}
        return map(self._with_options_chosen, super().batches())

    def _with_options_chosen(self, batch: pa.Table) -> pa.Table:
        if not self._options:
            self._options = self._options_for(batch)
        return batch

    def _options_for(self, batch: pa.Table) -> dict[str, Any]:
        if not isinstance(self.table, ParquetTable):
            return leaves.write_options(batch, {})
        first_name = self.table.names[self.columns[0]]  # The folds get its codec.
        return leaves.write_options(batch, self.table.codecs([first_name, *batch.schema.names]))

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        schema = self._writable_schema(rows)
        with self._joining(file, footer.OneBelowAnother(self._empty_file(schema))) as write:
            # Encoding on threads saves 18% on "make tall.parquet".
            yield Sink(lambda batch: encoded(batch, schema, self._options), write)

    def _writable_schema(self, rows: int) -> pa.Schema:
        schema = self.schema(rows)
        if not isinstance(self.table, ParquetTable):
            refuse_unwritable(schema)
        return schema

    def _empty_file(self, schema: pa.Schema) -> footer.Piece:
        """A file without rows. Its footer holds the true schema, which the other pieces do not store."""
        empty = pa.BufferOutputStream()
        with pq.ParquetWriter(empty, schema) as writer:
            if isinstance(self.table, ParquetTable) and self.table.file_metadata:
                writer.add_key_value_metadata(self._described(self.table.file_metadata, schema))
        return footer.Piece(empty.getvalue())

    @contextmanager
    def _joining(self, file: IO[bytes], joined: footer.Joined) -> Iterator[Callable[[footer.Piece], None]]:
        """Gives what writes a piece's pages. The footer follows on a clean exit."""
        written = 0

        def write(piece: footer.Piece) -> None:
            nonlocal written
            joined.add(piece, shift=written)
            file.write(self.compress(piece.pages))
            written += len(piece.pages)

        file.write(self.compress(footer.MAGIC))
        yield write
        file.write(self.compress(joined.ending()))
