"""Tabu search over the moves and swaps within one pool of units.

Each step makes the best swap, even a harmful one, which lets the search climb out of a local minimum. The two
units are then locked for a few steps, so that the next step cannot simply undo it. The best state seen is kept.
"""

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.balance.swaps import BARRED, Pool
from foldmaker.util.arrays import Array

# A barred swap has its real cost, which may be negative, added to the mark. So the line is drawn halfway.
ALLOWED_BELOW = BARRED // 2
WORST_COST = np.iinfo(np.int64).max

# These are tuning values, not derived ones. They are fixed because folds depend on them.
MOST_STEPS_PER_UNIT = 8
SHORTEST_LOCK = 2  # Locks are counted in steps.
LONGEST_LOCK = 9
MEMBERS_PER_LOCK_STEP = 4  # Small pools get shorter locks, so that units are left to swap.
LOCK_DRAWS = 64  # This many lock lengths are drawn at the start, and used in rotation.

# A change to the layout is a pair of rank and cost, which Python compares in that order.
NO_CHANGE = (0, 0)


def search_pool(
    layout: Layout, members: Array, parts: Array, rng: RandomState, *, patience: int, kicks: int = 0
) -> tuple[bool, int]:
    """Rearrange `members` among `parts`. Return whether the layout improved, and the work spent.

    The first `kicks` swaps are random. After those, the search ends when `patience` steps in a row find no new best.
    """
    pool = Pool(layout, members, parts)
    # The locks vary in length, which keeps the search from going round in a cycle.
    longest = max(min(len(members) // MEMBERS_PER_LOCK_STEP - 1, LONGEST_LOCK), SHORTEST_LOCK)
    lock_lengths = rng.randint(SHORTEST_LOCK, longest + 1, size=LOCK_DRAWS, dtype=np.int64)
    locked_until = np.zeros(pool.size, np.int64)

    rank_change, cost_change = NO_CHANGE
    best_change = NO_CHANGE
    best_parts = pool.part_of.copy()
    step = 0
    give_up_at = kicks + patience
    while step < min(give_up_at, MOST_STEPS_PER_UNIT * pool.size):
        costs = pool.cost_changes(locked=locked_until > step)
        ranks = pool.rank_changes()
        choice = _random_swap(costs, rng) if step < kicks else _best_swap(costs, ranks)
        if costs.flat[choice] >= ALLOWED_BELOW:
            break

        first, second = divmod(choice, pool.size)
        pool.swap(first, second)
        step += 1
        for unit in (first, second):
            if pool.is_member(unit):
                locked_until[unit] = step + lock_lengths[step % LOCK_DRAWS]

        if ranks is not None:
            rank_change += int(ranks.flat[choice])
        cost_change += int(costs.flat[choice])
        if (rank_change, cost_change) < best_change:
            best_change = (rank_change, cost_change)
            best_parts = pool.part_of.copy()
            give_up_at = max(give_up_at, step + patience)

    improved = best_change < NO_CHANGE
    if improved:
        layout.move(members, parts[best_parts[: len(members)]])
    return improved, pool.work


def _random_swap(costs: Array, rng: RandomState) -> int:
    """Return the flat index of any allowed swap, or of a barred one if none is allowed."""
    allowed = np.flatnonzero(costs < ALLOWED_BELOW)
    if len(allowed) == 0:
        return 0
    return int(allowed[rng.randint(len(allowed), dtype=np.int64)])


def _best_swap(costs: Array, ranks: Array | None) -> int:
    """Return the flat index of the best allowed swap by rank and then cost, or of a barred one if none is allowed."""
    if ranks is None:
        return int(costs.argmin())
    allowed_ranks = np.where(costs < ALLOWED_BELOW, ranks, BARRED)
    has_best_rank = allowed_ranks == allowed_ranks.min()
    contenders = np.where(has_best_rank, costs, WORST_COST)
    return int(contenders.argmin())
