"""Two tables read as one, so that their keys can be compared."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from foldmaker.table.names import find_column, same_column
from foldmaker.table.sample_files import joined_files
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array
from foldmaker.values.matching import joined


class Stacked(Table):
    """The rows of `top`, then those of `bottom`, under the names of `top`. It has a log of its own."""

    def __init__(self, top: Table, bottom: Table) -> None:
        super().__init__(top.name)
        self.top = top
        self.bottom = bottom
        self.names = top.names
        self.index = top.index
        self.inner = top.inner
        self.nbytes = top.nbytes + bottom.nbytes
        self.decimal_comma = top.decimal_comma
        self.sample_files = joined_files([top.sample_files, bottom.sample_files])

    def __len__(self) -> int:
        return len(self.top) + len(self.bottom)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        top_rows = bottom_rows = None
        if rows is not None:
            boundary = np.searchsorted(rows, len(self.top))
            top_rows = rows[:boundary]
            bottom_rows = rows[boundary:] - len(self.top)
        positions = []
        for column in columns:
            found = same_column(self.bottom, self, column)
            # If the bottom lacks the column, `find_column` raises the usual error.
            positions.append(found if found >= 0 else find_column(self.bottom, self.names[column]))
        tops = self.top.read(columns, top_rows)
        bottoms = self.bottom.read(positions, bottom_rows)
        return [joined(top, bottom) for top, bottom in zip(tops, bottoms, strict=True)]

    def inner_keys(self, column: int, wanted: str = "") -> list[tuple[str, ...]]:
        return self.top.inner_keys(column, wanted)

    def complete_names(self) -> None:
        self.top.complete_names()

    def where(self, row: int) -> str:
        if row < len(self.top):
            return self.top.where(row)
        return f"{self.bottom.where(row - len(self.top))} of {self.bottom.name}"
