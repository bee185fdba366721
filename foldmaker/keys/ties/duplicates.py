"""Finds equal rows exactly, without holding the table."""

from __future__ import annotations

import numpy as np

from foldmaker.arrays import Array, combine, tally
from foldmaker.formats.table import THOROUGH, Table
from foldmaker.keys.column import read_columns

CELLS = 4_000_000  # read at a time


def equal_rows(table: Table, columns: list[int], rows: Array | None = None) -> Array:
    """One code for each set of equal rows among `rows`, and -1 for a row that has no twin.

    A sieve: each column splits the sets further, and rows that end up alone are not read again.
    """
    alive = np.arange(len(table)) if rows is None else rows
    result = np.full(len(alive), -1, np.int32)
    places, codes = np.arange(len(alive)), np.zeros(len(alive), np.int8)
    cells = min(CELLS, CELLS * 16 * len(table) * len(table.names) // max(table.nbytes, 1))
    most = 4
    while columns and len(alive):
        step, most = max(min(cells // len(alive), most), 1), 8 * most  # a few columns usually settle it
        batch, columns = columns[:step], columns[step:]
        for column in read_columns(table, batch, None if len(alive) == len(table) else alive):
            codes = combine(codes, column.as_values().codes)
            if codes.max() + 1 == len(codes):
                break
        twins = tally(codes, int(codes.max()) + 1)[codes] > 1
        alive, places, codes = alive[twins], places[twins], codes[twins]
    result[places] = codes
    return result


def by_variety(table: Table, columns: list[int]) -> tuple[list[int], list[int]]:
    """The columns, those with most distinct values in a sample first, and those that never repeat in it."""
    rows = table.sample(THOROUGH)
    variety = [len(column.as_values().values) for column in read_columns(table, columns, rows)]
    ranked = sorted(zip(columns, variety, strict=True), key=lambda pair: -pair[1])
    return [column for column, _ in ranked], [column for column, distinct in ranked if distinct == len(rows)]
