"""Chooses the rows of a table that stand for all of it."""

from typing import NamedTuple

import numpy as np

from foldmaker.table.table import Table
from foldmaker.util import memory
from foldmaker.util.arrays import Array, ranks

_RUNS = 8
_LEAST_ROWS = _RUNS**2
_COPIES = 12  # Examining a sample takes about this many times its size in memory.


class SampleSize(NamedTuple):
    """Limits on a sample. A table within `cells` and `nbytes` is taken whole, any other to half, up to `rows`."""

    cells: int
    nbytes: int
    rows: int


QUICK = SampleSize(600_000, 8 << 20, 24_000)
THOROUGH = SampleSize(4_000_000, 64 << 20, 40_000)


def sample_rows(table: Table, size: SampleSize, spread: bool = True) -> Array:
    """Return all rows of a small table, and a few runs of a large one. Rows that belong together are often neighbours.

    With `spread`, the runs are evenly spaced. Without it, they start wherever the format reads them fastest.
    """
    rows = table.rows_once
    nbytes = size.nbytes
    if min(table.nbytes, nbytes) > QUICK.nbytes:
        nbytes = max(min(nbytes, memory.room() // _COPIES), QUICK.nbytes)
    affordable = min(size.cells // max(len(table.names), 1), rows_in(table, nbytes))
    if rows <= max(affordable, _LEAST_ROWS):
        return np.arange(rows)
    wanted = max(min(size.rows, affordable // 2), _LEAST_ROWS)
    last_start = rows - wanted // _RUNS
    starts = np.arange(_RUNS) * (last_start // (_RUNS - 1))
    if not spread and table.seek_points is not None:
        # Decoding less saves 22% on "make tall.parquet".
        _, starts = ranks(table.seek_points[np.searchsorted(table.seek_points, starts, "right") - 1])
    runs = starts[:, None] + np.arange(wanted // len(starts))
    _, distinct = ranks(runs.ravel())  # Runs that were moved may overlap, or pass the end.
    return distinct[distinct < rows]


def rows_in(table: Table, nbytes: int) -> int:
    """Estimate how many rows take this many bytes."""
    total = table.estimate_bytes(range(len(table.names)))
    return len(table) * nbytes // total if total else len(table)


def estimate_rows(table: Table) -> int:
    """Estimate the number of rows, without scanning a text file."""
    head = table.first_bytes
    return table.nbytes * max(head.count(b"\n"), head.count(b"\r"), 1) // len(head) if head else len(table)
