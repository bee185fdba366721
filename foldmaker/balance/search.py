"""Tabu search over the moves and swaps within a small pool of units."""

from __future__ import annotations

import numpy as np
from numpy.random import RandomState
from scipy.sparse import csr_array

from foldmaker.arrays import Array
from foldmaker.balance.layout import Layout

BARRED = 2**60
STEP_WORK = 8000  # what a step costs besides its swap table


class _Pool:
    """The pool's units, then one empty unit for each part: a move is a swap with that."""

    def __init__(self, layout: Layout, members: Array, parts: Array) -> None:
        self.layout, self.parts, self.real = layout, parts, len(members)
        chosen = layout.units.counts[members]
        columns, places = np.unique(chosen.indices, return_inverse=True)
        bounds = np.append(chosen.indptr, [chosen.nnz] * len(parts))
        counts = csr_array((chosen.data, places, bounds), (len(members) + len(parts), len(columns)))
        dense = counts.toarray()
        self.each = np.arange(len(dense))
        self.at = np.append((layout.parts[members, None] == parts).argmax(1), np.arange(len(parts)))
        self.overlap = counts @ (dense * layout.units.weights[columns]).T
        self.heft = self.overlap.diagonal()[:, None]
        same = self.heft + self.heft.T == 2 * self.overlap
        self.base = same * BARRED - 2 * self.overlap
        self.pull = counts @ layout.pull[parts][:, columns].T
        self.rows = layout.load[parts, -1]
        self.sizes = np.append(layout.units.sizes[members], [0] * len(parts))
        self.distinct_sizes, self.size_of = np.unique(self.sizes, return_inverse=True)
        # Only a class that the pool holds all of, in some part, can leave or reach that part.
        load = layout.load[parts][:, columns]
        held = (counts.T @ (self.at[:, None] == np.arange(len(parts))).astype(np.int64)).T
        fragile = layout.covered[columns] & (load == held).any(0)
        self.load, self.classes = load[:, fragile], dense[:, fragile]
        self.has = csr_array((self.classes > 0).astype(np.int64)) if fragile.any() else None
        self.work = 4 * counts.nnz * len(dense) + 4 * dense.size

    def costs(self, locked: Array) -> Array:
        """Half the change in cost for every swap."""
        alone = self.pull + (self.heft - self.pull[self.each, self.at, None])
        alone[self.each, self.at] = alone[locked] = BARRED
        half = alone.take(self.at, 1)
        table = half + self.base
        table += half.T
        return table

    def ranks(self) -> Array | None:
        """The change in rank for every swap, or None where no swap can change it."""
        half = None
        if self.layout.exact_sizes or self.rows.min() <= self.distinct_sizes[-1]:
            part, rows = self.parts[self.at, None], self.rows[self.at, None]
            after = self.layout.size_rank(part, rows - self.sizes[:, None] + self.distinct_sizes)
            half = (after - self.layout.size_rank(part, rows)).take(self.size_of, 1)
        if self.has is not None:
            lacking = self.load[self.at] == self.classes  # once the unit has left
            self.work += lacking.size
            if lacking.any():
                missing = lacking.sum(1) - (self.load == 0).sum(1)[self.at]
                change = missing[:, None] - (self.has @ lacking.T.astype(np.int64)).T
                half = change if half is None else half + change
                self.work += self.has.nnz * len(lacking) // 2
        return None if half is None else half + half.T

    def swap(self, first: int, second: int) -> None:
        for unit, source, target in ((first, *self.at[[first, second]]), (second, *self.at[[second, first]])):
            if unit < self.real:
                self.at[unit] = target
                for totals, share in ((self.pull.T, self.overlap), (self.rows, self.sizes), (self.load, self.classes)):
                    totals[source] -= share[unit]
                    totals[target] += share[unit]


def search_pool(
    layout: Layout, members: Array, parts: Array, rng: RandomState, patience: int, kicks: int = 0
) -> tuple[bool, int]:
    """Take the best swap, even a harmful one, and lock its units for a while; keep the best state seen.

    The first `kicks` swaps are random. Returns whether the layout improved, and the work spent.
    """
    pool = _Pool(layout, members, parts)
    size = len(pool.at)
    locked_until = np.zeros(size, np.int64)
    tenures = rng.randint(2, max(min(len(members) // 4, 10), 3), size=64, dtype=np.int64)
    now = best = (0, 0)
    best_at, step, last_gain = pool.at.copy(), 0, kicks
    while step - last_gain < patience and step < 8 * size:
        costs, ranks = pool.costs(locked_until > step), pool.ranks()
        pool.work += size * size * (1 if ranks is None else 2) + STEP_WORK
        choice = _choose(costs, ranks, rng if step < kicks else None)
        if costs.flat[choice] >= BARRED // 2:
            break
        now = (now[0] + (0 if ranks is None else int(ranks.flat[choice])), now[1] + int(costs.flat[choice]))
        pair = divmod(choice, size)
        pool.swap(*pair)
        step += 1
        locked_until[[unit for unit in pair if unit < pool.real]] = step + tenures[step % 64]
        if now < best:
            best, best_at, last_gain = now, pool.at.copy(), max(step, last_gain)
    if best < (0, 0):
        layout.move(members, parts[best_at[: pool.real]])
    return best < (0, 0), pool.work


def _choose(costs: Array, ranks: Array | None, rng: RandomState | None) -> int:
    if rng is not None:
        allowed = np.flatnonzero(costs < BARRED // 2)
        return int(allowed[rng.randint(len(allowed), dtype=np.int64)]) if len(allowed) else 0
    if ranks is None:
        return int(costs.argmin())
    ranks = np.where(costs < BARRED // 2, ranks, BARRED)
    return int(np.where(ranks == ranks.min(), costs, 4 * BARRED).argmin())
