"""The common part of the writers of text."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.formats.text.table import TextTable
from foldmaker.formats.writer import Writer
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, to_arrow, to_numpy, to_offsets
from foldmaker.util.batches import numbered
from foldmaker.util.messages import FoldError, flag
from foldmaker.util.streams import compressor


class TextWriter(Writer):
    """Copies the records of a table of its own format, in their encoding, and formats those of any other."""

    batch_bytes = 2 << 20
    has_fixed_runs = True  # Each batch is compressed by itself.
    own_format: ClassVar[type[TextTable]]

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        super().__init__(table, columns, folds, path)
        self.compress = compressor(path)
        self.encoding = table.encoding if isinstance(table, self.own_format) else None

    @classmethod
    def prepare_to_shuffle(cls, table: Table, columns: Sequence[int], room: int) -> None:
        if isinstance(table, cls.own_format) and table.is_whole_record(columns):
            table.preload_rows(room)

    @abstractmethod
    def _formatted(self) -> Iterator[pa.Table]:
        """Yield the rows of a table of another format, as `as_raw_rows` holds them."""

    @abstractmethod
    def _add_folds(self, records: pa.Array, ends: Array, line_ends: Array, fold_values: list[Array]) -> memoryview:
        """Return the bytes of the records with their folds and line ends. Their padding starts at `ends`."""

    def batches(self) -> Iterator[pa.Table]:
        """Yield tables with the columns of `as_raw_rows`, and then the values of each fold column."""
        table = self.table
        records = table.raw_rows(self.columns) if isinstance(table, self.own_format) else self._formatted()
        for rows, batch in numbered(records):
            folds = [to_arrow(column.values[rows]) for column in self.folds]
            arrays = [*batch.columns, *folds]
            yield pa.Table.from_arrays(arrays, [""] * len(arrays))

    def _pieces(self, batch: pa.Table) -> Iterator[memoryview]:
        """Yield the finished text of some rows of `batches`, in UTF-8."""
        for part in filter(len, batch.to_batches()):
            records = part.column(0)
            line_ends, padding, *fold_values = map(to_numpy, part.columns[1:])
            yield self._add_folds(records, to_offsets(records)[1][1:] - padding, line_ends, fold_values)

    def _encode(self, batch: pa.Table) -> list[Any]:
        return [self._to_output(piece) for piece in self._pieces(batch)]

    def _to_output(self, data: bytes | memoryview) -> Any:
        """Convert UTF-8 to the output's encoding, and compress it."""
        if self.encoding:
            try:
                data = bytes(data).decode().encode(self.encoding)
            except UnicodeError:
                option = flag("encoding", self.encoding)
                raise FoldError(f"The name of the fold column does not fit {option}.") from None
        return self.compress(data)
