"""The common part of the writers of text."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.formats.text.table import TextTable
from foldmaker.formats.writer import Writer
from foldmaker.table.table import Table
from foldmaker.util.arrays import to_arrow
from foldmaker.util.batches import numbered
from foldmaker.util.messages import FoldError, flag
from foldmaker.util.streams import compressor


class TextWriter(Writer):
    """A table of the writer's own format keeps its records' bytes and its encoding. Any other is formatted."""

    batch_bytes = 2 << 20
    has_fixed_runs = True  # Each is compressed by itself.
    own_format: ClassVar[type[TextTable]]

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.compress = compressor(path)
        self.encoding = table.encoding if isinstance(table, self.own_format) else None

    @classmethod
    def prepare_to_shuffle(cls, table: Table, columns: Sequence[int], room: int) -> None:
        if isinstance(table, cls.own_format) and table.is_whole_record(columns):
            table.preload_lines(room)

    @abstractmethod
    def _formatted(self) -> Iterator[pa.Table]:
        """The rows of a table of another format, as `as_lines` holds them."""

    @abstractmethod
    def _finish(self, batch: pa.RecordBatch) -> bytes | memoryview:
        """The bytes of some rows of `batches`, with their folds and line ends."""

    def batches(self) -> Iterator[pa.Table]:
        """Lines, as `as_lines` holds them, and then the values of each fold column."""
        table = self.table
        lines = table.lines(self.columns) if isinstance(table, self.own_format) else self._formatted()
        for rows, batch in numbered(lines):
            folds = [to_arrow(column.values[rows]) for column in self.folds]
            arrays = [*batch.columns, *folds]
            yield pa.Table.from_arrays(arrays, [""] * len(arrays))

    def _encode(self, batch: pa.Table) -> list[Any]:
        return [self._packed(self._finish(part)) for part in batch.to_batches() if len(part)]

    def _packed(self, data: bytes | memoryview) -> Any:
        """UTF-8 in the output's encoding and compression."""
        if self.encoding:
            try:
                data = bytes(data).decode().encode(self.encoding)
            except UnicodeError:
                option = flag("encoding", self.encoding)
                raise FoldError(f"The name of the fold column does not fit {option}.") from None
        return self.compress(data)
