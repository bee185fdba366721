"""Finds a table's rows in an earlier output, by their ids."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from foldmaker.keys import KeyReader
from foldmaker.options import KeyOptions
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, matching_columns
from foldmaker.table.stacked import Stacked
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, lookup, marked
from foldmaker.util.messages import FoldError, count, flag, quote
from foldmaker.values.coded import translated
from foldmaker.values.column import Column
from foldmaker.values.matching import joined


class OldPlaces(NamedTuple):
    """For each row of the grown table, a place in the earlier output, or -1."""

    own: Array  # that of the old row with its id
    inherited: Array  # that of an old row of its group which is gone


class OldRows:
    def __init__(self, reader: KeyReader, id_column: Column) -> None:
        self._reader = reader
        self._column = id_column
        self.ids = id_column.as_ids()

    def point_at(self, row: int) -> str:
        return f"{quote(self.ids.name_at(row))} ({self._reader.table.where(row)})"

    def places(self, old: Table, old_places: Array) -> OldPlaces:
        """`old_places` has a place for each row of `old`."""
        table = self._reader.table
        old_places = old_places.astype(np.int32)
        found = self._find(old)
        is_gone = ~marked(found, len(old))
        if is_gone.all():
            raise FoldError(
                f"No {quote(self._column.name)} of {old.name} is in {table.name}.\n"
                f"{flag('extend')} takes the whole grown table, old rows included. Check that, and {flag('id')}."
            )
        inherited = np.full(len(table), -1, np.int32)
        if is_gone.any():
            table.log.notes.append(f"{table.name} no longer has {count(int(is_gone.sum()), 'row')} of {old.name}.")
            if self._has_groups(old):
                inherited = self._inherited(old, old_places, is_gone)
        return OldPlaces(translated(old_places, found), inherited)

    def _find(self, old: Table) -> Array:
        """For each row, the old row with its id, or -1."""
        [old_column] = read_columns(old, [find_column(old, self._column.name)])
        old_ids = old_column.as_unique_ids()
        both = self._column.with_values(joined(old_column.distinct(old_ids), self._column.distinct(self.ids)))
        old_codes, new_codes = np.split(both.as_ids().codes, [len(old_ids.values)])
        row_of_code = np.full(both.rows + 1, -1, np.int32)
        row_of_code[lookup(old_codes, old_ids.codes)] = np.arange(len(old), dtype=np.int32)
        return lookup(lookup(row_of_code, new_codes), self.ids.codes)

    def _has_groups(self, old: Table) -> bool:
        names = [self._reader.table.names[position] for position in self._reader.grouped]
        return bool(names) and all(matching_columns(old, name) for name in names)

    def _inherited(self, old: Table, old_places: Array, is_gone: Array) -> Array:
        """For each row, the place of some gone row of its group, or -1. Stacked, both tables number groups alike."""
        table = self._reader.table
        options = self._reader.options
        only_groups = KeyOptions(("group",), group=options.group, group_pattern=options.group_pattern)
        reader = KeyReader(Stacked(table, old), only_groups)
        keys = reader.keys(reader.load())
        assert keys.groups is not None
        groups, old_groups = np.split(keys.groups, [len(table)])
        place_of_group = np.full(keys.units, -1, np.int32)
        place_of_group[old_groups[is_gone]] = old_places[is_gone]
        return place_of_group[groups]
