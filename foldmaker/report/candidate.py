"""One of the schemes that `suggest` compares."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    """A scheme, with the mean and the standard deviation of its score over the splits. Both are NaN if it has none."""

    options: str  # those that set it apart from random folds
    keywords: dict[str, Any]  # all that `make_folds` needs for it
    score: float
    spread: float
    is_suggested: bool

    @property
    def name(self) -> str:
        return self.options or "random"

    @property
    def figures(self) -> str:
        return f"{self.score:z.2f} ± {self.spread:.2f}"
