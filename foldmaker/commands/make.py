"""`make` and `split` for files: into one table, or into a directory with a table or a folder for each side."""

from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldmaker.folds import Parts, each_split, split_count
from foldmaker.formats.opening import open_table, paths_among
from foldmaker.keys import KeyReader
from foldmaker.options import Options
from foldmaker.output.directory import Directory, names_directory
from foldmaker.output.naming import default_directory, default_extension, default_output, holdout_name
from foldmaker.output.sides import (
    Side,
    finish_tables,
    refuse_too_many_splits,
    sides_of_parts,
    sides_of_splits,
    write_as_tables,
    write_as_trees,
    writes_trees,
)
from foldmaker.output.transaction import Outputs, is_stream
from foldmaker.output.write import declare_table, write_rows, writer_type
from foldmaker.planning.columns import plan_to_write, refuse_name_clash, written_columns
from foldmaker.planning.folder_options import require_meaning_of_folders, with_folder_defaults
from foldmaker.planning.plan import Plan, make_plan
from foldmaker.report.report import Report
from foldmaker.report.saving import declare_report, write_report
from foldmaker.report.usage import usage, usage_of_sides, usage_of_trees
from foldmaker.schemes.parts import InParts
from foldmaker.schemes.registry import choose_scheme
from foldmaker.schemes.scheme import Scheme
from foldmaker.table.named_files import files_at_risk
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, lookup
from foldmaker.util.messages import FoldError, flag, printable
from foldmaker.util.streams import STDIO, stdio_or
from foldmaker.values.coded import Coded


class Paths(NamedTuple):
    main: str
    holdout: str | None


def make(source: object, output: str | None, options: Options) -> Report:
    scheme = choose_scheme(options)
    with Outputs() as outputs, open_table(source, options.reading) as table:
        outputs.watch([*table.files, *paths_among(options.keys.links)])
        if not output and isinstance(scheme, InParts):
            output = default_directory(table, "_split")
        outputs.watch(files_at_risk(table.named_files, [options.output.report]))
        into_directory = bool(output and names_directory(output))
        as_trees = writes_trees(table, options, into_directory)
        require_meaning_of_folders(table, options)
        options = with_folder_defaults(table, options, scheme)
        if output and into_directory:
            outputs.watch(chain(*scheme.predecessors(), files_at_risk(table.named_files, [output])))
            fill = _fill_with_trees if as_trees else _fill_with_tables
            report = fill(table, output, scheme, options, outputs)
            declare_report(outputs, options.output.report)
        else:
            report = _write_table(table, _paths(table, output, options), scheme, options, outputs)
        vars(report).update(table.log.deduplicated())  # Writing can add to the log.
        write_report(report, outputs, options.output.report)
    return report


