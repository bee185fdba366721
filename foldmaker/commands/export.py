"""`export`: a train file and a valid file for each split."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from foldmaker.folds import FoldColumn
from foldmaker.formats.naming import default_extension
from foldmaker.formats.opening import open_table
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.streams import STDIO
from foldmaker.formats.write import write_masked
from foldmaker.keys.fold_columns import load_folds
from foldmaker.messages import FoldError, Log, count, listing, printable, quoted
from foldmaker.options import Options

MAX_SPLITS = 1000
SPLITS_A_PASS = 10  # each holds two files open and two masks


def _numbered(folds: list[FoldColumn], options: Options) -> list[tuple[int, FoldColumn, int]]:
    """Splits are numbered 0, 1, 2..., except that a lone fold column's own numbers are kept."""
    own = len(folds) == 1 and bool(folds[0].ids) and all(map(str.isdecimal, folds[0].ids))
    own = own and len(set(map(int, folds[0].ids))) == len(folds[0])
    every = ((column, fold) for column in folds for fold in range(len(column)))
    splits = ((int(column.ids[fold]) if own else at, column, fold) for at, (column, fold) in enumerate(every))
    total = sum(map(len, folds))
    if options.split is None:
        if total > MAX_SPLITS:
            raise FoldError(f"There are {total:,} splits, over the limit of {MAX_SPLITS:,}. Choose one with --split N.")
        return list(splits)
    if chosen := list(islice((split for split in splits if split[0] == options.split), 1)):
        return chosen
    known = listing(folds[0].ids) if own else f"0 to {total - 1}"
    raise FoldError(f"--split {options.split} is not one of the {count(total, 'split')}: {known}.")


def export(source: Any, directory: Path, options: Options) -> tuple[list[Path], Log]:
    if str(directory) == STDIO or (directory.exists() and not directory.is_dir()):
        raise FoldError(f"-o/--output must be a directory, and {printable(str(directory))} is not one.")
    made = [folder for folder in (directory, *directory.parents) if not folder.exists()]
    try:
        with Outputs() as outputs, open_table(source, options.reading) as table:
            outputs.watch(table.files)
            positions, folds = load_folds(table, options)
            splits, kept = _numbered(folds, options), table.others(positions)
            if not kept:
                raise FoldError(f"{table.name} has no column besides its folds, so there is nothing to export.")
            extension = default_extension(table)
            paths = {n: [directory / f"{side}_{n}{extension}" for side in ("train", "valid")] for n, _, _ in splits}
            directory.mkdir(parents=True, exist_ok=True)
            written = [path for pair in paths.values() for path in pair]
            for path in written:
                outputs.declare(str(path))
            for start in range(0, len(splits), SPLITS_A_PASS):
                masks = {
                    str(path): mask
                    for number, column, fold in splits[start : start + SPLITS_A_PASS]
                    for path, mask in zip(paths[number], column.sides(fold), strict=True)
                }
                write_masked(table, kept, [], masks, outputs)
    except BaseException:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()
        raise
    stale = sorted(p.name for p in set(directory.iterdir()) - set(written) if re.match(r"(train|valid)_\d+\.", p.name))
    if stale and options.split is None:
        table.log.notes.append(f"{printable(str(directory))} also holds {quoted(stale, 4)}, not from this run.")
    return written, table.log
