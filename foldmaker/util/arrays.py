"""Small array tools shared by every layer.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas, which takes longer than a whole small job.
The conversions here go through buffers instead, which saves 36% on "make small.csv".
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

Array = NDArray[Any]

_SLICE = 1 << 16  # NumPy widens narrow indices to 8 bytes a row before it uses them. Slices bound that memory.
_SMALL_TABLE = 1024  # A table with a slot for each value counts as small up to this size.
_FIRST_SEARCH = 1024  # `first_rows` starts with this many rows,
_LONGEST_SEARCH = 1 << 20  # and takes ever more at a time, up to this many.
_FEW_CODES = 8  # `bincount` compares bytes for up to this many codes,
_MANY_ROWS = 4096  # in more than this many rows.
_SMALL_DICTIONARY = 100  # The codes of a dictionary of this size fit in a byte.
_VIEWLESS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def _buffer(values: Array) -> pa.Buffer:
    """Return the values as Arrow stores them, which for booleans is as bits."""
    if values.dtype == bool:
        return pa.py_buffer(np.packbits(values, bitorder="little"))
    return pa.py_buffer(np.ascontiguousarray(values))


def to_arrow(values: Array, valid: Array | None = None) -> pa.Array:
    validity = None if valid is None or valid.all() else _buffer(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, _buffer(values)])


def to_numpy(array: pa.Array, null: Any = 0) -> Array:
    """Return a read-only view of a boolean or numeric array, or a copy if nulls have to become `null`."""
    start = array.offset
    stop = start + len(array)
    data = array.buffers()[1] or b""
    if pa.types.is_boolean(array.type):
        values = np.unpackbits(np.frombuffer(data, np.uint8), count=stop, bitorder="little").view(bool)
    else:
        dtype = str(array.type).replace("float", "float32")  # Arrow's "float" is NumPy's "float32".
        values = np.frombuffer(data, dtype, count=stop)
    if array.null_count:
        return np.where(to_numpy(array.is_valid()), values[start:], null)
    return values[start:]


def from_offsets(data: Any, offsets: Array, kind: pa.DataType | None = None) -> pa.Array:
    """View bytes as the values between int32 offsets, without checking that they are text."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.string(), len(offsets) - 1, buffers)


def to_offsets(array: pa.Array) -> tuple[Array, Array]:
    """Return the bytes and the offsets of a string or binary array."""
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int32)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or b"", np.uint8), bounds


def used_bytes(array: pa.Array) -> Array:
    """Return the bytes of a string or binary array's own values. A slice shares a buffer that holds more."""
    data, offsets = to_offsets(array)
    return data[offsets[0] : offsets[-1]]


def cells_holding(array: pa.Array, flags: Array) -> Array:
    """Return, for each of the array's `used_bytes` that is flagged, the position of the value that holds it."""
    _, offsets = to_offsets(array)
    places = np.flatnonzero(flags)
    places += offsets[0]
    return np.searchsorted(offsets, places, "right") - 1


def texts(values: Iterable[str | bytes]) -> pa.Array:
    encoded = [value.encode(errors="replace") if isinstance(value, str) else value for value in values]
    return from_offsets(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int32))


def text(value: str | bytes) -> pa.Scalar:
    return texts([value])[0]


def take(source: Any, rows: Array) -> Any:
    return source.take(to_arrow(rows))


def takeable_type(kind: pa.DataType) -> pa.DataType:
    """Return a type for the same values that Arrow can take and concatenate: no views, and wide dictionary codes."""
    if pa.types.is_dictionary(kind):
        if kind.bit_width >= 32:
            return kind
        return pa.dictionary(pa.int32(), takeable_type(kind.value_type), kind.ordered)
    if isinstance(kind, pa.BaseExtensionType):
        storage = takeable_type(kind.storage_type)
        return kind if storage == kind.storage_type else storage
    if kind.num_fields and "_view" in str(kind):
        return _movable_nested(kind)
    return _VIEWLESS.get(str(kind), kind)


def _movable_nested(kind: pa.DataType) -> pa.DataType:
    children = map(kind.field, range(kind.num_fields))
    fields = [child.with_type(takeable_type(child.type)) for child in children]
    if pa.types.is_map(kind):
        key, item = fields[0].type
        return pa.map_(key, item)
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    return pa.large_list(fields[0])


def _is_list_view(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind))


def plain(column: Any) -> Any:
    """Decode an array or chunked array with run-end encoding or list views, which few Arrow functions accept."""
    if pa.types.is_run_end_encoded(column.type):
        return pc.run_end_decode(column)
    if not _is_list_view(column.type):
        return column
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([plain(chunk) for chunk in column.chunks], pa.large_list(column.type.value_type))
    offsets = np.append(0, np.cumsum(to_numpy(column.value_lengths()), dtype=np.int64))
    return pa.LargeListArray.from_arrays(to_arrow(offsets), column.flatten(), mask=column.is_null())


