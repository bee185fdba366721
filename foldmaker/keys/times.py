"""A time column, as instants or as plain numbers."""

import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, to_numpy
from foldmaker.util.messages import FoldError, count, flag, quote
from foldmaker.values.celltypes import cast
from foldmaker.values.column import Column
from foldmaker.values.dates import dates_in_format, guessed_dates
from foldmaker.values.months import monthly_dates, months_before, nearest_monthly_date
from foldmaker.values.numbers import as_numbers
from foldmaker.values.spans import NANOSECONDS, Span, read_span

_EPOCH_UNITS = ("s", "ms", "us", "ns")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Times:
    name: str
    values: Array
    unit: str | None  # of the instants, or None for plain numbers
    gap: Span | None = None  # the least time between a training row and a validation row
    ends: Array | None = None  # when each row's label ends, in the unit of `values`

    def take(self, rows: Array) -> Times:
        return replace(self, values=self.values[rows], ends=None if self.ends is None else self.ends[rows])

    def show(self, value: Any) -> str:
        if self.unit is None:
            return str(value).removesuffix(".0")
        instant = np.array(int(value)).astype(f"datetime64[{self.unit}]")
        return re.sub(r"(T00:00:00)?(\.0+)?$", "", str(instant)).replace("T", " ")

    def span(self, option: str, value: Any) -> Span | None:
        span = read_span(option, value, self.name, self.unit)
        if span and (bare := re.fullmatch(r"\s*([\d.]+)\s*m\s*", span.text)):
            steps = np.diff(np.unique(self.values))
            if len(steps) and int(np.median(steps)) > span.length:
                raise FoldError(
                    f"{flag(option, value)} is minutes, and most times of {quote(self.name)} lie further apart.\n"
                    f"Write {bare[1]}mo for months, or {bare[1]}min if minutes are meant."
                )
        return span

    def moment(self, option: str, value: Any) -> Any:
        """Parse a time that an option gives, as the first value of the column's type that is not before it."""
        try:
            if self.unit is None:
                return float(value) if self.values.dtype.kind == "f" else math.ceil(Fraction(str(value)))
            moment = datetime.fromisoformat(re.sub(r"^(\d{4}-\d\d)$", r"\1-01", str(value).strip()))
        except ValueError, TypeError:
            wanted = "dates, so give one such as 2024-10-01" if self.unit else "numbers, so give a number"
            raise FoldError(
                f"{flag(option)} cannot be {quote(value)}: the time column {quote(self.name)} holds {wanted}."
            ) from None
        microseconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
        return math.ceil(Fraction(microseconds * NANOSECONDS["us"], NANOSECONDS[self.unit]))

    @property
    def has_gap(self) -> bool:
        return self.gap is not None and not self.gap.is_zero

    def too_late(self, start: Any) -> Array:
        """Return a mask of the rows that may not train a model which is validated from `start` on."""
        late = self.values >= start
        if self.gap and self.has_gap:
            late |= self.values > self.minus(start, self.gap)
        if self.ends is not None:
            late |= self.ends >= start
        return np.asarray(late)

    def minus(self, time: Any, span: Span, up: bool = False) -> Any:
        """Return time - span, rounded down to the column's type, or else `up`."""
        if self.values.dtype.kind == "f":
            if not np.isfinite(time):
                return time
            return float(Fraction(str(time)) - span.length)  # in decimal, so that 0.3 - 0.1 is 0.2
        whole = int(time)
        if span.months:
            whole = nearest_monthly_date(
                months_before(whole, span.months, self._day_length), self._monthly_dates, self._day_length, earliest=up
            )
        exact = whole - span.length
        rounded = math.ceil(exact) if up else math.floor(exact)
        return max(rounded, np.iinfo(self.values.dtype).min)

    @property
    def _day_length(self) -> int:
        return NANOSECONDS["d"] // NANOSECONDS[self.unit or "d"]

    @cached_property
    def _monthly_dates(self) -> Array:
        return monthly_dates(self.values, self._day_length)


