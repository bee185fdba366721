"""A pandas frame as a table."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldmaker.folds import ROLES, FoldColumn, Folds
from foldmaker.formats.frames.frame import Frame
from foldmaker.table.names import distinct_names
from foldmaker.util.arrays import Array, lookup
from foldmaker.values.text import from_objects

# pyarrow raises one of these if it has no type for a column.
_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, TypeError, UnicodeError)


class PandasFrame(Frame):
    """A pandas frame. The levels of a non-default index are columns too, after the real ones."""

    def __init__(self, frame: Any) -> None:
        # Among columns with several levels, a plain name is padded, as in ("kfold", "").
        flat = [name[0] if isinstance(name, tuple) and not any(name[1:]) else name for name in frame.columns]
        index = frame.index
        counts_rows = index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))
        self._has_default_index = counts_rows and index.name is None
        # The levels get the names that they have in Parquet.
        levels = [
            f"__index_level_{level}__" if name is None or name in frame.columns else name
            for level, name in enumerate([] if self._has_default_index else index.names)
        ]
        super().__init__(frame, [*flat, *levels])
        self.index = list(range(len(flat), len(self.names)))
        self.is_index_leftover = index.names == [None] and index.dtype.kind in "iu"

    def _values(self, position: int) -> Any:
        level = position - self.frame.shape[1]
        return self.frame.iloc[:, position] if level < 0 else self.frame.index.get_level_values(level)

    def _part(self, real: list[int]) -> Any:
        return self.frame if real == list(range(self.frame.shape[1])) else self.frame.iloc[:, real]

    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        values = _plain(self._values(position))
        if rows is not None:
            values = values.take(rows)
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.array.to_timestamp()
        elif _is_binned(values):
            values = _with_named_bins(values)
        try:
            return pa.array(values, from_pandas=values.dtype.kind != "f")
        except _CONVERSION_ERRORS:
            return from_objects(values, values.isna())

    def _stored(self, columns: Sequence[int]) -> pa.Table:
        real = [position for position in columns if position not in self.index]
        part = self._part(real).copy(deep=False)
        if not part.columns.is_unique:
            part = part.set_axis(distinct_names([self.names[position] for position in real]), axis=1)
        storable = {place: self._storable(self.names[at], part.iloc[:, place]) for place, at in enumerate(real)}
        for place, values in storable.items():
            if values is not None:
                part.isetitem(place, values)
        levels = [self._values(position) for position in self.index]
        converted = [self._storable(self.names[at], level) for at, level in zip(self.index, levels, strict=True)]
        if any(level is not None for level in converted):
            arrays = [old if new is None else new for old, new in zip(levels, converted, strict=True)]
            part.index = pd.MultiIndex.from_arrays(arrays, names=self.frame.index.names)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The DataFrame has (column names of mixed type|non-str index name)")
            table = pa.Table.from_pandas(part, preserve_index=None if self._has_default_index else True)
        places = {position: place for place, position in enumerate([*real, *self.index])}
        return table.select([places[position] for position in columns])

    def _storable(self, name: str, values: Any) -> Any:
        """Convert values that `to_parquet` refuses. Return None if it takes them as they are."""
        if isinstance(values.dtype, pd.CategoricalDtype) and _is_binned(values):
            return _with_named_bins(values)
        dense = _plain(values)
        if dense.dtype.kind in "Oc" or dense.dtype == np.longdouble:
            try:
                pa.array(dense, from_pandas=True)
            except _CONVERSION_ERRORS:
                self._note_written_as_text(name)
                return from_objects(dense, dense.isna()).to_numpy(zero_copy_only=False)
        return None if dense is values else dense.array

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        real = [position for position in columns if position not in self.index]
        part = self._part(real)
        if rows is None:
            part = part.copy(deep=False)  # Either side copies when it is written to.
        else:
            part = part.take(rows)
        if not folds:
            return part
        roles = pd.Series(ROLES).array

        def cells(column: FoldColumn) -> Any:
            values = column.values if rows is None else lookup(column.values, rows)
            return values.astype(np.int64) if isinstance(column, Folds) else roles.take(values)

        padding = [""] * (part.columns.nlevels - 1)
        names = [(column.name, *padding) if padding else column.name for column in folds]
        added = pd.DataFrame(dict(zip(names, map(cells, folds), strict=True)), index=part.index, copy=False)
        result = pd.concat([part, added], axis=1)
        result.columns.names = part.columns.names
        result.attrs = part.attrs
        return result

    def with_index_reset(self, part: Any) -> Any:
        if self._has_default_index:
            part.index = pd.RangeIndex(len(part))
        return part


def _plain(values: Any) -> Any:
    """Return dense values in this machine's byte order, which is all that Arrow takes."""
    if isinstance(values.dtype, pd.SparseDtype):
        return values.astype(values.dtype.subtype) if isinstance(values, pd.Index) else values.sparse.to_dense()
    if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
        return values.astype(values.dtype.newbyteorder("="))
    return values


def _is_binned(values: Any) -> bool:
    """Return whether these are intervals, or categories of intervals or periods, as `pd.cut` makes."""
    return isinstance(getattr(values.dtype, "categories", values).dtype, pd.IntervalDtype | pd.PeriodDtype)


def _with_named_bins(values: Any) -> Any:
    return values.astype("category").array.rename_categories(str)
