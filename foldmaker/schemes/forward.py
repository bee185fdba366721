"""Splits by time, in which training rows always come before validation rows."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from foldmaker.arrays import Array
from foldmaker.folds import FoldColumn
from foldmaker.keys.times import Times
from foldmaker.messages import FoldError, count, quote


def before(times: Times, start: Any, gap: Fraction | None, window: Fraction | None = None) -> Array:
    """The rows that may train a model which is validated from `start` on."""
    allowed = times.values <= times.minus(start, gap) if gap else times.values < start
    if gap and times.values.dtype.kind == "f":  # a tiny gap can vanish in rounding
        allowed &= times.values < start
    if window is not None:
        allowed &= times.values >= times.minus(start, window + (gap or 0), up=True)
    return allowed


def latest(times: Times, size: int, gap: Fraction | None) -> tuple[Array, Array]:
    """Masks of the last `size` rows, with their ties, and of the rows that may precede them."""
    start = np.partition(times.values, -size)[-size]
    rest = before(times, start, gap)
    if not rest.any():
        raise FoldError(
            f"--holdout leaves no rows: it starts at {times.show(start)}, and no {quote(times.name)} is early "
            "enough to come before that.\nLower --holdout" + (" or --gap." if gap else ".")
        )
    return times.values >= start, rest


def forward_splits(times: Times, k: int, gap: Fraction | None, window: Fraction | None) -> list[FoldColumn]:
    """TimeSeriesSplit's boundaries. Taken as times, not as positions, they keep ties together."""
    rows = len(times.values)
    if k >= rows:
        raise FoldError(f"--time needs more rows than splits, but -k is {k:,} for {count(rows, 'row')}. Lower -k.")
    size = rows // (k + 1)
    ordered = times.values if (times.values[1:] >= times.values[:-1]).all() else np.sort(times.values)
    starts = ordered[rows - k * size :: size]
    splits = []
    for split, start in enumerate(starts):
        train, valid = before(times, start, gap, window), times.values >= start
        if split + 1 < k:
            valid &= times.values < starts[split + 1]
        if not valid.any() or not train.any():
            limited = valid.any() and ordered[0] < start
            raise FoldError(
                f"Split {split} of --time {quote(times.name)}, from {times.show(start)}, has no "
                f"{'training' if valid.any() else 'validation'} rows.\n"
                + (
                    "Shorten --gap, lengthen --window or lower -k."
                    if limited
                    else "Too many rows share a time: lower -k."
                )
            )
        splits.append(FoldColumn.of_sides(f"split_{split}", train, valid))
    return splits
