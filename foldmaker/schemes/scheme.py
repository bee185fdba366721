"""The base class of the schemes, and the simplest of them: a hold-out with no folds."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, NamedTuple

from foldmaker.folds import FoldColumn, Roles
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.ties.registry import TIES
from foldmaker.options import Options, SchemeOptions
from foldmaker.options.groups import TARGETS
from foldmaker.schemes.allocator import Allocator, require_units
from foldmaker.schemes.pins import Pins, fold_sides, note_top_up, pinned_places
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, Log, count, flag, quote
from foldmaker.values.column import Column

MAX_COLUMNS = 1000
_FEW_GROUPS = 64  # Among more, two draws that give the same hold-out are too unlikely to look for.

# The options that only some schemes can honour, and what a scheme does that cannot.
_WHY_NOT = {
    **dict.fromkeys((option.name for option in SchemeOptions.declared()), "cannot be combined with another scheme"),
    **dict.fromkeys(TARGETS, "cannot be balanced"),
    **dict.fromkeys(TIES, "cannot also keep rows together"),
    "k": "are not counted by k",
    "seed": "have no randomness",
    "no_shuffle": "decide for themselves whether to shuffle",
    "window": "have no training window",
    "horizon": "have no horizon",
    "pin": "cannot take pins",
    "holdout": "cannot set a hold-out aside",
    "keep_order": "always keep the input order",
    "column": "write no fold column to name",
}
_WHY_NOT_UNSHUFFLED = {
    **dict.fromkeys((*TIES, "labels", "as_number", "pin"), "balancing those rows takes randomness"),
    "seed": "it leaves no randomness",
    "keep_order": "it already keeps the input order",
}
# Most schemes accept these options.
USUAL = frozenset({*TARGETS, *TIES, "k", "seed", "holdout", "keep_order", "column"})


class Predecessors(NamedTuple):
    """Inputs that a run's own outputs may replace."""

    folds: list[Path]
    holdout: list[Path]


