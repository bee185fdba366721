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

from .shuffle import get_table, put_table

SLAB = 48
HELD = 48 << 20  # four times this, if the row group is the whole file and so the shuffle holds nothing yet


def read(file: pq.ParquetFile, group: int, names: list[str], size: int, row_bytes: float) -> Iterator[pa.Table]:
    """Batches of `size` rows."""
    slabs = [file.iter_batches(size, [group], names[at : at + SLAB]) for at in range(0, max(len(names), 1), SLAB)]
    if len(slabs) == 1:
        yield from (pa.Table.from_batches([batch]) for batch in slabs[0])
        return
    fits = row_bytes * file.metadata.row_group(group).num_rows < HELD * (4 if file.num_row_groups == 1 else 1)
    with nullcontext() if fits else tempfile.TemporaryFile() as shelf:
        waiting = [deque(_shelved(batch, shelf) for batch in slabs.pop(0)) for _ in range(len(slabs))]
        while waiting[0]:
            tables = [fetches.popleft()() for fetches in waiting]
            schema = pa.schema([field for table in tables for field in table.schema])
            yield pa.Table.from_arrays([column for table in tables for column in table.columns], schema=schema)


def _shelved(batch: pa.RecordBatch, shelf: IO[bytes] | None) -> Callable[[], pa.Table]:
    """Put a batch aside, on the shelf if there is one. The result fetches it."""
    if shelf is None:
        return partial(pa.Table.from_batches, [batch])
    place = shelf.tell()
    put_table(shelf, pa.Table.from_batches([batch]))

    def fetch() -> pa.Table:
        shelf.seek(place)
        return get_table(shelf)

    return fetch
