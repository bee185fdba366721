"""The one report of `make` and `check`."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from foldmaker.audit.faults import Fault
from foldmaker.messages import count, require

if TYPE_CHECKING:
    from foldmaker.audit.hints import Hint

FORMAT_VERSION = 1


@dataclass(repr=False)
class Report:
    """What a set of folds is like, and what is wrong with it. It prints as text and renders in a notebook.

    >>> import foldmaker as fm, pandas as pd
    >>> report = fm.check(pd.DataFrame({"patient": [1, 1, 2, 2], "kfold": [0, 1, 1, 1]}), group="patient")
    >>> report.ok, report.faults[0].examples
    (False, ['1'])
    """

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

    @property
    def ok(self) -> bool:
        """Whether there is no fault."""
        return not self.faults

    @property
    def verdict(self) -> str:
        """What was found, what was checked and what was not."""
        if self.faults:
            found = f"Found {count(len(self.faults), 'fault')}."
        elif self.hints:
            found = f"The folds may leak: see {'the hint' if len(self.hints) == 1 else 'the hints'} above."
        else:
            found = "Found no fault."
        sentences = [found] if self.command == "check" or self.hints else []
        sentences.append(f"Checked: {', '.join(self.checked)}.")
        if self.not_checked:
            sentences.append(f"Not checked: {', '.join(self.not_checked)}.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        findings = {name: [vars(finding) for finding in values[name]] for name in ("faults", "hints")}
        return {"format_version": FORMAT_VERSION, "ok": self.ok, **values, **findings}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    def to_html(self) -> str:
        """A page that needs no other file."""
        from foldmaker.report.page import render

        return render(self, whole_page=True)

    def plot(self) -> Any:
        """A matplotlib figure of the rows by split and each target by fold."""
        require("matplotlib", "plot", "report.plot()")
        from foldmaker.report.figure import draw

        return draw(self)

    def to_bytes(self, suffix: str) -> bytes:
        """The report as a .html, .json, .png or .svg file."""
        if suffix in (".png", ".svg"):
            return bytes(self.plot().to_bytes(suffix[1:]))
        return ((self.to_html() if suffix == ".html" else self.to_json()) + "\n").encode(errors="replace")

    def __repr__(self) -> str:
        from foldmaker.report.text import render

        return render(self)

    def _repr_html_(self) -> str:
        from foldmaker.report.page import render

        return render(self, whole_page=False)
