"""Splits by time, in which training rows always come before validation rows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from foldmaker.folds import FoldColumn, Roles
from foldmaker.keys import Keys
from foldmaker.keys.ties.registry import TIES
from foldmaker.keys.times import Times
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import HoldoutOnly, Scheme, note_other_size, refuse_too_many, share_of
from foldmaker.util.arrays import Array, occurs
from foldmaker.util.messages import FoldError, Log, count, flag, quote
from foldmaker.values.spans import Span, is_span


class Forward(Scheme):
    chosen_by = ("time",)
    noun = "splits that time alone decides"
    keeps_order = True

    def accepts(self) -> frozenset[str]:
        return frozenset({"k", "window", "horizon", "holdout", *TIES})

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        times = times_of(allocator.keys)
        refuse_too_many("k", self.options.k)
        past = Past(allocator.keys, times.span("window", self.options.window))
        horizon = times.span("horizon", self.options.horizon)
        if horizon:
            periods = _horizons(times, self.options.k, horizon)
        else:
            periods = _equal_periods(times, self.options.k, log)
        splits: list[FoldColumn] = []
        for number, valid in enumerate(periods):
            train = past.train_mask(valid)
            if not train.any():
                start = times.show(times.values[valid].min())
                advice = f"Shorten {flag('gap')}, lengthen {flag('window')} or lower {flag('k')}."
                raise FoldError(
                    f"Split {number} by {quote(times.name)}, from {start}, has no training rows.\n"
                    f"{past.empty_train_advice().strip() or advice}"
                )
            splits.append(Roles.of_sides(f"split_{number}", train, valid))
        past.note_unused("a validation set", log)
        return splits

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        times = times_of(keys)
        parts = [f"{count(len(columns), 'forward split')} by {quote(times.name)}"]
        if times.gap:
            parts.append(f"gap {times.gap.text}")
        if self.options.horizon is not None:
            parts.append(f"horizon {self.options.horizon}")
        if self.options.window is not None:
            parts.append(f"window {self.options.window}")
        return ", ".join(parts)

    def hold_out(self, keys: Keys, pins: Pins, log: Log) -> Roles:
        return _latest(keys, self.options.holdout, log)


class LatestHeldOut(HoldoutOnly):
    chosen_by = ("no_folds", "time")
    noun = "a hold-out by time and its rest"

    def accepts(self) -> frozenset[str]:
        return frozenset({"holdout", *TIES})

    def hold_out(self, keys: Keys, pins: Pins, log: Log) -> Roles:
        return _latest(keys, self.options.holdout, log)


def _horizons(times: Times, k: int, horizon: Span) -> Iterator[Array]:
    """Yield masks of k periods of equal length. Each is counted back from the last time, so months do not drift."""
    last = times.values.max()
    for number in range(k):
        after = times.minus(last, horizon.repeated(k - number))
        until = times.minus(last, horizon.repeated(k - number - 1))
        valid = (times.values > after) & (times.values <= until)
        if not valid.any() and until < times.values.min():
            raise FoldError(
                f"{k:,} horizons of {horizon.text} reach back before the first {quote(times.name)}.\n"
                f"Shorten {flag('horizon')}, or lower {flag('k')}."
            )
        if not valid.any():
            raise FoldError(
                f"Split {number} has nothing to validate on: no {quote(times.name)} is after {times.show(after)} and "
                f"up to {times.show(until)}.\nChange {flag('horizon')}, or lower {flag('k')}."
            )
        yield valid


def _equal_periods(times: Times, k: int, log: Log) -> Iterator[Array]:
    starts = _starts(times, k, log)
    for start, stop in pairwise(starts):
        yield (times.values >= start) & (times.values < stop)
    yield times.values >= starts[-1]


def _starts(times: Times, k: int, log: Log) -> Array:
    """Return TimeSeriesSplit's boundaries, as times and not as positions, so that equal times stay together."""
    rows = len(times.values)
    if k >= rows:
        raise FoldError(
            f"{flag('time')} needs more rows than splits, but {flag('k')} is {k:,} for {count(rows, 'row')}. Lower it."
        )
    # Not sorting again saves 18% on "make_folds, time".
    is_sorted = (times.values[1:] >= times.values[:-1]).all()
    ordered = times.values if is_sorted else np.sort(times.values)
    starts = _boundaries(ordered, k)
    if starts[0] > ordered[0] and (starts[1:] > starts[:-1]).all():
        return starts
    # So many rows share a time that a split would have an empty side. Each time then counts once.
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(distinct) <= k:
        cure = f"Lower {flag('k')} to {len(distinct) - 1:,}." if len(distinct) > 1 else "Choose a finer time column."
        raise FoldError(
            f"Too many rows share a time: {quote(times.name)} has {count(len(distinct), 'distinct time')}, and "
            f"{flag('k', k)} needs {k + 1:,}.\n{cure}"
        )
    log.notes.append(
        f"Too many rows share a time in {quote(times.name)} for splits of equal size, so each split validates on "
        f"{len(distinct) // (k + 1):,} of its {len(distinct):,} distinct times."
    )
    return _boundaries(distinct, k)


