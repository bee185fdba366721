"""Counts the rows, groups and classes of each split."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foldmaker.folds import HELD_OUT, TRAIN, UNUSED, VALID, FoldColumn, Folds, Parts
from foldmaker.keys import Keys
from foldmaker.keys.times import Times
from foldmaker.util.arrays import Array, bincount, pair_codes, ranks, smallest_int
from foldmaker.values.spans import NANOSECONDS

MAX_SPLITS = 1000  # A report lists no more splits than this.
_TIMED_SPLITS = 100  # A report gives the time ranges of this many splits of each column.
TIME_KEYS = ("train_time", "valid_time", "gap")  # A split has these if there is a time column.

Size = dict[str, Any]  # one of a report's `splits`


class Listed(NamedTuple):
    """A column, and how many of its splits a report lists."""

    column: FoldColumn
    splits: int

    @property
    def is_whole_kfold(self) -> bool:
        return type(self.column) is Folds and self.column.k == self.splits > 1

    def valid_rows(self) -> list[int]:
        return [size["valid"] for size in _row_counts(self.column, self.splits, is_alone=True)]


def listed(columns: list[FoldColumn]) -> Iterator[Listed]:
    """Yield the columns whose splits a report lists, up to `MAX_SPLITS` splits in all."""
    remaining = MAX_SPLITS
    for column in columns:
        if remaining > 0:
            yield Listed(column, min(len(column), remaining))
        remaining -= len(column)


def crosstab(splits: Array, k: int, codes: Array, size: int) -> Array:
    """Count the rows by split and code. Leave out those whose split or code is negative or too large."""
    if splits.min(initial=0) < 0 or splits.max(initial=0) >= k or codes.min(initial=0) < 0:
        inside = np.flatnonzero((splits >= 0) & (splits < k) & (codes >= 0))
        splits = splits[inside]
        codes = codes[inside]
    return bincount(pair_codes(splits, codes, size), k * size).reshape(k, size)


def size_entry(name: str, train: int, valid: int, unused: int = 0) -> Size:
    return {"name": name, "train": train, "valid": valid, "unused": unused}


def split_sizes(columns: list[FoldColumn], keys: Keys) -> list[Size]:
    sizes = []
    for column, splits in listed(columns):
        entries = _row_counts(column, splits, is_alone=len(columns) == 1)
        if keys.groups is not None:
            for size, groups in zip(entries, _group_counts(column.validated(), splits, keys.groups), strict=True):
                size["groups"] = groups
        if keys.times:
            for number, size in enumerate(entries[:_TIMED_SPLITS]):
                size |= _time_ranges(keys.times, column, number)
        sizes += entries
    return sizes


def _row_counts(column: FoldColumn, splits: int, is_alone: bool) -> list[Size]:
    # Shifted by the least special value, all values can be tallied at once.
    slots = max(len(column), UNUSED + 1) - HELD_OUT
    totals = bincount(column.values.astype(smallest_int(slots), copy=False) - HELD_OUT, slots).tolist()
    held = totals[0]
    counts = totals[-HELD_OUT:]
    if not isinstance(column, Folds):
        return [size_entry(column.name, counts[TRAIN], counts[VALID], counts[UNUSED] + held)]
    if isinstance(column, Parts):
        return [size_entry(name, 0, rows) for name, rows in zip(column.ids, counts, strict=False)]
    used = len(column.values) - held
    names = [column.split_name(fold, is_alone) for fold in range(splits)]
    return [size_entry(name, used - valid, valid, held) for name, valid in zip(names, counts, strict=False)]


def _group_counts(validated: Array, splits: int, groups: Array) -> list[int]:
    """Count the groups that each split validates on."""
    is_listed = (validated >= 0) & (validated < splits)
    if not is_listed.all():
        validated = validated[is_listed]
        groups = groups[is_listed]
    pairs = ranks(pair_codes(groups, validated, splits))[1]
    return list(bincount(pairs % splits, splits).tolist())


def _time_ranges(times: Times, column: FoldColumn, split: int) -> Size:
    ranges: Size = {}
    ends = {}
    for side, mask in column.sides(split)._asdict().items():
        values = times.values[mask]
        if len(values):
            ends[side] = values.min(), values.max()
            ranges[f"{side}_time"] = [times.show(end) for end in ends[side]]
    if len(ends) == 2:
        _, train_end = ends["train"]
        valid_start, _ = ends["valid"]
        gap = valid_start.item() - train_end.item()  # Python's integers cannot overflow.
        if times.unit is not None:
            gap = gap * NANOSECONDS[times.unit] / NANOSECONDS["s"]
        if math.isfinite(gap):
            ranges["gap"] = gap
    return ranges
