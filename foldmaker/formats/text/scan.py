"""Finds the records and cells of text with NumPy, by the rules of Python's csv module where quotes count.

`chunks` cuts a file between records, `Records` finds the rows and cells of one chunk, and `raw_cells` splits a
header. With the syntax `LINES`, a record is simply a line.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.text import quoting
from foldmaker.formats.text.lines import Spans
from foldmaker.formats.text.ranges import cut, past
from foldmaker.formats.text.syntax import BACKSLASH, CR, ESCAPED, LF, LINES, QUOTE, UNQUOTED, WHITESPACE, Syntax
from foldmaker.util.arrays import Array, cells_holding, from_offsets, to_arrow, to_offsets, used_bytes
from foldmaker.util.messages import count, flag

MAX_RECORD = 128 << 20  # in bytes
_BLANKS = " \t\x1a"  # The last is DOS's end-of-file mark.


class Malformed(Exception):
    """A problem at a byte offset, which the table turns into a line number."""

    def __init__(self, offset: int, problem: str) -> None:
        self.offset = offset
        self.problem = problem


class RecordShape(NamedTuple):
    syntax: Syntax
    fields: int  # in each record
    columns: int  # Any fields beyond these must be empty.
    measure: str = "the table"  # what says how many fields there should be


@dataclass(frozen=True)
class Chunk:
    """Whole records: the first `size` bytes of `data`, which starts at `offset` in the file."""

    offset: int
    data: bytes
    size: int
    quotes: Array

    @classmethod
    def of(cls, offset: int, data: bytes, syntax: Syntax) -> Chunk:
        """The chunk of data that is known to hold whole records only."""
        return cls(offset, data, len(data), quoting.quote_spans(data, syntax))

    def as_value(self) -> pa.Array:
        """View the whole chunk as an array of one string, whose encoding is not checked."""
        return from_offsets(self.data, np.array([0, self.size], np.int32))


def raw_cells(record: bytes, syntax: Syntax) -> list[bytes]:
    """The cells of one record as it spells them, quotes included."""
    line = record + b"\n"
    separators = np.flatnonzero(syntax.separator_starts(line, np.frombuffer(line, np.uint8)))
    quotes_passed = np.searchsorted(quoting.quote_spans(line, syntax), separators)
    cuts = separators[quotes_passed % 2 == 0].tolist()
    starts = [0, *(at + syntax.width for at in cuts)]
    ends = [*cuts, len(record)]
    return [record[start:end] for start, end in zip(starts, ends, strict=True)]


def chunks(file: IO[bytes], offset: int, syntax: Syntax, line_end: bytes, step: int) -> Iterator[Chunk]:
    """The file from `offset` on, about `step` bytes at a time. A longer record is read again at twice the size."""
    size = step
    while True:
        file.seek(offset)
        data = file.read(size)
        quotes = quoting.quote_spans(data, syntax)
        if len(data) < size:
            if data:
                yield _last_chunk(offset, data, quotes, syntax, line_end)
            return
        end = _last_record_end(data, quotes)
        if end:
            yield Chunk(offset, data, end, quotes[: np.searchsorted(quotes, end)])
            offset += end
            size = step
        elif size < MAX_RECORD:
            size = min(2 * size, MAX_RECORD)
        else:
            problem = f"starts a record longer than the limit of {MAX_RECORD >> 20} MiB"
            raise Malformed(offset, f"{problem}, or {_unclosed()}" if len(quotes) % 2 else f"{problem}.")


def _last_chunk(offset: int, data: bytes, quotes: Array, syntax: Syntax, line_end: bytes) -> Chunk:
    """The rest of the file, with a line end if it lacks one."""
    if len(quotes) % 2:
        ended = Chunk(offset, data + b"\n", len(data), quotes)
        _refuse_runaway(ended, quoting.with_tails(ended.data, quotes, syntax))
        raise Malformed(offset + int(quotes[-1]), _unclosed())
    if data[-1] not in (LF, CR):
        data += line_end
    return Chunk(offset, data, len(data), quotes)


def _last_record_end(data: bytes, quotes: Array) -> int:
    """The place after the last line end that is outside quotes, or 0 if there is none."""
    stop = len(data)
    if data.endswith(b"\r"):  # Its LF may not have been read yet.
        stop -= 1
    while True:
        last_lf = data.rfind(b"\n", 0, stop)
        end = max(last_lf, data.rfind(b"\r", last_lf + 1, stop))
        quotes_passed = int(np.searchsorted(quotes, end))
        if quotes_passed % 2 == 0:
            return end + 1
        stop = int(quotes[quotes_passed - 1])


def _refuse_runaway(chunk: Chunk, tailed: Array) -> None:
    """An unclosed quote that meets a later quote would swallow the rows between them.

    It shows as a quoted cell of several lines with more text after its closing quote.
    `tailed` are the cells with such text.
    """
    if len(tailed):
        buffer = np.frombuffer(chunk.data, np.uint8)
        breaks = np.flatnonzero((buffer == LF) | (buffer == CR))
        opens = chunk.quotes[2 * tailed]
        runaways = opens[np.searchsorted(breaks, opens) < np.searchsorted(breaks, chunk.quotes[2 * tailed + 1])]
        if len(runaways):
            raise Malformed(chunk.offset + int(runaways[0]), _unclosed())


class Records:
    """The rows of a chunk, without its blank lines.

    A mark is a separator or a line end outside quotes, so each cell ends at a mark. A row has `fields` marks in
    succession, and its cells are found by counting from its first. Fields beyond `columns` must be empty.
    """

    starts: Array  # where each row starts in the chunk
    ends: Array  # where each row's line end stands
    blank_lines: int

    def __init__(self, chunk: Chunk, shape: RecordShape) -> None:
        self._chunk = chunk
        self._shape = shape
        self._syntax = shape.syntax
        self._buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
        self._has_quotes = shape.syntax.quoting != UNQUOTED and b'"' in chunk.data
        self._has_cr = b"\r" in chunk.data  # Not looking for CRs where there are none saves 9% on "make tall.csv".
        self.tailed = chunk.quotes[:0]  # the quoted cells with text after their closing quote
        self.joined_at: int | None = None  # where in the file the first quoted cell of several lines starts
        self._marks = self._find_marks(chunk)
        self._find_rows(shape.fields)
        if shape.fields > shape.columns:
            row = self._first_filled(self._end_of(shape.columns - 1), self.ends)
            if row is not None:
                raise self._ragged(self.starts[row], shape.fields, shape.columns)

    def _find_marks(self, chunk: Chunk) -> Array:
        is_break = self._buffer == LF
        if self._has_cr:
            is_break |= self._buffer == CR
        if self._syntax == LINES:
            return np.flatnonzero(is_break)
        is_mark = self._syntax.separator_starts(chunk.data, self._buffer)
        is_mark |= is_break
        if len(chunk.quotes):
            self.tailed = quoting.with_tails(chunk.data, chunk.quotes, self._syntax)
            _refuse_runaway(chunk, self.tailed)
            is_mark &= quoting.outside_quotes(chunk.quotes, chunk.size)
            is_inner_break = is_break > is_mark
            first = int(is_inner_break.argmax())
            if is_inner_break[first]:
                self.joined_at = chunk.offset + int(chunk.quotes[np.searchsorted(chunk.quotes, first) - 1])
        return np.flatnonzero(is_mark)

    def refuse_escaped_closes(self) -> None:
        """A closing quote with a backslash before it and text after it was not meant to close anything."""
        quotes = self._chunk.quotes
        escaped = self.tailed[self._buffer[quotes[2 * self.tailed + 1] - 1] == BACKSLASH]
        if len(escaped):
            raise Malformed(self._chunk.offset + int(quotes[2 * escaped[0] + 1]) - 1, "has a quote after a backslash.")

    def _find_rows(self, fields: int) -> None:
        """A line with the right number of marks is a row. Any other line must be blank."""
        mark_bytes = self._buffer.take(self._marks, mode="clip")
        last_marks = np.flatnonzero((mark_bytes == LF) | (mark_bytes == CR))
        widths = np.diff(last_marks, prepend=-1)
        ends = self._marks[last_marks]
        starts = np.concatenate([[0], ends[:-1] + 1])
        is_row = widths == fields
        is_other = ~is_row
        if self._has_cr:
            # The LF of a CRLF looks like an empty line, but is none.
            follows_no_cr = (self._buffer[ends - 1] != CR) | (ends == 0)
            is_line = (starts < ends) | (mark_bytes[last_marks] != LF) | follows_no_cr
            is_row &= is_line
            is_other &= is_line
        self.blank_lines = int(is_other.sum())
        if self.blank_lines:
            line = self._first_filled(starts[is_other], ends[is_other])
            if line is not None:
                raise self._ragged(starts[is_other][line], int(widths[is_other][line]), fields)
        if not is_row.all():
            last_marks = last_marks[is_row]
            starts = starts[is_row]
            ends = ends[is_row]
        self._first_marks = last_marks - (fields - 1)
        self.starts = starts
        self.ends = ends

    def _ragged(self, start: int, found: int, expected: int) -> Malformed:
        """Return the error for a line with the wrong number of fields."""
        remedy = "Quote any cell that holds the separator, with no space before the quote"
        if found < expected:
            remedy = "Fill the row up with separators, or remove it if it is a footer or was cut short"
        return Malformed(
            self._chunk.offset + start,
            f"has {count(found, 'field')}, but {self._shape.measure} has {expected:,}.\n"
            f"{remedy}. If the separator or the header is wrong, pass {flag('sep')} or {flag('skip')}.",
        )

    def _first_filled(self, starts: Array, ends: Array) -> int | None:
        """The first of these ranges that holds more than separators and spaces."""
        trimmed = pc.ascii_trim(cut(self._chunk.data, starts, ends), characters=_BLANKS + self._syntax.joiner)
        _, offsets = to_offsets(trimmed)
        filled = np.flatnonzero(np.diff(offsets))
        return int(filled[0]) if len(filled) else None

    def bare_tail(self) -> int:
        """How many of the last rows hold only separators and spaces."""
        if not len(self.starts):
            return 0
        bare = f"{_BLANKS}\r\n{self._syntax.joiner}".encode()
        last_row = self._chunk.data[self.starts[-1] : self.ends[-1]]
        if last_row.strip(bare):
            return 0
        filled_size = len(self._chunk.data[: len(self._buffer)].rstrip(bare))
        return int((self.starts >= filled_size).sum())

    def spans(self) -> Spans:
        if not self._has_cr:
            return Spans(self.starts, self.ends, np.zeros(len(self.ends), np.int8))
        is_cr = self._buffer[self.ends] == CR
        is_crlf = is_cr & (self._buffer.take(self.ends + 1, mode="clip") == LF)
        return Spans(self.starts, self.ends, np.add(is_cr, is_crlf, dtype=np.int8))

    def _end_of(self, column: int) -> Array:
        return self._marks[self._first_marks + column]

    def raw(self, columns: range, rows: slice) -> pa.Array:
        """Each row's own bytes for a run of columns, with their quotes and the separators between them."""
        starts = self._end_of(columns[0] - 1) + self._syntax.width if columns[0] else self.starts
        ends = self._end_of(columns[-1])
        return cut(self._chunk.data, starts[rows], ends[rows])

    def cells(self, columns: Sequence[int], rows: slice | Array) -> pa.Array:
        """The unquoted cells of ascending columns, one column after another, as unchecked text."""
        starts, ends = self._bounds(np.asarray(columns), rows)
        if columns[0] == 0:
            starts[:, 0] = self.starts[rows]
        if self._syntax.sep == WHITESPACE:
            starts = past(self._buffer, starts, b" \t", 1)
            ends = np.maximum(past(self._buffer, ends - 1, b" \t", -1) + 1, starts)
        by_column = np.arange(starts.size, dtype=np.int32).reshape(starts.shape).T.ravel()
        # This shortcut saves 6% on "make tall.csv to parquet".
        if not self._has_quotes:
            return cut(self._chunk.data, starts, ends, by_column)
        return self._unquoted_cells(starts, ends, by_column)

    def _bounds(self, columns: Array, rows: slice | Array) -> tuple[Array, Array]:
        """Where each cell starts and ends, by row and column. The starts of column 0 mean nothing."""
        if isinstance(rows, slice) and len(self._marks) == len(self.starts) * self._shape.fields:
            grid = self._marks.reshape(len(self.starts), self._shape.fields)[rows]  # Every mark is a row's.
            return np.add(grid.take(columns - 1, 1), self._syntax.width, dtype=np.int32), grid.take(columns, 1)
        end_marks = self._first_marks[rows, None] + columns
        return self._marks[end_marks - 1] + self._syntax.width, self._marks[end_marks]

    def _unquoted_cells(self, starts: Array, ends: Array, order: Array) -> pa.Array:
        """Most cells only need their outer quotes cut off. Those that still hold a quote are unquoted in full."""
        is_opened = self._buffer[starts] == QUOTE
        is_wrapped = is_opened & (self._buffer[ends - 1] == QUOTE)
        cells = cut(self._chunk.data, starts + is_wrapped, ends - is_wrapped, order)
        is_special = used_bytes(cells) == QUOTE
        if self._syntax.quoting == ESCAPED:
            is_special |= used_bytes(cells) == BACKSLASH
        with_quotes = cells_holding(cells, is_special)
        is_unfinished = np.zeros(len(cells), bool)
        is_unfinished[with_quotes] = is_opened.ravel()[order[with_quotes]]
        if not is_unfinished.any():
            return cells
        mended = quoting.unquoted(cut(self._chunk.data, starts, ends, order[is_unfinished]), self._syntax.quoting)
        return pc.replace_with_mask(cells, to_arrow(is_unfinished), mended)


def _unclosed() -> str:
    return (
        'opens a quote that is never closed.\nClose it, or write a quote inside a quoted cell as "". '
        f"If quotes are ordinary characters in this file, pass {flag('quoting', UNQUOTED)}."
    )
