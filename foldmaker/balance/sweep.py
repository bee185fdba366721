"""Moves many units at once, for tables with more uneven cells than single swaps could mend."""

from __future__ import annotations

import numpy as np

from foldmaker.arrays import Array, stable_order
from foldmaker.balance.layout import Layout


def best_moves(layout: Layout, members: Array, parts: Array) -> tuple[Array, Array, Array]:
    """For each unit alone: the best other one of `parts`, and the change in classes missing and in cost."""
    counts, own = layout.units.counts[members], layout.parts[members]
    owner = np.repeat(np.arange(len(members)), np.diff(counts.indptr))
    pull, stays = layout.pull, parts == own[:, None]
    cost = counts @ np.ascontiguousarray(pull[parts].T)
    cost += (layout.units.heft[members] - cost[stays])[:, None]
    sole = layout.covered[counts.indices] & (layout.load[own[owner], counts.indices] == counts.data)
    rank = np.bincount(owner[sole], minlength=len(members))[:, None] + stays * (2 * len(layout.covered))
    lacking = (layout.load[parts] == 0) & layout.covered
    if lacking.any():
        rank -= counts.sign() @ np.ascontiguousarray(lacking.T, np.int64)
    least = rank.min(1)
    choice = np.where(rank == least[:, None], cost, np.iinfo(np.int64).max).argmin(1)
    return parts[choice], least, cost[np.arange(len(members)), choice]


def sweep(layout: Layout, members: Array, most: int) -> int:
    """Make up to `most` of the members' best moves, those that still help after the ones before. Returns how many."""
    parts, rank, cost = best_moves(layout, members, np.arange(layout.k))
    chosen = np.flatnonzero(_helps(rank, cost))
    chosen = chosen[np.lexsort((cost[chosen], rank[chosen]))][:most]
    for attempt in range(4):
        if not len(chosen):
            return 0
        rank, cost = _in_sequence(layout, members[chosen], parts[chosen])
        if attempt == 3 or _helps(rank, cost).all():
            break
        chosen = chosen[_helps(rank, cost)]
    taken = np.lexsort((np.cumsum(np.append(0, cost)), np.cumsum(np.append(0, rank))))[0]
    layout.move(members[chosen[:taken]], parts[chosen[:taken]])
    return int(taken)


def _helps(rank: Array, cost: Array) -> Array:
    return (rank < 0) | ((rank == 0) & (cost < 0))


def _in_sequence(layout: Layout, members: Array, parts: Array) -> tuple[Array, Array]:
    """The exact change that each move makes, given that all moves before it were made."""
    counts, columns = layout.units.counts[members], layout.load.shape[1]
    ends = np.repeat(np.stack([layout.parts[members], parts], 1), np.diff(counts.indptr), 0)
    cells = (ends * columns + counts.indices[:, None]).ravel()
    change = (counts.data[:, None] * np.array([-1, 1])).ravel()
    order = stable_order(cells)
    earlier = np.cumsum(change[order]) - change[order]
    first = np.flatnonzero(np.diff(cells[order], prepend=-1))
    before = layout.load.ravel()[cells]
    before[order] += earlier - np.repeat(earlier[first], np.diff(first, append=len(cells)))
    column = np.repeat(counts.indices, 2)
    cost = change * (layout.units.weights[column] * (2 * before + change) - 2 * layout.goal.ravel()[cells])
    rank = layout.covered[column] * ((before + change == 0).astype(np.int64) - (before == 0))
    return np.add.reduceat(rank, 2 * counts.indptr[:-1]), np.add.reduceat(cost, 2 * counts.indptr[:-1])
