"""Splits text into lists of items."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, nullify, to_numpy, to_offsets
from foldmaker.values.celltypes import MISSING, is_in, matches

LIST = r"(?s)^(?:\[.*\]|\(\s*['\"].*\)|\{.*\})$"
FIRST_CELLS = 16  # If none of the first cells is a list, the others are not searched.


def split_items(text: pa.Array, separators: str) -> pa.Array:
    """Split each value into a list, by list syntax or else by the first separator that is present."""
    filled = text.drop_null()
    if matches(filled[:FIRST_CELLS], LIST).any() and (matches(filled, LIST) | is_in(filled, MISSING)).all():
        return split_lists(text)
    data = to_offsets(text)[0].tobytes()
    sep = next((sep for sep in separators if sep.encode() in data), " ")
    return pc.utf8_split_whitespace(text) if sep == " " else pc.split_pattern(text, sep)


def split_lists(text: pa.Array) -> pa.Array:
    """Return the items between each cell's brackets, without their quotes if they have any."""
    cells = nullify(text, is_in(text, MISSING))
    contents = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(cells, 1, -1))
    if not matches(contents, "^['\"]").any():
        return split_items(contents, ", ")
    contents = pc.replace_substring_regex(contents, r"^['\"]|['\"],?$", "")
    return pc.split_pattern_regex(contents, r"['\"](?:\s*,\s*|\s+)['\"]")


def flattened(lists: pa.Array) -> tuple[pa.Array, Array]:
    """Return the items of the lists, and the list that each came from."""
    lengths = to_numpy(pc.list_value_length(lists))
    return pc.list_flatten(lists), np.repeat(np.arange(len(lists), dtype=np.int32), lengths)
