"""Finds the classes whose count in some split is off its fair share."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldmaker.util.arrays import Array

_ROUNDING = 1e-9  # A share is a product of floats, so a whole number may come out a little off.


def equal_shares(table: Array) -> Array:
    """For a table of folds by classes, what each cell would hold if the folds had the same of each class."""
    return np.broadcast_to(table.mean(0), table.shape)


def evenness(counts: Array, shares: Array, are_equal: bool) -> dict[str, Any]:
    """`counts` and `shares` are by split and class. `are_equal` says that all splits are due the same share."""
    distance = np.abs(counts - shares)
    if are_equal:
        is_off = distance > 1 - _ROUNDING  # Otherwise no two folds differ by more than a row.
    else:
        is_off = distance > 1 + _ROUNDING
    result = {"equal_shares": are_equal, "classes_off": int(is_off.any(0).sum()), "worst": None, "others_off_by": 0}
    if not is_off.any():
        return result
    # Ten rows too few matter more to a class of twenty than to one of a million.
    weighted = np.where(is_off, distance / np.sqrt(np.maximum(shares, 1)), 0)
    split, place = map(int, np.unravel_index(weighted.argmax(), weighted.shape))
    whole_shares = np.rint(shares).astype(np.int64)
    worst = {
        "split": split,
        "class": place,
        "rows": int(counts[split, place]),
        "share": int(whole_shares[split, place]),
    }
    is_off[:, place] = False
    return result | {"worst": worst, "others_off_by": int(np.abs(counts - whole_shares)[is_off].max(initial=0))}
