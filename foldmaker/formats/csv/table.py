"""A CSV file as a table. Its first pass also settles whether its quotes count."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.csv.column_types import ColumnTypes
from foldmaker.formats.csv.dialect import Dialect, sniff
from foldmaker.formats.text import scan, table
from foldmaker.formats.text.index import Block
from foldmaker.formats.text.key_cells import compact
from foldmaker.formats.text.raw_rows import as_raw_rows
from foldmaker.formats.text.syntax import ESCAPED, STANDARD, UNQUOTED
from foldmaker.formats.text.table import ScannedChunk, TextTable, is_utf8
from foldmaker.options import Reading
from foldmaker.util.arrays import Array, split_evenly, text
from foldmaker.util.messages import FoldError, Log, count, flag
from foldmaker.util.streams import Input

_TOTAL_LABEL = rb'(?im)^[ "]*(?:(?:grand )?totals?|sum):?[ "]*'
_ALWAYS_QUOTED = (",", ";")  # Prose is full of these, so no program separates by them without quoting.
_NEARBY = 1 << 16  # bytes after a problem in which its cause is looked for


class _FileScan(NamedTuple):
    """The result of scanning the whole file in one dialect."""

    dialect: Dialect
    chunks: list[ScannedChunk]
    multiline_at: int | None  # the offset of the first quote that joins several lines into one record
    has_trailing_text: bool  # whether text follows some closing quote, which no program writes

    @property
    def rows(self) -> int:
        return sum(chunk.block.rows for chunk in self.chunks)


class CsvTable(TextTable):
    reading_options = ("sep", "quoting", "encoding", "skip", "no_header")

    def __init__(self, source: Input, options: Reading) -> None:
        super().__init__(source, options)
        self._options = options
        self.dialect = sniff(self.file, self.name, options, self.log)
        self.line_end = self.dialect.line_end
        self.names.extend(self.dialect.names)
        if self.dialect.row_names:
            self.index = [0]
        self.decimal_comma = self.dialect.has_decimal_commas
        self.is_utf8 = is_utf8("".join(self.names))
        if not self.is_utf8:
            self.name_hint = f"\nThe header is not UTF-8. Name its encoding with {flag('encoding')}, such as cp1252."
        elif len(self.names) == 1:
            self.name_hint = f"\nIf there should be more columns, pass {flag('sep')} or {flag('skip')}."
        self._types = ColumnTypes(self, self._records, has_semicolons=self.dialect.syntax.sep == ";")

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return self._types.schema(columns)

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        return self._types.batches(columns)

    def _first_pass(self, columns: list[int]) -> list[ScannedChunk]:
        file_scan = self._settle_quoting(columns)
        if file_scan.dialect is not self.dialect:
            self.log.guesses.append(
                f"Read {self.name} without quoting, since its quotes do not pair up; {flag('quoting')} overrides that."
            )
            self.dialect = file_scan.dialect
            self.line_end = self.dialect.line_end
        filled = [chunk.block for chunk in file_scan.chunks if chunk.block.rows]
        if self._options.skip is None and filled:
            self._refuse_totals(filled[-1])
        return file_scan.chunks

    def _malformed(self, error: scan.Malformed) -> FoldError:
        return FoldError(f"{super()._malformed(error)}{self.dialect.advice}")

    def _settle_quoting(self, columns: list[int]) -> _FileScan:
        """Scan the file with quoting, or without if only that fits. Raise if both fit and give different rows."""
        may_be_unquoted = self.dialect.syntax.sep not in _ALWAYS_QUOTED
        try:
            quoted = self._scan_as(self.dialect, columns)
        except scan.Malformed as error:
            self._refuse_backslashes(error)
            unquoted = self._scan_unquoted(columns) if may_be_unquoted else None
            if unquoted is None:
                raise
            return unquoted
        if may_be_unquoted and quoted.has_trailing_text:
            return self._scan_unquoted(columns) or quoted
        # With two columns, the lines of a quoted cell often have one comma each by chance.
        is_doubtful = quoted.multiline_at is not None and len(self.names) > (1 if may_be_unquoted else 2)
        if is_doubtful and (unquoted := self._scan_unquoted(columns)):
            line = self._line_at(quoted.multiline_at or 0)
            raise FoldError(
                f"{self.name} has {count(quoted.rows, 'row')} if the quote on line {line} "
                f"starts a cell of several lines, and {unquoted.rows:,} if quotes are ordinary characters.\n"
                f"Pass {flag('quoting', STANDARD)} for the first, or {flag('quoting', UNQUOTED)} for the second."
            )
        return quoted

    def _scan_unquoted(self, columns: list[int]) -> _FileScan | None:
        """Scan the file without quoting. Return None if that fails, changes the header or overrides an option."""
        if self._options.quoting is None:
            with suppress(FoldError, scan.Malformed):
                options = replace(self._options, sep=self.dialect.syntax.sep, quoting=UNQUOTED)
                dialect = sniff(self.file, self.name, options, Log())
                if dialect.names == self.dialect.names:
                    # Prose with line breaks is found ragged within its first lines, which spares a pass on threads.
                    for chunk in islice(scan.chunks(self.file, dialect.start, dialect.syntax, b"\n", _NEARBY), 1):
                        scan.Records(chunk, dialect.record_format)
                    return self._scan_as(dialect, columns)
        return None

    def _refuse_backslashes(self, error: scan.Malformed) -> None:
        self.file.seek(error.offset)
        line = self.file.read(_NEARBY).splitlines()[0]
        if self._options.quoting is None and b'\\"' in line:
            raise FoldError(
                f"In {self.name}, line {self._line_at(error.offset)} has a quote after a backslash, as Spark writes it."
                f"\nPass {flag('quoting', ESCAPED)}, or {flag('quoting', UNQUOTED)} if quotes are ordinary characters."
            ) from None

    def _scan_as(self, dialect: Dialect, columns: list[int]) -> _FileScan:
        def scan_chunk(chunk: scan.Chunk) -> tuple[ScannedChunk, int, int | None, bool]:
            records = scan.Records(chunk, dialect.record_format)
            if self._options.quoting is None:
                records.refuse_escaped_closes()
            block = Block.of(chunk, records.bounds())
            keys = _key_cells(records, columns, slice(None))
            found = ScannedChunk(block, keys, records.blank_lines, is_utf8(chunk.as_value()))
            return found, records.trailing_blank_rows(), records.multiline_at, len(records.with_trailing_text) > 0

        chunks = scan.chunks(self.file, dialect.start, dialect.syntax, dialect.line_end, table.BLOCK)
        results = self._map_chunks(scan_chunk, chunks)
        scanned = [found for found, *_ in results]
        # Rows of nothing but separators at the end of the file are blank lines. They may fill several blocks.
        for place, (found, blank_rows, _, _) in reversed(list(enumerate(results))):
            found.block.rows -= blank_rows
            scanned[place] = found._replace(blank_lines=found.blank_lines + blank_rows)
            if found.block.rows:
                break
        multiline_at = next((offset for _, _, offset, _ in results if offset is not None), None)
        return _FileScan(dialect, scanned, multiline_at, any(has_trailing_text for *_, has_trailing_text in results))

    def _refuse_totals(self, last_block: Block) -> None:
        """Raise if the last row holds totals. It would be trained on, but leaving it out is the user's decision."""
        data = self.load(last_block)
        last_start = int(last_block.bounds().starts[-1])
        label = re.compile(_TOTAL_LABEL + re.escape(self.dialect.syntax.joiner.encode()))
        if label.match(data[last_start:]) and not label.search(data, 0, last_start):
            raise FoldError(
                f"In {self.name}, line {self._line_at(last_block.offset + last_start)} looks like a row of totals, "
                f"not data.\nRemove it. If it is data, pass {flag('skip')} with the number of lines above the header, "
                f"such as {flag('skip', 0)}."
            )

    def _records(self, block: Block, data: bytes) -> scan.Records:
        return scan.Records(scan.Chunk.of(block.offset, data, self.dialect.syntax), self.dialect.record_format)

    def _keys(self, columns: list[int], rows: slice | Array, block: Block, data: bytes) -> list[pa.Array]:
        return _key_cells(self._records(block, data), columns, rows)

    def is_whole_record(self, columns: Sequence[int]) -> bool:
        return list(columns) == list(range(self.dialect.fields))

    def _select_columns(self, columns: Sequence[int], block: Block, data: bytes) -> pa.Table:
        records = self._records(block, data)
        rows = slice(block.rows)
        parts = [records.raw(run, rows) for run in _runs(columns)]
        lines = parts[0]
        if len(parts) > 1:
            lines = pc.binary_join_element_wise(*parts, text(self.dialect.syntax.joiner))
        return as_raw_rows(lines, block.line_ends[rows])


def _key_cells(records: scan.Records, columns: list[int], rows: slice | Array) -> list[pa.Array]:
    if not columns:
        return []
    return [compact(cells) for cells in split_evenly(records.cells(columns, rows), len(columns))]


def _runs(columns: Sequence[int]) -> list[range]:
    """Group neighbouring columns, which can be copied in one piece."""
    runs: list[range] = []
    for column in columns:
        if runs and runs[-1].stop == column:
            runs[-1] = range(runs[-1].start, column + 1)
        else:
            runs.append(range(column, column + 1))
    return runs
