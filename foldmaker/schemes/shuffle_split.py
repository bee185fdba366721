"""Shuffle splits: each validates on its own random share of the rows."""

from collections.abc import Iterator

import numpy as np

from foldmaker.folds import TRAIN, FoldColumn, Roles
from foldmaker.keys import Keys
from foldmaker.schemes.allocator import SIDE_DRAW, Allocator
from foldmaker.schemes.pins import FREE, Pins
from foldmaker.schemes.scheme import USUAL, Scheme, refuse_too_many, share_of
from foldmaker.util.arrays import Array
from foldmaker.util.messages import Log, count

FEW_UNITS = 500  # Among so few, the balancer finds much the same best pick each time.


class ShuffleSplit(Scheme):
    chosen_by = ("shuffle_split",)
    noun = "shuffle splits"

    def accepts(self) -> frozenset[str]:
        return USUAL - {"column"}

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        refuse_too_many("k", self.options.k)
        size = share_of(allocator.keys, "shuffle_split", self.options.shuffle_split or 0)
        masks = shuffle_picks(allocator, size, self.options.k)
        return [Roles.of_valid(f"split_{number}", valid) for number, valid in enumerate(masks)]

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{count(len(columns), 'shuffle split')} of {self.options.shuffle_split:g}"


def shuffle_picks(allocator: Allocator, size: int, splits: int, *, exact: bool = False) -> Iterator[Array]:
    """Yield the validation mask of each split. Unless it is `exact`, the size may give a little for balance."""
    keys = allocator.keys
    if allocator.picks_directly or keys.units > FEW_UNITS:
        yield from (allocator.pick(size, draw, exact=exact) for draw in range(splits))
        return

    # Units that have validated more than their share are pinned to train, so that the splits differ.
    rng = allocator.rng(SIDE_DRAW)
    times_validated = np.zeros(keys.rows, np.int64)
    for draw in range(splits):
        # A fair share is draw * size / rows. Each unit's allowance rounds that up or down at random.
        rounding = rng.randint(keys.rows, size=keys.units, dtype=np.int64)
        if keys.groups is not None:
            rounding = rounding[keys.groups]
        is_over = times_validated * keys.rows > draw * size + rounding
        leaves_enough = 0 < is_over.sum() <= keys.rows - size
        pinned = np.where(is_over, TRAIN, FREE) if leaves_enough else None
        picked = allocator.pick(size, draw, pinned, exact=exact)
        times_validated[picked] += 1
        yield picked
