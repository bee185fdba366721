"""Turns keys into what the balancer works on: for each group or row, its counts."""

from __future__ import annotations

from math import isqrt
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from foldmaker.arrays import Array, pair_codes, renumber, tally
from foldmaker.balance.units import Units, dense_column
from foldmaker.keys import Keys
from foldmaker.keys.targets import Target


def units_of(keys: Keys, groups: Array | None) -> Units:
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
            blocks.append(dense_column(sums))
            covered.append(False)
    for labels in keys.labels:
        matrix = labels.matrix.astype(np.int64)
        if groups is not None:
            entries = matrix.tocoo()
            matrix = _count(unit_of[entries.row], entries.col, (units, matrix.shape[1]))
        blocks.append(matrix)
        covered += [True] * matrix.shape[1]
    counts = hstack([*blocks, dense_column(tally(unit_of, units))], format="csr")
    return Units(csr_array(counts), np.array([*covered, False]), means)


def _count(units: Array, columns: Array, shape: tuple[int, int]) -> Any:
    if shape[0] * shape[1] <= len(units):  # a dense table is then the cheaper way there
        return csr_array(tally(pair_codes(units, columns, shape[1]), shape[0] * shape[1]).reshape(shape))
    return csr_array((np.ones(len(units), np.int64), (units, columns.astype(np.int32))), shape)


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
