"""The report as a matplotlib figure."""

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from foldmaker.folds import ROLES
from foldmaker.report.candidate import Candidate
from foldmaker.report.charts import COLOURS, Chart, distribution, own_role, timeline
from foldmaker.report.contents import Contents
from foldmaker.report.grids import title_of
from foldmaker.report.rows import Row, rarest, rows_of, selection
from foldmaker.report.sentences import plain_words
from foldmaker.util.arrays import Array
from foldmaker.util.messages import clip

MAX_SPLITS = 200
MAX_TARGETS = 3
MAX_CLASSES = 10
_MAX_TICKS = 15
_MAX_FINDINGS = 4  # faults and hints, above the panels
_MAX_WORDS = 6  # lines on the balance
# Sizes in inches:
_LINE = 0.19  # of the text above the panels
_SIZES_WIDTH = 3.6
_TIMELINE_WIDTH = 7.0
_TARGET_WIDTH = 5.0
_LEAST_WIDTH = 7
_SCORES_WIDTH = 9
_FRAME_HEIGHT = 2.4  # a panel's title, axis and legend
_BAR_HEIGHT = 0.25
_MAX_FULL_BARS = 20  # More bars than this get thinner, and the figure no taller.
_LETTERS_AN_INCH = 12
_THINNEST = 0.003  # of a chart's width, so that a single moment shows
_FAULT_COLOUR = "#cc3333"
_HINT_COLOUR = "#b36b00"

type Line = tuple[str, dict[str, str]]  # text and its style


class ReportFigure(Figure):
    """A figure that shows in a notebook without pyplot."""

    def to_bytes(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(Glyph|currently does not support)")  # They are drawn as boxes.
            self.savefig(buffer, format=kind, dpi=110)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


def draw(report: Contents) -> ReportFigure:
    rows = rows_of(report, MAX_SPLITS)
    targets = report.targets[:MAX_TARGETS]
    in_time = timeline(report, rows)
    widths = [_SIZES_WIDTH]
    if in_time:
        widths.append(_TIMELINE_WIDTH)
    widths += [_TARGET_WIDTH] * len(targets)
    width = max(sum(widths), _LEAST_WIDTH)
    heading = _heading(report, int(_LETTERS_AN_INCH * width))
    with matplotlib.rc_context({"text.usetex": False}):
        figure = _figure_under(heading, width, _FRAME_HEIGHT + _BAR_HEIGHT * min(len(rows), _MAX_FULL_BARS))
        panels = iter(figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0])
        _draw_sizes(next(panels), report, rows)
        if in_time:
            _draw_chart(next(panels), in_time)
        for place, target in enumerate(targets):
            if target["kind"] == "number":
                _draw_chart(next(panels), distribution(report, rows, place))
            else:
                _draw_classes(next(panels), report, rows, place)
    return figure


def draw_scores(command: str, reasons: list[str], metric: str | None, scored: list[Candidate]) -> ReportFigure:
    """Draw the command and its reasons, above a bar for the score of each scheme."""
    paragraphs = [(command, {"weight": "bold"}), *((reason, {}) for reason in reasons)]
    with matplotlib.rc_context({"text.usetex": False}):
        heading = _lines(paragraphs, _LETTERS_AN_INCH * _SCORES_WIDTH)
        figure = _figure_under(heading, _SCORES_WIDTH, 2 * _BAR_HEIGHT * (len(scored) + 2) if scored else _LINE)
        if scored:
            axes = figure.subplots()
            colours = [COLOURS["valid" if each.is_suggested else "unused"] for each in scored]
            scores = [each.score for each in scored]
            bars = axes.barh(range(len(scored)), scores, 0.6, xerr=[each.spread for each in scored], color=colours)
            axes.bar_label(bars, [each.figures for each in scored], padding=6, fontsize=9)
            axes.axvline(0, color="grey", linewidth=0.8)
            axes.use_sticky_edges = False
            axes.margins(x=0.2)
            if min(each.score - each.spread for each in scored) >= 0:
                axes.set_xlim(left=0)
            _label_panel(axes, f"{metric} of a quick model, by the folds", [""] * len(scored))
            names = [each.name + (" (suggested)" if each.is_suggested else "") for each in scored]
            axes.set_yticks(range(len(scored)), [_wrapped(name, 36) for name in names])
    return figure


def _figure_under(heading: list[Line], width: float, panel_height: float) -> ReportFigure:
    """Return a figure with these lines at its top, and room for panels below them."""
    heading_height = _LINE * (len(heading) + 1)
    height = heading_height + panel_height
    figure = ReportFigure((width, height), layout="constrained")
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - heading_height / height))
    for place, (line, style) in enumerate(heading):
        figure.text(0.15 / width, 1 - _LINE * (place + 1.2) / height, line, fontsize=10, **style)
    return figure


def _heading(report: Contents, letters: int) -> list[Line]:
    """Return the lines above the panels, with their styles: the scheme, faults, hints, verdict and balance."""
    findings = [(f"Fault: {fault}", {"color": _FAULT_COLOUR}) for fault in report.faults]
    findings += [(f"Hint: {hint}", {"color": _HINT_COLOUR}) for hint in report.hints]
    words = plain_words(report)
    paragraphs = [(report.scheme, {"weight": "bold"}), *findings[:_MAX_FINDINGS], (report.verdict, {})]
    paragraphs += [(line, {}) for line in words[:_MAX_WORDS]]
    if len(findings) > _MAX_FINDINGS or len(words) > _MAX_WORDS or len(report.targets) > MAX_TARGETS:
        paragraphs.append(("The text and the page have more.", {}))
    return _lines(paragraphs, letters)


