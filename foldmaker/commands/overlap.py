"""Whether a hold-out overlaps the table that it was set aside from."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from foldmaker.audit import faults
from foldmaker.audit.faults import Fault
from foldmaker.folds import FoldColumn
from foldmaker.formats.stacked import Stacked
from foldmaker.formats.table import Table
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import all_folds
from foldmaker.keys.ties.duplicates import by_variety, equal_rows
from foldmaker.keys.ties.groups import Tie, by_id
from foldmaker.messages import FoldError
from foldmaker.options import Options
from foldmaker.report.grids import fault_text

_IN_BOTH = "in both the hold-out and the folds"


def overlap(table: Table, holdout: Table, positions: list[int], options: Options) -> list[Fault]:
    """The hold-out is one more split of the two tables stacked, so the same checks apply."""
    both = Stacked(table, holdout)
    held = np.arange(len(both)) >= len(table)
    split = [FoldColumn.of_sides("holdout", ~held, held)]
    absent = [at for at, name in enumerate(table.names) if not holdout.matches(name)]
    reader = KeyReader(both, options)
    reader.leave_out_targets()
    columns = reader.load()
    keys: Keys = reader.keys(columns, [*positions, *absent])
    found: list[Fault | None] = [*faults.split_ties(keys, split, _IN_BOTH)]
    if reader.id:
        found.append(faults.split_tie(by_id(columns[reader.id[0]]), split, _IN_BOTH))
    elif not options.duplicates:
        found.append(
            _shared_rows(
                both, table.others([*positions, *all_folds(table, options.column), *absent, *table.index]), split
            )
        )
    found = [replace(fault, kind="holdout") for fault in found if fault]
    if keys.times:
        found.append(faults.future(keys.times, split, keys.times.length("gap", options.gap)))
    return [fault for fault in found if fault]


def _shared_rows(both: Stacked, compared: list[int], split: list[FoldColumn]) -> Fault | None:
    """With no --id, equal rows are all there is to go by, and a table may hold such rows by nature.

    They are the same row if some column tells all rows apart, or if they are most of the hold-out.
    """
    if not compared:
        raise FoldError(f"{both.bottom.name} has no column of {both.name}. Check --holdout-file.")
    tie = Tie("duplicate", "equal rows", equal_rows(both, compared), both.where)
    if not (fault := faults.split_tie(tie, split, _IN_BOTH)):
        return None
    shared = np.isin(tie.codes[len(both.top) :], faults.crossing(tie.codes, split))
    if 2 * shared.sum() > len(shared) or by_variety(both.top, compared)[1]:
        return fault
    both.top.log.notes.append(f"{fault_text(fault)} If they are not twins by nature, pass --id or --duplicates.")
    return None
