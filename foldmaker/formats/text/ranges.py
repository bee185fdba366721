"""Copies and skips ranges of bytes, without a loop over them in Python."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, from_offsets, to_arrow

_MOST_STEPS = 64  # The end of a longer run of blanks is found by a search of the whole buffer.


def copy_ranges(data: Any, starts: Array, ends: Array, order: Array | None = None) -> pa.Array:
    """Copy ascending byte ranges into an Arrow array: all of them, or those that `order` numbers.

    The data is viewed as an array in which gaps and ranges alternate, and Arrow takes the values at odd places.
    """
    offsets = np.zeros(2 * starts.size + 1, np.int32)
    offsets[1::2] = starts.ravel()
    offsets[2::2] = ends.ravel()
    picks = np.arange(1, 2 * starts.size, 2, dtype=np.int32) if order is None else 2 * order + 1
    return pc.take(from_offsets(data, offsets), to_arrow(picks))


def skip_bytes(buffer: Array, places: Array, skipped: bytes, step: int) -> Array:
    """Move each place forwards or backwards for as long as it stands on one of the `skipped` bytes."""
    is_skipped = np.zeros(256, bool)
    is_skipped[list(skipped)] = True
    moved = places.flatten()
    moving = np.flatnonzero(is_skipped[buffer[moved]])
    for _ in range(_MOST_STEPS):
        if not len(moving):
            return moved.reshape(places.shape)
        moved[moving] += step
        moving = moving[is_skipped[buffer[moved[moving]]]]
    stops = np.append(-1, np.flatnonzero(~is_skipped[buffer]))
    moved[moving] = stops[np.searchsorted(stops, moved[moving]) - (step < 0)]
    return moved.reshape(places.shape)
