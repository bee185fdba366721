"""--extend: which rows must keep the fold, or the side of the hold-out, that an earlier run gave them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from foldmaker.arrays import Array, lookup, marked
from foldmaker.audit.faults import crossing
from foldmaker.audit.hints.forgotten import forgotten_group
from foldmaker.folds import FoldColumn
from foldmaker.formats.matching import joined
from foldmaker.formats.naming import holdout_name
from foldmaker.formats.opening import is_path, open_companion
from foldmaker.formats.stacked import Stacked
from foldmaker.formats.table import Table
from foldmaker.keys import KeyReader, Keys, unique_ids
from foldmaker.keys.column import Coded, Column, read_columns
from foldmaker.keys.fold_columns import read_folds, require_complete
from foldmaker.messages import FoldError, count, printable, quote, spelled
from foldmaker.options import Options


@dataclass
class Pins:
    """-1 marks a free row. In `held`, 1 is the hold-out and 0 the rest."""

    k: int
    folds: Array | None = None
    held: Array | None = None


def old_holdout(options: Options) -> Any:
    """The hold-out file of the --extend file: the one named after it, or else --holdout-output if that exists."""
    paths = [holdout_name(options.extend)] if is_path(options.extend) else []
    return next((path for path in [*paths, options.holdout_output] if path and Path(path).is_file()), None)


def _find(old_ids: Column, new: Coded, ids: Column) -> Array:
    """For each new row, the old row with its id, or -1."""
    old = unique_ids(old_ids)
    both = Column(ids.table, ids.name, joined(old_ids.distinct(old), ids.distinct(new))).as_ids().codes
    rows = np.full(len(both), -1, np.int32)
    rows[lookup(both, old.codes)] = np.arange(len(old.codes), dtype=np.int32)
    return lookup(lookup(rows, both[len(old.values) :]), new.codes)


def _old_folds(old: Table, options: Options) -> FoldColumn:
    if not old.matches(options.column):
        raise FoldError(
            f"--extend needs a k-fold column {quote(options.column)}, and {old.name} has none.\n"
            f"Repeats and split columns cannot be extended. Columns: {old.some_names()}"
        )
    [column] = require_complete(old, [read_folds(read_columns(old, [old.find(options.column)])[0])])
    if column.ids != list(map(str, range(len(column)))) or column.values.min() < 0 or len(column) < 2:
        raise FoldError(f"--extend needs the folds of {old.name} to be 0, 1, 2..., with none empty.")
    if "k" in options.given and options.k != len(column):
        raise FoldError(
            f"-k/--folds is {options.k}, but --extend takes k from {old.name}, which has {len(column)} folds. Drop -k."
        )
    return column


def _places(old: Table, values: Array, ids: Column, new_ids: Coded, options: Options) -> tuple[Array, Array]:
    """For each row, the value of the old row with its id; and that of an old row of its group which is gone. Or -1."""
    table, values = ids.table, np.append(values.astype(np.int32), np.int32(-1))
    found = _find(read_columns(old, [old.find(ids.name)])[0], new_ids, ids)
    gone, inherited = ~marked(found, len(old)), np.full(len(table), -1, np.int32)
    if gone.all():
        raise FoldError(
            f"No {quote(ids.name)} of {old.name} is in {table.name}.\n"
            "--extend takes the whole grown table, old rows included. Check that, and --id."
        )
    if gone.any():
        table.log.notes.append(f"{table.name} no longer has {count(int(gone.sum()), 'row')} of {old.name}.")
        reader = KeyReader(Stacked(table, old), Options(group=options.group, group_pattern=options.group_pattern))
        if options.group and all(old.matches(table.names[at]) for at in reader.grouped):
            groups, old_groups = np.split(np.asarray(reader.keys(reader.load()).groups), [len(table)])
            by_group = np.full(len(table) + len(old), -1, np.int32)
            by_group[old_groups[gone]] = values[:-1][gone]
            inherited = by_group[groups]
    return lookup(values, found), inherited


def read_pins(ids: Column, reader: KeyReader, keys: Keys) -> Pins:
    options = reader.options
    held_path, new_ids, log = old_holdout(options), ids.as_ids(), ids.table.log
    if held_path and options.holdout is None:
        raise FoldError(
            f"--extend found the earlier hold-out {printable(str(held_path))}, whose rows must not enter the folds.\n"
            "Pass --holdout with its fraction, such as --holdout 0.2."
        )
    with open_companion(options.extend, options.reading) as old:
        k = len(column := _old_folds(old, options))
        places, inherited = _places(old, column.values, ids, new_ids, options)
    log.guesses.append(f"Kept the fold of {count(int((places >= 0).sum()), 'row')} from {old.name}.")
    if held_path:
        with open_companion(held_path, options.reading) as held:
            was_held, kin = _places(held, np.full(len(held), k), ids, new_ids, options)
        if (both := (was_held >= 0) & (places >= 0)).any():
            raise FoldError(
                f"{quote(new_ids.names([new_ids.codes[both.argmax()]])[0])} is in both {old.name} and {held.name}, so "
                "they are not from one run.\nRemove the hold-out file if it is stale."
            )
        places, inherited = np.maximum(places, was_held), np.maximum(inherited, kin)
    elif options.holdout:
        log.notes.append(
            f"Found no hold-out of {old.name}, so the new one is drawn from new rows. "
            "If it has one under another name, pass that as --holdout-output."
        )
    if forgotten := forgotten_group(reader, keys, places, k):
        title, keywords = forgotten
        raise FoldError(
            f"{title} was kept whole by the folds of {old.name}, and new rows would break that.\n"
            f"Pass {spelled(**keywords)} as the first run did, or make all folds afresh without --extend."
        )
    if keys.groups is not None:
        _refuse_bridges(keys, places, k, new_ids, ids)
        if inherited.max() >= 0:
            orphans = ~marked(keys.groups[places >= 0], keys.units)[keys.groups]
            by_group = np.full(keys.units, -1, np.int32)
            np.maximum.at(by_group, keys.groups[orphans], inherited[orphans])
            places = np.maximum(places, by_group[keys.groups])
    return Pins(k, np.where(places == k, -1, places), np.where(places < 0, -1, places == k))


def _refuse_bridges(keys: Keys, places: Array, k: int, new_ids: Coded, ids: Column) -> None:
    """A group whose old rows lie in two folds, or in a fold and the hold-out (place k), cannot stay whole."""
    assert keys.groups is not None
    old = places >= 0
    low, high = np.full(keys.units, k + 1, places.dtype), np.full(keys.units, -1, places.dtype)
    np.minimum.at(low, keys.groups[old], places[old])
    np.maximum.at(high, keys.groups[old], places[old])
    if not (torn := low < high).any():
        return
    members = keys.groups == (group := int(torn.argmax()))
    sides = " and ".join("the hold-out" if place == k else f"fold {place}" for place in (low[group], high[group]))
    reach = np.zeros(keys.rows, np.int64)  # how many of a row's ties lead straight to old rows
    new, already_torn = np.flatnonzero(members & ~old), False
    for tie in keys.ties:
        tied = old & members & (tie.codes >= 0)
        reach += np.isin(tie.codes, tie.codes[tied])
        already_torn |= len(crossing(tie.codes[tied], [FoldColumn("old", places[tied], k + 1)])) > 0
    bridged = len(new) and not already_torn
    row = int(new[reach[new].argmax()]) if bridged else int((members & old).argmax())
    name = f"{quote(new_ids.names([new_ids.codes[row]])[0])} ({ids.table.where(row)})"
    problem = f"The new row {name} links {sides}" if bridged else f"The group of the old row {name} lies in {sides}"
    raise FoldError(
        f"{problem}, so it cannot stay whole while old rows keep their folds.\n"
        "Mend that row's groups, or make all folds afresh without --extend."
    )
