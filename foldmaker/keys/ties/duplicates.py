"""Ties equal rows. They are found exactly, without holding the table."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from foldmaker.arrays import Array, combine, tally
from foldmaker.formats.table import THOROUGH, Table
from foldmaker.keys.column import read_columns
from foldmaker.keys.ties.copies import copy_ties
from foldmaker.keys.ties.tie import Material, Tie, Way
from foldmaker.messages import FoldError, flag, quoted
from foldmaker.options import KeyOptions

CELLS = 4_000_000  # read at a time, if cells are of the usual size
_USUAL_CELL = 16  # bytes
_FIRST_COLUMNS = 4  # A few columns usually tell all rows apart.
_GROWTH = 8  # Each further pass takes this many times more columns.


class ByDuplicates(Way):
    option = "duplicates"
    unchecked = "equal rows"

    @classmethod
    def promise(cls, options: KeyOptions) -> str:
        return "equal files are together" if options.of_files else "equal rows are together"

    def ties(self, material: Material) -> list[Tie]:
        if self.table.sample_files:
            return copy_ties(self.table, self.table.sample_files)
        compared = material.compared()
        if not compared:
            raise FoldError(
                f"{flag('duplicates', True)} has nothing to compare: every column is an id, a target or a label."
            )
        ranked, unique = by_variety(self.table, compared)
        codes = equal_rows(self.table, ranked)
        if unique and codes.max() < 0:
            names = quoted([self.table.names[position] for position in unique], 3)
            self.table.log.notes.append(
                f"{flag('duplicates', True)} found no equal rows: {names} is unique per row. "
                f"If that is an id, name it with {flag('id')}."
            )
        return [equal_rows_tie(codes, self.table.where)]


def equal_rows_tie(codes: Array, where: Callable[[int], str], name: str = "equal rows") -> Tie:
    return Tie("duplicate", name, codes, where, "set", f"of {name}")


def equal_rows(table: Table, columns: list[int], rows: Array | None = None) -> Array:
    """One code for each set of equal rows among `rows`, and -1 for a row that has no twin.

    It is a sieve: each column splits the sets further, and rows that end up alone are not read again.
    """
    rows = np.arange(len(table)) if rows is None else rows
    result = np.full(len(rows), -1, np.int32)
    places = np.arange(len(rows))  # in `rows`, of those that may still have a twin
    codes = np.zeros(len(rows), np.int8)
    cells = min(CELLS, table.rows_in(CELLS * _USUAL_CELL) * len(table.names)) if table.nbytes else CELLS
    most = _FIRST_COLUMNS
    while columns and len(places):
        width = max(min(cells // len(places), most), 1)
        codes = _refined(codes, table, columns[:width], None if len(places) == len(table) else rows[places])
        has_twin = tally(codes, int(codes.max()) + 1)[codes] > 1
        places = places[has_twin]
        codes = codes[has_twin]
        columns = columns[width:]
        most *= _GROWTH
    result[places] = codes
    return result


def _refined(codes: Array, table: Table, columns: list[int], rows: Array | None) -> Array:
    for column in read_columns(table, columns, rows):
        codes = combine(codes, column.as_values().codes)
        if int(codes.max()) + 1 == len(codes):  # Every row is alone.
            break
    return codes


def by_variety(table: Table, columns: list[int]) -> tuple[list[int], list[int]]:
    """The columns, those with most distinct values in a sample first, and those that never repeat in it."""
    rows = table.sample(THOROUGH)
    sampled = zip(columns, read_columns(table, columns, rows), strict=True)
    variety = {position: len(column.as_values().values) for position, column in sampled}
    ranked = sorted(columns, key=lambda position: -variety[position])
    return ranked, [position for position in ranked if variety[position] == len(rows)]
