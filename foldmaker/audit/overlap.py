"""Whether a hold-out overlaps the table that it was set aside from."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from foldmaker.audit import faults
from foldmaker.audit.faults import Fault
from foldmaker.folds import FoldColumn, Roles
from foldmaker.formats.stacked import Stacked
from foldmaker.formats.table import Table
from foldmaker.keys import KeyReader
from foldmaker.keys.ties.duplicates import by_variety, equal_rows, equal_rows_tie
from foldmaker.keys.ties.groups import by_id
from foldmaker.messages import FoldError, flag

_IN_BOTH = "in both the hold-out and the folds"


def overlap(folded: KeyReader, holdout: Table, fold_positions: list[int]) -> list[Fault]:
    """The hold-out is one more split of the two tables stacked, so the same checks apply."""
    table = folded.table
    both = Stacked(table, holdout)
    split: list[FoldColumn] = [Roles.of_valid("holdout", np.arange(len(both)) >= len(table))]
    ignored = [*fold_positions, *(at for at, name in enumerate(table.names) if not holdout.matches(name))]
    reader = KeyReader(both, folded.options, folded.fold_column)
    columns = reader.load(with_targets=False)  # A hold-out need not have them.
    keys = reader.keys(columns, ignored, is_part=True)

    shared: list[Fault | None] = [*faults.split_ties(keys, split, _IN_BOTH)]
    if reader.id:
        shared.append(faults.split_tie(by_id(columns[reader.id[0]]), split, _IN_BOTH))
    elif not reader.options.duplicates:
        targets = [position for position in reader.described if position not in ignored]
        shared.append(_shared_rows(both, sorted([*reader.compared(ignored), *targets]), split))
    found = [replace(fault, kind="holdout") for fault in shared if fault]
    if keys.times and (late := faults.future(keys.times, split)):
        found.append(late)
    return found


def _shared_rows(both: Stacked, compared: list[int], split: list[FoldColumn]) -> Fault | None:
    """With no id, equal rows are all there is to go by, and a table may hold such rows by nature.

    They are the same row if some column tells all rows apart, or if they are most of the hold-out.
    """
    if not compared:
        raise FoldError(f"{both.bottom.name} has no column of {both.name}. Check {flag('holdout_file')}.")
    tie = equal_rows_tie(equal_rows(both, compared), both.where)
    fault = faults.split_tie(tie, split, _IN_BOTH)
    if fault is None:
        return None
    is_shared = np.isin(tie.codes[len(both.top) :], faults.crossing(tie.codes, split))
    if is_shared.mean() > 0.5 or by_variety(both.top, compared).unique:
        return fault
    both.top.log.notes.append(
        f"{fault} If they are not twins by nature, pass {flag('id')} or {flag('duplicates', True)}."
    )
    return None
