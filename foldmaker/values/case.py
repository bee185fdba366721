"""Finds the values of a column that differ only in letter case."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, bincount, first_rows, take, texts, to_arrow, to_numpy, used_bytes
from foldmaker.util.hashing import dictionary_encode
from foldmaker.util.messages import quote
from foldmaker.values.text import is_ascii


class CaseVariants(NamedTuple):
    codes: Array  # for each value, its place among `values`
    values: pa.Array  # the first spelling of each
    example: str  # such as: 'P007' and 'p007'


def case_variants(values: pa.Array) -> CaseVariants | None:
    """Merge the distinct values that differ only in case. Return None if there are none."""
    if not pa.types.is_string(values.type):
        return None
    folded = pc.ascii_lower(values)
    if not is_ascii(values):
        non_ascii = to_arrow(~to_numpy(pc.string_is_ascii(values)))
        # Python's case folding is frozen by Unicode, so every machine gives the same groups.
        folded = pc.replace_with_mask(folded, non_ascii, texts(map(str.casefold, values.filter(non_ascii).to_pylist())))
    elif any(np.array_equal(used_bytes(values), used_bytes(same)) for same in (folded, pc.ascii_upper(values))):
        return None
    merged = dictionary_encode(folded)
    size = len(merged.dictionary)
    if size == len(values):
        return None
    codes = to_numpy(merged.indices)
    first, second = take(values, np.flatnonzero(codes == bincount(codes, size).argmax())[:2]).to_pylist()
    return CaseVariants(codes, take(values, first_rows(codes, size)), f"{quote(first)} and {quote(second)}")
