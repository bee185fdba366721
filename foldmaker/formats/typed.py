"""The common part of the tables whose files store Arrow's types."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from foldmaker.formats import pandas_metadata
from foldmaker.table.table import InnerKey, Table, inner_values
from foldmaker.util.arrays import Array, chunked, downcast, take
from foldmaker.util.threads import in_threads

TEXT = (pa.string(), pa.large_string())


class TypedTable(Table):
    """A subclass gives the schema, its length and `numbered_batches`."""

    def __init__(self, name: str, schema: pa.Schema) -> None:
        super().__init__(name, schema.names)
        self.whole_schema = schema
        self.index = pandas_metadata.index_columns(schema)

    @abstractmethod
    def numbered_batches(self, columns: Sequence[int], rows: Array | None) -> Iterator[tuple[int, pa.Table]]:
        """Yield batches of these columns, each with its first row. Those without any of `rows` may be left out."""

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return pa.schema([self.whole_schema.field(column) for column in columns], self.whole_schema.metadata)

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        return (batch for _, batch in self.numbered_batches(columns, None))

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        keys = [self.inner.get(column, InnerKey(column)) for column in columns]
        chunks: dict[int, list[pa.Array]] = {key.column: [] for key in sorted(keys)}
        for batch in self._batches_of(list(chunks), rows) if chunks else ():
            for found, column in zip(chunks.values(), batch.columns, strict=True):
                # A key then takes a few bytes a row, however long a class's name is.
                found += (
                    downcast(chunk.dictionary_encode() if chunk.type in TEXT else chunk) for chunk in column.chunks
                )
        joined = {
            column: chunked(found) if found else pa.chunked_array([], self.whole_schema.field(column).type)
            for column, found in chunks.items()
        }
        return [inner_values(joined[key.column], key.path) for key in keys]

    def map_column[T](self, work: Callable[[pa.ChunkedArray], T], column: int, rows: Array | None) -> Iterator[T]:
        return in_threads(work, (batch.column(0) for batch in self._batches_of([column], rows)))

    def _batches_of(self, columns: list[int], rows: Array | None) -> Iterator[pa.Table]:
        for start, batch in self.numbered_batches(columns, rows):
            if rows is None:
                yield batch
                continue
            low, high = np.searchsorted(rows, [start, start + len(batch)])
            if low < high:
                yield take(batch, rows[low:high] - start)
