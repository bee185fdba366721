"""Chooses the columns that a model may see, and turns them into a matrix."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, lookup, nullify, to_numpy
from foldmaker.audit.hints.names import is_id_name
from foldmaker.formats.celltypes import NUMBER, matches
from foldmaker.keys.column import Coded, Column
from foldmaker.keys.numbers import as_numbers
from foldmaker.messages import FoldError, quote, quoted


@dataclass
class Features:
    """Categories are held as their sorted codes, which says nothing that their names do not. Missing is NaN."""

    matrix: Array
    names: list[str]
    categorical: list[bool]
    left_out: dict[str, str]


def _objection(name: str, coded: Coded, is_numeric: bool, folded: int) -> str | None:
    """Why a column is no feature, judged on the `folded` rows that come before any hold-out."""
    known = coded.codes[:folded][coded.codes[:folded] >= 0]
    distinct = len(np.unique(known))
    if not distinct:
        return "empty"
    if is_numeric:
        values = to_numpy(coded.values).astype(np.float64)
        is_whole = np.isfinite(values).all() and (values % 1 == 0).all()
        counts_rows = is_whole and values[0] in (0, 1) and values[-1] - values[0] < 2 * len(values) and distinct > 20
        return "an id" if distinct == folded and is_whole and (is_id_name(name) or counts_rows) else None
    if 2 * distinct > len(known) and (distinct > 20 or distinct == folded):
        return "free text, dates or ids"
    is_prose = pa.types.is_string(coded.values.type) and to_numpy(pc.count_substring(coded.values, " ")).mean() >= 7
    return "free text" if is_prose else None


def _numbers(column: Column) -> pa.Array | None:
    """The pool as numbers, even if a few words stand among them."""
    with suppress(FoldError):  # 1,234 could be either of two numbers, so it stays text
        if (numbers := as_numbers(column)) is not None or not column.is_text:
            return numbers
    words = ~matches(column.present, NUMBER) & to_numpy(column.present.is_valid())
    if len(words) <= 20 or words.mean() > 0.05:
        return None
    column.table.log.notes.append(
        f"Took the words in {quote(column.name)} as missing, such as {column.example(words)}."
    )
    return nullify(column.present, words).cast(pa.float64())


def build_features(columns: list[Column], left_out: dict[str, str], folded: int) -> Features:
    names, categorical, values = [], [], []
    for column in columns:
        if column.is_nested:
            left_out[column.name] = "nested"
            continue
        numbers = _numbers(column)
        coded = column.as_ids().in_order() if numbers is None else column.coded(numbers)
        if objection := _objection(column.name, coded, numbers is not None, folded):
            left_out[column.name] = objection
            continue
        table = np.arange(len(coded.values)) if numbers is None else to_numpy(coded.values)
        values.append(lookup(np.append(np.where(np.isfinite(table), table, np.nan), np.nan), coded.codes))
        names.append(column.name)
        categorical.append(numbers is None)
    if not names:
        raise FoldError(
            f"No column is left to be a feature. Left out: {quoted(list(left_out), 12)}.\n"
            "score needs a column of numbers or categories."
        )
    return Features(np.column_stack(values), names, categorical, left_out)
