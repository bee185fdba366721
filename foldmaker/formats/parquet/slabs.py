"""Cuts a wide table into slabs, which are all rows of a few neighbouring columns.

Each column of each row group has a fixed cost, so a wide table is best shuffled and encoded slab by slab, as one row
group. That saves 25% on "make wide.parquet".
"""

from collections import deque
from collections.abc import Iterator, Sequence

import pyarrow as pa

from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.table.table import Table
from foldmaker.util import memory
from foldmaker.util.batches import size_of
from foldmaker.util.threads import drained, progress

_WIDE = 100  # columns
_MOST_ROWS = 1 << 20  # pyarrow's own row groups have this many.
_MOST_BYTES = 1_800_000_000  # Arrow's usual text and list types hold under 2 GiB in one piece.
_NUMBER_BYTES = 8
_SHORT_VALUE = 32  # bytes, on average
_SLAB_BYTES = 8 << 20


def suits_slabs(table: Table, columns: Sequence[int]) -> bool:
    """Return whether a table is wide, has short values, makes one row group of a usual length, and fits in memory."""
    if len(columns) < _WIDE or len(table) > _MOST_ROWS:
        return False
    cells = len(table) * len(columns)
    nbytes = max(table.estimate_bytes(columns), _NUMBER_BYTES * cells)  # A number's text may be shorter.
    return nbytes < min(_SHORT_VALUE * cells, _MOST_BYTES) and 2 * nbytes < memory.room()


def read_slabs(table: Table, columns: Sequence[int]) -> Iterator[pa.Table]:
    """Yield each slab and let it go, so that the next can take its memory."""
    has_distinct_names = len(set(table.names)) == len(table.names)  # pyarrow reads columns by name.
    if isinstance(table, ParquetTable) and table.is_one_file and has_distinct_names:
        return table.read_slabs(_cut_into_slabs(columns, table.estimate_bytes(columns)))
    whole = pa.concat_tables(progress(table.batches(columns), "Reading", len(table), len))
    return drained(deque(map(whole.select, _cut_into_slabs(range(len(columns)), size_of(whole)))))


def _cut_into_slabs(columns: Sequence[int], nbytes: int) -> list[Sequence[int]]:
    width = max(len(columns) * _SLAB_BYTES // max(nbytes, 1), 1)
    return [columns[start : start + width] for start in range(0, len(columns), width)]
