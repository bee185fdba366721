"""Writes a file for each part, or a train and a valid file for each split, into a directory."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from foldmaker.arrays import Array
from foldmaker.folds import Parts, Split
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.table import Source
from foldmaker.formats.write import write_masked
from foldmaker.messages import FoldError

MAX_SPLITS = 1000
FILES_A_PASS = 20  # Each is open, and has a mask.

Files = dict[str, Callable[[], Array]]  # Each file's name, and what makes the mask of its rows.


def files_of_splits(splits: Iterable[tuple[int, Split]], extension: str) -> Files:
    return {
        f"{side}_{number}{extension}": partial(_side, split, side)
        for number, split in splits
        for side in ("train", "valid")
    }


def files_of_parts(parts: Parts, extension: str) -> Files:
    return {name + extension: partial(parts.values.__eq__, part) for part, name in enumerate(parts.ids)}


def refuse_too_many_splits(total: int, cure: str) -> None:
    if total > MAX_SPLITS:
        raise FoldError(f"There are {total:,} splits, over the limit of {MAX_SPLITS:,}. {cure}")


def _side(split: Split, side: str) -> Array:
    mask: Array = getattr(split.sides(), side)
    return mask


def write_files(
    table: Source, columns: list[int], files: Files, outputs: Outputs, order: Array | None, format: str | None
) -> None:
    """`files` is by path. With an `order`, rows that are not in it are left out."""
    waiting = iter(files.items())
    while batch := list(islice(waiting, FILES_A_PASS)):
        write_masked(table, columns, [], {path: mask() for path, mask in batch}, outputs, order, format)
