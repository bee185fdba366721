"""`check`: audits the fold columns of any table."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldmaker.audit import faults
from foldmaker.audit.faults import Fault
from foldmaker.audit.hints import find_hints
from foldmaker.audit.overlap import Overlap, compare_rows, holdout_overlap, without_lacking_targets
from foldmaker.audit.spread import spreads
from foldmaker.folds import ALWAYS_TRAINED, FoldColumn, Folds, Parts, split_count
from foldmaker.formats.opening import attach_named_files, open_companion, paths_among
from foldmaker.formats.splits import open_splits
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import as_parts, find_folds, read_folds
from foldmaker.options import Options
from foldmaker.output.transaction import Outputs
from foldmaker.planning.folder_options import with_folder_defaults
from foldmaker.planning.memory_estimate import refuse_unless_it_fits
from foldmaker.report.build import Measures, build_report
from foldmaker.report.report import Report
from foldmaker.report.saving import declare_report, write_report
from foldmaker.table.columns import read_columns
from foldmaker.table.named_files import files_at_risk
from foldmaker.table.parted import Parted
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, Log, count, flag, quote, quoted

_MOST_LOOPED = 1000  # Nobody writes a loop by hand over more folds than this.


def check(source: Any, options: Options) -> Report:
    with Outputs() as outputs, open_splits(source, options.reading) as table:
        outputs.watch([*table.files, *paths_among(options.keys.links, options.folds.holdout_file)])
        outputs.watch(files_at_risk(table.named_files, [options.output.report]))
        declare_report(outputs, options.output.report)
        report = _audit(table, with_folder_defaults(table, options))
        write_report(report, outputs, options.output.report)
    return report


def _audit(table: Table, options: Options) -> Report:
    if isinstance(table, Parted):
        options = replace(options, keys=without_lacking_targets(table, options.keys))
    reader = KeyReader(table, options.keys, options.folds.column)
    positions = find_folds(table, options.folds)
    has_holdout = options.folds.holdout_file is not None
    refuse_unless_it_fits(reader, len(positions), has_companion=has_holdout)
    keys, folds, split_ids = _read(reader, positions, is_partial=has_holdout)

    found = [faults.null_folds(folds, table.where), *faults.leaks(keys, folds), *split_ids]
    covering = _must_cover_classes(keys, folds)
    if covering:
        found.append(faults.missing_classes(keys.targets[0], covering))
    is_in_files = isinstance(table, Parted) and positions == table.own_folds
    parts = compare_rows(reader, folds, split_ids) if is_in_files and len(folds) == 1 else None
    held = None
    if has_holdout:
        with open_companion(options.folds.holdout_file, options.reading.with_known_names(table.names)) as holdout:
            attach_named_files(holdout, options.reading)
            held = holdout_overlap(reader, holdout, positions)

    shown = _as_shown(table, positions, folds)
    measured = spreads(keys, shown)
    for spread in measured:
        spread.note_missing_classes(table.log, only_rare=bool(covering))
    for column in folds:
        _note_column(column, table.log)
    hints = find_hints(reader, keys, folds, thorough=True)
    for overlap in filter(None, (parts, held)):
        found += overlap.faults
        hints = overlap.with_hints(hints)
    measures = Measures.of(keys, shown, measured)
    has_blank_side = measures.has_blank_side or bool(held and held.has_blank_side)
    measures = replace(measures, covers_rows=not is_in_files, has_blank_side=has_blank_side)
    if table.rows_once < len(table):  # The files of the other splits are not rows that a split leaves unused.
        for size in measures.splits:
            size["unused"] = 0
    noun = "part" if isinstance(shown[0], Parts) else "fold" if isinstance(shown[0], Folds) else "split"
    scheme = f"{count(split_count(shown), noun)}, on {count(table.rows_once, 'row')} in {table.name}."
    report = build_report("check", scheme, table, options, measures, faults=list(filter(None, found)), hints=hints)
    if options.keys.id is not None:
        report.checked.append(f"each id in {quote(options.keys.id)} is on one side")
    if parts:  # A sample may have shown duplicates by another test.
        parts.hints += [hint for hint in hints if hint.kind == "duplicate"]
    _add_to_verdict(report, parts, "no row is in two parts", "rows in two parts")
    _add_to_verdict(report, held, "the hold-out is apart", "rows shared with the hold-out")
    return report


def _add_to_verdict(report: Report, overlap: Overlap | None, claim: str, subject: str) -> None:
    """Claim that tables are apart only if they were compared, and no hint speaks against it."""
    if overlap is None:
        return
    if overlap.undecided and not overlap.faults:
        report.not_checked.append(f"{subject} ({overlap.undecided})")
    elif overlap.faults or all(hint.kind == "time" for hint in overlap.hints):
        report.checked.append(claim)


def _as_shown(table: Table, positions: list[int], folds: list[FoldColumn]) -> list[FoldColumn]:
    """Return the columns to measure. One split's files or folders become parts, so that each has its own line."""
    if positions != table.own_folds or len(positions) > 1:
        return folds
    parts = as_parts(read_columns(table, positions)[0])
    return folds if parts is None else [parts]


def _read(reader: KeyReader, positions: list[int], is_partial: bool) -> tuple[Keys, list[FoldColumn], list[Fault]]:
    """Return the keys, the folds and the ids on both sides. The columns are far larger, and are let go."""
    columns = reader.load(positions)
    folds = [
        read_folds(columns[at] if at in reader.positions else columns.pop(at), bool(reader.table.own_folds))
        for at in positions
    ]
    splits = faults.all_boundaries(folds)
    if not is_partial and all(not isinstance(split, Folds) and split.has_empty_side() for split in splits):
        raise FoldError(
            f"All rows of {reader.table.name} are on one side, so there is no split to check.\n"
            f"Name the other side's file too, or the fold column with {flag('column')}."
        )
    keys = reader.keys(columns, positions, is_partial=is_partial)
    for target in keys.targets:
        target.describe(reader.table.log)
    return keys, folds, faults.split_ids(reader, columns, folds)


def _must_cover_classes(keys: Keys, columns: list[FoldColumn]) -> list[Folds]:
    """Return the columns if each class can reach every fold: they are k-fold, with one class target and no groups."""
    has_one_class = len(keys.targets) == 1 and not keys.targets[0].is_number and not keys.labels
    folds = [column for column in columns if isinstance(column, Folds)]
    return folds if has_one_class and keys.groups is None and len(folds) == len(columns) else []


def _note_column(column: FoldColumn, log: Log) -> None:
    name = quote(column.name)
    if not isinstance(column, Folds):
        if column.has_empty_side():
            log.notes.append(f"{name} has no rows on one side.")
        return
    if rows := np.count_nonzero(column.values == ALWAYS_TRAINED):
        log.notes.append(f"{name} is -1 in {count(rows, 'row')}: always trained on, never validated.")
    is_numbered = column.k < _MOST_LOOPED and all(map(str.isdecimal, column.ids))
    if is_numbered and list(map(int, column.ids)) != list(range(column.k)):
        log.notes.append(
            f"The folds of {name} are {quoted(column.ids, 10)}, so a loop over range({column.k}) would not visit "
            "each once."
        )
