"""Samples the rows and columns that hints look at, so that hints cost little on a table of any size."""

from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.audit.hints import names
from foldmaker.folds import FoldColumn
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import all_folds
from foldmaker.keys.ties.tie import merged_codes
from foldmaker.table.columns import read_columns
from foldmaker.table.names import dotted_names, matching_columns, other_columns
from foldmaker.table.sampling import QUICK, THOROUGH, rows_in, sample_rows
from foldmaker.util.arrays import Array, bincount, combine, first_rows, ranks, texts, to_arrow, to_numpy
from foldmaker.util.messages import Log
from foldmaker.values.celltypes import cast, matches
from foldmaker.values.coded import Coded, translated
from foldmaker.values.column import Column

# The columns of a wide table that are looked at:
FIRST_COLUMNS = 100
LAST_COLUMNS = 20
NAMED_COLUMNS = 30
_MEASUREMENTS = 20  # the columns of fractions by which rows are compared
# The first rows tell what each column holds. They are as many as fit in `_HEAD_BYTES`, within these limits:
HEAD_ROWS = 200
_LEAST_HEAD_ROWS = 32
_HEAD_BYTES = 1 << 20
_FRACTION_SHARE = 0.2  # Text is a measurement if more of its values than this are fractions.
_FRACTION = r"^\s*[+-]?\d*[.,]\d*[1-9]\d*(?:[eE][+-]?\d+)?\s*$|^\s*[+-]?\d[eE]-\d+\s*$"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d",
    r"\d{8}T\d{6}",
    rf"\d\d?[ -]{_MONTH}[ -]\d{{2,4}}",
    rf"(?:[A-Za-z]{{3}},? )?{_MONTH} \d\d?(?:, \d{{4}})?",
)
_MONTHS = (r"(?:19|20)\d\d-[01]\d", rf"{_MONTH}[ -]\d{{2,4}}")
_DATE = rf"^\s*(?:(?:{'|'.join(_DAYS)})(?:[ T]\d.*)?|{'|'.join(_MONTHS)})\s*$"
_YEAR = r"^(?:1[89]\d|20[0-4])\d(?:\.\d+)?$"
# Seconds since 1970, from 1998 on, perhaps in thousandths or less; or a date such as 20240131.
_TIMESTAMP = r"^(?:9|1\d)\d{8}(?:\d{3}){0,3}(?:\.\d+)?$|^(?:19|20)\d\d[01]\d[0-3]\d(?:\d\d){0,3}$"
_WHOLE_NUMBER = r"^(?:0|-?[1-9]\d{0,17})$"
_MOST_STRAY_WORDS = 3
_VALUES_TRIED = 32
_NEARLY_ALL = 0.8


