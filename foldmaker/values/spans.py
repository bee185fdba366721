"""Lengths of time, as an option gives them."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from foldmaker.util.messages import FoldError, flag, quote

_SECOND = 10**9
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_SPELLINGS = {
    1: "ns",
    10**3: "us",
    10**6: "ms",
    _SECOND: "s S sec secs second seconds",
    _MINUTE: "m min mins minute minutes",
    _HOUR: "h H hr hrs hour hours",
    _DAY: "d D day days",
    7 * _DAY: "w W week weeks",
}
NANOSECONDS = {name: size for size, names in _SPELLINGS.items() for name in names.split()}
_MONTHS = {**dict.fromkeys(["mo", "month", "months"], 1), **dict.fromkeys(["y", "yr", "year", "years"], 12)}
_TERM = r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*+"  # Spaces are never given back, so a mismatch fails at once.
_MOST_MONTHS = 10**9  # This reaches back before any date, and NumPy can still count it.


class Span(NamedTuple):
    text: str  # as the user gave it
    length: Fraction  # in the time column's own unit
    months: int = 0  # calendar months besides, which have no fixed length

    @property
    def is_zero(self) -> bool:
        return not (self.length or self.months)

    def plus(self, other: Span | None) -> Span:
        return self if other is None else Span(self.text, self.length + other.length, self.months + other.months)

    def repeated(self, times: int) -> Span:
        return Span(self.text, self.length * times, self.months * times)


def read_span(option: str, value: Any, column: str, unit: str | None) -> Span | None:
    """Parse an option's length of time. `unit` is that of the time column, or None if it holds plain numbers."""
    if value is None:
        return None
    if unit is not None and (months := _months(value)):
        return Span(str(value), Fraction(), months)
    length = None
    with suppress(ValueError, ZeroDivisionError):
        length = Fraction(str(value))
    if unit is not None and length != 0:  # No unit is needed to say 0.
        nanoseconds = _nanoseconds(value)
        length = None if nanoseconds is None else nanoseconds / NANOSECONDS[unit]
    if length is None or length < 0:
        wanted = "dates, so give a duration such as 7d, 12h, 30min or 3mo" if unit else "numbers, so give a number"
        raise FoldError(
            f"{flag(option)} cannot be {quote(value)}: the time column {quote(column)} holds {wanted}, 0 or more."
        )
    return Span(str(value), length)


def is_span(value: Any) -> bool:
    return bool(_months(value)) or _nanoseconds(value) is not None


def _terms(value: Any) -> list[tuple[str, str]]:
    """Return the numbers and units of a text such as 1h 30min. Any other text has none."""
    return re.findall(_TERM, str(value)) if re.fullmatch(f"(?:{_TERM})+", str(value)) else []


def _months(value: Any) -> int:
    """Return the months of a span that is whole months and years, and otherwise 0."""
    terms = _terms(value)
    if not all(number.isdecimal() and unit in _MONTHS for number, unit in terms):
        return 0
    return min(sum(int(number) * _MONTHS[unit] for number, unit in terms), _MOST_MONTHS)


def _nanoseconds(value: Any) -> Fraction | None:
    is_fixed_numpy = isinstance(value, np.timedelta64) and np.can_cast(value.dtype, "m8[ns]", "same_kind")
    if is_fixed_numpy or hasattr(value, "total_seconds"):
        exact = getattr(value, "asm8", value)  # Converted directly, a pandas Timedelta would lose its nanoseconds.
        return Fraction(int(np.timedelta64(exact, "ns").astype(np.int64)))
    terms = _terms(value)
    if not terms or any(unit not in NANOSECONDS for _, unit in terms):
        return None
    return sum((Fraction(number) * NANOSECONDS[unit] for number, unit in terms), Fraction())
