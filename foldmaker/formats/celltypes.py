"""Gives CSV cells a type, but only one that loses nothing."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, nullify, take, texts, to_arrow, to_numpy, to_offsets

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


def is_text(kind: pa.DataType) -> bool:
    """Whether a type holds text or bytes."""
    return str(kind).partition("[")[0] in _TEXT_TYPES


def is_in(cells: pa.Array, values: tuple[str, ...]) -> Array:
    return to_numpy(pc.is_in(cells, value_set=texts(values)))


def matches(cells: pa.Array, pattern: str) -> Array:
    return to_numpy(pc.match_substring_regex(cells, pattern), False)


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Whether every value matches. Most columns that do not show it in their first few."""
    return all(matches(part.drop_null(), pattern).all() for part in (cells[:32], cells))


def cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cast, or None if a value refuses. A failing cast is slow, so a few values go first."""
    try:
        cells[:16].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _bytes_at(cells: pa.Array, positions: Array) -> Array:
    data = to_offsets(cells)[0]
    return data.take(positions, mode="clip") if len(data) else np.zeros(len(positions), np.uint8)


def _blanks_as_null(cells: pa.Array) -> pa.Array:
    return nullify(cells, np.diff(to_offsets(cells)[1]) == 0)


def _tidy(cells: pa.Array) -> pa.Array:
    """Without outer spaces, and with nulls for missing values. Most cells show by their ends that they need neither."""
    offsets = to_offsets(cells)[1]
    first, last = _bytes_at(cells, offsets[:-1]), _bytes_at(cells, offsets[1:] - 1)
    if ((first | 32) == ord("n")).any() or (first <= 32).any() or (last <= 32).any():
        cells = pc.ascii_trim_whitespace(cells)
        return nullify(cells, is_in(cells, MISSING))
    return _blanks_as_null(cells)


def _digits(cells: pa.Array) -> tuple[Array, Array, Array]:
    """The first two bytes and the length of each cell, after any minus."""
    offsets = to_offsets(cells)[1]
    starts = offsets[:-1] + (_bytes_at(cells, offsets[:-1]) == ord("-"))
    return _bytes_at(cells, starts), _bytes_at(cells, starts + 1), offsets[1:] - starts


def _no_values(cells: pa.Array) -> pa.Array | None:
    """A column of nothing but NA is text: it may be Namibia."""
    return _blanks_as_null(cells) if _tidy(cells).null_count == len(cells) else None


def _booleans(cells: pa.Array) -> pa.Array | None:
    cells = _tidy(cells)
    true, false = is_in(cells, ("True", "true", "TRUE")), is_in(cells, ("False", "false", "FALSE"))
    return to_arrow(true, true | false) if (true | false).sum() + cells.null_count == len(cells) else None


def integers(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    if len(cells) > 64 and integers(cells[:64], kind) is None:
        return None
    cells = _tidy(cells)
    first, _, length = _digits(cells)
    return None if (((first == ord("0")) & (length > 1)) | (first == ord("+"))).any() else cast(cells, kind)


def _floats(cells: pa.Array) -> pa.Array | None:
    cells = _tidy(cells)
    if (floats := cast(cells, pa.float64())) is None:
        return None
    values = np.abs(to_numpy(floats))
    first, second, length = _digits(cells)
    data, offsets = to_offsets(cells)
    # Regular expressions are slow, so only the cells that could be unsafe meet them.
    odd = (length > 19) | ~(values < 1e15) | (first == ord("+")) | ((first == ord("0")) & (second != ord(".")))
    letters = np.flatnonzero(data[offsets[0] : offsets[-1]] > ord("9")) + offsets[0]
    odd[np.searchsorted(offsets, letters, "right") - 1] = True
    rows = np.flatnonzero(odd & (length > 1))
    suspects, values = take(cells, rows), values[rows]
    lost = (np.isinf(values) & matches(suspects, r"\d")) | ((values == 0) & matches(suspects, r"^[^eE]*[1-9]"))
    safe = matches(suspects, _SAFE_FLOAT) & ~matches(suspects, _TOO_PRECISE) & ~lost
    return floats if safe.all() else None


def _comma_floats(cells: pa.Array) -> pa.Array | None:
    data, offsets = to_offsets(cells)
    has_point = (data[offsets[0] : offsets[-1]] == ord(".")).any()
    return None if has_point else _floats(pc.replace_substring(cells, ",", "."))


def _maybe_thousands(cells: pa.Array) -> pa.Array | None:
    """Beside decimal commas, 1.200 is more likely 1200 than 1.2. As text it loses neither reading."""
    return _blanks_as_null(cells) if all_match(_tidy(cells), THOUSANDS) else None


Kind = tuple[pa.DataType, Callable[[pa.Array], pa.Array | None]]


def kinds(decimal_comma: bool, point_is_doubtful: bool) -> list[Kind]:
    """The types to try, in order, each with a converter that returns None if a cell does not fit."""
    return [
        (pa.string(), _no_values),
        (pa.int64(), lambda cells: integers(cells, pa.int64())),
        *[(pa.string(), _maybe_thousands)] * point_is_doubtful,
        (pa.float64(), _floats),
        (pa.uint64(), lambda cells: integers(cells, pa.uint64())),
        *[(pa.float64(), _comma_floats)] * decimal_comma,
        (pa.bool_(), _booleans),
        (pa.string(), _blanks_as_null),
    ]


def first_fit(cells: pa.Array, choices: list[Kind], start: int = 0) -> int:
    return next(at for at in range(start, len(choices)) if choices[at][1](cells) is not None)


def typed(cells: pa.Array, decimal_comma: bool = False) -> pa.Array:
    """The cells in the first type that fits them all."""
    return next(values for _, convert in kinds(decimal_comma, decimal_comma) if (values := convert(cells)) is not None)


def merges_as_numbers(distinct: pa.Array) -> bool:
    """Whether some of these ids, such as 1.1 and 1.10, would become one number."""
    if not pa.types.is_string(distinct.type) or not all_match(distinct, r"^-?\d*[.,]?\d*$"):
        return False
    return len(pc.unique(typed(pc.replace_substring(distinct, ",", ".")))) < len(distinct)
