"""The report as a matplotlib figure."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from foldmaker.arrays import Array
from foldmaker.audit.sizes import size_entry
from foldmaker.folds import ROLES
from foldmaker.messages import clip, count
from foldmaker.report.contents import Contents
from foldmaker.report.grids import Entry, balance_text, commonest

MAX_SPLITS = 200
MAX_TARGETS = 3
MAX_CLASSES = 9
_MAX_TICKS = 15
_GREY = "#cccccc"
_ROLE_COLOURS = ["#0072b2", "#e69f00", _GREY]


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
    splits = report.splits[:MAX_SPLITS]
    targets = report.targets[:MAX_TARGETS]
    if not splits and report.holdout:
        splits = [size_entry("holdout", report.rows, report.holdout["rows"])]
        targets = report.holdout["targets"][:MAX_TARGETS]
    width = 1 + 4.6 * (1 + len(targets))  # in inches
    height = 3.6 + 0.2 * min(len(splits), 20)
    with matplotlib.rc_context({"text.usetex": False}):
        figure = ReportFigure((width, height), layout="constrained")
        first, *others = figure.subplots(1, 1 + len(targets), sharey=True, squeeze=False)[0]
        _draw_sizes(first, splits, are_all=report.split_count <= len(splits))
        for axes, target in zip(others, targets, strict=True):
            _draw_target(axes, target, len(splits))
        figure.suptitle(_wrapped(report.scheme, int(10 * width)))
    return figure


def _literal(text: str, width: int = 24) -> str:
    """Text that matplotlib will not take for mathematics, or for a label to hide."""
    literal = clip(text, width).replace("$", r"\$")
    return f" {literal}" if text.startswith("_") else literal


def _wrapped(text: str, width: int) -> str:
    return "\n".join(_literal(line, 200) for line in textwrap.wrap(text, width))


def _stack(axes: Any, sizes: Array, names: list[str], colours: list[Any]) -> None:
    """One bar for each row of `sizes`, with a band for each column."""
    places = np.arange(len(sizes))
    starts = np.cumsum(sizes, axis=1) - sizes
    height = 0.8 if len(sizes) <= 40 else 1.0  # Gaps between thin bars would flicker.
    for name, colour, size, start in zip(names, colours, sizes.T, starts.T, strict=True):
        axes.barh(places, size, height, start, color=colour, label=name, linewidth=0, antialiased=False)
    columns = 3 if max(map(len, names)) <= 12 else 2
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.09), ncols=columns, frameon=False, fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_sizes(axes: Any, splits: list[Entry], are_all: bool) -> None:
    roles = list(ROLES if any(split["unused"] for split in splits) else ROLES[:2])
    sizes = np.array([[split[role] for role in roles] for split in splits])
    _stack(axes, sizes, roles, _ROLE_COLOURS[: len(roles)])
    axes.set_title("Rows by split" if are_all else f"Rows by split, the first {len(splits)}", fontsize=10)
    ticks = range(0, len(splits), math.ceil(len(splits) / _MAX_TICKS))
    axes.set_yticks(ticks, [_literal(splits[tick]["name"]) for tick in ticks])
    axes.set_ylim(len(splits) - 0.5, -0.5)


def _draw_target(axes: Any, target: Entry, splits: int) -> None:
    counts = np.array(target["counts"][:splits]).reshape(splits, -1)
    if target["kind"] == "number":
        shown = list(range(len(target["names"])))
        colours = list(matplotlib.colormaps["viridis"].resampled(len(shown))(shown))
    else:
        shown = commonest(target, MAX_CLASSES)
        palette = matplotlib.colormaps["tab10"].colors
        colours = [colour for colour in palette if len(set(colour)) > 1][: len(shown)]  # Grey is for the others.
    names = [_literal(target["names"][place]) for place in shown]
    sizes = counts[:, shown]
    if others := len(target["names"]) - len(shown):
        names.append(count(others + target["unlisted"], "other"))
        colours.append(_GREY)
        sizes = np.column_stack([sizes, counts.sum(1) - sizes.sum(1)])
    _stack(axes, sizes / np.maximum(counts.sum(1, keepdims=True), 1), names, colours)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlim(0, 1)
    remark = _wrapped(" ".join(balance_text(target)), 50)
    axes.set_title(f"{_literal(target['column'])} among validation rows\n{remark}".strip(), fontsize=10)
