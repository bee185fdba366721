"""Writes one column as a plain list, with a value on each line and no header."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.writer import Sink, Writer
from foldmaker.table.names import find_column, other_columns
from foldmaker.util.arrays import combine_chunks, plain, text, used_bytes
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.spelling import checked_text


class ValueListWriter(Writer):
    batch_bytes = 4 << 20

    @property
    def column(self) -> int:
        columns = [column for column in self.columns if column not in self.table.index] or self.columns
        if self.table.sample_files and columns == other_columns(self.table):
            columns = [find_column(self.table, "path")]
        if len(columns) != 1:
            raise FoldError(f"{flag('format', 'txt')} writes one column. Name it with {flag('only')}.")
        return columns[0]

    def batches(self) -> Iterator[pa.Table]:
        name = quote(self.table.names[self.column])
        for chunk in self.table.read([self.column])[0].chunks:
            try:
                cells = checked_text(combine_chunks(plain(pa.chunked_array([chunk]))))
            except pa.ArrowInvalid, pa.ArrowNotImplementedError:
                raise FoldError(f"A list cannot hold the column {name}, of type {quote(chunk.type)}.") from None
            if matches(cells.view(pa.binary()), r"[\r\n]").any():
                raise FoldError(f"A value of {name} has a line break, so it cannot be one line of a list.")
            lines = pc.binary_join_element_wise(cells, text(""), text("\n"), null_handling="replace")
            yield pa.Table.from_arrays([lines], ["line"])

    @contextmanager
    def open(self, file: IO[bytes], rows: int) -> Iterator[Sink]:
        yield Sink(lambda batch: used_bytes(combine_chunks(batch.column(0))), file.write)

    def loading_code(self) -> list[str]:
        """Return the loading code. It avoids `splitlines`, which also cuts at a form feed or a line separator."""
        content = f"pathlib.Path({self.path!r}).read_text(encoding='utf-8')"
        return ["import pathlib", f"df = pd.Series({content}.split('\\n')[:-1])"]
