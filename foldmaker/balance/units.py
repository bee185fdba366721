"""What the balancer works on: units (groups, or else rows), each with a sparse vector of counts."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from foldmaker.util.arrays import Array, combine, lookup, ranks, smallest_int

# Weights are scaled so that the worst assignment costs about this much. That leaves room in an int64 for adding
# several costs together, and for the mark that `swaps.py` puts on a forbidden swap.
COST_LIMIT = 2**57

# These are tuning values, not derived ones. They are fixed because folds depend on them.
MEAN_WEIGHT = 4  # A mean weighs as much as this many columns of counts.
MEAN_TOLERANCE_DIVISOR = 16  # A part's sum is even when it is within a standard deviation over this of its share.


class MeanColumn(NamedTuple):
    """A column that holds each unit's sum of distances from the mean of a numeric target."""

    deviation: int  # One standard deviation of the target, in the column's fixed-point scale.
    rows: int  # How many rows have a value.


class Units:
    """A sparse table with a row for each unit, and the weight that each of its columns has in the cost.

    `counts` has a column for each class, label and decile, one for each mean, and last the number of rows.
    `is_class` marks the classes and labels, and `covered` those of them that can reach more than one part.
    `means` says which columns are means.
    """

    def __init__(self, counts: Any, is_class: Array, means: dict[int, MeanColumn]) -> None:
        self.counts = counts
        self.means = means
        self.by_column = _with_values(counts, np.ones(counts.nnz, bool)).tocsc()  # It says which units have a column.

        # Every unit has at least one row, so its last stored entry is its size.
        last_entries = counts.indptr[1:] - 1
        self.sizes = counts.data[last_entries]
        self.totals = counts.T @ np.ones(len(self.sizes), np.int64)

        # A class that only one unit has reaches one part, whatever the assignment.
        units_per_column = np.diff(self.by_column.indptr)
        self.is_class = is_class & (units_per_column > 0)
        self.covered = is_class & (units_per_column > 1)

        self.weights = _weights(self.totals, means)
        self.weighted_norm = _with_values(counts, counts.data**2) @ self.weights

        # A part is uneven in a column if it is this far from its share.
        self.tolerance = np.ones(len(self.totals), np.int64)
        for column, mean in means.items():
            self.tolerance[column] = max(mean.deviation // MEAN_TOLERANCE_DIVISOR, 1)

        # Units are of one kind if they have the same rarest column and the same norm. Rare kinds have low numbers.
        rarest = _rarest_columns(counts, self.weights, means)
        norm_codes, _ = ranks(self.weighted_norm)
        self.kinds = combine(rarest, norm_codes)

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def of_counts(cls, classes: Any, sizes: Array) -> Units:
        """Build units from a sparse table of class counts, and the number of rows in each unit."""
        blocks = [csr_array(classes, dtype=np.int64), dense_column(sizes)]
        counts = csr_array(hstack(blocks, format="csr"))
        is_class = np.arange(counts.shape[1]) < classes.shape[1]
        return cls(counts, is_class, means={})


def dense_column(values: Array) -> Any:
    """Return a sparse column that stores every value, even a zero."""
    length = len(values)
    indices = np.zeros(length, np.int32)
    indptr = np.arange(length + 1, dtype=np.int32)
    return csr_array((values, indices, indptr), (length, 1))


def _weights(totals: Array, means: dict[int, MeanColumn]) -> Array:
    """Return one over each column's total, in fixed point. With these weights the cost is a chi-square.

    A mean's column sums to about zero, so the target's sum of squares stands in for its total.
    """
    divisors = np.maximum(totals, 1)
    for column, mean in means.items():
        sum_of_squares = mean.deviation**2 * mean.rows
        divisors[column] = max(sum_of_squares // MEAN_WEIGHT, 1)

    # Before scaling, a column of counts costs at most its total, and a mean at most its weight times the rows.
    count_totals = np.delete(totals, list(means))
    rows = int(totals[-1])
    worst_cost = int(count_totals.sum()) + MEAN_WEIGHT * len(means) * rows
    scale = COST_LIMIT // worst_cost
    return np.asarray(np.maximum(scale // divisors, 1))


def _with_values(counts: Any, values: Array) -> Any:
    return csr_array((values, counts.indices, counts.indptr), counts.shape)


def _rarest_columns(counts: Any, weights: Array, means: dict[int, MeanColumn]) -> Array:
    """Return the position of each unit's rarest column, with the columns sorted from rare to common."""
    rarest_first = np.argsort(-weights, kind="stable")
    places = np.argsort(rarest_first, kind="stable")
    # Every unit has an entry for every mean, so means tell no units apart and go last.
    places[list(means)] = len(places)
    return np.minimum.reduceat(lookup(places.astype(smallest_int(len(places))), counts.indices), counts.indptr[:-1])
