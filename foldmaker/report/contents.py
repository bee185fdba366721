"""Defines what a report holds. The text, the page, the figure and the JSON are made from this alone."""

from dataclasses import dataclass, field
from typing import Any

from foldmaker.audit.faults import Fault
from foldmaker.audit.hints import Hint
from foldmaker.util.messages import count


@dataclass(repr=False)
class Contents:
    """A report's fields. They are the keys of the JSON, which docs/checking.md describes."""

    command: str
    input: str
    options: dict[str, Any]
    scheme: str
    rows: int
    columns: list[str]
    split_count: int
    splits: list[dict[str, Any]]
    targets: list[dict[str, Any]]
    fingerprint: str
    guesses: list[str]
    notes: list[str]
    groups: int | None = None
    holdout: dict[str, Any] | None = None
    outputs: list[str] = field(default_factory=list)
    usage: str | None = None
    faults: list[Fault] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    shuffled: bool = False  # whether the output's rows are in another order than the input's
    time: dict[str, Any] | None = None

    @property
    def ok(self) -> bool:
        """Whether there is no fault."""
        return not self.faults

    @property
    def split_noun(self) -> str:
        """What each of the `splits` is called."""
        if not any(split["train"] for split in self.splits):  # A part has no training side.
            return "part"
        return "fold" if len(self.columns) < self.split_count else "split"

    @property
    def verdict(self) -> str:
        """What was found, what was checked and what was not."""
        sentences = []
        if self.faults:
            sentences.append(f"Found {count(len(self.faults), 'fault')}.")
        elif self.hints:
            noun = "parts" if self.split_noun == "part" else "folds"
            sentences.append(f"The {noun} may leak: see {'the hint' if len(self.hints) == 1 else 'the hints'} above.")
        elif self.command == "check":
            sentences.append("Found no fault.")
        opening = "Checked whether" if self.faults else "Checked:"  # Beside a fault, the list is of questions.
        if self.checked:
            sentences.append(f"{opening} {', '.join(self.checked)}.")
        if self.not_checked:
            sentences.append(f"Not checked: {', '.join(self.not_checked)}.")
        return " ".join(sentences)
