"""Reads numbers, also as spreadsheets show them: 1,5 or 1,000.5 or (5) or $5 or 5%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import to_numpy, to_offsets
from foldmaker.util.messages import FoldError, quote
from foldmaker.values.celltypes import THOUSANDS, all_match, cast, matches
from foldmaker.values.column import Column

# Digits and marks, perhaps with a sign, brackets, a currency or a percent sign around them.
_FORMATTED = r"^[(+\-\x{2212}]?\p{Sc}?\s?[\-\x{2212}]?[\d.][\d.,' \x{a0}\x{202f}eE+-]*(?:\p{Sc}|%)?[)-]?$"
_COMMA_DECIMAL = r"^[+-]?(?:\d+|[1-9]\d{0,2}(?:[. \x{a0}\x{202f}]\d{3})+)(?:,\d+)?(?:[eE][+-]?\d+)?$"
_POINT_DECIMAL = r"^[+-]?(?:\d*|[1-9]\d{0,2}(?:[, '\x{a0}\x{202f}]\d{3})+)(?:\.\d+)?(?:[eE][+-]?\d+)?$"
_BARE_BYTES = np.frombuffer(b"0123456789,. ", np.uint8)
_MOST_CODES = 20  # So few values such as "1 200" are more likely codes than numbers.
_EXACT_IN_DOUBLES = 2**53  # From here on, neighbouring integers may become the same double.


def as_numbers(column: Column, may_guess: bool = True) -> pa.Array | None:
    """Return the pool as numbers, or None if it holds anything else. `may_guess` lets a doubtful 1,234 be 1234."""
    if not column.is_text:
        is_numeric = pa.types.is_integer(column.pool.type) or pa.types.is_floating(column.pool.type)
        return column.pool if is_numeric else None
    text = column.present
    if text.null_count == len(text):
        return None
    if column.origin.decimal_comma and all_match(text, THOUSANDS) and matches(text, r"\.").any():
        column.log.guesses.append(f"Read the points in {quote(column.name)} as thousands marks.")
        text = pc.replace_substring(text, ".", "")
    numbers = _parsed(text)
    if numbers is not None or not all_match(text, _FORMATTED):
        return numbers
    text = _without_units(text)
    numbers = _parsed(text)
    if numbers is not None:
        return numbers
    text = _without_separators(text, column, may_guess)
    return None if text is None else _parsed(text)


def _parsed(text: pa.Array) -> pa.Array | None:
    """Parse doubles, or integers if they are so long that doubles would merge them. Return None on failure."""
    floats = cast(text, pa.float64())
    if floats is None:
        return None
    are_long = (np.abs(to_numpy(floats)) >= _EXACT_IN_DOUBLES).any()
    if are_long and not matches(text, "[.a-zA-Z]").any():
        return cast(text, pa.int64()) or cast(text, pa.uint64())
    return floats


def _without_units(text: pa.Array) -> pa.Array:
    """Normalize the minus sign, and remove a currency or percent sign if all values have the same one."""
    if np.isin(to_offsets(text)[0], _BARE_BYTES).all():
        return text
    text = pc.replace_substring(text, "\u2212", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    units = pc.unique(pc.replace_substring_regex(text.drop_null(), r"[^\p{Sc}%]+", ""))
    if len(units) > 1:
        return text
    return pc.replace_substring_regex(text, r"[\s\x{a0}]?[\p{Sc}%]\s?", "")


def _without_separators(text: pa.Array, column: Column, may_guess: bool) -> pa.Array | None:
    """Remove thousands marks and use a decimal point. Return None if neither convention fits every value."""
    has_comma = matches(text, ",").any()
    fits_comma = all_match(text, _COMMA_DECIMAL)
    fits_point = all_match(text, _POINT_DECIMAL)
    if not (fits_comma or fits_point) or (not has_comma and len(pc.unique(text)) <= _MOST_CODES):
        return None
    if has_comma and fits_comma and (column.origin.decimal_comma or not fits_point):
        column.log.guesses.append(f"Read the commas in {quote(column.name)} as decimal commas.")
        return pc.replace_substring(pc.replace_substring_regex(text, r"[^\d,eE+-]", ""), ",", ".")
    # Where every value has one comma, both readings give the same order and the same folds.
    is_doubtful = has_comma and fits_comma and not all_match(text, r"^[^,]*,\d+$")
    if is_doubtful and (not may_guess or column.origin.shows_decimal_commas()):
        raise FoldError(
            f"The column {quote(column.name)} has {column.example(matches(text, ','))}, where the comma could "
            "be a decimal comma or a thousands mark.\nSave its numbers with a decimal point and no marks."
        )
    column.log.guesses.append(f"Read the marks in the numbers of {quote(column.name)} as thousands marks.")
    return pc.replace_substring_regex(text, r"[^\d.eE+-]", "")


def has_decimal_commas(text: pa.Array) -> bool:
    """Return whether these are numbers whose commas can only be decimal, as in 1,5."""
    return all_match(text, _COMMA_DECIMAL) and bool((matches(text, ",") & ~matches(text, _POINT_DECIMAL)).any())
