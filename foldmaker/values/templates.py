"""Path templates, such as images/{id}.jpg."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, take, texts
from foldmaker.util.messages import FoldError, Log, count, flag, quote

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

    @property
    def spelled_out(self) -> int:
        """The fewest characters of a matching path that are not left to a field or a star."""
        choices = [min(value.split(","), key=len) for kind, value in self.pieces if kind == "choice"]
        return sum(map(len, [*choices, *(value for kind, value in self.pieces if kind == "text")]))

    def pattern(self, greedy: bool = False, numbers: Collection[str] = ()) -> re.Pattern[str]:
        """Return the regular expression for paths in Unicode NFC. It has a group for each piece.

        A field takes as little as it can, or with `greedy` as much. The fields called `numbers` take only digits.
        """
        parts = []
        for place, (kind, value) in enumerate(self.pieces):
            spelled = unicodedata.normalize("NFC", value)
            if kind == "text":
                part = re.escape(spelled)
            elif kind == "choice":
                part = "|".join(map(re.escape, sorted(spelled.split(","), key=len, reverse=True)))
            elif kind == "field" and self._group(value) <= place:
                part = f"(?P=piece{self._group(value)})"
            elif kind == "field":
                part = (r"\d+" if value in numbers else "[^/]+") + ("" if greedy else "?")
            else:
                part = "[^/]*" if kind == "*" else "(?:[^/]+/)*"
            parts.append(f"(?P<piece{place + 1}>{part})")
        return re.compile("".join(parts))

    def _group(self, field: str) -> int:
        return self.pieces.index(Piece("field", field)) + 1

    def _each_match(self, paths: pa.Array, greedy: bool = False, numbers: Collection[str] = ()) -> list[Any]:
        # macOS stores accents apart from their letters, and other systems do not.
        return list(map(self.pattern(greedy, numbers).fullmatch, pc.utf8_normalize(paths, "NFC").to_pylist()))

    def _fields_of(self, found: list[re.Match[str]]) -> dict[str, pa.Array]:
        # No field has a slash, and one long text becomes an array sooner than many short ones do.
        joined = {field: "/".join(map(itemgetter(self._group(field)), found)) for field in self.fields}
        return {field: pc.split_pattern(texts([cells]), "/").flatten()[: len(found)] for field, cells in joined.items()}

    def matches(self, paths: pa.Array) -> Array:
        return np.fromiter(map(bool, self._each_match(paths)), bool)

    def read(self, paths: pa.Array, greedy: bool = False) -> tuple[Array, dict[str, pa.Array]]:
        """Return a mask of the paths that match, and each field's values in those."""
        found = self._each_match(paths, greedy)
        return np.fromiter(map(bool, found), bool), self._fields_of(list(filter(None, found)))

    def read_fields(self, paths: pa.Array, log: Log) -> dict[str, pa.Array]:
        """Return the fields of paths that all match.

        {breed}_{id} can cut great_dane_12 in two ways. If a field is a number in all paths that have only one cut, it
        is one in the others too. Where that does not decide, the first fields are the shortest, and a note says so.
        """
        found = self._each_match(paths)
        if len(self.fields) < 2:
            return self._fields_of(found)
        both_cuts = zip(found, self._each_match(paths, greedy=True), strict=True)
        is_sure = [shortest.groups() == longest.groups() for shortest, longest in both_cuts]
        sure = self._fields_of(list(compress(found, is_sure)))
        numbers = [field for field, cells in sure.items() if pc.all(pc.ascii_is_decimal(cells)).as_py()]
        doubtful = np.flatnonzero(np.logical_not(is_sure))
        cuts = (self._each_match(take(paths, doubtful), greedy, numbers) for greedy in (False, True))
        undecided = []
        for row, shortest, longest in zip(doubtful, *cuts, strict=True):
            found[row] = shortest or found[row]
            if not shortest or shortest.groups() != longest.groups():
                undecided.append(found[row])
        if undecided:
            values = ", ".join(f"{quote(undecided[0][self._group(field)])} as {quote(field)}" for field in self.fields)
            log.notes.append(
                f"{flag('path', self.text)} can cut {count(len(undecided), 'path')} in several ways. "
                f"In {quote(undecided[0][0])} it took {values}."
            )
        return self._fields_of(found)

    def tails(self, path: str, piece: Piece, value: str | None) -> tuple[str | None, list[str]]:
        """Return a piece's value in a path, and what follows it each time. The cut that gives it `value` is meant."""
        groups = [place + 1 for place, own in enumerate(self.pieces) if own == piece]
        for greedy in (False, True) if groups else ():
            found = self.pattern(greedy).fullmatch(unicodedata.normalize("NFC", path))
            if found and value in (None, found[groups[-1]]):
                chosen = groups if piece.kind == "field" else groups[-1:]
                return found[groups[-1]], [found.string[found.end(group) :] for group in chosen]
        return value, []

    def moved(self, old: Sequence[str], new: Sequence[str]) -> str:
        """Return the template for files that went from the folder `old` to `new`, which lacks some of its levels."""
        *levels, name = self.text.split("/")
        if "**" in levels:
            kept = [level for level in levels if level == "**" or any(map(Template(level).pattern().fullmatch, new))]
        else:
            level_of = dict(zip(old, levels, strict=False))
            kept = [level_of.get(folder, literal(folder)) for folder in new]
        return "/".join([*kept, name])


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


def any_folder_of(folders: Sequence[Sequence[str]]) -> str:
    """Return a template that matches each of these folders, which are given as their names, with a final slash."""
    if len(set(map(len, folders))) == 1:
        return "".join(f"{any_of(names, most=3)}/" for names in zip(*folders, strict=True))
    common = [name for name in folders[0] if all(name in folder for folder in folders)]
    return "**/" + "".join(f"{literal(name)}/**/" for name in common)
