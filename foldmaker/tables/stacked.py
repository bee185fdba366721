"""Two tables read as one, so that their keys can be compared."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..arrays import Array, chunked, whole
from ..messages import FoldError, quote
from .base import Table
from .csv_writer import as_text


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
        return [_joined(top, bottom) for top, bottom in zip(tops, bottoms, strict=True)]

    def _twin(self, column: int) -> int:
        same_place = self.bottom.names[column : column + 1] == [self.names[column]]
        return column if same_place else self.bottom.find(self.names[column])

    def where(self, row: int) -> str:
        if row < len(self.top):
            return self.top.where(row)
        return f"{self.bottom.where(row - len(self.top))} of {self.bottom.name}"


def _joined(top: pa.ChunkedArray, bottom: pa.ChunkedArray) -> pa.ChunkedArray:
    if top.type == bottom.type:
        return pa.chunked_array(top.chunks + bottom.chunks, top.type)
    if pa.types.is_signed_integer(top.type) and pa.types.is_signed_integer(bottom.type):
        return chunked(top.chunks + bottom.chunks)
    return pa.chunked_array([_spelled(whole(top)), _spelled(whole(bottom))])


def _spelled(array: pa.Array) -> pa.Array:
    """Values as a CSV file would hold them."""
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    try:
        return array if array.type == pa.binary() else as_text(array).view(pa.binary())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise FoldError(
            f"A column of type {quote(array.type)} has another type in the other table. Save both alike."
        ) from None
