"""Finds and checks the records of a file of JSON lines, or of a JSON array."""

import json
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from foldmaker.formats.json.grammar import are_valid
from foldmaker.formats.json.members import BLANKS, CLOSE, MAX_DEPTH, OPEN, Punctuation
from foldmaker.formats.text import scan
from foldmaker.formats.text.ranges import copy_ranges, skip_bytes
from foldmaker.formats.text.raw_rows import RowBounds
from foldmaker.formats.text.scan import Chunk, Malformed
from foldmaker.formats.text.syntax import LINES
from foldmaker.util.arrays import Array, to_offsets
from foldmaker.util.messages import printable

_NO_QUOTES = np.empty(0, np.int64)
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which is the limit.\nFlatten or remove the record."
_TYPE_NAMES = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


class CheckedRecords(NamedTuple):
    bounds: RowBounds
    punctuation: Punctuation
    blank_lines: int


def line_bounds(chunk: Chunk) -> RowBounds:
    return scan.Records(chunk, scan.RecordFormat(LINES, 1, 1)).bounds()


def check_lines(chunk: Chunk) -> CheckedRecords:
    """Find the records of a chunk of JSON Lines. Raise unless each line is blank or one object."""
    starts, ends, line_ends = line_bounds(chunk)
    buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
    firsts = skip_bytes(buffer, starts, b" \t\x1a", 1)
    is_filled = firsts < ends
    bounds = RowBounds(starts[is_filled], ends[is_filled], line_ends[is_filled])
    punctuation = Punctuation.of(chunk.data, chunk.size)
    opens, closes = punctuation.outermost()
    lasts = skip_bytes(buffer, bounds.ends - 1, b" \t", -1)
    is_one_a_line = np.array_equal(opens, firsts[is_filled]) and np.array_equal(closes, lasts + 1)
    if not (
        is_one_a_line
        and (buffer[opens] == OPEN).all()
        and are_valid(copy_ranges(chunk.data, opens, closes), punctuation)
    ):
        _refuse_first_bad(chunk, bounds.starts, bounds.ends, "Each line must be one JSON object. Mend or remove it.")
    return CheckedRecords(bounds, punctuation, len(starts) - len(bounds.starts))


def array_chunks(file: IO[bytes], offset: int, step: int) -> Iterator[Chunk]:
    """Yield the contents of an array, in chunks of whole elements. The first element may start at `offset`."""
    size = step
    while True:
        file.seek(offset)
        data = file.read(size)
        after_comma = 0  # An element is cut off only if the comma after it has been read, which then ends the chunk.
        for punctuation in Punctuation.by_window(data, len(data)):
            if punctuation.are_too_deep:
                raise Malformed(offset + int(punctuation.places[np.argmax(punctuation.depths > MAX_DEPTH)]), _TOO_DEEP)
            closing = punctuation.places[punctuation.depths < 0]
            if len(closing):
                end = int(closing[0])
                file.seek(offset + end)
                if not re.fullmatch(rb"\]\s*", file.read(scan.MAX_RECORD)):
                    problem = "has more after the end of the array.\nThe file must be one JSON array."
                    raise Malformed(offset + end, problem)
                yield Chunk(offset, data, end + 1, _NO_QUOTES)
                return
            commas = punctuation.outer_commas()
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


def check_array(chunk: Chunk, is_first: bool) -> CheckedRecords:
    """Find the records of a chunk of an array, which ends with a comma or a bracket. Raise unless all are objects."""
    buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
    punctuation = Punctuation.of(chunk.data, chunk.size - 1)
    commas = punctuation.outer_commas()
    starts = skip_bytes(buffer, np.append(0, commas + 1), BLANKS, 1)
    ends = np.maximum(skip_bytes(buffer, np.append(commas, chunk.size - 1) - 1, BLANKS, -1) + 1, starts)
    if is_first and starts[0] == chunk.size - 1 and buffer[-1] == ord("]"):  # The array is empty.
        starts = ends = starts[:0]
    opens, closes = punctuation.outermost()
    are_objects = np.array_equal(opens, starts) and np.array_equal(closes, ends) and (buffer[ends - 1] == CLOSE).all()
    if not (are_objects and are_valid(copy_ranges(chunk.data, starts, ends), punctuation)):
        _refuse_first_bad(chunk, starts, ends, "Each element of the array must be an object. Mend or remove it.")
    return CheckedRecords(RowBounds(starts, ends, np.zeros(len(starts), np.int8)), punctuation, 0)


def _refuse_first_bad(chunk: Chunk, starts: Array, ends: Array, remedy: str) -> None:
    """Raise at the first record that is no valid object. Python's parser says what is wrong and where."""
    data, offsets = to_offsets(copy_ranges(chunk.data, starts, ends))
    for start, low, high in zip(starts, offsets, offsets[1:], strict=False):
        record = data[low:high].tobytes()
        if len(record) > MAX_DEPTH and Punctuation.of(record, len(record)).are_too_deep:
            raise Malformed(chunk.offset + int(start), _TOO_DEEP)
        try:
            value = json.loads(record.decode("latin-1"), parse_int=float)
        except json.JSONDecodeError as error:
            problem = f"is not valid JSON: {printable(error.msg)}, at character {error.colno}.\n{remedy}"
            raise Malformed(chunk.offset + int(start) + min(error.pos, max(high - low - 1, 0)), problem) from None
        if not isinstance(value, dict):
            found = _TYPE_NAMES.get(type(value), "a number")
            raise Malformed(chunk.offset + int(start), f"holds {found}, not an object.\n{remedy}")
