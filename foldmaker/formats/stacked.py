"""Two tables read as one, so that their keys can be compared."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array
from foldmaker.formats.matching import joined
from foldmaker.formats.table import Table


class Stacked(Table):
    """The rows of `top`, then those of `bottom`, under the names of `top`. It has a log of its own."""

    def __init__(self, top: Table, bottom: Table) -> None:
        super().__init__(top.name)
        self.top, self.bottom = top, bottom
        self.names, self.index = top.names, top.index
        self.nbytes, self.decimal_comma = top.nbytes + bottom.nbytes, top.decimal_comma

    def __len__(self) -> int:
        return len(self.top) + len(self.bottom)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        upper, lower = (None, None) if rows is None else np.split(rows, [np.searchsorted(rows, len(self.top))])
        twins = [self._twin(column) for column in columns]
        tops = self.top.read(columns, upper)
        bottoms = self.bottom.read(twins, None if lower is None else lower - len(self.top))
        return [joined(top, bottom) for top, bottom in zip(tops, bottoms, strict=True)]

    def _twin(self, column: int) -> int:
        same_place = self.bottom.names[column : column + 1] == [self.names[column]]
        return column if same_place else self.bottom.find(self.names[column])

    def where(self, row: int) -> str:
        if row < len(self.top):
            return self.top.where(row)
        return f"{self.bottom.where(row - len(self.top))} of {self.bottom.name}"
