"""Turns a stored column into a pool of values, in few types, and each row's index into it."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, marked, narrow, nullify, plain, take, texts, to_arrow, to_numpy, whole
from foldmaker.util.hashing import hashed_spans
from foldmaker.values.celltypes import is_text
from foldmaker.values.coded import translated
from foldmaker.values.text import decoded


def pooled(stored: pa.ChunkedArray) -> tuple[Array | None, pa.Array]:
    """The index and the pool. Without an index, the pool has a value for each row. The index of a null is -1."""
    stored = plain(stored)
    if isinstance(stored.type, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in stored.chunks], stored.type.storage_type)
    if is_text(stored.type):
        stored = _without_views(stored).dictionary_encode()
        if stored.num_chunks > 1:  # They share one dictionary, which should enter the pool once.
            stored = pa.chunked_array([stored.combine_chunks()])
    if pa.types.is_dictionary(stored.type):
        index, pool = _dictionaries_end_to_end(stored)
        return index, _in_common_type(pool)
    return None, _in_common_type(whole(stored))


def _without_views(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return values.cast(pa.large_binary()) if "view" in str(values.type) else values


def _dictionaries_end_to_end(stored: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """The chunks' dictionaries as one pool, without the values that no row uses."""
    index = np.empty(len(stored), narrow(sum(len(chunk.dictionary) for chunk in stored.chunks)))
    pools = []
    row = 0
    pool_size = 0
    for chunk in stored.chunks:
        pool = _without_views(chunk.dictionary)
        codes = _signed_codes(chunk)
        used = marked(codes, len(pool))
        places = np.cumsum(used, dtype=index.dtype) + (pool_size - 1)
        index[row : row + len(codes)] = translated(places, codes)
        if not used.all():
            pool = take(pool, np.flatnonzero(used))
        pools.append(pool)
        row += len(codes)
        pool_size += len(pool)
    return index, pa.concat_arrays(pools or [texts([])])


def _signed_codes(chunk: pa.DictionaryArray) -> Array:
    """With -1 for null. They stay narrow, since one chunk may hold a whole column."""
    codes = chunk.indices
    if not pa.types.is_signed_integer(codes.type):
        codes = codes.cast(pa.int32())
    return to_numpy(codes, -1)


def _in_common_type(pool: pa.Array) -> pa.Array:
    """The values as they would be read from CSV, so that every format gives the same folds."""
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
    """A text for each nested value, which only equal values share. That of a vector is the hash of its numbers."""
    kind = getattr(nested.type, "value_type", pa.null())
    is_vector = "list" in str(nested.type) and (pa.types.is_floating(kind) or pa.types.is_integer(kind))
    if not is_vector or nested.null_count or (numbers := nested.flatten()).null_count or kind == pa.float16():
        return texts(map(repr, nested.to_pylist()))
    values = to_numpy(numbers)
    bounds = np.append(0, np.cumsum(to_numpy(pc.list_value_length(nested)), dtype=np.int64)) * values.itemsize
    return to_arrow(hashed_spans(values.view(np.uint8), bounds)).cast(pa.string())
