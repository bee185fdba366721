"""Errors, notes and the wording that they share."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any


class FoldError(ValueError):
    """Bad options, bad input or a failed write. The message names the cause and the next step."""


class FoldWarning(UserWarning):
    """A note about the data or the folds, such as a class too rare to reach every fold."""


@dataclass
class Log:
    """What a run has to tell: how it read the input (guesses), and what deserves a look (notes)."""

    guesses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def once_each(self) -> dict[str, Any]:
        return {"guesses": list(dict.fromkeys(self.guesses)), "notes": list(dict.fromkeys(self.notes))}


# The command line sets this, so that a message names --as-class there and as_class= in Python.
speaks_flags = ContextVar("speaks_flags", default=False)
SHORT_FLAGS = {"k": "-k", "stratify": "-y", "target": "-y", "group": "-g", "output": "-o"}


def flag(name: str, value: Any = None) -> str:
    """An option as the caller would type it: --skip or skip=, and with a value, --skip 1 or skip=1.

    A switch has the value True: --replace or replace=True.
    """
    if value is not None:
        return spelled(**{name: value})
    if not speaks_flags.get():
        return f"{name}="
    return "/".join(filter(None, [SHORT_FLAGS.get(name), long_flag(name)]))


def long_flag(name: str) -> str:
    return "--folds" if name == "k" else "--" + name.replace("_", "-")


def spelled(**options: Any) -> str:
    """Options with their values, as the caller would type them."""
    if speaks_flags.get():
        return as_flags(options)
    return printable(", ".join(f"{name}={value!r}" for name, value in options.items()))


def as_flags(options: Mapping[str, Any]) -> str:
    words = []
    for name, values in options.items():
        word = SHORT_FLAGS.get(name) or long_flag(name)
        for value in values if isinstance(values, list) else [values]:
            words += [word] if value is True else [word, printable(str(value))]
    return shlex.join(words)


def printable(text: str) -> str:
    """Escape control characters, so that a cell cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def clip(text: str, width: int) -> str:
    return printable(text if len(text) <= width else text[: width - 3] + "...")


def quote(value: object) -> str:
    return f"'{clip(str(value), 60)}'"


def listing(items: Sequence[str], most: int = 8, total: int | None = None) -> str:
    """The first few items, and how many more of `total` there are."""
    more = (len(items) if total is None else total) - len(items[:most])
    return ", ".join(items[:most]) + (f" and {more:,} more" if more else "")


def quoted(values: Sequence[object], most: int = 8, total: int | None = None) -> str:
    return listing([quote(value) for value in values[:most]], most, total or len(values))


def count(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {quote(close[0])}?" if close else ""


def require(module: str, extra: str, purpose: str) -> None:
    """Say how to install an optional dependency that is missing."""
    if find_spec(module) is None:
        raise FoldError(
            f"{purpose} needs {module}, which is not installed.\n"
            f"Run: pip install {module}  (or, in foldmaker's checkout: pip install '.[{extra}]')"
        )
