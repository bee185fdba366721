"""Turns keys into what the balancer works on: for each group or row, its counts."""

from math import isqrt
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from foldmaker.balance.units import MeanColumn, Units, dense_column
from foldmaker.keys import Keys
from foldmaker.keys.targets import Target
from foldmaker.util.arrays import Array, bincount, pair_codes, renumber, smallest_int

# `Target.centred` is at most 2**24 in size, so its squares can be cut into two halves of this many bits.
HALF_BITS = 24

# In a mean's column, one standard deviation is FINEST_DEVIATION steps. Large tables get fewer steps, so that
# rows times steps stays within LARGEST_SUM and the square of a unit's sum fits in an int64.
# Both are fixed because folds depend on them.
FINEST_DEVIATION = 256
LARGEST_SUM = 2**26


def units_of(keys: Keys, groups: Array | None) -> Units:
    """Return one unit for each group, or for each row if there are no groups. `Units` describes the columns."""
    unit_of = np.arange(keys.rows, dtype=np.int32) if groups is None else groups.astype(np.int32)
    unit_count = int(unit_of.max()) + 1

    blocks = []  # These sparse tables will stand side by side.
    covered = []  # This says whether each column so far should reach every part.
    means = {}
    for target in keys.targets:
        # Numbering classes by first appearance means that renaming them changes nothing.
        strata, seen = renumber(*target.strata())
        if groups is None:
            one_hot = (np.ones(keys.rows, np.int8), strata.astype(np.int32), np.arange(keys.rows + 1, dtype=np.int32))
            blocks.append(csr_array(one_hot, (keys.rows, len(seen))))
        else:
            blocks.append(_count_pairs(unit_of, strata, (unit_count, len(seen))))
        covered += [not target.is_number] * len(seen)

        if target.is_number and target.centred.any():
            sums, mean = _mean_column(target, unit_of, unit_count)
            means[len(covered)] = mean
            blocks.append(dense_column(sums))
            covered.append(False)

    for labels in keys.labels:
        if groups is None:
            block = labels.matrix
        else:
            rows, codes = labels.occurrences()
            block = _count_pairs(unit_of[rows], codes, (unit_count, len(labels.names)))
        blocks.append(block)
        covered += [True] * block.shape[1]

    sizes = bincount(unit_of, unit_count)
    blocks.append(dense_column(sizes.astype(smallest_int(int(sizes.max())))))
    covered.append(False)

    # The blocks are joined before they are widened, so that fewer bytes are copied.
    counts = csr_array(hstack(blocks, format="csr"))
    counts.data = counts.data.astype(np.int64, copy=False)
    return Units(counts, np.array(covered), means)


def _count_pairs(units: Array, columns: Array, shape: tuple[int, int]) -> Any:
    """Count how often each pair of a unit and a column occurs, as a sparse table."""
    height, width = shape
    if height * width <= len(units):
        # With no more cells than pairs, counting into a dense table is cheaper.
        # It saves 26% on "fold_ids, 20,000 groups".
        cells = pair_codes(units, columns, width)
        return csr_array(bincount(cells, height * width).reshape(shape))
    ones = np.ones(len(units), smallest_int(len(units)))
    return csr_array((ones, (units, columns.astype(np.int32))), shape)


def _mean_column(target: Target, unit_of: Array, unit_count: int) -> tuple[Array, MeanColumn]:
    """Return each unit's sum of distances from the mean, and the scale that those are in.

    A part whose units' sums add up to zero has the same mean as the whole table.
    """
    sums = np.zeros(unit_count, np.int64)
    np.add.at(sums, unit_of, target.centred[target.codes])

    # The sum of squares could overflow an int64, so its halves are summed apart and joined as Python integers.
    squares = target.centred**2
    high_sum = int((target.totals * (squares >> HALF_BITS)).sum())
    low_sum = int((target.totals * (squares & (2**HALF_BITS - 1))).sum())
    rows_with_value = int(target.totals[:-1].sum())
    old_deviation = max(isqrt(((high_sum << HALF_BITS) + low_sum) // rows_with_value), 1)

    new_deviation = min(max(LARGEST_SUM // len(unit_of), 1), FINEST_DEVIATION)
    # This is sums * new_deviation / old_deviation, rounded to the nearest integer.
    scaled = (2 * sums * new_deviation + old_deviation) // (2 * old_deviation)
    return scaled, MeanColumn(new_deviation, rows_with_value)
