"""Ties equal rows, or a folder's equal files.

Rows are compared without holding the table: long texts by a 64-bit hash, and all else exactly.
"""

from collections.abc import Callable, Collection
from itertools import takewhile

import numpy as np
import pyarrow as pa

from foldmaker.keys.ties.tie import Tie, TieInputs, TieKind
from foldmaker.options import KeyOptions
from foldmaker.table.columns import origin_of, read_columns
from foldmaker.table.named_files import first_equal
from foldmaker.table.sample_files import SampleFiles, equal_files
from foldmaker.table.sampling import THOROUGH, rows_in, sample_rows
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, bincount, combine, occurs, ranks, to_numpy, used_bytes
from foldmaker.util.hashing import are_distinct, hashed
from foldmaker.util.messages import FoldError, count, flag, is_or_are, quoted
from foldmaker.values.coded import translated
from foldmaker.values.column import Column
from foldmaker.values.text import canonical_prose, is_prose

CELLS = 4_000_000  # This many are read at a time, if they are of the usual size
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
            return file_ties(self.table, self.table.sample_files)
        compared = inputs.compared()
        if not compared:
            raise FoldError(
                f"{flag('duplicates', True)} has nothing to compare: every column is an id, a target or a label."
            )
        ranked, unique, prose = _by_cardinality(self.table, compared)
        codes = equal_rows(self.table, ranked, prose=prose)
        if unique and codes.max() < 0 and not inputs.is_partial:
            names = quoted([self.table.names[position] for position in unique], 3)
            self.table.log.notes.append(
                f"{flag('duplicates', True)} found no equal rows: {names} {is_or_are(len(unique))} unique per row. "
                f"If one is an id, name it with {flag('id')}."
            )
        return [equal_rows_tie(codes, self.table.where)]


def equal_rows_tie(codes: Array, where: Callable[[int], str], name: str = "equal rows") -> Tie:
    return Tie("duplicate", name, codes, where, "set", f"of {name}")


def equal_rows(table: Table, columns: list[int], rows: Array | None = None, prose: Collection[int] = ()) -> Array:
    """Return one code for each set of equal rows among `rows`, and -1 for a row that has no duplicate.

    Each column splits the sets further, and rows that end up alone are not read again. The `prose`
    columns are hashed piece by piece.
    """
    rows = np.arange(len(table)) if rows is None else rows
    result = np.full(len(rows), -1, np.int32)
    places = np.arange(len(rows))  # in `rows`, of those that may still have a duplicate
    codes = np.zeros(len(rows), np.int8)
    cells = min(CELLS, rows_in(table, CELLS * _USUAL_CELL) * len(table.names)) if table.nbytes else CELLS
    most_columns = _FIRST_COLUMNS
    while columns and len(places):
        chosen = None if len(places) == len(table) else rows[places]
        if columns[0] in prose:
            width = 1
            codes = _refined_by_hashes(codes, table, columns[0], chosen)
        else:
            affordable = max(min(cells // len(places), most_columns), 1)
            width = len(list(takewhile(lambda column: column not in prose, columns[:affordable])))
            codes = _refined(codes, read_columns(table, columns[:width], chosen))
        has_duplicate = bincount(codes, int(codes.max()) + 1)[codes] > 1
        places = places[has_duplicate]
        codes = codes[has_duplicate]
        columns = columns[width:]
        most_columns *= _GROWTH
    result[places] = codes
    return result


def _refined(codes: Array, columns: list[Column]) -> Array:
    for column in columns:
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


def _by_cardinality(table: Table, columns: list[int]) -> tuple[list[int], list[int], set[int]]:
    """Sort the columns by their distinct values in a sample, most first. Also return the unique and the prose ones."""
    rows = sample_rows(table, THOROUGH)
    distinct = {}
    prose = set()
    for position, column in zip(columns, read_columns(table, columns, rows), strict=True):
        distinct[position] = len(column.as_values().values)
        is_long = column.is_text and len(used_bytes(column.pool)) > _LONG_CELL * len(rows)
        if is_long and is_prose(column.pool[:_JUDGED_VALUES]):
            prose.add(position)
    # Of two that are as varied, hashing prose is the quicker.
    ranked = sorted(columns, key=lambda position: (-distinct[position], position not in prose))
    return ranked, [position for position in ranked if distinct[position] == len(rows)], prose


def file_ties(table: Table, files: SampleFiles) -> list[Tie]:
    """Tie the files that are copies of each other. With no copies there is no tie, and rows are dealt directly."""
    # Several rows may name one file, which is no copy of itself.
    firsts = first_equal(files.paths) if table.named_files else np.arange(len(table))
    is_first = firsts == np.arange(len(table))
    equal = equal_files(files._replace(sizes=files.sizes * is_first))[firsts]
    if len(equal) > 1 and equal.min() == equal.max() >= 0:
        raise FoldError(
            f"All {len(equal):,} samples of {table.name} have the same bytes, so any split would leak.\n"
            "Check that they are the real files, and not placeholders."
        )
    originals = files.originals.dictionary_encode()
    original_of = to_numpy(originals.indices, -1)
    has_copies = bincount(original_of[original_of >= 0], len(originals.dictionary)) > 1
    copies = translated(np.where(has_copies, np.arange(len(has_copies)), -1), original_of)
    found = {"equal files": equal, "Roboflow copies": copies}
    if files.siblings is not None:
        found["files with one name or sidecar"] = files.siblings
    return [_file_tie(table, name, codes) for name, codes in found.items() if codes.max() >= 0]


def _file_tie(table: Table, name: str, codes: Array) -> Tie:
    def label(row: int) -> str:
        """Name the set's first and last file. Paths are sorted, so those are the likeliest to be on two sides."""
        members = np.flatnonzero(codes == codes[row])
        return f"{table.where(int(members[0]))} = {table.where(int(members[-1]))}"

    sets = np.count_nonzero(occurs(codes, int(codes.max()) + 1))
    if table.rows_once == len(table):  # Several splits hold the same files by design.
        table.log.guesses.append(f"Found {count(sets, 'set')} of {name}, such as {label(int(np.argmax(codes >= 0)))}.")
    return Tie("duplicate", name, codes, label, "set", f"of {name}")
