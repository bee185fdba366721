"""Samples the units that are worth moving, and prices their moves from one part to another, many at a time.

The ranks here count only missing classes. Empty parts and required sizes are left to the search.
"""

from typing import Any

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array, run_positions, stable_order

# These are tuning values, not derived ones. They are fixed because folds depend on them.
LEAST_PER_PART = 2  # Each uneven column gives at least this many units for every part, if it has them.
RANDOM_DIVISOR = 4  # The size of the sample over this is how many more units are drawn from anywhere.
OFFSET_RANGE = 1 << 30  # A draw below this, modulo a column's length, is where sampling of that column starts.


def best_moves(layout: Layout, members: Array, parts: Array) -> tuple[Array, Array, Array]:
    """Return each unit's best move if it alone moved: the part, the change in rank, and half the change in cost.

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
    """Count, for each unit in `counts`, the classes that its part has only through that unit."""
    unit_of_entry = np.repeat(np.arange(len(sources)), np.diff(counts.indptr))
    part_load = layout.load[sources[unit_of_entry], counts.indices]
    is_sole_holder = layout.covered[counts.indices] & (part_load == counts.data)
    return np.bincount(unit_of_entry[is_sole_holder], minlength=len(sources))


def changes_in_sequence(layout: Layout, members: Array, targets: Array) -> tuple[Array, Array]:
    """Return the exact change in rank and in cost of each move, given that all moves before it were made."""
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
    """Return what each update's cell holds once all earlier updates are made."""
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


def sample_units(layout: Layout, size: int, rng: RandomState) -> Array:
    """Return about `size` free units in ascending order: most from the uneven columns, and some from anywhere."""
    if len(layout.free) <= size:
        return layout.free
    chosen = np.zeros(len(layout.units), bool)
    chosen[_from_uneven_columns(layout, size, rng)] = True
    draws = rng.randint(len(layout.free), size=size // RANDOM_DIVISOR, dtype=np.int64)
    chosen[layout.free[draws]] = True
    return np.flatnonzero(chosen & layout.is_free)


def _from_uneven_columns(layout: Layout, size: int, rng: RandomState) -> Array:
    """Sample as many units from a rare column as from a common one. They may repeat, and may be pinned."""
    by_column = layout.units.by_column
    columns = np.flatnonzero(layout.uneven().any(axis=0))
    starts = by_column.indptr[columns]
    lengths = np.diff(by_column.indptr)[columns].astype(np.int64)

    equal_share = size // max(len(columns), 1)
    quotas = np.minimum(lengths, max(equal_share, LEAST_PER_PART * layout.k))

    # Each column's units are taken at even steps from a random offset, wrapping round at the end.
    offsets = rng.randint(OFFSET_RANGE, size=len(columns), dtype=np.int64)
    column = np.repeat(np.arange(len(columns)), quotas)
    steps = run_positions(quotas) * lengths[column] // quotas[column]
    positions = (steps + offsets[column]) % lengths[column]
    return np.asarray(by_column.indices[starts[column] + positions])
