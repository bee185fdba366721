"""`score`: cross-validates a model on a table's own splits."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from foldmaker.audit import faults
from foldmaker.audit.hints import find_hints
from foldmaker.audit.overlap import Overlap, compare_rows, holdout_overlap
from foldmaker.audit.scoring import metrics, models
from foldmaker.audit.scoring.cross_validation import CrossValidation
from foldmaker.audit.scoring.features import Features, build_features
from foldmaker.audit.scoring.predictions import predictions_table
from foldmaker.formats.frames import as_frame
from foldmaker.formats.opening import open_companion
from foldmaker.formats.splits import open_splits
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import all_folds, load_folds
from foldmaker.keys.targets import reads_as_number
from foldmaker.options import KeyOptions, Options
from foldmaker.output.transaction import Outputs
from foldmaker.output.write import declare_table, write_rows
from foldmaker.report.scores import Scores
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, glob_columns, other_columns
from foldmaker.table.parted import Parted
from foldmaker.table.stacked import Stacked
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.util.streams import stdio_or


def score(source: Any, options: Options) -> Scores:
    oof = options.model.oof and stdio_or(options.model.oof)
    with Outputs() as outputs, ExitStack() as stack:
        table = stack.enter_context(open_splits(source, options.reading))
        outputs.watch(table.files)
        holdout = None
        if options.folds.holdout_file is not None:
            holdout = stack.enter_context(
                open_companion(options.folds.holdout_file, options.reading.with_known_names(table.names))
            )
            outputs.watch(holdout.files)
        if oof:
            declare_table(outputs, oof)

        reader = KeyReader(table, _with_one_target(table, options), options.folds.column)
        positions, folds = load_folds(table, options.folds)
        keys, features = _read(reader, holdout, positions, options.model.drop)
        folded_keys = keys if holdout is None else keys.take(np.arange(len(table)))
        ids = dict(zip(reader.id, read_columns(table, reader.id), strict=True))
        split_ids = faults.split_ids(reader, ids, folds)
        leaks = faults.leaks(folded_keys, folds) + split_ids
        overlaps: list[Overlap] = []
        if isinstance(table, Parted) and positions == table.own_folds and len(folds) == 1:
            overlaps.append(compare_rows(reader, folds, split_ids))
        if holdout is not None:
            overlaps.append(holdout_overlap(reader, holdout, positions))
        leaks += [fault for overlap in overlaps for fault in overlap.faults]
        table.log.notes += [f"These scores may be too high. {fault}" for fault in leaks]

        validation = CrossValidation(features, keys.targets[0], options.model, options.scheme.seed, table.log)
        scores = Scores(**validation.run(folds, len(table), has_holdout=holdout is not None))
        scores.hints = find_hints(reader, folded_keys, folds)
        for overlap in overlaps:
            scores.hints = overlap.with_hints(scores.hints)
        if oof:
            predictions = as_frame(predictions_table(reader, folds, validation))
            write_rows(predictions, range(len(predictions.names)), [], None, outputs, oof)
    return scores


def _with_one_target(table: Table, options: Options) -> KeyOptions:
    """Return the key options with the target among them, as classes or numbers if the model or metric implies it."""
    keys = options.keys
    model = options.model
    names = [*keys.as_class, *keys.as_number]
    if model.target is not None:
        names.insert(0, model.target)
    if len({find_column(table, name) for name in names}) != 1:
        raise FoldError(
            f"score needs one target column. Name it with {flag('target')}, {flag('as_class')} or {flag('as_number')}."
        )
    target = (names[0],)
    by_model = models.implied_target_kind(model.model)
    by_metric = metrics.implied_target_kind(model.metric)
    implied = by_model or by_metric
    if implied is None or keys.as_class or keys.as_number:
        return replace(keys, stratify=target)
    kind = "classes" if implied == "class" else "numbers"
    table.log.guesses.append(f"Read {quote(names[0])} as {kind}, to suit the model and the metric.")
    return replace(keys, as_class=target) if implied == "class" else replace(keys, as_number=target)


def _read(folded: KeyReader, holdout: Table | None, folds: list[int], drop: tuple[str, ...]) -> tuple[Keys, Features]:
    """Read the keys and the features of the table's rows, and then of the hold-out's."""
    table = folded.table
    reader = folded
    if holdout is not None:
        both = Stacked(table, holdout)
        both.log = table.log
        reader = KeyReader(both, folded.options, folded.fold_column)
    inner_keys = [table.inner[at] for at in (*reader.described, *reader.grouped) if at in table.inner]
    # These are the reasons why a column is no feature. If several reasons fit, the last is given.
    excluded = {
        "nested": table.media,
        "the index": table.index,
        "folds": [*all_folds(table, folded.fold_column), *folds],
        "holds a key column": [key.column for key in inner_keys],
        "a group": reader.grouped,
        "an id": reader.id,
        "dropped": [position for name in drop for position in glob_columns(table, name)],
    }
    reasons = {position: reason for reason, positions in excluded.items() for position in positions}
    left_out = {table.names[at]: reasons[at] for at in sorted(reasons) if at not in reader.targets}
    candidates = other_columns(table, [*reasons, *reader.targets])
    columns = reader.load(candidates)
    keys = reader.keys(columns)
    target = keys.targets[0]
    if not target.stated:
        target = target.read_as(target.is_numeric and reads_as_number(target.numbers, rows=None))
        table.log.guesses.append(target.reading())
    keys = replace(keys, targets=[target])
    return keys, build_features([columns[position] for position in candidates], left_out, table.rows_once)
