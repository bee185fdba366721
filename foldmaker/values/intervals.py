"""Intervals, which pandas stores as structs of `left` and `right`, as the text that it prints for them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, take, texts, to_arrow, to_numpy

_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


def named_intervals(values: pa.Array, closed: str) -> pa.Array | None:
    """A name such as (0, 10] for each value, or None if the values are no intervals."""
    if not pa.types.is_struct(values.type) or [field.name for field in values.type] != ["left", "right"]:
        return None
    left, right = values.flatten()
    is_ordered = pa.types.is_integer(left.type) or pa.types.is_floating(left.type) or pa.types.is_temporal(left.type)
    if not is_ordered or left.type != right.type or to_numpy(pc.greater(left, right), False).any():
        return None
    # Each distinct pair of ends is named once.
    pairs = _codes(left) * (len(values) + 1) + _codes(right)
    _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
    opening, closing = tuple(_BRACKETS[closed])
    ends = zip(take(left, firsts).to_pylist(), take(right, firsts).to_pylist(), strict=True)
    names = texts(f"{opening}{low}, {high}{closing}" for low, high in ends)
    is_known = ~to_numpy(left.is_null(nan_is_null=True))
    return pa.DictionaryArray.from_arrays(to_arrow(places.astype(np.int32), is_known), names)


def _codes(ends: pa.Array) -> Array:
    """A number from 1 for each distinct value, and 0 for a null."""
    return to_numpy(ends.dictionary_encode().indices, -1).astype(np.int64) + 1
