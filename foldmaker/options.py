"""Every option in one frozen object, validated once for the command line and for Python."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from foldmaker.messages import FoldError, quote, require, suggestion

# Keywords by topic. Each public function takes some of these sets.
READING = ("sep", "encoding", "skip", "no_header")
TARGETS = ("stratify", "as_class", "as_number", "labels")
GROUPS = ("group", "group_pattern", "duplicates", "links", "id")
DATA = (*TARGETS, *GROUPS, "time", "time_format", "gap")
SCHEME = ("k", "seed", "no_shuffle", "repeats", "leave_out", "shuffle_split", "window", "splitter", "extend")
LAYOUT = ("column", "keep_order", "only", "replace")
HOLDOUT = ("holdout", "holdout_output", "no_folds")
SCORING = ("target", "as_class", "as_number", "model", "metric", "drop", "oof", "group", "id", "seed")

_LISTS = (*TARGETS, "group", "only", "drop")
_NAMES = ("column", "id", "time", "target")
_SWITCHES = ("duplicates", "no_shuffle", "keep_order", "replace", "no_folds", "no_header")
_LEAST = {"k": 2, "seed": 0, "repeats": 1, "leave_out": 1, "skip": 0, "split": 0}
_FLAGS = {"k": "-k/--folds", "stratify": "-y/--stratify", "group": "-g/--group", "target": "-y/--target"}
_SCHEMES = ("repeats", "leave_out", "shuffle_split", "time", "splitter", "extend", "no_folds")
_TIES = ("group", "duplicates", "links")

_NEEDS = {
    "group_pattern": "group",
    "links": "id",
    "extend": "id",
    "holdout_output": "holdout",
    "no_folds": "holdout",
    "gap": "time",
    "window": "time",
    "time_format": "time",
}
_CLASHES = [
    ("time", TARGETS, "time alone decides each row's side, so nothing can be balanced"),
    ("time", _TIES, "time alone decides each row's side, so rows cannot also be kept together"),
    ("time", ("repeats", "seed", "no_shuffle"), "time splits have no randomness"),
    ("time", ("keep_order",), "time splits always keep the input order"),
    ("no_shuffle", ("seed", "repeats", "shuffle_split"), "--no-shuffle leaves no randomness"),
    ("no_shuffle", (*_TIES, "labels", "as_number", "extend"), "balancing those rows takes randomness"),
    ("no_shuffle", ("keep_order",), "--no-shuffle already keeps the input order"),
    ("no_shuffle", ("splitter",), "a splitter does its own shuffling"),
    ("leave_out", ("k",), "the number of rows or groups sets the number of splits"),
    ("no_folds", ("k", "window"), "no folds are made"),
    ("extend", ("shuffle_split",), "only a k-fold column can be extended"),
]


def flag(name: str) -> str:
    return _FLAGS.get(name, "--" + name.replace("_", "-"))


@dataclass(frozen=True)
class Reading:
    given: tuple[str, ...] = ()
    sep: str | None = None
    encoding: str | None = None
    skip: int | None = None
    no_header: bool = False


@dataclass(frozen=True)
class Options:
    given: tuple[str, ...] = ()

    k: int = 5
    seed: int = 42
    no_shuffle: bool = False
    repeats: int | None = None
    leave_out: int | None = None
    shuffle_split: float | None = None
    splitter: Any = None
    extend: Any = None

    stratify: tuple[str, ...] = ()
    as_class: tuple[str, ...] = ()
    as_number: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    group_pattern: re.Pattern[str] | None = None
    duplicates: bool = False
    links: Any = None
    id: str | None = None
    time: str | None = None
    time_format: str | None = None
    gap: Any = None
    window: Any = None

    holdout: float | None = None
    holdout_output: Any = None
    no_folds: bool = False
    holdout_file: Any = None

    column: str = "kfold"
    keep_order: bool = False
    only: tuple[str, ...] = ()
    replace: bool = False
    report: Any = None
    scheduler: str | None = None
    split: int | None = None

    sep: str | None = None
    encoding: str | None = None
    skip: int | None = None
    no_header: bool = False

    target: str | None = None
    model: Any = "boost"
    metric: Any = None
    drop: tuple[str, ...] = ()
    oof: Any = None

    @classmethod
    def parse(cls, caller: str, allowed: Iterable[str], keywords: Mapping[str, Any]) -> Options:
        """Check each value, and that `caller` takes it. None, False and an empty list mean "not given"."""
        allowed, values = tuple(allowed), {}
        for name, value in keywords.items():
            if name not in allowed:
                known = name in {field.name for field in fields(cls)}
                hint = " Use split_holdout first." if name == "holdout" else suggestion(name, allowed) * (not known)
                raise FoldError(f"{caller} takes no option {quote(name)}.{hint}\nOptions: {', '.join(allowed)}")
            value = value if value is None else _checked(name, value)
            if value is not None and value is not False and not (isinstance(value, tuple) and not value):
                values[name] = value
        for name, needed in _NEEDS.items():
            if name in values and needed not in values:
                raise FoldError(f"{flag(name)} needs {flag(needed)}. Add that, or leave it out.")
        return cls(given=tuple(name for name in allowed if name in values), **values)

    @property
    def reading(self) -> Reading:
        given = tuple(name for name in self.given if name in READING)
        return Reading(given, self.sep, self.encoding, self.skip, self.no_header)

    @property
    def shuffles(self) -> bool:
        """Whether the output's rows are in another order than the input's."""
        return not (self.keep_order or self.no_shuffle or self.time or self.no_folds or self.splitter)

    def for_making(self) -> Options:
        """Refuse options that contradict each other, or of which one would do nothing."""
        for name, others, reason in _CLASHES:
            self._refuse(name, others, reason)
        for name in _SCHEMES[:-1]:
            rivals = [other for other in _SCHEMES if other != name and {name, other} != {"time", "no_folds"}]
            self._refuse(name, rivals, "a run makes one kind of split")
        if self.holdout is None:
            self._refuse("leave_out", TARGETS, "every choice of rows is left out, so nothing can be balanced")
        if not self.replace:
            for name in ("leave_out" if self.leave_out != 1 else "", "shuffle_split", "time", "no_folds"):
                self._refuse(name, ("column",), "no fold column is written")
        return self

    def _refuse(self, name: str, others: Iterable[str], reason: str) -> None:
        for other in others:
            if name in self.given and other in self.given:
                raise FoldError(f"{flag(name)} cannot be used with {flag(other)}: {reason}.\nDrop one of them.")

    def as_json(self, defaults: Iterable[str] = ()) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in (*defaults, *self.given)}


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, re.Pattern):
        return value.pattern
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return f"<{type(value).__name__}>" if hasattr(value, "shape") else str(value)


def _checked(name: str, value: Any) -> Any:
    def wrong(wanted: str) -> FoldError:
        return FoldError(f"{flag(name)} must be {wanted}, not {quote(value)}.")

    if name in _LISTS:
        many = isinstance(value, Iterable) and not isinstance(value, str)
        if hasattr(value, "iloc") or not (many or isinstance(value, str | Integral)) or isinstance(value, bool):
            raise FoldError(f"{flag(name)} takes column names, not a {type(value).__name__}.")
        return tuple(dict.fromkeys(map(str, value if many else [value])))
    if name in _NAMES:
        if not isinstance(value, str | Integral) or (name == "column" and not str(value).strip()):
            raise wrong("one column name")
        return str(value)
    if name in _SWITCHES:
        if value not in (True, False):
            raise wrong("True or False")
        return bool(value)
    if name in _LEAST:
        if isinstance(value, bool) or not isinstance(value, Integral) or not _LEAST[name] <= int(value) < 2**32:
            raise wrong(f"a whole number, at least {_LEAST[name]} and below 2**32")
        return int(value)
    if name in ("holdout", "shuffle_split"):
        if not isinstance(value, Real) or not 0 < float(value) < 1:
            raise wrong("a fraction between 0 and 1, such as 0.2")
        return float(value)
    if name in ("report", "oof", "holdout_output") and not isinstance(value, str | os.PathLike):
        raise wrong("a path")
    if name == "report":
        if (suffix := Path(value).suffix.lower()) not in (".html", ".json", ".png", ".svg"):
            raise wrong("a file that ends with .html, .json, .png or .svg")
        if suffix in (".png", ".svg"):
            require("matplotlib", "plot", f"A {suffix} report")
    if name == "sep":
        value = "\t" if value in ("\\t", "tab") else value
        if not isinstance(value, str) or len(value) != 1 or not value.isascii() or value in '"\r\n':
            raise wrong("one ASCII character, or 'tab'")
    if name == "encoding":
        try:
            "".encode(value)
        except (LookupError, TypeError):
            raise wrong("the name of an encoding, such as cp1252 or utf-16") from None
        return codecs.lookup(value).name
    if name == "group_pattern":
        try:
            pattern = re.compile(value)
            pattern.search("")  # A pattern of bytes cannot search text.
        except (re.error, TypeError) as error:
            raise wrong(f"a regular expression ({error})") from None
        if pattern.groups > 1:
            raise wrong("a pattern with one capture; write the others as (?:...)")
        return pattern
    if name in ("time_format", "scheduler") and not isinstance(value, str):
        raise wrong("text")
    return value
