"""Writes Parquet, keeping a Parquet input's types, metadata and codec."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.folds import FoldColumn
from foldmaker.formats.parquet import appending, engine_metadata, footer
from foldmaker.formats.parquet.encoding import encode_batch, refuse_unwritable, write_options
from foldmaker.formats.parquet.slabs import read_slabs, suits_slabs
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.formats.writer import Sink, TypedWriter
from foldmaker.table.names import other_columns
from foldmaker.table.table import Table
from foldmaker.util import memory
from foldmaker.util.arrays import Array
from foldmaker.util.batches import take_rows
from foldmaker.util.streams import FileName, compressor
from foldmaker.util.threads import in_threads, progress, threads

ROW_GROUP = 16 << 20  # in bytes, before encoding
_CHUNK = 40_000  # bytes. Each column of each row group has a fixed cost, so wide tables get larger row groups.
_GROUPS_HELD = 12  # for each thread, so that row groups take a third of the memory at most


class ParquetWriter(TypedWriter):
    pandas_reader = "read_parquet"

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.compress = compressor(path)
        group_bytes = max(ROW_GROUP, _CHUNK * len(columns))  # Each batch becomes a row group.
        self.batch_bytes = min(group_bytes, memory.budget().aim // (_GROUPS_HELD * threads()))
        self._options: dict[str, Any] = {}

    def with_folds(self, schema: pa.Schema, rows: int | None) -> pa.Schema:
        schema = super().with_folds(schema, rows)
        if not schema.metadata:
            return schema
        return schema.with_metadata(self._updated_metadata(schema.metadata, schema))

    def _updated_metadata(self, metadata: dict[bytes, bytes], schema: pa.Schema) -> dict[bytes, bytes]:
        return engine_metadata.updated(metadata, schema, {column.name for column in self.folds})

    def shortcut(self, rows: Array | None) -> Callable[[IO[bytes]], None] | None:
        if rows is None:
            return self._appender()
        is_shuffled = suits_slabs(self.table, self.columns) and (rows[1:] < rows[:-1]).any()
        return partial(self._write_slabs, rows) if is_shuffled else None

    def _appender(self) -> Callable[[IO[bytes]], None] | None:
        """Return a function that copies the input and appends the folds, or None if that cannot give the output."""
        table = self.table
        if not (isinstance(table, ParquetTable) and table.is_one_file and self.folds):
            return None
        [part] = table.parts
        # The values of a column that is left out would still be in the file, and a range index would be missing.
        has_same_columns = self.columns == other_columns(table) and not part.ranges
        groups_fit = all(0 < rows <= appending.MOST_GROUP_ROWS for rows in part.group_rows)
        if not (has_same_columns and groups_fit) or FileName.of(self.path).compression:
            return None
        return lambda file: appending.append_folds(part, file, self.folds, partial(self.with_folds, rows=None))

    def _write_slabs(self, order: Array, file: IO[bytes]) -> None:
        schema = self._writable_schema(len(order))
        fields = iter(schema)
        slabs = progress(self._slabs(), "Writing", len(schema), lambda slab: slab.num_columns)
        jobs = ((slab, pa.schema(islice(fields, slab.num_columns))) for slab in slabs)

        def encode(job: tuple[pa.Table, pa.Schema]) -> footer.EncodedFile:
            slab, slab_schema = job
            batch = take_rows(slab, order)
            return encode_batch(batch, slab_schema, self._options_for(batch))

        with self._joining(file, footer.JoinedColumns(self._empty_file(schema))) as write:
            for encoded in in_threads(encode, jobs):
                write(encoded)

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
            return write_options(batch, {})
        first_name = self.table.names[self.columns[0]]  # The folds get its codec.
        return write_options(batch, self.table.codecs([first_name, *batch.schema.names]))

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        schema = self._writable_schema(rows)
        with self._joining(file, footer.JoinedRowGroups(self._empty_file(schema))) as write:
            # Encoding on threads saves 18% on "make tall.parquet".
            yield Sink(lambda batch: encode_batch(batch, schema, self._options), write)

    def _writable_schema(self, rows: int) -> pa.Schema:
        schema = self.schema(rows)
        if not isinstance(self.table, ParquetTable):
            refuse_unwritable(schema)
        return schema

    def _empty_file(self, schema: pa.Schema) -> footer.EncodedFile:
        """Encode a file without rows. Its footer holds the true schema, which the encoded batches do not store."""
        empty = pa.BufferOutputStream()
        with pq.ParquetWriter(empty, schema) as writer:
            if isinstance(self.table, ParquetTable) and self.table.file_metadata:
                writer.add_key_value_metadata(self._updated_metadata(self.table.file_metadata, schema))
        return footer.EncodedFile(empty.getvalue())

    @contextmanager
    def _joining(
        self, file: IO[bytes], joined: footer.JoinedRowGroups | footer.JoinedColumns
    ) -> Iterator[Callable[[footer.EncodedFile], None]]:
        """Yield a function that writes the pages of an encoded file. The joined footer follows on a clean exit."""
        written = 0

        def write(encoded: footer.EncodedFile) -> None:
            nonlocal written
            joined.add(encoded, shift=written)
            file.write(self.compress(encoded.pages))
            written += len(encoded.pages)

        file.write(self.compress(footer.MAGIC))
        yield write
        file.write(self.compress(joined.finish()))
