"""The result of `suggest`."""

import json
import math
from dataclasses import dataclass
from typing import Any

from foldmaker.report.candidate import Candidate
from foldmaker.report.report import FORMAT_VERSION, Saveable
from foldmaker.util.messages import printable, require
lazy from foldmaker.report import figure, page


@dataclass(repr=False, eq=False)
class Suggestion(Saveable):
    """The folds to make, why, and what each scheme would score. It prints as text and renders in a notebook."""

    input: str
    command: str  # for a file, a line for the shell; for a frame, a call of `make_folds`
    options: str  # for `foldmaker make`
    keywords: dict[str, Any]  # for `make_folds`
    reasons: list[str]
    metric: str | None
    candidates: list[Candidate]
    notes: list[str]

    @property
    def _scored(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if not math.isnan(candidate.score)]

    def to_json(self) -> str:
        unscored = {"score": None, "spread": None}
        candidates = [vars(each) | (unscored if math.isnan(each.score) else {}) for each in self.candidates]
        return json.dumps({"format_version": FORMAT_VERSION, **vars(self), "candidates": candidates})

    def to_html(self, whole_page: bool = True) -> str:
        """Return a page that needs no other file."""
        scored = self._scored
        # Bars start at 0, on an axis from the lowest score, or 0, to the best possible.
        low = min([0, *(candidate.score for candidate in scored)])
        bars = [(each, (min(each.score, 0) - low) / (1 - low), abs(each.score) / (1 - low)) for each in scored]
        return page.template("suggestion.html").render(
            suggestion=self, bars=bars, colours=page.COLOURS, whole=whole_page
        )

    def plot(self) -> Any:
        """Draw a matplotlib figure of the command, the reasons and the scores side by side."""
        require("matplotlib", "plot", "suggestion.plot()")
        return figure.draw_scores(self.command, self.reasons, self.metric, self._scored)

    def __repr__(self) -> str:
        lines = [self.command, "", *self.reasons]
        if self._scored:
            rows = [("folds", self.metric), *((candidate.name, candidate.figures) for candidate in self._scored)]
            width = max(len(name) for name, _ in rows) + 4
            lines += ["", *(f"  {name:{width}} {figures}" for name, figures in rows)]
        if self.notes:
            lines += ["", *(f"Note: {note}" for note in self.notes)]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        return self.to_html(whole_page=False)
