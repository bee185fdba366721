"""Errors, notes and the wording that they share."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, SupportsIndex
lazy from difflib import get_close_matches

SHORT_FLAGS = {"k": "-k", "stratify": "-y", "target": "-y", "group": "-g", "output": "-o"}
_speaks_flags = ContextVar("speaks_flags", default=False)


class FoldError(ValueError):
    """Bad options, bad input or a failed write. The message names the cause and the next step."""


class FoldWarning(UserWarning):
    """A note about the data or the folds, such as a class too rare to reach every fold."""


@dataclass
class Log:
    """What a run has to tell: how it read the input (guesses), and what deserves a look (notes)."""

    guesses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def deduplicated(self) -> dict[str, Any]:
        return {"guesses": list(dict.fromkeys(self.guesses)), "notes": list(dict.fromkeys(self.notes))}


@contextmanager
def using_cli_flags() -> Iterator[None]:
    """Make messages in the block name options as the command line does, and not as Python's keywords."""
    token = _speaks_flags.set(True)
    try:
        yield
    finally:
        _speaks_flags.reset(token)


def flag(name: str, value: Any = None) -> str:
    """Return an option as the caller would type it: --skip or skip=, and with a value, --skip 1 or skip=1.

    A switch has the value True: --replace or replace=True.
    """
    if value is not None:
        return format_options(**{name: value})
    if not _speaks_flags.get():
        return f"{name}="
    if name in SHORT_FLAGS:
        return f"{SHORT_FLAGS[name]}/{long_flag(name)}"
    return long_flag(name)


def long_flag(name: str) -> str:
    return "--folds" if name == "k" else "--" + name.replace("_", "-")


def with_flags(template: str) -> str:
    """Replace each {name} in a text of our own by that option. Doubled braces stand for themselves."""
    return template.format_map({name: flag(name) for name in re.findall(r"\{(\w+)\}", template)})


def format_options(**options: Any) -> str:
    """Return options with their values, as the caller would type them."""
    if _speaks_flags.get():
        return as_flags(options)
    return printable(", ".join(f"{name}={value!r}" for name, value in options.items()))


def as_flags(options: Mapping[str, Any]) -> str:
    words = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            words.append(SHORT_FLAGS.get(name) or long_flag(name))
            if value is not True:
                words.append(printable(str(value)))
    return shlex.join(words)


def printable(text: str) -> str:
    """Escape control characters, so that a cell cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def clip(text: str, width: int) -> str:
    if len(text) > width:
        text = text[: width - 3] + "..."
    return printable(text)


def quote(value: object) -> str:
    return f"'{clip(str(value), 60)}'"


def listing(items: Sequence[str], most: int = 8, total: int | None = None) -> str:
    """Join the first few items, and say how many more of `total` there are."""
    shown = items[:most]
    more = (len(items) if total is None else total) - len(shown)
    if more:
        return f"{', '.join(shown)} and {more:,} more"
    return ", ".join(shown)


def quoted(values: Sequence[object], most: int = 8, total: int | None = None) -> str:
    return listing([quote(value) for value in values[:most]], most, total or len(values))


def count(number: SupportsIndex, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "x")) else "s"
    return f"{number:,} {noun}{ending}"


def is_or_are(number: int) -> str:
    return "is" if number == 1 else "are"


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word, list(choices), n=1)
    return f" Did you mean {quote(close[0])}?" if close else ""


def require(module: str, extra: str, purpose: str) -> None:
    """Raise if an optional dependency is missing, and say how to install it."""
    if find_spec(module) is None:
        raise FoldError(
            f"{purpose} needs {module}, which is not installed.\n"
            f"Run: pip install {module}  (or, in foldmaker's checkout: pip install '.[{extra}]')"
        )
