"""Hints at duplicate rows on both sides of a split."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.audit.faults import split_tie
from foldmaker.audit.hints import names
from foldmaker.audit.hints.association import target_values
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.keys.ties.duplicates import equal_rows, equal_rows_tie
from foldmaker.util.arrays import Array, bincount, combine, only_repeated, ranks, stable_order, to_numpy
from foldmaker.util.messages import format_options, listing, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.coded import Coded

_LEAST_SETS = 6
_LEAST_SHARE = 0.005  # of the rows. Fewer copies cannot move a score, but a sample shows only some of them.
_MOST_DISAGREEMENT = 0.25  # as a share of that among any rows
_ONE_KIND = 0.8  # of the sets have one target
_JUDGED_COLUMNS = 30  # Equal rows in more columns than these are never chance.
_RARE = 0.02  # A row is rare if independent columns would give fewer than this many like it.
_VERY_RARE = 1e-5
_LONG_VALUE_CHARACTERS = 12
_BEYOND_CHANCE = 4  # times as many equal pairs as independent columns would give


def duplicate_hint(sample: Sample, note_chance: bool) -> list[Hint]:
    """Return a hint if duplicates cross a split. Those that a few coarse columns give by chance get a note at most."""
    reader = sample.reader
    table = sample.table
    row_id = None if reader.id or table.sample_files or table.file_column else _row_id(sample)
    if reader.options.duplicates and row_id is None:
        return []
    compared = reader.compared([] if row_id is None else [row_id])
    if not compared:
        return []
    codes = _equal_rows(sample, compared)
    if codes.max() < 0:
        return []
    name = "equal rows"
    keywords: dict[str, Any] = {"duplicates": True}
    if row_id is not None:
        name = f"rows equal in all but {quote(table.names[row_id])}"
        keywords["id"] = table.names[row_id]
    are_beyond_chance = _share_their_target(sample, codes) and _are_beyond_chance(sample, codes, compared)
    if are_beyond_chance:
        sample.tie(codes)
    tie = equal_rows_tie(codes, lambda row: table.where(int(sample.rows[row])), name)
    if not (fault := split_tie(tie, sample.folds, examples=2)):
        return []
    message = f"{fault.message} ({listing(fault.examples, total=fault.count)}){sample.sentence_end}"
    if are_beyond_chance:
        return [Hint("duplicate", None, fault.count, message, keywords)]
    if note_chance and row_id is None:
        table.log.notes.append(
            f"{message} That may be chance. To keep them together, use {format_options(**keywords)}."
        )
    return []


def _equal_rows(sample: Sample, compared: list[int]) -> Array:
    """Return one code for each set of equal rows, and else -1. The columns that are already read come first."""
    codes = np.zeros(len(sample.rows), np.int32)
    # Measurements tell rows apart soonest, so that the other columns need not be looked at.
    for position in sorted(set(compared) & sample.columns.keys(), key=lambda at: (at not in sample.measurements, at)):
        if position in sample.measurements:
            column = sample.columns[position]
            codes = combine(codes, column.per_row(to_numpy(column.pool.dictionary_encode().indices, -1)))
        else:
            codes = combine(codes, sample.ids(position).codes)
        if int(codes.max()) + 1 == len(codes):
            break
    rows = np.flatnonzero(bincount(codes, len(codes))[codes] > 1)
    result = np.full(len(codes), -1, np.int32)
    if len(rows):
        unread = [position for position in compared if position not in sample.columns]
        others = equal_rows(sample.table, unread, sample.rows[rows]) if unread else np.zeros(len(rows), np.int32)
        result[rows] = np.where(others >= 0, only_repeated(combine(codes[rows], others)), -1)
    return result


def _row_id(sample: Sample) -> int | None:
    """Find a column that only names or counts the rows, and so hides that two of them are duplicates."""
    for position in sorted(sample.columns, key=lambda position: not names.is_id_name(sample.table.names[position])):
        head = sample.heads[position]
        if position in sample.measurements or position in sample.table.index or position in sample.time_positions:
            continue
        is_unique = len(sample.ids(position).values) == len(sample.rows)
        if is_unique and not (head.is_text and matches(head.pool, r"\S\s+\S").any()):  # Prose is no id.
            return position
    return None


def _share_their_target(sample: Sample, codes: Array) -> bool:
    """Return whether there are several sets of equal rows, which agree on the target as copies do.

    Rows that are equal by nature agree only as far as their features predict it.
    """
    order = stable_order(codes + 1)
    order = order[codes[order] >= 0]
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    first, second = order[starts], order[starts + 1]
    if len(starts) < max(_LEAST_SETS, sample.is_whole * _LEAST_SHARE * len(codes)):
        return False
    for target in target_values(sample.keys):
        values = ranks(target.values)[0]
        by_chance = (1 - bincount(values, len(values))[values[first]] / len(values)).sum()
        if np.count_nonzero(values[first] != values[second]) > _MOST_DISAGREEMENT * by_chance:
            return False
    return True


def _are_beyond_chance(sample: Sample, codes: Array, compared: list[int]) -> bool:
    """Return whether rows are equal more often than independent columns would make them, and in rare values."""
    if len(compared) > _JUDGED_COLUMNS:
        return True
    columns = sample.read([position for position in compared if position not in sample.columns]) | sample.columns
    coded = [columns[position].as_values() for position in compared]
    # A lone column has no others to be judged against, but long texts and long numbers do not meet by chance.
    if any(map(_is_long_and_varied, coded)):
        return True
    rows = len(codes)
    pairs = rows * (rows - 1) / 2
    values = [column.codes.astype(np.int32) + 1 for column in coded]  # A missing value counts as one more.
    by_chance = pairs * np.prod([_equal_pairs(column) / pairs for column in values])
    # Related columns make more equal rows than independent ones would, but only of common values, such as zeros.
    sets, firsts = np.unique(codes, return_index=True)
    examples = firsts[sets >= 0]  # one row of each set of equal rows
    # Sets that nearly all have one target may be one plain kind of row, such as a child's in a survey of incomes.
    commonest = [
        np.unique(target.values[examples], return_counts=True)[1].max() for target in target_values(sample.keys)
    ]
    rare = _VERY_RARE if max(commonest, default=0) > _ONE_KIND * len(examples) else _RARE
    frequencies = [bincount(column, rows + 1)[column[examples]] / rows for column in values]
    expected = rows * np.prod(frequencies, axis=0)
    return bool(_equal_pairs(codes[codes >= 0]) > _BEYOND_CHANCE * by_chance and np.median(expected) < rare)


def _equal_pairs(codes: Array) -> float:
    totals = bincount(codes, int(codes.max()) + 1)
    return float((totals * (totals - 1)).sum() / 2)


def _is_long_and_varied(coded: Coded) -> bool:
    if pa.types.is_temporal(coded.values.type) or 2 * len(coded.values) <= len(coded.codes):
        return False
    return bool(to_numpy(pc.utf8_length(coded.values.cast(pa.string()))).mean() >= _LONG_VALUE_CHARACTERS)
