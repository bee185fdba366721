"""Writes CSV: a CSV table's records as they are, any other table's values as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from foldmaker.arrays import texts, to_arrow
from foldmaker.folds import FoldColumn
from foldmaker.formats.csv.formatting import formatted
from foldmaker.formats.csv.quoting import quoted_where_needed
from foldmaker.formats.csv.stamping import stamped
from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.shuffle import numbered
from foldmaker.formats.streams import STDIO, FileName, packer
from foldmaker.formats.table import Source
from foldmaker.formats.writer import Sink, Writer
from foldmaker.messages import FoldError, flag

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
            # Reading while the folds are made saves 7% on "make tall.csv".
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
            lines = formatted(self.table.batches(self.columns), self.sep)
        for rows, batch in numbered(lines):
            folds = [to_arrow(column.values[rows]) for column in self.folds]
            arrays = [*batch.columns, *folds]
            yield pa.Table.from_arrays(arrays, [""] * len(arrays))

    def _header(self) -> bytes:
        sep = self.sep.encode()
        fold_names = self._spelled([column.name for column in self.folds])
        if not isinstance(self.table, CsvTable):
            names = self._spelled([self.table.names[column] for column in self.columns])
            return sep.join(names + fold_names) + b"\n"
        dialect = self.table.dialect
        if dialect.header is None:
            return dialect.bom
        names = [dialect.header[column] for column in self.columns]
        if dialect.row_names and self.columns[0] == 0:  # R's row names have no field in the header.
            del names[0]
        return dialect.bom + sep.join(names + fold_names) + dialect.line_end

    def _spelled(self, names: Sequence[str]) -> list[bytes]:
        cells = quoted_where_needed(texts(names), self.sep)
        return [cell.encode() for cell in cells.to_pylist()]

    def _packed(self, data: bytes | memoryview) -> Any:
        """UTF-8 in the output's encoding and compression."""
        if self.encoding:
            try:
                data = bytes(data).decode().encode(self.encoding)
            except UnicodeError:
                option = flag("encoding", self.encoding)
                raise FoldError(f"The name of the fold column does not fit {option}.") from None
        return self.pack(data)

    def _finish(self, batch: pa.RecordBatch) -> memoryview:
        return stamped(batch, self.folds, self.sep, is_one_column=len(self.columns) == 1)

    def _encode(self, batch: pa.Table) -> list[Any]:
        return [self._packed(self._finish(part)) for part in batch.to_batches() if len(part)]

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[Sink]:
        file.write(self._packed(self._header()))
        yield Sink(self._encode, file.writelines)
