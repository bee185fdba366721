"""Prices moves of single units from one part to another, many at a time.

The ranks here count only missing classes. Empty parts and required sizes are left to the search.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array, stable_order


def best_moves(layout: Layout, members: Array, parts: Array) -> tuple[Array, Array, Array]:
    """For each unit, if it alone moved: the best other one of `parts`, the change in rank, and half that in cost.

    Every member must now be in one of `parts`.
    """
    counts = layout.units.counts[members]
    sources = layout.parts[members]
    stays = parts == sources[:, None]

    # This is the formula in the docstring of `Layout`, for every member and part.
    costs = counts @ np.ascontiguousarray(layout.gradient[parts].T)
    costs += (layout.units.weighted_norm[members] - costs[stays])[:, None]

    # Staying is not a move, so it gets a rank that is worse than any move's.
    ranks = np.where(stays, 2 * len(layout.covered) * layout.gap_ranks.max(initial=1), 0)
    ranks += (_classes_lost(layout, counts, sources) * layout.gap_ranks[sources])[:, None]
    lacking = layout.gaps()[parts]
    if lacking.any():
        classes_brought = counts.sign() @ np.ascontiguousarray(lacking.T, np.int64)
        ranks -= classes_brought * layout.gap_ranks[parts]

    best_ranks = ranks.min(axis=1)
    contenders = np.where(ranks == best_ranks[:, None], costs, np.iinfo(np.int64).max)
    choices = contenders.argmin(axis=1)
    best_costs = costs[np.arange(len(members)), choices]
    return parts[choices], best_ranks, best_costs


def _classes_lost(layout: Layout, counts: Any, sources: Array) -> Array:
    """For each unit in `counts`, how many classes its part has only through that unit."""
    unit_of_entry = np.repeat(np.arange(len(sources)), np.diff(counts.indptr))
    part_load = layout.load[sources[unit_of_entry], counts.indices]
    is_sole_holder = layout.covered[counts.indices] & (part_load == counts.data)
    return np.bincount(unit_of_entry[is_sole_holder], minlength=len(sources))


def changes_in_sequence(layout: Layout, members: Array, targets: Array) -> tuple[Array, Array]:
    """The exact change in rank and in cost that each move makes, given that all moves before it were made."""
    counts = layout.units.counts[members]

    # Each stored count of a unit makes two updates to the load: it leaves one cell, and it enters another.
    # Cells are numbered as in the flattened load.
    width = len(layout.units.totals)
    routes = np.stack([layout.parts[members], targets], axis=1)
    entry_routes = np.repeat(routes, np.diff(counts.indptr), axis=0)
    cells = (entry_routes * width + counts.indices[:, None]).ravel()
    updates = (counts.data[:, None] * np.array([-1, 1])).ravel()
    columns = np.repeat(counts.indices, 2)

    before = _loads_before(layout, cells, updates)
    after = before + updates

    # This is weight * ((after - goal)**2 - (before - goal)**2), factored.
    weights = layout.units.weights[columns]
    weighted_goals = layout.weighted_goal.ravel()[cells]
    costs = updates * (weights * (before + after) - 2 * weighted_goals)

    newly_missing = (after == 0).astype(np.int64) - (before == 0)
    ranks = np.where(layout.covered[columns], newly_missing * layout.gap_ranks[entry_routes.ravel()], 0)

    first_updates = 2 * counts.indptr[:-1]
    return np.add.reduceat(ranks, first_updates), np.add.reduceat(costs, first_updates)


def _loads_before(layout: Layout, cells: Array, updates: Array) -> Array:
    """For each update, what its cell holds once all earlier updates are made."""
    # A stable sort brings each cell's updates together, still in their sequence.
    order = stable_order(cells)
    sorted_updates = updates[order]
    run_starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    run_lengths = np.diff(run_starts, append=len(cells))

    # One running total serves all cells, once its value at the start of each run is taken off.
    earlier = np.cumsum(sorted_updates) - sorted_updates
    earlier -= np.repeat(earlier[run_starts], run_lengths)

    loads = layout.load.ravel()[cells]
    loads[order] += earlier
    return loads
