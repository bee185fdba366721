"""Copies ranges of bytes, without a loop in Python."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, from_offsets, to_arrow


def cut(data: Any, starts: Array, ends: Array, order: Array | None = None) -> pa.Array:
    """Copy ascending byte ranges into an Arrow array: all of them, or those that `order` numbers.

    The data is viewed as an array in which gaps and ranges alternate, and Arrow takes the values at odd places.
    """
    offsets = np.zeros(2 * starts.size + 1, np.int32)
    offsets[1::2] = starts.ravel()
    offsets[2::2] = ends.ravel()
    picks = _odd_places(starts.size, order)
    return pc.take(from_offsets(data, offsets), to_arrow(picks))


def _odd_places(count: int, order: Array | None) -> Array:
    if order is None:
        return np.arange(1, 2 * count, 2, dtype=np.int32)
    return 2 * order + 1
