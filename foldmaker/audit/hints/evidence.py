"""Measures of how far the values of a column tell the target."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from foldmaker.keys import Keys
from foldmaker.util.arrays import Array, combine, ranks, tally

# Agreement counts only if chance would make this many rows disagree. With 20, that is ten coin tosses or more.
LEAST_CHANCE = 20
COMMONEST = 5  # labels or classes that stand for a target with many
_CODES_A_CLASS = 1.5  # A column with fewer codes than this for each class only spells the classes another way.


@dataclass(frozen=True)
class Outcome:
    """A target as one value a row: a class's code, or a number's rank, which outliers cannot sway."""

    name: str
    values: Array
    is_number: bool
    is_ordinal: bool = False  # whether these are the ranks of classes that are numbers, such as grades

    def take(self, rows: Array) -> Outcome:
        return replace(self, values=self.values[rows])

    def signals(self) -> list[Array]:
        """The outcome as numbers that can be averaged: the ranks, or 0 and 1 for each common class."""
        if self.is_number:
            return [self.values]
        totals = tally(self.values, int(self.values.max()) + 1)
        return [(self.values == code).astype(float) for code in np.argsort(-totals, kind="stable")[:COMMONEST]]


def outcomes(keys: Keys) -> list[Outcome]:
    found = []
    for target in keys.targets:
        if not target.is_number:
            found.append(Outcome(target.name, target.codes, is_number=False))
        if target.is_number or (target.is_numeric and len(target.values) > 2):
            mid_ranks = np.cumsum(target.totals) - target.totals / 2
            found.append(Outcome(target.name, mid_ranks[target.codes], is_number=True, is_ordinal=not target.is_number))
    for labels in keys.labels:
        totals = tally(labels.matrix.indices, len(labels.names))
        # Powers of two give each set of the commonest labels a sum of its own, which serves as its class.
        weights = np.zeros(len(totals), np.int64)
        commonest = np.argsort(-totals, kind="stable")[:COMMONEST]
        weights[commonest] = 1 << np.arange(len(commonest))
        found.append(Outcome(labels.name, ranks(labels.matrix @ weights)[0], is_number=False))
    return found


def distinct_count(values: Array) -> int:
    return len(ranks(values)[1])


def _mates(codes: Array) -> Array:
    """For each row, how many other rows have its code."""
    return tally(codes, int(codes.max(initial=0)) + 1)[codes] - 1


def explained(codes: Array, outcome: Outcome) -> float:
    """1 if rows with one code always agree on the outcome, and 0 if they agree no more than any two rows do."""
    values = outcome.values
    mates = _mates(codes)
    paired = mates > 0
    if paired.sum() < LEAST_CHANCE:
        return 0.0
    if outcome.is_number:
        means = np.bincount(codes, values)[codes] / (mates + 1)
        squares = (values - means)[paired] ** 2
        # Bessel's correction: a row lies closer to a mean that it is part of.
        disagreement = (squares * (mates[paired] + 1) / mates[paired]).sum()
        chance = values[paired].var() * paired.sum()
        return float(1 - disagreement / chance) if chance else 0.0
    # Each row adds the share of its mates that have another class. By chance, that is their share of all other rows.
    agreeing_mates = _mates(combine(codes, values))
    disagreement = (1 - agreeing_mates[paired] / mates[paired]).sum()
    chance = (1 - _mates(values[paired]) / (paired.sum() - 1)).sum()
    return float(1 - disagreement / chance) if chance >= LEAST_CHANCE else 0.0


def is_copy(codes: Array, outcome: Outcome) -> bool:
    """Whether the outcome tells the code: the column is the label spelled another way, or a band of it."""
    if not outcome.is_number:
        pairs = distinct_count(combine(codes, outcome.values))
        return pairs < _CODES_A_CLASS * distinct_count(outcome.values)
    # Along the sorted outcome, a band's rows are one run. So are a subject's, but only if they share one value.
    ordered = codes[np.lexsort((codes, outcome.values))]
    runs = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    bands = distinct_count(codes)
    return bool(runs == bands and 2 * bands < distinct_count(outcome.values))


def is_smooth(codes: Array, outcome: Outcome) -> bool:
    """Whether neighbouring codes agree on the outcome, as a numeric feature's do. Ids have no neighbours."""
    one_each = outcome.values[np.unique(codes, return_index=True)[1]]
    steps = np.diff(one_each)
    # Between unrelated values, the mean squared step is twice the variance.
    if outcome.is_number:
        return bool((steps**2).mean() < one_each.var())
    differ_by_chance = 1 - _mates(one_each).mean() / (len(one_each) - 1)
    return bool((steps != 0).mean() < differ_by_chance / 2)
