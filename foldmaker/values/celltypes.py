"""Gives CSV cells a type, but only one that loses nothing."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, cells_holding, nullify, take, texts, to_arrow, to_numpy, to_offsets, used_bytes

MISSING = ("", "NA", "N/A", "NaN", "nan", "NULL", "null")  # among numbers, dates and booleans
NUMBER = r"^[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"
_TEXT_TYPES = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view", "fixed_size_binary")

# What a float column may hold: no leading zeros or plus (codes, phone numbers), no bare exponent (the
# id 12E3), no integer part that a double rounds, and no more digits than programs print for a double.
_SAFE_FLOAT = (
    r"^-?(?:(?i:inf|infinity)|(?:0|[1-9]\d{0,14}|[1-8]\d{15})(?:\.\d*)?|\.\d+"
    r"|(?:0|[1-9]\d*)(?:\.\d*[eE][+-]?|[eE][+-])\d{1,3}|[1-9]e\d{1,2})$"
)
THOUSANDS = r"^-?(?:\d{1,3}|[1-9]\d{0,2}(?:\.\d{3})+)$"
_TOO_PRECISE = r"^-?[0.]*[1-9](?:\.?\d){17}(?:\.?\d*[1-9]0*$|\d+[1-9]0*[eE])"
# A number within both of these bounds is too short and too small to lose digits by the rules above.
_SAFE_LENGTH = 19
_SAFE_MAGNITUDE = 1e15

# Most columns that do not fit show it in their first few values, so this many are tried ahead of the rest.
# That saves 6% on "make tall.csv to parquet".
_MATCH_PROBE = 32
_CAST_PROBE = 16
_INTEGER_PROBE = 64


class Converter(NamedTuple):
    """A type that a column of cells may get, and the function that converts them to it."""

    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array | None]  # gives None if a cell does not fit


class _Digits(NamedTuple):
    """The start, the first byte and the length of each cell, after any minus."""

    starts: Array
    first: Array
    length: Array


def is_text(kind: pa.DataType) -> bool:
    """Return whether a type holds text or bytes."""
    return str(kind).partition("[")[0] in _TEXT_TYPES


def is_in(cells: pa.Array, values: tuple[str, ...]) -> Array:
    return to_numpy(pc.is_in(cells, value_set=texts(values)))


def matches(cells: pa.Array, pattern: str) -> Array:
    return to_numpy(pc.match_substring_regex(cells, pattern), False)


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Return whether every value that is not null matches."""
    if not matches(cells[:_MATCH_PROBE].drop_null(), pattern).all():
        return False
    return bool(matches(cells.drop_null(), pattern).all())


def cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Cast the cells, or return None if one does not fit. A failing cast is slow, so a few are tried first."""
    try:
        cells[:_CAST_PROBE].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _bytes_at(cells: pa.Array, positions: Array) -> Array:
    data, _ = to_offsets(cells)
    if not len(data):
        return np.zeros(len(positions), np.uint8)
    return data.take(positions, mode="clip")


def _blanks_as_null(cells: pa.Array) -> pa.Array:
    _, offsets = to_offsets(cells)
    return nullify(cells, np.diff(offsets) == 0)


def _cleaned(cells: pa.Array) -> pa.Array:
    """Strip outer spaces, and turn missing values into nulls."""
    cells = pc.ascii_trim_whitespace(cells)
    return nullify(cells, is_in(cells, MISSING))


def _digits(cells: pa.Array) -> _Digits:
    _, offsets = to_offsets(cells)
    starts = offsets[:-1].astype(np.intp)
    first = _bytes_at(cells, starts)
    if (has_minus := first == ord("-")).any():
        starts += has_minus
        first = _bytes_at(cells, starts)
    return _Digits(starts, first, length=offsets[1:] - starts)


def _no_values(cells: pa.Array) -> pa.Array | None:
    """Accept a column of nothing but missing values as text, since NA may be Namibia."""
    if _cleaned(cells).null_count < len(cells):
        return None
    return _blanks_as_null(cells)


def _booleans(cells: pa.Array) -> pa.Array | None:
    cells = _cleaned(cells)
    is_true = is_in(cells, ("True", "true", "TRUE"))
    is_boolean = is_true | is_in(cells, ("False", "false", "FALSE"))
    if is_boolean.sum() + cells.null_count != len(cells):
        return None
    return to_arrow(is_true, valid=is_boolean)


def integers(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Return the cells as integers, or None if one is no integer or would lose a leading zero or plus."""
    if len(cells) > _INTEGER_PROBE and integers(cells[:_INTEGER_PROBE], kind) is None:
        return None
    cells, numbers = _as_numbers(cells, kind)
    if numbers is None:
        return None
    digits = _digits(cells)
    has_leading_zero = (digits.first == ord("0")) & (digits.length > 1)
    return None if (has_leading_zero | (digits.first == ord("+"))).any() else numbers


