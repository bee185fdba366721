"""A column as integer codes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, lookup, take, to_numpy
from foldmaker.values.zones import as_string


@dataclass(frozen=True)
class Coded:
    """For each row, its place among the distinct `values`, or -1 if it is missing."""

    codes: Array
    values: pa.Array

    def names(self, codes: Sequence[int] | Array | None = None) -> list[str]:
        """Return the values of these codes, or all values, as text."""
        values = self.values if codes is None else take(self.values, np.asarray(codes, np.int64))
        return list(as_string(values).to_pylist())

    def name_at(self, row: int) -> str:
        code = self.codes[row]
        return self.names([code])[0] if code >= 0 else ""

    def in_order(self) -> Coded:
        """Return the column with its values sorted. Only text can be out of order."""
        return self.in_order_of(self.values) if pa.types.is_string(self.values.type) else self

    def in_order_of(self, keys: pa.Array) -> Coded:
        """Return the column with its values sorted by a key for each."""
        order = pc.array_sort_indices(keys)
        places = np.full(len(order) + 1, -1, self.codes.dtype)
        places[to_numpy(order)] = np.arange(len(order))
        return Coded(lookup(places, self.codes), self.values.take(order))


def translated(table: Array, codes: Array) -> Array:
    """Return `table[codes]`, where the code -1 stays -1."""
    return lookup(np.append(table, table.dtype.type(-1)), codes)
