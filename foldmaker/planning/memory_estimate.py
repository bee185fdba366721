"""Estimates the memory that a run takes whatever it spills, since keys and folds have to stay in memory."""

import numpy as np
import pyarrow as pa

from foldmaker.keys import KeyReader, Keys
from foldmaker.schemes.pins import FREE, Pins
from foldmaker.schemes.scheme import Scheme
from foldmaker.table.sampling import estimate_rows
from foldmaker.util import memory
from foldmaker.util.messages import count

# In bytes. These are measured peaks, on the tables of the benchmarks.
_FIXED = 130_000_000  # libraries, blocks being read or written, and samples
_TYPED_COLUMN = 175_000  # in the shuffle of a large table: its metadata in each row group, and a page of it
_FOLD_CELL = 3  # as it is read, coded and stored
_ROW = 15  # the index of a text file, a class, the shuffled order and a fold
_NUMERIC_ROW = 70  # more for a target of numbers
_GROUPED_ROW = 25
_COMPARED_ROW = 70  # while equal rows are looked for
_UNIT = 210  # for each group or row that the balancer assigns
_KEY_COPIES = 3  # of the key columns, while they are turned into codes
_MATCHING_COPIES = 7  # the same, if ids are looked up in another table, another column or a list of links
_MATCHED_ROW = 70  # more for that

_SAMPLE = 2000  # rows by which the keys are judged
_SURELY_ENOUGH = 400  # for each row, beside the copies of keys that might be the whole table


def refuse_unless_it_fits(
    reader: KeyReader, fold_columns: int, scheme: Scheme | None = None, has_companion: bool = False
) -> None:
    """Raise if the keys will not fit in memory. Rows are counted only if memory is short, since that takes a pass.

    Without a `scheme`, the fold columns are read and not made. With a companion, keys are looked up in another table.
    """
    table = reader.table
    row_bytes = _ROW + fold_columns * (1 if scheme else _FOLD_CELL)
    copies = _KEY_COPIES
    if has_companion or reader.options.links is not None or any("|" in spec for spec in reader.options.group):
        row_bytes += _MATCHED_ROW
        copies = _MATCHING_COPIES
    plenty = _FIXED + copies * table.nbytes + estimate_rows(table) * (_SURELY_ENOUGH + row_bytes)
    if plenty < memory.budget().limit:
        return
    rows = len(table)
    sample = table.read(reader.positions, np.arange(min(rows, _SAMPLE)))
    key_bytes = sum(column.nbytes for column in sample) * rows // max(min(rows, _SAMPLE), 1)
    # The keys are freed before the balancer starts.
    balancing = _UNIT * rows if scheme and _balances_rows(reader) else 0
    comparing = _COMPARED_ROW * rows if reader.options.duplicates and not reader.options.of_files else 0
    needed = rows * row_bytes + max(copies * key_bytes + comparing, balancing)
    _require(reader, needed, "Even if its groups are few" if scheme and reader.grouped else "With these options")


def room_beside_assigning(reader: KeyReader, keys: Keys, pins: Pins, scheme: Scheme) -> int:
    """Return the bytes that other work may take while folds are assigned. Raise if assigning itself cannot fit."""
    numeric_targets = sum(target.is_number for target in keys.targets)
    needed = keys.rows * (_ROW + scheme.column_count() + _NUMERIC_ROW * numeric_targets)
    if keys.groups is not None:
        needed += _GROUPED_ROW * keys.rows + _UNIT * keys.units
    elif _balances_rows(reader) or (numeric_targets and scheme.picks_shares):
        needed += _UNIT * keys.rows
    elif pins.folds is not None and (pins.folds.max() >= 0 or scheme.picks_shares):
        needed += _UNIT * int(np.count_nonzero(pins.folds == FREE))
    table = reader.table
    shuffles_columns = scheme.shuffles and table.has_types and table.nbytes > _FIXED // 4
    _require(reader, max(needed, _TYPED_COLUMN * len(table.names) if shuffles_columns else 0))
    if memory.room() < 2 * needed:
        pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow's allocator retains of the key columns.
    return memory.room() - needed


def _balances_rows(reader: KeyReader) -> bool:
    options = reader.options
    is_balanced = reader.labels or len(reader.targets) > 1 or options.links is not None
    return not options.group and bool(is_balanced or (options.duplicates and not options.of_files))


def _require(reader: KeyReader, needed: int, subject: str = "With these options") -> None:
    memory.require(_FIXED + needed, f"{subject}, {reader.table.name} ({count(len(reader.table), 'row')})")
