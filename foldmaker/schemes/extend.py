"""k-fold on a table that has grown: old rows keep their folds, and new rows restore the balance."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldmaker.audit.faults import codes_on_both_sides
from foldmaker.audit.hints.forgotten import forgotten_group
from foldmaker.folds import ALWAYS_TRAINED, FoldColumn, Folds
from foldmaker.formats.opening import is_path, open_companion, paths_among
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import read_folds, require_complete
from foldmaker.options import KeyOptions, Options
from foldmaker.output.naming import holdout_name
from foldmaker.schemes.kfold import KFold
from foldmaker.schemes.pins import Pins, fold_sides, pinned_places
from foldmaker.schemes.scheme import USUAL, Predecessors
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, listed_names, matching_columns
from foldmaker.table.stacked import Stacked
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, lookup, occurs
from foldmaker.util.messages import FoldError, count, flag, format_options, printable, quote
from foldmaker.values.coded import translated
from foldmaker.values.column import Column
from foldmaker.values.matching import joined


class OldPlaces(NamedTuple):
    """For each row of the grown table, a place in the earlier output, or -1.

    A place is a fold, or k for the hold-out, or k + 1 for a row that only trained.
    """

    own: Array  # that of the old row with its id
    inherited: Array  # that of an old row of its group which is gone


class Extend(KFold):
    """Pins each old row to its place, and leaves the new rows to k-fold."""

    chosen_by = ("extend",)
    noun = "extended folds"
    deals_evenly = False

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.reading = options.reading
        # The old hold-out is the file named after the old folds, or else the one that this run is to write.
        candidates = [holdout_name(self.options.extend)] if is_path(self.options.extend) else []
        candidates += filter(None, [options.output.holdout_output])
        self.old_holdout = next((path for path in candidates if Path(path).is_file()), None)

    def accepts(self) -> frozenset[str]:
        return USUAL | {"pin"}

    def defaults_used(self) -> list[str]:
        return ["seed"]

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{super().describe(keys, columns)}, extended"

    def predecessors(self) -> Predecessors:
        return Predecessors(paths_among(self.options.extend), paths_among(self.old_holdout))

    def pins(self, reader: KeyReader, columns: dict[int, Column], keys: Keys) -> Pins:
        log = reader.table.log
        if self.old_holdout and self.options.holdout is None:
            raise FoldError(
                f"{flag('extend')} found the earlier hold-out {printable(self.old_holdout)}, whose rows must not enter "
                f"the folds.\nPass {flag('holdout')} with its fraction, such as {flag('holdout', 0.2)}."
            )
        old_rows = OldRows(reader, columns[reader.id[0]])
        with open_companion(self.options.extend, self.reading) as old:
            folds = self._old_folds(old)
            old_places = folds.values.astype(np.int32)
            old_places[folds.values < 0] = folds.k + 1
            places = old_rows.places(old, old_places)
        log.guesses.append(f"Kept the fold of {count(np.count_nonzero(places.own >= 0), 'row')} from {old.name}.")
        if self.old_holdout:
            places = self._with_holdout(places, old_rows, old.name, folds.k)
        elif self.options.holdout:
            log.notes.append(
                f"Found no hold-out of {old.name}, so the new one is drawn from new rows. "
                f"If it has one under another name, pass that as {flag('holdout_output')}."
            )
        _refuse_broken_groups(reader, keys, places.own, folds.k, old_rows, old.name)
        final = _with_inherited(places, keys)
        sides = fold_sides(folds.k, has_holdout=self.options.holdout is not None)
        return Pins.of_places(pinned_places(self.options.pin, sides, reader, keys, final), folds.k)

    def _old_folds(self, old: Table) -> Folds:
        if not matching_columns(old, self.column):
            raise FoldError(
                f"{flag('extend')} needs a k-fold column {quote(self.column)}, and {old.name} has none.\n"
                f"Repeats and split columns cannot be extended. Columns: {listed_names(old)}"
            )
        [stored] = read_columns(old, [find_column(old, self.column)])
        [folds] = require_complete(old, [read_folds(stored)])
        numbers = [str(fold) for fold in range(len(folds))]
        if not isinstance(folds, Folds) or folds.ids != numbers or folds.k < 2 or folds.values.min() < ALWAYS_TRAINED:
            raise FoldError(f"{flag('extend')} needs the folds of {old.name} to be 0, 1, 2..., with none empty.")
        if "k" in self.given and self.options.k != folds.k:
            raise FoldError(
                f"{flag('k')} is {self.options.k}, but {flag('extend')} takes k from {old.name}, which has "
                f"{folds.k} folds. Leave it out."
            )
        return folds

    def _with_holdout(self, places: OldPlaces, old_rows: OldRows, old_name: str, k: int) -> OldPlaces:
        with open_companion(self.old_holdout, self.reading) as holdout:
            held = old_rows.places(holdout, np.full(len(holdout), k))
        in_both = (held.own >= 0) & (places.own >= 0)
        if in_both.any():
            raise FoldError(
                f"{quote(old_rows.ids.name_at(int(in_both.argmax())))} is in both {old_name} and {holdout.name}, so "
                "they are not from one run.\nRemove the hold-out file if it is stale."
            )
        return OldPlaces(np.maximum(places.own, held.own), np.maximum(places.inherited, held.inherited))


def _with_inherited(places: OldPlaces, keys: Keys) -> Array:
    """Return each row's place. A group whose old rows are all gone takes the place that they had."""
    if keys.groups is None or places.inherited.max() < 0:
        return places.own
    has_no_old_row = ~occurs(keys.groups[places.own >= 0], keys.units)[keys.groups]
    by_group = np.full(keys.units, -1, np.int32)
    np.maximum.at(by_group, keys.groups[has_no_old_row], places.inherited[has_no_old_row])
    return np.asarray(np.maximum(places.own, by_group[keys.groups]))


