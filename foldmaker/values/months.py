"""Counts back by calendar months, on instants that are whole numbers of some unit."""

from __future__ import annotations

import numpy as np

from foldmaker.util.arrays import Array

_SAME_STAMP = 4  # days by which one month's stamp may move, with weekends, time zones and the month's length
_NEXT_STAMP = 24  # days that lie at least between the stamps of two months


def months_before(instant: int, months: int, day_length: int) -> int:
    """The same day and time of an earlier month. A month's last day goes to that month's last day."""
    days, time_of_day = divmod(instant, day_length)
    day = np.datetime64(days, "D")
    month = day.astype("datetime64[M]")
    earlier = month - np.timedelta64(months, "M")
    same_day = earlier.astype(day.dtype) + (day - month.astype(day.dtype))
    moved = _last_day(earlier) if day == _last_day(month) else min(same_day, _last_day(earlier))
    return int(moved.astype(np.int64)) * day_length + time_of_day


def _last_day(month: np.datetime64) -> np.datetime64:
    return (month + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")


def monthly_stamps(instants: Array, day_length: int) -> Array:
    """The distinct instants if they are a monthly series, or a sparser one, and otherwise none."""
    distinct = np.unique(instants)
    days = distinct // day_length
    # Long pauses cut the days into clusters. In a monthly series there are several, and each is short.
    pauses = np.flatnonzero(np.diff(days) >= _NEXT_STAMP)
    firsts = days[np.append(0, pauses + 1)]
    lasts = days[np.append(pauses, -1)]
    is_monthly = len(pauses) > 0 and (lasts - firsts <= _SAME_STAMP).all()
    return distinct if is_monthly else distinct[:0]


def on_stamp(instant: int, stamps: Array, day_length: int, earliest: bool) -> int:
    """The stamp that an instant stands for, though it may be an hour or a few days off."""
    near = stamps[np.abs(stamps // day_length - instant // day_length) <= _SAME_STAMP]
    if not len(near):
        return instant
    return int(near[0] if earliest else near[-1])
