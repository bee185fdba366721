"""Hints at a time: a column of times along which the target drifts, while the folds train on the future."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foldmaker.audit.faults import future_leak
from foldmaker.audit.hints.association import distinct_count, target_values
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.folds import Folds
from foldmaker.keys.times import Times, parse_times
from foldmaker.util.arrays import Array, bincount, combine, ranks
from foldmaker.util.messages import FoldError, count, quote
from foldmaker.values.column import Column
from foldmaker.values.dates import AmbiguousDates

_LEAST_TIMES = 6  # Five forward splits need so many.
_LEAST_YEARS = 3  # if their months are known
_MONTHS = sorted(map(str, range(1, 13)))
_MOSTLY_RISING = 0.85  # the share of steps from row to row that do not go back
# Usual spellings of dates that `time` reads only with a `time_format`, mostly since their year has two digits.
_UNGUESSED_FORMATS = (
    "%d-%b-%y",
    "%b-%y",
    "%b-%Y",
    "%m/%d/%y",
    "%d/%m/%y",
    "%m/%d/%y %H:%M",
    "%d/%m/%y %H:%M",
    "%a %b %d %H:%M:%S %z %Y",
)
# A trend shows between the two halves, a cycle between a few long bins, and a streak between many short ones.
_LONG_BINS = 8
_SHORT_BIN_ROWS = 8
_LEAST_ROWS = 10  # of a class
_LEAST_Z_SCORE = 5.5  # standard deviations above what chance gives
_LEAST_SHARE = 0.03  # of the target's variation


class TimeColumn(NamedTuple):
    times: Times  # of the rows that have one
    rows: Array
    keywords: dict[str, Any]
    moments: Array  # the times, or finer ones where other columns add to them


def time_columns(sample: Sample) -> Iterator[TimeColumn]:
    """Yield the columns of dates, and then those of numbers whose values or order say that they count time."""
    for position in sorted(sample.time_positions, key=lambda position: position not in sample.dates):
        column = sample.columns[position]
        is_dated = position in sample.dates
        if column.is_text and not is_dated and not column.holds_numbers:
            continue
        if not (parsed := _parsed(column, is_dated)):
            continue
        distinct = distinct_count(parsed.times.values)
        months = _months_beside(sample, position) if position in sample.years else None
        if months is not None and distinct >= _LEAST_YEARS:
            fewer_splits = {"k": distinct - 1} if distinct < _LEAST_TIMES else {}
            moments = parsed.times.values * 12.0 + months[parsed.rows]
            yield parsed._replace(keywords=parsed.keywords | fewer_splits, moments=moments)
        elif distinct >= _LEAST_TIMES and _counts_time(sample, position, parsed.times.values):
            yield parsed


def _months_beside(sample: Sample, position: int) -> Array | None:
    """Return the months, if a column next to that of the years has the numbers 1 to 12."""
    for beside in (position + 1, position - 1):
        if beside in sample.columns and beside not in sample.measurements:
            coded = sample.ids(beside)
            if len(coded.values) == 12 and sorted(name.lstrip("0") for name in coded.names()) == _MONTHS:
                return np.array([*map(int, coded.names()), 0])[coded.codes]
    return None


def _parsed(column: Column, is_dated: bool) -> TimeColumn | None:
    """Parse the column as `time` would, with a `time_format` if it needs one. Return None if that fails."""
    formats: list[str | None] = [None]
    if column.is_text and is_dated:
        formats += _UNGUESSED_FORMATS
    for time_format in formats:
        try:
            times, missing = parse_times(column, time_format)
        except AmbiguousDates as error:
            formats.insert(1, error.likely_format)  # Only the first try guesses, so this one comes next.
        except FoldError:
            continue
        else:
            rows = np.flatnonzero(~missing)
            keywords = {"time": column.name, "time_format": time_format} if time_format else {"time": column.name}
            return TimeColumn(times.take(rows), rows, keywords, times.values[rows])
    return None


def _counts_time(sample: Sample, position: int, values: Array) -> bool:
    """Return whether these are the times of the rows.

    A year may be a vintage, and a day a duration. It is a clock if the table was written in its order. Years may start
    again for each country, but other numbers that do so are seasons, or the time since a unit's own start.
    """
    if position in sample.dates | sample.timestamps:
        return True
    rising = (values[1:] >= values[:-1]).mean()
    return bool(rising > _MOSTLY_RISING if position in sample.years else rising == 1)


def is_split_by_time(sample: Sample, clocks: list[TimeColumn]) -> bool:
    """Return whether the splits follow some time column, although no option says so."""
    if any(isinstance(column, Folds) for column in sample.folds):
        return False
    return any(_late_rows(sample, column) == 0 for column in clocks)


def _late_rows(sample: Sample, column: TimeColumn) -> int:
    fault = future_leak(column.times, [folds.take(column.rows) for folds in sample.folds])
    return fault.count if fault else 0


def drift_hint(sample: Sample, clocks: list[TimeColumn]) -> list[Hint]:
    targets = target_values(sample.keys)
    if not targets:
        return []
    for column in clocks:
        units = sample.units[column.rows]
        bin_counts = (2, _LONG_BINS, len(units) // _SHORT_BIN_ROWS)
        binnings = [_time_bins(column.moments, number) for number in bin_counts]
        for target in targets:
            signals = target.take(column.rows).signals()
            drifts = any(_differs(signal, bins, units) for signal in signals for bins in binnings)
            if drifts and (late := _late_rows(sample, column)):
                message = (
                    f"{quote(target.name)} drifts along {quote(column.times.name)}, and the splits train on "
                    f"{count(late, 'row')} from the future{sample.sentence_end}"
                )
                if len(column.rows) < len(sample.rows):
                    message += " Some rows have no time, and must first be filled or removed."
                return [Hint("time", column.times.name, late, message, column.keywords)]
    return []


def _time_bins(times: Array, number: int) -> Array:
    """Cut the times into about this many bins with equally many rows. Equal times stay together."""
    codes, distinct = ranks(times)
    totals = bincount(codes, len(distinct))
    earlier_rows = np.cumsum(totals) - totals
    bin_of_time, _ = ranks(earlier_rows * number // len(times))
    return bin_of_time[codes]


def _differs(signal: Array, bins: Array, units: Array) -> bool:
    """Test by analysis of variance whether the signal's mean differs between bins, significantly and by enough."""
    is_class = signal.max() <= 1
    # One subject's rows in one bin are a single observation.
    cells = combine(bins, units)
    values = np.bincount(cells, signal) / np.bincount(cells)
    bin_of_cell = np.empty(len(values), np.intp)
    bin_of_cell[cells] = bins
    sizes = np.bincount(bin_of_cell)
    freedom = len(sizes) - 1
    rarer_side = min(values.sum(), len(values) - values.sum()) if is_class else len(values)
    if freedom < 1 or len(values) < 2 * len(sizes) + _LEAST_ROWS or rarer_side < _LEAST_ROWS:
        return False
    means = np.bincount(bin_of_cell, values) / sizes
    between = (sizes * (means - values.mean()) ** 2).sum()
    noise = (values.var() * len(values) - between) / (len(values) - len(sizes))
    # Without drift, between / noise is a chi-square. Its mean is `freedom`, and its variance twice that.
    excess = between - freedom * noise
    variation = float(values.var())
    if is_class:
        # A rare class varies mostly by chance, so there the drift is set against its rate: 1% to 3% is a lot.
        rate = rarer_side / len(values)
        variation = min(variation, 3 * rate**2)
    is_significant = excess > _LEAST_Z_SCORE * (math.sqrt(2 * freedom) + 1) * noise
    return bool(is_significant and excess > _LEAST_SHARE * variation * len(values))
