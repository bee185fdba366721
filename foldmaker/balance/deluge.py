"""One round of the search with soft sizes: the great deluge algorithm, which ends as a tabu search.

Each step prices all moves and swaps between two parts. It makes a random one of those that keep the cost under a level,
and the level falls from step to step. As in annealing, the large units so settle first and the small ones last, but no
step is rejected and no floating point is needed. Where no swap stays under the level, the step makes the best one.
A move is priced as a swap with one of the pool's blank units.
"""

from typing import Any

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.balance.swaps import Pool
from foldmaker.util.arrays import Array

# Prices are cut to this many bits, which leaves room to multiply them by the weights of parts and by ranks.
PRICE_BITS = 30
EQUAL_UNITS_PRICE = 2**48  # This is the price of swapping two units with equal counts.

# These are tuning values, not derived ones. They are fixed because folds depend on them.
MOST_STEPS = 1000
STEPS_PER_UNIT = 10
FALL_DIVISOR = 8  # Each step lowers the level by a fraction: this over the number of steps.
LONGEST_LOCK = 5  # A unit that has moved stays for at most this many steps.
HEAVIEST_GAP = 16  # A missing class costs as much as the whole layout, times its rank up to this limit.
STEP_WORK = 30_000  # Work is counted in cells of the table of prices. This is what a step costs besides.


