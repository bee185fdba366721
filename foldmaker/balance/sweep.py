"""The second stage: moves many units at once, for tables with more uneven cells than single swaps could mend."""

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.balance.moves import best_moves, changes_in_sequence, sample_units
from foldmaker.util.arrays import Array

# These are tuning values, not derived ones. They are fixed because folds depend on them.
MOST_SWEEPS = 200
STALLED_MOVES = 2  # A sweep that moves no more units than this is the last.
SAMPLE_PER_COLUMN = 32  # A sweep samples this many units for each uneven column, within the next two limits.
LEAST_SAMPLE = 2048
MOST_SAMPLE_CELLS = 1 << 22  # This limits the sample times the parts, which is the size of the table of moves.
SAMPLE_OVERSHOOT = 2  # A sample that comes out larger than asked is cut to this many times the size.
MOVE_GROWTH = 8  # A sweep tries this many times the moves that the last one made, and EXTRA_MOVES more.
EXTRA_MOVES = 64
MOST_PRUNINGS = 3  # A sweep drops the moves that have stopped helping at most this many times.


def run_sweeps(layout: Layout, rng: RandomState) -> None:
    """Sweep over fresh samples of units, until the layout is even or hardly anything moves."""
    moved = len(layout.free)
    for _ in range(MOST_SWEEPS):
        uneven_columns = int(layout.uneven().any(axis=0).sum())
        if moved <= STALLED_MOVES or uneven_columns == 0:
            return
        size = min(max(SAMPLE_PER_COLUMN * uneven_columns, LEAST_SAMPLE), MOST_SAMPLE_CELLS // layout.k)
        members = rng.permutation(sample_units(layout, size, rng))[: SAMPLE_OVERSHOOT * size]
        moved = _sweep(layout, members, most_moves=MOVE_GROWTH * moved + EXTRA_MOVES)


def _sweep(layout: Layout, members: Array, most_moves: int) -> int:
    """Make those of the members' best moves that help together, and return how many were made.

    Moves that each help alone can overshoot together, as when they all fill the same gap. So they are lined up,
    best first, and each is priced again as if those before it had been made.
    """
    targets, ranks, costs = best_moves(layout, members, np.arange(layout.k))
    helpful = np.flatnonzero(_helps(ranks, costs))
    best_first = np.lexsort((costs[helpful], ranks[helpful]))
    chosen = helpful[best_first][:most_moves]

    for prunings in range(MOST_PRUNINGS + 1):
        if len(chosen) == 0:
            return 0
        ranks, costs = changes_in_sequence(layout, members[chosen], targets[chosen])
        still_helps = _helps(ranks, costs)
        if prunings == MOST_PRUNINGS or still_helps.all():
            break
        # Dropping a move changes the price of those after it, so the rest must be priced again.
        chosen = chosen[still_helps]

    # Make the moves up to the point at which the running totals are best. That may be before the first.
    total_ranks = np.cumsum(np.append(0, ranks))
    total_costs = np.cumsum(np.append(0, costs))
    chosen = chosen[: np.lexsort((total_costs, total_ranks))[0]]
    layout.move(members[chosen], targets[chosen])
    return len(chosen)


def _helps(ranks: Array, costs: Array) -> Array:
    """Return a mask of the changes that lower the rank, or that keep it and lower the cost."""
    return (ranks < 0) | ((ranks == 0) & (costs < 0))
