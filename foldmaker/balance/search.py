"""The third stage: picks one small pool of units after another, and runs a tabu search on each."""

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.balance.moves import best_moves, sample_units
from foldmaker.balance.tabu import search_pool
from foldmaker.util.arrays import Array

# All of these are tuning values, not derived ones. They are fixed because folds depend on them.

# The size of a pool. Each step of a search prices every pair of its units.
POOL_UNITS = 128
POOL_PARTS = 8
UNEVEN_PARTS = 2  # This many of a pool's parts are picked for being the most uneven.
CANDIDATES = 2048  # A pool's units are picked from a sample of about this many in its parts.
MOST_CANDIDATES = 4096

# When to stop. Work is counted in cells of the swap table, as in `swaps.py`.
BASE_WORK = 20_000_000
WORK_PER_COUNT = 20  # The budget grows by this for each stored count of the units.
WORK_PER_LOAD_CELL = 8  # Picking a pool is charged this for each cell of the load.
MOST_FAILURES = 8  # This many searches in a row without a gain end the stage.
WHOLE_PATIENCE = 24  # This many steps without a gain end a search of all the free units.
SAMPLE_PATIENCE = 6  # This many end a search of a sample.


def run_searches(layout: Layout, rng: RandomState) -> None:
    """Search until the layout is even, the work is spent, or the searches keep failing."""
    fits_one_pool = len(layout.free) <= POOL_UNITS and layout.k <= POOL_UNITS
    work_left = BASE_WORK + WORK_PER_COUNT * layout.units.counts.nnz
    failures = 0
    while failures < MOST_FAILURES:
        # An empty part or a wrong size is worth mending even when the work is spent. Mere unevenness is not.
        can_improve = work_left >= 0 and (layout.uneven().any() or layout.has_needless_gap())
        if not (can_improve or layout.has_wrong_size()):
            return
        if fits_one_pool:
            # The pool is the same each time, so every failure adds a random swap to start the next search elsewhere.
            members, parts = rng.permutation(layout.free), np.arange(layout.k)
            improved, work = search_pool(layout, members, parts, rng, patience=WHOLE_PATIENCE, kicks=failures)
        else:
            parts = _pick_parts(layout, rng)
            members = _pick_members(layout, parts, rng)
            improved, work = search_pool(layout, members, parts, rng, patience=SAMPLE_PATIENCE)

        work_left -= work + WORK_PER_LOAD_CELL * layout.load.size
        failures = 0 if improved else failures + 1


def _pick_parts(layout: Layout, rng: RandomState) -> Array:
    """Pick a pool's parts: the smallest and the largest for their shares, the most uneven, and some at random."""
    if layout.k <= POOL_PARTS:
        return np.arange(layout.k)

    # Stable sorts of a shuffled list break their ties at random.
    shuffled = rng.permutation(layout.k)
    gradient = layout.gradient
    excess_rows = gradient[shuffled, -1]
    by_size = shuffled[np.argsort(excess_rows, kind="stable")]
    unevenness = np.where(layout.uneven(), np.abs(gradient), 0).max(axis=1)
    by_unevenness = shuffled[np.argsort(-unevenness[shuffled], kind="stable")]

    wanted = [by_size[0], by_size[-1], *by_unevenness[:UNEVEN_PARTS], *shuffled[:POOL_PARTS]]
    distinct = list(dict.fromkeys(wanted))
    return np.array(distinct[:POOL_PARTS])


def _pick_members(layout: Layout, parts: Array, rng: RandomState) -> Array:
    """Pick equally many units from each part: up to half for their promising moves, and the rest at random."""
    # The sample comes from all parts, so more are drawn to leave enough in these.
    sample = rng.permutation(sample_units(layout, CANDIDATES * layout.k // len(parts), rng))
    candidates = sample[np.isin(layout.parts[sample], parts)][:MOST_CANDIDATES]
    promising = _most_promising(layout, candidates, parts)
    candidate_parts = layout.parts[candidates]
    quota = POOL_UNITS // len(parts)

    picks = []
    for part in parts:
        available = candidate_parts == part
        best = promising[available[promising]][: quota // 2]
        available[best] = False
        picks.append(candidates[best])
        picks.append(candidates[available][: quota - len(best)])
    return np.concatenate(picks)


def _most_promising(layout: Layout, candidates: Array, parts: Array) -> Array:
    """Return positions in `candidates`, from the best move to the worst.

    Units whose moves cost the same are most likely alike. Only the first of each such run is kept, for variety.
    """
    _, ranks, costs = best_moves(layout, candidates, parts)
    best_first = np.lexsort((costs, ranks))
    below_all = costs.min(initial=0) - 1
    starts_a_run = np.diff(costs[best_first], prepend=below_all) != 0
    return np.asarray(best_first[starts_a_run])
