"""The one balancer: spreads units over parts with target shares, some units pinned.

A few free units are placed exactly. More go through three stages: deal alike units round the parts, move many at
a time while that helps, then search small pools for moves and swaps. Parts of a required size may get two more: a
second try if train lacks a class, and a search with soft sizes. docs/balancer.md has a worked example.

All comparisons are between integers, and the search stops by counted work, never by the clock.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.exact import EXACT_UNITS, solve_exactly
from foldmaker.balance.layout import Layout
from foldmaker.balance.search import POOL_UNITS, run_searches
from foldmaker.balance.soft_sizes import search_with_soft_sizes
from foldmaker.balance.sweep import run_sweeps
from foldmaker.balance.tabu import search_pool
from foldmaker.balance.units import Units
from foldmaker.util.arrays import Array, run_positions, smallest_int, stable_order

# A unit is large if it has over this many times the mean number of rows. This is a tuning value, not a derived one.
# It is fixed because folds depend on it.
LARGE_FACTOR = 4
# Places in the deal's line are in fixed point, with this many bits of fraction. Folds depend on this too.
FRACTION_BITS = 16


def balance(
    units: Units,
    shares: Sequence[int],
    rng: RandomState,
    pinned: Array | None = None,
    sized: bool = False,
    cover: bool = False,
    *,
    train: int | None = None,
    slack: Sequence[int] | None = None,
) -> Array:
    """Return each unit's part. `pinned` holds a part for the units that have one, and -1 for the rest.

    With `sized`, the shares are numbers of rows, to be met as nearly as the units allow. Otherwise the first
    aim is to bring each class to every part. With `cover`, that is the second aim after the sizes.
    The part `train` gets each class before any other does. Where a class stays clearly off its share, each part
    may miss its size by its entry of `slack`.
    """
    parts = np.full(len(units), -1, smallest_int(len(shares)))
    if pinned is not None:
        parts[:] = pinned

    # Single rows can make up any size, so for them the sizes are always required.
    are_single_rows = units.sizes[parts < 0].max(initial=1) == 1
    new_layout = partial(Layout, units, shares, parts, exact_sizes=sized or are_single_rows, cover=cover or not sized)
    layout = new_layout()
    _solve(layout, rng)
    if train is None:
        return layout.parts

    # Train gets its precedence only now, so that a layout in which it has every class stays as it is.
    found = layout.parts[layout.free]
    layout = new_layout(train=train)
    layout.move(layout.free, found)
    if layout.train_gaps():
        retry = new_layout(train=train)
        _solve(retry, rng, start=layout.parts)
        if retry.train_gaps() < layout.train_gaps() and retry.rank() < layout.rank():
            layout = retry
    # Any swap of single rows keeps the sizes, so those cannot trap the search.
    if slack is not None and not are_single_rows:
        search_with_soft_sizes(layout, np.array(shares), np.array(slack), rng)
    return layout.parts


def _solve(layout: Layout, rng: RandomState, start: Array | None = None) -> None:
    """Place the free units. A search starts from the parts in `start`, or else from a deal."""
    if len(layout.free) <= EXACT_UNITS:
        solve_exactly(layout, rng.permutation(layout.free))
        return

    if start is None:
        _deal(layout, rng)
    else:
        layout.move(layout.free, start[layout.free])
    # Units that fit in one pool need no sweeps, since the search sees them all at once.
    if len(layout.free) > POOL_UNITS:
        _settle_largest(layout, rng)
        run_sweeps(layout, rng)
    run_searches(layout, rng)


def _settle_largest(layout: Layout, rng: RandomState) -> None:
    """Rearrange the large units first, while the small ones that can make up for them are still spread evenly."""
    sizes = layout.units.sizes[layout.free]
    threshold = LARGE_FACTOR * sizes.sum() // len(sizes)
    large = layout.free[sizes > threshold]
    if len(large) == 0:
        return

    largest_first = np.argsort(-layout.units.sizes[large], kind="stable")
    members = large[largest_first[:POOL_UNITS]]
    # With a patience of one, the search ends at the first swap that does not help.
    search_pool(layout, members, np.arange(layout.k), rng, patience=1)


def _deal(layout: Layout, rng: RandomState) -> None:
    """Line the free units up by kind, and let the parts take turns along the line."""
    shuffled = rng.permutation(layout.free)
    line = shuffled[stable_order(layout.units.kinds[shuffled])]

    # Each part gets units in proportion to the rows that it still has room for. Rounding the running total, and not
    # each quota, makes the quotas add up exactly.
    running_room = np.cumsum(np.maximum(layout.most_rows - layout.rows, 0))
    quotas = np.diff(running_room * len(line) // running_room[-1], prepend=0)
    layout.move(line, _turns(quotas, rng))


def _turns(quotas: Array, rng: RandomState) -> Array:
    """Return a sequence in which each part appears as often as its quota, at nearly even intervals.

    A part with the quota q cuts the line into q equal intervals, and takes a random place in each.
    """
    parts = np.repeat(np.arange(len(quotas)), quotas)
    shifts = rng.randint(1 << FRACTION_BITS, size=len(parts), dtype=np.int64)
    places = (run_positions(quotas) << FRACTION_BITS) + shifts
    # Stretch every part's places to the same length, so that they can be merged.
    places = places * quotas.max() // np.repeat(quotas, quotas)
    return parts[np.argsort(places, kind="stable")]
