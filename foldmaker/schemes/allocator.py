"""Gives rows to k folds, or picks a share of them: directly where that is exact, and otherwise by the balancer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import RandomState

from foldmaker.folds import ALWAYS_TRAINED
from foldmaker.keys import Keys
from foldmaker.schemes import direct
from foldmaker.util.arrays import Array, lookup, occurs, ranks, scatter, smallest_int
from foldmaker.util.messages import FoldError, count, flag
lazy from foldmaker.balance.balance import balance
lazy from foldmaker.balance.units import Units
lazy from foldmaker.schemes.counting import units_of

MAX_CELLS = 50_000_000  # This limits the balancer's table of parts by classes.
ONLY_TRAINS = -2  # A row with this pin is in no fold.
_FREE_ROWS = 2  # This many rows of each class and part are left to the balancer when the others are dealt.
_MANY_ROWS = 100  # Among so many of a class in a part, it does not matter whether its share is rounded up.
SIDE_DRAW = 1 << 31  # Draws from here on are never those of a repeat, so they serve a scheme's other choices.


def require_units(k: int, units: int, noun: str) -> None:
    if k > units:
        cure = f"Lower {flag('k')}." if units > 1 else f"Folds need at least 2 {noun}s, whatever k is."
        raise FoldError(f"Cannot make {k:,} folds from {count(units, noun)}: a fold would be empty.\n{cure}")


def balanced(units: Units, shares: Sequence[int], rng: RandomState, pinned: Array | None, **options: Any) -> Array:
    """Return each unit's part, from the balancer. `options` are passed on to it."""
    if len(shares) * len(units.totals) > MAX_CELLS:
        raise FoldError(
            f"{len(shares):,} folds times {len(units.totals) - 1:,} classes and labels is over the limit of "
            f"{MAX_CELLS:,}.\nUse fewer folds, or check that {flag('stratify')} is not an id."
        )
    return balance(units, shares, rng, pinned, **options)


