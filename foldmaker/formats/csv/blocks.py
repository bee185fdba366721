"""Reads a CSV file in blocks: key columns, or each record's own bytes."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, chunked, from_offsets, narrow, pieces, shrunk, text, texts, to_arrow, to_offsets
from foldmaker.formats import celltypes, shuffle
from foldmaker.formats.csv import scan
from foldmaker.formats.csv.dialect import sniff
from foldmaker.formats.streams import Input, to_utf8
from foldmaker.formats.table import Table
from foldmaker.messages import FoldError, count
from foldmaker.options import Reading
from foldmaker.work import in_threads, progress

if TYPE_CHECKING:
    from concurrent.futures import Future

BLOCK = 2 << 20
LINE_ENDS = ("\n", "\r", "\r\n")
T = TypeVar("T")


@dataclass
class Block:
    """Where a run of rows lies in the file."""

    offset: int
    size: int
    gaps: Array  # before each row
    lengths: Array
    line_ends: Array  # places in LINE_ENDS
    first_row: int = 0
    rows: int = 0

    @classmethod
    def of(cls, chunk: scan.Chunk, records: scan.Records) -> Block:
        """Every block is kept until the end, so this takes about three bytes a row."""
        sizes = records.starts - np.append(0, records.ends[:-1]), records.ends - records.starts
        gaps, lengths = (values.astype(narrow(values.max(initial=0))) for values in sizes)
        return cls(chunk.offset, chunk.size, gaps, lengths, records.line_ends())

    def part(self, start: int, stop: int) -> Block:
        """The block of the rows start..stop-1 of this one."""
        starts, ends, line_ends = self.spans()
        size = int(ends[stop - 1] - starts[start]) + len(LINE_ENDS[line_ends[stop - 1]])
        gaps = np.append(self.gaps.dtype.type(0), self.gaps[start + 1 : stop])
        offset, rows = self.offset + int(starts[start]), slice(start, stop)
        return Block(offset, size, gaps, self.lengths[rows], line_ends[rows], self.first_row + start, stop - start)

    def spans(self, offset: int = 0) -> tuple[Array, Array, Array]:
        """The rows' starts, ends and line ends, in data in which the block begins at `offset`."""
        lengths = self.lengths[: self.rows]
        ends = np.cumsum(np.add(self.gaps[: self.rows], lengths, dtype=np.int32), dtype=np.int32) + np.int32(offset)
        return ends - lengths, ends, self.line_ends[: self.rows]


def as_lines(lines: pa.Array, line_ends: Array, tails: Array | None = None) -> pa.Table:
    """Rows as bytes. Each ends with a tail that is not part of it, so that a block's rows need no copying."""
    tails = np.zeros(len(lines), np.int32) if tails is None else tails
    return pa.table({"line": lines.view(pa.binary()), "line_end": to_arrow(line_ends), "tail": to_arrow(tails)})


def _viewed(data: bytes, starts: Array, ends: Array, line_ends: Array) -> pa.Table:
    offsets = np.append(starts, ends[-1:]).astype(np.int32, copy=False)
    return as_lines(from_offsets(data, offsets), line_ends, offsets[1:] - ends)


