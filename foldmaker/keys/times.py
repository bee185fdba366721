"""A --time column as instants or numbers, and the durations that go with it."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, to_numpy
from foldmaker.formats.celltypes import cast, matches
from foldmaker.keys.column import Column
from foldmaker.keys.numbers import as_numbers
from foldmaker.messages import FoldError, count, quote
from foldmaker.options import flag

_SECOND = 10**9
_NANOSECONDS = {
    name: size
    for size, names in {
        1: "ns",
        10**3: "us",
        10**6: "ms",
        _SECOND: "s S sec secs second seconds",
        60 * _SECOND: "m min mins minute minutes",
        3600 * _SECOND: "h H hr hrs hour hours",
        86400 * _SECOND: "d D day days",
        7 * 86400 * _SECOND: "w W week weeks",
    }.items()
    for name in names.split()
}
_TERM = r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*"
_OFFSET = r"\d:\d\d(?::\d\d)?(?:\.\d+)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True)
class Times:
    name: str
    values: Array
    unit: str | None  # of the instants, or None for plain numbers

    def take(self, rows: Array) -> Times:
        return replace(self, values=self.values[rows])

    def show(self, value: Any) -> str:
        if self.unit is None:
            return str(value)
        instant = np.array(int(value)).astype(f"datetime64[{self.unit}]")
        return re.sub(r"(T00:00:00)?(\.0+)?$", "", str(instant)).replace("T", " ")

    def length(self, option: str, value: Any) -> Fraction | None:
        """A --gap or --window in the column's own unit."""
        if value is None:
            return None
        number = None
        with suppress(ValueError, ZeroDivisionError):
            number = Fraction(str(value))
        if self.unit is None or number == 0:
            length = number
        elif (isinstance(value, np.timedelta64) and np.can_cast(value.dtype, "m8[ns]", "same_kind")) or hasattr(
            value, "total_seconds"
        ):
            nanoseconds = np.timedelta64(getattr(value, "asm8", value), "ns").astype(np.int64)
            length = Fraction(int(nanoseconds), _NANOSECONDS[self.unit])
        else:
            terms = re.findall(_TERM, str(value)) if re.fullmatch(f"(?:{_TERM})+", str(value)) else [("", "")]
            known = all(unit in _NANOSECONDS for _, unit in terms)
            length = (
                sum(Fraction(n) * _NANOSECONDS[u] for n, u in terms) / Fraction(_NANOSECONDS[self.unit])
                if known
                else None
            )
        if length is None or length < 0:
            wanted = "dates, so give a duration such as 7d, 12h or 30min" if self.unit else "numbers, so give a number"
            raise FoldError(
                f"{flag(option)} cannot be {quote(value)}: --time {quote(self.name)} holds {wanted}, 0 or more."
            )
        return length

    def minus(self, time: Any, length: Fraction, up: bool = False) -> Any:
        """time - length, as the nearest value of the column's type below it, or above it."""
        if self.values.dtype.kind == "f":  # in decimal, so that 0.3 - 0.1 is 0.2
            return float(Fraction(str(time)) - length) if np.isfinite(time) else time
        exact = int(time) - length
        return max(-(-exact // 1) if up else exact // 1, np.iinfo(self.values.dtype).min)


class AmbiguousDates(FoldError):
    """Day and month could be either way round."""

    likely_format = ""


def read_times(column: Column, time_format: str | None) -> Times:
    times, missing = parse_times(column, time_format)
    if missing.any():
        raise FoldError(
            f"--time {quote(column.name)} is blank in {count(int(missing.sum()), 'row')}, first at "
            f"{column.table.where(int(missing.argmax()))}.\nA row without a time has no safe side: fill or remove it."
        )
    return times


def parse_times(column: Column, time_format: str | None) -> tuple[Times, Array]:
    """The times, and a mask of the rows that have none."""
    pool = column.pool
    if pa.types.is_timestamp(pool.type) or pa.types.is_date(pool.type) or pa.types.is_duration(pool.type):
        if time_format:
            raise FoldError(f"--time-format would do nothing: --time {quote(column.name)} already holds dates.")
        pool = pool.cast(pa.timestamp("s")) if pa.types.is_date(pool.type) else pool
    elif column.is_nested or not (column.is_text or as_numbers(column) is not None):
        raise FoldError(f"--time needs dates or numbers, but {quote(column.name)} holds {quote(pool.type)}.")
    elif time_format:
        pool = _formatted(column, time_format)
    elif (pool := as_numbers(column)) is None:
        pool = _dates(column)
    unit = getattr(pool.type, "unit", None)
    values = to_numpy(pool.cast(pa.int64()) if unit or pa.types.is_signed_integer(pool.type) else pool)
    missing = to_numpy(pool.is_null()) | (values != values)
    if column.index is not None:
        values, missing = np.append(values, values.dtype.type(0))[column.index], np.append(missing, True)[column.index]
    return Times(column.name, values, unit), missing


def _dates(column: Column) -> pa.Array:
    text = column.present
    for kind in (pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")):
        if (instants := cast(text, kind)) is not None:
            return instants
    zoned, valid = matches(text, _OFFSET), to_numpy(text.is_valid())
    if zoned.any() and (valid & ~zoned).any():
        raise FoldError(
            f"--time {quote(column.name)} mixes times with an offset ({column.example(zoned)}) and without "
            f"({column.example(valid & ~zoned)}).\nGive every time an offset, or none."
        )
    readings = {form: _parsed(text, form) for form in _likely_formats(text.drop_null()[0].as_py())}
    fitting = {form: instants for form, instants in readings.items() if instants.null_count == text.null_count}
    if not fitting:
        best = min(readings.values(), key=lambda instants: instants.null_count)
        raise FoldError(
            f"--time {quote(column.name)} has {column.example(valid & to_numpy(best.is_null()))}, which is not a "
            "date like the others, or a number.\nMend it, or give the format, such as --time-format '%d/%m/%y'."
        )
    (form, instants), *others = fitting.items()
    for other, rival in others:
        if (differs := to_numpy(instants.cast(pa.int64())) != to_numpy(rival.cast(pa.int64()))).any():
            doubt = AmbiguousDates(
                f"--time {quote(column.name)} is ambiguous: in {column.example(differs)}, day and month could be "
                f"either way round.\nPass --time-format '{form}' or --time-format '{other}'."
            )
            # Monthly data read the wrong way round falls in the first twelve days of each January.
            months = [len(pc.unique(pc.month(reading))) for reading in (instants, rival)]
            doubt.likely_format = form if months[0] >= months[1] else other
            raise doubt
    column.log.guesses.append(f"Read {quote(column.name)} as dates in the format {quote(form)}.")
    return instants


def _likely_formats(first: str) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when it cannot honour dayfirst
        guesses = [guess_datetime_format(first, dayfirst=day) for day in (False, True)]
    forms = [form for form in guesses if form and not re.match(r"%Y.?%d", form)]
    # A guess from one value cannot tell May from a short month name, or 12 hours from 24.
    forms += [form.replace("%B", "%b") for form in forms]
    if clock := re.fullmatch(r"(?i)(.*\S)\s+\d+(:\d\d)(:\d\d)?(\s*)[AP]M", first):
        forms += [f"{form} %I:%M{':%S' * bool(clock[3])}{clock[4]}%p" for form in _likely_formats(clock[1])[:-1]]
    return [*dict.fromkeys(forms), "ISO8601"]


def _parsed(text: pa.Array, form: str) -> pa.Array:
    import pandas as pd

    instants = pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc=True)
    return pa.array(instants).cast(pa.timestamp("us", "UTC"), safe=False)


def _formatted(column: Column, form: str) -> pa.Array:
    text = column.present if column.is_text else column.pool.cast(pa.string())
    try:
        instants = _parsed(text, form)
    except (ValueError, re.error) as error:
        raise FoldError(f"--time-format {quote(form)} is not a strptime format: {error}") from None
    if (wrong := to_numpy(instants.is_null()) & to_numpy(text.is_valid())).any():
        raise FoldError(
            f"--time-format {quote(form)} does not fit {column.example(wrong)} in {quote(column.name)}.\n"
            "Mend the value or the format."
        )
    return instants
