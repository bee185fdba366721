"""Repeated k-fold: several columns, each from a draw of its own."""

from __future__ import annotations

from foldmaker.folds import FoldColumn, Folds
from foldmaker.keys import Keys
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.kfold import has_few_groups, note_few_groups, note_large_group
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import USUAL, Scheme, refuse_too_many
from foldmaker.util.arrays import renumber
from foldmaker.util.messages import Log, count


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
        note_large_group(keys, k, log)
        note_few_groups(keys, k, log)
        if keys.groups is not None and not has_few_groups(keys, k) and _has_equal_repeats(columns):
            log.notes.append("Some repeats are the same split: the seed has no effect on so few groups.")
        return columns

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{count(len(columns), 'repeat')} of {self.options.k:,} folds"


def _has_equal_repeats(columns: list[FoldColumn]) -> bool:
    """Folds are numbered by first appearance, since other numbers do not make another split."""
    distinct = {renumber(column.values, len(column))[0].tobytes() for column in columns}
    return len(distinct) < len(columns)
