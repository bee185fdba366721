"""Parts such as train, valid and test, which are balanced together."""

from __future__ import annotations

from typing import ClassVar

from foldmaker.folds import FoldColumn, Parts, role_of
from foldmaker.keys import KeyReader, Keys
from foldmaker.options import Options
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins, note_top_up, pinned_places
from foldmaker.schemes.scheme import USUAL, Scheme
from foldmaker.schemes.sizes import Sizes, read_sizes, rows_of, tell_if_shares
from foldmaker.util.arrays import Array, tally
from foldmaker.util.messages import FoldError, Log, count, flag, listing, quote
from foldmaker.values.column import Column


class InParts(Scheme):
    chosen_by: ClassVar[tuple[str, ...]] = ("sizes",)
    noun = "parts"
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

    @property
    def picks_shares(self) -> bool:
        return True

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
        tell_if_shares(self.sizes, wanted, log)
        parts = allocator.parts(wanted, pins.folds, train=self._train(wanted), exact=None in self.sizes.values())
        self._note_other_sizes(parts, wanted, "pins hold" if keys.groups is None else "groups stay whole", log)
        if pins.folds is not None:
            for place, name in enumerate(self.names):
                note_top_up(f"The part {quote(name)}", pins.folds == place, parts == place, "sizes", log)
        return [Parts(self.column, parts, len(self.names), self.names)]

    def _train(self, rows: list[int]) -> int:
        """The place of the part that is named as the training part, or else of the largest."""
        roles = [role_of(name, variants=True) for name in self.names]
        return roles.index("train") if "train" in roles else rows.index(max(rows))

    def _note_other_sizes(self, parts: Array, wanted: list[int], reason: str, log: Log) -> None:
        found = tally(parts, len(wanted)).tolist()
        if 0 in found:
            empty = self.names[found.index(0)]
            raise FoldError(f"The part {quote(empty)} would be empty, since {reason}. Change {flag('sizes')}.")
        if found != wanted:
            actual, asked = ("/".join(f"{size:,}" for size in sizes) for sizes in (found, wanted))
            log.notes.append(f"The parts have {actual} rows, not {asked}, since {reason}.")

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return f"{len(self.names)} parts ({listing(self.names)})"
