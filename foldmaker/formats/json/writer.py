"""Writes JSON Lines, or an array of records. A JSON table's records keep their bytes, and gain the folds' keys."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import FoldColumn
from foldmaker.formats.json.formatting import as_json, as_records
from foldmaker.formats.json.framing import Framing
from foldmaker.formats.json.members import BLANKS, OPEN
from foldmaker.formats.json.table import JsonTable
from foldmaker.formats.loading import bytes_code, has_long_integers
from foldmaker.formats.text.ranges import skip_bytes
from foldmaker.formats.text.raw_rows import LINE_ENDS
from foldmaker.formats.text.splicing import Inserts, combinations_of, spliced, substituted
from foldmaker.formats.text.writer import TextWriter
from foldmaker.formats.writer import Sink
from foldmaker.table.names import distinct_names
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, take, text, texts, to_offsets
from foldmaker.util.batches import in_slices
from foldmaker.util.streams import FileName
from foldmaker.util.threads import in_threads


class JsonWriter(TextWriter):
    own_format = JsonTable

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.framing = table.framing if isinstance(table, JsonTable) else Framing()
        self.needs_types = not isinstance(table, JsonTable)
        extension = FileName.of(path).format.lower()
        # A file that is named as its input is gets the input's layout, since many a .json file holds lines.
        is_named_alike = table.file_name is not None and extension in ("", table.file_name.format.lower())
        follows_input = is_named_alike and isinstance(table, JsonTable)
        self.is_array = self.framing.is_array if follows_input else extension == ".json"
        self._joins_lines = self.framing.is_array and not self.is_array
        if self._joins_lines and "\n" in self.framing.comma:
            self.framing = self.framing._replace(comma=", ")
        self._between = b"," + self.framing.line_end + self.framing.indent  # This separates the elements of an array.

    def loading_code(self) -> list[str]:
        """Return loading code that uses Python's JSON parser.

        That of pandas refuses a byte-order mark and some numbers, and rounds others.
        """
        table = self.table
        modules, data = bytes_code(self.path)
        lines = [f"import json, {modules}"]
        if self.encoding:
            data += f".decode({self.encoding!r}).encode()"
        elif isinstance(table, JsonTable) and not table.is_utf8:
            data += ".decode(errors='replace').encode()"
        if isinstance(table, JsonTable) and table.has_lone_surrogate:
            lines.append("pd.options.mode.string_storage = 'python'  # The text has half of a character.")
        records = f"json.loads({data})" if self.is_array else f"map(json.loads, {data}.splitlines())"
        if not has_long_integers(table, self.columns):
            return [*lines, f"df = pd.DataFrame({records})"]
        typing = "lambda column: column if column.hasnans else column.infer_objects()"
        return [*lines, f"df = pd.DataFrame({records}, dtype=object).apply({typing})"]

    def _formatted(self) -> Iterator[pa.Table]:
        names = distinct_names([self.table.names[column] for column in self.columns])
        batches = in_slices(self.table.batches(self.columns))
        return in_threads(lambda batch: as_records(batch.rename_columns(names), self.table.log), batches)

    def _add_folds(self, records: pa.Array, ends: Array, line_ends: Array, fold_values: list[Array]) -> memoryview:
        if self._joins_lines:  # A string holds no raw line break, so every one is between values.
            records, ends = substituted(records, ends, r"\s*[\r\n]\s*", " ")
        data, _ = to_offsets(records)
        braces = skip_bytes(data, ends - 1, BLANKS, -1)
        # The folds go after the last byte of the last value, or after the opening brace if there is none.
        last_bytes = skip_bytes(data, braces - 1, BLANKS, -1)
        fold_text = self._fold_members(fold_values, is_empty=data[last_bytes] == OPEN)
        if self.is_array:
            endings = Inserts(texts([self._between]), np.zeros(len(records), np.int8))
        else:
            endings = Inserts(texts(LINE_ENDS), line_ends)
        return spliced(records, [last_bytes + 1, ends], [fold_text, endings])

    def _fold_members(self, values: list[Array], is_empty: Array) -> Inserts:
        """Format each record's folds as members, after a comma unless the record is empty."""
        if not self.folds:
            return Inserts(texts([""]), np.zeros(len(is_empty), np.int8))
        comma, colon = self.framing.comma, self.framing.colon
        distinct = combinations_of(self.folds, values, is_empty.view(np.int8))
        members = [
            pc.binary_join_element_wise(
                text(json.dumps(column.name)), as_json(cells, column.name, self.table.log), text(colon)
            )
            for column, cells in zip(self.folds, distinct.cells, strict=True)
        ]
        commas = take(texts([comma, ""]), is_empty[distinct.examples].view(np.int8))
        fold_text = pc.binary_join_element_wise(commas, pc.binary_join_element_wise(*members, text(comma)), text(""))
        return Inserts(fold_text, distinct.codes)

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        framing = self.framing
        if not self.is_array:
            file.write(self._to_output(framing.bom))
            yield Sink(self._encode, file.writelines)
            return
        is_first = True

        def encode(batch: pa.Table) -> list[Any]:
            """Encode each piece without its last comma, which `write` adds only if another piece follows."""
            return [self._to_output(piece[: -len(self._between)]) for piece in self._pieces(batch)]

        def write(pieces: list[Any]) -> None:
            nonlocal is_first
            for piece in pieces:
                file.write(self._to_output(framing.indent if is_first else self._between))
                file.write(piece)
                is_first = False

        file.write(self._to_output(framing.bom + b"[" + framing.line_end))
        yield Sink(encode, write)
        file.write(self._to_output(framing.line_end + b"]" + framing.line_end))
