"""Reads one Parquet row group in bounded memory, however many columns it has.

A reader holds a page of each column, so a wide row group is read a slab of columns at a time, and the slabs
are joined afterwards. They wait in memory if there is room, and else in a temporary file.
"""

from __future__ import annotations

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
_PROBE_ROWS = 64


def slabs(names: list[str]) -> list[list[str]]:
    return [names[start : start + SLAB] for start in range(0, len(names), SLAB)]


def first_rows(file: pq.ParquetFile, names: list[str]) -> pa.RecordBatch | None:
    """A few rows by which to judge these columns, or None if the file has none."""
    return next(file.iter_batches(_PROBE_ROWS, columns=names), None)


def read(
    file: pq.ParquetFile, group: int, names: list[str], size: int, rows: int, row_bytes: float
) -> Iterator[pa.Table]:
    """Batches of `size` rows that cover the group's first `rows`."""
    name_slabs = slabs(names) or [[]]  # Even without columns, the batches tell the number of rows.
    # Each column of each batch has a fixed cost. Reading one batch saves 43% on "make wide.parquet to csv".
    fits_in_memory = len(name_slabs) == 1 or 4 * row_bytes * rows < memory.room()
    if len(name_slabs) > 1 and fits_in_memory:
        size = max(rows, 1)
    readers = deque(
        _covering(file.iter_batches(size, [group], slab, use_threads=len(slab) > 1), rows) for slab in name_slabs
    )
    if len(readers) == 1:
        for batch in readers[0]:
            yield pa.Table.from_batches([batch])
    else:
        with nullcontext() if fits_in_memory else tempfile.TemporaryFile() as shelf:
            yield from _side_by_side(readers, shelf)


def _side_by_side(readers: deque[Iterator[pa.RecordBatch]], shelf: IO[bytes] | None) -> Iterator[pa.Table]:
    """Run each slab's reader to its end and let go of it, and then join the slabs batch by batch."""
    waiting = []
    while readers:
        waiting.append(deque(_shelved(batch, shelf) for batch in readers.popleft()))
    while waiting[0]:
        fields = []
        columns = []
        for slab in waiting:
            fetch = slab.popleft()
            table = fetch()
            fields += list(table.schema)
            columns += table.columns
        yield pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _covering(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch
        rows -= len(batch)
        if rows <= 0:
            return


def _shelved(batch: pa.RecordBatch, shelf: IO[bytes] | None) -> Callable[[], pa.Table]:
    """Put a batch aside, on the shelf if there is one. The result fetches it."""
    if shelf is None:
        return partial(pa.Table.from_batches, [batch])
    stream = pa.BufferOutputStream()
    put_table(stream, pa.Table.from_batches([batch]))
    place = shelf.tell()
    size = shelf.write(stream.getvalue())

    def fetch() -> pa.Table:
        shelf.seek(place)
        return get_table(shelf.read(size))

    return fetch
