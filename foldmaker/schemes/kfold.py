"""k-fold: each row validates once."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from foldmaker.folds import FoldColumn, Folds
from foldmaker.keys import Keys
from foldmaker.keys.ties.groups import large_note
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import USUAL, Scheme
from foldmaker.util.arrays import Array, tally
from foldmaker.util.messages import FoldError, Log, count, flag, listing, quote

UNEVEN = 1.1  # the ratio of two folds' sizes that deserves a note
SOLVED_EXACTLY = 8  # groups; see balance/exact.py, which cannot be imported without SciPy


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
            _judge_pinned_sizes(folds, k, log)
        note_large_group(allocator.keys, k, log)
        note_few_groups(allocator.keys, k, log)
        return [Folds(self.column, folds, k)]

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{len(columns[0]):,} folds"


def _judge_pinned_sizes(folds: Array, k: int, log: Log) -> None:
    sizes = tally(folds[folds >= 0], k)
    if not sizes.all():
        raise FoldError(f"The pins leave no rows for fold {sizes.argmin()}. Pin fewer rows, or lower {flag('k')}.")
    if sizes.max() > UNEVEN * (sizes.min() + 1):
        log.notes.append(f"With these pins, the folds have from {sizes.min():,} to {sizes.max():,} rows.")


def fits_in_a_fold(size: int, rows: int, k: int) -> bool:
    """Whether a group is no larger than a fold whose size is rounded up."""
    return (size - 1) * k < rows


def note_large_group(keys: Keys, k: int, log: Log) -> None:
    if keys.groups is None:
        return
    sizes = tally(keys.groups, keys.units)
    if fits_in_a_fold(int(sizes.max()), keys.rows, k):
        return
    row = int(np.argmax(keys.groups == sizes.argmax()))
    names = [f"{tie.name} {quote(tie.label(row))}" for tie in keys.ties if tie.codes[row] >= 0]
    note = large_note(listing(names), int(sizes.max()), keys.rows)
    if len(keys.ties) > 1:
        note += " Groups link transitively."
    log.notes.append(note)


def has_few_groups(keys: Keys, k: int) -> bool:
    return keys.groups is not None and keys.units <= max(SOLVED_EXACTLY, k)


def note_few_groups(keys: Keys, k: int, log: Log) -> None:
    if has_few_groups(keys, k):
        log.notes.append(
            f"With only {count(keys.units, 'group')}, the seed has little or no effect: "
            "it only picks among equally good splits."
        )
