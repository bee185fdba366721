"""Samples a training table and its test set, and measures how they differ."""

import re
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import RandomState
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from foldmaker.audit.hints.sample import has_fractions
from foldmaker.audit.scoring.features import build_features
from foldmaker.audit.scoring.quick import MOST_FEATURES, at_both_ends
from foldmaker.keys.targets import Target
from foldmaker.table.columns import read_columns
from foldmaker.table.names import listed_names, same_column
from foldmaker.table.sampling import rows_in
from foldmaker.table.stacked import Stacked
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, ranks
from foldmaker.util.messages import FoldError, Log
from foldmaker.values.column import Column

_MOST_COLUMNS = 400
_HEAD_ROWS = 32
# Limits on the sample of each table:
_MOST_ROWS = 60_000
_MOST_CELLS = 1_500_000
_MOST_BYTES = 32 << 20
_LEAST_ROWS = 200
_COMPARED_ROWS = 1000  # of each table, whose nearest neighbours are found
_BINS = 10
_MOST_CATEGORIES = 30  # More are binned, as numbers are.
_SIGNIFICANT = 0.001
_LEAST_DIFFERENCE = 0.1  # of two distributions, as the share of rows that would have to change
_FURTHER = 0.6  # the chance that a test row is further from the training rows than one of their own is


class Feature(NamedTuple):
    codes: Array  # the ranks of its values
    is_category: bool


