"""Counts what each split validates on, and how even that is."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from foldmaker.arrays import Array, narrow, pair_codes, ranks, recode, tally
from foldmaker.folds import HELD_OUT, TRAIN, UNUSED, VALID, FoldColumn, each_split
from foldmaker.keys import Keys
from foldmaker.keys.labels import Labels
from foldmaker.keys.targets import Target
from foldmaker.messages import Log, count, quote, quoted

MAX_SPLITS = 1000  # listed in a report
MAX_CELLS = 500_000  # of one table of splits by classes; beyond it, the commonest classes are listed


def cross(splits: Array, k: int, codes: Array, size: int) -> Array:
    """Rows by split and code, leaving out those whose split or code is negative or too large."""
    if splits.min(initial=0) < 0 or splits.max(initial=0) >= k or codes.min(initial=0) < 0:
        inside = np.flatnonzero((splits >= 0) & (splits < k) & (codes >= 0))
        splits, codes = splits[inside], codes[inside]
    return tally(pair_codes(splits, codes, size), k * size).reshape(k, size)


def imbalance(table: Array) -> float:
    """The chi-square of a fold-by-count table, less the minimum that whole numbers force."""
    even, spare = np.divmod(table.sum(0), len(table))
    return float(((((table - even) ** 2).sum(0) - spare) / _expected(table)).sum())


def _expected(table: Array) -> Array:
    return np.asarray(np.maximum(table.sum(0), 1) / len(table))


def _forced(table: Array) -> float:
    spare = table.sum(0) % len(table)
    return float((spare * (len(table) - spare) / len(table) / _expected(table)).sum())


def _listed(columns: list[FoldColumn]) -> list[tuple[FoldColumn, int]]:
    """Each column that a report lists, and how many of its splits."""
    room, listed = MAX_SPLITS, []
    for column in columns:
        if room > 0:
            listed.append((column, min(len(column), room)))
        room -= len(column)
    return listed


def split_sizes(columns: list[FoldColumn], keys: Keys) -> list[dict[str, Any]]:
    sizes = []
    for column, k in _listed(columns):
        shifted = column.values.astype(narrow(len(column) + 6), copy=False) - HELD_OUT
        held, _, _, *counts = tally(shifted, max(len(column), 3) - HELD_OUT).tolist()
        for fold in range(k):
            if column.k:
                sides = (keys.rows - held - counts[fold], counts[fold], held)
            else:
                sides = (counts[TRAIN], counts[VALID], counts[UNUSED] + held)
            sizes.append(dict(zip(("train", "valid", "unused"), sides, strict=True)))
        if keys.groups is not None:
            for size, groups in zip(sizes[-k:], _groups_by_split(column.validated(), k, keys.groups), strict=True):
                size["groups"] = groups
        if keys.times:
            for fold, size in enumerate(sizes[-k:][:100]):
                for side, mask in zip(("train", "valid"), column.sides(fold), strict=True):
                    if len(times := keys.times.values[mask]):
                        size[f"{side}_time"] = [keys.times.show(times.min()), keys.times.show(times.max())]
    names = (name for name, _, _ in islice(each_split(columns), MAX_SPLITS))
    return [{"name": name, **size} for name, size in zip(names, sizes, strict=True)]


def _groups_by_split(splits: Array, k: int, groups: Array) -> list[int]:
    """How many groups each split validates on."""
    listed = (splits >= 0) & (splits < k)
    splits, groups = (splits, groups) if listed.all() else (splits[listed], groups[listed])
    return list(tally(ranks(pair_codes(groups, splits, k))[1] % k, k).tolist())


class Spread:
    """How one target's classes, deciles or labels fall over the validation rows of the listed splits."""

    def __init__(self, source: Target | Labels, columns: list[FoldColumn], groups: Array | None) -> None:
        self.source, self.listed, self.groups = source, _listed(columns), groups
        if isinstance(source, Target):
            codes, size = source.strata()
            self.kind, rows = "number" if source.is_number else "class", slice(None)
            totals = tally(codes, size) if source.is_number else source.totals[:size]
        else:
            codes, size = source.matrix.indices, len(source.names)
            self.kind, totals = "label", tally(codes, size)
            rows = np.repeat(np.arange(source.matrix.shape[0]), np.diff(source.matrix.indptr))  # type: ignore[assignment]
        self.all_totals, self.shown = totals, np.flatnonzero(totals)
        room = MAX_CELLS // max(sum(k for _, k in self.listed), 1)
        if len(self.shown) > room:
            self.shown = np.sort(np.argsort(-totals, kind="stable")[:room])
            codes, size = recode(codes, self.shown, size), room
        self._rows, self._codes, self._size = rows, codes, size

    @cached_property
    def tables(self) -> list[Array]:
        """For each listed column, its splits by the codes `shown`."""
        picked = self.shown if self._size == len(self.all_totals) else slice(None)
        return [cross(c.validated()[self._rows], k, self._codes, self._size)[:, picked] for c, k in self.listed]

    def names(self, codes: Array) -> list[str]:
        source = self.source
        return source.stratum_names(codes) if isinstance(source, Target) else [source.names[code] for code in codes]

    def some(self, codes: Array) -> str:
        names = quoted(self.names(codes[:5]), 5, len(codes))
        return f"{count(len(codes), self.kind)} of {quote(self.source.name)} ({names})"

    def _folded(self) -> list[Array]:
        """The tables of whole k-fold columns."""
        return [table for table, (column, k) in zip(self.tables, self.listed, strict=True) if column.k == k > 1]

    def note_gaps(self, log: Log, only_rare: bool = False) -> None:
        """Name the classes too rare for every fold, and any other that some split never validates on."""
        if self.kind == "number" or not self.listed:
            return
        k = self.listed[0][0].k or 0
        rare = np.flatnonzero((self.all_totals > 0) & (self.all_totals < k))
        if len(rare):
            log.notes.append(f"With fewer than {k:,} rows, {self.some(rare)} cannot reach every fold.")
        if only_rare:
            return
        absent = np.logical_or.reduce([(table == 0).any(0) for table in self.tables])
        if len(codes := self.shown[absent & (self.all_totals[self.shown] >= k)]):
            log.notes.append(f"Some {'folds' if k else 'validation sets'} have no row of {self.some(codes)}.")

    def as_json(self) -> dict[str, Any]:
        result = {
            "column": self.source.name,
            "kind": self.kind,
            "names": self.names(self.shown),
            "unlisted": int(np.count_nonzero(self.all_totals)) - len(self.shown),
            "totals": self.all_totals[self.shown].tolist(),
            "counts": [row for table in self.tables for row in table.tolist()],
        }
        if folded := self._folded():
            result["imbalance"] = float(np.mean([imbalance(table) for table in folded]))
            result["random_imbalance"] = max((len(folded[0]) - 1) * self._freedom() - _forced(folded[0]), 0.0)
        if isinstance(self.source, Target) and self.source.is_number:
            result |= self._means(self.source)
        return result

    def _freedom(self) -> float:
        """Under random folds a class adds k - 1 to the mean chi-square, times the size of the clumps it comes in."""
        if self.groups is None:
            return len(self.shown) - (self.kind != "label")  # equal fold sizes tie one class down
        groups, codes, size = self.groups[self._rows], self._codes, self._size
        groups, codes = (groups, codes) if codes.min() >= 0 else (groups[codes >= 0], codes[codes >= 0])
        clumps, cells = ranks(pair_codes(groups, codes, size))
        squares = np.bincount(cells % size, tally(clumps, len(cells)) ** 2.0, size)
        return float((squares / np.maximum(tally(codes, size), 1)).sum())

    def _means(self, target: Target) -> dict[str, Any]:
        from statistics import NormalDist

        scale = max(np.abs(target.numbers).max(), 1e-300)  # so that sums and squares cannot overflow
        values, known = np.append(target.numbers / scale, 0)[target.codes], target.codes < len(target.values)
        means, ranges = [], []
        for column, k in self.listed:
            slots = np.where(known, column.validated(), HELD_OUT).astype(np.intp) - HELD_OUT
            sums, rows = (np.bincount(slots, weights, k - HELD_OUT)[-HELD_OUT:][:k] for weights in (values, None))
            means += [float(total / n * scale) if n else None for total, n in zip(sums, rows, strict=True)]
            if column.k == k > 1 and rows.all():
                ranges.append(np.ptp(sums / rows) * scale)
        if not ranges:
            return {"means": means}
        k = len(self.listed[0][0])
        typical = 2 * NormalDist().inv_cdf((k - 0.375) / (k + 0.25))  # the mean range of k normal draws
        centred = np.where(known, values - values[known].mean(), 0)
        sums = centred if self.groups is None else np.bincount(self.groups, centred)
        random = typical * math.sqrt(k * (sums**2).sum()) / known.sum() * scale
        return {"means": means, "mean_range": float(np.mean(ranges)), "random_mean_range": float(random)}


def spreads(keys: Keys, columns: list[FoldColumn]) -> list[Spread]:
    sources: list[Target | Labels] = [*keys.targets, *keys.labels]
    return [Spread(source, columns, keys.groups) for source in sources]
