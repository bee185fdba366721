"""Compares rows with each other: which columns they agree in, and which row is the nearest to each."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.audit.hints.sample import Sample
from foldmaker.util.arrays import Array, bincount, combine_chunks, first_rows, ranks, stable_order, take, to_numpy
from foldmaker.values.celltypes import cast
from foldmaker.values.column import Column

_MOST_ROWS = 4000
_MOST_CELLS = 60_000
_RUNS = 8
_QUERIES = 160  # rows whose nearest neighbour is sought
_MOST_CATEGORIES = 12  # Text with more values is no feature.
_NEARLY_ALL = 0.95
_EQUAL = 1e-3  # the squared distance below which rounding cannot tell two rows apart


class Agreement(NamedTuple):
    pairs: int
    shares: Array  # for each column, of the pairs that are equal in it
    chance: Array  # the same for any two rows


class Neighbours:
    """A few runs of the sample's rows, with each column as codes. `rows` are their places in the sample."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        total = len(sample.rows)
        run = min(_MOST_ROWS, max(_MOST_CELLS // max(len(sample.columns), 1), _MOST_ROWS // 4)) // _RUNS
        starts = np.arange(_RUNS)[:, None] * (total // _RUNS)
        self.rows = np.arange(total) if total <= run * _RUNS else (starts + np.arange(run)).ravel()
        self.positions = list(sample.columns)
        self.codes = np.empty((len(self.rows), len(self.positions)), np.int16)
        self.is_number = np.empty(len(self.positions), bool)
        for place, (position, column) in enumerate(sample.columns.items()):
            if position in sample.measurements:
                values = _numbers(column, self.rows)
            else:
                values = sample.ids(position).codes[self.rows]
            self.codes[:, place] = ranks(values)[0]  # A missing value counts as the least.
            self.is_number[place] = values.dtype.kind == "f" or sample.ids(position).values.type != pa.string()
        self._totals = [bincount(codes, int(codes.max()) + 1) for codes in self.codes.T]
        self.distinct = np.array([len(totals) for totals in self._totals], int)
        self._chance = np.array([chance_of_equal(totals) for totals in self._totals])
        self._shuffled = np.random.RandomState(0).permutation(len(self.rows))

    def agreement(self, codes: Array) -> Agreement:
        """Draw pairs of rows that share a code, and compare them in each column."""
        order = self._shuffled[stable_order(codes[self._shuffled] + 1)]
        first, second = np.append(order[:-1], order[:-2]), np.append(order[1:], order[2:])
        is_pair = (codes[first] == codes[second]) & (codes[first] >= 0)
        pairs = int(is_pair.sum())
        shares = (self.codes[first[is_pair]] == self.codes[second[is_pair]]).sum(0) / max(pairs, 1)
        if (codes >= 0).mean() > _NEARLY_ALL:
            return Agreement(pairs, shares, self._chance)
        # Columns are often missing together, and the rows without a code would make such a column seem constant.
        chance = [chance_of_equal(np.bincount(column)) for column in self.codes[codes >= 0].T]
        return Agreement(pairs, shares, np.array(chance))

    def is_step_function(self, place: int, codes: Array) -> bool:
        """Return whether a column changes seldom or one way along the sorted codes, as a band or a square does."""
        codes = ranks(codes)[0]
        values = self.codes[first_rows(codes, int(codes.max()) + 1), place]
        steps = np.diff(values)
        return bool(min((steps > 0).sum(), (steps < 0).sum()) <= max(len(steps) / 20, self.distinct[place] // 20, 2))

    def counts_rows(self, place: int) -> bool:
        """Return whether a column has a whole number or a word of its own for each row, as an id does."""
        return self.distinct[place] == len(self.rows) and self.positions[place] not in self._sample.measurements

    @cached_property
    def _features(self) -> dict[int, Array]:
        """For each column that is a feature, its coordinates. Every column has a variance of about 1."""
        features = {}
        for place, totals in enumerate(self._totals):
            if self.counts_rows(place):  # It would make the rows of any block neighbours.
                continue
            if self.is_number[place] and len(totals) > 1:
                middles = np.cumsum(totals) - totals / 2 - len(self.rows) / 2
                points = (middles / np.sqrt(np.average(middles**2, weights=totals)))[:, None]
            elif 1 < len(totals) <= _MOST_CATEGORIES:
                points = np.eye(len(totals))
            else:
                continue
            features[place] = points.astype(np.float32)[self.codes[:, place]]
        return features

    def nearest(self, left_out: Collection[int] = ()) -> tuple[Array, Array]:
        """Return some rows, and the nearest to each in all columns but these.

        Equal rows tell nothing, and are left out. The rows of one unit are known to be alike, so they do not count.
        """
        queries = self._shuffled[:_QUERIES]
        features = [points for place, points in self._features.items() if place not in left_out]
        if not features:
            return queries[:0], queries[:0]
        points = np.hstack(features)
        squares = (points**2).sum(1)
        distances = points[queries] @ (-2 * points.T)
        distances += squares + (self._shuffled * (_EQUAL / 2 / len(points))).astype(np.float32)  # That breaks ties.
        units = self._sample.units[self.rows]
        distances[units[queries, None] == units] = np.inf
        found = distances.argmin(1)
        least = distances[np.arange(len(queries)), found] + squares[queries]
        is_telling = np.isfinite(least) & (least > _EQUAL)
        return queries[is_telling], found[is_telling]

    @cached_property
    def nearest_in_all(self) -> tuple[Array, Array]:
        return self.nearest()


def _numbers(column: Column, rows: Array) -> Array:
    """Return a measurement in these rows, or else its ranks where the cells are not all plain numbers."""
    cells = take(column.in_full(), rows)
    numbers = cast(combine_chunks(cells), pa.float64())
    if numbers is None:
        return column.with_values(cells).as_values().codes.astype(float)
    return np.nan_to_num(to_numpy(numbers, np.nan), nan=-np.inf)


def chance_of_equal(totals: Array) -> float:
    """Return the probability that two rows have the same value, given how many rows have each."""
    rows = int(totals.sum())
    return float(totals.astype(float) @ (totals - 1)) / max(rows * (rows - 1), 1)
