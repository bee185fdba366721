"""Lays out the timeline and the histograms as rectangles along an axis. The page and the figure both draw these."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foldmaker.audit.histogram import round_numbers
from foldmaker.report.contents import Contents
from foldmaker.report.grids import gap_text, short_name, title_of
from foldmaker.report.rows import Entry, Row
from foldmaker.report.values import number
from foldmaker.util.arrays import Array
from foldmaker.util.messages import quote

# These read on white and on black, and to the colour-blind.
COLOURS = {
    "train": "#2b8ccb",
    "valid": "#e69f00",
    "holdout": "#009e73",
    "part": "#e69f00",
    "gap": "#999999",
    "unused": "#cccccc",
}
_FARTHEST = 1e300  # Times within this of 0 are a finite distance apart.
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


class Mark(NamedTuple):
    """A rectangle. Its measures are shares of its track's width and height."""

    role: str  # a key of COLOURS, or "mean", which has the colour of the text
    left: float
    width: float
    bottom: float = 0.0
    height: float = 1.0


class Track(NamedTuple):
    """One split's row of a chart."""

    name: str
    marks: list[Mark]
    annotation: str  # the text at its right


@dataclass(frozen=True)
class Chart:
    kind: str  # "timeline" or "distribution"
    title: str
    axis: Axis
    tracks: list[Track]
    annotation_title: str  # the heading above the annotations
    caption: str
    legend: list[str]  # roles


def own_role(report: Contents, row: Row) -> str:
    """Return the role that gives a split's own rows their colour."""
    if row.is_holdout:
        return "holdout"
    if report.split_noun == "part":
        return "train" if row.split["name"] == "train" else "part"
    return "valid"


def timeline(report: Contents, rows: list[Row]) -> Chart | None:
    """Chart each split's training and validation times, and the gap between them."""
    rows = [row for row in rows if "valid_time" in row.split]
    if report.time is None or not rows:
        return None
    position = seconds if report.time["dates"] else float
    times = {time for row in rows for side in ("train_time", "valid_time") for time in row.split.get(side, [])}
    positions = {time: position(time) for time in times}
    finite = sorted((time for time in times if abs(positions[time]) < _FARTHEST), key=positions.__getitem__)
    if not finite:
        return None
    make_axis = date_axis if report.time["dates"] else number_axis
    axis = make_axis(positions[finite[0]], positions[finite[-1]])
    places = {time: axis.place(value) for time, value in positions.items()}
    tracks = [_time_track(report, row, places) for row in rows]
    caption = f"From {finite[0]} to {finite[-1]}. A gap runs from the last row before it to the first row after it."
    roles = {mark.role for track in tracks for mark in track.marks}
    if report.split_noun == "part":  # A part's track already has its name.
        roles &= {"gap"}
    legend = [role for role in COLOURS if role in roles]
    title = f"The {report.split_noun}s along {quote(report.time['column'])}"
    return Chart("timeline", title, axis, tracks, "gap", caption, legend)


def _time_track(report: Contents, row: Row, places: dict[str, float]) -> Track:
    split = row.split
    start, end = (places[time] for time in split["valid_time"])
    own = Mark(own_role(report, row), start, end - start)
    marks = [own]
    if "train_time" in split:
        train_start, train_end = (places[time] for time in split["train_time"])
        train = Mark("train", train_start, train_end - train_start)
        gap = Mark("gap", train_end, start - train_end, bottom=0.3, height=0.4)
        if split.get("gap", math.inf) <= 0:  # One side would hide the other.
            marks = [train._replace(bottom=0.5, height=0.5), own._replace(height=0.5)]
        elif report.split_noun == "part" or row.is_holdout:  # What comes before has tracks of its own.
            marks = [gap, own]
        else:
            marks = [train, gap, own]
    annotation = gap_text(report, split["gap"]) if "gap" in split else ""
    return Track(short_name(row), marks, annotation)


def distribution(report: Contents, rows: list[Row], place: int) -> Chart:
    """Chart a histogram of one numeric target for each split, all on the same scale."""
    target = report.targets[place]
    histograms = [row.targets[place].histogram or {} for row in rows]
    axis = number_axis(min(each["edges"][0] for each in histograms), max(each["edges"][-1] for each in histograms))
    densities = [_densities(histogram, axis) for histogram in histograms]
    highest = max((height for bars in densities for _, _, height in bars), default=1.0)
    tracks = []
    for row, bars in zip(rows, densities, strict=True):
        marks = [Mark(own_role(report, row), left, width, 0, height / highest) for left, width, height in bars]
        mean = row.targets[place].mean
        if mean is not None and axis.low <= mean <= axis.high:
            marks.append(Mark("mean", axis.place(mean), 0))
        tracks.append(Track(short_name(row), marks, number(mean)))
    caption = f"Each bar is a share of the {report.split_noun}'s rows, and the line is their mean."
    if any(histogram["has_tails"] for histogram in histograms):
        caption += " The outer bars include the few values beyond them."
    return Chart("distribution", title_of(report, target), axis, tracks, "mean", caption, [])


def _densities(histogram: Entry, axis: Axis) -> list[tuple[float, float, float]]:
    """Return the left, width and height of each bar. A hold-out's bins may be wider than the folds', so area counts."""
    rows = sum(histogram["counts"])
    bars = []
    for (left, right), found in zip(pairwise(map(axis.place, histogram["edges"])), histogram["counts"], strict=True):
        if found and right > left:
            bars.append((left, right - left, found / rows / (right - left)))
    return bars


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    labels: dict[float, str]

    def place(self, value: float) -> float:
        """Return the value's position, from 0 at the left to 1 at the right."""
        if self.high == self.low:
            return 0.5
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.place(value), label) for value, label in self.labels.items() if self.low <= value <= self.high]


def number_axis(low: float, high: float) -> Axis:
    return Axis(low, high, {value: f"{value:z,.13g}" for value in round_numbers(low, high, _MOST_TICKS)})


def seconds(date: str | np.datetime64) -> float:
    """Return the seconds since 1970."""
    return float((np.datetime64(date) - _EPOCH) / np.timedelta64(1, "s"))


def date_axis(low: float, high: float) -> Axis:
    """Make an axis with round dates as its ticks. `low` and `high` are seconds since 1970."""
    steps = ((unit, multiple, size * multiple) for unit, size, multiples in _DATE_STEPS for multiple in multiples)
    for unit, multiple, length in steps:
        if high - low < length * _MOST_TICKS:
            return Axis(low, high, {seconds(date): _label(date, unit) for date in _round_dates(low, unit, multiple)})
    return Axis(low, high, {})


def _round_dates(low: float, unit: str, multiple: int) -> Array:
    """Return dates that are `multiple` units apart, from `low` or before to beyond the axis's end."""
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