class Pair:
    """The shared columns of two tables, for random rows of each. If the cut was random, so is that of the sample."""

    def __init__(self, train: Table, test: Table, positions: list[int], target: Target | None) -> None:
        self.train = train
        self.test = test
        self.both = Stacked(train, test)
        self.shared = [at for at in positions if same_column(test, train, at) >= 0]
        compared = _worth_comparing(train, self.shared) if self.shared else []
        if not compared:
            raise FoldError(
                f"{train.name} and {test.name} have no shared column to compare. Check that they are the same kind of "
                f"table.\nColumns of the first: {listed_names(train)}\nColumns of the second: {listed_names(test)}"
            )
        if not len(test):
            raise FoldError(f"{test.name} has a header but no rows. Check the file.")
        train_rows, test_rows = (_random_rows(table, len(compared)) for table in (train, test))
        rows = np.append(train_rows, len(train) + test_rows)
        self.rows = (train_rows, test_rows)
        self.is_test = rows >= len(train)
        self.target = target and target.take(train_rows)
        self.columns = dict(zip(compared, read_columns(self.both, compared, rows, Log()), strict=True))
        self.renamed = set()  # the columns whose test values were given the prefix of the training values
        for at, column in self.columns.items():
            if (renamed := _with_one_prefix(column, len(train_rows))) is not None:
                self.columns[at] = renamed
                self.renamed.add(column.name)

    @property
    def all_test_rows(self) -> Array:
        """A mask of the test rows among all those of `both`. `is_test` is that of the sample."""
        return np.arange(len(self.both)) >= len(self.train)

    @cached_property
    def features(self) -> dict[str, Feature]:
        """The columns that a model would use, by name."""
        columns = at_both_ends(list(self.columns.values()), MOST_FEATURES)
        found = {}
        with suppress(FoldError):  # No column is a feature.
            built = build_features(columns, {}, int((~self.is_test).sum()))
            for name, values, is_category in zip(built.names, built.matrix.T, built.categorical, strict=True):
                codes, distinct = ranks(np.nan_to_num(values, nan=np.inf))
                is_row_id = len(distinct) == len(codes) and np.median(np.diff(distinct)) == 1
                if len(distinct) > 1 and not is_row_id:
                    found[name] = Feature(codes.astype(np.int64), is_category)
        return found

    def differences(self) -> list[tuple[str, float]]:
        """Return the columns that differ by more than chance, with their total variation distance, largest first."""
        found = []
        for name, (codes, is_category) in self.features.items():
            totals = np.bincount(codes)
            bins = codes
            if len(totals) > (_MOST_CATEGORIES if is_category else _BINS):
                bins = ranks((np.cumsum(totals) - totals // 2) * _BINS // (len(codes) + 1))[0][codes]
            size = int(bins.max()) + 1
            test, train = (np.bincount(bins[side], minlength=size) for side in (self.is_test, ~self.is_test))
            distance = np.abs(test / test.sum() - train / train.sum()).sum() / 2
            chance = stats.chi2_contingency([test, train]).pvalue * len(self.features)
            if distance > _LEAST_DIFFERENCE and chance < _SIGNIFICANT:
                found.append((name, float(distance)))
        return sorted(found, key=lambda item: -item[1])

    @cached_property
    def is_far(self) -> bool:
        """Whether test rows lie further from the training rows than those lie from each other."""
        train, test = (np.flatnonzero(side) for side in (~self.is_test, self.is_test))
        if not self.features or len(train) < 2:
            return False
        points = np.column_stack([codes / codes.std() for codes, _ in self.features.values()])
        index = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(points[train])
        train, test = (RandomState(0).permutation(rows)[:_COMPARED_ROWS] for rows in (train, test))
        # A training row's nearest is itself. Rounding makes equal distances tie.
        within = index.kneighbors(points[train])[0][:, 1].round(4)
        across = index.kneighbors(points[test])[0][:, 0].round(4)
        result = stats.mannwhitneyu(across, within, alternative="greater")
        return bool(result.pvalue < _SIGNIFICANT and result.statistic > _FURTHER * len(train) * len(test))


def _worth_comparing(table: Table, positions: list[int]) -> list[int]:
    """Return the columns of single values. Of a wide table, keep both ends and whatever could be an id or a date."""
    first_rows = np.arange(min(len(table), _HEAD_ROWS))
    heads = dict(zip(positions, read_columns(table, positions, first_rows, Log()), strict=True))
    flat = [at for at in positions if not heads[at].is_nested]
    ends = at_both_ends(flat, MOST_FEATURES)
    middle = [at for at in sorted({*flat} - {*ends}) if not has_fractions(heads[at])]
    middle.sort(key=lambda at: -len(heads[at].pool.unique()))  # Pixels and counts have fewer values than ids have.
    return sorted([*ends, *middle[: _MOST_COLUMNS - len(ends)]])


def _with_one_prefix(column: Column, train_rows: int) -> Column | None:
    """Read test/7_2.png as train/7_2.png, so that subject 7 is known. Return None if there are no such prefixes.

    If the rest of a name is on both sides, each side has its own numbers, and the prefix does tell subjects apart.
    """
    if not column.is_text:
        return None
    values = column.in_full().cast(pa.string())
    train, test = values[:train_rows], values[train_rows:]
    ours, theirs = _first_words(train), _first_words(test)
    if ours == theirs or len(ours) != len(theirs):
        return None
    test = pc.utf8_replace_slice(test, 0, len("".join(theirs)), "".join(ours))
    if pc.any(pc.is_in(test.drop_null(), train.combine_chunks())).as_py():
        return None
    return column.with_values(pa.chunked_array([*train.chunks, *test.chunks]))


def _first_words(values: pa.ChunkedArray) -> list[str]:
    """Return the words that all values start with, each with the delimiter after it."""
    ends = [end or "" for end in pc.min_max(values).as_py().values()]
    shared = "".join(letter for letter, _ in takewhile(lambda both: both[0] == both[1], zip(*ends, strict=False)))
    return re.findall(r"[^-_/\\]*[-_/\\]", re.split(r"\d", shared)[0])


def _random_rows(table: Table, columns: int) -> Array:
    wanted = max(min(_MOST_ROWS, _MOST_CELLS // columns, rows_in(table, _MOST_BYTES)), _LEAST_ROWS)
    return np.sort(RandomState(0).permutation(len(table))[:wanted])
