"""Tables in memory: read through Arrow, and handed back as the caller's own type."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from foldmaker.arrays import Array, gather, plain
from foldmaker.folds import FoldColumn
from foldmaker.formats.table import Source
from foldmaker.messages import FoldError, quote


class Frame(Source):
    def __init__(self, frame: Any, names: Sequence[object]) -> None:
        super().__init__("the frame")
        self.frame = frame
        self.names = [str(name) for name in names]

    def __len__(self) -> int:
        return len(self.frame)

    @abstractmethod
    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        """A column in a form that compares as its values do. It may lose their type, so it is never written."""

    @abstractmethod
    def _stored(self, columns: Sequence[int]) -> pa.Table:
        """These columns as a file should store them."""

    @abstractmethod
    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        """A new frame of these columns and the folds, with the rows `rows`, or all."""

    def renumbered(self, part: Any) -> Any:
        """A frame from `select`, with its rows numbered afresh if their labels only count them."""
        return part

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        arrays = (self._key(position, rows) for position in columns)
        return [array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]) for array in arrays]

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return next(self.batches(columns)).schema

    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        if self._converted is None or self._converted[0] != list(columns):
            self._converted = (list(columns), self._stored(columns))
        yield self._converted[1]

    _converted: tuple[list[int], pa.Table] | None = None  # Writers ask several times.

    def _note_written_as_text(self, name: object) -> None:
        self.log.notes.append(f"The column {quote(name)} holds values that no file has a type for: wrote their text.")


def from_objects(values: Iterable[Any], missing: Iterable[bool]) -> pa.Array:
    """Python objects that Arrow has no one type for, as their text."""
    return pa.array([None if gone else str(value) for value, gone in zip(values, missing, strict=True)], pa.string())


class ArrowFrame(Frame):
    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        column = plain(self.frame.column(position))
        return column if rows is None else gather(column, rows)

    def _stored(self, columns: Sequence[int]) -> pa.Table:
        part = self.frame.select(list(columns))
        arrays = [plain(column) for column in part.columns]
        fields = [field.with_type(array.type) for field, array in zip(part.schema, arrays, strict=True)]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields, part.schema.metadata))

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        from foldmaker.formats.pandas_metadata import extended

        part = self.frame.select(list(columns))
        arrays = part.columns if rows is None else [gather(column, rows) for column in part.columns]
        cells = [column.cells(slice(None) if rows is None else rows) for column in folds]
        added = [pa.field(column.name, values.type) for column, values in zip(folds, cells, strict=True)]
        schema = extended(part.schema, added, None if rows is None else len(rows))
        return type(part).from_arrays([*arrays, *cells], schema=schema)


class PolarsFrame(Frame):
    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        import polars as pl

        series = self.frame.to_series(position)
        series = series if rows is None else series.gather(rows)
        if series.dtype == pl.Object:  # Arrow would get the objects' addresses.
            return from_objects(series.to_list(), series.is_null())
        return series.cast(_without_int128(series.dtype, pl.String)).to_arrow()

    def _stored(self, columns: Sequence[int]) -> pa.Table:
        import polars as pl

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
        import polars as pl

        picked = slice(None) if rows is None else rows
        added = [pl.Series(column.name, column.cells(picked)) for column in folds]
        return self.frame[:, list(columns)][picked].hstack(added)


def _without_int128(kind: Any, substitute: Any) -> Any:
    """A Polars type with another in place of its 128-bit integers, which Arrow does not have."""
    import polars as pl

    if isinstance(kind, pl.List):
        return pl.List(_without_int128(kind.inner, substitute))
    if isinstance(kind, pl.Array):
        return pl.Array(_without_int128(kind.inner, substitute), kind.size)
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _without_int128(field.dtype, substitute) for field in kind.fields})
    return substitute if str(kind) in ("Int128", "UInt128") else kind


def library_of(value: Any) -> set[str]:
    """The packages that define a value's class and its bases, found without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def is_frame(value: Any) -> bool:
    is_native = library_of(value) & {"pandas", "polars"} and len(getattr(value, "shape", ())) == 2
    return bool(is_native) or isinstance(value, pa.Table | pa.RecordBatch)


def as_frame(frame: Any) -> Frame:
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return ArrowFrame(frame, frame.schema.names)
    if is_frame(frame) and "pandas" in library_of(frame):
        from foldmaker.formats.frames.pandas import PandasFrame

        return PandasFrame(frame)
    if is_frame(frame):
        return PolarsFrame(frame, frame.columns)
    cure = "For a file, use make_file." if isinstance(frame, str) or hasattr(frame, "__fspath__") else ""
    cure = "Call .collect() first." if hasattr(frame, "collect") else cure
    cure = "Of Dask frames, only make_folds takes one: call .compute() first." if hasattr(frame, "dask") else cure
    raise FoldError(f"Expected a pandas, Polars or Arrow table, not a {type(frame).__name__}. {cure}".strip())