def _write_table(table: Table, paths: Paths, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    # An output that cannot work is refused before the work is done.
    predecessors = scheme.predecessors()
    outputs.watch(predecessors.folds, successor=paths.main)
    outputs.watch(predecessors.holdout, successor=paths.holdout)
    outputs.watch(files_at_risk(table.named_files, paths))
    for path in filter(None, paths):
        declare_table(outputs, path, table)
    declare_report(outputs, options.output.report)

    plan, selected = plan_to_write(table, scheme, options, writer_type(paths.main, table))
    refuse_name_clash(table, selected, plan.folds)
    report = plan.report(options)
    rows = plan.rows(scheme.shuffles)
    folds = plan.input_folds
    held = np.flatnonzero(plan.holdout.held) if plan.holdout else None
    del plan  # Its keys are as large as a column, and writing needs the memory.

    write_rows(table, selected, folds, rows, outputs, paths.main)
    if paths.holdout:
        write_rows(table, selected, [], held, outputs, paths.holdout)
    elif not is_stream(paths.main) and Path(stale := holdout_name(paths.main)).exists():
        table.log.notes.append(f"{printable(stale)} is not from this run, and its rows may be in these folds.")
    report.outputs = ["standard output" if path == STDIO else path for path in paths if path]
    holdout = writer_type(paths.holdout, table)(table, selected, [], paths.holdout) if paths.holdout else None
    report.usage = usage(writer_type(paths.main, table)(table, selected, folds, paths.main), holdout)
    return report


def _paths(table: Table, output: str | None, options: Options) -> Paths:
    if options.output.format is not None:
        raise FoldError(f"{flag('format')} needs a directory as {flag('output')}. A file's extension names its format.")
    tag = "_train" if options.scheme.no_folds else "_folds"
    main = stdio_or(output) if output else default_output(table, tag)
    if options.scheme.holdout is None:
        return Paths(main, None)
    holdout = stdio_or(options.output.holdout_output or "")
    if is_stream(main) and holdout in ("", STDIO):
        raise FoldError(
            f"{flag('holdout')} needs a file of its own when {flag('output')} is a stream. "
            f"Pass {flag('holdout_output', 'PATH')}."
        )
    return Paths(main, holdout or holdout_name(main))


def _fill_with_tables(table: Table, path: str, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    _refuse_single_file_options(options)
    directory = Directory(outputs, Path(path))
    extension = default_extension(table, options.output.format)
    writer = writer_type(f"part{extension}", table, options.output.format)
    plan, selected = plan_to_write(table, scheme, options, writer)
    report = plan.report(options)
    passes = [(_sides(plan), _order(plan)), (_held_out(plan), None)]
    del plan  # Its keys are as large as a column, and writing needs the memory.

    for sides, order in passes:
        if paths := directory.declare(side.file_name(extension) for side in sides):
            write_as_tables(writer(table, selected, [], paths[0]), paths, sides, outputs, order)
            report.outputs += paths
    writers = [writer(table, selected, [], path) for path in report.outputs]
    finish_tables(directory, writers[0])
    report.usage = usage_of_sides(writers, 0 if report.command == "split" else report.split_count)
    return report


def _fill_with_trees(table: Table, path: str, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    _refuse_single_file_options(options)
    directory = Directory(outputs, Path(path))
    reader = KeyReader(table, options.keys, options.folds.column)
    table.complete_names()
    columns = written_columns(reader, options, scheme) if table.named_files else []
    plan = make_plan(reader, scheme)
    report = plan.report(options)
    report.shuffled = False
    sides = _sides(plan) + _held_out(plan)
    classes = _classes(plan) if table.named_files else None
    report.outputs = write_as_trees(table, sides, directory, outputs, options, columns, classes)
    class_column = classes[0] if classes else "folder"
    if any(0 in row for target in report.targets if target["column"] == class_column for row in target["counts"]):
        table.log.notes.append(
            "Some sides lack a class folder, so ImageFolder would number their classes differently. "
            "Map each side's class names to one list."
        )
    parts = [side.name for side in sides if side.split is None]
    is_yolo = any(Path(path).name == "data.yaml" for path in report.outputs)
    report.usage = usage_of_trees(
        directory.path, parts, 0 if report.command == "split" else report.split_count, is_yolo
    )
    return report


def _classes(plan: Plan) -> tuple[str, Coded] | None:
    """Return the target's name and each input row's class, if there is one target and it has classes."""
    targets = (plan.holdout or plan).keys.targets
    if len(targets) != 1 or targets[0].is_number:
        return None
    [target] = targets
    return target.name, Coded(np.where(target.known, target.codes, -1), target.values)


def _refuse_single_file_options(options: Options) -> None:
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
    """Return the shuffled rows, or None for the order of the input."""
    order = plan.rows(shuffled=True) if plan.scheme.shuffles else None
    if order is not None and plan.folds and isinstance(plan.folds[0], Parts):
        # With each part's rows together, most batches go to one file as they are.
        return order[np.argsort(lookup(plan.folds[0].values, order), kind="stable")]
    return order
