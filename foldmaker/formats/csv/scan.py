"""Finds the records and cells of CSV bytes with NumPy, by the rules of Python's csv module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, from_offsets, take, text, to_arrow, to_numpy, to_offsets

QUOTE, LF, CR, SPACE = b'"\n\r '
MAX_RECORD = 128 << 20


class Malformed(Exception):
    """A problem at a byte offset, which the table turns into a line number."""

    def __init__(self, offset: int, problem: str) -> None:
        self.offset, self.problem = offset, problem


_UNCLOSED = 'opens a quote that is never closed.\nClose it, or write a quote inside a quoted cell as "".'


def _positions(mask: Array) -> Array:
    """np.flatnonzero. Where few are set, it is twice as fast to look for the nonzero bytes of the packed mask."""
    if 32 * np.count_nonzero(mask[:8192]) > len(mask[:8192]):
        return np.flatnonzero(mask)
    packed = np.packbits(mask)
    busy = np.flatnonzero(packed != 0)
    bits = np.flatnonzero(np.unpackbits(packed[busy]).view(bool))
    return busy[bits >> 3] << 3 | bits & 7


def quote_spans(data: bytes, sep: int) -> Array:
    """Positions of the quotes that open and close quoted cells. `data` starts with a record."""
    if b'"' not in data:
        return np.empty(0, np.int64)
    buffer = np.frombuffer(data, np.uint8)
    quotes = _positions(buffer == QUOTE)
    before = buffer[quotes - 1]
    if quotes[0] == 0:
        before[0] = LF
    leads = (before == sep) | (before == LF) | (before == CR)
    doubled = before[::2] == QUOTE
    if (leads[::2] | doubled).all():  # quotes simply alternate, and a doubled one is a close and an open
        real = np.append(np.repeat(~doubled, 2)[1:], True)[: len(quotes)]
        return quotes[real] if doubled.any() else quotes
    # Some quotes are literal (5" nail). A run of even length changes nothing. An odd run at the start of
    # a cell flips the state, and any other leaves us outside: it either closes a cell or is literal.
    runs = np.flatnonzero(before != QUOTE)
    lengths = np.diff(runs, append=len(quotes))
    runs, lengths = runs[lengths % 2 == 1], lengths[lengths % 2 == 1]
    flips = np.cumsum(leads[runs])
    inside = (flips - np.maximum.accumulate(np.where(leads[runs], 0, flips))) % 2 == 1
    return quotes[np.where(inside, runs, runs + lengths - 1)[np.diff(inside, prepend=False)]]


def raw_cells(record: bytes, sep: int) -> list[bytes]:
    marks = np.flatnonzero(np.frombuffer(record, np.uint8) == sep)
    ends = marks[np.searchsorted(quote_spans(record, sep), marks) % 2 == 0].tolist()
    return [record[start + 1 : end] for start, end in zip([-1, *ends], [*ends, len(record)], strict=True)]


def _last_record_end(data: bytes, quotes: Array) -> int:
    stop = len(data) - data.endswith(b"\r")  # its LF may not have been read yet
    while True:
        end = data.rfind(b"\n", 0, stop)
        end = max(end, data.rfind(b"\r", end + 1, stop))
        passed = int(np.searchsorted(quotes, end))
        if passed % 2 == 0:
            return end + 1
        stop = int(quotes[passed - 1])


@dataclass(frozen=True)
class Chunk:
    """Whole records: the first `size` bytes of `data`, which starts at `offset` in the file."""

    offset: int
    data: bytes
    size: int
    quotes: Array


def chunks(file: IO[bytes], offset: int, sep: int, line_end: bytes, step: int) -> Iterator[Chunk]:
    size = step
    while True:
        file.seek(offset)
        data = file.read(size)
        quotes = quote_spans(data, sep)
        if len(data) < size:
            if len(quotes) % 2:
                _refuse_runaway(Chunk(offset, data + b"\n", len(data), quotes), sep)
                raise Malformed(offset + int(quotes[-1]), _UNCLOSED)
            if data:
                data += b"" if data[-1] in (LF, CR) else line_end
                yield Chunk(offset, data, len(data), quotes)
            return
        if end := _last_record_end(data, quotes):
            yield Chunk(offset, data, end, quotes[: np.searchsorted(quotes, end)])
            offset, size = offset + end, step
        elif size < MAX_RECORD:
            size = min(2 * size, MAX_RECORD)
        else:
            limit = f"starts a record longer than the limit of {MAX_RECORD >> 20} MiB"
            raise Malformed(offset, f"{limit}, or {_UNCLOSED}" if len(quotes) % 2 else f"{limit}.")


def _refuse_runaway(chunk: Chunk, sep: int) -> None:
    """An unclosed quote that meets a later quote would swallow the rows between them.

    It shows as a quoted cell of several lines with more text after its closing quote.
    """
    buffer, ends_cell = np.frombuffer(chunk.data, np.uint8), np.zeros(256, bool)
    ends_cell[[sep, LF, CR]] = True
    closes = chunk.quotes[1::2]
    if ends_cell[buffer[closes + 1]].all():
        return
    opens, breaks = chunk.quotes[::2][: len(closes)], np.flatnonzero((buffer == LF) | (buffer == CR))
    solid = np.flatnonzero((buffer != SPACE) | (sep == SPACE))
    has_tail = ~ends_cell[buffer[solid[np.searchsorted(solid, closes + 1)]]]
    runaway = opens[has_tail & (np.searchsorted(breaks, opens) < np.searchsorted(breaks, closes))]
    if len(runaway):
        raise Malformed(chunk.offset + int(runaway[0]), _UNCLOSED)


def cut(data: Any, starts: Array, ends: Array, order: Array | None = None) -> pa.Array:
    """Copy ascending byte ranges into an Arrow array, by viewing them and the gaps between as values."""
    offsets = np.zeros(2 * starts.size + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts.ravel(), ends.ravel()
    picks = np.arange(1, len(offsets), 2, dtype=np.int32) if order is None else 2 * order + 1
    return pc.take(from_offsets(data, offsets), to_arrow(picks), boundscheck=False)


class Records:
    """The rows of a chunk, without its blank lines."""

    def __init__(self, chunk: Chunk, sep: int, fields: int, columns: int) -> None:
        self.data, self.quoted = chunk.data, b'"' in chunk.data
        self.buffer = buffer = np.frombuffer(chunk.data, np.uint8, chunk.size)
        is_mark = buffer == sep
        is_mark |= buffer == LF
        self.has_cr = b"\r" in chunk.data
        if self.has_cr:
            is_mark |= buffer == CR
        if len(chunk.quotes):
            _refuse_runaway(chunk, sep)
            outside = np.arange(len(chunk.quotes) + 1) & 1 == 0
            is_mark &= np.repeat(outside, np.diff(chunk.quotes, prepend=0, append=len(buffer)))
        marks = _positions(is_mark)
        kinds = buffer.take(marks, mode="clip")
        last = np.flatnonzero(kinds != sep)
        counts, ends = np.diff(last, prepend=-1), marks[last]
        starts = np.concatenate([[0], ends[:-1] + 1])
        rows = counts == fields
        other = ~rows
        if self.has_cr:  # the LF of a CRLF is not an empty line
            real = (starts < ends) | (kinds[last] != LF) | (buffer[ends - 1] != CR) | (ends == 0)
            rows, other = rows & real, other & real
        self.blank_lines = int(other.sum())
        if self.blank_lines and (bad := self._first_filled(starts[other], ends[other], sep)) is not None:
            raise Malformed(chunk.offset + starts[other][bad], _ragged(int(counts[other][bad]), fields))
        if not rows.all():
            last, starts, ends = last[rows], starts[rows], ends[rows]
        self.marks, self.first, self.starts, self.ends = marks, last - (fields - 1), starts, ends
        if fields > columns and (bad := self._first_filled(self.end_of(columns - 1), ends, sep)) is not None:
            raise Malformed(chunk.offset + starts[bad], _ragged(fields, columns))

    def _first_filled(self, starts: Array, ends: Array, sep: int) -> int | None:
        bare = pc.ascii_trim(cut(self.data, starts, ends), characters=f" \t\x1a{sep:c}")
        filled = np.flatnonzero(np.diff(to_offsets(bare)[1]))
        return int(filled[0]) if len(filled) else None

    def bare_tail(self, sep: int) -> int:
        """How many of the last rows hold only separators and spaces."""
        bare = b" \t\r\n\x1a%c" % sep
        if not len(self.starts) or self.data[self.starts[-1] : self.ends[-1]].strip(bare):
            return 0
        return int((self.starts >= len(self.data[: len(self.buffer)].rstrip(bare))).sum())

    def line_ends(self) -> Array:
        """For each row: 0 for LF, 1 for CR, 2 for CRLF."""
        if not self.has_cr:
            return np.zeros(len(self.ends), np.int8)
        is_cr = self.buffer[self.ends] == CR
        return np.asarray(is_cr.view(np.int8) + (is_cr & (self.buffer.take(self.ends + 1, mode="clip") == LF)))

    def start_of(self, column: int) -> Array:
        return self.end_of(column - 1) + 1 if column else self.starts

    def end_of(self, column: int) -> Array:
        return self.marks[self.first + column]

    def cells(self, columns: Sequence[int], rows: slice | Array) -> pa.Array:
        """The unquoted cells of ascending columns, one column after another, as unchecked text."""
        places = self.first[rows, None] + np.asarray(columns)
        starts, ends = self.marks[places - 1] + 1, self.marks[places]
        if columns[0] == 0:
            starts[:, 0] = self.starts[rows]
        order = np.arange(starts.size, dtype=np.int32).reshape(starts.shape).T.ravel()
        if not self.quoted:
            return cut(self.data, starts, ends, order)
        opened = self.buffer[starts] == QUOTE
        closed = opened & (self.buffer[ends - 1] == QUOTE)
        cells = cut(self.data, starts + closed, ends - closed, order)
        data, offsets = to_offsets(cells)
        inner = np.searchsorted(offsets, np.flatnonzero(data[: offsets[-1]] == QUOTE), "right") - 1
        tricky = np.zeros(len(cells), bool)
        tricky[inner] = opened.ravel()[order[inner]]
        if not tricky.any():
            return cells
        mended = _unquote(cut(self.data, starts, ends, order[tricky]))
        return pc.replace_with_mask(cells, to_arrow(tricky), mended)


def _unquote(cells: pa.Array) -> pa.Array:
    """Cells with doubled quotes, or with text after the closing quote, which is literal."""
    body = pc.binary_slice(cells.view(pa.binary()), 1, -1)
    lone = to_numpy(pc.count_substring(body, '"')) != 2 * to_numpy(pc.count_substring(body, '""'))
    data, offsets = to_offsets(cells)
    lone |= data[offsets[1:] - 1] != QUOTE
    plain = pc.replace_substring(body, '""', '"').view(pa.string())
    if not lone.any():
        return plain
    odd = take(cells, np.flatnonzero(lone)).view(pa.binary())
    parts = pc.extract_regex(odd, '(?s)^"(?P<body>(?:[^"]|"")*)"(?P<tail>.*)$')
    body, tail = pc.replace_substring(parts.field(0), '""', '"'), parts.field(1)
    joined = pc.binary_join_element_wise(body.view(pa.string()), tail.view(pa.string()), text(""))
    return pc.replace_with_mask(plain, to_arrow(lone), joined)


def _ragged(found: int, expected: int) -> str:
    cure = "Quote any cell that holds the separator, with no space before the quote"
    if found < expected:
        cure = "Fill the row up with separators, or remove it if it is a footer or was cut short"
    return (
        f"has {found:,} field{'' if found == 1 else 's'}, but the table has {expected:,}.\n"
        f"{cure}. If the separator or the header is wrong, pass --sep or --skip."
    )
