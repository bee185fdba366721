"""Finds leaks and other faults. `make` looks for them in its own result, and `check` in anyone's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldmaker.audit.sizes import crosstab
from foldmaker.folds import NO_FOLD, FoldColumn, Folds, Split
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.targets import Target
from foldmaker.keys.ties.groups import by_id
from foldmaker.keys.ties.tie import Tie
from foldmaker.keys.times import Times
from foldmaker.util.arrays import Array, bincount, first_rows, lookup, occurs, recode, scatter
from foldmaker.util.messages import clip, count, is_or_are, listing, quote
from foldmaker.values.column import Column

EXAMPLES = 10
BOTH_SIDES = "on both sides of a split"


@dataclass(frozen=True)
class Fault:
    kind: str
    count: int
    message: str
    examples: list[str]

    def __str__(self) -> str:
        examples = [clip(example, 120) for example in self.examples]
        if self.kind == "future":  # Its examples are splits, and its count is of rows.
            return f"{self.message}: {listing(examples, 2)}."
        return f"{self.message}: {listing(examples, EXAMPLES, self.count)}."


def leaks(keys: Keys, columns: list[FoldColumn]) -> list[Fault]:
    """Return a fault for each kind of group, and for the time order, that the splits break."""
    found = split_ties(keys, columns)
    if keys.times and (late := future_leak(keys.times, columns)):
        found.append(late)
    return found


def all_boundaries(columns: list[FoldColumn], in_time: bool = False) -> list[FoldColumn]:
    return [boundary for column in columns for boundary in column.boundaries(in_time)]


def codes_on_both_sides(codes: Array, columns: list[FoldColumn]) -> Array:
    """Return the codes that some split has on both sides."""
    size = int(codes.max(initial=-1)) + 1
    if not size:
        return np.zeros(0, np.intp)
    crossed = np.zeros(size, bool)
    for column in all_boundaries(columns):
        if isinstance(column, Folds):
            crossed |= in_several_folds(codes, size, column.values)
        else:
            train, valid = column.sides(0)
            crossed |= occurs(codes[train], size) & occurs(codes[valid], size)
    return np.flatnonzero(crossed)


def in_several_folds(codes: Array, size: int, folds: Array) -> Array:
    """Return a mask of the codes that occur in several folds. One pass serves all k splits."""
    # Record one fold of each code, and look for rows that are in another.
    some_fold = np.zeros(size + 1, folds.dtype)  # The spare slot takes the code -1.
    scatter(some_fold, codes, folds)
    in_several = occurs(codes[lookup(some_fold, codes) != folds], size)
    if folds.min() < 0:  # Rows that are never validated do not leak to each other.
        in_several &= occurs(codes[folds >= 0], size)
    return in_several


def split_tie(tie: Tie, columns: list[FoldColumn], place: str = BOTH_SIDES, examples: int = EXAMPLES) -> Fault | None:
    """Return a fault if rows that `tie` keeps together are on both sides of a split."""
    codes = codes_on_both_sides(tie.codes, columns)
    if not len(codes):
        return None
    rows = np.sort(first_rows(tie.codes, int(tie.codes.max()) + 1)[codes])[:examples]
    message = f"{count(len(codes), tie.noun)} {tie.whose} {is_or_are(len(codes))} {place}"
    return Fault(tie.kind, len(codes), message, [tie.label(int(row)) for row in rows])


def split_ties(keys: Keys, columns: list[FoldColumn], place: str = BOTH_SIDES) -> list[Fault]:
    faults = [split_tie(tie, columns, place) for tie in keys.ties]
    if not any(faults) and keys.groups is not None and len(keys.ties) > 1:
        # Two ties can link both sides through a row that is unused, although neither is split.
        chained = Tie("link", "rows", keys.groups, lambda row: f"row {row + 1:,}", "linked set", "of rows")
        faults = [split_tie(chained, columns, place)]
    return [fault for fault in faults if fault]


def split_ids(
    reader: KeyReader, columns: dict[int, Column], folds: list[FoldColumn], place: str = BOTH_SIDES
) -> list[Fault]:
    """Return a fault for each id column that has a value on both sides. An id names one row, so that row leaks."""
    return list(filter(None, (split_tie(by_id(columns[position]), folds, place) for position in reader.id)))


def has_blank_side(keys: Keys, columns: list[FoldColumn]) -> bool:
    """Return whether a group is blank in all rows of some side, so that there was nothing to compare with."""
    for tie in keys.ties:
        if tie.kind != "group" or tie.codes.min() >= 0:
            continue
        is_known = tie.codes >= 0
        sides = (side for split in all_boundaries(columns) if not isinstance(split, Folds) for side in split.sides(0))
        if not is_known.any() or any(side.any() and not is_known[side].any() for side in sides):
            return True
    return False


def future_leak(times: Times, columns: list[FoldColumn]) -> Fault | None:
    """Find the training rows that do not precede every validation row, by the gap if there is one."""
    late = np.zeros(len(times.values), bool)
    examples = []
    for split in _splits_to_check(times, all_boundaries(columns, in_time=True)):
        train, valid = split.sides()
        if not valid.any():
            continue
        start = times.values[valid].min()
        too_late = times.too_late(start) & train
        if too_late.any():
            late |= too_late
            reach = times.values if times.ends is None else np.maximum(times.values, times.ends)
            until = times.show(reach[too_late].max())
            examples.append(f"{quote(split.name)} trains up to {until} and validates from {times.show(start)}")
    if not examples:
        return None
    rows = np.count_nonzero(late)
    when = "later than the gap allows" if times.has_gap else "no earlier than a validation row"
    if times.ends is not None:
        when += ", or with a label that has not ended by then"
    message = f"Training on the future: {count(rows, 'row')} with {quote(times.name)} {when}"
    return Fault("future", int(rows), message, examples[:EXAMPLES])


def _splits_to_check(times: Times, columns: list[FoldColumn]) -> list[Split]:
    """Return the splits that can show a late row. Of k folds, the two that start earliest train on all such rows."""
    splits = []
    for column in columns:
        numbers = _earliest_folds(times.values, column.values) if isinstance(column, Folds) else [0]
        splits += [Split(column.split_name(number, len(columns) == 1), column, number) for number in numbers]
    return splits


def _earliest_folds(times: Array, folds: Array) -> list[int]:
    earliest: list[int] = []
    candidates = folds >= 0
    while candidates.any() and len(earliest) < 2:
        earliest.append(int(folds[candidates][times[candidates].argmin()]))
        candidates &= folds != earliest[-1]
    return sorted(earliest)


def null_folds(columns: list[FoldColumn], where: Callable[[int], str]) -> Fault | None:
    rows = np.flatnonzero(np.logical_or.reduce([column.values == NO_FOLD for column in columns]))
    if not len(rows):
        return None
    message = f"The fold is blank in {count(len(rows), 'row')}, which `!= fold` always trains on"
    return Fault("null", len(rows), message, [where(int(row)) for row in rows[:EXAMPLES]])


def missing_classes(target: Target, columns: list[Folds]) -> Fault | None:
    """Find the folds that lack a class which has enough rows for every fold."""
    size = len(target.totals)
    cases = 0
    examples = []
    for column in columns:
        totals = target.totals if column.values.min() >= 0 else bincount(target.codes[column.values >= 0], size)
        common = np.flatnonzero(totals >= column.k)
        if not len(common):
            continue
        counts = crosstab(column.values, column.k, recode(target.codes, common, size), len(common))
        folds, classes = np.nonzero(counts == 0)
        cases += len(folds)
        for fold, name in zip(folds, target.stratum_names(common[classes[:EXAMPLES]]), strict=False):
            examples.append(f"{column.name} {column.fold_id(int(fold))} lacks {name}")
    if not cases:
        return None
    message = f"In {count(cases, 'case')}, a fold lacks a class of {quote(target.name)} that has a row for every fold"
    return Fault("missing_class", cases, message, examples[:EXAMPLES])
