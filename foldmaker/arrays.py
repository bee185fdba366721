"""Small array tools shared by every layer.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas, which takes longer than a whole small job.
The conversions here go through buffers instead.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]


def _bits(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def to_arrow(values: Array, valid: Array | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if valid is None or valid.all() else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def to_numpy(array: pa.Array, null: Any = 0) -> Array:
    """A read-only view of a boolean or numeric array, or a copy if nulls have to become `null`."""
    start, stop = array.offset, array.offset + len(array)
    data = array.buffers()[1] or b""
    if pa.types.is_boolean(array.type):
        values = np.unpackbits(np.frombuffer(data, np.uint8), count=stop, bitorder="little").view(bool)
    else:
        values = np.frombuffer(data, str(array.type).replace("float", "float32"), count=stop)
    return np.where(to_numpy(array.is_valid()), values[start:], null) if array.null_count else values[start:]


def from_offsets(data: Any, offsets: Array, kind: pa.DataType | None = None) -> pa.Array:
    """View bytes as the values between int32 offsets, without checking that they are text."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.string(), len(offsets) - 1, buffers)


def to_offsets(array: pa.Array) -> tuple[Array, Array]:
    """The bytes and the offsets of a string or binary array."""
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int32)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or b"", np.uint8), bounds


def texts(values: Iterable[str | bytes]) -> pa.Array:
    encoded = [value.encode(errors="replace") if isinstance(value, str) else value for value in values]
    return from_offsets(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int32))


def text(value: str | bytes) -> pa.Scalar:
    return texts([value])[0]


def take(source: Any, rows: Array) -> Any:
    return source.take(to_arrow(rows))


def movable(kind: pa.DataType) -> pa.DataType:
    """A type for the same values that Arrow can gather and join: no views, and room in dictionary codes."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), movable(kind.value_type), kind.ordered) if kind.bit_width < 32 else kind
    if isinstance(kind, pa.BaseExtensionType):
        return kind if movable(kind.storage_type) == kind.storage_type else movable(kind.storage_type)
    if kind.num_fields and "_view" in str(kind):
        fields = [field.with_type(movable(field.type)) for field in map(kind.field, range(kind.num_fields))]
        if pa.types.is_map(kind):
            return pa.map_(*fields[0].type)
        return pa.struct(fields) if pa.types.is_struct(kind) else pa.large_list(fields[0])
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)


def plain(column: Any) -> Any:
    """An array or chunked array without run-end encoding or list views, which few Arrow functions take."""
    if pa.types.is_run_end_encoded(column.type):
        import pyarrow.compute as pc

        return pc.run_end_decode(column)
    if not (pa.types.is_list_view(column.type) or pa.types.is_large_list_view(column.type)):
        return column
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([plain(chunk) for chunk in column.chunks], pa.large_list(column.type.value_type))
    offsets = np.append(0, np.cumsum(to_numpy(column.value_lengths()), dtype=np.int64))
    return pa.LargeListArray.from_arrays(to_arrow(offsets), column.flatten(), mask=column.is_null())


def gather(column: Any, rows: Array) -> Any:
    """`take` for an array or chunked array of any type. The result can be cast back to that type."""
    if pa.types.is_run_end_encoded(column.type):
        import pyarrow.compute as pc

        return pc.run_end_encode(take(plain(column), rows), run_end_type=column.type.run_end_type)
    if pa.types.is_list_view(column.type) or pa.types.is_large_list_view(column.type):
        return take(column, rows)
    return take(column.cast(movable(column.type)), rows)


def nullify(array: pa.Array, missing: Array) -> pa.Array:
    return array.take(to_arrow(np.arange(len(array)), ~missing)) if missing.any() else array


def whole(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def pieces(array: pa.Array, count: int) -> list[pa.Array]:
    """Cut columns that lie one after another apart."""
    size = len(array) // max(count, 1)
    return [array.slice(piece * size, size) for piece in range(count)]


def narrow(count: int) -> type[np.signedinteger[Any]]:
    """The smallest signed type for the values -1..count."""
    return np.int8 if count < 1 << 7 else np.int16 if count < 1 << 15 else np.int32 if count < 1 << 31 else np.int64


def shrunk(array: pa.Array) -> pa.Array:
    """Integers, or a dictionary's codes, in the smallest type that holds them."""
    if pa.types.is_dictionary(array.type):
        codes = array.indices.cast(pa.from_numpy_dtype(narrow(len(array.dictionary))))
        return pa.DictionaryArray.from_arrays(codes, array.dictionary, safe=False)
    if not pa.types.is_signed_integer(array.type):
        return array
    values = to_numpy(array)
    return array.cast(pa.from_numpy_dtype(narrow(max(int(values.max(initial=0)), -int(values.min(initial=0))))))


