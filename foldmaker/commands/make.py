"""`make` and `split` for files."""

from __future__ import annotations

from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldmaker.formats.opening import open_table, paths_among
from foldmaker.options import Options
from foldmaker.output.directory import names_directory
from foldmaker.output.naming import default_directory, default_output, holdout_name
from foldmaker.output.sides import writes_trees
from foldmaker.output.transaction import Outputs, is_stream
from foldmaker.output.write import declare_table, write_rows, writer_type
from foldmaker.planning.columns import plan_to_write, refuse_name_clash
from foldmaker.planning.folder_options import require_meaning_of_folders, with_folder_defaults
from foldmaker.report.report import Report
from foldmaker.report.saving import declare_report, write_report
from foldmaker.report.usage import usage
from foldmaker.schemes.parts import InParts
from foldmaker.schemes.registry import choose_scheme
from foldmaker.schemes.scheme import Scheme
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag, printable
from foldmaker.util.streams import STDIO, stdio_or


class Paths(NamedTuple):
    main: str
    holdout: str | None


def make(source: object, output: str | None, options: Options) -> Report:
    scheme = choose_scheme(options)
    with Outputs() as outputs, open_table(source, options.reading) as table:
        outputs.watch([*table.files, *paths_among(options.keys.links)])
        if not output and isinstance(scheme, InParts):
            output = default_directory(table, "_split")
        into_directory = bool(output and names_directory(output))
        as_trees = writes_trees(table, options, into_directory)
        require_meaning_of_folders(table, options)
        options = with_folder_defaults(table, options, scheme)
        if output and into_directory:
            from foldmaker.commands.make_directory import fill_with_tables, fill_with_trees

            outputs.watch(chain(*scheme.predecessors()))
            fill = fill_with_trees if as_trees else fill_with_tables
            report = fill(table, output, scheme, options, outputs)
            declare_report(outputs, options.output.report)
        else:
            report = _write_table(table, _paths(table, output, options), scheme, options, outputs)
        vars(report).update(table.log.once_each())  # Writing can add to the log.
        write_report(report, outputs, options.output.report)
    return report


def _write_table(table: Table, paths: Paths, scheme: Scheme, options: Options, outputs: Outputs) -> Report:
    _declare(outputs, paths, table, scheme, options)
    plan, kept = plan_to_write(table, scheme, options)
    refuse_name_clash(table, kept, plan.folds)
    report = plan.report(options)
    rows = plan.rows(scheme.shuffles)
    folds = plan.input_folds
    held = np.flatnonzero(plan.holdout.held) if plan.holdout else None
    del plan  # Its keys are as large as a column, and writing needs the memory.

    write_rows(table, kept, folds, rows, outputs, paths.main)
    if paths.holdout:
        write_rows(table, kept, [], held, outputs, paths.holdout)
    _note_stale_holdout(paths, table)
    report.outputs = ["standard output" if path == STDIO else path for path in paths if path]
    holdout = writer_type(paths.holdout, table)(table, kept, [], paths.holdout) if paths.holdout else None
    report.usage = usage(writer_type(paths.main, table)(table, kept, folds, paths.main), holdout)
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


def _declare(outputs: Outputs, paths: Paths, table: Table, scheme: Scheme, options: Options) -> None:
    """Refuse an output that cannot work, before the work is done."""
    predecessors = scheme.predecessors()
    outputs.watch(predecessors.folds, successor=paths.main)
    outputs.watch(predecessors.holdout, successor=paths.holdout)
    for path in filter(None, paths):
        declare_table(outputs, path, table)
    declare_report(outputs, options.output.report)


def _note_stale_holdout(paths: Paths, table: Table) -> None:
    if paths.holdout or is_stream(paths.main):
        return
    stale = holdout_name(paths.main)
    if Path(stale).exists():
        table.log.notes.append(f"{printable(stale)} is not from this run, and its rows may be in these folds.")
