"""The first stage: a quick assignment that spreads each kind of unit evenly."""

from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array, run_positions, stable_order

# Places in the line are in fixed point, with this many bits of fraction. It is fixed because folds depend on it.
FRACTION_BITS = 16


def deal(layout: Layout, rng: RandomState) -> None:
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
