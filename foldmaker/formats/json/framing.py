"""Finds from the start of a JSON file whether it holds lines or an array, and how it is spaced."""

import codecs
import json
import re
from contextlib import suppress
from typing import IO, NamedTuple

from foldmaker.formats.json.members import Members, Punctuation
from foldmaker.formats.signatures import refuse_other_formats
from foldmaker.formats.text import scan
from foldmaker.util.messages import FoldError, quoted

_HEAD = 1 << 16  # bytes
_FIRST_MEMBER = re.compile(rb'\{(?P<indent>\s*)"(?:[^"\\]|\\.)*"\s*:(?P<gap>[ \t]*)')
_WANTED = "foldmaker reads JSON Lines, an array of records, or COCO."


class Framing(NamedTuple):
    """The text around the records and between their members, which the output imitates."""

    is_array: bool = False
    start: int = 0  # the offset at which the first record may start
    bom: bytes = b""
    line_end: bytes = b"\n"
    comma: str = ","  # what stands between two members, and between a key and its value
    colon: str = ":"
    indent: bytes = b""  # before each element of an array


def sniff(file: IO[bytes], name: str, is_named_json: bool) -> Framing:
    file.seek(0)
    head = file.read(_HEAD)
    bom = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""
    content = head[len(bom) :].lstrip()
    refuse_other_formats(head[len(bom) :], name, "JSON")
    if not content:
        raise FoldError(f"{name} is empty: it has no records. Check the file.")
    line_end = b"\r\n" if b"\r\n" in head else b"\n"
    comma, colon = _style(content)
    offset = len(head) - len(content)
    if content.startswith(b"[") and (is_named_json or re.match(rb"\[\s*\{", content)):
        gap = content[1:].removesuffix(content[1:].lstrip())
        indent = gap.removeprefix(gap.rstrip(b" \t")) if b"\n" in gap else b""
        return Framing(True, offset + 1, bom, line_end, comma, colon, indent)
    if is_named_json:
        _refuse_unless_lines(file, offset, name)
    return Framing(False, len(bom), bom, line_end, comma, colon)


def holds_one_object(file: IO[bytes]) -> bool:
    """Return whether a file starts with an object, and has no second one on the next line, as JSON Lines would."""
    file.seek(0)
    head = file.read(_HEAD)
    content = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not content.startswith(b"{"):
        return False
    file.seek(len(head) - len(content))
    line_end = b""
    while piece := file.readline(_HEAD):
        line_end = piece.rstrip() or line_end
        if piece.endswith(b"\n"):
            break
    return not (line_end.endswith(b"}") and file.read(_HEAD).lstrip().startswith(b"{"))


def _style(content: bytes) -> tuple[str, str]:
    """Return the comma and the colon, with the whitespace that the first record puts after each."""
    first = _FIRST_MEMBER.search(content)
    if first is None:
        return ",", ":"
    gap = first["gap"].decode()
    is_indented = b"\n" in first["indent"]
    return "," + (first["indent"].decode() if is_indented else gap), ":" + gap


def _refuse_unless_lines(file: IO[bytes], offset: int, name: str) -> None:
    """Raise unless the file holds JSON Lines, as many a .json file does. The error says what it holds instead."""
    file.seek(offset)
    first_line = file.readline(scan.MAX_RECORD).rstrip()
    following = file.read(_HEAD).lstrip()
    if first_line.startswith(b"{") and first_line.endswith(b"}") and following.startswith(b"{"):
        return
    if not first_line.startswith(b"{"):
        found = "no JSON"
        with suppress(ValueError):
            found = f"the single value {json.dumps(json.loads(first_line))[:40]}"
        raise FoldError(f"{name} holds {found}. {_WANTED}")
    file.seek(offset)
    data = file.read(scan.MAX_RECORD)
    found = "an object that is not on one line"
    with suppress(ValueError, IndexError):  # The JSON is damaged, or was cut at the limit.
        members = Members(data, Punctuation.of(data, len(data)))
        if members.records > 1:
            found = "several objects that are not one to a line"
        elif members.keys:
            found = f"one object, with the keys {quoted(members.keys)}"
    raise FoldError(f"{name} holds {found}.\n{_WANTED} If the records are inside it, save them as one of those.")
