"""Makes one column of two that hold the same things in different types, as an id does in CSV and in Parquet.

Each format spells a value its own way: 1.2345678901e+10 is 12345678901.0, and 1.50 is 1.5. So spellings are never
compared. Text is read as the other side's type, and only what cannot be read so stays text.
"""

import uuid
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from foldmaker.util.arrays import chunked, combine_chunks, nullify, plain
from foldmaker.util.messages import FoldError, quote
from foldmaker.values.celltypes import MISSING, NUMBER, cast, is_in, is_text, matches
from foldmaker.values.spelling import as_text

_EXACT = pa.decimal256(76, 30)  # holds any 64-bit integer, and any decimal that a file is likely to have
_FITS_EXACT = r"^[+-]?\d{0,40}(?:\.\d{0,30})?$|^[+-]?\d(?:\.\d{1,20})?[eE]\+?[0-3]?\d$"


def joined(first: pa.ChunkedArray, second: pa.ChunkedArray) -> pa.ChunkedArray:
    """Concatenate two columns, in one type in which equal values compare equal."""
    if first.type == second.type:
        return pa.chunked_array(first.chunks + second.chunks, first.type)
    if pa.types.is_signed_integer(first.type) and pa.types.is_signed_integer(second.type):
        return chunked(first.chunks + second.chunks)
    top = _decoded(first)
    bottom = _decoded(second)
    if _precedence(top.type) < _precedence(bottom.type):
        bottom, top = _in_one_type(bottom, top)
    elif top.type != bottom.type:
        top, bottom = _in_one_type(top, bottom)
    return pa.chunked_array([top, bottom])


def _decoded(column: pa.ChunkedArray) -> pa.Array:
    values = combine_chunks(plain(column))
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if getattr(values.type, "extension_name", "") == "arrow.uuid":
        spelled = [value and str(uuid.UUID(bytes=value)).encode() for value in values.storage.to_pylist()]
        return pa.array(spelled, pa.binary())
    return values.cast(pa.binary()) if is_text(values.type) or pa.types.is_null(values.type) else values


def _precedence(kind: pa.DataType) -> tuple[int, int]:
    """Rank a type. The higher one is used for both sides: the coarser, which cannot tell a rounded value apart."""
    if is_text(kind):
        return 0, 0
    if pa.types.is_floating(kind):
        return 2, -kind.bit_width
    if pa.types.is_timestamp(kind):
        return 2, kind.tz is not None
    return 1, 0


def _in_one_type(typed: pa.Array, other: pa.Array) -> list[pa.Array]:
    """Return both sides in the type of `typed`, or as text if some value of `other` cannot be read so."""
    spelled = _spelled(other)
    cells = cast(spelled, pa.string())
    if cells is None:
        return [_spelled(typed), spelled]
    cells = pc.utf8_trim_whitespace(cells)
    cells = nullify(cells, is_in(cells, MISSING))
    values = _read_as(cells, typed.type)
    if values.null_count == cells.null_count:
        return [typed, values]
    return [_spelled(typed), pc.coalesce(_spelled(values), cells.view(pa.binary()))]


def _spelled(values: pa.Array) -> pa.Array:
    """Return values as a CSV file would hold them."""
    try:
        return values if values.type == pa.binary() else as_text(values).view(pa.binary())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise FoldError(
            f"A column of type {quote(values.type)} has another type in the other table. Save both alike."
        ) from None


def _read_as(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """Parse the cells as this type, with a null for each one that is no such value."""
    if pa.types.is_boolean(kind):
        lower = pc.ascii_lower(cells)
        return nullify(lower, ~is_in(lower, ("true", "false", "1", "0"))).cast(kind)
    if pa.types.is_floating(kind):
        return _numbers(cells, NUMBER).cast(pa.float64()).cast(kind)
    if pa.types.is_integer(kind) and (integers := cast(cells, kind)) is not None:
        return integers
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return _narrowed(_numbers(cells, _FITS_EXACT).cast(_EXACT), kind)
    if pa.types.is_temporal(kind):
        return _narrowed(_times(cells, kind), kind)
    return pa.nulls(len(cells), kind)


def _numbers(cells: pa.Array, pattern: str) -> pa.Array:
    pointed = pc.replace_substring(cells, ",", ".")  # A spreadsheet may have saved decimal commas.
    return nullify(pointed, ~(matches(pointed, pattern) & matches(pointed, NUMBER)))


def _narrowed(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """Cast the values to a narrower type, with a null for each that it cannot hold exactly."""
    narrow = values.cast(kind, safe=False)
    if pa.types.is_decimal(kind):  # An unchecked cast can leave more digits than the type allows.
        whole_digits = max(kind.precision - kind.scale, 1)
        fits = matches(narrow.cast(pa.string()), rf"^-?(?:0|\d{{0,{whole_digits}}})(?:\D|$)")
        narrow = nullify(narrow, ~fits)
    return pc.if_else(pc.equal(narrow.cast(values.type, safe=False), values), narrow, None)


def _times(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """Parse the cells as timestamps, durations or times of day, in as fine a unit as they need."""
    with suppress(pa.ArrowNotImplementedError):
        if (values := cast(cells, kind)) is not None:
            return values
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        spans = pa.array(pd.to_timedelta(cells.to_pandas(), errors="coerce")).cast(pa.duration("ns"))
        return spans if pa.types.is_duration(kind) else spans.cast(pa.int64()).view(pa.time64("ns"))
    instants = pa.array(pd.to_datetime(cells.to_pandas(), format="ISO8601", errors="coerce", utc=True))
    naive = instants.cast(pa.timestamp(instants.type.unit))
    zone = getattr(kind, "tz", None)
    if zone is None:
        return naive
    # A time without an offset is one on the other side's clock.
    clock = naive.to_pandas().dt
    local = pa.array(clock.tz_localize(zone, ambiguous=[True] * len(naive), nonexistent="shift_backward"))
    has_offset = pc.match_substring_regex(cells, r":\d\d(?:\.\d+)?\s*(?:Z|[+-]\d\d(?::?\d\d)?)$")
    return pc.if_else(has_offset, instants.cast(local.type), local)
