"""Ties equal rows. They are found without holding the table: long texts by a 64-bit hash, and all else exactly."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.keys.ties.copies import copy_ties
from foldmaker.keys.ties.tie import Tie, TieInputs, TieKind
from foldmaker.options import KeyOptions
from foldmaker.table.columns import origin_of, read_columns
from foldmaker.table.sampling import THOROUGH, rows_in, sample_rows
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, combine, ranks, tally, used_bytes
from foldmaker.util.hashing import are_distinct, hashed
from foldmaker.util.messages import FoldError, flag, is_or_are, quoted
from foldmaker.values.column import Column
from foldmaker.values.text import canonical_prose, is_prose

CELLS = 4_000_000  # read at a time, if cells are of the usual size
_USUAL_CELL = 16  # bytes
_LONG_CELL = 20  # bytes of distinct text for each row
_JUDGED_VALUES = 100
_FIRST_COLUMNS = 4  # A few columns usually tell all rows apart.
_GROWTH = 8  # Each further pass takes this many times more columns.


class ByDuplicates(TieKind):
    option = "duplicates"
    unchecked = "equal rows"

    @classmethod
    def promise(cls, options: KeyOptions) -> str:
        return "equal files are together" if options.of_files else "equal rows are together"

    def ties(self, inputs: TieInputs) -> list[Tie]:
        if self.table.sample_files:
            return copy_ties(self.table, self.table.sample_files)
        compared = inputs.compared()
        if not compared:
            raise FoldError(
                f"{flag('duplicates', True)} has nothing to compare: every column is an id, a target or a label."
            )
        ranked, unique, prose = by_variety(self.table, compared)
        codes = equal_rows(self.table, ranked, prose=prose)
        if unique and codes.max() < 0 and not inputs.is_part:
            names = quoted([self.table.names[position] for position in unique], 3)
            self.table.log.notes.append(
                f"{flag('duplicates', True)} found no equal rows: {names} {is_or_are(len(unique))} unique per row. "
                f"If one is an id, name it with {flag('id')}."
            )
        return [equal_rows_tie(codes, self.table.where)]


def equal_rows_tie(codes: Array, where: Callable[[int], str], name: str = "equal rows") -> Tie:
    return Tie("duplicate", name, codes, where, "set", f"of {name}")


def equal_rows(table: Table, columns: list[int], rows: Array | None = None, prose: Collection[int] = ()) -> Array:
    """One code for each set of equal rows among `rows`, and -1 for a row that has no twin.

    It is a sieve: each column splits the sets further, and rows that end up alone are not read again. The `prose`
    columns are hashed piece by piece.
    """
    rows = np.arange(len(table)) if rows is None else rows
    result = np.full(len(rows), -1, np.int32)
    places = np.arange(len(rows))  # in `rows`, of those that may still have a twin
    codes = np.zeros(len(rows), np.int8)
    cells = min(CELLS, rows_in(table, CELLS * _USUAL_CELL) * len(table.names)) if table.nbytes else CELLS
    most = _FIRST_COLUMNS
    while columns and len(places):
        chosen = None if len(places) == len(table) else rows[places]
        if columns[0] in prose:
            width = 1
            codes = _refined_by_hashes(codes, table, columns[0], chosen)
        else:
            affordable = max(min(cells // len(places), most), 1)
            width = len(list(takewhile(lambda column: column not in prose, columns[:affordable])))
            codes = _refined(codes, table, columns[:width], chosen)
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


def _refined_by_hashes(codes: Array, table: Table, position: int, rows: Array | None) -> Array:
    def hashes_of(stored: pa.ChunkedArray) -> Array:
        column = Column(table.names[position], stored, origin_of(table))
        values = canonical_prose(column.pool.cast(pa.string()))
        # A blank has no bytes, and so the hash 0, which is also that of a null.
        hashes = np.append(hashed(values), np.uint64(0))
        return hashes[:-1] if column.index is None else hashes[column.index]

    hashes = np.concatenate(list(table.map_column(hashes_of, position, rows)))
    if are_distinct(hashes):
        return np.arange(len(hashes), dtype=np.int32)
    return combine(codes, ranks(hashes)[0])


class Variety(NamedTuple):
    """What a sample shows of some columns."""

    ranked: list[int]  # those with most distinct values first
    unique: list[int]  # those that never repeat in it
    prose: set[int]  # those of long and varied text


def by_variety(table: Table, columns: list[int]) -> Variety:
    rows = sample_rows(table, THOROUGH)
    variety = {}
    prose = set()
    for position, column in zip(columns, read_columns(table, columns, rows), strict=True):
        variety[position] = len(column.as_values().values)
        is_long = column.is_text and len(used_bytes(column.pool)) > _LONG_CELL * len(rows)
        if is_long and is_prose(column.pool[:_JUDGED_VALUES]):
            prose.add(position)
    # Of two that are as varied, hashing prose is the quicker.
    ranked = sorted(columns, key=lambda position: (-variety[position], position not in prose))
    return Variety(ranked, [position for position in ranked if variety[position] == len(rows)], prose)
