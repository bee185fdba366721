"""Chooses the columns that a model may see, turns them into a matrix, and finds those that leak the target."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.audit.hints.names import is_id_name
from foldmaker.util.arrays import Array, bincount, combine, lookup, nullify, ranks, to_numpy
from foldmaker.util.messages import FoldError, quote, quoted
from foldmaker.values.celltypes import NUMBER, matches
from foldmaker.values.coded import Coded
from foldmaker.values.column import Column
from foldmaker.values.numbers import as_numbers

AN_ID = "an id"
MOSTLY_DISTINCT = "free text, dates or ids"
_FEW_VALUES = 20  # So few could be categories or counts, however short the table is.
_PROSE_SPACES = 7  # in a value, on average
_MOST_WORD_SHARE = 0.05  # the share of a column of numbers that may be words
# These tune the search for a feature that leaks the target:
_MOST_ROWS = 20_000
_LEAST_ROWS = 20  # With fewer, a feature can fit by chance.
_ERROR_RATE = 0.002  # the share of rows that may disagree, as typing errors do
_ROWS_A_CATEGORY = 4  # Numbers that repeat this often, on average, are judged as categories.


@dataclass
class Features:
    """The feature matrix, with NaN for a missing value. Categories are sorted codes, which leak nothing."""

    matrix: Array
    names: list[str]
    categorical: list[bool]
    left_out: dict[str, str]  # for each column that is no feature, why
    judged_rows: int  # the first rows, by which the columns are judged


def build_features(columns: list[Column], left_out: dict[str, str], folded: int) -> Features:
    """Build the matrix, judging columns by their first `folded` rows. The others are repeats or a hold-out."""
    names = []
    categorical = []
    values = []
    for column in columns:
        if column.is_nested:
            left_out[column.name] = "nested"
            continue
        numbers = _numbers(column)
        is_category = numbers is None
        coded = column.as_ids().in_order() if is_category else column.coded(numbers)
        if reason := _reason_to_drop(column.name, coded, is_category, folded):
            left_out[column.name] = reason
            continue
        by_code = np.arange(len(coded.values)) if is_category else to_numpy(coded.values)
        by_code = np.where(np.isfinite(by_code), by_code, np.nan)
        values.append(lookup(np.append(by_code, np.nan), coded.codes))
        names.append(column.name)
        categorical.append(is_category)
    if not names:
        raise FoldError(
            f"No column is left to be a feature. Left out: {quoted(list(left_out), 12)}.\n"
            "score needs a column of numbers or categories."
        )
    return Features(np.column_stack(values), names, categorical, left_out, folded)


def _reason_to_drop(name: str, coded: Coded, is_category: bool, rows: int) -> str | None:
    """Return why a column is no feature, or None if it is one."""
    codes = coded.codes[:rows]
    known = codes[codes >= 0]
    distinct = len(np.unique(known))
    if not distinct:
        return "empty"
    if not is_category:
        return AN_ID if distinct == rows and _is_numbering(name, coded.values) else None
    if 2 * distinct > len(known) and (distinct > _FEW_VALUES or distinct == rows):
        return MOSTLY_DISTINCT
    is_text = pa.types.is_string(coded.values.type)
    if is_text and to_numpy(pc.count_substring(coded.values, " ")).mean() >= _PROSE_SPACES:
        return "free text"
    return None


def _is_numbering(name: str, distinct: pa.Array) -> bool:
    """Return whether sorted distinct numbers are whole, and either count the rows or are named like an id."""
    values = to_numpy(distinct).astype(np.float64)
    if not np.isfinite(values).all() or (values % 1).any():
        return False
    counts_rows = values[0] in (0, 1) and values[-1] - values[0] < 2 * len(values) and len(values) > _FEW_VALUES
    return bool(counts_rows or is_id_name(name))


def _numbers(column: Column) -> pa.Array | None:
    """Parse the column's pool as numbers, taking a few words among them as missing. Return None if it is text."""
    with suppress(FoldError):  # 1,234 could be either of two numbers, so it stays text.
        numbers = as_numbers(column)
        if numbers is not None or not column.is_text:
            return numbers
    words = ~matches(column.present, NUMBER) & to_numpy(column.present.is_valid())
    if len(words) <= _FEW_VALUES or words.mean() > _MOST_WORD_SHARE:
        return None
    column.log.notes.append(f"Took the words in {quote(column.name)} as missing, such as {column.example(words)}.")
    return nullify(column.present, words).cast(pa.float64())


def leaks_target(feature: Array, is_category: bool, target: Array, is_number: bool) -> bool:
    """Return whether a feature alone determines the target, so that a model would score perfectly and learn nothing.

    NaN counts as a value, since a missing date of death tells survival.
    """
    step = max(len(target) // _MOST_ROWS, 1)
    values, distinct = ranks(np.nan_to_num(feature[::step], nan=np.inf, posinf=np.inf))
    targets, classes = ranks(target[::step])
    rows = len(values)
    if rows < _LEAST_ROWS or len(classes) < 2 or len(distinct) < 2:
        return False
    # Errors are counted against the rows outside the commonest class, or a rare class would be determined by anything.
    allowed = _ERROR_RATE * (rows - bincount(targets, len(classes)).max())
    values_agree = _disagreeing_rows(values, len(distinct), targets) <= allowed
    if is_category or _ROWS_A_CATEGORY * len(distinct) <= rows:
        values_repeat = 2 * len(distinct) <= rows
        return bool(values_agree and values_repeat)
    # Distinct numbers determine anything, so there the target has to follow their order.
    if is_number:
        return bool(abs(np.corrcoef(values, targets)[0, 1]) > 1 - _ERROR_RATE / 2)
    # Along the sorted feature each class is one run, and a wrong row breaks a run in two places.
    in_order = targets[np.lexsort((targets, values))]
    changes = np.count_nonzero(in_order[1:] != in_order[:-1])
    return bool(values_agree and changes < len(classes) + 2 * allowed)


def _disagreeing_rows(values: Array, distinct: int, targets: Array) -> int:
    """Count the rows whose target is not the commonest one for their value."""
    pairs = combine(values, targets)
    rows_alike = bincount(pairs, int(pairs.max()) + 1)[pairs]
    agreeing = np.zeros(distinct, np.int64)
    np.maximum.at(agreeing, values, rows_alike)
    return len(values) - int(agreeing.sum())
