"""The `cv=` object for scikit-learn, LightGBM and XGBoost."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array, to_numpy, whole
from ..assign.schemes import leave_out_count, left_out
from ..folds import each_split
from ..keys import KeyReader
from ..keys.fold_columns import load_folds
from ..keys.values import read_columns
from ..messages import FoldError, quote
from ..options import GROUPS, Options, flag
from ..tables.frames import Frame, as_frame, is_frame

_CURE = "Build X and y from the frame that has the folds, after make_folds, which shuffles the rows."


class Splits:
    """A frame's splits as integer positions. It can be used any number of times; see `splits`."""

    def __init__(self, frame: Any, options: Options) -> None:
        table, self._leave_out = as_frame(frame), options.leave_out
        self._frame = table.snapshot()
        unused = [name for name in (("column",) if self._leave_out else GROUPS) if name in options.given]
        if unused:
            raise FoldError(
                f"{flag(unused[0])} would do nothing {'with' if self._leave_out else 'without'} --leave-out."
            )
        if self._leave_out:
            reader = KeyReader(table, options)
            keys = reader.keys(reader.load())
            self._units = np.arange(keys.rows) if keys.groups is None else keys.groups
            self.n_splits = leave_out_count(keys.units, self._leave_out, "row" if keys.groups is None else "group")
        else:
            self._folds = load_folds(table, options)[1]
            self.n_splits = sum(map(len, self._folds))
        self.log = table.log

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        if self._leave_out:
            sides = ((~out, out) for out in left_out(self._units, int(self._units.max()) + 1, self._leave_out))
        else:
            sides = (column.sides(fold) for _, column, fold in each_split(self._folds))
        return ((np.flatnonzero(train), np.flatnonzero(valid)) for train, valid in sides)

    def __len__(self) -> int:
        return self.n_splits

    def __repr__(self) -> str:
        return f"Splits(n_splits={self.n_splits}, rows={len(self._frame)})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Training and validation positions. `groups` is ignored: the folds already keep them whole."""
        table = as_frame(self._frame)
        for name, data in (("X", X), ("y", y)):
            if data is not None:
                _require_same_rows(table, name, data)
        return iter(self)


def _require_same_rows(table: Frame, name: str, data: Any) -> None:
    rows = data.shape[0] if hasattr(data, "shape") else len(data)
    if rows != len(table):
        raise FoldError(f"{name} has {rows:,} rows, but the folds are for {len(table):,}.\n{_CURE}")
    data = data.to_frame() if hasattr(data, "to_frame") and getattr(data, "name", None) is not None else data
    moved = _moved_column(table, as_frame(data)) if is_frame(data) else _moved_array(table, data)
    if moved is not None:
        raise FoldError(f"{name} holds the values of the column {quote(moved)} in another order.\n{_CURE}")


def _moved_column(table: Frame, other: Frame) -> str | None:
    for theirs, name in enumerate(other.names):
        if len(ours := table.exactly(name)) != 1:
            continue
        if table.read(ours)[0].equals(other.read([theirs])[0]):
            continue
        left, right = (read_columns(t, at)[0].as_values().in_order() for t, at in ((table, ours), (other, [theirs])))
        same_values = len(left.values) == len(right.values) and left.names() == right.names()
        if same_values and (left.codes != right.codes).any() and (np.sort(left.codes) == np.sort(right.codes)).all():
            return name
    return None


def _moved_array(table: Frame, data: Any) -> str | None:
    """An array has no names, but a column of many fractions is known by its values alone."""
    if not isinstance(data, np.ndarray) or data.ndim != 2 or data.dtype != np.float64:
        return None
    telling = [
        at for at in range(min(data.shape[1], 50)) if len(np.unique(np.modf(np.nan_to_num(data[:200, at]))[0])) > 5
    ]
    if not telling:
        return None
    values, moved = data[:, telling[0]], None
    for position, name in enumerate(table.names):
        [stored] = table.read([position])
        if stored.type == pa.float64() and pc.max(stored).as_py() == np.nanmax(values):
            ours = to_numpy(whole(stored), np.nan)
            if np.array_equal(ours, values, equal_nan=True):
                return None
            moved = name if np.array_equal(np.sort(ours), np.sort(values), equal_nan=True) else moved
    return moved