def read_times(column: Column, time_format: str | None, gap: Any, label_end: Column | None = None) -> Times:
    times = _without_blanks(column, time_format)
    ends = None
    if label_end is not None:
        ends = _in_unit_of(times, _without_blanks(label_end, time_format))
        if (ends < times.values).all():
            raise FoldError(
                f"Every {quote(label_end.name)} is before its row's {quote(times.name)}, so no label can end there.\n"
                f"Check that {flag('time')} and {flag('label_end')} are not swapped."
            )
    return replace(times, gap=times.span("gap", gap), ends=ends)


def _without_blanks(column: Column, time_format: str | None) -> Times:
    times, missing = parse_times(column, time_format)
    if missing.any():
        raise FoldError(
            f"The time column {quote(column.name)} is blank in {count(int(missing.sum()), 'row')}, first at "
            f"{column.origin.where(int(missing.argmax()))}.\nA row without a time has no safe side: fill or remove it."
        )
    return times


def _in_unit_of(times: Times, ends: Times) -> Array:
    """Convert `ends` to the unit of `times`. Rounding an end down does not change whether it is before a time."""
    if times.unit == ends.unit:
        return ends.values
    if times.unit is None or ends.unit is None:
        raise FoldError(f"{quote(times.name)} and {quote(ends.name)} must both hold dates, or both numbers.")
    own = NANOSECONDS[times.unit]
    other = NANOSECONDS[ends.unit]
    if own > other:
        return ends.values // (own // other)
    latest = np.iinfo(np.int64).max // (other // own)  # An open end is often written as the year 9999.
    return np.asarray(np.minimum(ends.values, latest) * (other // own))


def parse_times(column: Column, time_format: str | None) -> tuple[Times, Array]:
    """Return the times, and a mask of the rows that have none."""
    pool = _instants_or_numbers(column, time_format)
    unit = getattr(pool.type, "unit", None)
    if unit or pa.types.is_signed_integer(pool.type):
        pool = pool.cast(pa.int64())
    values = to_numpy(pool)
    missing = to_numpy(pool.is_null(nan_is_null=True))
    if column.index is not None:
        values = np.append(values, values.dtype.type(0))[column.index]
        missing = np.append(missing, True)[column.index]
    return Times(column.name, values, unit), missing


def _instants_or_numbers(column: Column, time_format: str | None) -> pa.Array:
    pool = column.pool
    if pa.types.is_timestamp(pool.type) or pa.types.is_date(pool.type) or pa.types.is_duration(pool.type):
        if time_format:
            raise FoldError(f"{flag('time_format')} would do nothing: {quote(column.name)} already holds dates.")
        return pool.cast(pa.timestamp("s")) if pa.types.is_date(pool.type) else pool
    if not column.is_text and as_numbers(column) is None:
        raise FoldError(f"{flag('time')} needs dates or numbers, but {quote(column.name)} holds {quote(pool.type)}.")
    if time_format in _EPOCH_UNITS:
        return _since_epoch(column, time_format)
    if time_format:
        return dates_in_format(column, time_format)
    numbers = as_numbers(column)
    return guessed_dates(column) if numbers is None else numbers


def _since_epoch(column: Column, unit: str) -> pa.Array:
    numbers = as_numbers(column)
    if numbers is not None and pa.types.is_floating(numbers.type):
        finer = "ns" if unit in ("us", "ns") else "us"  # Instants are whole numbers, so fractions need a finer unit.
        scaled = pc.multiply(numbers.cast(pa.float64()), NANOSECONDS[unit] // NANOSECONDS[finer])
        numbers = pc.round(pc.if_else(pc.is_nan(scaled), None, scaled))
        unit = finer
    whole = None if numbers is None else cast(numbers, pa.int64())
    if whole is None:
        raise FoldError(f"{flag('time_format')} says that {quote(column.name)} holds epoch times, but it does not.")
    return whole.cast(pa.timestamp(unit))
