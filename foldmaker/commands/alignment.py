"""Checks that an X or a y has its rows in the order of the frame that the folds came from."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy from pandas.util import hash_pandas_object

from foldmaker.formats.frames import as_frame, is_frame
from foldmaker.formats.frames.frame import Frame
from foldmaker.keys.bare import length_of
from foldmaker.table.columns import read_columns
from foldmaker.table.names import other_columns
from foldmaker.util.arrays import bincount, renumber, to_numpy, used_bytes
from foldmaker.util.messages import FoldError, quote
from foldmaker.values.zones import as_string

PICKLED_COLUMNS = 32  # A pickle has digests of this many columns. Rows that move show in the first few.
_ADVICE = "Build X and y from the frame that has the folds, after any sorting or shuffling."


class _Digest(NamedTuple):
    """Hashes of a column, from which no value can be read back."""

    values: bytes  # which values it holds and how often, in any order
    order: bytes  # which rows hold them

    def is_reordering_of(self, other: _Digest) -> bool:
        return self.values == other.values and self.order != other.order


def _digest(table: Frame, position: int) -> _Digest:
    [column] = read_columns(table, [position])
    if pa.types.is_floating(column.pool.type):  # X is often cast to float32, and is still the same column.
        coded = column.coded(column.pool.cast(pa.float32(), safe=False).cast(pa.float64()))
    else:
        coded = column.as_values().in_order()
    distinct = len(coded.values)
    values = hashlib.sha256(bincount(coded.codes.astype(np.int32) + 1, distinct + 1).tobytes())
    if pa.types.is_floating(coded.values.type):
        values.update(to_numpy(coded.values).tobytes())
    else:
        values.update(used_bytes(as_string(coded.values)).tobytes())
    codes = coded.codes
    if 2 * distinct <= len(codes):
        # Numbered by first appearance, classes that only swap names, as in 1 - y, have not moved.
        codes = renumber(codes, distinct)[0]
    return _Digest(values.digest(), hashlib.sha256(codes.astype(np.int32).tobytes()).digest())


def _labels_digest(data: Any) -> bytes | None:
    """Hash a pandas object's index. Return None for any other object."""
    if not hasattr(data, "iloc"):
        return None
    return hashlib.sha256(hash_pandas_object(data.index).to_numpy().tobytes()).digest()


class RowOrder:
    """The order of a frame's rows.

    Hashing every column would take longer than making the folds, so it keeps a copy of the frame and hashes
    a column only when asked. A pickle holds the hashes alone, since fitted searches are saved and shared.
    """

    def __init__(self, table: Frame) -> None:
        self.rows = len(table)
        self._table: Frame | None = as_frame(table.select(other_columns(table), None))
        self._digests: dict[str, _Digest] = {}
        self._labels: bytes | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._table is not None:
            for position in other_columns(self._table, self._table.media)[:PICKLED_COLUMNS]:
                self._own_digest(self._table.names[position])
        return {"rows": self.rows, "_table": None, "_digests": self._digests, "_labels": self._own_labels()}

    def __deepcopy__(self, _: Any) -> RowOrder:
        """Return the same object. Cloning a search copies its `cv`, but nothing here ever changes."""
        return self

    def _own_digest(self, name: str) -> _Digest | None:
        if name not in self._digests and self._table is not None:
            found = self._table.names.positions(name)
            if len(found) == 1:
                self._digests[name] = _digest(self._table, found[0])
        return self._digests.get(name)

    def _own_labels(self) -> bytes | None:
        if self._labels is None and self._table is not None:
            self._labels = _labels_digest(self._table.frame)
        return self._labels

    def require(self, x: Any, y: Any) -> None:
        """Raise unless X and y have the frame's length, and the columns that they share with it its order."""
        for name, data in (("X", x), ("y", y)):
            if data is None:
                continue
            if is_frame(data):
                data = as_frame(data).frame  # A LazyFrame has no length until it has run.
            rows = length_of(data)
            if rows != self.rows:
                raise FoldError(f"{name} has {rows:,} rows, but the folds are for {self.rows:,}.\n{_ADVICE}")
            moved = self._moved_column(data)
            if moved is not None and (name == "X" or self._claims_our_order(data)):
                raise FoldError(
                    f"{name} holds the values of the column {quote(moved)} in another order.\n{_ADVICE} "
                    "If you permuted it on purpose, pass list(splits) instead."
                )

    def _claims_our_order(self, y: Any) -> bool:
        """Return whether y has the frame's index. A stale y does, but a permutation test shuffles the index too."""
        labels = _labels_digest(y)
        return labels is not None and labels == self._own_labels()

    def _moved_column(self, data: Any) -> str | None:
        if hasattr(data, "to_frame") and getattr(data, "name", None) is not None:
            data = data.to_frame()
        if not is_frame(data):
            return None
        theirs = as_frame(data)
        for position in other_columns(theirs, [*theirs.index, *theirs.media]):
            name = theirs.names[position]
            if self._is_unchanged(theirs, position):
                continue
            own = self._own_digest(name)
            if own is not None and _digest(theirs, position).is_reordering_of(own):
                return name
        return None

    def _is_unchanged(self, theirs: Frame, position: int) -> bool:
        """Return whether a column equals the frame's own. That is usual, and far cheaper to see than to hash."""
        if self._table is None:
            return False
        ours = self._table.names.positions(theirs.names[position])
        return len(ours) == 1 and bool(self._table.read(ours)[0].equals(theirs.read([position])[0]))
