"""The columns that say which rows train and which validate. They are `Folds`, `Roles` or `Parts`."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, first_rows, take, texts, to_arrow

ROLES = ("train", "valid", "unused")
TRAIN, VALID, UNUSED = range(3)
ALWAYS_TRAINED = -1
NO_FOLD = -2
HELD_OUT = -3  # a test set, which no split trains or validates on
USUAL_PARTS = {2: ["train", "test"], 3: ["train", "valid", "test"]}

_ROLE_WORDS = {
    "train": "train|training|trn",
    "valid": "val|valid|validation|dev|eval",
    "test": "test|testing|tst",
    "holdout": "h[eo]ld[-_ ]?out",
    "unused": "unused",
}
_VARIANT = r"(?:public|private)?[-_ ]?(?:{})(?:[-_ ]\w+|\d+|[a-c])?"  # test_b, dev2, PublicTest


def role_of(word: str, variants: bool = False) -> str | None:
    """Return the role that a side's name stands for, such as valid for dev, or None."""
    form = _VARIANT if variants else "{}"
    return next((role for role, words in _ROLE_WORDS.items() if re.fullmatch(form.format(words), word, re.I)), None)


class Sides(NamedTuple):
    """The masks of one split."""

    train: Array
    valid: Array


@dataclass(frozen=True)
class FoldColumn(ABC):
    """A value for each row, which together make one or more splits."""

    name: str
    values: Array

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of splits."""

    @abstractmethod
    def sides(self, split: int) -> Sides: ...

    @abstractmethod
    def split_name(self, split: int, is_alone: bool) -> str:
        """Return what a report calls a split. `is_alone` says that the table has no other fold column."""

    @abstractmethod
    def validated(self) -> Array:
        """Return the split of this column that validates each row, or a negative number."""

    @abstractmethod
    def used(self) -> Array:
        """Return a mask of the rows that some split trains or validates on."""

    @abstractmethod
    def has_empty_side(self) -> bool: ...

    @abstractmethod
    def cells(self, rows: slice | Array) -> pa.Array:
        """Return the values as a table stores them."""

    @abstractmethod
    def compact(self, rows: slice) -> pa.Array:
        """Return `cells` in a byte or two a row."""

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])

    def test_split(self) -> Roles | None:
        """Return the split between the column's test set and all rows that are used, or None if it has none."""
        if self.values.min(initial=0) > HELD_OUT:
            return None
        return Roles.of_sides(self.name, self.used(), self.values == HELD_OUT)

    def boundaries(self, in_time: bool) -> list[FoldColumn]:
        """Return the splits across which nothing may leak. With `in_time`, those whose train side must come first."""
        test = self.test_split()
        return [self] if test is None else [self, test]


@dataclass(frozen=True)
class Folds(FoldColumn):
    """The numbers 0..k-1. Split f validates on fold f, and trains on the others."""

    k: int
    ids: list[str] = field(default_factory=list)  # how a file spells its folds, if they were read from one

    def __len__(self) -> int:
        return self.k

    def sides(self, split: int) -> Sides:
        valid = self.values == split
        train = self.used()
        train ^= valid  # Every valid row is a used one.
        return Sides(train, valid)

    def fold_id(self, fold: int) -> str:
        return self.ids[fold] if self.ids else str(fold)

    def split_name(self, split: int, is_alone: bool) -> str:
        return self.fold_id(split) if is_alone else f"{self.name}={self.fold_id(split)}"

    def validated(self) -> Array:
        return self.values

    def used(self) -> Array:
        return np.asarray(self.values != HELD_OUT)

    def has_empty_side(self) -> bool:
        return self.k < 2 or first_rows(self.values, self.k).max() == len(self.values)

    def cells(self, rows: slice | Array) -> pa.Array:
        return to_arrow(self.values[rows].astype(np.int64))

    def compact(self, rows: slice) -> pa.Array:
        return to_arrow(self.values[rows])