class Sample:
    """Some rows of a table, with their keys and folds."""

    def __init__(self, reader: KeyReader, keys: Keys, folds: list[FoldColumn], thorough: bool) -> None:
        self.reader = reader
        self.table = reader.table
        self._ids: dict[int, Coded] = {}
        positions = self._positions()
        self.heads = dict(zip(positions, self._read(positions, self._head_rows), strict=True))
        inner_keys = self._inner_key_positions()
        self.heads.update(zip(inner_keys, self._read(inner_keys, self._head_rows), strict=True))
        self.dates = self._spelled_like(_DATE) | {at for at, head in self.heads.items() if _has_date_type(head)}
        self.years = self._spelled_like(_YEAR)
        self.timestamps = self._spelled_like(_TIMESTAMP)
        # A name is no evidence, but can say that a column by which the rows are sorted counts time.
        named = {position for position in self.flat_positions if names.is_time_name(self.table.names[position])}
        self.time_positions = sorted(self.dates | self.years | self.timestamps | named)
        # Slow drift shows only across the whole table, so it is worth reading rows that are costly to reach.
        from_whole_table = thorough or bool(self.time_positions and (keys.targets or keys.labels))
        self.rows = sample_rows(self.table, THOROUGH if thorough else QUICK, from_whole_table)
        self.is_whole = len(self.rows) == len(self.table)
        self.keys = keys if self.is_whole else keys.take(self.rows)
        self.folds = folds if self.is_whole else [column.take(self.rows) for column in folds]
        # Rows with one unit are known to be alike. Their agreement is no evidence of any further leak.
        self.units = np.arange(len(self.rows)) if self.keys.groups is None else self.keys.groups

    @property
    def _head_rows(self) -> Array:
        affordable = max(_LEAST_HEAD_ROWS, rows_in(self.table, _HEAD_BYTES))
        return np.arange(min(HEAD_ROWS, affordable, len(self.table)))

    @property
    def _declared(self) -> list[int]:
        """The columns that are known to be targets or times."""
        return [*self.reader.targets, *self.reader.labels, *self.reader.time]

    def _positions(self) -> list[int]:
        """Return the columns that could hide a group or a time, and that an option could name."""
        table = self.table
        others = other_columns(table, [*self._declared, *all_folds(table, self.reader.fold_column)])
        others = [position for position in others if len(table.names.positions(table.names[position])) == 1]
        middle = others[FIRST_COLUMNS:-LAST_COLUMNS]
        named = [position for position in middle if _is_named_like_a_key(table.names[position])]
        return sorted({*others[:FIRST_COLUMNS], *named[:NAMED_COLUMNS], *others[-LAST_COLUMNS:]})

    def _inner_key_positions(self) -> list[int]:
        """Return the inner keys, such as meta.patient_id. Those that are named like ids or times come first."""
        parents = [position for position, head in self.heads.items() if _could_hold_objects(head)]
        dotted = [name for position in parents for name in dotted_names(self.table, position)]
        named = sorted(dotted, key=lambda name: not _is_named_like_a_key(name.rpartition(".")[2]))
        found = [position for name in named[:NAMED_COLUMNS] for position in matching_columns(self.table, name)]
        return [position for position in found if position not in self._declared]

    @cached_property
    def _first_values(self) -> dict[int, pa.Array]:
        return {position: _as_text(self.heads[position].pool[:_VALUES_TRIED]) for position in self.flat_positions}

    def _spelled_like(self, pattern: str) -> set[int]:
        """Return the columns whose first values nearly all match. One search serves all, as compiling it is slow."""
        firsts = self._first_values
        lengths = np.array([len(values) for values in firsts.values()], int)
        is_match = matches(pa.concat_arrays([texts([]), *firsts.values()]), pattern)
        totals = bincount(np.repeat(np.arange(len(lengths)), lengths)[is_match], len(lengths))
        return set(compress(firsts, totals > _NEARLY_ALL * lengths))

    def _read(self, positions: list[int], rows: Array | None) -> list[Column]:
        """Read columns with a log that nobody prints, since what is guessed about them does not affect the folds."""
        return read_columns(self.table, positions, rows, Log()) if positions else []

    def read(self, positions: list[int]) -> dict[int, Column]:
        return dict(zip(positions, self._read(positions, None if self.is_whole else self.rows), strict=True))

    @cached_property
    def measurements(self) -> set[int]:
        """The columns that hold fractions, which name nothing."""
        return {position for position, head in self.heads.items() if has_fractions(head)}

    @property
    def flat_positions(self) -> list[int]:
        """The columns of single values."""
        return [position for position, head in self.heads.items() if not head.is_nested]

    @cached_property
    def columns(self) -> dict[int, Column]:
        """The columns of single values. Of many measurements, only the first and those that may be times are read."""
        unread = set(sorted(self.measurements)[_MEASUREMENTS:]).difference(self.time_positions)
        return self.read([position for position in self.flat_positions if position not in unread])

    def ids(self, position: int) -> Coded:
        if position not in self._ids:
            self._ids[position] = ids_of(self.columns[position])
        return self._ids[position]

    @property
    def has_units(self) -> bool:
        """Whether any two rows are one unit."""
        return int(self.units.max()) + 1 < len(self.units)

    def tie(self, codes: Array) -> None:
        """Merge the units of the rows that share one of these codes."""
        self.units = merged_codes([self.units, codes])

    def one_row_per_unit(self, codes: Array) -> Array:
        """Return, for each code, one row of every unit that has it."""
        rows = np.flatnonzero(codes >= 0)
        if not self.has_units:
            return rows
        pairs = combine(self.units[rows], codes[rows])
        return rows[first_rows(pairs, int(pairs.max(initial=-1)) + 1)]

    @property
    def sentence_end(self) -> str:
        """The end of a sentence that gives a count, with the sample's size unless it is the whole table."""
        return "." if self.is_whole else f", in a sample of {len(self.rows):,} rows."


def ids_of(column: Column) -> Coded:
    """Encode a column as ids.

    Whole numbers keep their order even if spelled 12.0, or with a stray word among them.
    """
    coded = column.as_ids()
    if not pa.types.is_string(coded.values.type) or not len(coded.values):
        return coded
    if matches(coded.values[:_VALUES_TRIED], _WHOLE_NUMBER).mean() <= _NEARLY_ALL:
        return coded
    is_number = matches(coded.values, _WHOLE_NUMBER)
    if np.count_nonzero(~is_number) > _MOST_STRAY_WORDS:
        return coded
    places, numbers = ranks(to_numpy(coded.values.filter(to_arrow(is_number)).cast(pa.int64())))
    codes = np.full(len(is_number), -1, np.int32)
    codes[is_number] = places
    return Coded(translated(codes, coded.codes), to_arrow(numbers))


def _could_hold_objects(head: Column) -> bool:
    return head.is_nested or (head.is_text and bool(matches(head.pool[:1], "^{").any()))


def has_fractions(head: Column) -> bool:
    if pa.types.is_floating(head.pool.type):
        values = to_numpy(head.pool)
        finite = values[np.isfinite(values)]
        return bool((finite != np.trunc(finite)).any())
    return head.is_text and bool(matches(head.pool, _FRACTION).sum() > _FRACTION_SHARE * len(head.pool))


def _has_date_type(column: Column) -> bool:
    return bool(pa.types.is_timestamp(column.pool.type) or pa.types.is_date(column.pool.type))


def _is_named_like_a_key(name: str) -> bool:
    return names.is_id_name(name) or names.is_time_name(name)


def _as_text(values: pa.Array) -> pa.Array:
    """Spell text and numbers, the latter without any fraction. Blanks and other types give nothing."""
    if pa.types.is_floating(values.type):
        numbers = to_numpy(values, np.nan).astype(float)
        values = to_arrow(numbers[np.abs(numbers) < 2**63].astype(np.int64))
    is_spelled = pa.types.is_integer(values.type) or values.type in (pa.string(), pa.large_string())
    spelled = cast(values, pa.string()) if is_spelled else None
    return texts([]) if spelled is None else spelled.filter(to_arrow(to_numpy(pc.binary_length(spelled)) > 0))
