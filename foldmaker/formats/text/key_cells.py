"""Holds the key columns of a text file in a few bytes a row."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import chunked, narrow, shrunk, texts, to_arrow, used_bytes
from foldmaker.values import celltypes

# Cells are tried as integers only if there are more than this many, and they average more than this many bytes.
_FEW_CELLS = 256
_SHORT_CELL = 3
# Cells hardly repeat if there are this many values among the first of them.
_PROBE = 2000
_NEARLY_ALL = 1940


def compact(cells: pa.Array) -> pa.Array:
    """The cells as integers if they are long ones, and else as a dictionary of bytes."""
    # Parsing, and not hashing, saves 15% on "check tall.csv".
    if len(cells) > _FEW_CELLS and len(used_bytes(cells)) > _SHORT_CELL * len(cells):
        integers = celltypes.integers(cells, pa.int64())
        if integers is not None and not integers.null_count:
            return shrunk(integers)
    # Not hashing what does not repeat saves 9% on "make keyed.csv, --id uid".
    if len(cells) > 2 * _PROBE and len(cells[:_PROBE].view(pa.binary()).unique()) > _NEARLY_ALL:
        positions = to_arrow(np.arange(len(cells), dtype=narrow(len(cells))))
        return pa.DictionaryArray.from_arrays(positions, pa.concat_arrays([cells.view(pa.binary())]), safe=False)
    return _as_dictionary(cells)


def _as_dictionary(cells: pa.Array) -> pa.Array:
    return shrunk(cells.view(pa.binary()).dictionary_encode())


def in_one_type(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Join the blocks of one column. It stays integers only if every block does."""
    if not chunks:
        return chunked([_as_dictionary(texts([]))])
    if all(pa.types.is_integer(chunk.type) for chunk in chunks):
        return chunked(chunks)
    return chunked([_spelled(chunk) for chunk in chunks])


def _spelled(chunk: pa.Array) -> pa.Array:
    if pa.types.is_integer(chunk.type):
        return _as_dictionary(chunk.cast(pa.string()))
    return chunk
