"""Holds the key columns of a text file in a few bytes a row."""

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import chunked, downcast, smallest_int, texts, to_arrow, used_bytes
from foldmaker.values import celltypes

# Cells are tried as integers only if there are more than this many, and they average more than this many bytes.
_FEW_CELLS = 256
_SHORT_CELL = 3
# Cells hardly repeat if there are this many values among the first of them.
_PROBE = 2000
_NEARLY_ALL = 1940


def compact(cells: pa.Array) -> pa.Array:
    """Return the cells as integers if they are long integers, and otherwise as a dictionary of bytes."""
    # Parsing, and not hashing, saves 15% on "check tall.csv".
    if len(cells) > _FEW_CELLS and len(used_bytes(cells)) > _SHORT_CELL * len(cells):
        integers = celltypes.integers(cells, pa.int64())
        if integers is not None and not integers.null_count:
            return downcast(integers)
    # Not hashing what does not repeat saves 15% on "make keyed.csv, -g patient --duplicates --id uid".
    if len(cells) > 2 * _PROBE and len(cells[:_PROBE].view(pa.binary()).unique()) > _NEARLY_ALL:
        positions = to_arrow(np.arange(len(cells), dtype=smallest_int(len(cells))))
        return pa.DictionaryArray.from_arrays(positions, pa.concat_arrays([cells.view(pa.binary())]), safe=False)
    return _as_dictionary(cells)


def _as_dictionary(cells: pa.Array) -> pa.Array:
    return downcast(cells.view(pa.binary()).dictionary_encode())


def concat_keys(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Concatenate the blocks of one column. The result holds integers only if every block does."""
    if not chunks:
        return chunked([_as_dictionary(texts([]))])
    if all(pa.types.is_integer(chunk.type) for chunk in chunks):
        return chunked(chunks)
    return chunked(
        [_as_dictionary(chunk.cast(pa.string())) if pa.types.is_integer(chunk.type) else chunk for chunk in chunks]
    )
