"""Writes CSV: a CSV table's records as they are, any other table's values as text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array, combine, first_rows, take, text, texts, to_arrow, to_numpy, to_offsets, whole
from ..folds import FoldColumn
from ..messages import FoldError, quote
from ..work import in_threads
from .base import Source
from .csv import CsvTable
from .shuffle import numbered
from .streams import FileName


def separator(table: Source, path: str) -> str:
    named = {".tsv": "\t", ".tab": "\t", ".psv": "|"}.get(FileName.of(path).format.lower(), ",")
    return table.dialect.sep if isinstance(table, CsvTable) else named


class CsvWriter:
    least = 2 << 20  # bytes worth writing at a time

    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        self.table, self.columns, self.folds = table, columns, folds
        self.sep = separator(table, path)
        self.encoding = table.encoding if isinstance(table, CsvTable) else None

    def batches(self) -> Iterator[pa.Table]:
        """Finished lines, in input order."""
        if isinstance(self.table, CsvTable):
            return self.table.lines(self.columns, self._finish)
        return in_threads(self._format, numbered(self.table.batches(self.columns)))

    def _format(self, item: tuple[slice, pa.Table]) -> pa.Table:
        rows, batch = item
        cells = [self._cells(name, whole(column)) for name, column in zip(batch.column_names, batch, strict=True)]
        bodies = pc.binary_join_element_wise(*cells, text(self.sep), null_handling="replace")
        return self._finish(bodies, np.zeros(len(batch), np.int8), rows)

    def _cells(self, name: str, array: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(array.type):
            return self._cells(name, array.dictionary).take(array.indices)
        try:
            cells = as_text(array)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise FoldError(
                f"CSV cannot hold the column {quote(name)}, of type {quote(array.type)}.\n"
                "Write Parquet instead, or choose other columns with --only."
            ) from None
        return cells if pa.types.is_primitive(array.type) else _quoted(cells, self.sep)

    def _finish(self, bodies: pa.Array, line_ends: Array, rows: slice) -> pa.Table:
        """Add the folds and the line end. Rows have few distinct endings, so only those are formatted."""
        if len(self.columns) == 1 and not self.folds:  # an empty line would not be read as a row
            bodies = pc.replace_substring_regex(bodies.view(pa.binary()), r"^[ \t]*$", r'"\0"').view(pa.string())
        codes = line_ends
        for column in self.folds:
            codes = combine(codes, column.values[rows])
        first = np.minimum(first_rows(codes, int(codes.max()) + 1), len(codes) - 1)
        cells = [column.cells(first + rows.start).cast(pa.string()) for column in self.folds]
        stamps = pc.binary_join_element_wise(text(""), *cells, text(self.sep))
        endings = pc.binary_join_element_wise(stamps, take(texts(["\n", "\r", "\r\n"]), line_ends[first]), text(""))
        lines = pc.binary_join_element_wise(bodies, take(endings, codes), text(""))
        return pa.Table.from_arrays([lines.view(pa.binary())], ["line"])

    def _header(self) -> bytes:
        def spelled(names: Sequence[str]) -> list[bytes]:
            return [name.encode() for name in _quoted(texts(names), self.sep).to_pylist()]

        sep, added = self.sep.encode(), spelled([column.name for column in self.folds])
        if not isinstance(self.table, CsvTable):
            return sep.join(spelled([self.table.names[column] for column in self.columns]) + added) + b"\n"
        dialect = self.table.dialect
        if dialect.header is None:
            return dialect.bom
        names = [dialect.header[column] for column in self.columns]
        if dialect.row_names and self.columns[0] == 0:
            del names[0]
        return dialect.bom + sep.join(names + added) + dialect.line_end

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[Callable[[pa.Table], None]]:
        def put(data: Any) -> None:
            try:
                file.write(bytes(data).decode().encode(self.encoding) if self.encoding else data)
            except UnicodeError:
                raise FoldError(f"The name of the fold column does not fit --encoding {self.encoding}.") from None

        def write(batch: pa.Table) -> None:
            for lines in batch.column(0).chunks:
                data, offsets = to_offsets(lines)
                put(data[offsets[0] : offsets[-1]].data)

        put(self._header())
        yield write


def as_text(array: pa.Array) -> pa.Array:
    """Values as pandas reads them back: 1.0 stays a float, and True a boolean."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name != "arrow.json":
            raise pa.ArrowNotImplementedError
        return as_text(array.storage)
    if pa.types.is_boolean(kind):
        return texts(["False", "True"]).take(array.cast(pa.int8()))
    if pa.types.is_duration(kind):
        return pc.binary_join_element_wise(array.cast(pa.int64()).cast(pa.string()), text(kind.unit), text(""))
    if not pa.types.is_floating(kind):
        return array.cast(pa.string())
    array = array.cast(pa.float32()) if kind == pa.float16() else array
    cells, values = array.cast(pa.string()), to_numpy(array, np.nan)
    bare = (values == np.trunc(values)) & np.isfinite(values)
    if bare.any():
        bare &= ~to_numpy(pc.match_substring(cells, "e"), False)
        cells = pc.binary_join_element_wise(cells, take(texts(["", ".0"]), bare.view(np.int8)), text(""))
    return cells


def _quoted(cells: pa.Array, sep: str) -> pa.Array:
    data, offsets = to_offsets(cells)
    data = data[offsets[0] : offsets[-1]]
    special = (data == ord(sep)) | (data == ord('"')) | (data == ord("\n")) | (data == ord("\r"))
    needs = (np.diff(offsets) == 0) & to_numpy(cells.is_valid())  # "" tells empty text from null
    needs[np.searchsorted(offsets, np.flatnonzero(special) + offsets[0], "right") - 1] = True
    if not needs.any():
        return cells
    marks = texts(["", '"']).take(to_arrow(needs.view(np.int8)))
    return pc.binary_join_element_wise(marks, pc.replace_substring(cells, '"', '""'), marks, text(""))
