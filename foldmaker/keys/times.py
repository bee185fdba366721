"""A time column, as instants or as plain numbers."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array, to_numpy
from foldmaker.keys.column import Column
from foldmaker.keys.dates import dates_in_format, guessed_dates
from foldmaker.keys.numbers import as_numbers
from foldmaker.keys.spans import Span, read_span
from foldmaker.messages import FoldError, count, flag, quote


@dataclass(frozen=True)
class Times:
    name: str
    values: Array
    unit: str | None  # of the instants, or None for plain numbers
    gap: Span | None = None  # the least time between a training row and a validation row

    def take(self, rows: Array) -> Times:
        return replace(self, values=self.values[rows])

    def show(self, value: Any) -> str:
        if self.unit is None:
            return str(value).removesuffix(".0")
        instant = np.array(int(value)).astype(f"datetime64[{self.unit}]")
        return re.sub(r"(T00:00:00)?(\.0+)?$", "", str(instant)).replace("T", " ")

    def span(self, option: str, value: Any) -> Span | None:
        return read_span(option, value, self.name, self.unit)

    @property
    def gap_length(self) -> Fraction:
        return self.gap.length if self.gap else Fraction()

    def minus(self, time: Any, length: Fraction, up: bool = False) -> Any:
        """time - length, as the nearest value of the column's type below it, or above it."""
        if self.values.dtype.kind == "f":
            if not np.isfinite(time):
                return time
            return float(Fraction(str(time)) - length)  # in decimal, so that 0.3 - 0.1 is 0.2
        exact = int(time) - length
        rounded = math.ceil(exact) if up else math.floor(exact)
        return max(rounded, np.iinfo(self.values.dtype).min)


def read_times(column: Column, time_format: str | None, gap: Any) -> Times:
    times, missing = parse_times(column, time_format)
    if missing.any():
        raise FoldError(
            f"The time column {quote(column.name)} is blank in {count(int(missing.sum()), 'row')}, first at "
            f"{column.origin.where(int(missing.argmax()))}.\nA row without a time has no safe side: fill or remove it."
        )
    return replace(times, gap=times.span("gap", gap))


def parse_times(column: Column, time_format: str | None) -> tuple[Times, Array]:
    """The times, and a mask of the rows that have none."""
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
    if time_format:
        return dates_in_format(column, time_format)
    numbers = as_numbers(column)
    return guessed_dates(column) if numbers is None else numbers
