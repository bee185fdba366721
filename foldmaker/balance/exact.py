"""The best assignment of a few units, by dynamic programming over their subsets."""

from __future__ import annotations

import numpy as np

from foldmaker.arrays import Array
from foldmaker.balance.layout import Layout

EXACT_UNITS = 8


def solve_exactly(layout: Layout, members: Array) -> None:
    """Ties go to the first found, so the order of `members` picks among equally good assignments."""
    subsets = 1 << len(members)
    inside = (np.arange(subsets)[:, None] >> np.arange(len(members))) & 1
    best: dict[int, tuple[int, tuple[int, ...]]] = {0: (0, ())}  # for the units used so far: price, subset per part
    for prices in _prices(layout, members, inside):
        following: dict[int, tuple[int, tuple[int, ...]]] = {}
        for used, (price, chosen) in best.items():
            subset = spare = (subsets - 1) ^ used
            while True:
                if used | subset not in following or price + prices[subset] < following[used | subset][0]:
                    following[used | subset] = (price + prices[subset], (*chosen, subset))
                if not subset:
                    break
                subset = (subset - 1) & spare
        best = following
    layout.move(members, inside[list(best[subsets - 1][1])].argmax(0))


def _prices(layout: Layout, members: Array, inside: Array) -> list[list[int]]:
    """For each part and each subset that could join it, rank and cost as one Python integer."""
    counts = layout.units.counts[members].toarray()
    own_cost = ((inside @ (counts * layout.units.weights @ counts.T)) * inside).sum(1)
    holders = (1 << np.arange(len(members))) @ (counts > 0)  # for each column, the subset that has it
    disjoint = (np.arange(len(inside))[:, None] & np.arange(len(inside))) == 0
    prices = []
    for part, (load, pull) in enumerate(zip(layout.load, layout.pull, strict=True)):
        missing = disjoint @ np.bincount(holders[layout.covered & (load == 0)], minlength=len(inside))
        ranks = layout.size_rank(part, load[-1] + inside @ counts[:, -1]) + missing
        costs = own_cost + 2 * (inside @ (counts @ pull))
        prices.append([(rank << 80) + cost for rank, cost in zip(ranks.tolist(), costs.tolist(), strict=True)])
    return prices
