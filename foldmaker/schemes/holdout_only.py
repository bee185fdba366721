"""A hold-out and no folds."""

from __future__ import annotations

from typing import ClassVar

from foldmaker.folds import FoldColumn
from foldmaker.keys import Keys
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import USUAL, Scheme
from foldmaker.util.messages import Log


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
