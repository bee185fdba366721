"""What the balancer works on: units (groups, or else rows), each with a sparse vector of counts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from foldmaker.arrays import Array, combine, ranks

MEAN_WEIGHT = 4  # how many columns of counts a mean is worth


@dataclass
class Units:
    """`counts` has a column for each class, label and decile, one for each mean, and last the rows.

    The objective is the chi-square of the part-by-column table. Its weights, one over each column's
    total, are in fixed point, scaled so that no sum can overflow int64.
    """

    counts: Any
    covered: Array  # the columns that should reach every part: classes and labels
    means: dict[int, tuple[int, int]]  # for a mean's column: one standard deviation, and the rows with a value

    def __post_init__(self) -> None:
        counts = self.counts
        self.by_column = counts.tocsc()
        self.sizes = counts.data[counts.indptr[1:] - 1]
        self.totals = counts.T @ np.ones(len(self.sizes), np.int64)
        divisors, self.slack = np.maximum(self.totals, 1), np.ones(len(self.totals), np.int64)
        for column, (deviation, rows) in self.means.items():
            divisors[column] = max(deviation**2 * rows // MEAN_WEIGHT, 1)
            self.slack[column] = max(deviation // 16, 1)
        mass = int(np.delete(self.totals, list(self.means)).sum()) + MEAN_WEIGHT * len(self.means) * int(
            self.totals[-1]
        )
        self.scale = 2**57 // mass
        self.weights = np.maximum(self.scale // divisors, 1)
        self.covered = self.covered & (np.diff(self.by_column.indptr) > 1)
        self.heft = csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape) @ self.weights
        rarity = np.argsort(np.argsort(-self.weights, kind="stable"), kind="stable")
        rarity[list(self.means)] = len(rarity)
        rarest = np.minimum.reduceat(rarity[counts.indices], counts.indptr[:-1])
        self.kinds = combine(rarest, ranks(self.heft)[0])  # alike units, the rarest kinds first

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def of_counts(cls, classes: Any, sizes: Array) -> Units:
        """Units from a sparse table of class counts."""
        counts = hstack([csr_array(classes, dtype=np.int64), dense_column(sizes)], format="csr")
        return cls(csr_array(counts), np.arange(counts.shape[1]) < classes.shape[1], {})


def dense_column(values: Array) -> Any:
    places = np.arange(len(values) + 1, dtype=np.int32)
    return csr_array((values, np.zeros(len(values), np.int32), places), (len(values), 1))
