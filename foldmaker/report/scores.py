"""The result of `score`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldmaker.audit.hints import Hint
from foldmaker.report.report import FORMAT_VERSION
from foldmaker.report.text import aligned, guess_lines
from foldmaker.report.values import number
from foldmaker.util.arrays import Array
from foldmaker.util.messages import count, printable, quote, quoted

_MOST_SPLITS = 20


@dataclass(repr=False, eq=False)
class Scores:
    """A score for each split, and beside it that of a dummy which always says the commonest class or the mean."""

    target: str
    model: str
    metric: str
    splits: list[str]
    scores: Array
    baseline: Array
    holdout: float | None
    holdout_baseline: float | None
    features: list[str]
    left_out: dict[str, str]
    guesses: list[str]
    notes: list[str]
    hints: list[Hint] = field(default_factory=list)

    @property
    def mean(self) -> float:
        """The mean over the splits on which the metric is defined."""
        return float(np.nanmean(self.scores))

    @property
    def std(self) -> float:
        return float(np.nanstd(self.scores))

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[float]:
        return iter(self.scores.tolist())

    def __getitem__(self, split: int) -> float:
        return float(self.scores[split])

    def to_json(self) -> str:
        values = {"format_version": FORMAT_VERSION, "command": "score", "mean": self.mean, "std": self.std}
        values |= vars(self)
        values["hints"] = [vars(hint) for hint in self.hints]
        return json.dumps({name: _as_json(value) for name, value in values.items()})

    def __repr__(self) -> str:
        features = count(len(self.features), "feature")
        head = f"The {self.model} model predicts {quote(self.target)} from {features}, on {count(len(self), 'split')}."
        lines = [head, *(f"Hint: {hint}" for hint in self.hints)]
        if undefined := np.count_nonzero(np.isnan(self.scores)):
            lines.append(f"Note: the metric is undefined on {count(undefined, 'split')}.")
        lines += [f"Note: {note}" for note in self.notes]
        lines += ["", *aligned(self._table()), ""]
        lines.append(f"Features: {quoted(self.features, 40)}.")
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        left_out = "; ".join(f"{quoted(names, 12)} ({reason})" for reason, names in by_reason.items())
        lines.append(f"Left out: {left_out}.")
        lines += guess_lines(self.guesses)
        return "\n".join(map(printable, lines))

    def _table(self) -> list[list[str]]:
        rows = [["split", printable(self.metric), "dummy"]]
        for name, own, dummy in zip(self.splits[:_MOST_SPLITS], self.scores, self.baseline, strict=False):
            rows.append(_row(printable(name), own, dummy))
        if len(self) > _MOST_SPLITS:
            rows.append(["...", "", ""])
        baseline = self.baseline[~np.isnan(self.scores)]
        rows.append(_row("mean", self.mean, baseline.mean()))
        rows.append(_row("std", self.std, baseline.std()))
        if self.holdout is not None:
            rows.append(_row("holdout", self.holdout, self.holdout_baseline))
        return rows


def _row(name: str, *values: Any) -> list[str]:
    return [name, *(f"{value:z.4f}" if abs(value) < 1000 else number(value) for value in values)]


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [_as_json(item) for item in value.tolist()]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value
