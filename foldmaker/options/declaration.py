"""How an option is declared: as a field of a group, with its kind and its line of help."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

from foldmaker.options.kinds import SWITCH, Kind, Unfit
from foldmaker.util.messages import FoldError, flag, quote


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
        except Unfit as wanted:
            found = f"a {type(value).__name__}" if hasattr(value, "iloc") else quote(value)
            raise FoldError(f"{flag(self.name)} must be {wanted}, not {found}.") from None


def option(kind: Kind, section: str, help: str, default: Any = None, requires: str | None = None) -> Any:
    if kind is SWITCH:
        default = False
    elif kind.repeats:
        default = ()
    return field(default=default, metadata={"kind": kind, "section": section, "help": help, "requires": requires})


@dataclass(frozen=True)
class Group:
    """Some options that belong together. `given` names those that the caller set, even to their defaults."""

    given: tuple[str, ...] = ()

    @classmethod
    @cache
    def declared(cls) -> list[Option]:
        return [Option(item.name, item.default, **item.metadata) for item in fields(cls) if item.metadata]
