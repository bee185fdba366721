"""Reads one Parquet row group in bounded memory, however many columns it has.

A reader holds a page of each column, so a wide row group is read a slab of columns at a time, and the slabs
are joined afterwards. They wait in memory if they are small, and else in a temporary file.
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

from foldmaker.formats.shuffle import get_table, put_table

SLAB = 48
HELD = 40 << 20  # bytes of a row group that may wait in memory


def read(
    file: pq.ParquetFile, group: int, names: list[str], size: int, rows: int, row_bytes: float
) -> Iterator[pa.Table]:
    """Batches of `size` rows that cover the group's first `rows`.

    A small, wide file comes as one batch, since each column of each batch has a fixed cost.
    """
    starts = range(0, max(len(names), 1), SLAB)
    is_whole = len(starts) > 4 and file.num_row_groups == 1 and row_bytes * rows < 4 * HELD
    size = max(rows, 1) if is_whole else size
    slabs = [_covering(file.iter_batches(size, [group], names[at : at + SLAB]), rows) for at in starts]
    if len(slabs) == 1:
        yield from (pa.Table.from_batches([batch]) for batch in slabs[0])
        return
    with nullcontext() if is_whole or row_bytes * rows < HELD else tempfile.TemporaryFile() as shelf:
        waiting = [deque(_shelved(batch, shelf) for batch in slabs.pop(0)) for _ in range(len(slabs))]
        while waiting[0]:
            tables = [fetches.popleft()() for fetches in waiting]
            schema = pa.schema([field for table in tables for field in table.schema])
            yield pa.Table.from_arrays([column for table in tables for column in table.columns], schema=schema)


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
    put_table(stream := pa.BufferOutputStream(), pa.Table.from_batches([batch]))
    place, size = shelf.tell(), shelf.write(stream.getvalue())

    def fetch() -> pa.Table:
        shelf.seek(place)
        return get_table(shelf.read(size))

    return fetch
