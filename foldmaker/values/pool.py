"""Turns a stored column into a pool of values, in few types, and each row's index into it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import (
    Array,
    combine_chunks,
    nullify,
    occurs,
    plain,
    smallest_int,
    take,
    texts,
    to_arrow,
    to_numpy,
)
from foldmaker.util.hashing import hashed_spans
from foldmaker.values.celltypes import is_text
from foldmaker.values.coded import translated
from foldmaker.values.text import decoded

_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


def pooled(stored: pa.ChunkedArray) -> tuple[Array | None, pa.Array]:
    """Return the index and the pool. The index is -1 for a null, and None if the pool has a value for each row."""
    stored = plain(stored)
    if isinstance(stored.type, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in stored.chunks], stored.type.storage_type)
    if is_text(stored.type):
        stored = _without_views(stored).dictionary_encode()
        if stored.num_chunks > 1:  # They share one dictionary, which should enter the pool once.
            stored = pa.chunked_array([stored.combine_chunks()])
    if pa.types.is_dictionary(stored.type):
        index, pool = _concatenated_dictionaries(stored)
        return index, _in_common_type(pool)
    return None, _in_common_type(combine_chunks(stored))


def _without_views(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return values.cast(pa.large_binary()) if "view" in str(values.type) else values


def _concatenated_dictionaries(stored: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Join the chunks' dictionaries into one pool, without the values that no row uses."""
    index = np.empty(len(stored), smallest_int(sum(len(chunk.dictionary) for chunk in stored.chunks)))
    pools = []
    row = 0
    pool_size = 0
    for chunk in stored.chunks:
        pool = _without_views(chunk.dictionary)
        # Signed codes stay narrow, since one chunk may hold a whole column.
        is_signed = pa.types.is_signed_integer(chunk.indices.type)
        codes = to_numpy(chunk.indices if is_signed else chunk.indices.cast(pa.int32()), -1)
        used = occurs(codes, len(pool))
        places = np.cumsum(used, dtype=index.dtype) + (pool_size - 1)
        index[row : row + len(codes)] = translated(places, codes)
        if not used.all():
            pool = take(pool, np.flatnonzero(used))
        pools.append(pool)
        row += len(codes)
        pool_size += len(pool)
    return index, pa.concat_arrays(pools or [texts([])])


def _in_common_type(pool: pa.Array) -> pa.Array:
    """Return the values as they would be read from CSV, so that every format gives the same folds."""
    kind = pool.type
    if is_text(kind):
        return decoded(pool.cast(pa.binary()))
    if pa.types.is_null(kind) or pa.types.is_decimal(kind):
        return pool.cast(pa.string())
    if pa.types.is_interval(kind):
        return nullify(texts(map(str, pool.to_pylist())), to_numpy(pool.is_null()))
    if pa.types.is_floating(kind) and kind != pa.float64():
        return pool.cast(pa.float32()).cast(pa.string()).cast(pa.float64())  # 0.1, and not 0.10000000149
    return pool


def spelled_out(nested: pa.Array) -> pa.Array:
    """Return a text for each nested value, which only equal values share. A numeric vector gets its hash."""
    kind = getattr(nested.type, "value_type", pa.null())
    is_vector = "list" in str(nested.type) and (pa.types.is_floating(kind) or pa.types.is_integer(kind))
    if not is_vector or nested.null_count or (numbers := nested.flatten()).null_count or kind == pa.float16():
        return texts(map(repr, nested.to_pylist()))
    values = to_numpy(numbers)
    bounds = np.append(0, np.cumsum(to_numpy(pc.list_value_length(nested)), dtype=np.int64)) * values.itemsize
    return to_arrow(hashed_spans(values.view(np.uint8), bounds)).cast(pa.string())


def named_intervals(values: pa.Array, closed: str) -> pa.Array | None:
    """Name each struct of `left` and `right` as pandas does, such as (0, 10]. Return None for other values."""
    if not pa.types.is_struct(values.type) or [field.name for field in values.type] != ["left", "right"]:
        return None
    left, right = values.flatten()
    is_ordered = pa.types.is_integer(left.type) or pa.types.is_floating(left.type) or pa.types.is_temporal(left.type)
    if not is_ordered or left.type != right.type or to_numpy(pc.greater(left, right), False).any():
        return None
    # Each distinct pair of ends is named once.
    left_codes, right_codes = (to_numpy(end.dictionary_encode().indices, -1) for end in (left, right))
    pairs = (left_codes.astype(np.int64) + 1) * (len(values) + 1) + right_codes + 1
    _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
    opening, closing = tuple(_BRACKETS[closed])
    ends = zip(take(left, firsts).to_pylist(), take(right, firsts).to_pylist(), strict=True)
    names = texts(f"{opening}{low}, {high}{closing}" for low, high in ends)
    is_known = ~to_numpy(left.is_null(nan_is_null=True))
    return pa.DictionaryArray.from_arrays(to_arrow(places.astype(np.int32), is_known), names)
