"""Finds places in bytes, and copies the ranges between them, without a loop in Python."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, from_offsets, to_arrow

_PROBE = 8192  # how many flags are counted to judge a mask
_SPARSE = 32  # a mask is sparse if at most one flag in this many is set


def positions(mask: Array) -> Array:
    """The same as np.flatnonzero."""
    probe = mask[:_PROBE]
    if _SPARSE * np.count_nonzero(probe) <= len(probe):
        return _sparse_positions(mask)
    return np.flatnonzero(mask)


def _sparse_positions(mask: Array) -> Array:
    """Where few flags are set, it is twice as fast to pack them into bytes and unpack only the nonzero bytes."""
    packed = np.packbits(mask)
    busy_bytes = np.flatnonzero(packed != 0)
    bits = np.flatnonzero(np.unpackbits(packed[busy_bytes]).view(bool))
    # The shifts and the mask divide and multiply by the 8 bits of a byte.
    return (busy_bytes[bits >> 3] << 3) | (bits & 7)


def cut(data: Any, starts: Array, ends: Array, order: Array | None = None) -> pa.Array:
    """Copy ascending byte ranges into an Arrow array: all of them, or those that `order` numbers.

    The data is viewed as an array in which gaps and ranges alternate, and Arrow takes the values at odd places.
    """
    offsets = np.zeros(2 * starts.size + 1, np.int32)
    offsets[1::2] = starts.ravel()
    offsets[2::2] = ends.ravel()
    picks = _odd_places(starts.size, order)
    return pc.take(from_offsets(data, offsets), to_arrow(picks), boundscheck=False)


def _odd_places(count: int, order: Array | None) -> Array:
    if order is None:
        return np.arange(1, 2 * count, 2, dtype=np.int32)
    return 2 * order + 1
