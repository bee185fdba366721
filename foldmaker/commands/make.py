"""`make` for files: names the outputs, follows the plan and writes them all or none."""

from __future__ import annotations

import os
from pathlib import Path

from foldmaker.commands.extend import old_holdout
from foldmaker.commands.plan import Plan
from foldmaker.commands.usage import usage
from foldmaker.formats.naming import default_output, holdout_name
from foldmaker.formats.opening import open_table, paths_among
from foldmaker.formats.outputs import Outputs, is_stream
from foldmaker.formats.streams import STDIO, stdio_or
from foldmaker.formats.write import declare_table, write_masked, write_rows, writer_type
from foldmaker.messages import FoldError, printable
from foldmaker.options import Options
from foldmaker.report.report import Report


def declare_report(outputs: Outputs, options: Options) -> None:
    if options.report is not None:
        outputs.declare(os.fspath(options.report))


def write_report(report: Report, outputs: Outputs, options: Options) -> None:
    if options.report is not None:
        data = report.to_bytes(Path(options.report).suffix.lower())
        with outputs.open(os.fspath(options.report)) as file:
            file.write(data)


def _holdout_output(output: str, options: Options) -> str | None:
    if options.holdout is None:
        return None
    if options.holdout_output:
        path = stdio_or(os.fspath(options.holdout_output))
    else:
        path = STDIO if is_stream(output) else holdout_name(output)
    if path == STDIO and is_stream(output):
        raise FoldError("--holdout needs a file of its own when -o/--output is a stream. Pass --holdout-output PATH.")
    return path


def make(source: object, output: str | None, options: Options) -> Report:
    with Outputs() as outputs, open_table(source, options.reading) as table:
        output = stdio_or(output) if output else default_output(table, "_train" if options.no_folds else "_folds")
        held_output = _holdout_output(output, options)
        outputs.watch([*table.files, *paths_among(options.links)])
        if options.extend is not None:
            outputs.watch(paths_among(options.extend), successor=output)
            outputs.watch(paths_among(old_holdout(options)), successor=held_output)
        for path in filter(None, (output, held_output)):
            declare_table(outputs, path, table)
        declare_report(outputs, options)

        if options.shuffles and not (options.only or options.replace):
            writer_type(output).prepare_to_shuffle(table, range(len(table.names)))
        plan = Plan(table, options)
        plan.note_gaps()
        if not held_output and not is_stream(output) and Path(stale := holdout_name(output)).exists():
            plan.log.notes.append(f"{printable(stale)} is not from this run, and its rows may be in these folds.")
        report, order, folds, kept = plan.report(), plan.order, plan.input_folds, plan.kept
        held = plan.held
        del plan  # the keys are as large as a column, and are not needed for writing
        report.outputs = ["standard output" if path == STDIO else path for path in (output, held_output) if path]
        report.usage = usage(table, kept, folds, output)
        write_rows(table, kept, folds, order, outputs, output)
        if held_output and held is not None:
            write_masked(table, kept, [], {held_output: held}, outputs)
        report.notes = table.log.once_each()["notes"]  # Writing can add some.
        write_report(report, outputs, options)
    return report