class CsvBlocks(Table):
    has_types = False

    def __init__(self, source: Input, options: Reading) -> None:
        name, file, stack = source.name, source.file, source.stack
        super().__init__(name)
        self.encoding = None if options.encoding in ("utf-8", "utf-8-sig") else options.encoding
        if self.encoding:
            file, self.encoding = to_utf8(file, self.encoding, name, stack)
        self.file = file
        self.dialect = sniff(file, name, options, self.log)
        self.names, self.sep = self.dialect.names, ord(self.dialect.sep)
        self.index = [0] * self.dialect.row_names
        self.nbytes = file.seek(0, io.SEEK_END)
        self.decimal_comma = self.dialect.has_decimal_commas
        self.is_utf8 = is_utf8("".join(self.names))  # and, once the file is scanned, so are all cells
        if not self.is_utf8:
            self.name_hint = "\nThe header is not UTF-8. Name its encoding with --encoding, such as cp1252."
        elif len(self.names) == 1:
            self.name_hint = "\nIf there should be more columns, pass --sep or --skip."
        self._guesses_layout = options.skip is None
        self._whole: Future[bytes] | None = None
        self._blocks: list[Block] | None = None

    def __len__(self) -> int:
        return sum(block.rows for block in self.blocks)

    @property
    def blocks(self) -> list[Block]:
        if self._blocks is None:
            self.read([])
        return self._blocks or []

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        wanted = sorted(set(columns))

        def encode(records: scan.Records, picked: slice | Array) -> list[pa.Array]:
            return list(map(_compact, pieces(records.cells(wanted, picked), len(wanted)))) if wanted else []

        def revisit(block: Block, data: bytes) -> list[pa.Array]:
            return encode(self._records(block, data), _within(block, rows))

        if self._blocks is None and rows is None:
            parts = self._scan(encode)
        else:
            blocks = self.blocks if rows is None else _trimmed(self.blocks, rows)
            parts = list(self._each(revisit, blocks))
        found = {column: _one_type([part[at] for part in parts]) for at, column in enumerate(wanted)}
        return [found[column] for column in columns]

    def _scan(self, encode: Callable[[scan.Records, slice], list[pa.Array]]) -> list[list[pa.Array]]:
        """The first pass: check every record, note where it lies and read the key columns."""

        def visit(chunk: scan.Chunk) -> tuple[Block, list[pa.Array], int, int]:
            records = scan.Records(chunk, self.sep, self.dialect.fields, len(self.names))
            if not (chunk.data.isascii() or is_utf8(from_offsets(chunk.data, np.array([0, chunk.size], np.int32)))):
                self.is_utf8 = False
            return (
                Block.of(chunk, records),
                encode(records, slice(None)),
                records.blank_lines,
                records.bare_tail(self.sep),
            )

        step = max(BLOCK, min(2048 * (len(self.names) - 100), 8 << 20))  # wide blocks need rows too
        chunks = scan.chunks(self.file, self.dialect.start, self.sep, self.dialect.line_end, step)
        try:
            seen = list(in_threads(visit, progress(chunks, "Reading", self.nbytes, lambda chunk: chunk.size)))
        except scan.Malformed as error:
            raise FoldError(f"In {self.name}, line {self._line(error.offset)} {error.problem}") from None
        blank, at_end = sum(lines for _, _, lines, _ in seen), True
        for block, _, _, bare in reversed(seen):
            block.rows = len(block.lengths) - bare * at_end
            blank, at_end = blank + bare * at_end, at_end and not block.rows
        if blank:
            self.log.guesses.append(f"Left out {count(blank, 'blank line')}.")
        if self._guesses_layout and any(block.rows for block, *_ in seen):
            self._refuse_total([block for block, *_ in seen if block.rows][-1])
        self._blocks, row = [block for block, *_ in seen if block.rows], 0
        for block in self._blocks:
            block.first_row, row = row, row + block.rows
        return [[part[: block.rows] for part in parts] for block, parts, _, _ in seen if block.rows]

    def _refuse_total(self, block: Block) -> None:
        """A spreadsheet's last row of sums would be trained on, but leaving a row out is the user's decision."""
        self.file.seek(block.offset)
        starts, ends, _ = block.spans()
        data, last = self.file.read(ends[-1]), int(starts[-1])
        total = re.compile(rb'(?im)^[ "]*(?:(?:grand )?totals?|sum):?[ "]*' + re.escape(self.dialect.sep.encode()))
        if total.match(data[last:]) and not total.search(data, 0, last):
            raise FoldError(
                f"In {self.name}, line {self._line(block.offset + last)} looks like a row of totals, not data.\n"
                "Remove it. If it is data, pass --skip with the number of lines above the header, such as --skip 0."
            )

    def _each(self, function: Callable[[Block, bytes], T], blocks: list[Block]) -> Iterator[T]:
        def load(block: Block) -> tuple[Block, bytes]:
            self.file.seek(block.offset)
            data = self.file.read(block.size)
            if len(data) < block.size:  # the last record had no line end
                data += self.dialect.line_end
            if len(data) != block.size:
                raise FoldError(f"{self.name} changed while it was being read. Run again once it is complete.")
            return block, data

        return in_threads(lambda loaded: function(*loaded), map(load, blocks))

    def _records(self, block: Block, data: bytes) -> scan.Records:
        chunk = scan.Chunk(block.offset, data, block.size, scan.quote_spans(data, self.sep))
        return scan.Records(chunk, self.sep, self.dialect.fields, len(self.names))

    def _line(self, offset: int) -> int:
        self.file.seek(0)
        line, last = 1, b""
        while offset > 0 and (data := self.file.read(min(offset, BLOCK))):
            line += data.count(b"\n") + data.count(b"\r") - (last + data).count(b"\r\n")
            offset, last = offset - len(data), data[-1:]
        return line

    def where(self, row: int) -> str:
        block = next(block for block in self.blocks if row < block.first_row + block.rows)
        return f"line {self._line(block.offset + int(block.spans()[0][row - block.first_row]))}"

    def preload(self) -> None:
        """Start to read a file that fits in memory, on a thread, while the folds are worked out."""
        if BLOCK < self.nbytes < shuffle.MEMORY * 7 // 8 and isinstance(self.file.name, str) and not self.encoding:
            from concurrent.futures import ThreadPoolExecutor

            self._whole = self.resources.enter_context(ThreadPoolExecutor(1)).submit(Path(self.file.name).read_bytes)

    def lines(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """The bytes of each record, or of its chosen columns, as `as_lines` holds them."""
        runs = [[c for _, c in run] for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0])]
        is_all = len(runs) == 1 and len(columns) == self.dialect.fields
        preloaded, self._whole = self._whole, None
        if is_all and preloaded and len(data := preloaded.result()) == self.nbytes:
            spans = (block.spans(block.offset) for block in self.blocks)
            lines = _viewed(data, *map(np.concatenate, zip(*spans, strict=True)))
            return iter([lines.set_column(2, "tail", shrunk(lines["tail"].chunk(0)))])  # cheaper to gather

        def visit(block: Block, data: bytes) -> pa.Table:
            rows = slice(block.rows)
            if is_all:
                return _viewed(data, *block.spans())
            found = self._records(block, data)
            parts = [scan.cut(data, found.start_of(run[0])[rows], found.end_of(run[-1])[rows]) for run in runs]
            joined = pc.binary_join_element_wise(*parts, text(self.dialect.sep)) if parts[1:] else parts[0]
            return as_lines(joined, block.line_ends[rows])

        return self._each(visit, self.blocks)


