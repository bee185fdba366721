"""`export`: a train file and a valid file for each split."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foldmaker.audit.faults import split_tie
from foldmaker.folds import FoldColumn, Folds, Split, each_split, split_count
from foldmaker.formats.opening import open_table
from foldmaker.keys import KeyReader
from foldmaker.keys.fold_columns import load_folds
from foldmaker.keys.ties.files import shared_file_ties
from foldmaker.options import Options
from foldmaker.output.directory import Directory
from foldmaker.output.naming import default_extension
from foldmaker.output.sides import (
    finish_tables,
    refuse_too_many_splits,
    sides_of_splits,
    write_as_tables,
    write_as_trees,
    writes_trees,
)
from foldmaker.output.transaction import Outputs
from foldmaker.output.write import writer_type
from foldmaker.planning.columns import only_columns
from foldmaker.planning.memory_estimate import refuse_unless_it_fits
from foldmaker.table.named_files import files_at_risk
from foldmaker.table.names import other_columns
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, Log, count, flag, listing


def export(source: Any, path: Path, options: Options) -> tuple[list[Path], Log]:
    with Outputs() as outputs, open_table(source, options.reading, to_split=False) as table:
        outputs.watch([*table.files, *files_at_risk(table.named_files, [str(path)])])
        # Splits are often exported one at a time, into one directory.
        directory = Directory(outputs, path, keep_earlier=options.folds.split is not None)
        as_trees = writes_trees(table, options)
        if as_trees and len(table.own_folds) > 1:
            raise FoldError(f"{table.name} already has a folder for each split. Use or copy those.")
        refuse_unless_it_fits(KeyReader(table, options.keys), 1)
        positions, folds = load_folds(table, options.folds)
        sides = sides_of_splits(_chosen(folds, options.folds.split))
        _refuse_split_files(table, folds)
        selected = other_columns(table, positions)
        if options.output.only:
            selected = only_columns(table, options, positions, options.folds.column)
        if as_trees:
            paths = write_as_trees(table, sides, directory, outputs, options, selected)
        else:
            if not selected:
                raise FoldError(f"{table.name} has no column besides its folds, so there is nothing to export.")
            extension = default_extension(table, options.output.format)
            paths = directory.declare(side.file_name(extension) for side in sides)
            writer = writer_type(paths[0], table, options.output.format)(table, selected, [], paths[0])
            write_as_tables(writer, paths, sides, outputs)
            finish_tables(directory, writer)
    return list(map(Path, paths)), table.log


def _refuse_split_files(table: Table, folds: list[FoldColumn]) -> None:
    for tie in shared_file_ties(table):
        if fault := split_tie(tie, folds):
            raise FoldError(
                f"In {table.name}, {fault.message} ({listing(fault.examples, 3, fault.count)}).\n"
                f"Make the folds again with {flag('path')}, which keeps the rows of one file together."
            )


def _own_numbers(folds: list[FoldColumn]) -> list[int] | None:
    """Return the numbers of the folds, if there is one fold column and they are distinct."""
    if len(folds) > 1 or not isinstance(folds[0], Folds) or not all(map(str.isdecimal, folds[0].ids)):
        return None
    numbers = list(map(int, folds[0].ids))
    return numbers if len(set(numbers)) == len(numbers) else None


def _chosen(folds: list[FoldColumn], wanted: int | None) -> list[tuple[int, Split]]:
    """Return the splits to write, numbered 0, 1, 2..., or by the numbers that a single fold column gives them."""
    total = split_count(folds)
    own = _own_numbers(folds)
    numbered: Iterator[tuple[int, Split]] = zip(own or range(total), each_split(folds), strict=True)
    if wanted is None:
        refuse_too_many_splits(total, f"Choose one with {flag('split')}.")
        return list(numbered)
    for number, split in numbered:
        if number == wanted:
            return [(number, split)]
    known = listing(list(map(str, own))) if own else f"0 to {total - 1}"
    raise FoldError(f"{flag('split', wanted)} is not one of the {count(total, 'split')}: {known}.")
