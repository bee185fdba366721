"""The result of `score`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldmaker.arrays import Array
from foldmaker.audit.hints import Hint
from foldmaker.messages import count, printable, quote, quoted
from foldmaker.report.grids import number
from foldmaker.report.text import aligned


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
        def plain(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return [plain(item) for item in value.tolist()]
            return None if isinstance(value, float) and not np.isfinite(value) else value

        values = {"format_version": 1, "command": "score", "mean": self.mean, "std": self.std, **vars(self)}
        values["hints"] = [vars(hint) for hint in self.hints]
        return json.dumps({name: plain(value) for name, value in values.items()})

    def __repr__(self) -> str:
        def row(name: str, *values: Any) -> list[str]:
            return [name, *(f"{value:z.4f}" if abs(value) < 1000 else number(value) for value in values)]

        defined = ~np.isnan(self.scores)
        rows = [["split", printable(self.metric), "dummy"]]
        rows += [
            row(printable(name), *pair)
            for name, *pair in zip(self.splits[:20], self.scores, self.baseline, strict=False)
        ]
        rows += [["...", "", ""]] * (len(self) > 20)
        rows += [
            row("mean", self.mean, self.baseline[defined].mean()),
            row("std", self.std, self.baseline[defined].std()),
        ]
        rows += [] if self.holdout is None else [row("holdout", self.holdout, self.holdout_baseline)]
        features, splits = count(len(self.features), "feature"), count(len(self), "split")
        head = f"The {self.model} model predicts {quote(self.target)} from {features}, on {splits}."
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason, []).append(name)
        left_out = "; ".join(f"{quoted(names, 12)} ({reason})" for reason, names in by_reason.items())
        lines = [head, "", *("  " + line for line in aligned(rows)), ""]
        lines += [f"Features: {quoted(self.features, 40)}.", f"Left out: {left_out}.", *self.guesses]
        lines += [f"Hint: {hint}" for hint in self.hints]
        lines += [f"Note: the metric is undefined on {count(int((~defined).sum()), 'split')}."] * (not defined.all())
        return "\n".join(map(printable, [*lines, *(f"Note: {note}" for note in self.notes)]))
