"""Leave P out: every choice of P rows, or of P groups, validates once."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from foldmaker.folds import FoldColumn, Folds, Roles
from foldmaker.keys import Keys
from foldmaker.options import Options
from foldmaker.options.groups import TARGETS
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import USUAL, Scheme, refuse_too_many
from foldmaker.util.arrays import Array, lookup, renumber, scatter
from foldmaker.util.messages import FoldError, Log, count, flag


class LeaveOut(Scheme):
    chosen_by = ("leave_out",)
    noun = "splits that leave out every choice in turn"
    balances_classes = False

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.size = options.scheme.leave_out or 1
        # Leaving one out is k-fold with a fold for each unit.
        self.names_column = self.size == 1
        self.makes_one_column = self.size == 1

    def accepts(self) -> frozenset[str]:
        accepted = (USUAL | {"no_shuffle"}) - {"k"}
        if not self.names_column:
            accepted -= {"column"}
        if self.options.holdout is None:  # Only a hold-out leaves anything to balance.
            accepted -= set(TARGETS)
        return accepted

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        keys = allocator.keys
        splits = count_choices(keys, self.size)
        if self.makes_one_column:
            return [Folds(self.column, _shuffled_units(allocator), keys.units)]
        refuse_too_many("leave_out", splits, "In Python, fm.splits(frame, leave_out=P) yields them one by one.")
        masks = left_out(_shuffled_units(allocator), keys.units, self.size)
        return [Roles.of_valid(f"split_{number}", valid) for number, valid in enumerate(masks)]

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"Leave {count(self.size, keys.unit_noun)} out"


def _shuffled_units(allocator: Allocator) -> Array:
    """Return each row's unit, numbered by first appearance in the shuffled table."""
    keys = allocator.keys
    if keys.groups is None:
        return scatter(np.empty(keys.rows, np.int32), allocator.order)
    by_appearance = renumber(lookup(keys.groups, allocator.order), keys.units)[1]
    return lookup(np.argsort(by_appearance).astype(np.int32), keys.groups)


def count_choices(keys: Keys, size: int) -> int:
    if size >= keys.units:
        raise FoldError(
            f"{flag('leave_out', size)} of {count(keys.units, keys.unit_noun)} leaves nothing to train on. "
            "Leave out fewer."
        )
    return math.comb(keys.units, size)


def left_out(unit_of: Array, units: int, size: int) -> Iterator[Array]:
    """Yield the validation masks, in LeavePOut's order."""
    for chosen in combinations(range(units), size):
        is_out = np.zeros(units, bool)
        is_out[list(chosen)] = True
        yield is_out[unit_of]
