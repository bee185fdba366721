"""Finds the column in which a test set is later than the training rows, and measures its span and its distance."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldmaker.advice.pair import Pair
from foldmaker.advice.subjects import is_named_like_id
from foldmaker.keys.times import Times, parse_times
from foldmaker.util.arrays import Array, ranks
from foldmaker.util.messages import FoldError
from foldmaker.values.column import Column
from foldmaker.values.months import monthly_dates
from foldmaker.values.spans import NANOSECONDS

_YEARS = (1800, 2100)
_DIGIT_FORMATS = {"%Y%m%d": 10_000, "%Y%m": 100}  # for dates written as numbers, with what the year is multiplied by
_STRAYS = 0.02  # This share of each table's dates may lie among the other's.
_DAYS_A_MONTH = 365.25 / 12
_FINE_ENOUGH = 20  # A length is rounded to a unit if it has this many of them.
_MANY_VALUES = 10
_SMOOTH = 0.45  # the least correlation between neighbouring periods
_ALIKE = 0.2  # the least correlation between neighbouring rows
_NAME_WEIGHT = 0.6  # what a name adds to a correlation, or takes from it
_TIME_NAME = re.compile(
    r"(?i:time|date|(?<![a-z])(?:year|month|week|day|hour|period|quarter|wave|step|era)s?(?![a-z]))"
)


@dataclass(frozen=True)
class Clock:
    """A column that could be a time."""

    keywords: dict[str, Any]
    times: Times
    is_known: Array
    is_calendar: bool  # whether it holds dates or years, and not just numbers

    def sides(self, is_test: Array) -> tuple[Array, Array]:
        """Return the distinct times of the training rows, and those of the test rows."""
        return np.unique(self.times.values[self.is_known & ~is_test]), np.unique(
            self.times.values[self.is_known & is_test]
        )

    @property
    def is_row_id(self) -> bool:
        values = np.sort(self.times.values[self.is_known])
        steps = np.diff(values)
        is_serial = is_named_like_id(self.times.name) or np.median(steps) == steps.min()
        return bool(not self.is_calendar and steps.all() and is_serial)


def read_clock(column: Column, time_format: str | None) -> Clock | None:
    """Read a column as `make` would read a time. Return None if it holds neither dates nor numbers."""
    try:
        times, missing = parse_times(column, time_format)
    except FoldError:
        return None
    is_known = ~missing & np.isfinite(times.values)
    if not is_known.any():
        return None
    first, last = times.values[is_known].min(), times.values[is_known].max()
    for digits, scale in _DIGIT_FORMATS.items():
        could_be_dates = times.unit is None and _YEARS[0] * scale <= first and last < _YEARS[1] * scale
        if could_be_dates and (clock := read_clock(column, digits)):
            return clock
    keywords = {"time": column.name} | ({"time_format": time_format} if time_format else {})
    return Clock(keywords, times, is_known, times.unit is not None or _YEARS[0] <= first <= last < _YEARS[1])


def later_clocks(pair: Pair, clocks: list[Clock]) -> list[Clock]:
    """Return the times in which the test set is later. Calendars come first and row ids last, and finer times win."""
    ranked = []
    for clock in clocks:
        train, test = (clock.times.values[clock.is_known & side] for side in (~pair.is_test, pair.is_test))
        if not len(train) or not len(test):
            continue
        strays = _STRAYS if clock.is_calendar else 0
        end, start = np.quantile(train, 1 - strays, method="higher"), np.quantile(test, strays, method="lower")
        # The cut may fall within one time, such as a year, but then most rows must lie on either side of it.
        if start < end or (train >= start).mean() * (test <= end).mean() > 0.3 or train.min() == end:
            continue
        steps = np.diff(np.unique(clock.times.values[clock.is_known]))
        is_regular = np.isclose(steps, np.median(steps), rtol=0.02).mean() > 0.5
        if clock.is_calendar or _counts_time(pair, clock, is_regular, is_apart=start > end):
            is_named = bool(_TIME_NAME.search(clock.times.name))
            rank = (
                clock.is_calendar,
                is_named,
                start > end,
                is_regular or clock.is_calendar,
                not clock.is_row_id,
                len(steps),
            )
            ranked.append((rank, clock))
    return [clock for _, clock in sorted(ranked, key=lambda item: item[0], reverse=True)]


def _counts_time(pair: Pair, clock: Clock, is_regular: bool, is_apart: bool) -> bool:
    """Return whether numbers that go on in the test set count time, and not rows or subjects.

    One period is like the next, but one subject is no more like the next than like any other.
    """
    name = clock.times.name
    lean = _NAME_WEIGHT * (bool(_TIME_NAME.search(name)) - is_named_like_id(name))
    known = clock.is_known[~pair.is_test]
    codes, distinct = ranks(clock.times.values[~pair.is_test][known])
    features = {other: values[~pair.is_test][known] for other, (values, _) in pair.features.items() if other != name}
    quantities = [
        values for other, values in features.items() if not pair.features[other][1] and values.max() > _MANY_VALUES
    ]
    target = [pair.target.codes[known]] if pair.target else []
    correlations = []
    for columns in (quantities, target):  # The target counts as much as all the features.
        if found := [value for values in columns if (value := _neighbour_correlation(codes, values)) is not None]:
            correlations.append(np.median(found))
    if clock.is_row_id:
        # Sorting a table by any column also makes neighbours alike, but leaves the test rows among the others.
        order = np.argsort(codes)
        is_sorted = any(_is_sorted(values[order]) for values in (*features.values(), *target))
        are_alike = max(correlations, default=0) + max(lean, 0) > max(_ALIKE, 4 / np.sqrt(len(codes)))
        return bool(are_alike and (not is_sorted or pair.is_far))
    if 2 * len(distinct) > len(codes):  # So few values repeat that they name no subjects.
        return is_apart and (
            lean > 0 or bool((np.diff(codes.astype(np.int64)) >= 0).all()) or not clock.times.values.dtype.kind == "f"
        )
    if not (is_regular or lean > 0) or not (is_apart or len(distinct) > 3):
        return False
    return bool((np.mean(correlations) if correlations else 1) + lean > _SMOOTH)


def _is_sorted(codes: Array) -> bool:
    """Return whether the values fall throughout, rise throughout, or come in one run each."""
    steps = np.diff(codes.astype(np.int64))
    distinct = len(np.unique(codes))
    is_in_runs = np.count_nonzero(steps) < distinct < len(codes) / 2
    return bool(distinct > 1 and (is_in_runs or steps.min() >= 0 or steps.max() <= 0))


def _neighbour_correlation(codes: Array, values: Array) -> float | None:
    """Return the correlation between the mean values of consecutive codes, or None if they differ only by chance."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, values) / sizes
    within = ((values - means[codes]) ** 2).sum() / max(len(codes) - len(sizes), 1)
    noise = within * (1 / sizes).mean()
    if len(means) < 3 or means.var(ddof=1) <= noise * (1 + 6 / np.sqrt(len(means))) + 1e-9:
        return None
    return float(np.clip(1 - ((np.diff(means) ** 2).mean() / 2 - noise) / (means.var(ddof=1) - noise), 0, 1))


