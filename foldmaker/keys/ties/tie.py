"""A tie between rows, and the base class of the kinds of tie."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from foldmaker.options import KeyOptions
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, connected_components, first_rows, renumber, smallest_int
from foldmaker.values.column import Column


@dataclass(frozen=True)
class Tie:
    """One reason for rows to stay together. Rows with the same code are tied; -1 is tied to nothing."""

    kind: str  # of the fault, if a split breaks it
    name: str
    codes: Array
    label: Callable[[int], str]  # names the set that a row is in
    noun: str  # With `whose`, this counts the sets: 3 "group"s "of 'patient'".
    whose: str

    def take(self, rows: Array) -> Tie:
        return replace(self, codes=self.codes[rows], label=lambda row: self.label(int(rows[row])))


@dataclass(frozen=True)
class TieInputs:
    """What a `TieKind` may use to make its ties."""

    columns: dict[int, Column]  # by position, among them its own
    ids: Column | None
    compared: Callable[[], list[int]]  # gives the positions of the columns that hold data
    as_stored: bool  # whether codes must sort as the stored values do
    is_partial: bool  # whether another table holds more of the rows


class TieKind(ABC):
    """Makes the ties that one option asks for, if that option is given."""

    option: ClassVar[str]
    unchecked: ClassVar[str | None] = None  # what a verdict lists as not checked without the option, if anything

    def __init__(self, table: Table, options: KeyOptions) -> None:
        self.table = table
        self.options = options
        self.positions: list[int] = []  # the columns to load for it

    @abstractmethod
    def ties(self, inputs: TieInputs) -> list[Tie]: ...

    @classmethod
    @abstractmethod
    def promise(cls, options: KeyOptions) -> str:
        """Return what a verdict lists as checked."""


def components(members: Array, sets: Array, size: int) -> Array:
    """Number `size` things so that those which share a set, however indirectly, have one number."""
    first_members = members[first_rows(sets, int(sets.max(initial=-1)) + 1)[sets]]
    return connected_components(members, first_members, size)


def merged_codes(ties: list[Array]) -> Array:
    """Return each row's group, numbered by first appearance. Ties link transitively, and an untied row is alone."""
    codes = ties[0]
    size = int(codes.max()) + 1
    untied = codes < 0
    if untied.any():
        codes = np.where(untied, np.cumsum(untied) + (size - 1), codes)
        size += int(untied.sum())
    for tie in ties[1:]:
        tied = tie >= 0
        codes = components(codes[tied], tie[tied], size).astype(smallest_int(size))[codes]
    return renumber(codes, size)[0]