def gather(column: Any, rows: Array) -> Any:
    """Take rows from an array or chunked array of any type. The result can be cast back to that type."""
    if pa.types.is_run_end_encoded(column.type):
        return pc.run_end_encode(take(plain(column), rows), run_end_type=column.type.run_end_type)
    if _is_list_view(column.type):
        return take(column, rows)
    return take(column.cast(takeable_type(column.type)), rows)


def nullify(array: pa.Array, missing: Array) -> pa.Array:
    """Return the array with nulls where `missing` is set. Taking by a null index gives a null."""
    if not missing.any():
        return array
    return array.take(to_arrow(np.arange(len(array)), valid=~missing))


def combine_chunks(column: pa.ChunkedArray) -> pa.Array:
    """Combine a column's chunks into one array."""
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    if column.num_chunks == 1:
        return column.chunk(0)
    if pa.types.is_dictionary(column.type):  # Together the chunks may have more values than their codes can count.
        column = column.cast(takeable_type(column.type))
    return pa.concat_arrays(column.chunks)


def split_evenly(array: pa.Array, count: int) -> list[pa.Array]:
    """Split an array into `count` slices of equal length, such as columns that lie one after another."""
    size = len(array) // max(count, 1)
    return [array.slice(piece * size, size) for piece in range(count)]


def smallest_int(count: int) -> type[np.signedinteger[Any]]:
    """Return the smallest signed type for the values -1..count."""
    if count < 1 << 7:
        return np.int8
    if count < 1 << 15:
        return np.int16
    if count < 1 << 31:
        return np.int32
    return np.int64


def downcast(array: pa.Array) -> pa.Array:
    """Downcast integers, or a dictionary's codes, to the smallest type that holds them."""
    if pa.types.is_dictionary(array.type):
        codes = array.indices.cast(pa.from_numpy_dtype(smallest_int(len(array.dictionary))))
        return pa.DictionaryArray.from_arrays(codes, array.dictionary, safe=False)
    if not pa.types.is_signed_integer(array.type):
        return array
    values = to_numpy(array)
    magnitude = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    return array.cast(pa.from_numpy_dtype(smallest_int(magnitude)))


