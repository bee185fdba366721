"""Leaks and other faults. `make` runs these on its own result, and `check` on anyone's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from foldmaker.arrays import Array, first_rows, lookup, marked, recode, scatter, tally
from foldmaker.audit.measure import cross
from foldmaker.folds import NO_FOLD, FoldColumn, each_split
from foldmaker.keys import Keys
from foldmaker.keys.targets import Target
from foldmaker.keys.ties.groups import Tie
from foldmaker.keys.times import Times
from foldmaker.messages import count, quote

EXAMPLES = 10
_BOTH_SIDES = "on both sides of a split"
_TIES = {"group": ("group", "of"), "link": ("linked set", "of"), "duplicate": ("set", "of"), "id": ("id", "in")}


@dataclass(frozen=True)
class Fault:
    kind: str
    count: int
    message: str
    examples: list[str]


def with_test_sets(columns: list[FoldColumn]) -> list[FoldColumn]:
    """The columns, and one more split for each test set that they hold."""
    return [*columns, *filter(None, (column.held_out() for column in columns))]


def crossing(codes: Array, columns: list[FoldColumn]) -> Array:
    """The codes that some split has on both sides."""
    size = int(codes.max(initial=-1)) + 1
    crossed = np.zeros(size, bool)
    for column in with_test_sets(columns) if size else []:
        if column.k:
            some_fold = np.zeros(size + 1, column.values.dtype)  # the spare slot takes the code -1
            scatter(some_fold, codes, column.values)
            astray = marked(codes[lookup(some_fold, codes) != column.values], size)
            if column.values.min() < 0:  # rows that are never validated do not leak to each other
                astray &= marked(codes[column.values >= 0], size)
            crossed |= astray
        else:
            train, valid = (marked(codes[side], size) for side in column.sides(0))
            crossed |= train & valid
    return np.flatnonzero(crossed)


def split_tie(tie: Tie, columns: list[FoldColumn], place: str = _BOTH_SIDES, examples: int = EXAMPLES) -> Fault | None:
    if not len(codes := crossing(tie.codes, columns)):
        return None
    rows = np.sort(first_rows(tie.codes, int(tie.codes.max()) + 1)[codes])[:examples]
    noun, word = _TIES[tie.kind]
    name = quote(tie.name) if tie.kind in ("group", "id") else tie.name
    message = f"{count(len(codes), noun)} {word} {name} {'is' if len(codes) == 1 else 'are'} {place}"
    return Fault(tie.kind, len(codes), message, [tie.label(int(row)) for row in rows])


def split_ties(keys: Keys, columns: list[FoldColumn], place: str = _BOTH_SIDES) -> list[Fault]:
    faults = [fault for tie in keys.ties if (fault := split_tie(tie, columns, place))]
    if not faults and keys.groups is not None and len(keys.ties) > 1:  # linked through a row that is unused
        chained = Tie("link", "rows", keys.groups, lambda row: f"row {row + 1:,}")
        faults = [fault for fault in [split_tie(chained, columns, place)] if fault]
    return faults


def future(times: Times, columns: list[FoldColumn], gap: Fraction | None) -> Fault | None:
    """Training rows that are not earlier than every validation row, by the gap if there is one."""
    late, examples = np.zeros(len(times.values), bool), list[str]()
    for name, column, fold in each_split(with_test_sets(columns)):
        if column.k and len(examples) >= EXAMPLES:  # with many folds, the earliest settles the count
            break
        train, valid = column.sides(fold)
        if valid.any():
            start = times.values[valid].min()
            rows = train & ((times.values >= start) | (times.values > times.minus(start, gap or Fraction())))
            if rows.any():
                late |= rows
                until = times.show(times.values[rows].max())
                examples.append(f"split {name} trains up to {until} and validates from {times.show(start)}")
    for column in columns:
        if column.k and column.k > EXAMPLES:
            first = np.flatnonzero(column.values >= 0)[times.values[column.values >= 0].argmin()]
            late |= (column.values != column.values[first]) & (times.values >= times.values[first])
    if not late.any():
        return None
    when = "later than the gap allows" if gap else "no earlier than a validation row"
    message = f"Training on the future: {count(int(late.sum()), 'row')} with {quote(times.name)} {when}"
    return Fault("future", int(late.sum()), message, examples[:EXAMPLES])


def null_folds(columns: list[FoldColumn], where: Callable[[int], str]) -> Fault | None:
    rows = np.flatnonzero(np.logical_or.reduce([column.values == NO_FOLD for column in columns]))
    if not len(rows):
        return None
    message = f"The fold is blank in {count(len(rows), 'row')}, which `!= fold` always trains on"
    return Fault("null", len(rows), message, [where(int(row)) for row in rows[:EXAMPLES]])


def missing_classes(target: Target, columns: list[FoldColumn]) -> Fault | None:
    """Folds that lack a class which has enough rows for every fold."""
    total, examples = 0, list[str]()
    for column in columns:
        k, size = len(column), len(target.totals)
        totals = target.totals if column.values.min() >= 0 else tally(target.codes[column.values >= 0], size)
        if len(common := np.flatnonzero(totals >= k)):
            folds, classes = np.nonzero(cross(column.values, k, recode(target.codes, common, size), len(common)) == 0)
            total += len(folds)
            names = target.stratum_names(common[classes[:EXAMPLES]])
            examples += [
                f"{column.name} {column.fold_id(int(f))} lacks {name}" for f, name in zip(folds, names, strict=False)
            ]
    message = f"In {count(total, 'case')}, a fold lacks a class of {quote(target.name)} that has a row for every fold"
    return Fault("missing_class", total, message, examples[:EXAMPLES]) if total else None


def empty_side(column: FoldColumn) -> bool:
    if column.k:
        return column.k < 2 or first_rows(column.values, column.k).max() == len(column.values)
    return not all(side.any() for side in column.sides(0))
