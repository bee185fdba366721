"""Finds the records and cells of text with NumPy, by the rules of Python's csv module where quotes count.

`chunks` cuts a file between records, `Records` finds the rows and cells of one chunk, and `raw_cells` splits a
header. With the syntax `LINES`, a record is simply a line.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.text import quoting
from foldmaker.formats.text.ranges import copy_ranges, skip_bytes
from foldmaker.formats.text.raw_rows import RowBounds
from foldmaker.formats.text.syntax import BACKSLASH, CR, ESCAPED, LF, LINES, QUOTE, UNQUOTED, WHITESPACE, Syntax
from foldmaker.util.arrays import Array, cells_holding, from_offsets, to_arrow, to_offsets, used_bytes
from foldmaker.util.messages import count, flag

MAX_RECORD = 128 << 20  # in bytes
_BLANKS = " \t\x1a"  # The last is DOS's end-of-file character.


class Malformed(Exception):
    """A problem at a byte offset, which the table turns into a line number."""

    def __init__(self, offset: int, problem: str) -> None:
        self.offset = offset
        self.problem = problem


class RecordFormat(NamedTuple):
    """What each record of a file must look like."""

    syntax: Syntax
    fields: int  # in each record
    columns: int  # Any fields beyond these must be empty.
    fields_source: str = "the table"  # where the number of fields comes from, for messages


@dataclass(frozen=True)
class Chunk:
    """Whole records: the first `size` bytes of `data`, which starts at `offset` in the file."""

    offset: int
    data: bytes
    size: int
    quotes: Array  # the positions of those that open and close cells, in turn

    @classmethod
    def of(cls, offset: int, data: bytes, syntax: Syntax) -> Chunk:
        """Make a chunk of data that is known to hold whole records only."""
        return cls(offset, data, len(data), quoting.enclosing_quotes(data, syntax))

    def as_value(self) -> pa.Array:
        """View the whole chunk as an array of one string, whose encoding is not checked."""
        return from_offsets(self.data, np.array([0, self.size], np.int32))


def raw_cells(record: bytes, syntax: Syntax) -> list[bytes]:
    """Split one record into its cells, with their quotes left on."""
    line = record + b"\n"
    separators = np.flatnonzero(syntax.separator_starts(line, np.frombuffer(line, np.uint8)))
    quotes_passed = np.searchsorted(quoting.enclosing_quotes(line, syntax), separators)
    cuts = separators[quotes_passed % 2 == 0].tolist()
    starts = [0, *(at + syntax.width for at in cuts)]
    ends = [*cuts, len(record)]
    return [record[start:end] for start, end in zip(starts, ends, strict=True)]


def chunks(file: IO[bytes], offset: int, syntax: Syntax, line_end: bytes, step: int) -> Iterator[Chunk]:
    """Yield the file from `offset` on, about `step` bytes at a time. The size doubles until a record fits."""
    size = step
    while True:
        file.seek(offset)
        data = file.read(size)
        quotes = quoting.enclosing_quotes(data, syntax)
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
    """Return the rest of the file, with a line end if it lacks one. Raise if a quote is left open."""
    if len(quotes) % 2:
        ended = Chunk(offset, data + b"\n", len(data), quotes)
        _refuse_unclosed_quote(ended, quoting.with_trailing_text(ended.data, quotes, syntax))
        raise Malformed(offset + int(quotes[-1]), _unclosed())
    if data[-1] not in (LF, CR):
        data += line_end
    return Chunk(offset, data, len(data), quotes)


def _last_record_end(data: bytes, quotes: Array) -> int:
    """Return the position after the last line end that is outside quotes, or 0 if there is none."""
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


def _refuse_unclosed_quote(chunk: Chunk, with_trailing_text: Array) -> None:
    """Raise if a quoted cell of several lines has text after its closing quote.

    That is how an unclosed quote looks when it meets a later one, and it would swallow the rows between them.
    """
    if len(with_trailing_text):
        buffer = np.frombuffer(chunk.data, np.uint8)
        breaks = np.flatnonzero((buffer == LF) | (buffer == CR))
        opens = chunk.quotes[2 * with_trailing_text]
        closes = chunk.quotes[2 * with_trailing_text + 1]
        multiline = opens[np.searchsorted(breaks, opens) < np.searchsorted(breaks, closes)]
        if len(multiline):
            raise Malformed(chunk.offset + int(multiline[0]), _unclosed())


class Records:
    """The rows of a chunk, without its blank lines.

    A delimiter is a separator or a line end outside quotes, so each cell ends at one. A row has `fields` delimiters
    in succession, and its cells are found by counting from the first.
    """

    starts: Array  # where each row starts in the chunk
    ends: Array  # where each row's line end stands
    blank_lines: int

    def __init__(self, chunk: Chunk, record_format: RecordFormat) -> None:
        self._chunk = chunk
        self._format = record_format
        self._syntax = record_format.syntax
        self._buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
        self._has_quotes = record_format.syntax.quoting != UNQUOTED and b'"' in chunk.data
        self._has_cr = b"\r" in chunk.data  # Not looking for CRs where there are none saves 9% on "make tall.csv".
        self.with_trailing_text = chunk.quotes[:0]  # the quoted cells with text after their closing quote
        self.multiline_at: int | None = None  # where in the file the first quoted cell of several lines starts
        self._delimiters = self._find_delimiters(chunk)
        self._find_rows(record_format.fields)
        if record_format.fields > record_format.columns:
            row = self._first_filled(self._end_of(record_format.columns - 1), self.ends)
            if row is not None:
                raise self._ragged(self.starts[row], record_format.fields, record_format.columns)

    def _find_delimiters(self, chunk: Chunk) -> Array:
        """Return the positions of the delimiters. Also set `with_trailing_text` and `multiline_at`."""
        is_break = self._buffer == LF
        if self._has_cr:
            is_break |= self._buffer == CR
        if self._syntax == LINES:
            return np.flatnonzero(is_break)
        is_delimiter = self._syntax.separator_starts(chunk.data, self._buffer)
        is_delimiter |= is_break
        if len(chunk.quotes):
            self.with_trailing_text = quoting.with_trailing_text(chunk.data, chunk.quotes, self._syntax)
            _refuse_unclosed_quote(chunk, self.with_trailing_text)
            is_delimiter &= quoting.outside_quotes(chunk.quotes, chunk.size)
            is_quoted_break = is_break > is_delimiter
            first = int(is_quoted_break.argmax())
            if is_quoted_break[first]:
                self.multiline_at = chunk.offset + int(chunk.quotes[np.searchsorted(chunk.quotes, first) - 1])
        return np.flatnonzero(is_delimiter)

    def refuse_escaped_closes(self) -> None:
        """Raise if a closing quote has a backslash before it and text after it, as an escaped quote would."""
        quotes = self._chunk.quotes
        escaped = self.with_trailing_text[self._buffer[quotes[2 * self.with_trailing_text + 1] - 1] == BACKSLASH]
        if len(escaped):
            raise Malformed(self._chunk.offset + int(quotes[2 * escaped[0] + 1]) - 1, "has a quote after a backslash.")

    def _find_rows(self, fields: int) -> None:
        """Take each line with `fields` delimiters as a row. Raise if any other line is not blank."""
        delimiter_bytes = self._buffer.take(self._delimiters, mode="clip")
        last_delimiters = np.flatnonzero((delimiter_bytes == LF) | (delimiter_bytes == CR))
        widths = np.diff(last_delimiters, prepend=-1)
        ends = self._delimiters[last_delimiters]
        starts = np.concatenate([[0], ends[:-1] + 1])
        is_row = widths == fields
        is_other = ~is_row
        if self._has_cr:
            # The LF of a CRLF looks like an empty line, but is none.
            follows_no_cr = (self._buffer[ends - 1] != CR) | (ends == 0)
            is_line = (starts < ends) | (delimiter_bytes[last_delimiters] != LF) | follows_no_cr
            is_row &= is_line
            is_other &= is_line
        self.blank_lines = int(is_other.sum())
        if self.blank_lines:
            line = self._first_filled(starts[is_other], ends[is_other])
            if line is not None:
                raise self._ragged(starts[is_other][line], int(widths[is_other][line]), fields)
        if not is_row.all():
            last_delimiters = last_delimiters[is_row]
            starts = starts[is_row]
            ends = ends[is_row]
        self._first_delimiters = last_delimiters - (fields - 1)
        self.starts = starts
        self.ends = ends

    def _ragged(self, start: int, found: int, expected: int) -> Malformed:
        """Return the error for a line with the wrong number of fields."""
        remedy = "Quote any cell that holds the separator, with no space before the quote"
        if found < expected:
            remedy = "Fill the row up with separators, or remove it if it is a footer or was cut short"
        return Malformed(
            self._chunk.offset + start,
            f"has {count(found, 'field')}, but {self._format.fields_source} has {expected:,}.\n"
            f"{remedy}. If the separator or the header is wrong, pass {flag('sep')} or {flag('skip')}.",
        )

    def _first_filled(self, starts: Array, ends: Array) -> int | None:
        """Return the index of the first range that holds more than separators and spaces, or None."""
        trimmed = pc.ascii_trim(copy_ranges(self._chunk.data, starts, ends), characters=_BLANKS + self._syntax.joiner)
        _, offsets = to_offsets(trimmed)
        filled = np.flatnonzero(np.diff(offsets))
        return int(filled[0]) if len(filled) else None

    def trailing_blank_rows(self) -> int:
        """Count the rows at the end of the chunk that hold only separators and spaces."""
        if not len(self.starts):
            return 0
        blanks = f"{_BLANKS}\r\n{self._syntax.joiner}".encode()
        last_row = self._chunk.data[self.starts[-1] : self.ends[-1]]
        if last_row.strip(blanks):
            return 0
        filled_size = len(self._chunk.data[: len(self._buffer)].rstrip(blanks))
        return int((self.starts >= filled_size).sum())

    def bounds(self) -> RowBounds:
        if not self._has_cr:
            return RowBounds(self.starts, self.ends, np.zeros(len(self.ends), np.int8))
        is_cr = self._buffer[self.ends] == CR
        is_crlf = is_cr & (self._buffer.take(self.ends + 1, mode="clip") == LF)
        return RowBounds(self.starts, self.ends, np.add(is_cr, is_crlf, dtype=np.int8))

    def _end_of(self, column: int) -> Array:
        return self._delimiters[self._first_delimiters + column]

    def raw(self, columns: range, rows: slice) -> pa.Array:
        """Return each row's bytes for a range of columns, with their quotes and the separators between them."""
        starts = self._end_of(columns[0] - 1) + self._syntax.width if columns[0] else self.starts
        ends = self._end_of(columns[-1])
        return copy_ranges(self._chunk.data, starts[rows], ends[rows])

    def cells(self, columns: Sequence[int], rows: slice | Array) -> pa.Array:
        """Return the unquoted cells of ascending columns, one column after another. UTF-8 is not checked."""
        starts, ends = self._cell_bounds(np.asarray(columns), rows)
        if columns[0] == 0:
            starts[:, 0] = self.starts[rows]
        if self._syntax.sep == WHITESPACE:
            starts = skip_bytes(self._buffer, starts, b" \t", 1)
            ends = np.maximum(skip_bytes(self._buffer, ends - 1, b" \t", -1) + 1, starts)
        by_column = np.arange(starts.size, dtype=np.int32).reshape(starts.shape).T.ravel()
        # This shortcut saves 6% on "make tall.csv to parquet".
        if not self._has_quotes:
            return copy_ranges(self._chunk.data, starts, ends, by_column)
        return self._unquoted_cells(starts, ends, by_column)

    def _cell_bounds(self, columns: Array, rows: slice | Array) -> tuple[Array, Array]:
        """Return where each cell starts and ends, by row and column. The starts of column 0 mean nothing."""
        if isinstance(rows, slice) and len(self._delimiters) == len(self.starts) * self._format.fields:
            grid = self._delimiters.reshape(len(self.starts), self._format.fields)[rows]  # No line is blank.
            return np.add(grid.take(columns - 1, 1), self._syntax.width, dtype=np.int32), grid.take(columns, 1)
        closing = self._first_delimiters[rows, None] + columns
        return self._delimiters[closing - 1] + self._syntax.width, self._delimiters[closing]

    def _unquoted_cells(self, starts: Array, ends: Array, order: Array) -> pa.Array:
        """Copy the cells without their outer quotes. Only those that still hold a quote are unquoted in full."""
        is_opened = self._buffer[starts] == QUOTE
        is_wrapped = is_opened & (self._buffer[ends - 1] == QUOTE)
        cells = copy_ranges(self._chunk.data, starts + is_wrapped, ends - is_wrapped, order)
        is_special = used_bytes(cells) == QUOTE
        if self._syntax.quoting == ESCAPED:
            is_special |= used_bytes(cells) == BACKSLASH
        with_quotes = cells_holding(cells, is_special)
        is_unfinished = np.zeros(len(cells), bool)
        is_unfinished[with_quotes] = is_opened.ravel()[order[with_quotes]]
        if not is_unfinished.any():
            return cells
        unquoted = quoting.unquoted(
            copy_ranges(self._chunk.data, starts, ends, order[is_unfinished]), self._syntax.quoting
        )
        return pc.replace_with_mask(cells, to_arrow(is_unfinished), unquoted)


def _unclosed() -> str:
    return (
        'opens a quote that is never closed.\nClose it, or write a quote inside a quoted cell as "". '
        f"If quotes are ordinary characters in this file, pass {flag('quoting', UNQUOTED)}."
    )
