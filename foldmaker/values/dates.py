"""Reads text as dates. A format is guessed only where a single reading fits every value."""

import re
import warnings

import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy from pandas.tseries.api import guess_datetime_format

from foldmaker.util.arrays import to_numpy
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.values.celltypes import cast, matches
from foldmaker.values.column import Column
from foldmaker.values.zones import as_string

_OFFSET = r"\d:\d\d(?::\d\d)?(?:\.\d+)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_TWELVE_HOURS = re.compile(r"(?i)(?P<date>.*\S)\s+\d+:\d\d(?P<seconds>:\d\d)?(?P<space>\s*)[AP]M")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_MONTH_YEAR = rf"(?i)^{_MONTH}[-\s.,/_]*(\d{{4}})$"
_YEAR_MONTH = rf"(?i)^(\d{{4}})[-\s.,/_]*{_MONTH}\.?$"
_NAMED_MONTHS = "%b %Y"
_ISO_TYPES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]


class AmbiguousDates(FoldError):
    """Day and month could be either way round."""

    likely_format = ""


def guessed_dates(column: Column) -> pa.Array:
    """Parse the pool as timestamps. Raise if no format fits every value, or if two that fit disagree."""
    text = column.present
    for kind in _ISO_TYPES:  # Arrow reads these without pandas.
        instants = cast(text, kind)
        if instants is not None:
            return instants
    _refuse_mixed_offsets(column)
    first = text.drop_null()[:1]
    formats = [*_likely_formats(first[0].as_py()), "ISO8601"]
    readings = {form: _to_timestamps(text, form) for form in formats}
    if matches(first, f"{_MONTH_YEAR}|{_YEAR_MONTH}").any():
        months = pc.replace_substring_regex(text, _MONTH_YEAR, r"\1 \2")  # January-2018 or Sept. 2018
        months = pc.replace_substring_regex(months, _YEAR_MONTH, r"\2 \1")  # 2018 MAR
        readings[_NAMED_MONTHS] = _to_timestamps(months, _NAMED_MONTHS)
        if readings[_NAMED_MONTHS].null_count == text.null_count:
            column.log.guesses.append(f"Read {quote(column.name)} as months.")
            return readings[_NAMED_MONTHS]
    fitting = [form for form, instants in readings.items() if instants.null_count == text.null_count]
    if not fitting:
        best = min(readings.values(), key=lambda instants: instants.null_count)
        unread = to_numpy(text.is_valid()) & to_numpy(best.is_null())
        raise FoldError(
            f"The time column {quote(column.name)} has {column.example(unread)}, which is not a date like the others, "
            f"or a number.\nMend it, or give the format, such as {flag('time_format', '%d/%m/%y')}."
        )
    for other in fitting[1:]:
        _refuse_if_different(column, {form: readings[form] for form in (fitting[0], other)})
    column.log.guesses.append(f"Read {quote(column.name)} as dates in the format {quote(fitting[0])}.")
    return readings[fitting[0]]


def dates_in_format(column: Column, form: str) -> pa.Array:
    text = column.present if column.is_text else as_string(column.pool)
    try:
        instants = _to_timestamps(text, form)
    except (ValueError, re.error) as error:
        raise FoldError(f"{flag('time_format', form)} is not a strptime format: {error}") from None
    unread = to_numpy(instants.is_null()) & to_numpy(text.is_valid())
    if unread.any():
        raise FoldError(
            f"{flag('time_format', form)} does not fit {column.example(unread)} in {quote(column.name)}.\n"
            "Mend the value or the format."
        )
    return instants


def _refuse_mixed_offsets(column: Column) -> None:
    zoned = matches(column.present, _OFFSET)
    local = to_numpy(column.present.is_valid()) & ~zoned
    if zoned.any() and local.any():
        raise FoldError(
            f"The time column {quote(column.name)} mixes times with an offset ({column.example(zoned)}) and without "
            f"({column.example(local)}).\nGive every time an offset, or none."
        )


def _refuse_if_different(column: Column, readings: dict[str, pa.Array]) -> None:
    first, second = readings
    differs = to_numpy(pc.not_equal(readings[first], readings[second]), False)
    if not differs.any():
        return
    error = AmbiguousDates(
        f"The time column {quote(column.name)} is ambiguous: in {column.example(differs)}, day and month could be "
        f"either way round.\nPass {flag('time_format', first)} or {flag('time_format', second)}."
    )
    # Monthly data that is read the wrong way round falls in the first twelve days of each January.
    months = {form: pc.month(instants.cast(pa.timestamp("us"))) for form, instants in readings.items()}
    error.likely_format = max(months, key=lambda form: len(pc.unique(months[form])))
    raise error


def _likely_formats(first: str) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when it cannot honour dayfirst.
        guesses = [guess_datetime_format(first, dayfirst=day_first) for day_first in (False, True)]
    formats = [form for form in guesses if form and not re.match(r"%Y.?%d", form)]  # Nobody writes year, day, month.
    # A guess from one value cannot tell May from a short month name, or 12 hours from 24.
    formats += [form.replace("%B", "%b") for form in formats] + [form.replace("%b", "%B") for form in formats]
    if clock := _TWELVE_HOURS.fullmatch(first):
        time = "%I:%M:%S" if clock["seconds"] else "%I:%M"
        formats += [f"{date} {time}{clock['space']}%p" for date in _likely_formats(clock["date"])]
    return list(dict.fromkeys(formats))


def _to_timestamps(text: pa.Array, form: str) -> pa.Array:
    if "%d" in form and not re.search("%[Yycx]", form):  # strptime takes no day without a year.
        text = pc.utf8_replace_slice(text, 0, 0, "1900 ")
        form = f"%Y {form}"
    instants = pd.to_datetime(text.to_pandas(), format=form, errors="coerce", utc=True)
    return pa.array(instants).cast(pa.timestamp("us", "UTC"), safe=False)
