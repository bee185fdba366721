"""Writes JSON Lines, or an array of records. A JSON table's records keep their bytes, and gain the folds' keys."""

from __future__ import annotations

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
from foldmaker.formats.text.lines import LINE_ENDS
from foldmaker.formats.text.ranges import past
from foldmaker.formats.text.stamps import Inserts, kinds_of, spliced, substituted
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
        self._between = b"," + self.framing.line_end + self.framing.indent  # two elements of an array

    def loading_code(self) -> list[str]:
        """pandas' own parser refuses a byte-order mark and some numbers, and rounds others. Python's reads them all."""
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

    def _add_folds(self, lines: pa.Array, ends: Array, line_ends: Array, fold_values: list[Array]) -> memoryview:
        if self._joins_lines:  # A string holds no raw line break, so every one is between values.
            lines, ends = substituted(lines, ends, r"\s*[\r\n]\s*", " ")
        data, _ = to_offsets(lines)
        braces = past(data, ends - 1, BLANKS, -1)
        last_bytes = past(data, braces - 1, BLANKS, -1)  # of the last value, or the opening brace if there is none
        stamps = self._stamps(fold_values, is_empty=data[last_bytes] == OPEN)
        if self.is_array:
            endings = Inserts(texts([self._between]), np.zeros(len(lines), np.int8))
        else:
            endings = Inserts(texts(LINE_ENDS), line_ends)
        return spliced(lines, [last_bytes + 1, ends], [stamps, endings])

    def _stamps(self, values: list[Array], is_empty: Array) -> Inserts:
        if not self.folds:
            return Inserts(texts([""]), np.zeros(len(is_empty), np.int8))
        comma, colon = self.framing.comma, self.framing.colon
        kinds = kinds_of(self.folds, values, is_empty.view(np.int8))
        members = [
            pc.binary_join_element_wise(
                text(json.dumps(column.name)), as_json(cells, column.name, self.table.log), text(colon)
            )
            for column, cells in zip(self.folds, kinds.cells, strict=True)
        ]
        leads = take(texts([comma, ""]), is_empty[kinds.examples].view(np.int8))
        stamps = pc.binary_join_element_wise(leads, pc.binary_join_element_wise(*members, text(comma)), text(""))
        return Inserts(stamps, kinds.of_rows)

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        layout = self.framing
        if not self.is_array:
            file.write(self._packed(layout.bom))
            yield Sink(self._encode, file.writelines)
            return
        is_first = True

        def encode(batch: pa.Table) -> list[Any]:
            """No comma may follow the last record, so each piece leaves its last one to `write`."""
            return [self._packed(piece[: -len(self._between)]) for piece in self._pieces(batch)]

        def write(pieces: list[Any]) -> None:
            nonlocal is_first
            for piece in pieces:
                file.write(self._packed(layout.indent if is_first else self._between))
                file.write(piece)
                is_first = False

        file.write(self._packed(layout.bom + b"[" + layout.line_end))
        yield Sink(encode, write)
        file.write(self._packed(layout.line_end + b"]" + layout.line_end))
