"""The report as a matplotlib figure."""

from __future__ import annotations

import io
import textwrap
import warnings
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from foldmaker.arrays import Array
from foldmaker.folds import ROLES
from foldmaker.messages import clip, count
from foldmaker.report.grids import balance_text, commonest

if TYPE_CHECKING:
    from foldmaker.report.report import Report

_GREY = "#cccccc"
MAX_SPLITS, MAX_TARGETS, MAX_CLASSES = 200, 3, 9


class ReportFigure(Figure):
    """A figure that shows in a notebook without pyplot."""

    def to_bytes(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(Glyph|currently does not support)")  # drawn as boxes
            self.savefig(buffer, format=kind, dpi=110)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


def _literal(text: str, width: int = 24) -> str:
    """Text that matplotlib will not take for mathematics, or for a label to hide."""
    return " " * text.startswith("_") + clip(text, width).replace("$", r"\$")


def _stack(axes: Any, sizes: Array, names: list[str], colours: list[Any]) -> None:
    """One bar for each row of `sizes`, with a band for each column."""
    places, ends = np.arange(len(sizes)), np.cumsum(sizes, axis=1)
    height = 0.8 if len(sizes) <= 40 else 1.0
    for name, colour, size, end in zip(names, colours, sizes.T, ends.T, strict=True):
        axes.barh(places, size, height, end - size, color=colour, label=name, linewidth=0, antialiased=False)
    columns = 3 if max(map(len, names)) <= 12 else 2
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.09), ncols=columns, frameon=False, fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def _target(axes: Any, target: dict[str, Any], splits: int) -> None:
    counts = np.array(target["counts"][:splits]).reshape(splits, -1)
    is_number = target["kind"] == "number"
    picked = commonest(target, len(target["names"]) if is_number else MAX_CLASSES)
    names, sizes = [_literal(target["names"][at]) for at in picked], counts[:, picked]
    palette = matplotlib.colormaps["viridis"].resampled(len(picked)) if is_number else matplotlib.colormaps["tab10"]
    colours = [palette(at + (at >= 7 and not is_number)) for at in range(len(picked))]  # tab10's grey is for the rest
    if rest := len(target["names"]) - len(picked):
        names, colours = [*names, count(rest + target["unlisted"], "other")], [*colours, _GREY]
        sizes = np.column_stack([sizes, counts.sum(1) - sizes.sum(1)])
    _stack(axes, sizes / np.maximum(counts.sum(1, keepdims=True), 1), names, colours)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlim(0, 1)
    remark = "\n".join(_literal(line, 80) for text in balance_text(target) for line in textwrap.wrap(text, 50))
    axes.set_title(f"{_literal(target['column'])} among validation rows\n{remark}".strip(), fontsize=10)


def draw(report: Report) -> ReportFigure:
    splits, targets = report.splits[:MAX_SPLITS], report.targets[:MAX_TARGETS] if report.splits else []
    if not splits and report.holdout:
        splits = [{"name": "holdout", "train": report.rows, "valid": report.holdout["rows"], "unused": 0}]
        targets = report.holdout["targets"][:MAX_TARGETS]
    size = (1 + 4.6 * (1 + len(targets)), 3.6 + min(len(splits), 20) * 0.2)
    with matplotlib.rc_context({"text.usetex": False}):
        figure = ReportFigure(size, layout="constrained")
        first, *others = figure.subplots(1, 1 + len(targets), sharey=True, squeeze=False)[0]
        sizes = np.array([[split[role] for role in ROLES] for split in splits])
        roles = 3 if sizes[:, 2].any() else 2
        _stack(first, sizes[:, :roles], list(ROLES[:roles]), ["#0072b2", "#e69f00", _GREY][:roles])
        first.set_title(
            "Rows by split" + f", the first {len(splits)}" * (report.split_count > len(splits)), fontsize=10
        )
        ticks = range(0, len(splits), -(-len(splits) // 15))
        first.set_yticks(ticks, [_literal(splits[at]["name"]) for at in ticks])
        first.set_ylim(len(splits) - 0.5, -0.5)
        for axes, target in zip(others, targets, strict=True):
            _target(axes, target, len(splits))
        figure.suptitle("\n".join(_literal(line, 200) for line in textwrap.wrap(report.scheme, int(10 * size[0]))))
    return figure
