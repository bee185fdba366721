"""`export`: a train file and a valid file for each split."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from foldmaker.folds import FoldColumn, Folds, Split, each_split, split_count
from foldmaker.formats.naming import default_extension
from foldmaker.formats.opening import open_table
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.write import write_masked
from foldmaker.keys.fold_columns import load_folds
from foldmaker.messages import FoldError, Log, count, flag, listing, printable, quoted
from foldmaker.options import Options

MAX_SPLITS = 1000
SPLITS_A_PASS = 10  # Each holds two files open, and two masks.


def export(source: Any, directory: Path, options: Options) -> tuple[list[Path], Log]:
    with Outputs() as outputs:
        outputs.make_directory(directory)
        with open_table(source, options.reading) as table:
            outputs.watch(table.files)
            positions, folds = load_folds(table, options.folds)
            kept = table.others(positions)
            if not kept:
                raise FoldError(f"{table.name} has no column besides its folds, so there is nothing to export.")
            extension = default_extension(table)
            files = {
                directory / f"{side}_{number}{extension}": (split, side)
                for number, split in _chosen(folds, options.folds.split)
                for side in ("train", "valid")
            }
            for path in files:
                outputs.declare(str(path))
            waiting = iter(files.items())
            while batch := list(islice(waiting, 2 * SPLITS_A_PASS)):
                masks = {str(path): getattr(split.sides(), side) for path, (split, side) in batch}
                write_masked(table, kept, [], masks, outputs)
    if options.folds.split is None:
        _note_stale(directory, list(files), table.log)
    return list(files), table.log


def _own_numbers(folds: list[FoldColumn]) -> list[int] | None:
    """The numbers of a lone column's folds, if it has distinct ones."""
    if len(folds) > 1 or not isinstance(folds[0], Folds) or not all(map(str.isdecimal, folds[0].ids)):
        return None
    numbers = list(map(int, folds[0].ids))
    return numbers if len(set(numbers)) == len(numbers) else None


def _chosen(folds: list[FoldColumn], wanted: int | None) -> list[tuple[int, Split]]:
    """The splits to write, numbered 0, 1, 2..., except that a lone fold column's own numbers are kept."""
    total = split_count(folds)
    own = _own_numbers(folds)
    numbered: Iterator[tuple[int, Split]] = zip(own or range(total), each_split(folds), strict=True)
    if wanted is None:
        if total > MAX_SPLITS:
            raise FoldError(
                f"There are {total:,} splits, over the limit of {MAX_SPLITS:,}. Choose one with {flag('split')}."
            )
        return list(numbered)
    for number, split in numbered:
        if number == wanted:
            return [(number, split)]
    known = listing(list(map(str, own))) if own else f"0 to {total - 1}"
    raise FoldError(f"{flag('split', wanted)} is not one of the {count(total, 'split')}: {known}.")


def _note_stale(directory: Path, written: list[Path], log: Log) -> None:
    others = set(directory.iterdir()) - set(written)
    stale = sorted(path.name for path in others if re.match(r"(train|valid)_\d+\.", path.name))
    if stale:
        log.notes.append(f"{printable(str(directory))} also holds {quoted(stale, 4)}, not from this run.")
