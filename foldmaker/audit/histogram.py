"""Cuts a numeric target into bins of one width, at round numbers."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from foldmaker.audit.sizes import Listed, crosstab
from foldmaker.keys.targets import Target
from foldmaker.util.arrays import lookup

MOST_BINS = 48
_OUTLIER_SHARE = 0.005  # So many rows at each end join the outer bin, so that outliers cannot squeeze the rest.
_LARGEST = 1e300  # Below this, rounding outwards cannot overflow.


def round_numbers(low: float, high: float, most: int) -> list[float]:
    """Return about `most` multiples of 1, 2 or 5 times a power of ten, from `low` or below to above `high`."""
    size = max(abs(low), abs(high))
    span = high - low or size or 1.0
    least_step = max(span / most, size * 1e-12, 1 / _LARGEST)  # Smaller steps would be lost in rounding.
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least_step)
    multiples = range(math.floor(low / step), math.floor(high / step) + 2)
    return [float(f"{multiple * step:.15g}") for multiple in multiples]


def histogram(target: Target, columns: list[Listed]) -> dict[str, Any]:
    """Count the rows in each bin, in all and by split, for the `histogram` of a report."""
    numbers = target.numbers  # distinct and in order
    rows_up_to = np.cumsum(target.totals[:-1])
    ends = np.searchsorted(rows_up_to, [_OUTLIER_SHARE * rows_up_to[-1], (1 - _OUTLIER_SHARE) * rows_up_to[-1]])
    if ends[0] == ends[1]:  # Nearly all rows have one value, so the tails are all there is to show.
        ends = np.array([0, -1])
    low, high = np.clip(numbers[ends], -_LARGEST, _LARGEST).tolist()
    edges = round_numbers(low, high, MOST_BINS)
    # Each bin is a run of codes, and the code after the last is that of a missing value.
    bounds = [0, *np.searchsorted(numbers, edges[1:-1]), len(numbers)]
    totals = [int(target.totals[start:stop].sum()) for start, stop in pairwise(bounds)]
    bins = np.arange(len(totals), dtype=np.int8)
    of_codes = np.append(np.repeat(bins, np.diff(bounds)), np.int8(-1))
    of_rows = lookup(of_codes, target.codes)
    counts = [row for column, k in columns for row in crosstab(column.validated(), k, of_rows, len(totals)).tolist()]
    has_tails = bool(numbers[0] < edges[0] or numbers[-1] > edges[-1])
    return {"edges": edges, "totals": totals, "counts": counts, "has_tails": has_tails}
