"""The horizontal axis of a chart, with round numbers or dates as its ticks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foldmaker.audit.histogram import round_numbers
from foldmaker.util.arrays import Array

_MOST_TICKS = 6
_EPOCH = np.datetime64(0, "s")
# The steps between dates, from the least: a unit of NumPy's, its usual seconds, and the multiples that read well.
_DATE_STEPS = (
    ("s", 1, (1, 2, 5, 15, 30)),
    ("m", 60, (1, 2, 5, 15, 30)),
    ("h", 3_600, (1, 3, 6, 12)),
    ("D", 86_400, (1, 2, 4, 7, 14)),
    ("M", 2_629_800, (1, 2, 3, 6)),
    ("Y", 31_557_600, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)),
)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    labels: dict[float, str]

    def place(self, value: float) -> float:
        """From 0 at the left to 1 at the right."""
        if self.high == self.low:
            return 0.5
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.place(value), label) for value, label in self.labels.items() if self.low <= value <= self.high]


def number_axis(low: float, high: float) -> Axis:
    return Axis(low, high, {value: f"{value:z,.13g}" for value in round_numbers(low, high, _MOST_TICKS)})


def seconds(date: str | np.datetime64) -> float:
    """Since 1970."""
    return float((np.datetime64(date) - _EPOCH) / np.timedelta64(1, "s"))


def date_axis(low: float, high: float) -> Axis:
    """The ends are in `seconds`."""
    steps = ((unit, multiple, size * multiple) for unit, size, multiples in _DATE_STEPS for multiple in multiples)
    for unit, multiple, length in steps:
        if high - low < length * _MOST_TICKS:
            return Axis(low, high, {seconds(date): _label(date, unit) for date in _round_dates(low, unit, multiple)})
    return Axis(low, high, {})


def _round_dates(low: float, unit: str, multiple: int) -> Array:
    """Dates that are `multiple` units apart, from `low` or before, and enough of them to pass the axis's end."""
    kind = f"datetime64[{unit}]"
    units_to_low = int(np.array(int(low), "datetime64[s]").astype(kind).astype(np.int64))
    steps = units_to_low // multiple + np.arange(_MOST_TICKS + 2)
    return (steps * multiple).astype(kind)


def _label(date: np.datetime64, unit: str) -> str:
    if unit in "YMD":
        return str(date)
    day, _, clock = str(date.astype("datetime64[s]")).partition("T")
    if unit == "s":
        return clock
    return day if clock == "00:00:00" else clock[:5]
