"""Splits text into lists of items."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, nullify, to_numpy, to_offsets
from foldmaker.values.celltypes import MISSING, is_in, matches

LIST = r"(?s)^(?:\[.*\]|\(\s*['\"].*\)|\{.*\})$"
FIRST_CELLS = 16  # Looking at so few spares ordinary text a search of every cell.


def split_items(text: pa.Array, separators: str) -> pa.Array:
    """Each value as a list, by list syntax or else the first separator present."""
    if _is_list_syntax(text.drop_null()):
        return split_lists(text)
    data = to_offsets(text)[0].tobytes()
    sep = next((sep for sep in separators if sep.encode() in data), " ")
    if sep == " ":
        return pc.utf8_split_whitespace(text)
    return pc.split_pattern(text, sep)


def _is_list_syntax(filled: pa.Array) -> bool:
    if not matches(filled[:FIRST_CELLS], LIST).any():
        return False
    return bool((matches(filled, LIST) | is_in(filled, MISSING)).all())


def split_lists(text: pa.Array) -> pa.Array:
    """The items between each cell's brackets, without their quotes if they have any."""
    cells = nullify(text, is_in(text, MISSING))
    inner = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(cells, 1, -1))
    if not matches(inner, "^['\"]").any():
        return split_items(inner, ", ")
    inner = pc.replace_substring_regex(inner, r"^['\"]|['\"],?$", "")
    return pc.split_pattern_regex(inner, r"['\"](?:\s*,\s*|\s+)['\"]")


def flattened(lists: pa.Array) -> tuple[pa.Array, Array]:
    """The items of the lists, and the list that each came from."""
    lengths = to_numpy(pc.list_value_length(lists))
    return pc.list_flatten(lists), np.repeat(np.arange(len(lists), dtype=np.int32), lengths)
