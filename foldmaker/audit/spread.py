"""Measures how a target's classes, deciles or labels fall over the validation rows of the splits."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any
lazy from statistics import NormalDist

import numpy as np

from foldmaker.audit.histogram import histogram
from foldmaker.audit.sizes import crosstab, listed
from foldmaker.folds import HELD_OUT, FoldColumn, Folds, Parts
from foldmaker.keys import Keys
from foldmaker.keys.labels import Labels
from foldmaker.keys.targets import Target
from foldmaker.util.arrays import Array, bincount, pair_codes, ranks, recode
from foldmaker.util.messages import Log, count, quote, quoted

MAX_CELLS = 500_000  # A table of splits by classes that would be larger lists only the commonest classes.
_ROUNDING = 1e-9  # A share is a product of floats, so a whole number may come out a little off.


def imbalance(table: Array) -> float:
    """Return the chi-square of a table of folds by classes, less the minimum that whole numbers force."""
    even, spare = np.divmod(table.sum(0), len(table))
    squares = ((table - even) ** 2).sum(0) - spare
    return float((squares / _expected(table)).sum())


def _expected(table: Array) -> Array:
    return np.asarray(np.maximum(table.sum(0), 1) / len(table))


def _forced_chi_square(table: Array) -> float:
    """Return the chi-square that is left when every count is as even as whole numbers allow."""
    k = len(table)
    spare = table.sum(0) % k
    return float((spare * (k - spare) / k / _expected(table)).sum())


class Spread:
    """A target's distribution: its totals, and a table of splits by classes for each fold column."""

    name: str
    kind: str  # "class", "number" or "label"
    names: Callable[[Array], list[str]]
    totals: Array  # rows of each class
    shown: Array  # the classes that the tables have
    k: int  # of the first column, or 0 if that is not k-fold
    noun = "fold"
    unit = "row"  # what is counted: rows, or boxes

    @property
    def tables(self) -> list[Array]:
        raise NotImplementedError

    def kfold_tables(self) -> list[Array]:
        """Return the tables that have every fold of a k-fold column."""
        return self.tables

    def fair_shares(self) -> list[Array]:
        """Return what each of the tables would hold if the balance were perfect."""
        return [equal_shares(table) for table in self.tables]

    def some(self, codes: Array) -> str:
        """Word some classes for a message: "2 classes of 'y' ('a', 'b')"."""
        names = quoted(self.names(codes[:5]), 5, len(codes))
        return f"{count(len(codes), self.kind)} of {quote(self.name)} ({names})"

    def note_missing_classes(self, log: Log, only_rare: bool = False) -> None:
        """Note the classes too rare for every fold, and any other that some split never validates on."""
        if self.kind == "number":
            return
        rare = np.flatnonzero((self.totals > 0) & (self.totals < self.k))
        if len(rare):
            log.notes.append(
                f"With fewer than {count(self.k, self.unit)}, {self.some(rare)} cannot reach every {self.noun}."
            )
        if only_rare or not self.tables:
            return
        is_absent = np.logical_or.reduce([(table == 0).any(0) for table in self.tables])
        absent = self.shown[is_absent & (self.totals[self.shown] >= self.k)]
        if len(absent):
            noun = self.noun if self.k else "validation set"
            log.notes.append(f"Some {noun}s have no {self.unit} of {self.some(absent)}.")

    def as_json(self) -> dict[str, Any]:
        result = {
            "column": self.name,
            "kind": self.kind,
            "unit": self.unit,
            "names": self.names(self.shown),
            "unlisted": int(np.count_nonzero(self.totals)) - len(self.shown),
            "totals": self.totals[self.shown].tolist(),
            "counts": [row for table in self.tables for row in table.tolist()],
        }
        if tables := self.kfold_tables():
            result["imbalance"] = float(np.mean([imbalance(table) for table in tables]))
        if self.tables and len(self.shown):
            are_equal = len(tables) == len(self.tables)
            result["evenness"] = evenness(np.vstack(self.tables), np.vstack(self.fair_shares()), are_equal)
        return result


class CountedSpread(Spread):
    """A spread from a table of folds by classes that was counted elsewhere, as on a cluster."""

    def __init__(self, target: Target, counts: Array) -> None:
        self.name = target.name
        self.kind = "class"
        self.names = target.stratum_names
        self.totals = counts.sum(0)
        self.shown = np.arange(counts.shape[1])
        self.k = len(counts)
        self._counts = counts

    @property
    def tables(self) -> list[Array]:
        return [self._counts]


