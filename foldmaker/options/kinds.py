"""Defines how an option is declared, the kinds of value that options take, and how each is checked."""

import codecs
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from foldmaker.util.messages import FoldError, flag, quote, require

# Exact arithmetic on a number such as 1e999999999 would take hours, and no option has a use for one.
EXTREME_NUMBER = re.compile(r"(?:\d_?){40}|[\d.][eE][+-]?[0_]*+(?:\d_?){3}")


class InvalidValue(Exception):
    """A value is not of its option's kind. The message says what was wanted."""


@dataclass(frozen=True)
class Kind:
    metavar: str  # what --help calls the value
    check: Callable[[Any], Any] = lambda value: value  # gives the value as the rest of the code expects it
    typed_as: type = str  # what the command line turns the typed text into
    repeats: bool = False


def _columns(value: Any) -> tuple[str, ...]:
    if isinstance(value, str | Integral) and not isinstance(value, bool):
        return (str(value),)
    if hasattr(value, "iloc") or not isinstance(value, Iterable):
        raise InvalidValue("column names")
    return tuple(dict.fromkeys(map(str, value)))


def _column(value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise InvalidValue("one column name")
    return str(value)


def _new_column(value: Any) -> str:
    if not _column(value).strip():
        raise InvalidValue("one column name")
    return str(value)


def _switch(value: Any) -> bool:
    if hasattr(value, "__len__") or value not in (True, False):
        raise InvalidValue("True or False")
    return bool(value)


def whole_number(least: int, metavar: str = "N") -> Kind:
    def check(value: Any) -> int:
        # NumPy takes no larger seed, and no other number needs to be larger.
        if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) < 2**32:
            raise InvalidValue(f"a whole number, at least {least} and below 2**32")
        return int(value)

    return Kind(metavar, check, int)


def _with_ordinary_numbers(value: Any) -> Any:
    """Return the value as it is, unless a number in it is too large or too fine to calculate with."""
    if EXTREME_NUMBER.search(str(value)):
        raise InvalidValue("written with numbers of under 40 digits, and exponents under 100")
    return value


def _fraction(value: Any) -> float:
    if isinstance(value, Integral) or not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InvalidValue("a fraction between 0 and 1, such as 0.2")
    return float(value)


def _holdout(value: Any) -> Any:
    """Return a number as a share. Anything else is a span or a date, which only the time column can check."""
    _with_ordinary_numbers(value)
    with suppress(ValueError, TypeError):
        is_percent = isinstance(value, str) and value.endswith("%")
        return _fraction(float(value[:-1]) / 100 if is_percent else float(value))
    return value


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def text(metavar: str) -> Kind:
    def check(value: Any) -> str:
        if not isinstance(value, str):
            raise InvalidValue("text")
        return value

    return Kind(metavar, check)


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InvalidValue("a path")
    return os.fsdecode(value)


def _report_path(value: Any) -> str:
    path = _path(value)
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".json", ".png", ".svg"):
        raise InvalidValue("a file that ends with .html, .json, .png or .svg")
    if suffix in (".png", ".svg"):
        require("matplotlib", "plot", f"A {suffix} report")
    return path


def _separator(value: Any) -> str:
    if value == "tab":
        return "\t"
    if not isinstance(value, str) or not value or set(value) & set('"\r\n'):
        raise InvalidValue("one or more characters, 'tab' or 'whitespace'")
    return "whitespace" if value == "\\s+" else value.replace("\\t", "\t")


def one_of(*choices: str) -> Kind:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise InvalidValue(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return value

    return Kind("|".join(choices), check)


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
    except LookupError, TypeError:
        raise InvalidValue("the name of an encoding, such as cp1252 or utf-16") from None
    return codecs.lookup(value).name


def _pattern(value: Any) -> re.Pattern[str]:
    try:
        pattern: re.Pattern[str] = re.compile(value)
        pattern.search("")  # A pattern of bytes cannot search text.
    except (re.error, TypeError) as error:
        raise InvalidValue(f"a regular expression ({error})") from None
    if pattern.groups > 1:
        raise InvalidValue("a pattern with one capture; write the others as (?:...)")
    return pattern


def _size(value: Any) -> int:
    found = re.fullmatch(r"(?i)\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?|b)?\s*", str(_with_ordinary_numbers(value)))
    if found is None or isinstance(value, bool):
        raise InvalidValue("a size, such as 500MB or 4GiB")
    base = 1024 if found[3] else 1000
    size = int(float(found[1]) * base ** " kmgt".index((found[2] or " ").lower()))
    if size < 10**6:
        raise InvalidValue("a size of some megabytes, with its unit, such as 500MB or 4GiB")
    return size


SIZE = Kind("SIZE", _size)
COLUMNS = Kind("COL", _columns, repeats=True)
COLUMN = Kind("COL", _column)
NEW_COLUMN = Kind("NAME", _new_column)
SWITCH = Kind("", _switch, bool)
FRACTION = Kind("FRACTION", _fraction, float)
HOLDOUT = Kind("SIZE", _holdout)
PATH = Kind("PATH", _path)
TEMPLATES = Kind("TEMPLATE", lambda value: tuple(map(_path, _several(value))), repeats=True)
REPORT_PATH = Kind("PATH", _report_path)
SEPARATOR = Kind("TEXT", _separator)
ENCODING = Kind("NAME", _encoding)
PATTERN = Kind("REGEX", _pattern)
# These are checked where they are used, since that takes the table or scikit-learn.
TABLE = Kind("PATH")
LINKS = Kind("FILE")
SPAN = Kind("SPAN", _with_ordinary_numbers)
SPLITTER = Kind("NAME")
MODEL = Kind("NAME")
METRIC = Kind("NAME")
SIZES = Kind("SIZES")
PINS = Kind("SIDE:COL=VALUE", _several, repeats=True)
MOMENTS = Kind("TIME", lambda value: tuple(map(_with_ordinary_numbers, _several(value))), repeats=True)


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    kind: Kind
    section: str  # of --help
    help: str  # Another option's name in braces is spelled as the reader would type it.
    requires: str | None  # the option without which this one would do nothing

    def checked(self, value: Any) -> Any:
        try:
            return self.kind.check(value)
        except InvalidValue as wanted:
            found = f"a {type(value).__name__}" if hasattr(value, "iloc") else quote(value)
            raise FoldError(f"{flag(self.name)} must be {wanted}, not {found}.") from None


def option(kind: Kind, section: str, help: str, default: Any = None, requires: str | None = None) -> Any:
    if kind is SWITCH:
        default = False
    elif kind.repeats:
        default = ()
    return field(default=default, metadata={"kind": kind, "section": section, "help": help, "requires": requires})


@dataclass(frozen=True)
class OptionGroup:
    """Some options that belong together. `given` names those that the caller set, even to their defaults."""

    given: tuple[str, ...] = ()

    @classmethod
    @cache
    def declared(cls) -> list[Option]:
        return [Option(item.name, item.default, **item.metadata) for item in fields(cls) if item.metadata]
