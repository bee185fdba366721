"""The last stage for groups in parts of a required size: where a class is clearly off, search on with soft sizes.

While the sizes outrank the cost, a group can only be swapped for one of its own size. Few groups have such a
partner, so the search is trapped. Here a wrong size is one more term of the cost, and the search passes freely through
layouts of any sizes. It keeps the best of those whose sizes are within limits.

The search is a series of rounds, each of which is one run of `deluge.py` from the best layout so far.
"""

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.deluge import SoftPool, run_deluge
from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array, bincount, run_positions, stable_order

# All of these are tuning values, not derived ones. They are fixed because folds depend on them.

# A count is clearly off if it misses its share by OFF_COUNT, and adds 1 / OFF_DIVISOR to the chi-square.
OFF_COUNT = 2
OFF_DIVISOR = 100
CLEAR_GAIN = 5  # The result replaces the earlier layout only if it saves one part in this many of the cost.

# Rounds take turns with these settings, since tables differ in which they need.
START_LEVELS = (2, 256, 8, 64)  # A round may at first raise the cost to this multiple.
SIZE_DIVISORS = (16, 2, 64)  # A size just beyond its limit costs as much as the whole layout, divided by this.

POOL_UNITS = 768
POOL_CELLS = 1 << 19  # This limits a pool's units times the columns.
LARGEST_SIZE_COST = 2**52  # This limits the weight of the sizes, so that their cost fits in an int64.
PART_WEIGHTS = (16, 4096)  # The largest part has the first weight, and no part has more than the second.

# Work is counted in cells of the swap table. With more than MANY_UNITS, a first round finds most of what there is to
# gain, so the budget shrinks in proportion.
WORK = 1_100_000_000
MANY_UNITS = 1000


def search_with_soft_sizes(layout: Layout, sizes: Array, slack: Array, rng: RandomState) -> None:
    """Improve a layout that is clearly uneven, or whose train part lacks a class. Any other stays as it is.

    Each part ends within its `slack` of its entry in `sizes`, or else no further from that than it is now.
    """
    is_off = _is_clearly_off(layout, sizes)
    train_gaps = layout.train_gaps()
    if not (is_off or train_gaps) or len(layout.free) == 0:
        return

    # A chi-square divides by the expected count, so a miss weighs more in a small part.
    least_weight, most_weight = PART_WEIGHTS
    part_weights = np.minimum(least_weight * sizes.max() // sizes, most_weight)
    limits = np.column_stack([np.minimum(layout.rows, sizes - slack), np.maximum(layout.rows, sizes + slack)])

    earlier_parts = layout.parts[layout.free]
    earlier_cost = _cost(layout, part_weights)
    _run_rounds(layout, sizes, limits, part_weights, rng)
    is_clearly_better = is_off and CLEAR_GAIN * (earlier_cost - _cost(layout, part_weights)) > earlier_cost
    if not (is_clearly_better or layout.train_gaps() < train_gaps):
        layout.move(layout.free, earlier_parts)


def _is_clearly_off(layout: Layout, sizes: Array) -> bool:
    """Return whether some part's count of a class, a label or a decile is clearly off its share."""
    columns = np.delete(np.arange(len(layout.units.totals) - 1), list(layout.units.means))
    misses = np.abs(layout.gradient[:, columns]) // layout.units.weights[columns]
    expected = np.outer(sizes, layout.units.totals[columns]) // sizes.sum()
    return bool(((misses >= OFF_COUNT) & (OFF_DIVISOR * misses**2 >= expected)).any())


def _cost(layout: Layout, part_weights: Array) -> int:
    """Return the cost with each part weighed. It is summed in Python integers, which cannot overflow."""
    gradient = layout.gradient.astype(object)
    return int((gradient**2 // layout.units.weights).sum(axis=1) @ part_weights.astype(object))


def _run_rounds(layout: Layout, sizes: Array, limits: Array, part_weights: Array, rng: RandomState) -> None:
    """Search until the layout is even or the work is spent, for at most as many rounds as there are free units."""
    rank, cost = layout.gap_rank(), _cost(layout, part_weights)
    work_left = WORK * MANY_UNITS // max(len(layout.free), MANY_UNITS)
    for number in range(len(layout.free)):
        members = _pick_members(layout, rng)
        size_cost = cost // SIZE_DIVISORS[number % len(SIZE_DIVISORS)]
        size_weight = _size_weight(layout, sizes, limits, part_weights, size_cost)
        pool = SoftPool(layout, members, part_weights, size_weight, cost)
        earlier_parts = layout.parts[members]
        layout.move(members, run_deluge(pool, limits, START_LEVELS[number % len(START_LEVELS)], rng))

        # The pool's prices are rounded, and overstate the sizes, so its result is judged again.
        new_rank, new_cost = layout.gap_rank(), _cost(layout, part_weights)
        if (new_rank, new_cost) < (rank, cost):
            rank, cost = new_rank, new_cost
        else:
            layout.move(members, earlier_parts)

        work_left -= pool.work
        if work_left < 0 or not layout.uneven().any():
            return


def _pick_members(layout: Layout, rng: RandomState) -> Array:
    """Pick free units at random, from the parts in turn, so that small parts are in the pool whole."""
    shuffled = rng.permutation(layout.free)
    parts = layout.parts[shuffled]
    by_part = shuffled[stable_order(parts)]
    turns = run_positions(bincount(parts, layout.k))
    size = min(POOL_UNITS, max(POOL_CELLS // len(layout.units.totals), 2 * layout.k))
    return np.asarray(by_part[stable_order(turns)[:size]])


def _size_weight(layout: Layout, sizes: Array, limits: Array, part_weights: Array, size_cost: int) -> int:
    """Return the weight of the column of rows at which the tightest part costs `size_cost` just beyond its limits."""
    margins = (limits[:, 1] - limits[:, 0]) // 2 + 1
    weight = size_cost // int((part_weights * margins**2).min())
    largest_miss = int(max(layout.units.sizes[layout.free].max(), np.abs(layout.rows - sizes).max()))
    return max(min(weight, LARGEST_SIZE_COST // largest_miss**2), int(layout.units.weights[-1]))
