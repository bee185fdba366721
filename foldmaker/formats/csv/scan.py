"""Finds the records and cells of CSV bytes with NumPy, by the rules of Python's csv module.

`chunks` cuts a file between records, `Records` finds the rows and cells of one chunk, and `raw_cells` splits a
header. The other readers in this package know nothing of quotes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, cells_holding, to_arrow, to_offsets, used_bytes
from foldmaker.formats.csv import quoting
from foldmaker.formats.csv.quoting import CR, LF, QUOTE, quote_spans
from foldmaker.formats.csv.ranges import cut
from foldmaker.messages import count, flag

MAX_RECORD = 128 << 20  # in bytes
_BLANKS = " \t\x1a"  # The last is DOS's end-of-file mark.
_UNCLOSED = 'opens a quote that is never closed.\nClose it, or write a quote inside a quoted cell as "".'


class Malformed(Exception):
    """A problem at a byte offset, which the table turns into a line number."""

    def __init__(self, offset: int, problem: str) -> None:
        self.offset = offset
        self.problem = problem


@dataclass(frozen=True)
class Chunk:
    """Whole records: the first `size` bytes of `data`, which starts at `offset` in the file."""

    offset: int
    data: bytes
    size: int
    quotes: Array

    @classmethod
    def of(cls, offset: int, data: bytes, sep: int) -> Chunk:
        """The chunk of data that is known to hold whole records only."""
        return cls(offset, data, len(data), quote_spans(data, sep))


def raw_cells(record: bytes, sep: int) -> list[bytes]:
    """The cells of one record as it spells them, quotes included."""
    separators = np.flatnonzero(np.frombuffer(record, np.uint8) == sep)
    quotes_passed = np.searchsorted(quote_spans(record, sep), separators)
    cuts = separators[quotes_passed % 2 == 0].tolist()
    starts = [0, *(at + 1 for at in cuts)]
    ends = [*cuts, len(record)]
    return [record[start:end] for start, end in zip(starts, ends, strict=True)]


def chunks(file: IO[bytes], offset: int, sep: int, line_end: bytes, step: int) -> Iterator[Chunk]:
    """The file from `offset` on, about `step` bytes at a time. A longer record is read again at twice the size."""
    size = step
    while True:
        file.seek(offset)
        data = file.read(size)
        quotes = quote_spans(data, sep)
        if len(data) < size:
            if data:
                yield _last_chunk(offset, data, quotes, sep, line_end)
            return
        end = _last_record_end(data, quotes)
        if end:
            yield Chunk(offset, data, end, quotes[: np.searchsorted(quotes, end)])
            offset += end
            size = step
        elif size < MAX_RECORD:
            size = min(2 * size, MAX_RECORD)
        else:
            raise Malformed(offset, _too_long(quotes))


def _last_chunk(offset: int, data: bytes, quotes: Array, sep: int, line_end: bytes) -> Chunk:
    """The rest of the file, with a line end if it lacks one."""
    if len(quotes) % 2:
        _refuse_runaway(Chunk(offset, data + b"\n", len(data), quotes), sep)
        raise Malformed(offset + int(quotes[-1]), _UNCLOSED)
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


def _refuse_runaway(chunk: Chunk, sep: int) -> None:
    position = quoting.first_runaway(chunk.data, chunk.quotes, sep)
    if position is not None:
        raise Malformed(chunk.offset + position, _UNCLOSED)


class Records:
    """The rows of a chunk, without its blank lines.

    A mark is a separator or a line end outside quotes, so each cell ends at a mark. A row has `fields` marks in
    succession, and its cells are found by counting from its first. Fields beyond `columns` must be empty.
    """

    starts: Array  # where each row starts in the chunk
    ends: Array  # where each row's line end stands
    blank_lines: int

    def __init__(self, chunk: Chunk, sep: int, fields: int, columns: int) -> None:
        self._data = chunk.data
        self._offset = chunk.offset
        self._sep = sep
        self._buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
        self._has_quotes = b'"' in chunk.data
        # Not looking for CRs where there are none saves 9% on "make tall.csv, --keep-order".
        self._has_cr = b"\r" in chunk.data
        self._marks = self._find_marks(chunk)
        self._find_rows(fields)
        if fields > columns:
            self._refuse_spare_values(fields, columns)

    def _find_marks(self, chunk: Chunk) -> Array:
        is_mark = self._buffer == self._sep
        is_mark |= self._buffer == LF
        if self._has_cr:
            is_mark |= self._buffer == CR
        if len(chunk.quotes):
            _refuse_runaway(chunk, self._sep)
            is_mark &= quoting.outside_quotes(chunk.quotes, chunk.size)
        return np.flatnonzero(is_mark)

    def _find_rows(self, fields: int) -> None:
        """A line with the right number of marks is a row. Any other line must be blank."""
        mark_bytes = self._buffer.take(self._marks, mode="clip")
        last_marks = np.flatnonzero(mark_bytes != self._sep)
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
            self._refuse_ragged(starts[is_other], ends[is_other], widths[is_other], fields)
        if not is_row.all():
            last_marks = last_marks[is_row]
            starts = starts[is_row]
            ends = ends[is_row]
        self._first_marks = last_marks - (fields - 1)
        self.starts = starts
        self.ends = ends

    def _refuse_ragged(self, starts: Array, ends: Array, widths: Array, fields: int) -> None:
        line = self._first_filled(starts, ends)
        if line is not None:
            raise Malformed(self._offset + starts[line], _ragged(int(widths[line]), fields))

    def _refuse_spare_values(self, fields: int, columns: int) -> None:
        row = self._first_filled(self._end_of(columns - 1), self.ends)
        if row is not None:
            raise Malformed(self._offset + self.starts[row], _ragged(fields, columns))

    def _first_filled(self, starts: Array, ends: Array) -> int | None:
        """The first of these ranges that holds more than separators and spaces."""
        trimmed = pc.ascii_trim(cut(self._data, starts, ends), characters=_BLANKS + chr(self._sep))
        _, offsets = to_offsets(trimmed)
        filled = np.flatnonzero(np.diff(offsets))
        if not len(filled):
            return None
        return int(filled[0])

    def bare_tail(self) -> int:
        """How many of the last rows hold only separators and spaces."""
        if not len(self.starts):
            return 0
        bare = _BLANKS.encode() + bytes([CR, LF, self._sep])
        last_row = self._data[self.starts[-1] : self.ends[-1]]
        if last_row.strip(bare):
            return 0
        filled_size = len(self._data[: len(self._buffer)].rstrip(bare))
        return int((self.starts >= filled_size).sum())

    def line_ends(self) -> Array:
        """For each row: 0 for LF, 1 for CR, 2 for CRLF."""
        if not self._has_cr:
            return np.zeros(len(self.ends), np.int8)
        is_cr = self._buffer[self.ends] == CR
        is_crlf = is_cr & (self._buffer.take(self.ends + 1, mode="clip") == LF)
        return np.add(is_cr, is_crlf, dtype=np.int8)

    def _start_of(self, column: int) -> Array:
        if column == 0:
            return self.starts
        return self._end_of(column - 1) + 1

    def _end_of(self, column: int) -> Array:
        return self._marks[self._first_marks + column]

    def raw(self, columns: range, rows: slice) -> pa.Array:
        """Each row's own bytes for a run of columns, with their quotes and the separators between them."""
        starts = self._start_of(columns[0])
        ends = self._end_of(columns[-1])
        return cut(self._data, starts[rows], ends[rows])

    def cells(self, columns: Sequence[int], rows: slice | Array) -> pa.Array:
        """The unquoted cells of ascending columns, one column after another, as unchecked text."""
        end_marks = self._first_marks[rows, None] + np.asarray(columns)
        starts = self._marks[end_marks - 1] + 1
        ends = self._marks[end_marks]
        if columns[0] == 0:
            starts[:, 0] = self.starts[rows]
        by_column = np.arange(starts.size, dtype=np.int32).reshape(starts.shape).T.ravel()
        # This shortcut saves 6% on "make tall.csv to parquet".
        if not self._has_quotes:
            return cut(self._data, starts, ends, by_column)
        return self._unquoted_cells(starts, ends, by_column)

    def _unquoted_cells(self, starts: Array, ends: Array, order: Array) -> pa.Array:
        """Most cells only need their outer quotes cut off. Those that still hold a quote are unquoted in full."""
        is_opened = self._buffer[starts] == QUOTE
        is_wrapped = is_opened & (self._buffer[ends - 1] == QUOTE)
        cells = cut(self._data, starts + is_wrapped, ends - is_wrapped, order)
        with_quotes = cells_holding(cells, used_bytes(cells) == QUOTE)
        is_unfinished = np.zeros(len(cells), bool)
        is_unfinished[with_quotes] = is_opened.ravel()[order[with_quotes]]
        if not is_unfinished.any():
            return cells
        mended = quoting.unquoted(cut(self._data, starts, ends, order[is_unfinished]))
        return pc.replace_with_mask(cells, to_arrow(is_unfinished), mended)


def _too_long(quotes: Array) -> str:
    problem = f"starts a record longer than the limit of {MAX_RECORD >> 20} MiB"
    if len(quotes) % 2:
        return f"{problem}, or {_UNCLOSED}"
    return f"{problem}."


def _ragged(found: int, expected: int) -> str:
    cure = "Quote any cell that holds the separator, with no space before the quote"
    if found < expected:
        cure = "Fill the row up with separators, or remove it if it is a footer or was cut short"
    return (
        f"has {count(found, 'field')}, but the table has {expected:,}.\n"
        f"{cure}. If the separator or the header is wrong, pass {flag('sep')} or {flag('skip')}."
    )
