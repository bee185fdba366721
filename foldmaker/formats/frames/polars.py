"""A Polars DataFrame or LazyFrame as a table."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.formats.frames.frame import Frame
from foldmaker.util.arrays import Array
from foldmaker.values.text import from_objects

# How `explain` starts for a query that only reads a frame or files, and so always gives one order.
_PLAIN_READ = re.compile(r"DF \[|(Csv|Parquet|Ipc|NDJson) SCAN ")


class PolarsFrame(Frame):
    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        series = self.frame.to_series(position)
        if rows is not None:
            series = series.gather(rows)
        if series.dtype == pl.Object:  # Arrow would get the objects' addresses.
            return from_objects(series.to_list(), series.is_null())
        return series.cast(_without_int128(series.dtype, pl.String)).to_arrow()

    def _stored(self, columns: Sequence[int]) -> pa.Table:
        arrays = []
        for position in columns:
            series = self.frame.to_series(position)
            try:
                stored = series.cast(_without_int128(series.dtype, pl.Decimal(38, 0)))
            except pl.exceptions.PolarsError:  # more than 38 digits
                stored = None
            if stored is None or series.dtype == pl.Object:
                self._note_written_as_text(series.name)
                arrays.append(self._key(position, None))
            else:
                arrays.append(stored.to_arrow())
        return pa.Table.from_arrays(arrays, [self.names[position] for position in columns])

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        picked = slice(None) if rows is None else rows
        added = [pl.Series(column.name, column.cells(picked)) for column in folds]
        return self.frame[:, list(columns)][picked].hstack(added)


class LazyPolarsFrame(PolarsFrame):
    """The query runs once, and results are built on the rows of that run. Another run might order them otherwise."""

    def __init__(self, query: Any) -> None:
        frame = query.collect()
        super().__init__(frame, frame.columns)
        self._query = query

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        return super().select(columns, rows, folds).lazy()

    def note_unstable_order(self) -> None:
        if not _PLAIN_READ.match(self._query.explain(optimized=False)):
            self.log.notes.append(
                "These folds go by row position, and the LazyFrame may give its rows in another order when it runs "
                "again. Call .collect() first and keep that frame, or use the result of make_folds."
            )


def _without_int128(kind: Any, substitute: Any) -> Any:
    """Replace the 128-bit integers in a Polars type, since Arrow does not have them."""
    if isinstance(kind, pl.List):
        return pl.List(_without_int128(kind.inner, substitute))
    if isinstance(kind, pl.Array):
        return pl.Array(_without_int128(kind.inner, substitute), kind.size)
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _without_int128(field.dtype, substitute) for field in kind.fields})
    return substitute if str(kind) in ("Int128", "UInt128") else kind
