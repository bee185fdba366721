"""How much memory a run needs whatever it spills, since keys and folds have to stay in memory."""

from __future__ import annotations

import numpy as np

from foldmaker import memory
from foldmaker.keys import KeyReader, Keys
from foldmaker.messages import count

# In bytes. These are measured peaks, on the tables of the benchmarks.
_FIXED = 130_000_000  # libraries, blocks on their way, and samples
_TYPED_COLUMN = 175_000  # in the shuffle of a large table: its metadata in each row group, and a page of it
_FOLD_CELL = 3  # as it is read, coded and kept
_ROW = 15  # the index of a text file, a class, the shuffled order and a fold
_NUMERIC_ROW = 70  # more for a target of numbers
_GROUPED_ROW = 25
_UNIT = 210  # for each group or row that the balancer assigns
_KEY_COPIES = 3  # of the key columns, while they are turned into codes

_SAMPLE = 2000  # rows by which the keys are judged
_SURELY_ENOUGH = 400  # for each row, beside the copies of keys that might be the whole table


def refuse_unless_it_fits(reader: KeyReader, fold_columns: int, assigns: bool = False) -> None:
    """Before the keys are read. Counting a text file's rows takes a pass, so that is done only if memory is short."""
    table = reader.table
    row_bytes = _ROW + fold_columns * (1 if assigns else _FOLD_CELL)
    plenty = _FIXED + _KEY_COPIES * table.nbytes + table.rough_rows() * (_SURELY_ENOUGH + row_bytes)
    if plenty < memory.budget().limit:
        return
    rows = len(table)
    sample = table.read_keys(reader.positions, np.arange(min(rows, _SAMPLE)))
    key_bytes = sum(column.nbytes for column in sample) * rows // max(min(rows, _SAMPLE), 1)
    # The keys are let go before the balancer starts.
    balancing = _UNIT * rows if assigns and _balances_rows(reader) else 0
    needed = rows * row_bytes + max(_KEY_COPIES * key_bytes, balancing)
    _require(reader, needed, "Even if its groups are few" if assigns and reader.grouped else "With these options")


def room_beside_assigning(reader: KeyReader, keys: Keys, fold_columns: int, shuffles: bool) -> int:
    """The bytes that other work may take while folds are assigned. It is an error if assigning itself cannot fit."""
    needed = keys.rows * (_ROW + fold_columns + _NUMERIC_ROW * sum(target.is_number for target in keys.targets))
    if keys.groups is not None:
        needed += _GROUPED_ROW * keys.rows + _UNIT * keys.units
    elif _balances_rows(reader):
        needed += _UNIT * keys.rows
    table = reader.table
    shuffling = _TYPED_COLUMN * len(table.names) if shuffles and table.has_types and table.nbytes > _FIXED // 4 else 0
    _require(reader, max(needed, shuffling))
    return memory.room() - needed


def _balances_rows(reader: KeyReader) -> bool:
    options = reader.options
    is_balanced = reader.labels or len(reader.targets) > 1 or options.links is not None
    return not options.group and bool(is_balanced or (options.duplicates and not options.of_files))


def _require(reader: KeyReader, needed: int, subject: str = "With these options") -> None:
    memory.require(_FIXED + needed, f"{subject}, {reader.table.name} ({count(len(reader.table), 'row')})")