def _lines(paragraphs: list[Line], letters: int) -> list[Line]:
    lines = []
    for text, style in paragraphs:
        width = int(0.9 * letters) if "weight" in style else letters  # Bold letters are wider.
        lines += [(_escaped(line, 400), style) for line in textwrap.wrap(text, width, break_on_hyphens=False)]
    return lines


def _escaped(text: str, width: int = 24) -> str:
    """Clip and escape text, so that matplotlib does not take it for mathematics, or for a label to hide."""
    escaped = clip(text, width).replace("$", r"\$")
    return f" {escaped}" if text.startswith("_") else escaped


def _wrapped(text: str, width: int) -> str:
    return "\n".join(_escaped(line, 200) for line in textwrap.wrap(text, width))


def _label_panel(axes: Any, title: str, names: list[str]) -> range:
    """Give a panel its title and a line for each name. Return the lines that have room for a label."""
    axes.set_title(_wrapped(title, 56), fontsize=10)
    ticks = range(0, len(names), math.ceil(len(names) / _MAX_TICKS))
    axes.set_yticks(ticks, [_escaped(names[tick]) for tick in ticks])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    return ticks


def _legend(axes: Any, names: list[str], colours: list[Any]) -> None:
    handles = [Patch(color=colour) for colour in colours]
    columns = 4 if max(map(len, names), default=0) <= 8 else 2
    axes.legend(
        handles, names, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=columns, frameon=False, fontsize=9
    )


def _bar_height(lines: int) -> float:
    return 0.8 if lines <= 40 else 1.0  # Gaps between thin bars would flicker.


def _stack(axes: Any, sizes: Array, colours: list[Any]) -> None:
    """Draw a stacked bar for each row of `sizes`, with a segment for each column."""
    places = np.arange(len(sizes))
    starts = np.cumsum(sizes, axis=1) - sizes
    for colour, size, start in zip(colours, sizes.T, starts.T, strict=True):
        axes.barh(places, size, _bar_height(len(sizes)), start, color=colour, linewidth=0, antialiased=False)


def _draw_sizes(axes: Any, report: Contents, rows: list[Row]) -> None:
    sizes = np.array([[row.split.get(role, 0) for role in ROLES] for row in rows])
    own_colours = [COLOURS[own_role(report, row)] for row in rows]
    _stack(axes, sizes, [COLOURS["train"], own_colours, COLOURS["unused"]])
    axes.locator_params(axis="x", nbins=4)
    if report.split_noun != "part":
        roles = [role for role, column in zip(ROLES, sizes.T, strict=True) if column.any()]
        _legend(axes, roles, [COLOURS[role] for role in roles])
    title = f"Rows by {report.split_noun}"
    if report.split_count > MAX_SPLITS:
        title += f", the first {MAX_SPLITS}"
    _label_panel(axes, title, [row.split["name"] for row in rows])


def _draw_classes(axes: Any, report: Contents, rows: list[Row], place: int) -> None:
    """Draw each split's class shares. Of many classes, draw only the rarest, which would otherwise be slivers."""
    target = report.targets[place]
    shown = rarest(target, MAX_CLASSES)
    counts = np.array([row.targets[place].counts for row in rows])
    colours = list(matplotlib.colormaps["tab10"].colors[: len(shown)])
    _stack(axes, counts[:, shown] / np.maximum(counts.sum(1, keepdims=True), 1), colours)
    _legend(axes, [_escaped(target["names"][each]) for each in shown], colours)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(x=0)
    title = title_of(report, target) + selection(target, len(shown))
    _label_panel(axes, title, [row.split["name"] for row in rows])


def _draw_chart(axes: Any, chart: Chart) -> None:
    height = _bar_height(len(chart.tracks))
    corners = []
    colours = []
    for line, track in enumerate(chart.tracks):
        for mark in track.marks:
            left = mark.left
            right = left + max(mark.width, _THINNEST)
            bottom = line + height * (0.5 - mark.bottom)  # The vertical axis points down.
            top = bottom - height * mark.height
            corners.append([(left, bottom), (right, bottom), (right, top), (left, top)])
            colours.append(matplotlib.rcParams["text.color"] if mark.role == "mean" else COLOURS[mark.role])
    axes.add_collection(PolyCollection(corners, facecolors=colours, linewidths=0, antialiaseds=False))
    axes.set_xticks([place for place, _ in chart.axis.ticks], [label for _, label in chart.axis.ticks])
    axes.set_xlim(0, 1 + _THINNEST)
    axes.grid(axis="x", alpha=0.3)
    axes.set_axisbelow(True)
    for line in _label_panel(axes, chart.title, [track.name for track in chart.tracks]):
        axes.text(1.02, line, chart.tracks[line].annotation, va="center", fontsize=9)
    axes.text(1.02, 1.01, chart.annotation_title, transform=axes.transAxes, fontsize=9, style="italic")
    if chart.legend:
        _legend(axes, chart.legend, [COLOURS[role] for role in chart.legend])
    else:
        axes.set_xlabel(_wrapped(chart.caption, 70), fontsize=8)
