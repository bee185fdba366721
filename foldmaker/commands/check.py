"""`check`: audits the fold columns of any table."""

from __future__ import annotations

from typing import Any

from foldmaker.audit import faults
from foldmaker.audit.faults import Fault
from foldmaker.audit.hints import find_hints
from foldmaker.audit.measure import split_sizes, spreads
from foldmaker.audit.scope import scope
from foldmaker.commands.make import declare_report, write_report
from foldmaker.commands.overlap import overlap
from foldmaker.folds import ALWAYS_TRAINED, FoldColumn, fingerprint
from foldmaker.formats.opening import open_companion, open_table, paths_among
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.table import Table
from foldmaker.keys import KeyReader
from foldmaker.keys.fold_columns import find_folds, read_folds
from foldmaker.keys.ties.groups import by_id
from foldmaker.messages import Log, count, quote, quoted
from foldmaker.options import Options
from foldmaker.report.grids import fault_text
from foldmaker.report.report import Report


def check(source: Any, options: Options) -> Report:
    with Outputs() as outputs, open_table(source, options.reading) as table:
        outputs.watch([*table.files, *paths_among(options.links, options.holdout_file)])
        declare_report(outputs, options)
        report = _audit(table, options)
        write_report(report, outputs, options)
    return report


def _audit(table: Table, options: Options) -> Report:
    reader, positions, log = KeyReader(table, options), find_folds(table, options), table.log
    columns = reader.load(positions)
    folds, keys = [read_folds(columns[position]) for position in positions], reader.keys(columns, positions)
    if reader.id and (repeated := faults.split_tie(by_id(columns[reader.id[0]]), folds)):
        log.notes.append(f"{fault_text(repeated)} To keep them together, use -g.")
    del columns
    for target in keys.targets:
        target.describe(log)

    found: list[Fault | None] = [faults.null_folds(folds, table.where), *faults.split_ties(keys, folds)]
    if keys.times:
        found.append(faults.future(keys.times, folds, keys.times.length("gap", options.gap)))
    one_class = len(keys.targets) == 1 and not keys.targets[0].is_number and not keys.labels
    must_cover = one_class and keys.groups is None and all(column.k for column in folds)
    if must_cover:
        found.append(faults.missing_classes(keys.targets[0], folds))
    if options.holdout_file is not None:
        with open_companion(options.holdout_file, options.reading) as holdout:
            found += overlap(table, holdout, positions, options)

    measured = spreads(keys, folds)
    for spread in measured:
        spread.note_gaps(log, only_rare=must_cover)
    _note_columns(folds, log)
    hints = find_hints(reader, keys, folds, thorough=True)
    splits = sum(map(len, folds))
    return Report(
        command="check",
        input=table.name,
        options=options.as_json(),
        scheme=f"{count(splits, 'fold' if folds[0].k else 'split')}, on {count(keys.rows, 'row')} in {table.name}.",
        rows=keys.rows,
        groups=None if keys.groups is None else keys.units,
        columns=[column.name for column in folds],
        split_count=splits,
        splits=split_sizes(folds, keys),
        targets=[spread.as_json() for spread in measured],
        fingerprint=fingerprint(folds),
        faults=[fault for fault in found if fault],
        hints=hints,
        **scope(options),
        **log.once_each(),
    )


def _note_columns(folds: list[FoldColumn], log: Log) -> None:
    for column in folds:
        if rows := int((column.values == ALWAYS_TRAINED).sum()):
            log.notes.append(f"{quote(column.name)} is -1 in {count(rows, 'row')}: always trained on, never validated.")
        if not column.k and faults.empty_side(column):
            log.notes.append(f"{quote(column.name)} has no rows on one side.")
        numbers = [int(name) for name in column.ids if name.isdecimal()] if len(column.ids) < 1000 else []
        if numbers and len(numbers) == len(column.ids) and numbers != list(range(len(numbers))):
            log.notes.append(
                f"The folds of {quote(column.name)} are {quoted(column.ids, 10)}, so a loop over "
                f"range({len(numbers)}) would not visit each once."
            )
