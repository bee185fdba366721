"""How much memory a run needs whatever it spills, since keys and folds have to stay in memory."""

from __future__ import annotations

import numpy as np

from foldmaker import memory
from foldmaker.keys import KeyReader
from foldmaker.messages import count

# In bytes. These are measured peaks, on the tables of the benchmarks.
_FIXED = 150_000_000  # libraries, blocks on their way, and samples
_ROW = 15  # the index of a text file, a class, the shuffled order and a fold
_BALANCED_GROUPS = 25  # more for each row, if the balancer assigns groups
_BALANCED_ROW = 110  # or single rows
_KEY_COPIES = 2  # of the distinct values of the key columns

_SAMPLE = 2000  # rows by which the keys are judged
_SURELY_ENOUGH = 400  # for each row, beside a few copies of the whole table


def assigning_bytes(reader: KeyReader, rows: int, fold_columns: int) -> int:
    """What assigning takes, beyond the keys."""
    options = reader.options
    per_row = _ROW + fold_columns
    if options.group:
        per_row += _BALANCED_GROUPS
    elif reader.labels or len(reader.targets) > 1 or options.duplicates or options.links is not None:
        per_row += _BALANCED_ROW
    return rows * per_row


def refuse_unless_it_fits(reader: KeyReader, fold_columns: int) -> None:
    """Counting the rows of a text file takes a pass of its own, so that is done only where memory may be short."""
    table = reader.table
    plenty = _FIXED + _KEY_COPIES * table.nbytes + table.rough_rows() * (_SURELY_ENOUGH + fold_columns)
    if plenty < memory.budget().limit:
        return
    rows = len(table)
    needed = _FIXED + assigning_bytes(reader, rows, fold_columns) + _KEY_COPIES * _key_bytes(reader, rows)
    memory.require(needed, f"With these options, {table.name} ({count(rows, 'row')})")


def _key_bytes(reader: KeyReader, rows: int) -> int:
    sample = np.arange(min(rows, _SAMPLE))
    keys = reader.table.read_keys([*reader.described, *reader.grouped, *reader.time], sample)
    return int(sum(column.nbytes for column in keys) * rows // max(len(sample), 1))
