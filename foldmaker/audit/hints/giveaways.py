"""Finds features that alone fix the target. A model that has one scores perfectly and learns nothing."""

from __future__ import annotations

import numpy as np

from foldmaker.util.arrays import Array, combine, ranks, tally

_MOST_ROWS = 20_000  # that are looked at
_LEAST_ROWS = 20  # With fewer, a feature can fit by chance.
_SLIPS = 0.002  # the share of rows that may disagree, as typing errors do
_ROWS_A_CATEGORY = 4  # Numbers that repeat this often, on average, are judged as categories.


def gives_away(feature: Array, is_category: bool, target: Array, is_number: bool) -> bool:
    """`feature` has NaN where it is missing, which counts as a value: a date of death gives survival away."""
    step = max(len(target) // _MOST_ROWS, 1)
    values, distinct = ranks(np.nan_to_num(feature[::step], nan=np.inf, posinf=np.inf))
    outcomes, classes = ranks(target[::step])
    rows = len(values)
    if rows < _LEAST_ROWS or len(classes) < 2 or len(distinct) < 2:
        return False
    # Errors are counted against the rows outside the commonest class, or a rare class would be fixed by anything.
    allowed = _SLIPS * (rows - tally(outcomes, len(classes)).max())
    values_agree = _dissenting_rows(values, len(distinct), outcomes) <= allowed
    if is_category or _ROWS_A_CATEGORY * len(distinct) <= rows:
        values_repeat = 2 * len(distinct) <= rows
        return bool(values_agree and values_repeat)
    # Distinct numbers fix anything, so there the target has to follow their order.
    if is_number:
        return bool(abs(np.corrcoef(values, outcomes)[0, 1]) > 1 - _SLIPS / 2)
    # Along the sorted feature each class is one run, and a slip breaks a run in two places.
    in_order = outcomes[np.lexsort((outcomes, values))]
    changes = np.count_nonzero(in_order[1:] != in_order[:-1])
    return bool(values_agree and changes < len(classes) + 2 * allowed)


def _dissenting_rows(values: Array, distinct: int, outcomes: Array) -> int:
    """How many rows have another outcome than the commonest one of their value."""
    pairs = combine(values, outcomes)
    rows_alike = tally(pairs, int(pairs.max()) + 1)[pairs]
    agreeing = np.zeros(distinct, np.int64)
    np.maximum.at(agreeing, values, rows_alike)
    return len(values) - int(agreeing.sum())
