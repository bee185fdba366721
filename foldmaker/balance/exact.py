"""The best assignment of a few units, by dynamic programming over their subsets.

A subset is an integer whose bit i says whether it has member i. Rank and cost are both sums over the parts, so
the parts can be filled one after another, keeping only the cheapest assignment of each subset.
"""

from collections.abc import Iterator

import numpy as np

from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array

# Each part takes 3**units steps of Python, which is 6,561 here. The limit is fixed because folds depend on it.
EXACT_UNITS = 8

# A price is one Python integer, with the rank shifted above any sum of 64-bit costs.
RANK_SHIFT = 80

# For each subset used so far: the lowest price, and the subset that each part took to reach it.
Cheapest = dict[int, tuple[int, tuple[int, ...]]]


def solve_exactly(layout: Layout, members: Array) -> None:
    """Place `members` as well as possible. Ties go to the first found, so their order picks among equals."""
    subsets = np.arange(1 << len(members))
    membership = (subsets[:, None] >> np.arange(len(members))) & 1
    all_members = len(subsets) - 1

    cheapest: Cheapest = {0: (0, ())}
    for prices in _prices(layout, members, membership):
        cheapest = _fill_next_part(cheapest, prices, all_members)

    _, subset_per_part = cheapest[all_members]
    parts = membership[list(subset_per_part)].argmax(axis=0)
    layout.move(members, parts)


def _fill_next_part(cheapest: Cheapest, prices: list[int], all_members: int) -> Cheapest:
    """Try every subset of the unused members in one more part, whose price for each subset is in `prices`."""
    following: Cheapest = {}
    for used, (price, chosen) in cheapest.items():
        unused = all_members ^ used
        subset = unused
        while True:
            now_used = used | subset
            new_price = price + prices[subset]
            if now_used not in following or new_price < following[now_used][0]:
                following[now_used] = (new_price, (*chosen, subset))
            if subset == 0:
                break
            # This steps down to the next smaller subset of the unused members.
            subset = (subset - 1) & unused
    return following


def _prices(layout: Layout, members: Array, membership: Array) -> Iterator[list[int]]:
    """Yield, for each part in turn, the price of every subset that could join it."""
    counts = layout.units.counts[members].toarray()
    subsets = np.arange(len(membership))
    subset_rows = membership @ counts[:, -1]

    # A subset adds its own weighted norm to the cost of any part, and twice its product with that part's gradient.
    products = counts * layout.units.weights @ counts.T
    norms = ((membership @ products) * membership).sum(axis=1)

    # A column's holders are the subset of members that have it. A part that lacks a class still lacks it after
    # taking a subset that is disjoint from the holders.
    holders = (1 << np.arange(len(members))) @ (counts > 0)
    disjoint = (subsets[:, None] & subsets) == 0

    for part, (gradient, lacking) in enumerate(zip(layout.gradient, layout.gaps(), strict=True)):
        missing = disjoint @ np.bincount(holders[lacking], minlength=len(subsets))
        ranks = layout.size_rank(part, layout.rows[part] + subset_rows) + missing * layout.gap_ranks[part]
        costs = norms + 2 * (membership @ (counts @ gradient))
        pairs = zip(ranks.tolist(), costs.tolist(), strict=True)
        yield [(rank << RANK_SHIFT) + cost for rank, cost in pairs]
