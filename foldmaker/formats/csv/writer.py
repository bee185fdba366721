"""Writes CSV: a CSV table's records as they are, any other table's values as text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import (
    combine,
    first_rows,
    nullify,
    pieces,
    take,
    text,
    texts,
    to_arrow,
    to_numpy,
    to_offsets,
    whole,
)
from foldmaker.folds import FoldColumn
from foldmaker.formats.csv.blocks import LINE_ENDS, as_lines
from foldmaker.formats.csv.scan import cut
from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.shuffle import numbered, size_of
from foldmaker.formats.streams import FileName, packer
from foldmaker.formats.table import Source
from foldmaker.messages import FoldError, quote
from foldmaker.work import in_threads


def separator(table: Source, path: str) -> str:
    named = {".tsv": "\t", ".tab": "\t", ".psv": "|"}.get(FileName.of(path).format.lower(), ",")
    return table.dialect.sep if isinstance(table, CsvTable) else named


class CsvWriter:
    least = 2 << 20

    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        self.table, self.columns, self.folds = table, columns, folds
        self.sep, self.pack = separator(table, path), packer(path)
        self.encoding = table.encoding if isinstance(table, CsvTable) else None

    def batches(self) -> Iterator[pa.Table]:
        """Lines, as `as_lines` holds them, and their folds, in input order."""
        if isinstance(self.table, CsvTable):
            lines = self.table.lines(self.columns)
        else:
            lines = in_threads(self._format, _in_slices(self.table.batches(self.columns)))
        for rows, batch in numbered(lines):
            arrays = [*batch.columns, *(to_arrow(column.values[rows]) for column in self.folds)]
            yield pa.Table.from_arrays(arrays, [""] * len(arrays))

    def _format(self, batch: pa.Table) -> pa.Table:
        cells, floats = {}, dict[pa.DataType, dict[int, pa.Array]]()
        for position, column in enumerate(map(whole, batch.columns)):
            if b"ARROW:extension:name" in (batch.field(position).metadata or ()):  # such as a pandas Period
                raise _cannot_hold(
                    batch.field(position).name, batch.field(position).metadata[b"ARROW:extension:name"].decode()
                )
            if pa.types.is_floating(column.type):  # formatted together, so that wide tables take few calls
                floats.setdefault(column.type, {})[position] = column
            else:
                cells[position] = self._cells(batch.field(position).name, column)
        for group in floats.values():
            cells.update(zip(group, pieces(self._cells("", pa.concat_arrays(group.values())), len(group)), strict=True))
        ordered = (cells[position] for position in range(len(cells)))
        bodies = pc.binary_join_element_wise(*ordered, text(self.sep), null_handling="replace")
        return as_lines(bodies, np.zeros(len(batch), np.int8))

    def _cells(self, name: str, array: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(array.type):
            return self._cells(name, array.dictionary).take(array.indices)
        try:
            cells = as_text(array)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise _cannot_hold(name, array.type) from None
        if pa.types.is_temporal(array.type) and (to_offsets(cells)[0] == ord("<")).any():  # <value out of range>
            raise _cannot_hold(name, f"{array.type}, with a value out of range")
        return cells if pa.types.is_primitive(array.type) else _quoted(cells, self.sep)

    def _finish(self, batch: pa.RecordBatch) -> memoryview:
        """Add the folds and the line end. Rows have few distinct endings, so only those are formatted."""
        (data, offsets), count = to_offsets(batch.column(0)), len(batch)
        line_ends, tails, *folds = map(to_numpy, batch.columns[1:])
        starts, ends = offsets[:-1], offsets[1:] - tails
        if len(self.columns) == 1 and not folds:  # an empty line would not be read as a row
            lines = pc.replace_substring_regex(cut(data, starts, ends).view(pa.binary()), r"^[ \t]*$", r'"\0"')
            data, offsets = to_offsets(lines)
            starts, ends = offsets[:-1], offsets[1:]
        codes = reduce(combine, folds, line_ends)
        first = np.minimum(first_rows(codes, int(codes.max()) + 1), count - 1)
        cells = [
            replace(c, values=values).cells(first).cast(pa.string())
            for c, values in zip(self.folds, folds, strict=True)
        ]
        stamps = pc.binary_join_element_wise(text(""), *cells, text(self.sep))
        endings, bounds = to_offsets(
            pc.binary_join_element_wise(stamps, take(texts(LINE_ENDS), line_ends[first]), text(""))
        )
        # With the endings put after the data, one gather lays each row and its ending side by side.
        low, high = offsets[0], offsets[-1]
        starts, ends = np.append(starts, bounds[:-1] + high) - low, np.append(ends, bounds[1:] + high) - low
        picks = np.empty(2 * count, np.int32)
        picks[::2], picks[1::2] = np.arange(count), count + codes.astype(np.int32)
        data, offsets = to_offsets(cut(np.concatenate([data[low:high], endings]), starts, ends, picks))
        return data[: offsets[-1]].data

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

    def _packed(self, data: bytes | memoryview) -> Any:
        try:
            return self.pack(bytes(data).decode().encode(self.encoding) if self.encoding else data)
        except UnicodeError:
            raise FoldError(f"The name of the fold column does not fit --encoding {self.encoding}.") from None

    def _encode(self, batch: pa.Table) -> list[Any]:
        return [self._packed(self._finish(part)) for part in batch.to_batches() if len(part)]

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[tuple[Callable[[pa.Table], Any], Callable[[Any], None]]]:
        file.write(self._packed(self._header()))
        yield self._encode, file.writelines


def _in_slices(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Formatting makes several copies, so it takes a few megabytes at a time."""
    for batch in batches:
        step = max(len(batch) * (6 << 20) // max(size_of(batch), 1), 1)
        yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _cannot_hold(name: str, kind: object) -> FoldError:
    return FoldError(
        f"CSV cannot hold the column {quote(name)}, of type {quote(kind)}.\n"
        "Write Parquet instead, or choose other columns with --only."
    )


def as_text(array: pa.Array) -> pa.Array:
    """Values as pandas reads them back: 1.0 stays a float, and True a boolean."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name in ("pandas.period", "pandas.interval"):  # Only pandas knows how to spell them.
            spelled = kind.to_pandas_dtype().__from_arrow__(array).astype(str)
            return nullify(texts(map(str, spelled)), to_numpy(array.is_null()))
        if kind.extension_name != "arrow.json":
            raise pa.ArrowNotImplementedError
        return as_text(array.storage)
    if pa.types.is_fixed_size_binary(kind) and not pa.types.is_decimal(kind):
        raise pa.ArrowNotImplementedError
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
        bare[bare] = ~to_numpy(pc.match_substring(take(cells, np.flatnonzero(bare)), "e"))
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
