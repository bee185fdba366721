"""Reads a column that could be a time, and spells lengths of it as options take them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldmaker.audit.hints.names import is_id_name
from foldmaker.keys.times import Times, parse_times
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError
from foldmaker.values.column import Column
from foldmaker.values.months import monthly_dates
from foldmaker.values.spans import NANOSECONDS

_FIRST_YEAR = 1800
_LAST_YEAR = 2100
_DIGIT_FORMATS = {"%Y%m%d": 10_000, "%Y%m": 100}  # for dates written as numbers, with what the year is multiplied by
_DAYS_A_MONTH = 365.25 / 12
_MONTH_JITTER = 4  # days
_FINE_ENOUGH = 20  # A length is rounded to a unit if it has this many of them.
_TIME_NAME = re.compile(r"(?i)^t$|(?<![a-z])(?:time|date|year|month|week|day|hour|period|quarter|wave|step)")


@dataclass(frozen=True)
class Clock:
    """A column of dates or numbers."""

    keywords: dict[str, Any]
    times: Times
    is_known: Array
    is_calendar: bool  # whether it holds dates or years

    @cached_property
    def steps(self) -> Array:
        """The distances between its distinct values."""
        return np.diff(np.unique(self.times.values[self.is_known])).astype(float)

    @property
    def is_regular(self) -> bool:
        return bool(np.isclose(self.steps, np.median(self.steps), rtol=0.02).mean() > 0.5)

    @property
    def name_rank(self) -> int:
        """1 if it is named like a time, -1 if like an id, and otherwise 0. This only ranks what the values allow."""
        return 1 if _TIME_NAME.search(self.times.name) else -is_id_name(self.times.name)

    @property
    def is_row_id(self) -> bool:
        is_unique = len(self.steps) + 1 == np.count_nonzero(self.is_known)
        is_serial = self.name_rank < 0 or (self.name_rank == 0 and self.is_regular)
        return bool(is_unique and is_serial and not self.is_calendar)

    def spelled(self, length: float) -> str | float:
        """Return a length of this time as an option takes it, such as 3mo, 14d or a plain number."""
        unit = self.times.unit
        if unit is None:
            return int(length) if length.is_integer() else float(f"{length:.6g}")
        day = NANOSECONDS["d"] // NANOSECONDS[unit]
        months = round(length / day / _DAYS_A_MONTH)
        is_whole_months = months and abs(length / day - months * _DAYS_A_MONTH) < _MONTH_JITTER
        if is_whole_months and len(monthly_dates(self.times.values[self.is_known], day)):
            return f"{months}mo"
        for name in ("d", "h", "min", "s", "ms", "us", "ns"):
            amount = length * NANOSECONDS[unit] / NANOSECONDS[name]
            if amount >= _FINE_ENOUGH or amount.is_integer():
                break
        return f"{round(amount)}{name}"


def read_clock(column: Column, time_format: str | None) -> Clock | None:
    """Read a column as `make` would read a time. Return None unless it holds dates or numbers."""
    try:
        times, missing = parse_times(column, time_format)
    except FoldError:
        return None
    is_known = ~missing & np.isfinite(times.values)
    if not is_known.any():
        return None
    first, last = times.values[is_known].min(), times.values[is_known].max()
    for digits, scale in _DIGIT_FORMATS.items():
        could_be_dates = times.unit is None and _FIRST_YEAR * scale <= first <= last < _LAST_YEAR * scale
        if could_be_dates and (clock := read_clock(column, digits)):
            return clock
    keywords = {"time": column.name} | ({"time_format": time_format} if time_format else {})
    return Clock(keywords, times, is_known, times.unit is not None or _FIRST_YEAR <= first <= last < _LAST_YEAR)