def chunked(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Join chunks that were `downcast` one by one into a chunked array, of the widest of their types."""
    kinds = {chunk.type for chunk in chunks}
    if len(kinds) <= 1:
        column = pa.chunked_array(chunks, chunks[0].type)
        # With one dictionary for all chunks, the column's codes take a byte a row from here on.
        return pa.chunked_array([column.unify_dictionaries().combine_chunks()]) if _has_few_values(column) else column
    widest = max(kinds, key=lambda kind: kind.bit_width)
    widened = [chunk if chunk.type == widest else chunk.cast(widest) for chunk in chunks]
    return pa.chunked_array(widened, widest)


def _has_few_values(stored: pa.ChunkedArray) -> bool:
    if stored.num_chunks < 2 or not pa.types.is_dictionary(stored.type):
        return False
    if stored.type.value_type not in (pa.string(), pa.binary()):
        return False
    dictionaries = [chunk.dictionary for chunk in stored.chunks]
    if any(len(dictionary) > _SMALL_DICTIONARY or dictionary.null_count for dictionary in dictionaries):
        return False
    return len(pa.concat_arrays(dictionaries).unique()) <= _SMALL_DICTIONARY


def first_rows(codes: Array, count: int) -> Array:
    """Return the first row of each of `count` codes, or len(codes) for one that does not occur."""
    first = np.full(count + 1, len(codes))  # The spare slot takes the code -1.
    start = 0
    step = max(count, _FIRST_SEARCH)
    # Stopping early saves 19% on "fold_ids, 3,000,000 integer labels".
    while start < len(codes) and first[:count].max(initial=0) == len(codes):
        part = codes[start : start + step]
        np.minimum.at(first, part, np.arange(start, start + len(part)))
        start += step
        step = max(count, min(4 * step, _LONGEST_SEARCH))
    return first[:count]


def occurs(codes: Array, count: int) -> Array:
    """Return a mask of which of `count` codes occur."""
    seen = np.zeros(count + 1, bool)  # The spare slot takes the code -1.
    return scatter(seen, codes, np.broadcast_to(True, len(codes)))[:count]


def lookup(table: Array, codes: Array) -> Array:
    """Return table[codes], computed in slices."""
    out = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), _SLICE):
        rows = slice(start, start + _SLICE)
        np.take(table, codes[rows], out=out[rows], mode="wrap")
    return out


def scatter(out: Array, places: Array, values: Array | None = None) -> Array:
    """Set out[places] to the values, or to 0, 1, 2..., in slices, and return `out`."""
    for start in range(0, len(places), _SLICE):
        stop = min(start + _SLICE, len(places))
        out[places[start:stop]] = np.arange(start, stop) if values is None else values[start:stop]
    return out


def bincount(codes: Array, count: int) -> Array:
    """Count each code as np.bincount does, in slices."""
    # For a few one-byte codes, a comparison for each saves 15% on "fold_ids, 3,000,000 integer labels".
    if count <= _FEW_CODES and codes.dtype.itemsize == 1 and len(codes) > _MANY_ROWS:
        return np.array([np.count_nonzero(codes == code) for code in range(count)], np.int64)
    step = max(_SLICE, 4 * count)  # Each slice also costs a pass over the totals.
    totals = np.zeros(count, np.int64)
    for start in range(0, len(codes), step):
        totals = totals + np.bincount(codes[start : start + step], minlength=count)
    return totals


def only_repeated(codes: Array) -> Array:
    """Return these codes, which are below their number, with -1 for each that occurs only once."""
    return np.where(bincount(codes, len(codes))[codes] > 1, codes, -1)


def recode(codes: Array, chosen: Array, count: int) -> Array:
    """Give the codes in `chosen` the numbers 0, 1, 2...; any other, and -1, becomes -1."""
    table = np.full(count + 1, -1, smallest_int(len(chosen)))
    table[chosen] = np.arange(len(chosen))
    return lookup(table, codes)


def renumber(codes: Array, count: int) -> tuple[Array, Array]:
    """Number codes by first appearance, leaving -1 alone. Also return the old code of each new one."""
    first = first_rows(codes, count)
    seen = codes[np.sort(first[first < len(codes)])]
    return recode(codes, seen, count), seen


def ranks(values: Array) -> tuple[Array, Array]:
    """Return each value's position among the sorted distinct values, and those values."""
    if values.dtype.kind in "iu" and len(values):
        low = values.min()
        span = int(values.max()) - int(low) + 1
        # Not sorting saves 21% on "fold_ids, 3,000,000 integer labels".
        if span <= max(2 * len(values), _SMALL_TABLE):
            return _ranks_by_table(values, low, span)
    order = np.argsort(values)
    ordered = values[order]
    is_new = np.ones(len(values), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    codes = np.empty(len(values), smallest_int(int(is_new.sum())))
    codes[order] = np.cumsum(is_new, dtype=codes.dtype) - 1
    return codes, ordered[is_new]


def _ranks_by_table(values: Array, low: Any, span: int) -> tuple[Array, Array]:
    """Rank integers that lie close together, by a table with a slot for each. That is cheaper than a sort."""
    codes = np.empty(len(values), smallest_int(span))
    # The subtraction is done in 64 bits, since it may overflow the values' own type.
    np.subtract(values, low, out=codes, casting="unsafe", dtype=f"{values.dtype.kind}8")
    seen = np.flatnonzero(occurs(codes, span))
    if len(seen) < span:
        codes = recode(codes, seen, span)
    return codes, seen.astype(values.dtype) + low


def pair_codes(left: Array, right: Array, width: int) -> Array:
    """Return left * width + right, in the smallest type that holds it."""
    bound = (int(left.max(initial=0)) + 2) * width
    pairs = left.astype(smallest_int(bound))
    pairs *= width
    pairs += right.astype(pairs.dtype, copy=False)
    return pairs


def combine(left: Array, right: Array) -> Array:
    """Return one code for each distinct pair of codes. -1 counts as a value."""
    width = int(right.max(initial=0)) + 2  # The values of `right` run from -1 to its greatest.
    codes, _ = ranks(pair_codes(left, right, width))
    return codes


def stable_order(codes: Array) -> Array:
    """Return a stable argsort of codes below 2**31."""
    if codes.dtype.itemsize <= 2:
        return np.argsort(codes, kind="stable")  # NumPy uses a radix sort for these.
    # With each position in the low bits of its key there are no ties, so the fast unstable sort will do.
    # That saves 43% on "fold_ids, numbers".
    keys = codes.astype(np.int64) << 32
    keys |= np.arange(len(codes), dtype=np.uint32)
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


def run_positions(lengths: Array) -> Array:
    """Count 0, 1, 2... within each of a series of runs of these lengths."""
    run_starts = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) - np.repeat(run_starts, lengths)


def connected_components(left: Array, right: Array, size: int) -> Array:
    """Label each of `size` nodes with the least node of its connected component. Edges go from `left` to `right`.

    In each round every tree's root joins the least root that it has an edge to, and then the trees are flattened.
    SciPy has this too, but not importing it saves 38% on "make small.csv", whose hints use this.
    """
    roots = np.arange(size, dtype=np.int32)
    while True:
        left = roots[left]
        right = roots[right]
        apart = left != right
        if not apart.any():
            return roots
        left = left[apart]
        right = right[apart]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while ((grandparents := roots[roots]) != roots).any():
            roots = grandparents