def _as_numbers(cells: pa.Array, kind: pa.DataType) -> tuple[pa.Array, pa.Array | None]:
    """Return the cleaned cells, and their numbers or None if one is no number.

    Arrow refuses spaces and NA, but takes nan for a number.
    """
    # Cleaning only after a failed cast saves 14% on "make tall.csv to parquet".
    cells = _blanks_as_null(cells)
    numbers = cast(cells, kind)
    if numbers is not None and not (kind == pa.float64() and np.isnan(to_numpy(numbers)).any()):
        return cells, numbers
    cells = _cleaned(cells)
    return cells, cast(cells, kind)


def _floats(cells: pa.Array) -> pa.Array | None:
    """Return the cells as floats, or None if one is no number or would lose something."""
    cells, floats = _as_numbers(cells, pa.float64())
    if floats is None:
        return None
    magnitudes = np.abs(to_numpy(floats))
    digits = _digits(cells)
    # Matching only the risky cells saves 36% on "make wide.csv to parquet".
    rows = np.flatnonzero(_could_be_unsafe(cells, digits, magnitudes) & (digits.length > 1))
    risky = take(cells, rows)
    overflows = np.isinf(magnitudes[rows]) & matches(risky, r"\d")
    underflows = (magnitudes[rows] == 0) & matches(risky, r"^[^eE]*[1-9]")
    loses_something = overflows | underflows | matches(risky, _TOO_PRECISE)
    return floats if (matches(risky, _SAFE_FLOAT) & ~loses_something).all() else None


def _could_be_unsafe(cells: pa.Array, digits: _Digits, magnitudes: Array) -> Array:
    """Return a mask of the cells that need the slow patterns: long, large, with a letter or an odd first byte."""
    is_risky = digits.length > _SAFE_LENGTH
    is_risky |= ~(magnitudes < _SAFE_MAGNITUDE)  # This is also true of NaN.
    is_risky |= digits.first == ord("+")
    zeros = np.flatnonzero(digits.first == ord("0"))
    is_risky[zeros[_bytes_at(cells, digits.starts[zeros] + 1) != ord(".")]] = True
    if used_bytes(cells).max(initial=0) > ord("9"):
        is_risky[cells_holding(cells, used_bytes(cells) > ord("9"))] = True
    return is_risky


def _comma_floats(cells: pa.Array) -> pa.Array | None:
    if (used_bytes(cells) == ord(".")).any():
        return None
    return _floats(pc.replace_substring(cells, ",", "."))


def _maybe_thousands(cells: pa.Array) -> pa.Array | None:
    """Accept numbers like 1.200 as text. Beside decimal commas that is more likely 1200, and text keeps both."""
    if not all_match(_cleaned(cells), THOUSANDS):
        return None
    return _blanks_as_null(cells)


def converters(decimal_comma: bool, point_is_doubtful: bool) -> list[Converter]:
    """Return the converters to try, in order. The last gives text, and accepts every cell."""
    choices = [Converter(pa.string(), _no_values), Converter(pa.int64(), partial(integers, kind=pa.int64()))]
    if point_is_doubtful:
        choices.append(Converter(pa.string(), _maybe_thousands))
    choices.append(Converter(pa.float64(), _floats))
    choices.append(Converter(pa.uint64(), partial(integers, kind=pa.uint64())))
    if decimal_comma:
        choices.append(Converter(pa.float64(), _comma_floats))
    choices.append(Converter(pa.bool_(), _booleans))
    choices.append(Converter(pa.string(), _blanks_as_null))
    return choices


def first_fit(cells: pa.Array, choices: list[Converter], start: int = 0) -> int:
    """Return the index of the first converter, from `start` on, that accepts all cells."""
    place = start
    while choices[place].convert(cells) is None:
        place += 1
    return place


def typed(cells: pa.Array, decimal_comma: bool = False) -> pa.Array:
    """Convert the cells to the first type that fits them all."""
    attempts = (converter.convert(cells) for converter in converters(decimal_comma, decimal_comma))
    return next(values for values in attempts if values is not None)


def merges_as_numbers(distinct: pa.Array) -> bool:
    """Return whether some of these ids, such as 1.1 and 1.10, would become one number."""
    if not pa.types.is_string(distinct.type) or not all_match(distinct, r"^-?\d*[.,]?\d*$"):
        return False
    numbers = typed(pc.replace_substring(distinct, ",", "."))
    return len(pc.unique(numbers)) < len(distinct)
