"""Writes CSV: a CSV table's records as they are, any other table's values as text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import FoldColumn, Parts
from foldmaker.formats.csv.formatting import as_records
from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.loading import NULLABLE_TYPES, bytes_code, has_long_integers
from foldmaker.formats.text.quoting import quoted_where_needed
from foldmaker.formats.text.raw_rows import LINE_ENDS
from foldmaker.formats.text.splicing import Inserts, combinations_of, spliced, substituted
from foldmaker.formats.text.syntax import ESCAPED, UNQUOTED, WHITESPACE, Syntax
from foldmaker.formats.text.writer import TextWriter
from foldmaker.formats.writer import Sink
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, take, text, texts
from foldmaker.util.batches import in_slices
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.util.streams import STDIO, FileName
from foldmaker.util.threads import in_threads

_SEPARATORS = {".tsv": "\t", ".tab": "\t", ".psv": "|"}
# The names of parts that pandas would take for values, or for missing.
_TYPED_NAMES = re.compile(r"\d.*|true|false|inf|infinity", re.IGNORECASE)
_MISSING_NAMES = {"NA", "NaN", "nan", "NULL", "null", "None"}


class CsvWriter(TextWriter):
    own_format = CsvTable

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.syntax = Syntax(_SEPARATORS.get(FileName.of(path).format.lower(), ","))
        if isinstance(table, CsvTable):
            self.syntax = table.dialect.syntax
        self.has_header = not isinstance(table, CsvTable) or table.dialect.header is not None

    def loading_code(self) -> list[str]:
        sep, quoting = self.syntax
        arguments = []
        if sep == WHITESPACE:
            arguments.append(r"sep=r'\s+'")
        elif self.syntax.width > 1:
            arguments += [f"sep={re.escape(sep)!r}", "engine='python'"]
        elif sep != ",":
            arguments.append(f"sep={sep!r}")
        if quoting == UNQUOTED:
            arguments.append("quoting=3")  # csv.QUOTE_NONE
        elif quoting == ESCAPED:
            arguments.append(r"escapechar='\\'")
        if self.table.decimal_comma:
            arguments.append("decimal=','")
        if not self.has_header:
            arguments.append("header=None")
        for column in self.folds:
            if isinstance(column, Parts) and any(map(_TYPED_NAMES.fullmatch, column.ids)):
                arguments.append(f"dtype={{{self.label_of(column)!r}: str}}")
            if isinstance(column, Parts) and _MISSING_NAMES.intersection(column.ids):
                arguments.append("keep_default_na=False, na_values=['']")
        if has_long_integers(self.table, self.columns):
            arguments.append(NULLABLE_TYPES)
        if self.encoding:
            arguments.append(f"encoding={self.encoding!r}")
        elif isinstance(self.table, CsvTable) and not self.table.is_utf8:
            arguments.append("encoding_errors='backslashreplace'")
        imports = []
        source = repr(self.path)
        # pandas needs a package for zstd.
        if self.path == STDIO or FileName.of(self.path).compression.lower() == ".zst":
            modules, data = bytes_code(self.path)
            imports = [f"import io, {modules}"]
            source = f"io.BytesIO({data})"
        return [*imports, f"df = pd.read_csv({', '.join([source, *arguments])})"]

    def label_of(self, folds: FoldColumn) -> str | int:
        if self.has_header:
            return folds.name
        return len(self.columns) + [column.name for column in self.folds].index(folds.name)

    def _formatted(self) -> Iterator[pa.Table]:
        batches = self.table.batches(self.columns, for_text=True)
        return in_threads(partial(as_records, sep=self.syntax.sep), in_slices(batches))

    def _header(self) -> bytes:
        sep = self.syntax.joiner.encode()
        fold_names = self._header_cells([column.name for column in self.folds])
        if not isinstance(self.table, CsvTable):
            names = self._header_cells([self.table.names[column] for column in self.columns])
            return sep.join(names + fold_names) + b"\n"
        dialect = self.table.dialect
        if dialect.header is None:
            return dialect.bom
        names = [dialect.header[column] for column in self.columns]
        if dialect.row_names and self.columns[0] == 0:  # R's row names have no field in the header.
            del names[0]
        return dialect.bom + sep.join(names + fold_names) + dialect.line_end

    def _header_cells(self, names: Sequence[str]) -> list[bytes]:
        cells = quoted_where_needed(texts(names), self.syntax.joiner).to_pylist()
        for name, cell in zip(names, cells, strict=True):
            if cell != name and self.syntax.quoting == UNQUOTED:
                raise FoldError(f"A file without quoting cannot hold the name {quote(name)}. Change {flag('column')}.")
        return [cell.encode() for cell in cells]

    def _add_folds(self, records: pa.Array, ends: Array, line_ends: Array, fold_values: list[Array]) -> memoryview:
        if len(self.columns) == 1 and not self.folds and self.syntax.quoting != UNQUOTED:
            # A blank line would not be read as a row.
            records, ends = substituted(records, ends, r"^[ \t]*$", r'"\0"')
        distinct = combinations_of(self.folds, fold_values, line_ends)
        cells = [column.cast(pa.string()) for column in distinct.cells]
        fold_text = pc.binary_join_element_wise(text(""), *cells, text(self.syntax.joiner))
        breaks = take(texts(LINE_ENDS), line_ends[distinct.examples])
        endings = pc.binary_join_element_wise(fold_text, breaks, text(""))
        return spliced(records, [ends], [Inserts(endings, distinct.codes)])

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        file.write(self._to_output(self._header()))
        yield Sink(self._encode, file.writelines)
