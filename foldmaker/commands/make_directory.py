"""`make` and `split` into a directory, with a file for each side."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from foldmaker.arrays import lookup
from foldmaker.commands.kept import kept_columns
from foldmaker.commands.plan import Plan, make_plan
from foldmaker.commands.sides import Files, files_of_parts, files_of_splits, refuse_too_many_splits, write_files
from foldmaker.commands.usage import usage_of_sides
from foldmaker.folds import Parts, each_split, split_count
from foldmaker.formats.directory import Directory
from foldmaker.formats.naming import default_extension
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.table import Source
from foldmaker.formats.write import write_masked, writer_type
from foldmaker.keys import KeyReader
from foldmaker.messages import FoldError, flag
from foldmaker.options import Options
from foldmaker.report.report import Report
from foldmaker.schemes.scheme import Scheme


def fill_directory(table: Source, path: str, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    _refuse_idle_options(options)
    directory = Directory(outputs, Path(path))
    format = options.output.format
    extension = default_extension(table, format)
    writer = writer_type(f"part{extension}", table, format)
    reader = KeyReader(table, options.keys, options.folds.column)
    kept = kept_columns(reader, options, scheme)
    if scheme.shuffles:
        writer.prepare_to_shuffle(table, kept)

    plan = make_plan(reader, scheme)
    kept = kept_columns(reader, options, scheme)  # Reading all rows may have shown more columns.
    report = plan.report(options)
    files = _files(plan, extension)
    order = plan.rows(scheme.shuffles)
    if order is not None and plan.folds and isinstance(plan.folds[0], Parts):
        # With each part's rows together, most batches go to one file as they are.
        order = order[np.argsort(lookup(plan.folds[0].values, order), kind="stable")]
    held = plan.holdout.held if plan.holdout else None
    del plan  # Its keys are as large as a column, and writing needs the memory.

    report.outputs = directory.declare(files)
    write_files(table, kept, dict(zip(report.outputs, files.values(), strict=True)), outputs, order, format)
    if held is not None:
        report.outputs += directory.declare([f"holdout{extension}"])
        write_masked(table, kept, [], {report.outputs[-1]: held}, outputs, format=format)
    directory.finish(table.log)
    splits = 0 if report.command == "split" else report.split_count
    report.usage = usage_of_sides([writer(table, kept, [], path) for path in report.outputs], splits)
    return report


def _refuse_idle_options(options: Options) -> None:
    if "holdout_output" in options.given:
        raise FoldError(f"{flag('holdout_output')} cannot be used with a directory, which gets the hold-out too.")
    if "column" in options.given and not (options.output.replace or options.scheme.extend):
        raise FoldError(f"{flag('column')} would do nothing: the files of a directory have no fold column.")


def _files(plan: Plan, extension: str) -> Files:
    folds = plan.input_folds
    if not folds:
        assert plan.holdout is not None
        rest = plan.holdout.split.sides().train
        return {f"train{extension}": lambda: rest}
    if isinstance(folds[0], Parts):
        return files_of_parts(folds[0], extension)
    refuse_too_many_splits(split_count(folds), "Write one file instead.")
    return files_of_splits(enumerate(each_split(folds)), extension)