def _boundaries(ordered: Array, k: int) -> Array:
    size = len(ordered) // (k + 1)
    return ordered[len(ordered) - k * size :: size]


def _latest(keys: Keys, amount: Any, log: Log) -> Roles:
    """Hold out the last rows, and any with the same time. Rows in the gap before them are on neither side."""
    times = times_of(keys)
    held = _held(keys, amount, log)
    if not held.any():
        last = times.show(times.values.max())
        raise FoldError(f"{flag('holdout', str(amount))} has no rows: {quote(times.name)} ends at {last}.")
    past = Past(keys)
    rest = past.train_mask(held)
    if not rest.any():
        lowered = f"{flag('holdout')} or {flag('gap')}" if times.has_gap else flag("holdout")
        raise FoldError(
            f"{flag('holdout')} leaves no rows: it starts at {times.show(times.values[held].min())}, and no "
            f"{quote(times.name)} is early enough to come before that.\nLower {lowered}.{past.empty_train_advice()}"
        )
    past.note_unused("the hold-out", log)
    if between := np.count_nonzero(~held & ~rest):
        log.notes.append(f"The gap before the hold-out covers {count(between, 'row')}, left out of both parts.")
    return Roles.of_sides("holdout", rest, held)


def _held(keys: Keys, amount: Any, log: Log) -> Array:
    """Return a mask of the held-out rows. `amount` is a share of the rows, a span or the first time."""
    times = times_of(keys)
    if isinstance(amount, float):
        size = share_of(keys, "holdout", amount)
        held = np.asarray(times.values >= np.partition(times.values, -size)[-size])
        note_other_size(held, size, "equal times stay together", log)
        return held
    if is_span(amount) and (span := times.span("holdout", amount)):
        return np.asarray(times.values > times.minus(times.values.max(), span))
    return np.asarray(times.values >= times.moment("holdout", amount))


def times_of(keys: Keys) -> Times:
    assert keys.times is not None
    return keys.times


class Past:
    """Finds training rows, and counts the earlier rows that a label or a group rules out."""

    def __init__(self, keys: Keys, window: Span | None = None) -> None:
        self._keys = keys
        self._times = times_of(keys)
        self._window = window
        # These are the most earlier rows that any one split has lost to late labels, and to groups that validate.
        self._purged = 0
        self._tied = 0
        self._gap_removed_rows = False

    def train_mask(self, valid: Array) -> Array:
        """Return a mask of the rows that may train, given a mask of those that validate."""
        times = self._times
        groups = self._keys.groups
        start = times.values[valid].min()
        train = ~times.too_late(start)
        if times.gap and times.has_gap and not self._gap_removed_rows:
            is_in_gap = (times.values < start) & (times.values > times.minus(start, times.gap))
            self._gap_removed_rows = bool(is_in_gap.any())
        if self._window is not None:
            train &= times.values >= times.minus(start, self._window.plus(times.gap), up=True)
        if times.ends is not None:
            is_purged = (times.values < start) & (times.ends >= start)
            self._purged = max(self._purged, int(np.count_nonzero(is_purged)))
        if groups is not None:
            is_tied = train & occurs(groups[valid], self._keys.units)[groups]
            self._tied = max(self._tied, int(np.count_nonzero(is_tied)))
            train &= ~is_tied
        return np.asarray(train)

    def note_unused(self, split: str, log: Log) -> None:
        if self._times.gap and self._times.has_gap and not self._gap_removed_rows:
            log.notes.append(
                f"{flag('gap', self._times.gap.text)} removes no row before {split}: every earlier row is already "
                "at least that far from it."
            )
        if self._purged:
            log.notes.append(f"Up to {count(self._purged, 'row')} before {split} go unused: their labels end too late.")
        if self._tied:
            log.notes.append(f"Up to {count(self._tied, 'row')} before {split} go unused: their groups are in it.")

    def empty_train_advice(self) -> str:
        """Return what to add to the error when no row is left to train."""
        if self._tied:
            return f" Each earlier row's group comes again: if that is meant, leave {flag('group')} out."
        return " The labels of the earlier rows end too late." if self._purged else ""
