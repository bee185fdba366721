"""Checks that records are valid JSON, without building their values.

Arrow's parser cannot do this: it either skips nested values unchecked, or needs each key to have one type.
No regular expression can match brackets, so the check has two halves. One pattern says which token may follow
which. Another looks at the punctuation of each object and array, once it is sorted to lie together.
"""

import numpy as np
import pyarrow as pa

from foldmaker.formats.json.members import MAX_DEPTH, Punctuation
from foldmaker.util.arrays import texts
from foldmaker.values.celltypes import matches

_GAP = r"[ \t\r\n]*"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_SCALAR = rf"{_STRING}|{_NUMBER}|true|false|null|NaN|-?Infinity"
_LEAF = rf"(?:{_SCALAR}|\{{{_GAP}\}}|\[{_GAP}\])"
_KEY = rf"{_STRING}{_GAP}:{_GAP}"
_ITEM = rf"(?:\[{_GAP}|\{{{_GAP}{_KEY})*{_LEAF}(?:{_GAP}[\]}}])*{_GAP}"
_TOKENS = rf"^{_GAP}{_ITEM}(?:,{_GAP}(?:{_KEY})?{_ITEM})*$"
_CONTAINERS = r"^(?:\{(?::(?:,:)*)?\}|\[,*\])*$"


def are_valid(records: pa.Array, punctuation: Punctuation) -> bool:
    """Return whether all records are valid JSON. `punctuation` is theirs, with any commas between them."""
    levels = punctuation.levels
    if not 0 <= levels.min(initial=0) <= levels.max(initial=0) <= MAX_DEPTH:
        return False
    order = np.argsort(levels.astype(np.int16), kind="stable")
    by_container = punctuation.chars[order[np.count_nonzero(levels == 0) :]]
    are_nested_well = matches(texts([by_container.tobytes()]).view(pa.binary()), _CONTAINERS)[0]
    return bool(are_nested_well and matches(records.view(pa.binary()), _TOKENS).all())


def nested_value(depth: int) -> str:
    """Return a pattern for a value on one line. Up to a fixed depth, a pattern can match brackets after all."""
    if not depth:
        return f"(?:{_SCALAR})"
    item = f" *{nested_value(depth - 1)} *"
    member = f" *{_STRING} *:{item}"
    return rf"(?:{_SCALAR}|\[(?: *|{item}(?:,{item})*)\]|\{{(?: *|{member}(?:,{member})*)\}})"
