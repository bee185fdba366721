"""Finds and checks the records of a file of JSON lines, or of a JSON array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from foldmaker.formats.json.grammar import are_valid
from foldmaker.formats.json.members import BLANKS, CLOSE, MAX_DEPTH, OPEN, Marks
from foldmaker.formats.text import scan
from foldmaker.formats.text.lines import Spans
from foldmaker.formats.text.ranges import cut, past
from foldmaker.formats.text.scan import Chunk, Malformed
from foldmaker.formats.text.syntax import LINES
from foldmaker.util.arrays import Array, to_offsets
from foldmaker.util.messages import printable

_NO_QUOTES = np.empty(0, np.int64)
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which is the limit.\nFlatten or remove the record."
_WHAT = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


class Found(NamedTuple):
    spans: Spans
    marks: Marks
    blank_lines: int


def lines_of(chunk: Chunk) -> Spans:
    return scan.Records(chunk, scan.RecordShape(LINES, 1, 1)).spans()


def in_lines(chunk: Chunk) -> Found:
    """Each line that is not blank must be one object."""
    starts, ends, line_ends = lines_of(chunk)
    buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
    firsts = past(buffer, starts, b" \t\x1a", 1)
    is_filled = firsts < ends
    spans = Spans(starts[is_filled], ends[is_filled], line_ends[is_filled])
    marks = Marks.of(chunk.data, chunk.size)
    opens, closes = marks.outermost()
    lasts = past(buffer, spans.ends - 1, b" \t", -1)
    is_one_a_line = np.array_equal(opens, firsts[is_filled]) and np.array_equal(closes, lasts + 1)
    if not (is_one_a_line and (buffer[opens] == OPEN).all() and are_valid(cut(chunk.data, opens, closes), marks)):
        _refuse_first_bad(chunk, spans.starts, spans.ends, "Each line must be one JSON object. Mend or remove it.")
    return Found(spans, marks, len(starts) - len(spans.starts))


def array_chunks(file: IO[bytes], offset: int, step: int) -> Iterator[Chunk]:
    """The inside of the array whose first element may start at `offset`, cut after whole elements."""
    size = step
    while True:
        file.seek(offset)
        data = file.read(size)
        after_comma = 0  # An element is cut off only if the comma after it has been read, which then ends the chunk.
        for marks in Marks.by_window(data, len(data)):
            if marks.are_too_deep:
                raise Malformed(offset + int(marks.places[np.argmax(marks.depths > MAX_DEPTH)]), _TOO_DEEP)
            closing = marks.places[marks.depths < 0]
            if len(closing):
                end = int(closing[0])
                file.seek(offset + end)
                if not re.fullmatch(rb"\]\s*", file.read(scan.MAX_RECORD)):
                    problem = "has more after the end of the array.\nThe file must be one JSON array."
                    raise Malformed(offset + end, problem)
                yield Chunk(offset, data, end + 1, _NO_QUOTES)
                return
            commas = marks.outer_commas()
            if len(commas):
                after_comma = int(commas[-1]) + 1
        if len(data) < size:
            raise Malformed(offset + len(data.rstrip()), "ends inside the array.\nCheck that the file is whole.")
        if after_comma:
            yield Chunk(offset, data, after_comma, _NO_QUOTES)
            offset += after_comma
            size = step
        elif size < scan.MAX_RECORD:
            size *= 2
        else:
            raise Malformed(offset, f"starts a record longer than the limit of {scan.MAX_RECORD >> 20} MiB.")


def in_array(chunk: Chunk, is_first: bool) -> Found:
    """Each element must be an object. The chunk ends with the comma or the bracket after its last."""
    buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
    marks = Marks.of(chunk.data, chunk.size - 1)
    commas = marks.outer_commas()
    starts = past(buffer, np.append(0, commas + 1), BLANKS, 1)
    ends = np.maximum(past(buffer, np.append(commas, chunk.size - 1) - 1, BLANKS, -1) + 1, starts)
    if is_first and starts[0] == chunk.size - 1 and buffer[-1] == ord("]"):  # The array is empty.
        starts = ends = starts[:0]
    opens, closes = marks.outermost()
    are_objects = np.array_equal(opens, starts) and np.array_equal(closes, ends) and (buffer[ends - 1] == CLOSE).all()
    if not (are_objects and are_valid(cut(chunk.data, starts, ends), marks)):
        _refuse_first_bad(chunk, starts, ends, "Each element of the array must be an object. Mend or remove it.")
    return Found(Spans(starts, ends, np.zeros(len(starts), np.int8)), marks, 0)


def _refuse_first_bad(chunk: Chunk, starts: Array, ends: Array, cure: str) -> None:
    """Python's parser says what is wrong and where."""
    data, offsets = to_offsets(cut(chunk.data, starts, ends))
    for start, low, high in zip(starts, offsets, offsets[1:], strict=False):
        record = data[low:high].tobytes()
        if len(record) > MAX_DEPTH and Marks.of(record, len(record)).are_too_deep:
            raise Malformed(chunk.offset + int(start), _TOO_DEEP)
        try:
            value = json.loads(record.decode("latin-1"), parse_int=float)
        except json.JSONDecodeError as error:
            problem = f"is not valid JSON: {printable(error.msg)}, at character {error.colno}.\n{cure}"
            raise Malformed(chunk.offset + int(start) + min(error.pos, max(high - low - 1, 0)), problem) from None
        if not isinstance(value, dict):
            found = _WHAT.get(type(value), "a number")
            raise Malformed(chunk.offset + int(start), f"holds {found}, not an object.\n{cure}")
