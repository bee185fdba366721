"""The columns that say which rows train and which validate."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array, take, texts, to_arrow

ROLES = ("train", "valid", "unused")
TRAIN, VALID, UNUSED = range(3)
# Found only in other people's files, in a column of either kind:
ALWAYS_TRAINED = -1
NO_FOLD = -2
HELD_OUT = -3  # a test set, which no split trains or validates on


@dataclass(frozen=True)
class FoldColumn:
    """Fold numbers 0..k-1, which make k splits, or (when k is None) the roles of one split."""

    name: str
    values: Array
    k: int | None = None
    ids: list[str] = field(default_factory=list)  # how a file spells its folds, if not 0..k-1

    @classmethod
    def of_sides(cls, name: str, train: Array, valid: Array) -> FoldColumn:
        return cls(name, np.int8(UNUSED) - np.int8(UNUSED - TRAIN) * train - np.int8(UNUSED - VALID) * valid)

    def take(self, rows: Array) -> FoldColumn:
        return replace(self, values=self.values[rows])

    def __len__(self) -> int:
        return self.k or 1

    def fold_id(self, fold: int) -> str:
        return self.ids[fold] if self.ids else str(fold)

    def sides(self, fold: int) -> tuple[Array, Array]:
        """Masks of the training and the validation rows."""
        if self.k is None:
            return self.values == TRAIN, self.values == VALID
        valid = self.values == fold
        return ~valid & (self.values != HELD_OUT), valid

    def held_out(self) -> FoldColumn | None:
        """The split of a test set inside this column from all rows that are used, if there is one."""
        held = self.values == HELD_OUT
        if not held.any():
            return None
        return FoldColumn.of_sides(self.name, ~held if self.k else np.isin(self.values, (TRAIN, VALID)), held)

    def unnamed(self) -> FoldColumn:
        return replace(self, ids=[])

    def validated(self) -> Array:
        """For each row, the split of this column that validates it, or a negative number."""
        return self.values if self.k else (self.values == VALID).view(np.int8) - np.int8(1)

    def compact(self, rows: slice) -> pa.Array:
        """`cells`, in a byte or two a row."""
        values = to_arrow(self.values[rows])
        return values if self.k else pa.DictionaryArray.from_arrays(values, texts(ROLES))

    def cells(self, rows: slice | Array) -> pa.Array:
        values = self.values[rows]
        return to_arrow(values.astype(np.int64)) if self.k else take(texts(ROLES), values)


def each_split(columns: list[FoldColumn]) -> Iterator[tuple[str, FoldColumn, int]]:
    """The name, column and fold of every split."""
    for column in columns:
        for fold in range(len(column)):
            if column.k is None:
                yield column.name, column, fold
            else:
                prefix = f"{column.name}=" if len(columns) > 1 else ""
                yield prefix + column.fold_id(fold), column, fold


def fingerprint(columns: list[FoldColumn], held: Array | None = None) -> str:
    """A short hash of each row's folds and of the hold-out mask, in the order of the input."""
    digest = hashlib.sha256(b"" if held is None else np.packbits(held).tobytes())
    for column in columns:
        digest.update(column.values.astype("<i1" if len(column) < 128 else "<i4").tobytes())
    return digest.hexdigest()[:12]
