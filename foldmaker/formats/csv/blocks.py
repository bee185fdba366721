"""Reads a CSV file in blocks: key columns, or each record's own bytes."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, text
from foldmaker.formats import shuffle
from foldmaker.formats.csv import first_pass, scan
from foldmaker.formats.csv.dialect import sniff
from foldmaker.formats.csv.index import Block, spans_in_file, trimmed
from foldmaker.formats.csv.key_cells import in_one_type, key_cells
from foldmaker.formats.csv.lines import as_lines, viewed_as_lines
from foldmaker.formats.streams import Input, to_utf8
from foldmaker.formats.table import Table
from foldmaker.messages import FoldError, count, flag
from foldmaker.options import Reading
from foldmaker.work import in_threads, progress

if TYPE_CHECKING:
    from concurrent.futures import Future

BLOCK = 2 << 20  # in bytes
_PRELOAD_SHARE = 7 / 8  # how much of the shuffle's memory a file that is read whole may take

T = TypeVar("T")


class CsvBlocks(Table):
    has_types = False

    def __init__(self, source: Input, options: Reading) -> None:
        super().__init__(source.name)
        self.file = source.file
        self.encoding: str | None = None
        if options.encoding and options.encoding not in ("utf-8", "utf-8-sig"):
            self.file, self.encoding = to_utf8(source.file, options.encoding, source.name, source.stack)
        self.dialect = sniff(self.file, self.name, options, self.log)
        self.names = self.dialect.names
        if self.dialect.row_names:
            self.index = [0]
        self.nbytes = self.file.seek(0, io.SEEK_END)
        self.decimal_comma = self.dialect.has_decimal_commas
        # Once the file is scanned, this holds for the cells as well as the names.
        self.is_utf8 = first_pass.is_utf8("".join(self.names))
        if not self.is_utf8:
            self.name_hint = f"\nThe header is not UTF-8. Name its encoding with {flag('encoding')}, such as cp1252."
        elif len(self.names) == 1:
            self.name_hint = f"\nIf there should be more columns, pass {flag('sep')} or {flag('skip')}."
        self._guesses_layout = options.skip is None
        self._preloaded: Future[bytes] | None = None
        self._blocks: list[Block] | None = None

    def __len__(self) -> int:
        return sum(block.rows for block in self.blocks)

    @property
    def blocks(self) -> list[Block]:
        if self._blocks is None:
            self._scan([])
        return self._blocks or []

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        wanted = sorted(set(columns))
        by_block = self._keys_by_block(wanted, rows)
        found = {}
        for position, column in enumerate(wanted):
            found[column] = in_one_type([keys[position] for keys in by_block])
        return [found[column] for column in columns]

    def _keys_by_block(self, columns: list[int], rows: Array | None) -> list[list[pa.Array]]:
        # Reading keys in the first pass saves 12% on "check tall.csv".
        if self._blocks is None and rows is None:  # The first pass reads them on its way.
            return self._scan(columns)
        return self._revisit(columns, rows)

    def _scan(self, columns: list[int]) -> list[list[pa.Array]]:
        """Make the first pass, which finds the blocks. Returns each block's cells of these columns."""
        dialect = self.dialect
        chunks = scan.chunks(self.file, dialect.start, ord(dialect.sep), dialect.line_end, BLOCK)
        chunks = progress(chunks, "Reading", self.nbytes, lambda chunk: chunk.size)
        try:
            survey = first_pass.survey(chunks, dialect, columns)
        except scan.Malformed as error:
            raise FoldError(f"In {self.name}, line {self._line_at(error.offset)} {error.problem}") from None
        if not survey.is_utf8:
            self.is_utf8 = False
        if survey.blank_lines:
            self.log.guesses.append(f"Left out {count(survey.blank_lines, 'blank line')}.")
        if self._guesses_layout and survey.blocks:
            self._refuse_totals(survey.blocks[-1])
        self._blocks = survey.blocks
        return survey.keys

    def _refuse_totals(self, last_block: Block) -> None:
        """A spreadsheet's last row of sums would be trained on, but leaving a row out is the user's decision."""
        offset = first_pass.totals_offset(self.file, last_block, self.dialect.sep)
        if offset is not None:
            raise FoldError(
                f"In {self.name}, line {self._line_at(offset)} looks like a row of totals, not data.\n"
                f"Remove it. If it is data, pass {flag('skip')} with the number of lines above the header, "
                f"such as {flag('skip', 0)}."
            )

    def _revisit(self, columns: list[int], rows: Array | None) -> list[list[pa.Array]]:
        def visit(block: Block, data: bytes) -> list[pa.Array]:
            return key_cells(self._records(block, data), columns, block.own_rows(rows))

        blocks = self.blocks
        if rows is not None:
            # Scanning only the sampled rows saves 7% on "make wide.csv".
            blocks = trimmed(blocks, rows)
        return list(self._map_blocks(visit, blocks))

    def _map_blocks(self, function: Callable[[Block, bytes], T], blocks: list[Block]) -> Iterator[T]:
        """Call a function on threads with each block and its bytes. Only the calling thread reads the file."""
        loaded = ((block, self._load(block)) for block in blocks)
        return in_threads(lambda pair: function(*pair), loaded)

    def _load(self, block: Block) -> bytes:
        self.file.seek(block.offset)
        data = self.file.read(block.size)
        if len(data) < block.size:  # The last record had no line end.
            data += self.dialect.line_end
        if len(data) != block.size:
            raise FoldError(f"{self.name} changed while it was being read. Run again once it is complete.")
        return data

    def _records(self, block: Block, data: bytes) -> scan.Records:
        sep = ord(self.dialect.sep)
        chunk = scan.Chunk.of(block.offset, data, sep)
        return scan.Records(chunk, sep, self.dialect.fields, len(self.names))

    def _line_at(self, offset: int) -> int:
        """The number of the line that holds a byte. A CRLF counts once, even if it lies across two reads."""
        self.file.seek(0)
        line = 1
        previous_byte = b""
        remaining = offset
        while remaining > 0:
            data = self.file.read(min(remaining, BLOCK))
            if not data:
                break
            line += data.count(b"\n") + data.count(b"\r")
            line -= (previous_byte + data).count(b"\r\n")
            remaining -= len(data)
            previous_byte = data[-1:]
        return line

    def where(self, row: int) -> str:
        block = next(block for block in self.blocks if row < block.stop_row)
        start = block.spans().starts[row - block.first_row]
        return f"line {self._line_at(block.offset + int(start))}"

    def preload(self) -> None:
        """Start to read a file that fits in memory, on a thread, while the folds are worked out."""
        fits = BLOCK < self.nbytes < int(shuffle.MEMORY * _PRELOAD_SHARE)
        if fits and isinstance(self.file.name, str) and not self.encoding:
            from concurrent.futures import ThreadPoolExecutor

            pool = self.resources.enter_context(ThreadPoolExecutor(1))
            self._preloaded = pool.submit(Path(self.file.name).read_bytes)

    def lines(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """The bytes of each record, or of its chosen columns, as `as_lines` holds them."""
        preloaded = self._preloaded
        self._preloaded = None
        runs = _runs(columns)
        if runs != [range(self.dialect.fields)]:
            return self._map_blocks(partial(self._cut_lines, runs), self.blocks)
        if preloaded and len(preloaded.result()) == self.nbytes:
            lines = viewed_as_lines(preloaded.result(), spans_in_file(self.blocks))
            return iter([lines])
        # Not scanning again saves 24% on "make tall.csv, --keep-order".
        return self._map_blocks(_whole_lines, self.blocks)

    def _cut_lines(self, runs: list[range], block: Block, data: bytes) -> pa.Table:
        records = self._records(block, data)
        rows = slice(block.rows)
        parts = [records.raw(run, rows) for run in runs]
        lines = parts[0]
        if len(parts) > 1:
            lines = pc.binary_join_element_wise(*parts, text(self.dialect.sep))
        return as_lines(lines, block.line_ends[rows])


def _whole_lines(block: Block, data: bytes) -> pa.Table:
    """Whole records need no second scan, since the block knows where they lie."""
    return viewed_as_lines(data, block.spans())


def _runs(columns: Sequence[int]) -> list[range]:
    """Group neighbouring columns, which can be copied in one piece."""
    runs: list[range] = []
    for column in columns:
        if runs and runs[-1].stop == column:
            runs[-1] = range(runs[-1].start, column + 1)
        else:
            runs.append(range(column, column + 1))
    return runs
