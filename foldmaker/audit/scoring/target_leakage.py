"""Finds features that alone determine the target. A model that has one scores perfectly and learns nothing."""

from __future__ import annotations

import numpy as np

from foldmaker.util.arrays import Array, combine, ranks, tally

_MOST_ROWS = 20_000
_LEAST_ROWS = 20  # With fewer, a feature can fit by chance.
_ERROR_RATE = 0.002  # the share of rows that may disagree, as typing errors do
_ROWS_A_CATEGORY = 4  # Numbers that repeat this often, on average, are judged as categories.


def leaks_target(feature: Array, is_category: bool, target: Array, is_number: bool) -> bool:
    """Return whether a feature determines the target. NaN counts as a value: a date of death tells survival."""
    step = max(len(target) // _MOST_ROWS, 1)
    values, distinct = ranks(np.nan_to_num(feature[::step], nan=np.inf, posinf=np.inf))
    targets, classes = ranks(target[::step])
    rows = len(values)
    if rows < _LEAST_ROWS or len(classes) < 2 or len(distinct) < 2:
        return False
    # Errors are counted against the rows outside the commonest class, or a rare class would be determined by anything.
    allowed = _ERROR_RATE * (rows - tally(targets, len(classes)).max())
    values_agree = _disagreeing_rows(values, len(distinct), targets) <= allowed
    if is_category or _ROWS_A_CATEGORY * len(distinct) <= rows:
        values_repeat = 2 * len(distinct) <= rows
        return bool(values_agree and values_repeat)
    # Distinct numbers determine anything, so there the target has to follow their order.
    if is_number:
        return bool(abs(np.corrcoef(values, targets)[0, 1]) > 1 - _ERROR_RATE / 2)
    # Along the sorted feature each class is one run, and a wrong row breaks a run in two places.
    in_order = targets[np.lexsort((targets, values))]
    changes = np.count_nonzero(in_order[1:] != in_order[:-1])
    return bool(values_agree and changes < len(classes) + 2 * allowed)


def _disagreeing_rows(values: Array, distinct: int, targets: Array) -> int:
    """Count the rows whose target is not the commonest one for their value."""
    pairs = combine(values, targets)
    rows_alike = tally(pairs, int(pairs.max()) + 1)[pairs]
    agreeing = np.zeros(distinct, np.int64)
    np.maximum.at(agreeing, values, rows_alike)
    return len(values) - int(agreeing.sum())