class RowSpread(Spread):
    """A spread from each row's keys and folds. Its tables are counted on first use."""

    def __init__(self, source: Target | Labels, columns: list[FoldColumn], groups: Array | None) -> None:
        self.name = source.name
        self.k = columns[0].k if columns and isinstance(columns[0], Folds) else 0
        self.noun = "part" if columns and isinstance(columns[0], Parts) else "fold"
        self._source = source
        self._listed = list(listed(columns))
        self._groups = groups
        # `_codes` has an entry for each row of a target, or for each label of each row. `_rows` says whose it is.
        self._rows: Array | slice
        if isinstance(source, Target):
            self.kind = "number" if source.is_number else "class"
            self.names = source.stratum_names
            self._codes, self._size = source.strata()
            self._rows = slice(None)
            self.totals = bincount(self._codes, self._size) if source.is_number else source.totals[: self._size]
        else:
            self.kind = "label"
            self.names = lambda codes: [source.names[code] for code in codes]
            self._rows, self._codes = source.occurrences()
            self._size = len(source.names)
            self.unit = "box" if source.counts_boxes else "row"
            self.totals = bincount(self._codes, self._size)
        self.shown = np.flatnonzero(self.totals)
        most_classes = MAX_CELLS // max(sum(each.splits for each in self._listed), 1)
        if len(self.shown) > most_classes:
            self.shown = np.sort(np.argsort(-self.totals, kind="stable")[:most_classes])
        if len(self.shown) < self._size:
            self._codes = recode(self._codes, self.shown, self._size)
            self._size = len(self.shown)

    @cached_property
    def tables(self) -> list[Array]:
        return [crosstab(column.validated()[self._rows], k, self._codes, self._size) for column, k in self._listed]

    def kfold_tables(self) -> list[Array]:
        return [table for table, each in zip(self.tables, self._listed, strict=True) if each.is_whole_kfold]

    def fair_shares(self) -> list[Array]:
        """Give folds equal shares, and any other split a share in proportion to its rows."""
        shares = []
        for table, each in zip(self.tables, self._listed, strict=True):
            if each.is_whole_kfold:
                shares.append(equal_shares(table))
            else:
                shares.append(np.outer(each.valid_rows(), self.totals[self.shown] / len(each.column.values)))
        return shares

    def as_json(self) -> dict[str, Any]:
        result = super().as_json()
        if tables := self.kfold_tables():
            chi_square = (len(tables[0]) - 1) * self._degrees_of_freedom()
            result["random_imbalance"] = max(chi_square - _forced_chi_square(tables[0]), 0.0)
        if isinstance(self._source, Target) and self._source.is_number:
            result |= self._means(self._source)
            result["histogram"] = histogram(self._source, self._listed)
        return result

    def _degrees_of_freedom(self) -> float:
        """Return the effective degrees of freedom of the classes.

        Under random folds a class adds k - 1 to the mean chi-square, times the weighted size of its rows in a group.
        """
        if self._groups is None:
            # Equal fold sizes leave the last class no freedom. Labels do not add up to the rows.
            return len(self.shown) if self.kind == "label" else len(self.shown) - 1
        groups = self._groups[self._rows]
        codes = self._codes
        if codes.min() < 0:
            groups = groups[codes >= 0]
            codes = codes[codes >= 0]
        pair_of, pairs = ranks(pair_codes(groups, codes, self._size))
        pair_sizes = bincount(pair_of, len(pairs))
        squares = np.bincount(pairs % self._size, weights=pair_sizes**2.0, minlength=self._size)
        return float((squares / np.maximum(bincount(codes, self._size), 1)).sum())

    def _means(self, target: Target) -> dict[str, Any]:
        scale = max(np.abs(target.numbers).max(), 1e-300)  # Scaled to 1, sums and squares cannot overflow.
        values = np.append(target.numbers / scale, 0)[target.codes]
        known = target.known
        means: list[float | None] = []
        ranges = []
        for each in self._listed:
            # Shifted by the least special value, all rows can be counted at once. The splits' slots follow those.
            slots = np.where(known, each.column.validated(), HELD_OUT).astype(np.intp) - HELD_OUT
            of_splits = slice(-HELD_OUT, each.splits - HELD_OUT)
            sums = np.bincount(slots, weights=values, minlength=of_splits.stop)[of_splits]
            rows = np.bincount(slots, minlength=of_splits.stop)[of_splits]
            means += [float(total / size * scale) if size else None for total, size in zip(sums, rows, strict=True)]
            if each.is_whole_kfold and rows.all():
                ranges.append(np.ptp(sums / rows) * scale)
        result = {"means": means, "mean": float(values.sum() / np.count_nonzero(known) * scale)}
        if not ranges:
            return result
        random_range = self._random_range(values, known) * scale
        return result | {"mean_range": float(np.mean(ranges)), "random_mean_range": float(random_range)}

    def _random_range(self, values: Array, known: Array) -> float:
        """Return the expected range of the fold means if whole groups were given to folds at random."""
        k = len(self._listed[0].column)
        range_of_normals = 2 * NormalDist().inv_cdf((k - 0.375) / (k + 0.25))  # Blom's formula for the greatest of k
        deviations = np.where(known, values - values[known].mean(), 0)
        if self._groups is not None:
            deviations = np.bincount(self._groups, deviations)
        return float(range_of_normals * math.sqrt(k * (deviations**2).sum()) / known.sum())


def spreads(keys: Keys, columns: list[FoldColumn]) -> list[Spread]:
    sources: list[Target | Labels] = [*keys.targets, *keys.labels]
    return [RowSpread(source, columns, keys.groups) for source in sources]


def equal_shares(table: Array) -> Array:
    """Return what each cell of a table of folds by classes would hold if all folds were equal."""
    return np.broadcast_to(table.mean(0), table.shape)


def evenness(counts: Array, shares: Array, are_equal: bool) -> dict[str, Any]:
    """Find the classes whose count in some split is off its fair share.

    `counts` and `shares` are by split and class. `are_equal` says that all splits are due the same share.
    """
    distance = np.abs(counts - shares)
    if are_equal:
        is_off = distance > 1 - _ROUNDING  # Otherwise no two folds differ by more than a row.
    else:
        is_off = distance > 1 + _ROUNDING
    result = {"equal_shares": are_equal, "classes_off": int(is_off.any(0).sum()), "worst": None, "others_off_by": 0}
    if not is_off.any():
        return result
    # Ten rows too few matter more to a class of twenty than to one of a million.
    weighted = np.where(is_off, distance / np.sqrt(np.maximum(shares, 1)), 0)
    split, place = map(int, np.unravel_index(weighted.argmax(), weighted.shape))
    whole_shares = np.rint(shares).astype(np.int64)
    worst = {
        "split": split,
        "class": place,
        "rows": int(counts[split, place]),
        "share": int(whole_shares[split, place]),
    }
    is_off[:, place] = False
    return result | {"worst": worst, "others_off_by": int(np.abs(counts - whole_shares)[is_off].max(initial=0))}
