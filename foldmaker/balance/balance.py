"""The one balancer: spreads units over parts with target shares, some units pinned.

It deals alike units round the parts, moves many at a time while that helps, then searches small pools for
moves and swaps. All comparisons are between integers, and it stops by counted work, never by the clock.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.random import RandomState

from foldmaker.arrays import Array, narrow, run_positions, stable_order
from foldmaker.balance.exact import EXACT_UNITS, solve_exactly
from foldmaker.balance.layout import Layout
from foldmaker.balance.search import search_pool
from foldmaker.balance.sweep import best_moves, sweep
from foldmaker.balance.units import Units

POOL = 128
POOL_PARTS = 8
SWEEPS = 200
BASE_WORK, WORK_PER_COUNT = 20_000_000, 20  # in cells of the swap table
PATIENCE = 8


def balance(
    units: Units, shares: Sequence[int], rng: RandomState, pinned: Array | None = None, sized: bool = False
) -> Array:
    """Each unit's part. `pinned` holds a part for the units that have one, and -1 for the rest.

    With `sized`, the shares are numbers of rows, to be met as nearly as the units allow. Otherwise the first
    aim is to bring each class to every part.
    """
    parts = np.full(len(units), -1, narrow(len(shares))) if pinned is None else pinned.astype(narrow(len(shares)))
    layout = Layout(
        units, shares, parts, exact_sizes=sized or units.sizes[parts < 0].max(initial=1) == 1, cover=not sized
    )
    if len(layout.free) <= EXACT_UNITS:
        solve_exactly(layout, rng.permutation(layout.free))
        return layout.parts
    _deal(layout, rng)
    if len(layout.free) > POOL:
        _settle_heaviest(layout, rng)
        _sweeps(layout, rng)
    _searches(layout, rng)
    return layout.parts


def _deal(layout: Layout, rng: RandomState) -> None:
    """Line units up by kind, and give each part evenly spaced places in the line, each shifted at random."""
    free = rng.permutation(layout.free)
    free = free[stable_order(layout.units.kinds[free])]
    room = np.cumsum(np.maximum(layout.most - layout.load[:, -1], 0))
    quotas = np.diff(room * len(free) // room[-1], prepend=0)
    shifts = rng.randint(1 << 16, size=len(free), dtype=np.int64)
    places = ((run_positions(quotas) << 16) + shifts) * quotas.max() // np.repeat(quotas, quotas)
    layout.move(free, np.repeat(np.arange(layout.k), quotas)[np.argsort(places, kind="stable")])


def _settle_heaviest(layout: Layout, rng: RandomState) -> None:
    """Large units go first, while the small ones that can make up for them are still spread evenly."""
    sizes = layout.units.sizes[layout.free]
    large = layout.free[sizes > 4 * sizes.sum() // len(sizes)]
    if len(large):
        pool = large[np.argsort(-layout.units.sizes[large], kind="stable")[:POOL]]
        search_pool(layout, pool, np.arange(layout.k), rng, patience=1)


def _suspects(layout: Layout, size: int, rng: RandomState) -> Array:
    """About `size` free units: mostly from the uneven columns, as many from a rare one as from a common one."""
    if len(layout.free) <= size:
        return layout.free
    by_column = layout.units.by_column
    columns = np.flatnonzero(layout.uneven().any(0))
    starts, lengths = by_column.indptr[columns], np.diff(by_column.indptr)[columns].astype(np.int64)
    quotas = np.minimum(lengths, max(size // max(len(columns), 1), 2 * layout.k))
    offsets = rng.randint(1 << 30, size=len(columns), dtype=np.int64)
    column = np.repeat(np.arange(len(columns)), quotas)
    steps = (run_positions(quotas) * lengths[column] // quotas[column] + offsets[column]) % lengths[column]
    anyone = layout.free[rng.randint(len(layout.free), size=size // 4, dtype=np.int64)]
    chosen = np.zeros(len(layout.units), bool)
    chosen[by_column.indices[starts[column] + steps]] = chosen[anyone] = True
    return np.flatnonzero(chosen & layout.is_free)


def _sweeps(layout: Layout, rng: RandomState) -> None:
    moved = len(layout.free)
    for _ in range(SWEEPS):
        uneven = layout.uneven()
        if moved <= 2 or not uneven.any():
            return
        size = min(max(32 * int(uneven.any(0).sum()), 2048), (1 << 22) // layout.k)
        moved = sweep(layout, rng.permutation(_suspects(layout, size, rng))[: 2 * size], 8 * moved + 64)


def _searches(layout: Layout, rng: RandomState) -> None:
    everyone = len(layout.free) <= POOL and layout.k <= POOL
    work, failures = BASE_WORK + WORK_PER_COUNT * layout.units.counts.nnz, 0
    while failures < PATIENCE:
        wrong_size = layout.size_rank(np.arange(layout.k), layout.load[:, -1]).any()
        if not wrong_size and (work < 0 or not layout.uneven().any()):
            return
        parts = np.arange(layout.k) if everyone else _pool_parts(layout, rng)
        pool = rng.permutation(layout.free) if everyone else _pool(layout, parts, rng)
        improved, spent = search_pool(layout, pool, parts, rng, 24 if everyone else 6, kicks=failures * everyone)
        work, failures = work - spent - layout.load.size * 8, 0 if improved else failures + 1


def _pool_parts(layout: Layout, rng: RandomState) -> Array:
    """Of many parts, a few: the smallest, the largest, the most uneven and some at random."""
    if layout.k <= POOL_PARTS:
        return np.arange(layout.k)
    parts = rng.permutation(layout.k)
    by_rows = parts[np.argsort(layout.pull[parts, -1], kind="stable")]
    distance = (np.abs(layout.pull) * layout.uneven()).max(1)
    worst = parts[np.argsort(-distance[parts], kind="stable")]
    chosen = dict.fromkeys([by_rows[0], by_rows[-1], *worst[: POOL_PARTS // 4], *parts[:POOL_PARTS]])
    return np.array(list(chosen)[:POOL_PARTS])


def _pool(layout: Layout, parts: Array, rng: RandomState) -> Array:
    """For each part, some of the units whose best move looks most promising, and some at random."""
    members = rng.permutation(_suspects(layout, 2048 * layout.k // len(parts), rng))
    members = members[np.isin(layout.parts[members], parts)][:4096]
    _, rank, cost = best_moves(layout, members, parts)
    promising = np.lexsort((cost, rank))
    promising = promising[np.diff(cost[promising], prepend=cost.min(initial=0) - 1) != 0]  # one of each kind
    pool, quota = [], POOL // len(parts)
    for part in parts:
        inside = layout.parts[members] == part
        best = promising[inside[promising]][: quota // 2]
        inside[best] = False
        pool += [members[best], members[inside][: quota - len(best)]]
    return np.concatenate(pool)
