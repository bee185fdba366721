"""The one report of every command that makes or checks folds."""

import json
from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any

from foldmaker.report import text
from foldmaker.report.contents import Contents
from foldmaker.util.messages import require
lazy from foldmaker.report import figure, page

FORMAT_VERSION = 1


class Saveable(ABC):
    """A result that the option `report` can save."""

    @abstractmethod
    def to_json(self) -> str: ...

    @abstractmethod
    def to_html(self) -> str: ...

    @abstractmethod
    def plot(self) -> Any: ...

    def to_bytes(self, suffix: str) -> bytes:
        """Return the report as the bytes of a .html, .json, .png or .svg file."""
        if suffix in (".png", ".svg"):
            return bytes(self.plot().to_bytes(suffix[1:]))
        content = self.to_html() if suffix == ".html" else self.to_json()
        return f"{content}\n".encode(errors="replace")


class Report(Contents, Saveable):
    """What a set of folds is like, and what is wrong with it. It prints as text and renders in a notebook.

    >>> import foldmaker as fm, pandas as pd
    >>> report = fm.check(pd.DataFrame({"patient": [1, 1, 2, 2], "kfold": [0, 1, 1, 1]}), group="patient")
    >>> report.ok, report.faults[0].examples
    (False, ['1'])
    """

    def to_dict(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        values["faults"] = [vars(fault) for fault in self.faults]
        values["hints"] = [vars(hint) for hint in self.hints]
        return {"format_version": FORMAT_VERSION, "ok": self.ok, **values}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    def to_html(self) -> str:
        """Return a page that needs no other file."""
        return page.render(self, whole_page=True)

    def plot(self) -> Any:
        """Draw a matplotlib figure of the findings, the rows by split, the splits in time and each target by fold."""
        require("matplotlib", "plot", "report.plot()")
        return figure.draw(self)

    def __repr__(self) -> str:
        return text.render(self)

    def _repr_html_(self) -> str:
        return page.render(self, whole_page=False)