class SoftPool(Pool):
    """A pool over all parts, in which a swap has one price: sizes and missing classes are terms of the cost.

    `cost` is the layout's cost with `part_weights`. Here, the column of rows has the weight `size_weight`.
    """

    def __init__(self, layout: Layout, members: Array, part_weights: Array, size_weight: int, cost: int) -> None:
        self.part_weights: list[int] = part_weights.tolist()
        self.size_weight = size_weight
        self.start_cost = cost
        super().__init__(layout, members, np.arange(layout.k))
        self.largest_counts = self.unit_classes.max(axis=0)
        self.lacks_class = np.ascontiguousarray(self.unit_classes.T == 0)
        units, columns = self.unit_classes.nonzero()
        self.class_entries = units, columns, self.unit_classes[units, columns]
        self.gap_costs = np.minimum(layout.gap_ranks, HEAVIEST_GAP) * (self.start_cost + 1)

    def _prepare_costs(self, counts: Any, dense: Array, columns: Array) -> None:
        layout = self.layout
        weights = np.append(layout.units.weights[:-1], self.size_weight)
        gradient = layout.gradient  # This is a new array, so the layout keeps its own weight of sizes.
        gradient[:, -1] = self.size_weight * (layout.rows - layout.least_rows)
        products = counts @ (dense * weights[columns]).T
        slopes = counts @ gradient[:, columns].T

        # All prices, and the cost that they are compared with, are scaled down alike.
        largest = max(int(products.max()), int(np.abs(slopes).max()), self.start_cost // max(self.part_weights))
        shift = max(largest.bit_length() - PRICE_BITS, 0)
        self.start_cost >>= shift
        self.products = products >> shift
        self.slopes = np.asfortranarray(slopes >> shift)

        # For each pair of units, this is the weighted norm of the difference of their counts.
        norms = self.products.diagonal()
        self.distances = norms[:, None] + norms - 2 * self.products
        self.distances[self.distances == 0] = EQUAL_UNITS_PRICE

    def prices(self, first_part: int, first_units: Array, second_part: int, second_units: Array) -> tuple[Array, int]:
        """Return the change in cost for every swap between these units of two parts, as a flat table and a factor.

        With the parts' weights u and v, a swap that adds the counts d to the first part changes the cost by

            (u + v) * weighted_norm(d) + 2 * d @ (u * gradient[first] - v * gradient[second])

        Taking out the factor u + v saves a pass over the table.
        """
        first_weight, second_weight = self.part_weights[first_part], self.part_weights[second_part]
        factor = first_weight + second_weight
        slopes = 2 * first_weight * self.slopes[:, first_part] - 2 * second_weight * self.slopes[:, second_part]
        slopes //= factor
        table = self.distances.take(first_units, axis=0).take(second_units, axis=1)
        table += slopes[second_units]
        table -= slopes[first_units, None]

        # A part that has more of every class than any one unit does can neither gain nor lose one.
        is_at_risk = (self.part_classes <= self.largest_counts).any(axis=1)
        if is_at_risk[first_part] and self.gap_costs[first_part]:
            table += self._gap_prices(first_part, first_units, second_units, factor)
        if is_at_risk[second_part] and self.gap_costs[second_part]:
            table += self._gap_prices(second_part, second_units, first_units, factor).T
        self.work += table.size + STEP_WORK
        return table.ravel(), factor

    def _gap_prices(self, part: int, leaving: Array, arriving: Array, factor: int) -> Array:
        """Return the change in the cost of a part's missing classes, for each leaving and each arriving unit."""
        units, columns, counts = self.class_entries
        loads = self.part_classes[part][columns]
        brought = np.bincount(units[loads == 0], minlength=self.size)
        is_sole_holder = (loads == counts) & (self.part_of[units] == part)
        holders = units[is_sole_holder]
        gap_cost = self.gap_costs[part] // factor
        self.work += 3 * len(units) + STEP_WORK // 6
        if len(holders) == 0:
            return np.asarray(-gap_cost * brought[None, arriving])

        # A class leaves with its sole holder, unless the unit that arrives has it too.
        is_lost = self.lacks_class[columns[is_sole_holder]].take(arriving, axis=1)
        distinct_holders, starts = np.unique(holders, return_index=True)
        losses = np.zeros((self.size, len(arriving)), np.int32)
        losses[distinct_holders] = np.add.reduceat(is_lost, starts, dtype=np.int32)
        self.work += 3 * (is_lost.size + len(leaving) * len(arriving)) + STEP_WORK // 2
        return np.asarray(gap_cost * (losses[leaving] - brought[arriving]))


def run_deluge(pool: SoftPool, limits: Array, start_level: int, rng: RandomState) -> Array:
    """Return the members' parts in the cheapest layout seen whose parts have rows within `limits`.

    `limits` has each part's least and most rows. The level starts at `start_level` times the cost.
    """
    k = len(pool.parts)
    steps = min(MOST_STEPS, STEPS_PER_UNIT * pool.size)
    firsts = rng.randint(k, size=steps, dtype=np.int64)
    seconds = (firsts + rng.randint(1, k, size=steps, dtype=np.int64)) % k
    draws = rng.randint(1 << 30, size=steps, dtype=np.int64).tolist()
    locks = rng.randint(1, LONGEST_LOCK + 1, size=(steps, 2), dtype=np.int64).tolist()
    locked_until = np.zeros(pool.size, np.int64)
    bounds = limits.tolist()

    cost = best_cost = pool.start_cost
    level = start_level * cost
    best_parts = pool.part_of.copy()
    for step, pair in enumerate(zip(firsts.tolist(), seconds.tolist(), strict=True)):
        level -= level * FALL_DIVISOR // steps
        unlocked_parts = np.where(locked_until <= step, pool.part_of, -1)
        # Rows are quicker to gather than columns, so the smaller part gives the rows of the table.
        first, second = sorted(pair, key=bounds.__getitem__)
        first_units, second_units = (unlocked_parts == first).nonzero()[0], (unlocked_parts == second).nonzero()[0]
        table, factor = pool.prices(first, first_units, second, second_units)
        choice = int(table.argmin())
        if table[choice] >= EQUAL_UNITS_PRICE // 2:
            continue
        lowest_cost = cost + int(table[choice]) * factor

        # A new best is taken whenever one is a swap away, and its sizes are within their limits.
        better = np.zeros(0, np.intp)
        if lowest_cost < best_cost and (extra := _allowed_rows(pool.part_rows.tolist(), bounds, first, second)):
            better = (table < (best_cost - cost) // factor).nonzero()[0]
            leaving, arriving = np.divmod(better, len(second_units))
            rows_gained = pool.unit_rows[second_units[arriving]] - pool.unit_rows[first_units[leaving]]
            better = better[(rows_gained >= extra.start) & (rows_gained < extra.stop)]
            pool.work += table.size // 2 + 8 * len(rows_gained) + STEP_WORK // 3
        if len(better):
            choice = int(better[table[better].argmin()])
        elif lowest_cost < level:
            allowed = (table <= min((level - cost) // factor, EQUAL_UNITS_PRICE // 2)).nonzero()[0]
            choice = int(allowed[draws[step] % len(allowed)])
            pool.work += table.size // 2

        row, column = divmod(choice, len(second_units))
        units = (int(first_units[row]), int(second_units[column]))
        pool.swap(*units)
        cost += int(table[choice]) * factor
        for unit, lock in zip(units, locks[step], strict=True):
            if pool.is_member(unit):
                locked_until[unit] = step + 1 + lock
        if len(better):
            best_cost, best_parts = cost, pool.part_of.copy()
    return best_parts[: pool.member_count]


def _allowed_rows(rows: list[int], bounds: list[list[int]], first: int, second: int) -> range:
    """Return the numbers of rows that `first` may gain from `second`, so that every part ends within its bounds."""
    margins = [(least - size, most - size) for size, (least, most) in zip(rows, bounds, strict=True)]
    if any(least > 0 or most < 0 for part, (least, most) in enumerate(margins) if part not in (first, second)):
        return range(0)
    return range(max(margins[first][0], -margins[second][1]), min(margins[first][1], -margins[second][0]) + 1)