@dataclass(frozen=True)
class Roles(FoldColumn):
    """One split, in which each row trains, validates or is unused."""

    @classmethod
    def of_sides(cls, name: str, train: Array, valid: Array) -> Roles:
        roles = np.full(len(train), UNUSED, np.int8)
        roles[train] = TRAIN
        roles[valid] = VALID
        return cls(name, roles)

    @classmethod
    def of_valid(cls, name: str, valid: Array) -> Roles:
        """Build a split in which all other rows train. A mask is already roles: False is TRAIN and True is VALID."""
        return cls(name, valid.view(np.int8))

    def __len__(self) -> int:
        return 1

    def sides(self, split: int = 0) -> Sides:
        return Sides(self.values == TRAIN, self.values == VALID)

    def split_name(self, split: int, is_alone: bool) -> str:
        return self.name

    def validated(self) -> Array:
        return (self.values == VALID).view(np.int8) - np.int8(1)  # 0 where valid, and -1 elsewhere

    def used(self) -> Array:
        train, valid = self.sides()
        return np.asarray(train | valid)

    def has_empty_side(self) -> bool:
        train, valid = self.sides()
        return not (train.any() and valid.any())

    def cells(self, rows: slice | Array) -> pa.Array:
        return take(texts(ROLES), self.values[rows])

    def compact(self, rows: slice) -> pa.Array:
        return pa.DictionaryArray.from_arrays(to_arrow(self.values[rows]), texts(ROLES))


@dataclass(frozen=True)
class Parts(Folds):
    """Parts of any sizes, such as train, valid and test, which `ids` names. A row in none of them is HELD_OUT."""

    def sides(self, split: int) -> Sides:
        return Sides((self.values >= 0) & (self.values < split), self.values == split)

    def boundaries(self, in_time: bool) -> list[FoldColumn]:
        """Return a split of each part against those before it."""
        return [Roles.of_sides(self.ids[part], *self.sides(part)) for part in range(1, self.k)]

    def cells(self, rows: slice | Array) -> pa.Array:
        return take(texts([*self.ids, ROLES[UNUSED]]), self._codes(rows))

    def compact(self, rows: slice) -> pa.Array:
        return pa.DictionaryArray.from_arrays(to_arrow(self._codes(rows)), texts([*self.ids, ROLES[UNUSED]]))

    def _codes(self, rows: slice | Array) -> Array:
        values = self.values[rows]
        return np.where(values < 0, self.k, values).astype(values.dtype)


@dataclass(frozen=True)
class RolesOfParts(Roles):
    """One split, read from parts of which some have names that tell no role, such as calib. Those are `UNUSED`."""

    parts: Parts

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], parts=self.parts.take(rows))

    def boundaries(self, in_time: bool) -> list[FoldColumn]:
        """Return a split for each part. In time, a part without a role is only known to follow train."""
        if not in_time:
            return self.parts.boundaries(in_time)
        roleless = (self.values == UNUSED) & (self.parts.values >= 0)
        return [*super().boundaries(in_time), Roles.of_sides(self.name, self.values == TRAIN, roleless)]


class Split(NamedTuple):
    """One split of a fold column. Its masks are made only when asked for."""

    name: str
    column: FoldColumn
    number: int

    def sides(self) -> Sides:
        return self.column.sides(self.number)


def each_split(columns: list[FoldColumn]) -> Iterator[Split]:
    for column in columns:
        for number in range(len(column)):
            yield Split(column.split_name(number, is_alone=len(columns) == 1), column, number)


def split_count(columns: list[FoldColumn]) -> int:
    return sum(map(len, columns))


def fingerprint(columns: list[FoldColumn], held: Array | None = None) -> str:
    """Return a short hash of each row's folds and of the hold-out mask, in the order of the input."""
    digest = hashlib.sha256()
    if held is not None:
        digest.update(np.packbits(held).tobytes())
    for column in columns:
        width = "<i1" if len(column) < 128 else "<i4"
        digest.update(column.values.astype(width).tobytes())
    return digest.hexdigest()[:12]
