"""Reads numbers, also as spreadsheets show them: 1,5 or 1,000.5 or (5) or $5 or 5%."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import to_numpy, to_offsets
from foldmaker.formats.celltypes import THOUSANDS, all_match, cast, matches
from foldmaker.keys.column import Column
from foldmaker.messages import FoldError, quote

_DRESSED = r"^[(+\-\x{2212}]?\p{Sc}?\s?[\-\x{2212}]?[\d.][\d.,' \x{a0}\x{202f}eE+-]*(?:\p{Sc}|%)?[)-]?$"
_COMMA_DECIMAL = r"^[+-]?(?:\d+|[1-9]\d{0,2}(?:[. \x{a0}\x{202f}]\d{3})+)(?:,\d+)?(?:[eE][+-]?\d+)?$"
_POINT_DECIMAL = r"^[+-]?(?:\d*|[1-9]\d{0,2}(?:[, '\x{a0}\x{202f}]\d{3})+)(?:\.\d+)?(?:[eE][+-]?\d+)?$"


def as_numbers(column: Column) -> pa.Array | None:
    """The column's pool as numbers, or None if it holds anything else."""
    if not column.is_text:
        return column.pool if pa.types.is_integer(column.pool.type) or pa.types.is_floating(column.pool.type) else None
    text = column.present
    if text.null_count == len(text):
        return None
    if column.table.decimal_comma and all_match(text, THOUSANDS) and matches(text, r"\.").any():
        column.log.guesses.append(f"Read the points in {quote(column.name)} as thousands marks.")
        text = pc.replace_substring(text, ".", "")
    floats = cast(text, pa.float64())
    if floats is None and all_match(text, _DRESSED):
        text = _undressed(text)
        if (floats := cast(text, pa.float64())) is None and (text := _without_marks(text, column)) is not None:
            floats = cast(text, pa.float64())
    if floats is not None and (np.abs(to_numpy(floats)) >= 2**53).any() and not matches(text, "[.a-zA-Z]").any():
        return cast(text, pa.int64()) or cast(text, pa.uint64())  # a double would merge long integers
    return floats


def _undressed(text: pa.Array) -> pa.Array:
    """With a plain minus, and without a unit if all values have the same one."""
    if np.isin(to_offsets(text)[0], np.frombuffer(b"0123456789,. ", np.uint8)).all():
        return text
    text = pc.replace_substring_regex(pc.replace_substring(text, "\u2212", "-"), r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    units = pc.unique(pc.replace_substring_regex(text.drop_null(), r"[^\p{Sc}%]+", ""))
    return pc.replace_substring_regex(text, r"[\s\x{a0}]?[\p{Sc}%]\s?", "") if len(units) == 1 else text


def _without_marks(text: pa.Array, column: Column) -> pa.Array | None:
    comma, point = all_match(text, _COMMA_DECIMAL), all_match(text, _POINT_DECIMAL)
    has_comma, guesses = matches(text, ",").any(), column.log.guesses
    if not (comma or point) or (not has_comma and len(pc.unique(text)) <= 20):
        return None
    if comma and point and has_comma and not column.table.decimal_comma:
        # Where every value has one comma, both readings give the same order and the same folds.
        if not all_match(text, r"^[^,]*,\d+$"):
            raise FoldError(
                f"The column {quote(column.name)} has {column.example(matches(text, ','))}, where the comma could "
                "be a decimal comma or a thousands mark.\nSave its numbers with a decimal point and no marks."
            )
    elif comma and has_comma:
        guesses.append(f"Read the commas in {quote(column.name)} as decimal commas.")
        return pc.replace_substring(pc.replace_substring_regex(text, r"[^\d,eE+-]", ""), ",", ".")
    guesses.append(f"Read the marks in the numbers of {quote(column.name)} as thousands marks.")
    return pc.replace_substring_regex(text, r"[^\d.eE+-]", "")
