"""`make` and `split` into a directory, with a table or a folder of files for each side."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from foldmaker.folds import Parts, each_split, split_count
from foldmaker.keys import KeyReader
from foldmaker.options import Options
from foldmaker.output.directory import Directory
from foldmaker.output.naming import default_extension
from foldmaker.output.sides import (
    Side,
    finish_tables,
    refuse_too_many_splits,
    sides_of_parts,
    sides_of_splits,
    write_as_tables,
    write_as_trees,
)
from foldmaker.output.transaction import Outputs
from foldmaker.output.write import writer_type
from foldmaker.planning.columns import plan_to_write
from foldmaker.planning.plan import Plan, make_plan
from foldmaker.report.report import Report
from foldmaker.report.usage import usage_of_sides, usage_of_trees
from foldmaker.schemes.scheme import Scheme
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, lookup
from foldmaker.util.messages import FoldError, Log, flag


def fill_with_tables(table: Table, path: str, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    _refuse_idle_options(options)
    directory = Directory(outputs, Path(path))
    extension = default_extension(table, options.output.format)
    writer = writer_type(f"part{extension}", table, options.output.format)
    plan, kept = plan_to_write(table, scheme, options)
    report = plan.report(options)
    passes = [(_sides(plan), _order(plan)), (_held_out(plan), None)]
    del plan  # Its keys are as large as a column, and writing needs the memory.

    for sides, order in passes:
        if paths := directory.declare(side.file_name(extension) for side in sides):
            write_as_tables(writer(table, kept, [], paths[0]), paths, sides, outputs, order)
            report.outputs += paths
    writers = [writer(table, kept, [], path) for path in report.outputs]
    finish_tables(directory, writers[0])
    report.usage = usage_of_sides(writers, _numbered_splits(report))
    return report


def fill_with_trees(table: Table, path: str, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    _refuse_idle_options(options)
    directory = Directory(outputs, Path(path))
    plan = make_plan(KeyReader(table, options.keys, options.folds.column), scheme)
    report = plan.report(options)
    report.shuffled = False
    sides = _sides(plan) + _held_out(plan)
    report.outputs = write_as_trees(table, sides, directory, outputs, options)
    _note_missing_class_folders(report, table.log)
    parts = [side.name for side in sides if side.split is None]
    has_boxes = bool(table.sample_files and table.sample_files.boxes)
    report.usage = usage_of_trees(directory.path, parts, _numbered_splits(report), has_boxes)
    return report


def _note_missing_class_folders(report: Report, log: Log) -> None:
    counts = [row for target in report.targets if target["column"] == "folder" for row in target["counts"]]
    if any(0 in row for row in counts):
        log.notes.append(
            "Some sides lack a class folder, so ImageFolder would number their classes differently. "
            "Map each side's class names to one list."
        )


def _numbered_splits(report: Report) -> int:
    return 0 if report.command == "split" else report.split_count


def _refuse_idle_options(options: Options) -> None:
    if "holdout_output" in options.given:
        raise FoldError(f"{flag('holdout_output')} cannot be used with a directory, which gets the hold-out too.")
    if "column" in options.given and not (options.output.replace or options.scheme.extend):
        raise FoldError(f"{flag('column')} would do nothing: the files of a directory have no fold column.")


def _sides(plan: Plan) -> list[Side]:
    folds = plan.input_sides()
    if not folds:
        assert plan.holdout is not None
        rest = plan.holdout.split.sides().train
        return [Side("train", None, lambda: rest)]
    if isinstance(folds[0], Parts):
        return sides_of_parts(folds[0])
    refuse_too_many_splits(split_count(folds), "Write one file instead.")
    return sides_of_splits(enumerate(each_split(folds)))


def _held_out(plan: Plan) -> list[Side]:
    if plan.holdout is None:
        return []
    held = plan.holdout.held
    return [Side("holdout", None, lambda: held)]


def _order(plan: Plan) -> Array | None:
    """The shuffled rows, or None for the order of the input."""
    order = plan.rows(shuffled=True) if plan.scheme.shuffles else None
    if order is not None and plan.folds and isinstance(plan.folds[0], Parts):
        # With each part's rows together, most batches go to one file as they are.
        return order[np.argsort(lookup(plan.folds[0].values, order), kind="stable")]
    return order
