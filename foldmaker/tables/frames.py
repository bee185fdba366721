"""pandas, Polars and Arrow tables: read through Arrow, and handed back as the caller's own type."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, lookup, movable, take
from ..folds import ROLES, FoldColumn
from ..messages import FoldError
from ..work import in_threads
from .base import Source


class Frame(Source):
    def __init__(self, frame: Any, names: Sequence[object]) -> None:
        super().__init__("the frame")
        self.frame, self.names = frame, [str(name) for name in names]

    def __len__(self) -> int:
        return len(self.frame)

    @abstractmethod
    def _column(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray: ...

    @abstractmethod
    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        """A new frame of these columns and the folds, with the rows `rows`, or all."""

    def snapshot(self) -> Any:
        """The frame, in a form that later changes to the caller's object leave alone."""
        return self.select(range(len(self.names)), None)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        arrays = (self._column(position, rows) for position in columns)
        return [array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]) for array in arrays]

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return next(self.batches(columns)).schema

    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        yield pa.Table.from_arrays(self.read(columns), [self.names[column] for column in columns])


class ArrowFrame(Frame):
    def _column(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        column = self.frame.column(position)
        return column if rows is None else take(column.cast(movable(column.type)), rows)

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        from .pandas_metadata import extended

        part = self.frame.select(list(columns))
        if rows is not None:
            part = type(part).from_arrays([self._column(position, rows) for position in columns], schema=part.schema)
        cells = [column.cells(slice(None) if rows is None else rows) for column in folds]
        added = [pa.field(column.name, values.type) for column, values in zip(folds, cells, strict=True)]
        return type(part).from_arrays([*part.columns, *cells], schema=extended(part.schema, added, len(part)))


class PolarsFrame(Frame):
    def _column(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        series = self.frame.to_series(position)
        series = series.cast(str) if "Int128" in str(series.dtype) else series  # Arrow has no such type
        return (series if rows is None else series.gather(rows)).to_arrow()

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        import polars as pl

        part = self.frame[:, list(columns)]
        picked = slice(None) if rows is None else rows
        return part[picked].hstack([pl.Series(column.name, column.cells(picked)) for column in folds])


class PandasFrame(Frame):
    """Named index levels can be key columns too. They come after the real columns."""

    def __init__(self, frame: Any) -> None:
        self.levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        flat = [name[0] if isinstance(name, tuple) and not any(name[1:]) else name for name in frame.columns]
        super().__init__(frame, [*flat, *self.levels])
        self.index = list(range(len(flat), len(self.names)))

    def _column(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        level = position - self.frame.shape[1]
        values = self.frame.iloc[:, position] if level < 0 else self.frame.index.get_level_values(self.levels[level])
        values = values if rows is None else values.take(rows)
        values = values.sparse.to_dense() if hasattr(values, "sparse") else values
        if str(values.dtype).startswith("period"):
            values = values.array.to_timestamp()
        elif str(getattr(values.dtype, "categories", values).dtype).startswith(("interval", "period")):  # pd.cut
            values = values.astype("category").array.rename_categories(str)
        try:
            return pa.array(values, from_pandas=values.dtype.kind != "f")
        except (pa.ArrowException, OverflowError, TypeError):  # mixed objects compare as their text
            return pa.array(np.frompyfunc(str, 1, 1)(np.asarray(values, object)), mask=np.asarray(values.isna()))

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        import pandas as pd

        frame, real = self.frame, [column for column in columns if column not in self.index]
        part = frame if real == list(range(frame.shape[1])) else frame.iloc[:, real]
        # From pandas 3, a shallow copy is safe: either side copies when it is written to.
        part = part.copy(deep=pd.__version__ < "3") if rows is None else part.take(rows)
        index = frame.index
        if index.name is None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(frame))):
            part.index = pd.RangeIndex(len(part))

        def cells(column: FoldColumn) -> Any:
            values = column.values if rows is None else lookup(column.values, rows)
            return values.astype(np.int64) if column.k else roles.take(values)

        roles, blanks = pd.Series(ROLES).array, [""] * (part.columns.nlevels - 1)
        names = [(column.name, *blanks) if blanks else column.name for column in folds]
        added = dict(zip(names, (in_threads if len(part) > 50_000 else map)(cells, folds), strict=True))
        if not added:
            return part
        result = pd.concat([part, pd.DataFrame(added, index=part.index, copy=False)], axis=1)
        result.columns.names, result.attrs = part.columns.names, part.attrs
        return result


def library_of(value: Any) -> set[str]:
    """The packages that define a value's class and its bases, found without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def is_frame(value: Any) -> bool:
    is_native = library_of(value) & {"pandas", "polars"} and len(getattr(value, "shape", ())) == 2
    return bool(is_native) or isinstance(value, pa.Table | pa.RecordBatch)


def as_frame(frame: Any) -> Frame:
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return ArrowFrame(frame, frame.schema.names)
    if is_frame(frame):
        return PandasFrame(frame) if "pandas" in library_of(frame) else PolarsFrame(frame, frame.columns)
    cure = "For a file, use make_file." if isinstance(frame, str) or hasattr(frame, "__fspath__") else ""
    cure = "Call .collect() first." if hasattr(frame, "collect") else cure
    cure = "Of Dask frames, only make_folds takes one: call .compute() first." if hasattr(frame, "dask") else cure
    raise FoldError(f"Expected a pandas, Polars or Arrow table, not a {type(frame).__name__}. {cure}".strip())
