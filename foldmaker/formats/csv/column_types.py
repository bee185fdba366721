"""Finds the types of a CSV file's columns and converts its cells, for the formats that store types.

The converters stand in a list that ends with text, and a column's choice is an index into it. A column starts at a
guess, and moves on through the list whenever some of its cells do not fit.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import pyarrow as pa

from foldmaker.formats.text.index import Block, merged
from foldmaker.formats.text.scan import Records
from foldmaker.formats.text.table import TextTable, is_utf8
from foldmaker.table.names import distinct_names
from foldmaker.util.arrays import split_evenly, texts
from foldmaker.util.messages import quote
from foldmaker.values import celltypes

_DIGITS_TO_ONES = bytes.maketrans(b"23456789", b"11111111")
_LONG_CELL = 15  # From this many bytes on, a cell is not used for the first guess.
_COLUMNS_PER_BLOCK = 600  # Each column of each batch has a fixed cost, so a wide table takes several blocks at a time.


class _Group(NamedTuple):
    """Columns with the same converter, which are copied and converted together so that wide tables take few calls."""

    choice: int
    columns: list[int]
    cells: pa.Array  # one column after another

    def by_column(self, values: pa.Array) -> dict[int, pa.Array]:
        """Cut the cells, or values made from them, into their columns."""
        return dict(zip(self.columns, split_evenly(values, len(self.columns)), strict=True))


class ColumnTypes:
    def __init__(self, table: TextTable, records: Callable[[Block, bytes], Records], has_semicolons: bool) -> None:
        """Start with no type chosen. `records` finds the cells in a block of the table."""
        self._table = table
        self._records = records
        self._converters = celltypes.converters(has_semicolons, self._table.decimal_comma)
        self._chosen: dict[int, int] = {}  # for each column, the index of its converter

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        if any(column not in self._chosen for column in columns):
            # A good first guess saves 10% on "make wide.csv to parquet".
            self._chosen.update(self._first_guess(columns))
            for column in columns:
                if self._table.names[column] in self._table.verbatim:
                    self._chosen[column] = len(self._converters) - 1  # The last is text.
            # Trusting the first block saves 35% on "make tall.csv to parquet".
            self._fit_types(columns, self._table.blocks[:1])
        names = distinct_names(self._table.names)
        fields = []
        for column in columns:
            if not is_utf8(names[column]):
                raise self._table.undecodable("header")
            fields.append((names[column], self._converters[self._chosen[column]].type))
        return pa.schema(fields)

    def _first_guess(self, columns: Sequence[int]) -> dict[int, int]:
        """Guess each column's converter from its first cell. With nonzero digits as 1, few cells are distinct."""
        if not self._table.blocks:
            return {}

        @cache
        def choice_for(pattern: bytes) -> int:
            return celltypes.first_fit(texts([pattern]), self._converters)

        block = self._table.blocks[0]
        records = self._records(block, self._table.load(block))
        ascending = sorted(columns)
        cells = records.cells(ascending, slice(1)).view(pa.binary()).to_pylist()
        # A long or non-ASCII cell counts as blank, which rules out no type.
        short = [cell if len(cell) < _LONG_CELL and cell.isascii() else b"" for cell in cells]
        patterns = [cell.translate(_DIGITS_TO_ONES) for cell in short]
        return dict(zip(ascending, map(choice_for, patterns), strict=True))

    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Yield typed batches. Types come from the first block, which saves a pass if they fit all the others."""
        convert = partial(self._converted, columns, self.schema(columns))
        blocks = merged(self._table.blocks, len(columns) // _COLUMNS_PER_BLOCK + 1)
        return self._table.until_retyped(
            self._table.map_blocks(convert, blocks), lambda: self._fit_types(columns, self._table.blocks)
        )

    def _converted(self, columns: Sequence[int], schema: pa.Schema, block: Block, data: bytes) -> pa.Table | None:
        """Return the typed values of a block, or None if a cell does not fit its column's type."""
        arrays: dict[int, pa.Array] = {}
        for group in self._groups(columns, block, data):
            values = self._converters[group.choice].convert(group.cells)
            if values is None:
                return None
            arrays.update(group.by_column(values))
        return pa.Table.from_arrays([arrays[column] for column in columns], schema=schema)

    def _groups(self, columns: Sequence[int], block: Block, data: bytes) -> Iterator[_Group]:
        records = self._records(block, data)
        by_choice: dict[int, list[int]] = {}
        for column in sorted(columns):
            by_choice.setdefault(self._chosen.get(column, 0), []).append(column)
        # Converting columns together saves 84% on "make wide.csv to parquet".
        for choice, alike in by_choice.items():
            group = _Group(choice, alike, records.cells(alike, slice(block.rows)))
            if not self._table.is_utf8 and not is_utf8(group.cells):
                for column, cells in group.by_column(group.cells).items():
                    if not is_utf8(cells):
                        raise self._table.undecodable(f"column {quote(self._table.names[column])}")
            yield group

    def _fit_types(self, columns: Sequence[int], blocks: list[Block]) -> None:
        """Move each column on to the first converter that accepts its cells."""
        chosen = {column: self._chosen.get(column, 0) for column in columns}
        for needed in self._table.map_blocks(partial(self._needed_choices, columns), blocks):
            for column, choice in needed.items():
                chosen[column] = max(choice, chosen[column])
        self._chosen.update(chosen)

    def _needed_choices(self, columns: Sequence[int], block: Block, data: bytes) -> dict[int, int]:
        """Return the choice that one block needs for each column of the groups that do not fit."""
        needed = {}
        for group in self._groups(columns, block, data):
            if self._converters[group.choice].convert(group.cells) is None:
                for column, cells in group.by_column(group.cells).items():
                    needed[column] = celltypes.first_fit(cells, self._converters, group.choice)
        return needed
