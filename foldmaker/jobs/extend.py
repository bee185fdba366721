"""--extend: which rows must keep the fold, or the side of the hold-out, that an earlier run gave them."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, lookup, ranks, to_numpy
from ..audit.faults import crossing
from ..folds import FoldColumn
from ..keys import Keys, unique_ids
from ..keys.fold_columns import read_folds, require_complete
from ..keys.values import Coded, Column, read_columns
from ..messages import FoldError, count, printable, quote
from ..options import Options
from ..tables import is_path, open_companion
from ..tables.streams import FileName


@dataclass
class Pins:
    """-1 marks a free row. In `held`, 1 is the hold-out and 0 the rest."""

    k: int
    folds: Array | None = None
    held: Array | None = None


def holdout_name(output: str | os.PathLike[str]) -> str:
    return str(Path(output).with_name(FileName.of(output).tagged("_holdout")))


def old_holdout(options: Options) -> Any:
    """The hold-out file of the --extend file: the one named after it, or else --holdout-output if that exists."""
    paths = [holdout_name(options.extend)] if is_path(options.extend) else []
    return next((path for path in [*paths, options.holdout_output] if path and Path(path).is_file()), None)


def _find(old: Coded, new: Coded, ids: Column) -> Array:
    """For each new row, the old row with its id, or -1."""
    if old.values.type == new.values.type == pa.int64():
        both = ranks(np.concatenate([to_numpy(old.values), to_numpy(new.values)]))[0]
    else:  # 12 in Parquet is "12" in CSV
        spelled = pa.chunked_array([coded.values.cast(pa.string()) for coded in (old, new)])
        both = Column(ids.table, ids.name, spelled).as_ids().codes
    rows = np.full(len(both), -1, np.int32)
    rows[lookup(both, old.codes)] = np.arange(len(old.codes), dtype=np.int32)
    return lookup(lookup(rows, both[len(old.values) :]), new.codes)


def _read_old(options: Options) -> tuple[Coded, FoldColumn, str]:
    with open_companion(options.extend, options) as old:
        if not old.matches(options.column):
            raise FoldError(
                f"--extend needs a k-fold column {quote(options.column)}, and {old.name} has none.\n"
                f"Repeats and split columns cannot be extended. Columns: {old.some_names()}"
            )
        ids, folds = read_columns(old, [old.find(options.id or ""), old.find(options.column)])
        [column] = require_complete(old, [read_folds(folds)])
        if column.ids != list(map(str, range(len(column)))) or column.values.min() < 0 or len(column) < 2:
            raise FoldError(
                f"--extend needs the folds of {old.name} to be 0, 1, 2... with none empty, as make writes them."
            )
        return unique_ids(ids), column, old.name


def read_pins(ids: Column, keys: Keys, options: Options) -> Pins:
    held_path = old_holdout(options)
    if held_path and options.holdout is None:
        raise FoldError(
            f"--extend found the earlier hold-out {printable(str(held_path))}, whose rows must not enter the folds.\n"
            "Pass --holdout with its fraction, such as --holdout 0.2."
        )
    old_ids, column, name = _read_old(options)
    k, new_ids = len(column), ids.as_ids()
    if "k" in options.given and options.k != k:
        raise FoldError(f"-k/--folds is {options.k}, but --extend takes k from {name}, which has {k} folds. Drop -k.")
    places = np.append(column.values.astype(np.int32), -1)[_find(old_ids, new_ids, ids)]
    kept = int((places >= 0).sum())
    if not kept:
        raise FoldError(f"No {quote(ids.name)} of {name} is in {ids.table.name}. Check --extend and --id.")
    ids.table.log.guesses.append(f"Kept the fold of {count(kept, 'row')} from {name}.")
    if gone := len(column.values) - kept:
        ids.table.log.notes.append(f"{ids.table.name} no longer has {count(gone, 'row')} of {name}.")
    if held_path:
        with open_companion(held_path, replace(options, extend=None)) as held:
            was_held = _find(unique_ids(read_columns(held, [held.find(ids.name)])[0]), new_ids, ids) >= 0
        if (both := was_held & (places >= 0)).any():
            raise FoldError(
                f"{quote(new_ids.names([new_ids.codes[both.argmax()]])[0])} is in both {name} and {held.name}, so "
                "they are not from one run.\nRemove the hold-out file if it is stale."
            )
        places[was_held] = k
    if keys.groups is not None:
        _refuse_bridges(keys, places, k, new_ids, ids)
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
