"""Measures how well the values of a column predict the target."""

from dataclasses import dataclass, replace

import numpy as np

from foldmaker.keys import Keys
from foldmaker.util.arrays import Array, bincount, combine, ranks

# Agreement counts only if chance would make this many rows disagree. With 20, that is ten coin tosses or more.
LEAST_CHANCE = 20
COMMONEST = 5  # labels or classes that stand for a target with many
_CODES_A_CLASS = 1.5  # A column with fewer codes than this for each class only renames the classes.


@dataclass(frozen=True)
class TargetValues:
    """A target as one value a row: a class's code, or a number's rank, which outliers cannot sway."""

    name: str
    values: Array
    is_number: bool
    is_ordinal: bool = False  # whether these are the ranks of classes that are numbers, such as grades

    def take(self, rows: Array) -> TargetValues:
        return replace(self, values=self.values[rows])

    def differences(self, lag: int) -> Array:
        """Return how much each row differs from that `lag` rows on. For rows taken at random, the mean is 1."""
        values = self.values
        if self.is_number:
            return (values[lag:] - values[:-lag]) ** 2 / (2 * values.var() or 1)
        by_chance = 1 - _count_others(values).mean() / (len(values) - 1)
        return np.asarray((values[lag:] != values[:-lag]) / (by_chance or 1))

    def signals(self) -> list[Array]:
        """Return the target as arrays that can be averaged: the ranks, or 0 and 1 for each common class."""
        if self.is_number:
            return [self.values]
        totals = bincount(self.values, int(self.values.max()) + 1)
        return [(self.values == code).astype(float) for code in np.argsort(-totals, kind="stable")[:COMMONEST]]


def target_values(keys: Keys) -> list[TargetValues]:
    found = []
    for target in keys.targets:
        if not target.is_number:
            found.append(TargetValues(target.name, target.codes, is_number=False))
        if target.is_number or (target.is_numeric and len(target.values) > 2):
            mid_ranks = np.cumsum(target.totals) - target.totals / 2
            found.append(
                TargetValues(target.name, mid_ranks[target.codes], is_number=True, is_ordinal=not target.is_number)
            )
    for labels in keys.labels:
        totals = bincount(labels.matrix.indices, len(labels.names))
        # Powers of two give each set of the commonest labels a sum of its own, which serves as its class.
        weights = np.zeros(len(totals), np.int64)
        commonest = np.argsort(-totals, kind="stable")[:COMMONEST]
        weights[commonest] = 1 << np.arange(len(commonest))
        found.append(TargetValues(labels.name, ranks(labels.matrix @ weights)[0], is_number=False))
    return found


def distinct_count(values: Array) -> int:
    return len(ranks(values)[1])


def _count_others(codes: Array) -> Array:
    """Count, for each row, the other rows that have its code."""
    return bincount(codes, int(codes.max(initial=0)) + 1)[codes] - 1


def explained(codes: Array, target: TargetValues) -> float:
    """Return the share of the target's variation that the codes explain.

    It is 1 if rows with one code always agree on the target, and 0 if they agree no more than any two rows do.
    """
    values = target.values
    others = _count_others(codes)
    paired = others > 0
    if paired.sum() < LEAST_CHANCE:
        return 0.0
    if target.is_number:
        means = np.bincount(codes, values)[codes] / (others + 1)
        squares = (values - means)[paired] ** 2
        # Bessel's correction: a row lies closer to a mean that it is part of.
        disagreement = (squares * (others[paired] + 1) / others[paired]).sum()
        chance = values[paired].var() * paired.sum()
        return float(1 - disagreement / chance) if chance else 0.0
    # Each row adds the share of other classes among its code's rows. By chance, that is their share of all rows.
    agreeing = _count_others(combine(codes, values))
    disagreement = (1 - agreeing[paired] / others[paired]).sum()
    chance = (1 - _count_others(values[paired]) / (paired.sum() - 1)).sum()
    return float(1 - disagreement / chance) if chance >= LEAST_CHANCE else 0.0


def is_copy(codes: Array, target: TargetValues) -> bool:
    """Return whether the target determines the code: the column is the label under other names, or a bin of it."""
    if not target.is_number:
        pairs = distinct_count(combine(codes, target.values))
        return pairs < _CODES_A_CLASS * distinct_count(target.values)
    # Along the sorted target, a bin's rows are one run. So are a subject's, but only if they share one value.
    ordered = codes[np.lexsort((codes, target.values))]
    runs = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    bins = distinct_count(codes)
    return bool(runs == bins and 2 * bins < distinct_count(target.values))


def smoothness(codes: Array, target: TargetValues) -> float:
    """Return what `explained` would for rows of neighbouring codes. It is high for a quantity, and 0 for an id."""
    sizes = np.bincount(codes)
    shares = []
    for signal in target.signals():
        means = np.bincount(codes, signal)[sizes > 0] / sizes[sizes > 0]
        deviations = means - means.mean()
        shares.append((deviations[1:] * deviations[:-1]).mean() / (signal.var() or 1))
    return float(max(shares))
