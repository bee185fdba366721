"""k-fold, in which each row validates once, and repeated k-fold, which has a column for each draw."""

from typing import ClassVar

import numpy as np

from foldmaker.folds import FoldColumn, Folds
from foldmaker.keys import Keys
from foldmaker.keys.ties.groups import large_note
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import USUAL, Scheme, refuse_too_many
from foldmaker.util.arrays import bincount, renumber
from foldmaker.util.messages import FoldError, Log, count, flag, listing, quote

UNEVEN = 1.1  # A larger ratio between two folds' sizes gets a note.
SOLVED_EXACTLY = 8  # This repeats EXACT_UNITS of balance/exact.py, which cannot be imported without SciPy


class KFold(Scheme):
    chosen_by: ClassVar[tuple[str, ...]] = ()
    noun = "folds"
    names_column = True
    makes_one_column = True
    deals_evenly = True

    def accepts(self) -> frozenset[str]:
        return USUAL | {"no_shuffle", "pin"}

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        k = pins.k or self.options.k
        folds = allocator.folds(k, pinned=pins.folds)
        if self.options.pin:
            sizes = bincount(folds[folds >= 0], k)
            if not sizes.all():
                raise FoldError(
                    f"The pins leave no rows for fold {sizes.argmin()}. Pin fewer rows, or lower {flag('k')}."
                )
            if sizes.max() > UNEVEN * (sizes.min() + 1):
                log.notes.append(f"With these pins, the folds have from {sizes.min():,} to {sizes.max():,} rows.")
        columns: list[FoldColumn] = [Folds(self.column, folds, k)]
        _note_groups(allocator.keys, columns, log)
        return columns

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{len(columns[0]):,} folds"


def _note_groups(keys: Keys, columns: list[FoldColumn], log: Log) -> None:
    """Say so if a group is larger than a fold, or if the groups are too few for the seed to matter."""
    if keys.groups is None:
        return
    k = len(columns[0])
    note_large_group(keys, k, log)
    if keys.units <= max(SOLVED_EXACTLY, k):
        log.notes.append(
            f"With only {count(keys.units, 'group')}, the seed has little or no effect: "
            "it only picks among equally good splits."
        )
    # Folds are compared as numbered by first appearance, since other numbers do not make another split.
    elif len(columns) > 1 and len({renumber(column.values, k)[0].tobytes() for column in columns}) < len(columns):
        log.notes.append("Some repeats are the same split: the seed has no effect on so few groups.")


def fits_in_a_fold(size: int, rows: int, k: int) -> bool:
    """Return whether a group is no larger than a fold whose size is rounded up."""
    return (size - 1) * k < rows


def note_large_group(keys: Keys, k: int, log: Log) -> None:
    if keys.groups is None:
        return
    sizes = bincount(keys.groups, keys.units)
    if fits_in_a_fold(int(sizes.max()), keys.rows, k):
        return
    row = int(np.argmax(keys.groups == sizes.argmax()))
    names = [f"{tie.name} {quote(tie.label(row))}" for tie in keys.ties if tie.codes[row] >= 0]
    note = large_note(listing(names), int(sizes.max()), keys.rows)
    if len(keys.ties) > 1:
        note += " Groups link transitively."
    log.notes.append(note)


class Repeats(Scheme):
    chosen_by = ("repeats",)
    noun = "repeats"
    names_column = True
    deals_evenly = True

    def accepts(self) -> frozenset[str]:
        return USUAL | {"pin"}

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        keys = allocator.keys
        k = self.options.k
        repeats = self.options.repeats or 1
        refuse_too_many("repeats", repeats)
        columns: list[FoldColumn] = [
            Folds(f"{self.column}_{draw}", allocator.folds(k, draw, pins.folds), k) for draw in range(repeats)
        ]
        _note_groups(keys, columns, log)
        return columns

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{count(len(columns), 'repeat')} of {self.options.k:,} folds"
