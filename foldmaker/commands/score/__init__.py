"""`score`: the cross-validation loop on a table's own splits."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from foldmaker.audit import faults
from foldmaker.audit.hints import find_hints
from foldmaker.audit.hints.names import is_id_name
from foldmaker.commands.overlap import overlap
from foldmaker.commands.score import metrics, models
from foldmaker.commands.score.features import Features, build_features
from foldmaker.commands.score.loop import Loop
from foldmaker.commands.score.predictions import write_predictions
from foldmaker.formats.opening import open_companion, open_table
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.stacked import Stacked
from foldmaker.formats.streams import stdio_or
from foldmaker.formats.table import Table
from foldmaker.formats.write import declare_table
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.column import read_columns
from foldmaker.keys.fold_columns import all_folds, load_folds
from foldmaker.keys.targets import MOST_CLASSES, Target
from foldmaker.messages import FoldError, Log, quote
from foldmaker.options import Options
from foldmaker.report.grids import fault_text
from foldmaker.report.scores import Scores


def score(source: Any, options: Options) -> Scores:
    with Outputs() as outputs, ExitStack() as stack:
        table = stack.enter_context(open_table(source, options.reading))
        holdout = (
            None
            if options.holdout_file is None
            else stack.enter_context(open_companion(options.holdout_file, options.reading))
        )
        outputs.watch([*table.files, *(holdout.files if holdout is not None else [])])
        if options.oof is not None:
            declare_table(outputs, stdio_or(os.fspath(options.oof)))
        both = table if holdout is None else Stacked(table, holdout)
        both.log = table.log
        reader = KeyReader(both, _with_one_target(table, options))
        positions, folds = load_folds(table, options)
        keys, features = _read(both, table, reader, positions, options)
        keys.targets = [_read_for_a_model(keys.targets[0], table.log)]
        folded = keys if holdout is None else keys.take(np.arange(len(table)))
        leaks = faults.split_ties(folded, folds) if keys.ties else []
        leaks += [] if holdout is None else overlap(table, holdout, positions, reader.options)
        table.log.notes += [f"These scores may be too high. {fault_text(fault)}" for fault in leaks]
        loop = Loop(features, keys.targets[0], options, table.log)
        scores = loop.run(folds, len(table), holdout is not None)
        scores.hints = find_hints(KeyReader(table, reader.options), folded, folds)
        if options.oof is not None:
            ids = reader.id or _found_ids(table, features)
            write_predictions(table, ids, not reader.id, folds, loop, outputs, stdio_or(os.fspath(options.oof)))
    return scores


def _read_for_a_model(target: Target, log: Log) -> Target:
    """Folds can balance a few hundred whole numbers as classes, but a model should predict them as numbers."""
    if target.stated or target.is_number or not target.is_numeric or len(target.values) <= MOST_CLASSES:
        return target
    target = replace(target, stated="number")
    log.guesses.append(target.reading())
    return target


def _found_ids(table: Table, features: Features) -> list[int]:
    """The columns that name each row once, of those that were left out as ids, as an index or as free text."""
    suspects = [
        at
        for name, reason in features.left_out.items()
        if "id" in reason or "index" in reason
        for at in table.exactly(name)
    ]
    columns = read_columns(table, suspects) if suspects else []
    unique = [
        at
        for at, column in zip(suspects, columns, strict=True)
        if not column.is_nested and len(column.as_ids().values) == len(table)
    ]
    named = [at for at in unique if is_id_name(table.names[at]) or at in table.index]
    return named or unique[:1]


def _with_one_target(table: Table, options: Options) -> Options:
    names = [*([] if options.target is None else [options.target]), *options.as_class, *options.as_number]
    if len({table.find(name) for name in names}) != 1:
        raise FoldError("score needs one target column. Name it with -y/--target, --as-class or --as-number.")
    implied = models.implied_reading(options.model)
    by_metric = metrics.implied_reading(options.metric)
    implied = implied or by_metric
    if implied and not (options.as_class or options.as_number):
        kind = "classes" if implied == "class" else "numbers"
        table.log.guesses.append(f"Read {quote(names[0])} as {kind}, to suit the model and the metric.")
        options = replace(options, **{f"as_{implied}": (names[0],)})  # type: ignore[arg-type]
    return replace(options, stratify=(names[0],))


def _read(both: Table, table: Table, reader: KeyReader, folds: list[int], options: Options) -> tuple[Keys, Features]:
    others = [*all_folds(table, options.column), *folds]
    reasons = dict.fromkeys(table.index, "the index") | dict.fromkeys(others, "folds")
    reasons |= dict.fromkeys(reader.grouped, "a group") | dict.fromkeys(reader.id, "an id")
    reasons |= dict.fromkeys((at for name in options.drop for at in table.glob(name)), "dropped")
    candidates = table.others([*reasons, *reader.stated])
    columns = reader.load(candidates)
    left_out = {table.names[at]: reason for at, reason in sorted(reasons.items()) if at not in reader.stated}
    return reader.keys(columns), build_features([columns[at] for at in candidates], left_out, len(table))
