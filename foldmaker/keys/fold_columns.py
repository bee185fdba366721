"""Finds and reads the fold columns that a table already has."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa

from ..arrays import lookup, narrow
from ..folds import ALWAYS_TRAINED, NO_FOLD, ROLES, FoldColumn
from ..messages import FoldError, quote, quoted
from ..options import Options
from ..tables.base import Table
from .values import Column, read_columns


def _numbered(table: Table, stem: str) -> list[int]:
    pattern = re.compile(re.escape(stem) + r"_(\d+)")
    found = [(int(match[1]), at) for at, name in enumerate(table.names) if (match := pattern.fullmatch(name.strip()))]
    return [position for _, position in sorted(found)]


def _holds_roles(column: Column) -> bool:
    if not column.is_text:
        return False
    coded = column.as_ids()
    return 0 < len(coded.values) <= len(ROLES) and set(coded.names()) <= set(ROLES)


def earlier_folds(table: Table, name: str) -> list[int]:
    """The column `name`, its repeats `name_<n>`, and the `split_<n>` columns that hold only roles."""
    named = [position for position, other in enumerate(table.names) if other.strip() == name]
    splits = _numbered(table, "split")
    columns = read_columns(table, splits) if splits else []
    roles = [position for position, column in zip(splits, columns, strict=True) if _holds_roles(column)]
    return list(dict.fromkeys([*named, *_numbered(table, name), *roles]))


def refuse_earlier(table: Table, earlier: list[int]) -> None:
    if earlier:
        raise FoldError(
            f"{table.name} already has folds in {quoted([table.names[at] for at in earlier], 5)}.\n"
            "Pass --replace to drop them, or --column to give the new folds another name."
        )


def find_folds(table: Table, options: Options) -> list[int]:
    """The columns that say how the table is split, whoever made them."""
    if "column" in options.given:
        repeats = [] if table.matches(options.column) else _numbered(table, options.column)
        return repeats or [table.find(options.column)]
    found = earlier_folds(table, "kfold") or table.matches("kfold") or table.matches("fold")
    if not found:
        raise FoldError(
            f"{table.name} has no fold column: no kfold, kfold_<n>, split_<n> or fold.\n"
            f"Name it with --column, or make folds first. Columns: {table.some_names()}"
        )
    table.log.guesses.append(f"Took the splits from {quoted([table.names[at] for at in found], 5)}.")
    return found


def read_folds(column: Column) -> FoldColumn:
    """Any ids will do for folds: 1-based numbers or text. -1 means always trained on."""
    coded = column.as_ids().in_order()
    if _holds_roles(column):
        roles = np.array([*map(ROLES.index, coded.names()), NO_FOLD], np.int8)
        return FoldColumn(column.name, lookup(roles, coded.codes))
    ids = coded.values.cast(pa.string()).to_pylist()
    places = np.arange(len(ids) + 1, dtype=narrow(len(ids) + 1))
    if "-1" in ids:
        places[ids.index("-1") :] -= 1
        places[ids.index("-1")] = ALWAYS_TRAINED
        ids.remove("-1")
    places[-1] = NO_FOLD
    if not ids or (len(ids) == 1 and len(coded.values) == 1):
        raise FoldError(
            f"The column {quote(column.name)} of {column.table.name} holds {quoted(coded.names()) or 'only blanks'}, "
            "so it splits nothing.\nName the fold column with --column, or make folds first."
        )
    if len(words := [name for name in ids[-3:] if not name.isdecimal()]) in (1, 2) and ids[0].isdecimal():
        column.table.log.notes.append(
            f"{quote(column.name)} has {quoted(words)} among its numbers, taken as a fold too."
        )
    return FoldColumn(column.name, lookup(places, coded.codes), len(ids), ids)


def require_complete(table: Table, folds: list[FoldColumn]) -> list[FoldColumn]:
    for column in folds:
        if (blank := column.values == NO_FOLD).any():
            raise FoldError(
                f"The fold column {quote(column.name)} is blank at {table.where(int(blank.argmax()))}.\n"
                "Give every row a fold, or make the folds again with --replace."
            )
    return folds


def load_folds(table: Table, options: Options) -> tuple[list[int], list[FoldColumn]]:
    positions = find_folds(table, options)
    return positions, require_complete(table, [read_folds(column) for column in read_columns(table, positions)])
