"""Writes CSV: a CSV table's records as they are, any other table's values as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
from foldmaker.formats.spelling import as_text
from foldmaker.formats.streams import STDIO, FileName, packer
from foldmaker.formats.table import Source
from foldmaker.formats.writer import Sink, Writer
from foldmaker.messages import FoldError, quote
from foldmaker.work import in_threads

_SEPARATORS = {".tsv": "\t", ".tab": "\t", ".psv": "|"}


class CsvWriter(Writer):
    batch_bytes = 2 << 20

    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.pack = packer(path)
        self.sep = _SEPARATORS.get(FileName.of(path).format.lower(), ",")
        self.encoding = None
        if isinstance(table, CsvTable):
            self.sep = table.dialect.sep
            self.encoding = table.encoding

    @classmethod
    def prepare_to_shuffle(cls, table: Source, columns: Sequence[int]) -> None:
        if isinstance(table, CsvTable) and list(columns) == list(range(table.dialect.fields)):
            table.preload()

    def loading_code(self) -> list[str]:
        table = self.table
        imports = []
        arguments = [repr(self.path)]
        if self.path == STDIO:
            imports = ["import sys"]
            arguments = ["sys.stdin.buffer"]
        elif FileName.of(self.path).packing.lower() == ".zst":  # pandas would need another package for it.
            imports = ["import pyarrow"]
            arguments = [f"pyarrow.input_stream({self.path!r}, 'zstd')"]
        if self.sep != ",":
            arguments.append(f"sep={self.sep!r}")
        if isinstance(table, CsvTable):
            if table.decimal_comma:
                arguments.append("decimal=','")
            if table.dialect.header is None:
                arguments.append("header=None")
            if table.encoding:
                arguments.append(f"encoding={table.encoding!r}")
            elif not table.is_utf8:
                arguments.append("encoding_errors='backslashreplace'")
        return [*imports, f"df = pd.read_csv({', '.join(arguments)})"]

    def label_of(self, folds: FoldColumn) -> str | int:
        if isinstance(self.table, CsvTable) and self.table.dialect.header is None:
            return len(self.columns) + [column.name for column in self.folds].index(folds.name)
        return folds.name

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
    def open(self, file: Any, rows: int) -> Iterator[Sink]:
        file.write(self._packed(self._header()))
        yield Sink(self._encode, file.writelines)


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
