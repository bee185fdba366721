"""Feather, which is Arrow's own file format (IPC). Arrow's stream format is read too, as `datasets` saves it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats import nesting, pandas_metadata
from foldmaker.formats.typed import TypedTable
from foldmaker.formats.writer import Sink, TypedWriter
from foldmaker.options import Reading
from foldmaker.util.arrays import Array, combine_chunks, plain, takeable_type, to_arrow
from foldmaker.util.messages import FoldError, printable, quote
from foldmaker.util.streams import Input, compressing_file

_FILE_MAGIC = b"ARROW1"


def read(source: Input, _: Reading) -> FeatherTable:
    return FeatherTable(source)


class FeatherTable(TypedTable):
    def __init__(self, source: Input) -> None:
        self._source = source
        with self._reader([]) as reader:
            stored: pa.Schema = reader.schema
        self._stored_columns = len(stored)
        self._rows = sum(len(batch) for batch in self._stored_batches([0]))
        schema, self._ranges = pandas_metadata.with_range_columns(stored, self._rows, alone=True)
        fields = [field.with_type(plain(pa.chunked_array([], field.type)).type) for field in schema]
        super().__init__(source.name, pa.schema(fields, schema.metadata))
        first = next(self._stored_batches([]), None)
        self.nbytes = first.get_total_buffer_size() * self._rows // max(len(first), 1) if first else 0

    def __len__(self) -> int:
        return self._rows

    @contextmanager
    def _reader(self, columns: list[int]) -> Iterator[pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader]:
        """Open a reader of these columns, or of all if none are given."""
        file = self._source.file
        try:
            file.seek(0)
            opener = pa.ipc.open_file if file.read(len(_FILE_MAGIC)) == _FILE_MAGIC else pa.ipc.open_stream
            file.seek(0)
            yield opener(file, options=pa.ipc.IpcReadOptions(included_fields=columns))
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise FoldError(
                f"{self._source.name} cannot be read as Feather: {printable(str(error))}\n"
                "Check that it is whole, and of Feather's version 2."
            ) from None

    def _stored_batches(self, columns: list[int]) -> Iterator[pa.RecordBatch]:
        with self._reader(columns) as reader:
            is_file = isinstance(reader, pa.ipc.RecordBatchFileReader)
            for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
                batch.validate(full=True)  # The reader trusts a file's offsets, and damaged ones would crash it.
                if len(batch):
                    yield batch

    def numbered_batches(self, columns: Sequence[int], rows: Array | None) -> Iterator[tuple[int, pa.Table]]:
        stored = sorted({column for column in columns if column < self._stored_columns}) or [0]
        start = 0
        for batch in self._stored_batches(stored):
            by_position = dict(zip(stored, batch.columns, strict=True))
            for position, labels in enumerate(self._ranges.values(), self._stored_columns):
                own = labels[start : start + len(batch)]
                by_position[position] = to_arrow(np.arange(own.start, own.stop, own.step, dtype=np.int64))
            arrays = [plain(by_position[column]) for column in columns]
            arrays = [array.cast(takeable_type(array.type)) for array in arrays]
            yield start, pa.Table.from_arrays(arrays, [self.names[column] for column in columns])
            start += len(batch)


class Writer(TypedWriter):
    pandas_reader = "read_feather"

    @cached_property
    def _dictionaries(self) -> dict[int, pa.Array]:
        """The merged dictionary of each categorical column. A file has only one, but each batch has its own."""
        schema = self.schema(0)
        coded = [place for place, kind in enumerate(schema.types) if pa.types.is_dictionary(kind)]
        found: dict[int, list[pa.Array]] = {place: [] for place in coded}
        for batch in self.table.batches([self.columns[place] for place in coded]) if coded else ():
            for place, column in zip(coded, batch.columns, strict=True):
                found[place] += [chunk.dictionary for chunk in column.chunks]
        return {place: pc.unique(pa.chunked_array(values)) for place, values in found.items()}

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        schema = self.schema(rows)
        nesting.refuse_deeper(schema, nesting.FEATHER_LIMIT, "Feather")
        dictionaries = self._dictionaries

        def encode(batch: pa.Table) -> pa.Table:
            arrays = []
            for place, (field, column) in enumerate(zip(schema, batch.columns, strict=True)):
                if place in dictionaries:
                    merged, kind = dictionaries[place], field.type
                    chunks = [pc.index_in(chunk.dictionary, merged).take(chunk.indices) for chunk in column.chunks]
                    codes = pa.concat_arrays(chunks).cast(kind.index_type)
                    values = merged.cast(kind.value_type)
                    arrays.append(pa.DictionaryArray.from_arrays(codes, values, ordered=kind.ordered))
                else:
                    arrays.append(combine_chunks(column.cast(field.type)))
            return pa.Table.from_arrays(arrays, schema=schema)

        def write(batch: pa.Table) -> None:
            try:
                writer.write_table(batch)
            except pa.ArrowInvalid:
                nested = next(field for field in schema if field.type.num_fields and "dictionary" in str(field.type))
                raise FoldError(
                    f"Feather cannot hold the column {quote(nested.name)}, whose inner categories differ between its "
                    "parts.\nWrite Parquet instead."
                ) from None

        options = pa.ipc.IpcWriteOptions(compression="lz4")  # as pandas writes it
        with compressing_file(file, self.path) as out, pa.ipc.new_file(out, schema, options=options) as writer:
            yield Sink(encode, write)