class Scheme(ABC):
    """One kind of split. It says which options it accepts, assigns the rows, and describes itself."""

    chosen_by: ClassVar[tuple[str, ...]]  # the options that ask for it
    noun: str  # what its splits are called, as the subject of a sentence

    names_column = False  # whether it writes columns named after the `column` option
    makes_one_column = False  # whether that is one k-fold column
    keeps_order = False  # whether its rows are always written in input order
    sorts_as_stored = False  # whether it needs codes that sort as the stored values do
    balances_classes = True  # whether a class that some split lacks deserves a note
    deals_evenly = False  # whether free rows of one target are sure to reach every fold that they can

    def __init__(self, options: Options) -> None:
        self.options = options.scheme
        self.column = options.folds.column
        self.given = options.given

    @abstractmethod
    def accepts(self) -> frozenset[str]:
        """Return the options that it honours, of those in `_WHY_NOT`, besides the ones that choose it."""

    @abstractmethod
    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        """Return the columns to write, for the rows of `allocator.keys`."""

    @abstractmethod
    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        """Return the start of the summary, such as "5 folds"."""

    @property
    def seed(self) -> int | None:
        """The seed that the splits depend on."""
        if self.options.no_shuffle or "seed" not in self.accepts():
            return None
        return self.options.seed

    @property
    def shuffles(self) -> bool:
        """Whether a file's rows are written in another order than they came in."""
        return not (self.keeps_order or self.options.no_shuffle or "keep_order" in self.given)

    @property
    def picks_shares(self) -> bool:
        """Whether it picks a given number of rows, which for a target of numbers takes the balancer."""
        return self.options.holdout is not None or self.options.shuffle_split is not None

    def column_count(self) -> int:
        """Return how many fold columns it makes, as far as its options tell."""
        if self.names_column:
            return self.options.repeats or 1
        return self.options.k

    def defaults_used(self) -> list[str]:
        """Return the options whose default a report should state, since the splits depend on it."""
        names = ["k"] if "k" in self.accepts() else []
        if self.seed is not None:
            names.append("seed")
        return names

    def allocator(self, keys: Keys) -> Allocator:
        return Allocator(keys, None if self.options.no_shuffle else self.options.seed)

    def predecessors(self) -> Predecessors:
        return Predecessors([], [])

    def pins(self, reader: KeyReader, columns: dict[int, Column], keys: Keys) -> Pins:
        if not self.options.pin:
            return Pins()
        k = self.options.k if "k" in self.accepts() else 0
        require_units(k, keys.units, keys.unit_noun)
        sides = fold_sides(k, has_holdout=self.options.holdout is not None)
        return Pins.of_places(pinned_places(self.options.pin, sides, reader, keys), k)

    def hold_out(self, keys: Keys, pins: Pins, log: Log) -> Roles:
        """Return the split in which the held-out rows validate, and the rows to be folded train."""
        size = share_of(keys, "holdout", self.options.holdout or 0)
        allocator = self.allocator(keys)
        held = allocator.pick(size, pinned=pins.held)
        if not held.any():
            raise FoldError(f"{flag('holdout')} has no rows to take: every row already has a fold.")
        if pins.held is not None:
            note_other_size(held, size, f"{'pinned' if self.options.pin else 'earlier'} rows keep their side", log)
        elif keys.groups is not None:
            if keys.units <= _FEW_GROUPS and (held == allocator.pick(size, draw=1)).all():
                log.notes.append("The seed has little or no effect on the hold-out: few sets of groups fit its size.")
            note_other_size(held, size, "groups stay whole", log)
        if pins.held is not None and self.options.pin and self.options.extend is None:
            note_top_up("The hold-out", pins.held == 1, held, "holdout", log)
        return Roles.of_valid("holdout", held)

    def refuse_other_options(self) -> None:
        others = [name for name in self.given if name in _WHY_NOT and name not in self.chosen_by]
        if "replace" in self.given and "column" in others:  # It then names the earlier folds to drop.
            others.remove("column")
        for name in others:
            if name not in self.accepts():
                raise self._conflict(self.chosen_by[-1], name, f"{self.noun} {_WHY_NOT[name]}")
        holdout = self.options.holdout
        if not isinstance(holdout, float | None) and "time" not in self.given:
            raise FoldError(
                f"{flag('holdout')} must be a fraction between 0 and 1, such as 0.2, not {quote(holdout)}. "
                f"A span or a date needs {flag('time')}."
            )
        if self.options.no_shuffle:
            for name, reason in _WHY_NOT_UNSHUFFLED.items():
                if name in self.given:
                    raise self._conflict("no_shuffle", name, reason)

    def _conflict(self, first: str, second: str, reason: str) -> FoldError:
        names = [flag(name, True if self.given[name] is True else None) for name in (first, second)]
        return FoldError(f"{names[0]} cannot be used with {names[1]}: {reason}.\nDrop one of them.")


class HoldoutOnly(Scheme):
    chosen_by: ClassVar[tuple[str, ...]] = ("no_folds",)
    noun = "a hold-out and its rest"
    keeps_order = True

    def accepts(self) -> frozenset[str]:
        return (USUAL | {"no_shuffle", "pin"}) - {"k", "column"}

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        return []

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return "Hold-out only"


def share_of(keys: Keys, option: str, fraction: float) -> int:
    """Return the rows that a fraction asks for, rounded up as scikit-learn does."""
    size = math.ceil(fraction * keys.rows)
    if size >= keys.rows or keys.units < 2:
        whole = count(keys.rows, "row") if size >= keys.rows else "1 group"
        raise FoldError(f"{flag(option, fraction)} of {whole} leaves nothing to train on. Set less aside.")
    return size


def note_other_size(held: Array, size: int, reason: str, log: Log) -> None:
    rows = int(held.sum())
    if rows != size:
        log.notes.append(f"The hold-out has {count(rows, 'row')}, not {size:,}, since {reason}.")


def refuse_too_many(option: str, columns: int, advice: str = "") -> None:
    if columns > MAX_COLUMNS:
        number = f"{columns:,}" if columns < 10**30 else f"about 10^{int(math.log10(columns))}"
        raise FoldError(
            f"{flag(option)} would write {number} columns, over the limit of {MAX_COLUMNS:,}.\n"
            f"Ask for fewer splits. {advice}".strip()
        )
