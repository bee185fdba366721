"""Counts the rows and groups of each split."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from foldmaker.folds import HELD_OUT, TRAIN, UNUSED, VALID, FoldColumn, Folds, Parts
from foldmaker.keys import Keys
from foldmaker.keys.times import Times
from foldmaker.util.arrays import Array, narrow, pair_codes, ranks, tally
from foldmaker.values.spans import NANOSECONDS

MAX_SPLITS = 1000  # that a report lists
_TIMED_SPLITS = 100  # of a column, whose first and last times a report gives
TIME_KEYS = ("train_time", "valid_time", "gap")  # of a split, if there is a time column

Size = dict[str, Any]  # one of a report's `splits`


class Listed(NamedTuple):
    """A column, and how many of its splits a report lists."""

    column: FoldColumn
    splits: int

    @property
    def is_whole_kfold(self) -> bool:
        return type(self.column) is Folds and self.column.k == self.splits > 1

    def valid_rows(self) -> list[int]:
        return [size["valid"] for size in _rows(self.column, self.splits, is_alone=True)]


def listed(columns: list[FoldColumn]) -> Iterator[Listed]:
    room = MAX_SPLITS
    for column in columns:
        if room > 0:
            yield Listed(column, min(len(column), room))
        room -= len(column)


def size_entry(name: str, train: int, valid: int, unused: int = 0) -> Size:
    return {"name": name, "train": train, "valid": valid, "unused": unused}


def split_sizes(columns: list[FoldColumn], keys: Keys) -> list[Size]:
    sizes = []
    for column, splits in listed(columns):
        own = _rows(column, splits, is_alone=len(columns) == 1)
        if keys.groups is not None:
            for size, groups in zip(own, _groups(column.validated(), splits, keys.groups), strict=True):
                size["groups"] = groups
        if keys.times:
            for number, size in enumerate(own[:_TIMED_SPLITS]):
                size |= _time_ranges(keys.times, column, number)
        sizes += own
    return sizes


def _rows(column: FoldColumn, splits: int, is_alone: bool) -> list[Size]:
    # Shifted by the least special value, all values can be tallied at once.
    slots = max(len(column), UNUSED + 1) - HELD_OUT
    totals = tally(column.values.astype(narrow(slots), copy=False) - HELD_OUT, slots).tolist()
    held = totals[0]
    counts = totals[-HELD_OUT:]
    if not isinstance(column, Folds):
        return [size_entry(column.name, counts[TRAIN], counts[VALID], counts[UNUSED] + held)]
    if isinstance(column, Parts):
        return [size_entry(name, 0, rows) for name, rows in zip(column.ids, counts, strict=False)]
    used = len(column.values) - held
    names = [column.split_name(fold, is_alone) for fold in range(splits)]
    return [size_entry(name, used - valid, valid, held) for name, valid in zip(names, counts, strict=False)]


def _groups(validated: Array, splits: int, groups: Array) -> list[int]:
    """How many groups each split validates on."""
    is_listed = (validated >= 0) & (validated < splits)
    if not is_listed.all():
        validated = validated[is_listed]
        groups = groups[is_listed]
    pairs = ranks(pair_codes(groups, validated, splits))[1]
    return list(tally(pairs % splits, splits).tolist())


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