def _slack(sizes: list[int], exact: bool) -> list[int]:
    """Return the rows by which each part may miss its size for a better balance of groups: 1% of it, or none."""
    return [0 if exact else size // 100 for size in sizes]


class Allocator:
    """Assigns rows to folds or parts. With no seed, it takes them in input order. Each `draw` is independent."""

    def __init__(self, keys: Keys, seed: int | None) -> None:
        self.keys = keys
        self.seed = seed
        self._target = keys.targets[0] if keys.targets else None
        self.folds_directly = len(keys.targets) <= 1 and not keys.labels and keys.groups is None
        self.picks_directly = self.folds_directly and not (self._target and self._target.is_number)
        if seed is None and keys.groups is not None:
            raise FoldError(
                f"{flag('no_shuffle', True)} cannot keep {keys.ties[0].name} together: that takes randomness.\n"
                "Leave it out."
            )
        if seed is None and not self.picks_directly:
            raise FoldError(
                f"{flag('no_shuffle', True)} can balance one column of classes with {flag('stratify')}, but not "
                f"numbers or several columns: that takes randomness.\nLeave it out; {flag('keep_order', True)} keeps "
                "the rows in input order."
            )

    def rng(self, draw: int) -> RandomState:
        if draw == 0:
            return RandomState(self.seed)  # scikit-learn and pandas use the bare seed too.
        return RandomState([self.seed or 0, draw])

    @cached_property
    def _shuffler(self) -> RandomState:
        """The one generator of all orders, as in ShuffleSplit. Its first order is that of `DataFrame.sample`."""
        return self.rng(0)

    @cached_property
    def order(self) -> Array:
        """The shuffled order, in which rows are dealt and written."""
        if self.seed is None:
            return np.arange(self.keys.rows)
        return direct.shuffled(self._shuffler, self.keys.rows)

    def folds(self, k: int, draw: int = 0, pinned: Array | None = None) -> Array:
        """Return each row's fold. `pinned` has the fold of each row that must keep one, and -1 elsewhere."""
        require_units(k, self.keys.units, self.keys.unit_noun)
        if pinned is not None and pinned.min() == ONLY_TRAINS:
            return self._folds_of_the_rest(k, draw, pinned)
        if not self.folds_directly or pinned is not None:
            return self._balanced([1] * k, draw, pinned, sized=False)
        order = direct.shuffled(self.rng(draw), self.keys.rows) if draw else self.order
        target = self._target
        if target is None:
            dealt = direct.plain(len(order), k)
        elif target.is_number:
            dealt = direct.by_number(lookup(target.codes, order), target.centred, k, self.rng(SIDE_DRAW + draw))
        else:
            dealt = direct.by_class(lookup(target.codes, order), target.strata()[1], k)
        return scatter(np.empty_like(dealt), order, dealt)

    def _folds_of_the_rest(self, k: int, draw: int, pinned: Array) -> Array:
        """Fold the rows that may validate as if they were a table of their own. The others always train."""
        groups = self.keys.groups
        only_trains = pinned == ONLY_TRAINS
        if groups is not None:
            only_trains = occurs(groups[only_trains], self.keys.units)[groups]
        rest = np.flatnonzero(~only_trains)
        if len(rest) < k:
            raise FoldError(f"The rows that only train leave {count(len(rest), 'row')} for {k:,} folds. Pin fewer.")
        own_pins = pinned[rest] if pinned.max() >= 0 else None
        folds = Allocator(self.keys.take(rest), self.seed).folds(k, draw, own_pins)
        return scatter(np.full(len(pinned), ALWAYS_TRAINED, folds.dtype), rest, folds)

    def parts(self, sizes: list[int], pinned: Array | None, *, train: int, exact: bool) -> Array:
        """Return each row's part. The parts have these numbers of rows, as near as groups and pins allow.

        A rare class goes to the part `train` first. Unless they are `exact`, the sizes may give a little for balance.
        """
        if self.picks_directly and pinned is None:
            pinned = self._mostly_dealt(sizes)
            if pinned.min() >= 0:
                return pinned
        return self._balanced(sizes, 0, pinned, sized=True, cover=True, train=train, slack=_slack(sizes, exact))

    def _mostly_dealt(self, sizes: list[int]) -> Array:
        """Deal each class to the parts by their sizes. Where the rounding matters, a few rows get -1 instead."""
        order = self.order
        totals = np.array([len(order)])
        if self._target is not None:
            order = order[np.argsort(lookup(self._target.codes, order), kind="stable")]
            totals = self._target.totals
        shares = np.outer(totals, sizes) // len(order)
        # Large classes leave nothing to the balancer, so SciPy is not imported.
        if shares[totals > 0].min() >= _MANY_ROWS:
            shares = direct.rounded_up(shares, totals, sizes)
        else:
            # A part must also keep room for a row of each class whose share of it is less than that.
            room = np.count_nonzero(shares[totals > 0] == 0, axis=0)
            shares = np.maximum(shares - _FREE_ROWS - room, 0)
        # In `order` each class is a run. It is cut into a piece for each part, and a last one that stays free.
        lengths = np.column_stack([shares, totals - shares.sum(1)])
        parts = np.array([*range(len(sizes)), -1], smallest_int(len(sizes)))
        dealt = np.repeat(np.tile(parts, len(totals)), lengths.ravel())
        return scatter(np.empty_like(dealt), order, dealt)

    def pick(self, size: int, draw: int = 0, pinned: Array | None = None, *, exact: bool = False) -> Array:
        """Return a mask of `size` rows, as near as groups allow. Call it with draws 0, 1, 2... in that order."""
        rows = self.keys.rows
        if not self.picks_directly or pinned is not None:
            sizes = [rows - size, size]
            return np.asarray(self._balanced(sizes, draw, pinned, sized=True, train=0, slack=_slack(sizes, exact)) == 1)
        order = self.order  # This is the generator's first order, so it is drawn before any other.
        if draw:
            order = direct.shuffled(self._shuffler, rows)
        if self.seed is None:
            order = order[::-1]  # train_test_split(shuffle=False) holds out the end.
        picked = np.zeros(rows, bool)
        if self._target is None:
            picked[order[:size]] = True
        else:
            classes = lookup(self._target.codes, order)
            picked[order[direct.pick_by_class(classes, self._target.strata()[1], size)]] = True
        return picked

    @cached_property
    def _units(self) -> Units:
        return units_of(self.keys, self.keys.groups)

    def _balanced(self, shares: list[int], draw: int, pinned: Array | None, **options: Any) -> Array:
        if pinned is None:
            unit_of = self.keys.groups
            parts = balanced(self._units, shares, self.rng(draw), None, **options)
        else:
            unit_of, unit_pins = self._with_pins_merged(pinned, len(shares))
            parts = balanced(units_of(self.keys, unit_of), shares, self.rng(draw), unit_pins, **options)
        return parts if unit_of is None else lookup(parts, unit_of)

    def _with_pins_merged(self, pinned: Array, parts: int) -> tuple[Array, Array]:
        """Return each row's unit and each unit's pin. All rows pinned to one part are one unit, since none can move."""
        groups = self.keys.groups
        if groups is not None:
            by_group = np.full(self.keys.units, -1, pinned.dtype)
            by_group[groups[pinned >= 0]] = pinned[pinned >= 0]
            pinned = by_group
        # The numbers below `parts` are those of the pinned units, and the free ones follow.
        numbers = pinned.astype(np.int32)
        free = np.flatnonzero(pinned < 0)
        numbers[free] = parts + np.arange(len(free))
        units, used = ranks(numbers)
        unit_of = units if groups is None else lookup(units, groups)
        return unit_of, np.where(used < parts, used, -1)
