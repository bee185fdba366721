"""What a table cannot show, as rectangles along an axis. The page and the figure both draw these."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from foldmaker.report.axes import Axis, date_axis, number_axis, seconds
from foldmaker.report.contents import Contents
from foldmaker.report.grids import gap_text, short_name, title_of
from foldmaker.report.rows import Entry, Measured, Row
from foldmaker.report.values import number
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


class Mark(NamedTuple):
    """A rectangle. Its measures are shares of its lane's width and height."""

    role: str  # a key of COLOURS, or "mean", which has the colour of the text
    left: float
    width: float
    bottom: float = 0.0
    height: float = 1.0


class Lane(NamedTuple):
    name: str
    marks: list[Mark]
    remark: str  # stands at its right


@dataclass(frozen=True)
class Chart:
    kind: str  # "timeline" or "distribution"
    title: str
    axis: Axis
    lanes: list[Lane]
    remarked: str  # what the remarks of the lanes are
    caption: str
    legend: list[str]  # roles


def own_role(report: Contents, row: Row) -> str:
    """The role that gives a split's own rows their colour."""
    if row.is_holdout:
        return "holdout"
    if report.split_noun == "part":
        return "train" if row.split["name"] == "train" else "part"
    return "valid"


def timeline(report: Contents, rows: list[Row]) -> Chart | None:
    """Each split's training and validation times, and the gap between them."""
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
    lanes = [_time_lane(report, row, places) for row in rows]
    caption = f"From {finite[0]} to {finite[-1]}. A gap runs from the last row before it to the first row after it."
    roles = {mark.role for lane in lanes for mark in lane.marks}
    if report.split_noun == "part":  # A part's lane already has its name.
        roles &= {"gap"}
    legend = [role for role in COLOURS if role in roles]
    title = f"The {report.split_noun}s along {quote(report.time['column'])}"
    return Chart("timeline", title, axis, lanes, "gap", caption, legend)


def _time_lane(report: Contents, row: Row, places: dict[str, float]) -> Lane:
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
        elif report.split_noun == "part" or row.is_holdout:  # What comes before has lanes of its own.
            marks = [gap, own]
        else:
            marks = [train, gap, own]
    remark = gap_text(report, split["gap"]) if "gap" in split else ""
    return Lane(short_name(row), marks, remark)


def distribution(report: Contents, rows: list[Row], place: int) -> Chart:
    """A histogram of one numeric target for each split, all on the same scale."""
    target = report.targets[place]
    histograms = [row.targets[place].histogram or {} for row in rows]
    axis = number_axis(min(each["edges"][0] for each in histograms), max(each["edges"][-1] for each in histograms))
    densities = [_densities(histogram, axis) for histogram in histograms]
    highest = max((height for bars in densities for _, _, height in bars), default=1.0)
    lanes = []
    for row, bars in zip(rows, densities, strict=True):
        marks = [Mark(own_role(report, row), left, width, 0, height / highest) for left, width, height in bars]
        marks += _mean_mark(row.targets[place], axis)
        lanes.append(Lane(short_name(row), marks, number(row.targets[place].mean)))
    caption = f"Each bar is a share of the {report.split_noun}'s rows, and the line is their mean."
    if any(histogram["has_tails"] for histogram in histograms):
        caption += " The outer bars include the few values beyond them."
    return Chart("distribution", title_of(report, target), axis, lanes, "mean", caption, [])


def _densities(histogram: Entry, axis: Axis) -> list[tuple[float, float, float]]:
    """The left, width and height of each bar. A hold-out's bins may be wider than the folds', so area counts."""
    rows = sum(histogram["counts"])
    bars = []
    for (left, right), found in zip(pairwise(map(axis.place, histogram["edges"])), histogram["counts"], strict=True):
        if found and right > left:
            bars.append((left, right - left, found / rows / (right - left)))
    return bars


def _mean_mark(measured: Measured, axis: Axis) -> list[Mark]:
    if measured.mean is None or not axis.low <= measured.mean <= axis.high:
        return []
    return [Mark("mean", axis.place(measured.mean), 0)]