def horizon_and_gap(clock: Clock, train: Array, test: Array) -> dict[str, Any]:
    """Return the test set's span, and its distance unless it follows directly. Both arrays are distinct times."""
    train, test = train.astype(float), test.astype(float)
    steps = np.append(np.diff(train), np.diff(test))
    lengths = {"horizon": test[-1] - test[0] + np.quantile(steps, 0.5, method="lower")}
    # A weekend or a long month is no gap.
    if test[0] - train[-1] > 1.2 * np.quantile(steps, 0.9, method="higher"):
        lengths["gap"] = test[0] - train[-1]
    return {name: _spelled(length, clock) for name, length in lengths.items()}


def _spelled(length: float, clock: Clock) -> str | float:
    """Return a length of time as an option takes it."""
    unit = clock.times.unit
    if unit is None:
        return int(length) if length.is_integer() else float(f"{length:.6g}")
    day = NANOSECONDS["d"] // NANOSECONDS[unit]
    if len(monthly_dates(clock.times.values[clock.is_known], day)):
        months = round(length / day / _DAYS_A_MONTH)
        with suppress(ZeroDivisionError):
            if abs(length / day / months - _DAYS_A_MONTH) * months < 4:
                return f"{months}mo"
    for name in ("d", "h", "min", "s", "ms", "us", "ns"):
        amount = length * NANOSECONDS[unit] / NANOSECONDS[name]
        if amount >= _FINE_ENOUGH or amount.is_integer():
            break
    return f"{round(amount)}{name}"
