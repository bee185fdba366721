"""Takes rows from a column of many chunks, and touches no others."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, gather

# Arrow's offsets reach 2 GiB. Rows differ in size, so this leaves a wide margin.
_PIECE_BYTES = 64 << 20


class Chunks:
    """Arrow's own `take` first joins all chunks, which would copy a whole memory-mapped column of images."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._type = column.type
        self._chunks = column.chunks
        self._starts = np.cumsum([0, *map(len, self._chunks)])
        self._piece_rows = max(len(column) * _PIECE_BYTES // max(column.nbytes, 1), 1)

    def take(self, rows: Array) -> pa.ChunkedArray:
        """These rows, which may come in any order and may repeat."""
        if not len(rows):
            return pa.chunked_array([], self._type)
        starts = range(0, len(rows), self._piece_rows)
        return pa.chunked_array([self._piece(rows[start : start + self._piece_rows]) for start in starts])

    def _piece(self, rows: Array) -> pa.Array:
        order = np.argsort(rows)
        ascending = rows[order]
        bounds = np.searchsorted(ascending, self._starts)
        parts = []
        for chunk in np.flatnonzero(np.diff(bounds)):
            own_rows = ascending[bounds[chunk] : bounds[chunk + 1]] - self._starts[chunk]
            parts.append(gather(self._chunks[chunk], own_rows))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return gather(pa.concat_arrays(parts), places)
