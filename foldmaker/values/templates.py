"""Path templates, such as images/{id}.jpg."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from foldmaker.util.messages import FoldError, flag

_PIECE = re.compile(r"\{\{|\}\}|\{[^{}/]*\}|(?<![^/])\*\*/|\*|[{}]|[^{}*]+")
_MAX_WILDCARDS = 12  # Matching tries every way to cut a name among them.


class Piece(NamedTuple):
    kind: Literal["text", "field", "choice", "*", "**/"]
    value: str  # the text, the field's name, or the choices with commas between them


class Template:
    """A path in which {name} is a field, * is any text within one name, **/ any folders, and {a,b} either a or b."""

    def __init__(self, text: str) -> None:
        self.text = text.replace(os.sep, "/").removeprefix("./")
        self.pieces = [self._piece(found) for found in _PIECE.findall(self.text)]
        self.fields = list(dict.fromkeys(value for kind, value in self.pieces if kind == "field"))
        if sum(kind in ("field", "*", "**/") for kind, _ in self.pieces) > _MAX_WILDCARDS:
            raise FoldError(
                f"{flag('path', text)} has more than {_MAX_WILDCARDS} fields and stars, which is the limit."
            )

    def _piece(self, found: str) -> Piece:
        if found in ("{", "}", "{}"):
            raise FoldError(
                f"{flag('path', self.text)} has a brace that encloses no field.\n"
                "Write a field as {name}, and a brace of the path itself twice."
            )
        if found in ("{{", "}}"):
            return Piece("text", found[0])
        if found.startswith("{"):
            return Piece("choice" if "," in found else "field", found[1:-1])
        if found == "*":
            return Piece("*", "")
        return Piece("**/", "") if found == "**/" else Piece("text", found)

    def pattern(self, greedy: bool = False, numbers: Collection[str] = ()) -> re.Pattern[str]:
        """Return the regular expression for paths in Unicode NFC, with a group for each field.

        A field takes as little as it can, or with `greedy` as much. The fields called `numbers` take only digits.
        """
        groups: dict[str, str] = {}
        parts = []
        for kind, value in self.pieces:
            spelled = unicodedata.normalize("NFC", value)
            if kind == "text":
                parts.append(re.escape(spelled))
            elif kind == "choice":
                choices = sorted(spelled.split(","), key=len, reverse=True)
                parts.append(f"(?:{'|'.join(map(re.escape, choices))})")
            elif kind == "field" and value in groups:
                parts.append(f"(?P={groups[value]})")
            elif kind == "field":
                groups[value] = f"field{len(groups)}"
                letters = r"\d" if value in numbers else "[^/]"
                parts.append(f"(?P<{groups[value]}>{letters}+{'' if greedy else '?'})")
            else:
                parts.append("[^/]*" if kind == "*" else "(?:[^/]+/)*")
        return re.compile("".join(parts))


def literal(text: str) -> str:
    """Return the template that stands for just this text."""
    return text.replace("{", "{{").replace("}", "}}")


def any_of(choices: Iterable[str], most: int = 8) -> str:
    """Return a template that matches each of these texts: the one text, a choice among a few, or else a star."""
    distinct = sorted(set(choices))
    if len(distinct) == 1:
        return literal(distinct[0])
    firsts = {choice[:1] for choice in distinct}
    start = firsts.pop() if len(firsts) == 1 and not distinct[0][0].isalnum() else ""  # a dot or the like
    if len(distinct) > most or re.search("[{},]", "".join(distinct)):
        return literal(start) + "*"
    return literal(start) + "{" + ",".join(choice[len(start) :] for choice in distinct) + "}"
