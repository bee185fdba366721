"""A CSV table, with typed values for the formats that need them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

import pyarrow as pa

from foldmaker.arrays import pieces, texts
from foldmaker.formats import celltypes
from foldmaker.formats.csv.blocks import Block, CsvBlocks, is_utf8
from foldmaker.formats.streams import Input
from foldmaker.formats.table import Retyped, Source, distinct_names
from foldmaker.messages import FoldError, quote
from foldmaker.options import Reading

_ONES = bytes.maketrans(b"23456789", b"1" * 8)


class CsvTable(CsvBlocks, Source):
    reading_options = ("sep", "encoding", "skip", "no_header")

    def __init__(self, source: Input, options: Reading) -> None:
        super().__init__(source, options)
        self._choices = celltypes.kinds(self.dialect.sep == ";", self.decimal_comma)
        self._kinds: dict[int, int] = {}  # for each column, its place among the choices

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        if not self._kinds.keys() >= set(columns):
            self._kinds |= self._first_guess(columns)
            self._kinds |= {at: len(self._choices) - 1 for at in columns if self.names[at] in self.verbatim}
            self._judge(columns, self.blocks[:1])
        names = distinct_names(self.names)
        for column in columns:
            if not is_utf8(names[column]):
                raise self._undecodable("header")
        return pa.schema([(names[column], self._choices[self._kinds[column]][0]) for column in columns])

    def _first_guess(self, columns: Sequence[int]) -> dict[int, int]:
        """Where to start, by the shape of each column's first cell. A wide table has few shapes."""
        kind_of = cache(lambda shape: celltypes.first_fit(texts([shape]), self._choices))
        guesses = {}
        for records in self._each(self._records, self.blocks[:1]):
            cells = records.cells(sorted(columns), slice(1)).view(pa.binary()).to_pylist()
            shapes = (cell.translate(_ONES) if len(cell) < 15 and cell.isascii() else b"" for cell in cells)
            guesses = dict(zip(sorted(columns), map(kind_of, shapes), strict=True))
        return guesses

    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Types come from the first block and are checked on every other, which saves a pass when they hold."""
        schema = self.schema(columns)

        def visit(block: Block, data: bytes) -> pa.Table | None:
            arrays: dict[int, pa.Array] = {}
            for group, cells in self._by_kind(columns, block, data):
                if (values := self._choices[self._kinds[group[0]]][1](cells)) is None:
                    return None
                arrays.update(zip(group, pieces(values, len(group)), strict=True))
            return pa.Table.from_arrays([arrays[column] for column in columns], schema=schema)

        batches = self._each(visit, self.blocks)
        for batch in batches:
            if batch is None:
                del batches  # stops its threads
                self._judge(columns, self.blocks)
                raise Retyped
            yield batch

    def _by_kind(self, columns: Sequence[int], block: Block, data: bytes) -> Iterator[tuple[list[int], pa.Array]]:
        """Columns of one type are cut and converted together, so that wide tables take few calls."""
        records, groups = self._records(block, data), dict[int, list[int]]()
        for column in sorted(columns):
            groups.setdefault(self._kinds.get(column, 0), []).append(column)
        for group in groups.values():
            cells = records.cells(group, slice(block.rows))
            if not data.isascii() and not is_utf8(cells):
                parts = pieces(cells, len(group))
                bad = next(column for column, part in zip(group, parts, strict=True) if not is_utf8(part))
                raise self._undecodable(f"column {quote(self.names[bad])}")
            yield group, cells

    def _judge(self, columns: Sequence[int], blocks: list[Block]) -> None:
        """Move each column on to the first type that its cells fit."""

        def misfits(block: Block, data: bytes) -> dict[int, int]:
            found = {}
            for group, cells in self._by_kind(columns, block, data):
                kind = self._kinds.get(group[0], 0)
                if self._choices[kind][1](cells) is None:
                    for column, part in zip(group, pieces(cells, len(group)), strict=True):
                        start = celltypes.first_fit(part[:64], self._choices, kind) if len(part) > 4096 else kind
                        found[column] = celltypes.first_fit(part, self._choices, start)
            return found

        kinds = {column: self._kinds.get(column, 0) for column in columns}
        for found in self._each(misfits, blocks):
            kinds.update({column: max(kind, kinds[column]) for column, kind in found.items()})
        self._kinds.update(kinds)

    def _undecodable(self, part: str) -> FoldError:
        return FoldError(
            f"The {part} of {self.name} is not UTF-8, and has to be read as text.\n"
            "Name the file's encoding with --encoding, such as --encoding cp1252."
        )
