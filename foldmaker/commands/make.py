"""`make` for files: names the outputs, follows the plan and writes them all or none."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from foldmaker.arrays import Array
from foldmaker.commands.extend import holdout_name, old_holdout
from foldmaker.commands.plan import Plan
from foldmaker.commands.usage import usage
from foldmaker.folds import FoldColumn
from foldmaker.formats import open_table, paths_among
from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.outputs import Outputs, is_stream
from foldmaker.formats.streams import STDIO, FileName, names_a_codec, stdio_or
from foldmaker.formats.table import Source
from foldmaker.formats.write import declare_table, write_masked, write_ordered
from foldmaker.messages import FoldError, printable
from foldmaker.options import Options
from foldmaker.report.report import Report


def default_output(source: str, table: Source, options: Options) -> str:
    if is_stream(source):
        return STDIO
    path, tag = Path(source), "_train" if options.no_folds else "_folds"
    name = FileName.of(path := path.resolve() if path.name in ("", "..") else path)
    if names_a_codec(source):
        name = FileName.of(path.stem)
    elif path.is_dir():
        name = FileName(name.stem if name.is_parquet else path.name, ".parquet", "")
    elif not isinstance(table, CsvTable) and not name.is_parquet:  # Parquet inside a zip archive
        name = name._replace(format=".parquet")
    return str(path.with_name(name.tagged(tag)))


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
    with Outputs() as outputs, open_table(source, options) as table:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        if not (output or name):
            raise FoldError("make_file needs an output path to write a frame to.")
        output = stdio_or(output) if output else default_output(stdio_or(name), table, options)
        held_output = _holdout_output(output, options)
        outputs.watch([*table.files, *paths_among(options.links)])
        if options.extend is not None:
            outputs.watch(paths_among(options.extend), successor=output)
            outputs.watch(paths_among(old_holdout(options)), successor=held_output)
        for path in filter(None, (output, held_output)):
            declare_table(outputs, path, name)
        declare_report(outputs, options)

        if (
            isinstance(table, CsvTable)
            and options.shuffles
            and not (FileName.of(output).is_parquet or options.only or options.replace)
        ):
            table.preload()
        plan = Plan(table, options)
        plan.note_gaps()
        if not held_output and not is_stream(output) and Path(stale := holdout_name(output)).exists():
            plan.log.notes.append(f"{printable(stale)} is not from this run, and its rows may be in these folds.")
        report, order, folds, kept = plan.report(), plan.order, plan.input_folds, plan.kept
        held = plan.held
        del plan  # the keys are as large as a column, and are not needed for writing
        report.outputs = ["standard output" if path == STDIO else path for path in (output, held_output) if path]
        report.usage = usage(table, output, folds, len(kept), FileName.of(output).is_parquet)
        _write(table, table.with_index(kept, output), folds, order, outputs, output)
        if held_output and held is not None:
            write_masked(table, table.with_index(kept, held_output), [], {held_output: held}, outputs)
        report.notes = table.log.once_each()["notes"]  # Writing can add some.
        write_report(report, outputs, options)
    return report


def _write(
    table: Source, columns: list[int], folds: list[FoldColumn], order: Array | None, outputs: Outputs, path: str
) -> None:
    if order is not None and (order[1:] < order[:-1]).any():
        return write_ordered(table, columns, folds, order, outputs, path)
    mask = np.zeros(len(table), bool)
    mask[slice(None) if order is None else order] = True
    return write_masked(table, columns, folds, {path: mask}, outputs)
