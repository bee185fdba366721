"""Chooses between the direct allocations and the balancer, for k folds or for one share of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import RandomState

from foldmaker.arrays import Array, lookup, ranks, scatter
from foldmaker.keys import Keys
from foldmaker.messages import FoldError, count
from foldmaker.schemes import direct as deal

if TYPE_CHECKING:
    from foldmaker.balance.units import Units

MAX_CELLS = 50_000_000
FEW = 500  # units


def require_units(k: int, units: int, noun: str) -> None:
    if k > units:
        raise FoldError(
            f"Cannot make {k:,} folds from {count(units, noun)}: a fold would be empty.\n"
            + ("Lower -k/--folds." if units > 1 else f"Folds need at least 2 {noun}s, whatever -k is.")
        )


def require_room(parts: int, units: Units) -> None:
    """The balancer holds a table of parts by classes."""
    if parts * len(units.totals) > MAX_CELLS:
        raise FoldError(
            f"{parts:,} folds times {len(units.totals) - 1:,} classes and labels is over the limit of "
            f"{MAX_CELLS:,}.\nUse fewer folds, or check that -y is not an id."
        )


class Dealer:
    """With no seed, rows are taken in input order."""

    def __init__(self, keys: Keys, seed: int | None) -> None:
        self.keys, self.seed = keys, seed
        self.noun = "row" if keys.groups is None else "group"
        self._units: Units | None = None
        self.target = keys.targets[0] if keys.targets else None
        self.is_simple = len(keys.targets) <= 1 and not keys.labels and keys.groups is None
        self._is_direct = self.is_simple and not (self.target and self.target.is_number)
        if seed is None and not self._is_direct:
            raise FoldError(
                "--no-shuffle can balance one column of classes with -y/--stratify, but not numbers or several "
                "columns: that takes randomness.\nDrop --no-shuffle; --keep-order keeps the rows in input order."
            )

    @cached_property
    def _first_draw(self) -> tuple[Array, RandomState]:
        rng = RandomState(self.seed)
        return np.arange(self.keys.rows) if self.seed is None else deal.shuffled(rng, self.keys.rows), rng

    @property
    def order(self) -> Array:
        """The shuffled order, in which rows are dealt and written."""
        return self._first_draw[0]

    def _rng(self, draw: int) -> RandomState:
        return RandomState([self.seed or 0, draw] if draw else self.seed)

    def _balanced(self, shares: list[int], draw: int, pinned: Array | None, sized: bool) -> Array:
        from foldmaker.balance.balance import balance
        from foldmaker.schemes.counting import units_of

        groups = self.keys.groups
        if pinned is not None:
            groups, pinned = self._with_pins_merged(pinned, len(shares))
            units = units_of(self.keys, groups)
        else:
            units = self._units = self._units or units_of(self.keys, groups)
        require_room(len(shares), units)
        parts = balance(units, shares, self._rng(draw), pinned, sized)
        return parts if groups is None else lookup(parts, groups)

    def _with_pins_merged(self, pinned: Array, parts: int) -> tuple[Array, Array]:
        """Each row's unit and each unit's pin, with all that is pinned to one part as one unit."""
        groups = self.keys.groups
        if groups is not None:
            by_group = np.full(self.keys.units, -1, pinned.dtype)
            by_group[groups[pinned >= 0]] = pinned[pinned >= 0]
            pinned = by_group
        units, free = pinned.astype(np.int32), np.flatnonzero(pinned < 0)
        units[free] = parts + np.arange(len(free))
        units, used = ranks(units)
        return units if groups is None else lookup(units, groups), np.where(used < parts, used, -1)

    def folds(self, k: int, repeat: int = 0, pinned: Array | None = None) -> Array:
        """Each row's fold. `pinned` has the fold of each row that must keep one, and -1 elsewhere."""
        require_units(k, self.keys.units, self.noun)
        if not self.is_simple or pinned is not None:
            return self._balanced([1] * k, repeat, pinned, sized=False)
        target = self.target
        order = deal.shuffled(self._rng(repeat), self.keys.rows) if repeat else self.order
        if target is None:
            dealt = deal.plain(len(order), k)
        elif target.is_number:
            dealt = deal.by_number(lookup(target.codes, order), target.centred, k, self._rng(repeat + (1 << 31)))
        else:
            dealt = deal.by_class(lookup(target.codes, order), target.strata()[1], k)
        return scatter(np.empty_like(dealt), order, dealt)

    def picks(self, size: int, splits: int) -> Iterator[Array]:
        """Masks for shuffle splits. Among few units the best pick is always the same, so the overused sit out."""
        keys, rng = self.keys, self._rng(1 << 31)
        used = np.zeros(keys.rows, np.int64) if keys.units <= FEW and not self._is_direct else None
        for draw in range(splits):
            pinned = None
            if used is not None:
                luck = rng.randint(keys.rows, size=keys.units, dtype=np.int64)
                overused = used * keys.rows > size * draw + (luck if keys.groups is None else luck[keys.groups])
                pinned = np.where(overused, 0, -1) if 0 < overused.sum() <= keys.rows - size else None
            yield (picked := self.pick(size, draw, pinned))
            used = used if used is None else used + picked

    def pick(self, size: int, draw: int = 0, pinned: Array | None = None) -> Array:
        """A mask of `size` rows, as near as groups allow. Draws 0, 1, 2... must come in order, as in ShuffleSplit."""
        rows, target = self.keys.rows, self.target
        if not self._is_direct or pinned is not None:
            return self._balanced([rows - size, size], draw, pinned, sized=True) == 1
        order = deal.shuffled(self._first_draw[1], rows) if draw else self.order
        order = order[::-1] if self.seed is None else order  # train_test_split(shuffle=False) holds out the end
        chosen = deal.pick_by_class(lookup(target.codes, order), target.strata()[1], size) if target else slice(size)
        picked = np.zeros(rows, bool)
        picked[order[chosen]] = True
        return picked
