"""Ties the rows that share a value."""

import re
from functools import reduce
from typing import NamedTuple

import numpy as np

from foldmaker.keys.ties.tie import Tie, TieInputs, TieKind, components
from foldmaker.options import KeyOptions
from foldmaker.table.names import find_column, matching_columns
from foldmaker.table.table import Table
from foldmaker.util.arrays import bincount, combine
from foldmaker.util.messages import FoldError, count, flag, quote, quoted
from foldmaker.values.case import case_variants
from foldmaker.values.celltypes import merges_as_numbers
from foldmaker.values.coded import Coded, translated
from foldmaker.values.column import Column
from foldmaker.values.matching import joined
from foldmaker.values.patterns import captured


class GroupKey(NamedTuple):
    """The columns of one group. They make one key together, as in a+b, or else name the same things, as in a|b."""

    positions: list[int]
    is_shared: bool = False


class ByGroups(TieKind):
    option = "group"
    unchecked = "groups"

    def __init__(self, table: Table, options: KeyOptions) -> None:
        super().__init__(table, options)
        self._keys = [group_key(table, spec) for spec in options.group]
        self.positions = [position for key in self._keys for position in key.positions]
        is_one_kind = len(self.positions) == 1 or (len(self._keys) == 1 and self._keys[0].is_shared)
        if options.group_pattern is not None and not is_one_kind:
            raise FoldError(f"{flag('group_pattern')} takes one {flag('group')} column, not {quoted(options.group)}.")

    @classmethod
    def promise(cls, options: KeyOptions) -> str:
        return f"groups of {' and '.join(map(quote, options.group))} are whole"

    def ties(self, inputs: TieInputs) -> list[Tie]:
        ties = [self._tie(key, inputs) for key in self._keys]
        for tie in ties:
            missing = int(np.count_nonzero(tie.codes < 0))
            tied = tie.codes
            if missing:
                self.table.log.notes.append(missing_note(tie.name, missing))
                tied = tied[tied >= 0]
            size = int(tie.codes.max()) + 1
            if len(tied) <= size and bincount(tied, size).max(initial=0) <= 1:
                self.table.log.notes.append(unique_note(tie.name))
        return ties

    def _tie(self, key: GroupKey, inputs: TieInputs) -> Tie:
        columns = [inputs.columns[position] for position in key.positions]
        names = [column.name for column in columns]
        if key.is_shared:
            ids = self._ids(concatenated(columns), names, inputs)
            return _by_shared_values("|".join(names), ids, len(self.table))
        return by_values("+".join(names), [self._ids(column, [column.name], inputs) for column in columns])

    def _ids(self, column: Column, names: list[str], inputs: TieInputs) -> Coded:
        pattern = self.options.group_pattern
        ids = column.as_ids() if pattern is None else captured(column, pattern, len(self.table))
        if merges_as_numbers(ids.values):
            self.table.verbatim.update(names)
        ids = ignoring_case(ids, column)
        return column.sorted_as_stored(ids) if inputs.as_stored else ids


def ignoring_case(ids: Coded, column: Column) -> Coded:
    """Make one group of the values that differ only in case, as P007 and p007 do, and say so."""
    variants = case_variants(ids.values)
    if variants is None:
        return ids
    column.log.notes.append(
        f"Tied the values of {quote(column.name)} that differ only in case, such as {variants.example}."
    )
    return Coded(translated(variants.codes, ids.codes), variants.values)


def missing_note(name: str, rows: int) -> str:
    return f"{quote(name)} is missing in {count(rows, 'row')}: each is a group of its own."


def unique_note(name: str) -> str:
    return (
        f"{quote(name)} is unique per row, so it keeps no rows together. "
        f"If the group is a part of each value, capture it with {flag('group_pattern')}."
    )


def large_note(name: str, size: int, rows: int) -> str:
    return f"One group ({name}) has {size:,} of the {rows:,} rows and is larger than a fold, so folds cannot be even."


def group_key(table: Table, spec: str) -> GroupKey:
    """Parse a group's columns from a, a+b or a|b. A real column's name wins over + and |."""
    if not matching_columns(table, spec) and "|" in spec:
        return GroupKey(_listed_columns(table, spec, "|"), is_shared=True)
    return GroupKey(_listed_columns(table, spec, "+"))


def _listed_columns(table: Table, spec: str, separator: str) -> list[int]:
    """Split `spec` at `separator` into columns. The longest name goes first, since a name may hold a separator."""
    if matching_columns(table, spec) or separator not in spec:
        return [find_column(table, spec)]
    for cut in reversed([match.start() for match in re.finditer(re.escape(separator), spec)]):
        if matching_columns(table, spec[:cut]):
            return [find_column(table, spec[:cut]), *_listed_columns(table, spec[cut + 1 :], separator)]
    return [find_column(table, part) for part in spec.split(separator)]


def by_values(name: str, parts: list[Coded]) -> Tie:
    """Tie the rows that are equal in all `parts`. Such a key is missing only where all of them are."""
    codes = reduce(combine, [part.codes for part in parts])
    if len(parts) > 1:
        codes[np.logical_and.reduce([part.codes < 0 for part in parts])] = -1

    def label(row: int) -> str:
        return "+".join(part.name_at(row) for part in parts)

    return Tie("group", name, codes, label, "group", f"of {quote(name)}")


def by_id(column: Column) -> Tie:
    ids = column.as_ids()
    return Tie("id", column.name, ids.codes, ids.name_at, "id", f"in {quote(column.name)}")


def concatenated(columns: list[Column]) -> Column:
    """Concatenate the values of several columns into one."""
    values = reduce(joined, (column.in_full() for column in columns))
    return columns[0].with_values(values, "|".join(column.name for column in columns))


def _by_shared_values(name: str, ids: Coded, rows: int) -> Tie:
    """Tie two rows if any value of one is any value of the other. `ids` holds several columns, concatenated."""
    known = np.flatnonzero(ids.codes >= 0)
    set_of_value = components(ids.codes[known], known % rows, len(ids.values))
    some_value = Coded(ids.codes.reshape(-1, rows).max(0), ids.values)
    codes = translated(set_of_value, some_value.codes)
    return Tie("group", name, codes, some_value.name_at, "group", f"of {quote(name)}")
