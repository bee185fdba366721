"""`make` and `split` for frames."""

from typing import Any, NamedTuple

import numpy as np

from foldmaker.audit.hints import Hint
from foldmaker.folds import Folds
from foldmaker.formats.frames import as_frame
from foldmaker.formats.frames.frame import Frame
from foldmaker.keys import KeyReader
from foldmaker.options import Options
from foldmaker.planning.columns import refuse_name_clash, written_columns
from foldmaker.planning.plan import Plan, make_plan
from foldmaker.schemes.registry import choose_scheme
from foldmaker.util.messages import FoldError, flag


class Outcome(NamedTuple):
    result: Any
    notes: list[str]
    hints: list[Hint]


def _planned(frame: Any, options: Options) -> tuple[Frame, list[int], Plan]:
    """Return the frame as a table, the columns to hand back, and the plan for its rows."""
    scheme = choose_scheme(options)
    table = as_frame(frame)
    reader = KeyReader(table, options.keys, options.folds.column)
    selected = written_columns(reader, options, scheme)
    return table, selected, make_plan(reader, scheme)


def make_folds(frame: Any, options: Options, keep_order: bool) -> Outcome:
    table, selected, plan = _planned(frame, options)
    refuse_name_clash(table, selected, plan.folds)
    if keep_order or not plan.scheme.shuffles:
        result = table.select(selected, None, plan.folds)
    else:
        result = table.with_index_reset(table.select(selected, plan.rows(shuffled=True), plan.folds))
    return Outcome(result, table.log.notes, plan.hints())


def fold_ids(frame: Any, options: Options) -> Outcome:
    scheme = choose_scheme(options)
    if scheme.makes_one_column:
        table = as_frame(frame)
        column = make_plan(KeyReader(table, options.keys, options.folds.column), scheme).folds[0]
        if isinstance(column, Folds):
            table.note_unstable_order()
            return Outcome(column.values.astype(np.int64), table.log.notes, [])
    raise FoldError(
        f"fold_ids gives one kfold column, and this {flag(scheme.chosen_by[0])} does not make one.\n"
        "Use make_folds, and then splits."
    )


def split_holdout(frame: Any, options: Options, keep_order: bool) -> Outcome:
    table, selected, plan = _planned(frame, options)
    assert plan.holdout is not None
    parts = [table.select(selected, rows) for rows in (plan.holdout.rest, np.flatnonzero(plan.holdout.held))]
    if not keep_order:
        parts = [table.with_index_reset(part) for part in parts]
    return Outcome(tuple(parts), table.log.notes, plan.hints())


def split_parts(frame: Any, options: Options, keep_order: bool) -> Outcome:
    table, selected, plan = _planned(frame, options)
    [column] = plan.folds
    order = np.arange(len(table)) if keep_order or not plan.scheme.shuffles else plan.allocator.order
    in_order = column.values[order]
    parts = [table.select(selected, order[in_order == part]) for part in range(len(column))]
    if not keep_order:
        parts = [table.with_index_reset(part) for part in parts]
    return Outcome(tuple(parts), table.log.notes, plan.hints())
