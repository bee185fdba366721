"""Counts back by calendar months, on instants that are whole numbers of some unit."""

import numpy as np

from foldmaker.util.arrays import Array

_JITTER_DAYS = 4  # Weekends, time zones and the month's length can move a monthly timestamp this far.
_MIN_GAP_DAYS = 24  # The timestamps of two months are at least this far apart.


def months_before(instant: int, months: int, day_length: int) -> int:
    """Return the same day and time of an earlier month. A month's last day goes to that month's last day."""
    days, time_of_day = divmod(instant, day_length)
    day = np.datetime64(days, "D")
    month = day.astype("datetime64[M]")
    earlier = month - np.timedelta64(months, "M")
    same_day = earlier.astype(day.dtype) + (day - month.astype(day.dtype))
    moved = _last_day(earlier) if day == _last_day(month) else min(same_day, _last_day(earlier))
    return int(moved.astype(np.int64)) * day_length + time_of_day


def _last_day(month: np.datetime64) -> np.datetime64:
    return (month + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")


def monthly_dates(instants: Array, day_length: int) -> Array:
    """Return the distinct instants if they are a monthly series, or a sparser one, and otherwise none."""
    distinct = np.unique(instants)
    days = distinct // day_length
    # Long gaps cut the days into clusters. In a monthly series there are several, and each is short.
    gaps = np.flatnonzero(np.diff(days) >= _MIN_GAP_DAYS)
    firsts = days[np.append(0, gaps + 1)]
    lasts = days[np.append(gaps, -1)]
    is_monthly = len(gaps) > 0 and (lasts - firsts <= _JITTER_DAYS).all()
    return distinct if is_monthly else distinct[:0]


def nearest_monthly_date(instant: int, timestamps: Array, day_length: int, earliest: bool) -> int:
    """Snap an instant to the monthly timestamp that it stands for, which may be an hour or a few days away."""
    near = timestamps[np.abs(timestamps // day_length - instant // day_length) <= _JITTER_DAYS]
    if not len(near):
        return instant
    return int(near[0] if earliest else near[-1])
