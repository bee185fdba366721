"""One Parquet file, which is a whole table or a part of one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats import pandas_metadata
from foldmaker.util.arrays import to_arrow
from foldmaker.util.messages import FoldError, printable
from foldmaker.util.threads import is_out_of_memory

_BUFFER = 1 << 16  # Unbuffered, a reader holds a whole column chunk.


class Part:
    def __init__(self, source: Path | IO[bytes], table_name: str, constants: dict[str, pa.Scalar], alone: bool) -> None:
        self.source = source
        self.table_name = table_name  # for messages
        self.constants = constants  # from name=value directories
        with _reading(source, table_name) as file:
            self.metadata = file.metadata
            self.group_rows = [self.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            self.rows: int = sum(self.group_rows)  # A footer's own row count can be wrong.
            # The ranges are index columns that the file does not store.
            self.schema, self.ranges = pandas_metadata.with_range_columns(file.schema_arrow, self.rows, alone)
        self._stored = set(self.schema.names) - self.ranges.keys()

    def encoded_size(self) -> int:
        """Return the bytes of the pages before compression."""
        return sum(self.metadata.row_group(group).total_byte_size for group in range(len(self.group_rows)))

    @cached_property
    def leaf_owners(self) -> list[str]:
        """For each leaf, which is what Parquet stores, the name of the column that it belongs to."""
        reader = pq.ParquetReader()
        reader.open(pa.BufferReader(b""), metadata=self.metadata)
        return [path[0] for path in reader.column_paths]

    def stored_among(self, names: list[str]) -> list[str]:
        """Return those of the names that the file stores, once each."""
        return [name for name in dict.fromkeys(names) if name in self._stored]

    def open(self, as_dictionaries: list[str]) -> AbstractContextManager[pq.ParquetFile]:
        return _reading(
            self.source,
            self.table_name,
            metadata=self.metadata,
            read_dictionary=as_dictionaries or None,
            buffer_size=_BUFFER,
        )

    def open_bytes(self) -> AbstractContextManager[IO[bytes]]:
        return self.source.open("rb") if isinstance(self.source, Path) else nullcontext(self.source)

    def read_all(self, file: pq.ParquetFile, schema: pa.Schema) -> pa.Table:
        """Read all rows of these columns from the part's open file."""
        whole = file.read(self.stored_among(schema.names))
        if len(whole) != self.rows:
            raise pa.ArrowInvalid("it does not have the rows that the footer states.")
        return self.conformed(whole, schema, 0)

    def conformed(self, batch: pa.Table, schema: pa.Schema, start: int) -> pa.Table:
        """Cast a batch that starts at this part's row `start` to the schema, and add the columns not stored."""
        stored: dict[str, list[pa.ChunkedArray]] = {}  # Names can be repeated.
        for name, array in zip(batch.schema.names, batch.columns, strict=True):
            stored.setdefault(name, []).append(array)
        arrays = []
        for field in schema:
            if field.name in stored:
                arrays.append(stored[field.name].pop(0).cast(field.type))
            else:
                arrays.append(self._unstored(field, start, len(batch)))
        return pa.Table.from_arrays(arrays, schema=schema)

    def _unstored(self, field: pa.Field, start: int, rows: int) -> pa.Array:
        if field.name in self.constants:
            return pa.repeat(self.constants[field.name], rows)
        if field.name in self.ranges:
            labels = self.ranges[field.name][start : start + rows]
            return to_arrow(np.arange(labels.start, labels.stop, labels.step, dtype=np.int64))
        return pa.nulls(rows, field.type)


@contextmanager
def _reading(source: Path | IO[bytes], name: str, **options: object) -> Iterator[pq.ParquetFile]:
    """Open a file. Whatever Arrow raises while it is open becomes an error that names the file."""
    try:
        file = pq.ParquetFile(source, coerce_int96_timestamp_unit="us", pre_buffer=False, **options)
        with closing(file):
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        if getattr(error, "errno", None):  # The system failed, not the file.
            raise
        if isinstance(source, Path):
            name = printable(str(source))
        raise FoldError(
            f"{name} cannot be read as Parquet: {printable(str(error))}\n"
            "Check that it is whole, and that pyarrow reads its types."
        ) from None
