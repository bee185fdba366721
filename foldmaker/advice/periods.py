"""Finds the column in which a test set is later than the training rows, and measures its span and its distance."""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from foldmaker.advice.clock import Clock, read_clock
from foldmaker.advice.counters import counts_time
from foldmaker.advice.pair import Pair
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, same_column
from foldmaker.util.messages import Log, count, quote

_STRAYS = 0.02  # This share of each table's dates may lie among the other's.
_MOST_TIED = 0.3  # The cut may fall within one time, such as a year, if at most this share of pairs of rows have it.
_FEW_STEPS = 10  # Numbers with so few values are often classes, which touch by chance.
_LONGEST_STEP = 1.2  # times the usual longest step. A weekend or a long month is no gap.
_DAYS_A_YEAR = 366
_PARTS_OF_A_YEAR = (4, 12, 52, 53, 365, 366)  # quarters, months, weeks and days


class Order(Enum):
    APART = auto()  # The test set comes after the training rows.
    TOUCHING = auto()  # It starts with their last time.
    MIXED = auto()


def read_clocks(pair: Pair, time_formats: dict[str, str | None]) -> list[Clock]:
    """Return the shared columns that could be times. `time_formats` has those that are times in training."""
    clocks = []
    for at, column in pair.columns.items():
        clock = read_clock(column, time_formats.get(column.name))
        if not clock and column.name in time_formats:
            clock = _read_apart(pair, at, time_formats[column.name])
        if clock:
            clocks.append(clock)
    return clocks


def _read_apart(pair: Pair, position: int, time_format: str | None) -> Clock | None:
    """Read dates that the two tables spell in different ways."""
    train_rows, test_rows = pair.rows
    [ours] = read_columns(pair.train, [position], train_rows, Log())
    [theirs] = read_columns(pair.test, [same_column(pair.test, pair.train, position)], test_rows, Log())
    train, test = read_clock(ours, time_format), read_clock(theirs, None)
    if not (train and test and train.times.unit and test.times.unit):
        return None
    in_one_unit = test.times.values.astype(f"datetime64[{test.times.unit}]").astype(f"datetime64[{train.times.unit}]")
    times = replace(train.times, values=np.append(train.times.values, in_one_unit.astype(np.int64)))
    return replace(train, times=times, is_known=np.append(train.is_known, test.is_known))


def later_clocks(pair: Pair, clocks: list[Clock]) -> list[Clock]:
    """Return the times in which the test set is later, the best first."""
    orders = [(clock, _order(pair, clock)) for clock in clocks]
    # If the dates are mixed, a number that goes on counts something else.
    has_mixed_dates = any(clock.is_calendar and order is Order.MIXED for clock, order in orders)
    later = []
    for clock, order in orders:
        is_apart = order is Order.APART
        is_later = is_apart or order is Order.TOUCHING
        if is_later and not clock.is_calendar and clock.name_rank <= 0:
            could_be_time = not has_mixed_dates and (is_apart or len(clock.steps) > _FEW_STEPS)
            is_later = could_be_time and counts_time(pair, clock)
        if is_later:
            # Prefer a clean cut, and then dates, to a quantity that grows with time. Of several, take the finest.
            is_clean = is_apart and (clock.is_calendar or clock.is_regular)
            later.append(((is_clean, clock.is_calendar, clock.name_rank, not clock.is_row_id, len(clock.steps)), clock))
    return [clock for _, clock in sorted(later, key=lambda item: item[0], reverse=True)]


def later_year_and_part(pair: Pair, clocks: list[Clock]) -> tuple[Clock, Clock] | None:
    """Return a column of years and one of months or the like, if together they put the test set later."""
    numbers = [clock for clock in clocks if clock.times.unit is None]
    parts = [clock for clock in numbers if _is_part_of_year(clock)]
    for year in (clock for clock in numbers if clock.is_calendar and len(clock.steps)):
        for part in parts:
            times = replace(year.times, values=year.times.values * float(_DAYS_A_YEAR) + part.times.values)
            together = replace(year, times=times, is_known=year.is_known & part.is_known)
            if _order(pair, together) in (Order.APART, Order.TOUCHING):
                return year, part
    return None


def _is_part_of_year(clock: Clock) -> bool:
    values = clock.times.values[clock.is_known]
    return bool(values.min() == 1 and values.max() in _PARTS_OF_A_YEAR and (values % 1 == 0).all())


def _order(pair: Pair, clock: Clock) -> Order | None:
    """Return how the test set's values lie to the others, or None if the training rows have fewer than two."""
    train, test = (clock.times.values[clock.is_known & side] for side in (~pair.is_test, pair.is_test))
    if not len(train) or not len(test) or train.min() == train.max():
        return None
    strays = _STRAYS if clock.is_calendar else 0
    end = np.quantile(train, 1 - strays, method="higher")
    start = np.quantile(test, strays, method="lower")
    if start > end:
        return Order.APART
    is_touching = start == end and (train >= start).mean() * (test <= end).mean() <= _MOST_TIED
    return Order.TOUCHING if is_touching else Order.MIXED


def like_the_test_period(pair: Pair, sampled: Clock) -> tuple[dict[str, Any], str]:
    """Return the scheme that validates on periods like the test set's, and the reason, from the times of all rows."""
    name = sampled.times.name
    [column] = read_columns(pair.both, [find_column(pair.both, name)], log=Log())
    whole = read_clock(column, sampled.keywords.get("time_format"))
    clock, is_test = (whole, pair.all_test_rows) if whole else (sampled, pair.is_test)
    train, test = (np.unique(clock.times.values[clock.is_known & side]) for side in (~is_test, is_test))
    show = clock.times.show
    period = f"is {show(test[0])}" if len(test) == 1 else f"runs from {show(test[0])} to {show(test[-1])}"
    reason = (
        f"In {pair.test.name}, {quote(name)} {period} ({count(len(test), 'distinct time')}). "
        f"In {pair.train.name}, it ends at {show(train[-1])}."
    )
    # A few strays must not stretch the horizon.
    if test[0] < train[-1] < test[-1]:
        test = test[test >= train[-1]]
    steps = np.append(np.diff(train), np.diff(test))
    lengths = {"horizon": float(test[-1] - test[0] + np.quantile(steps, 0.5, method="lower"))}
    distance = float(test[0]) - float(train[-1])
    if distance > _LONGEST_STEP * np.quantile(steps, 0.9, method="higher"):
        lengths["gap"] = distance
    return clock.keywords | {option: clock.spelled(length) for option, length in lengths.items()}, reason
