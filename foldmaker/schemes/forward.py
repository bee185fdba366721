"""Splits by time, in which training rows always come before validation rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldmaker.arrays import Array
from foldmaker.folds import FoldColumn, Roles
from foldmaker.keys import Keys
from foldmaker.keys.spans import Span
from foldmaker.keys.times import Times
from foldmaker.messages import FoldError, Log, count, flag, quote
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.holdout_only import HoldoutOnly
from foldmaker.schemes.scheme import Pins, Scheme, note_other_size, refuse_too_many, share_of


class Forward(Scheme):
    chosen_by = ("time",)
    noun = "splits that time alone decides"
    keeps_order = True

    def accepts(self) -> frozenset[str]:
        return frozenset({"k", "window", "holdout"})

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        times = _times(allocator.keys)
        refuse_too_many("k", self.options.k)
        window = times.span("window", self.options.window)
        starts = _starts(times, self.options.k, log)
        stops = [*starts[1:], None]
        bounds = enumerate(zip(starts, stops, strict=True))
        return [_split(number, times, start, stop, window) for number, (start, stop) in bounds]

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        times = _times(keys)
        parts = [f"{len(columns)} forward splits by {quote(times.name)}"]
        if times.gap:
            parts.append(f"gap {times.gap.text}")
        if self.options.window is not None:
            parts.append(f"window {self.options.window}")
        return ", ".join(parts)

    def hold_out(self, keys: Keys, pins: Pins, log: Log) -> Roles:
        return _latest(keys, self.options.holdout or 0, log)


class LatestHeldOut(HoldoutOnly):
    chosen_by = ("no_folds", "time")
    noun = "a hold-out by time and its rest"

    def accepts(self) -> frozenset[str]:
        return frozenset({"holdout"})

    def hold_out(self, keys: Keys, pins: Pins, log: Log) -> Roles:
        return _latest(keys, self.options.holdout or 0, log)


def _times(keys: Keys) -> Times:
    assert keys.times is not None
    return keys.times


def before(times: Times, start: Any, window: Span | None = None) -> Array:
    """The rows that may train a model which is validated from `start` on."""
    allowed = times.values < start
    if times.gap_length:
        allowed &= times.values <= times.minus(start, times.gap_length)
    if window is not None:
        allowed &= times.values >= times.minus(start, window.length + times.gap_length, up=True)
    return np.asarray(allowed)


def _starts(times: Times, k: int, log: Log) -> Array:
    """TimeSeriesSplit's boundaries. Taken as times, and not as positions, they keep ties together."""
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
        cure = f"Lower {flag('k')} to {len(distinct) - 1:,}." if len(distinct) > 2 else "Choose a finer time column."
        raise FoldError(
            f"Too many rows share a time: {quote(times.name)} has {count(len(distinct), 'distinct time')}, and "
            f"{k:,} splits need {k + 1:,}.\n{cure}"
        )
    log.notes.append(
        f"Too many rows share a time in {quote(times.name)} for splits of equal size, so each split validates on "
        f"{len(distinct) // (k + 1):,} of its {len(distinct):,} distinct times."
    )
    return _boundaries(distinct, k)


def _boundaries(ordered: Array, k: int) -> Array:
    size = len(ordered) // (k + 1)
    return ordered[len(ordered) - k * size :: size]


def _split(number: int, times: Times, start: Any, stop: Any, window: Span | None) -> Roles:
    train = before(times, start, window)
    valid = times.values >= start
    if stop is not None:
        valid &= times.values < stop
    if train.any():
        return Roles.of_sides(f"split_{number}", train, valid)
    raise FoldError(
        f"Split {number} by {quote(times.name)}, from {times.show(start)}, has no training rows.\n"
        f"Shorten {flag('gap')}, lengthen {flag('window')} or lower {flag('k')}."
    )


def _latest(keys: Keys, fraction: float, log: Log) -> Roles:
    """The last rows, with their ties, are held out. Those in the gap before them are on neither side."""
    times = _times(keys)
    size = share_of(keys, "holdout", fraction)
    start = np.partition(times.values, -size)[-size]
    held = times.values >= start
    rest = before(times, start)
    if not rest.any():
        lowered = f"{flag('holdout')} or {flag('gap')}" if times.gap_length else flag("holdout")
        raise FoldError(
            f"{flag('holdout')} leaves no rows: it starts at {times.show(start)}, and no {quote(times.name)} is early "
            f"enough to come before that.\nLower {lowered}."
        )
    note_other_size(held, size, "equal times stay together", log)
    if between := np.count_nonzero(~held & ~rest):
        log.notes.append(f"The gap before the hold-out covers {count(between, 'row')}, left out of both parts.")
    return Roles.of_sides("holdout", rest, held)
