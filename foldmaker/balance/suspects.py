"""Samples the units that are worth moving, so that a sweep or a search need not price them all."""

from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array, run_positions

# These are tuning values, not derived ones. They are fixed because folds depend on them.
LEAST_PER_PART = 2  # Each uneven column gives at least this many units for every part, if it has them.
RANDOM_DIVISOR = 4  # The size of the sample over this is how many more units are drawn from anywhere.
OFFSET_RANGE = 1 << 30  # A draw below this, modulo a column's length, is where sampling of that column starts.


def suspects(layout: Layout, size: int, rng: RandomState) -> Array:
    """About `size` free units in ascending order: most from the uneven columns, and some from anywhere."""
    if len(layout.free) <= size:
        return layout.free
    chosen = np.zeros(len(layout.units), bool)
    chosen[_from_uneven_columns(layout, size, rng)] = True
    draws = rng.randint(len(layout.free), size=size // RANDOM_DIVISOR, dtype=np.int64)
    chosen[layout.free[draws]] = True
    return np.flatnonzero(chosen & layout.is_free)


def _from_uneven_columns(layout: Layout, size: int, rng: RandomState) -> Array:
    """As many units from a rare column as from a common one. They may repeat, and may be pinned."""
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
