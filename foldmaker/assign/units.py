"""What the balancer works on: units (groups, or else rows), each with a sparse vector of counts."""

from __future__ import annotations

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from ..arrays import Array, combine, pair_codes, ranks, renumber, tally
from ..keys import Keys
from ..keys.targets import Target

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
        counts = hstack([csr_array(classes, dtype=np.int64), _dense_column(sizes)], format="csr")
        return cls(csr_array(counts), np.arange(counts.shape[1]) < classes.shape[1], {})

    @classmethod
    def of_keys(cls, keys: Keys, groups: Array | None) -> Units:
        unit_of = np.arange(keys.rows, dtype=np.int32) if groups is None else groups.astype(np.int32)
        units = int(unit_of.max()) + 1
        blocks, covered, means = [], [], {}
        for target in keys.targets:
            strata, seen = renumber(*target.strata())  # so that renaming classes changes nothing
            blocks.append(_count(unit_of, strata, (units, len(seen))))
            covered += [not target.is_number] * len(seen)
            if target.is_number and target.centred.any():
                sums, deviation = _standard_sums(target, unit_of, units)
                means[len(covered)] = (deviation, keys.rows - int(target.totals[-1]))
                blocks.append(_dense_column(sums))
                covered.append(False)
        for labels in keys.labels:
            matrix = labels.matrix.astype(np.int64)
            if groups is not None:
                entries = matrix.tocoo()
                matrix = _count(unit_of[entries.row], entries.col, (units, matrix.shape[1]))
            blocks.append(matrix)
            covered += [True] * matrix.shape[1]
        counts = hstack([*blocks, _dense_column(tally(unit_of, units))], format="csr")
        return cls(csr_array(counts), np.array([*covered, False]), means)


def _count(units: Array, columns: Array, shape: tuple[int, int]) -> Any:
    if shape[0] * shape[1] <= len(units):  # a dense table is then the cheaper way there
        return csr_array(tally(pair_codes(units, columns, shape[1]), shape[0] * shape[1]).reshape(shape))
    return csr_array((np.ones(len(units), np.int64), (units, columns.astype(np.int32))), shape)


def _dense_column(values: Array) -> Any:
    places = np.arange(len(values) + 1, dtype=np.int32)
    return csr_array((values, np.zeros(len(values), np.int32), places), (len(values), 1))


def _standard_sums(target: Target, unit_of: Array, units: int) -> tuple[Array, int]:
    """Each unit's sum of distances from the mean, and the size of a standard deviation in that scale."""
    rows, totals = len(unit_of), target.totals
    squares = target.centred**2
    high, low = int((totals * (squares >> 24)).sum()), int((totals * (squares & (2**24 - 1))).sum())
    spread = max(isqrt(((high << 24) + low) // int(totals[:-1].sum())), 1)
    deviation = min(max(2**26 // rows, 1), 256)
    sums = np.zeros(units, np.int64)
    np.add.at(sums, unit_of, target.centred[target.codes])
    return (2 * sums * deviation + spread) // (2 * spread), deviation
