"""Parts such as train, valid and test, which are balanced together or else follow each other in time."""

from typing import Any, ClassVar

import numpy as np

from foldmaker.folds import HELD_OUT, USUAL_PARTS, FoldColumn, Parts, role_of
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.ties.registry import TIES
from foldmaker.keys.times import Times
from foldmaker.options import Options
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.forward import Past, times_of
from foldmaker.schemes.pins import Pins, note_top_up, pinned_places
from foldmaker.schemes.scheme import USUAL, Scheme
from foldmaker.schemes.sizes import Sizes, note_if_shares, read_sizes, rows_of
from foldmaker.util.arrays import Array, bincount
from foldmaker.util.messages import FoldError, Log, count, flag, listing, quote
from foldmaker.values.column import Column

_ROLES_IN_TIME = ("train", "valid", "test", "holdout")


class InParts(Scheme):
    chosen_by: ClassVar[tuple[str, ...]] = ("sizes",)
    noun = "parts"
    picks_shares = True
    names_column = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.sizes = self._read_sizes()
        self.names = list(self.sizes)
        if "column" not in self.given:
            self.column = "split"

    def _read_sizes(self) -> Sizes:
        return read_sizes(self.options.sizes)

    def accepts(self) -> frozenset[str]:
        return (USUAL | {"pin"}) - {"k", "holdout"}

    def pins(self, reader: KeyReader, columns: dict[int, Column], keys: Keys) -> Pins:
        if not self.options.pin:
            return Pins()
        sides = {name: place for place, name in enumerate(self.names)}
        return Pins(folds=pinned_places(self.options.pin, sides, reader, keys))

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        keys = allocator.keys
        if keys.units < len(self.names):
            raise FoldError(f"Cannot make {len(self.names)} parts from {count(keys.units, keys.unit_noun)}.")
        wanted = rows_of(self.sizes, keys.rows)
        note_if_shares(self.sizes, wanted, log)
        roles = [role_of(name, variants=True) for name in self.names]
        train = roles.index("train") if "train" in roles else wanted.index(max(wanted))
        parts = allocator.parts(wanted, pins.folds, train=train, exact=None in self.sizes.values())
        self._check_sizes(parts, wanted, "pins hold" if keys.groups is None else "groups stay whole", log)
        if pins.folds is not None:
            for place, name in enumerate(self.names):
                note_top_up(f"The part {quote(name)}", pins.folds == place, parts == place, "sizes", log)
        return [Parts(self.column, parts, len(self.names), self.names)]

    def _check_sizes(self, parts: Array, wanted: list[int], reason: str, log: Log) -> None:
        found = bincount(parts, len(wanted)).tolist()
        if 0 in found:
            empty = self.names[found.index(0)]
            raise FoldError(f"The part {quote(empty)} would be empty, since {reason}. Change {flag('sizes')}.")
        if found != wanted:
            actual, asked = ("/".join(f"{size:,}" for size in sizes) for sizes in (found, wanted))
            log.notes.append(f"The parts have {actual} rows, not {asked}, since {reason}.")

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{len(self.names)} parts ({listing(self.names)})"


class PartsInTime(InParts):
    chosen_by: ClassVar[tuple[str, ...]] = ("sizes", "time")
    noun = "parts that time alone decides"
    keeps_order = True

    def accepts(self) -> frozenset[str]:
        return frozenset({"column", *TIES})

    def _read_sizes(self) -> Sizes:
        sizes = super()._read_sizes()
        roles = [role_of(name, variants=True) for name in sizes]
        ranks = [_ROLES_IN_TIME.index(role) for role in roles if role in _ROLES_IN_TIME]
        if ranks != sorted(ranks) or ("train" in roles and roles[0] != "train"):
            raise FoldError(
                f"With {flag('time')}, the parts follow each other as they are listed, so this would train or tune on "
                f"the future.\nIn {flag('sizes')}, put train first, and valid before test."
            )
        return sizes

    def _starts(self, times: Times) -> list[Any]:
        """Return the first time of each part but the first."""
        places = np.cumsum(rows_of(self.sizes, len(times.values)))[:-1]
        return list(np.partition(times.values, places)[places])

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        keys = allocator.keys
        times = times_of(keys)
        parts = np.zeros(keys.rows, np.int8)
        for start in self._starts(times):
            parts += times.values >= start  # A row's part is the number of starts that it has reached.
        if self.options.sizes is not None:
            wanted = rows_of(self.sizes, keys.rows)
            note_if_shares(self.sizes, wanted, log)
            self._check_sizes(parts, wanted, "equal times stay together", log)
        past = Past(keys)
        # Go from the last part back, so that a row which is left out rules out no earlier one.
        for part, name in reversed(list(enumerate(self.names))):
            own = parts == part
            if not own.any():
                raise FoldError(
                    f"The part {quote(name)} would be empty. {quote(times.name)} runs from "
                    f"{times.show(times.values.min())} to {times.show(times.values.max())}.\n"
                    f"Change {flag(self.chosen_by[0])}, or shorten any {flag('gap')}.{past.empty_train_advice()}"
                )
            if part:
                parts[(parts < part) & ~past.train_mask(own)] = HELD_OUT
        past.note_unused("a part", log)
        if unused := np.count_nonzero(parts == HELD_OUT):
            log.notes.append(f"Keeping the parts apart leaves {count(unused, 'row')} in none of them.")
        return [Parts(self.column, parts, len(self.names), self.names)]

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        times = times_of(keys)
        gap = f", gap {times.gap.text}" if times.gap else ""
        return f"{super().describe(keys, columns)} by {quote(times.name)}{gap}"


class PartsAtTimes(PartsInTime):
    chosen_by = ("at",)

    def _read_sizes(self) -> Sizes:
        names = USUAL_PARTS.get(len(self.options.at) + 1)
        if names is None:
            raise FoldError(f"{flag('at')} takes one time, for train and test, or two, for train, valid and test.")
        return dict.fromkeys(names)

    def _starts(self, times: Times) -> list[Any]:
        return [times.moment("at", moment) for moment in self.options.at]
