"""Reads one Parquet row group in bounded memory, however many columns it has.

A reader holds a page of each column, so a wide row group is read a slab of columns at a time, and the slabs
are joined afterwards. They wait in memory if there is room, and else in a temporary file.
"""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.util import memory
from foldmaker.util.batches import get_table, put_table

SLAB = 48  # columns that are read at a time


def slabs(names: list[str]) -> list[list[str]]:
    return [names[start : start + SLAB] for start in range(0, len(names), SLAB)]


def read(
    file: pq.ParquetFile, group: int, names: list[str], size: int, rows: int, row_bytes: float
) -> Iterator[pa.Table]:
    """Yield batches of `size` rows that cover the group's first `rows`."""
    name_slabs = slabs(names) or [[]]  # Even without columns, the batches tell the number of rows.
    # Each column of each batch has a fixed cost. Reading one batch saves 43% on "make wide.parquet to csv".
    fits_in_memory = len(name_slabs) == 1 or 4 * row_bytes * rows < memory.room()
    if len(name_slabs) > 1 and fits_in_memory:
        size = max(rows, 1)
    readers = deque(
        _up_to(file.iter_batches(size, [group], slab, use_threads=len(slab) > 1), rows) for slab in name_slabs
    )
    if len(readers) == 1:
        for batch in readers[0]:
            yield pa.Table.from_batches([batch])
    else:
        with nullcontext() if fits_in_memory else tempfile.TemporaryFile() as spill_file:
            yield from _join_slabs(readers, spill_file)


def _join_slabs(readers: deque[Iterator[pa.RecordBatch]], spill_file: IO[bytes] | None) -> Iterator[pa.Table]:
    """Read each slab to its end and free its reader, and then join the slabs batch by batch."""
    waiting = []
    while readers:
        waiting.append(deque(_hold(batch, spill_file) for batch in readers.popleft()))
    while waiting[0]:
        tables = [fetch() for fetch in map(deque.popleft, waiting)]
        fields = [field for table in tables for field in table.schema]
        columns = [column for table in tables for column in table.columns]
        yield pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _up_to(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch
        rows -= len(batch)
        if rows <= 0:
            return


def _hold(batch: pa.RecordBatch, spill_file: IO[bytes] | None) -> Callable[[], pa.Table]:
    """Hold a batch, in the spill file if there is one, and return a function that fetches it."""
    if spill_file is None:
        return partial(pa.Table.from_batches, [batch])
    stream = pa.BufferOutputStream()
    put_table(stream, pa.Table.from_batches([batch]))
    offset = spill_file.tell()
    size = spill_file.write(stream.getvalue())

    def fetch() -> pa.Table:
        spill_file.seek(offset)
        return get_table(spill_file.read(size))

    return fetch
