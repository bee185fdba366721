"""Tables in memory: read through Arrow, and handed back as the caller's own type."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.table.table import InnerKey, Table, inner_values
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, quote

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class Frame(Table):
    def __init__(self, frame: Any, names: Sequence[object]) -> None:
        super().__init__("the frame", map(str, names))
        self.frame = frame
        for name in filter(_HALF_CHARACTER.search, self.names):
            self.write_error = FoldError(f"The name {quote(name)} has half of a character. Rename the column.")
        self._attached: dict[int, Frame] = {}  # frames of one column, which are read but never written
        self._converted: tuple[list[int], pa.Table] | None = None  # Writers ask for the same columns several times.

    def attach(self, arrays: Mapping[str, Any]) -> None:
        """Let these names stand for values that are given beside the frame."""
        for name, values in arrays.items():
            if not self.names.positions(name):
                self._attached[len(self.names)] = values
                self.inner[len(self.names)] = InnerKey(len(self.names))
                self.names.extend([name])

    def __len__(self) -> int:
        return len(self.frame)

    @abstractmethod
    def _key(self, position: int, rows: Array | None) -> pa.Array | pa.ChunkedArray:
        """Return a column in a form that compares as its values do. It may lose their type, so it is never written."""

    @abstractmethod
    def _stored(self, columns: Sequence[int]) -> pa.Table:
        """Return these columns as a file should store them."""

    @abstractmethod
    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        """Return a new frame of these columns and the folds, with the rows `rows`, or all."""

    def with_index_reset(self, part: Any) -> Any:
        """Reset the index of a frame from `select`, if its labels only count the rows."""
        return part

    def note_unstable_order(self) -> None:
        """Warn if the rows may come in another order next time, for a result that refers to them by position."""

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        return [self._read_one(position, rows) for position in columns]

    def _read_one(self, position: int, rows: Array | None) -> pa.ChunkedArray:
        if position in self._attached:
            return self._attached[position]._read_one(0, rows)
        if position in self.inner:
            return inner_values(self._read_one(self.inner[position].column, rows), self.inner[position].path)
        array = self._key(position, rows)
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        if self._converted is None or self._converted[0] != list(columns):
            self._converted = (list(columns), self._stored(columns))
        yield self._converted[1]

    def _note_written_as_text(self, name: object) -> None:
        self.log.notes.append(f"The column {quote(name)} holds values that no file has a type for: wrote their text.")