def _refuse_broken_groups(
    reader: KeyReader, keys: Keys, places: Array, k: int, old_rows: OldRows, old_name: str
) -> None:
    """Raise if the old folds kept a group whole that is not given now, or if a group has old rows in two places."""
    if forgotten := forgotten_group(reader, keys, places, k + 1 if places.max() > k else k):
        raise FoldError(
            f"{forgotten.title} was kept whole by the folds of {old_name}, and new rows would break that.\n"
            f"Pass {format_options(**forgotten.keywords)} as the first run did, or make all folds afresh without "
            f"{flag('extend')}."
        )
    if keys.groups is None:
        return
    is_old = places >= 0
    broken = codes_on_both_sides(keys.groups[is_old], [Folds("old", places[is_old], k + 2)])
    if not len(broken):
        return
    members = keys.groups == broken[0]
    old_members = members & is_old
    old_places = places[old_members]
    names = {k: "the hold-out", k + 1: "the rows that only train"}
    sides = " and ".join(names.get(place, f"fold {place}") for place in (old_places.min(), old_places.max()))
    link = _linking_row(keys, places, members, k)
    if link is None:
        problem = f"The group of the old row {old_rows.describe_row(int(old_members.argmax()))} lies in {sides}"
    else:
        problem = f"The new row {old_rows.describe_row(link)} links {sides}"
    raise FoldError(
        f"{problem}, so it cannot stay whole while old rows keep their folds.\n"
        f"Mend that row's groups, or make all folds afresh without {flag('extend')}."
    )


def _linking_row(keys: Keys, places: Array, members: Array, k: int) -> int | None:
    """Return the group's new row with the most ties to its old rows. Return None if those cross folds by themselves."""
    ties_to_old = np.zeros(keys.rows, np.int64)
    for tie in keys.ties:
        tied = members & (places >= 0) & (tie.codes >= 0)
        if len(codes_on_both_sides(tie.codes[tied], [Folds("old", places[tied], k + 2)])):
            return None
        ties_to_old += np.isin(tie.codes, tie.codes[tied])
    new = np.flatnonzero(members & (places < 0))
    return int(new[ties_to_old[new].argmax()]) if len(new) else None


class OldRows:
    """Finds a table's rows in an earlier output, by their ids."""

    def __init__(self, reader: KeyReader, id_column: Column) -> None:
        self._reader = reader
        self._column = id_column
        self.ids = id_column.as_ids()

    def describe_row(self, row: int) -> str:
        return f"{quote(self.ids.name_at(row))} ({self._reader.table.where(row)})"

    def places(self, old: Table, old_places: Array) -> OldPlaces:
        """Look up each row's place in `old_places`, which has one for each row of `old`."""
        table = self._reader.table
        old_places = old_places.astype(np.int32)
        found = self._find(old)
        is_gone = ~occurs(found, len(old))
        if is_gone.all():
            raise FoldError(
                f"No {quote(self._column.name)} of {old.name} is in {table.name}.\n"
                f"{flag('extend')} takes the whole grown table, old rows included. Check that, and {flag('id')}."
            )
        inherited = np.full(len(table), -1, np.int32)
        if is_gone.any():
            table.log.notes.append(f"{table.name} no longer has {count(int(is_gone.sum()), 'row')} of {old.name}.")
            group_names = [table.names[position] for position in self._reader.grouped]
            if group_names and all(matching_columns(old, name) for name in group_names):
                inherited = self._inherited(old, old_places, is_gone)
        return OldPlaces(translated(old_places, found), inherited)

    def _find(self, old: Table) -> Array:
        """Return the position in `old` of each row's id, or -1."""
        [old_column] = read_columns(old, [find_column(old, self._column.name)])
        old_ids = old_column.as_unique_ids()
        both = self._column.with_values(joined(old_column.distinct(old_ids), self._column.distinct(self.ids)))
        old_codes, new_codes = np.split(both.as_ids().codes, [len(old_ids.values)])
        row_of_code = np.full(both.rows + 1, -1, np.int32)
        row_of_code[lookup(old_codes, old_ids.codes)] = np.arange(len(old), dtype=np.int32)
        return lookup(lookup(row_of_code, new_codes), self.ids.codes)

    def _inherited(self, old: Table, old_places: Array, is_gone: Array) -> Array:
        """Return the place of some removed row of each row's group, or -1. Stacked, the tables number groups alike."""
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