def _compact(cells: pa.Array) -> pa.Array:
    """Key cells in a few bytes a row: as integers if they are long ones, and else as a dictionary of bytes."""
    offsets = to_offsets(cells)[1]
    integers = celltypes.integers(cells, pa.int64()) if offsets[-1] - offsets[0] > 3 * len(cells) > 768 else None
    return shrunk(integers) if integers is not None and not integers.null_count else _coded(cells)


def _coded(cells: pa.Array) -> pa.Array:
    return shrunk(cells.view(pa.binary()).dictionary_encode())


def _one_type(chunks: list[pa.Array]) -> pa.ChunkedArray:
    if chunks and all(pa.types.is_integer(chunk.type) for chunk in chunks):
        return chunked(chunks)
    spelled = [_coded(chunk.cast(pa.string())) if pa.types.is_integer(chunk.type) else chunk for chunk in chunks]
    return chunked(spelled or [_coded(texts([]))])


def _trimmed(blocks: list[Block], rows: Array) -> list[Block]:
    """The parts of the blocks from the first to the last of `rows` that each holds, so that a sample scans little."""
    bounds = np.searchsorted(rows, [*(block.first_row for block in blocks), rows[-1] + 1 if len(rows) else 0])
    return [
        block.part(int(rows[start]) - block.first_row, int(rows[stop - 1]) + 1 - block.first_row)
        for block, start, stop in zip(blocks, bounds[:-1], bounds[1:], strict=True)
        if start < stop
    ]


def _within(block: Block, rows: Array | None) -> slice | Array:
    if rows is None:
        return slice(block.rows)
    start, stop = np.searchsorted(rows, [block.first_row, block.first_row + block.rows])
    return rows[start:stop] - block.first_row


def is_utf8(value: str | pa.Array) -> bool:
    try:
        value.encode() if isinstance(value, str) else value.validate(full=True)
    except (UnicodeError, pa.ArrowInvalid):
        return False
    return True