def chunked(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Chunks that were `shrunk` one by one, in the widest of their types."""
    kinds = {chunk.type for chunk in chunks}
    kind = max(kinds, key=lambda kind: kind.bit_width) if len(kinds) > 1 else chunks[0].type
    return pa.chunked_array([chunk if chunk.type == kind else chunk.cast(kind) for chunk in chunks], kind)


def first_rows(codes: Array, count: int) -> Array:
    """Where each of `count` codes first stands, or len(codes). Stops as soon as all are seen."""
    first = np.full(count + 1, len(codes))  # the spare slot takes the code -1
    start, step = 0, max(count, 1024)
    while start < len(codes) and first[:count].max(initial=0) == len(codes):
        part = codes[start : start + step]
        np.minimum.at(first, part, np.arange(start, start + len(part)))
        start, step = start + step, max(count, min(4 * step, 1 << 20))
    return first[:count]


def marked(codes: Array, count: int) -> Array:
    """Which of `count` codes occur."""
    seen = np.zeros(count + 1, bool)  # the spare slot takes the code -1
    return scatter(seen, codes, np.broadcast_to(True, len(codes)))[:count]


def lookup(table: Array, codes: Array) -> Array:
    """table[codes], in slices: NumPy widens narrow indices first, and slices keep that in cache."""
    out = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), 1 << 16):
        np.take(table, codes[start : start + (1 << 16)], out=out[start : start + (1 << 16)], mode="wrap")
    return out


def scatter(out: Array, places: Array, values: Array | None = None) -> Array:
    """out[places] = values, or 0, 1, 2..., in slices for the same reason."""
    for start in range(0, len(places), 1 << 16):
        part = places[start : start + (1 << 16)]
        out[part] = np.arange(start, start + len(part)) if values is None else values[start : start + len(part)]
    return out


def tally(codes: Array, count: int) -> Array:
    """np.bincount, in slices for the same reason."""
    step = max(1 << 16, 4 * count)
    if count <= 8 and codes.dtype.itemsize == 1 and len(codes) > 4096:  # comparing bytes is far cheaper still
        return np.array([np.count_nonzero(codes == code) for code in range(count)], np.int64)
    parts = (np.bincount(codes[at : at + step], minlength=count) for at in range(0, len(codes), step))
    return sum(parts, np.zeros(count, np.int64))


def recode(codes: Array, kept: Array, count: int) -> Array:
    """Give the codes in `kept` the numbers 0, 1, 2...; any other, and -1, becomes -1."""
    table = np.full(count + 1, -1, narrow(len(kept)))
    table[kept] = np.arange(len(kept))
    return lookup(table, codes)


def renumber(codes: Array, count: int) -> tuple[Array, Array]:
    """Number codes by first appearance, leaving -1 alone. Also returns the old code of each new one."""
    first = first_rows(codes, count)
    seen = codes[np.sort(first[first < len(codes)])]
    return recode(codes, seen, count), seen


def ranks(values: Array) -> tuple[Array, Array]:
    """Each value's place among the sorted distinct values, and those values."""
    if values.dtype.kind in "iu" and len(values):
        low = values.min()
        span = int(values.max()) - int(low) + 1
        if span <= max(2 * len(values), 1024):  # a table is cheaper than a sort
            codes = np.empty(len(values), narrow(span))
            np.subtract(values, low, out=codes, casting="unsafe", dtype=f"{values.dtype.kind}8")
            seen = np.flatnonzero(first_rows(codes, span) < len(codes) if span <= 1024 else marked(codes, span))
            return codes if len(seen) == span else recode(codes, seen, span), seen.astype(values.dtype) + low
    order = np.argsort(values)
    ordered = values[order]
    new = np.ones(len(values), bool)
    new[1:] = ordered[1:] != ordered[:-1]
    codes = np.empty(len(values), narrow(int(new.sum())))
    codes[order] = np.cumsum(new, dtype=codes.dtype) - 1
    return codes, ordered[new]


def pair_codes(left: Array, right: Array, width: int) -> Array:
    """left * width + right, in the smallest type that holds it."""
    pairs = left.astype(narrow((int(left.max(initial=0)) + 2) * width))
    pairs *= width
    pairs += right.astype(pairs.dtype, copy=False)
    return pairs


def combine(left: Array, right: Array) -> Array:
    """One code for each distinct pair of codes. -1 counts as a value."""
    return ranks(pair_codes(left, right, int(right.max(initial=0)) + 2))[0]


def stable_order(codes: Array) -> Array:
    """A stable argsort of codes below 2**31."""
    if codes.dtype.itemsize <= 2:
        return np.argsort(codes, kind="stable")  # a radix sort
    keys = codes.astype(np.int64) << 32  # with the position packed in, the fast unstable sort will do
    keys |= np.arange(len(codes), dtype=np.uint32)
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


def run_positions(lengths: Array) -> Array:
    """0, 1, 2... within each of a series of runs."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def connected(left: Array, right: Array, size: int) -> Array:
    """For each of `size` nodes, the least node that the edges from `left` to `right` connect it with.

    SciPy has this too, but importing it takes twice as long as a small job. In each round every tree's root joins
    the least root that it has an edge to, and then the trees are flattened.
    """
    roots = np.arange(size, dtype=np.int32)
    while True:
        left, right = roots[left], roots[right]
        apart = left != right
        if not apart.any():
            return roots
        left, right = left[apart], right[apart]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while ((higher := roots[roots]) != roots).any():
            roots = higher
