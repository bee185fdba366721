"""Gives CSV cells a type, but only one that loses nothing."""

from __future__ import annotations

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


class Kind(NamedTuple):
    """A type that a column of cells may get."""

    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array | None]  # gives None if a cell does not fit


class _Digits(NamedTuple):
    """The start, the first byte and the length of each cell, after any minus."""

    starts: Array
    first: Array
    length: Array


def is_text(kind: pa.DataType) -> bool:
    """Whether a type holds text or bytes."""
    return str(kind).partition("[")[0] in _TEXT_TYPES


def is_in(cells: pa.Array, values: tuple[str, ...]) -> Array:
    return to_numpy(pc.is_in(cells, value_set=texts(values)))


def matches(cells: pa.Array, pattern: str) -> Array:
    return to_numpy(pc.match_substring_regex(cells, pattern), False)


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Whether every value that is not null matches."""
    if not matches(cells[:_MATCH_PROBE].drop_null(), pattern).all():
        return False
    return bool(matches(cells.drop_null(), pattern).all())


def cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cast, or None if a value refuses. A failing cast is slow, so a few values go first."""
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


def _tidy(cells: pa.Array) -> pa.Array:
    """The cells without outer spaces, and with nulls for missing values."""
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
    """A column of nothing but NA is text: it may be Namibia."""
    if _tidy(cells).null_count < len(cells):
        return None
    return _blanks_as_null(cells)


def _booleans(cells: pa.Array) -> pa.Array | None:
    cells = _tidy(cells)
    is_true = is_in(cells, ("True", "true", "TRUE"))
    is_boolean = is_true | is_in(cells, ("False", "false", "FALSE"))
    if is_boolean.sum() + cells.null_count != len(cells):
        return None
    return to_arrow(is_true, valid=is_boolean)


def integers(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as integers, or None if one is no integer or would lose a leading zero or plus."""
    if len(cells) > _INTEGER_PROBE and integers(cells[:_INTEGER_PROBE], kind) is None:
        return None
    cells, numbers = _as_numbers(cells, kind)
    if numbers is None:
        return None
    digits = _digits(cells)
    has_leading_zero = (digits.first == ord("0")) & (digits.length > 1)
    return None if (has_leading_zero | (digits.first == ord("+"))).any() else numbers


def _as_numbers(cells: pa.Array, kind: pa.DataType) -> tuple[pa.Array, pa.Array | None]:
    """The tidy cells, and their numbers if all have one. Arrow refuses spaces and NA, but takes nan for a number."""
    # Tidying only after a refusal saves 14% on "make tall.csv to parquet".
    cells = _blanks_as_null(cells)
    numbers = cast(cells, kind)
    if numbers is not None and not (kind == pa.float64() and np.isnan(to_numpy(numbers)).any()):
        return cells, numbers
    cells = _tidy(cells)
    return cells, cast(cells, kind)


def _floats(cells: pa.Array) -> pa.Array | None:
    cells, floats = _as_numbers(cells, pa.float64())
    if floats is None:
        return None
    magnitudes = np.abs(to_numpy(floats))
    digits = _digits(cells)
    # Matching only the suspects saves 36% on "make wide.csv to parquet".
    rows = np.flatnonzero(_could_be_unsafe(cells, digits, magnitudes) & (digits.length > 1))
    risky = take(cells, rows)
    overflows = np.isinf(magnitudes[rows]) & matches(risky, r"\d")
    underflows = (magnitudes[rows] == 0) & matches(risky, r"^[^eE]*[1-9]")
    loses_something = overflows | underflows | matches(risky, _TOO_PRECISE)
    return floats if (matches(risky, _SAFE_FLOAT) & ~loses_something).all() else None


def _could_be_unsafe(cells: pa.Array, digits: _Digits, magnitudes: Array) -> Array:
    """Regular expressions are slow, so only cells that are long, large, oddly begun or hold a letter meet them."""
    is_suspect = digits.length > _SAFE_LENGTH
    is_suspect |= ~(magnitudes < _SAFE_MAGNITUDE)  # This is also true of NaN.
    is_suspect |= digits.first == ord("+")
    zeros = np.flatnonzero(digits.first == ord("0"))
    is_suspect[zeros[_bytes_at(cells, digits.starts[zeros] + 1) != ord(".")]] = True
    if used_bytes(cells).max(initial=0) > ord("9"):
        is_suspect[cells_holding(cells, used_bytes(cells) > ord("9"))] = True
    return is_suspect


def _comma_floats(cells: pa.Array) -> pa.Array | None:
    if (used_bytes(cells) == ord(".")).any():
        return None
    return _floats(pc.replace_substring(cells, ",", "."))


def _maybe_thousands(cells: pa.Array) -> pa.Array | None:
    """Beside decimal commas, 1.200 is more likely 1200 than 1.2. As text it loses neither reading."""
    if not all_match(_tidy(cells), THOUSANDS):
        return None
    return _blanks_as_null(cells)


def kinds(decimal_comma: bool, point_is_doubtful: bool) -> list[Kind]:
    """The kinds to try, in order. The last is text, which every cell fits."""
    choices = [Kind(pa.string(), _no_values), Kind(pa.int64(), partial(integers, kind=pa.int64()))]
    if point_is_doubtful:
        choices.append(Kind(pa.string(), _maybe_thousands))
    choices.append(Kind(pa.float64(), _floats))
    choices.append(Kind(pa.uint64(), partial(integers, kind=pa.uint64())))
    if decimal_comma:
        choices.append(Kind(pa.float64(), _comma_floats))
    choices.append(Kind(pa.bool_(), _booleans))
    choices.append(Kind(pa.string(), _blanks_as_null))
    return choices


def first_fit(cells: pa.Array, choices: list[Kind], start: int = 0) -> int:
    """The place of the first of the choices, from `start` on, that all cells fit."""
    place = start
    while choices[place].convert(cells) is None:
        place += 1
    return place


def typed(cells: pa.Array, decimal_comma: bool = False) -> pa.Array:
    """The cells in the first type that fits them all."""
    attempts = (kind.convert(cells) for kind in kinds(decimal_comma, decimal_comma))
    return next(values for values in attempts if values is not None)


def merges_as_numbers(distinct: pa.Array) -> bool:
    """Whether some of these ids, such as 1.1 and 1.10, would become one number."""
    if not pa.types.is_string(distinct.type) or not all_match(distinct, r"^-?\d*[.,]?\d*$"):
        return False
    numbers = typed(pc.replace_substring(distinct, ",", "."))
    return len(pc.unique(numbers)) < len(distinct)
