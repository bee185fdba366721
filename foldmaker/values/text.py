"""Decides when two pieces of text are the same value."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import nullify, texts, to_arrow, to_numpy, to_offsets
from foldmaker.values.celltypes import MISSING, NUMBER, all_match, cast, is_in, matches

_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].*)?$"
_BOOLEAN = "^(?i:true|false)$"
_OTHER_SPACE = r"[^\P{Zs} ]"  # The no-break space and its like look the same as an ordinary one.
_ZERO_WIDTH_SPACE = r"[\x{200b}\x{2060}\x{feff}]"
_MOST_BOOLEAN_SPELLINGS = 20
_LONGEST_MARKER = max(map(len, MISSING))
_LONGEST_BINARY_NAME = 256  # bytes


def decoded(values: pa.Array) -> pa.Array:
    """Decode bytes as UTF-8. Invalid bytes become escapes, which is enough to tell values apart."""
    text = cast(values, pa.string())
    if text is not None:
        return text
    return texts(_escaped(value or b"") for value in values.to_pylist())


def _escaped(value: bytes) -> str:
    """Decode one value. Long binary data, such as an image, is replaced by its digest."""
    if len(value) > _LONGEST_BINARY_NAME and b"\0" in value:
        return f"sha256:{hashlib.sha256(value).hexdigest()}"
    return value.decode(errors="backslashreplace")


def is_ascii(values: pa.Array) -> bool:
    return bool(to_offsets(values)[0].max(initial=0) < 0x80)


def normalized(values: pa.Array) -> pa.Array:
    """Return text without outer spaces, in Unicode NFC, with one kind of space, and with nulls for blanks."""
    data, offsets = to_offsets(values)
    if data.min(initial=0xFF) > ord(" ") and is_ascii(values):  # Most ids have nothing to mend.
        return nullify(values, np.diff(offsets) == 0)
    values = pc.utf8_trim_whitespace(values)
    if not is_ascii(values):
        non_ascii = to_arrow(~to_numpy(pc.string_is_ascii(values), True))
        spaced = pc.replace_substring_regex(values.filter(non_ascii), _OTHER_SPACE, " ")
        visible = pc.utf8_trim_whitespace(pc.replace_substring_regex(spaced, _ZERO_WIDTH_SPACE, ""))
        composed = (unicodedata.normalize("NFC", value) for value in visible.to_pylist())
        values = pc.replace_with_mask(values, non_ascii, texts(composed))
    lengths = np.diff(to_offsets(values)[1])
    return nullify(values, lengths == 0)


def canonical(values: pa.Array) -> pa.Array:
    """Return one spelling for each id: normalized, with 12.0 as 12 and TRUE as True."""
    values = _without_point_zero(_without_missing_markers(normalized(values)))
    if len(values) <= _MOST_BOOLEAN_SPELLINGS and all_match(values, _BOOLEAN):
        values = pc.ascii_capitalize(values)
    return values


def is_prose(values: pa.Array) -> bool:
    """Return whether some value is free text. Then for the whole column, `canonical` equals `canonical_prose`."""
    values = normalized(values).drop_null()
    is_typed = [matches(values, kind) for kind in (NUMBER, _DATE, _BOOLEAN, r"^[-+\d.,eE]+$")]
    return not np.logical_or.reduce([is_in(values, MISSING), *is_typed]).all()


def canonical_prose(values: pa.Array) -> pa.Array:
    return _without_point_zero(normalized(values))


def _without_point_zero(values: pa.Array) -> pa.Array:
    has_point = (to_offsets(values)[0] == ord(".")).any()
    if has_point and to_numpy(pc.ends_with(values, "0"), False).any():
        return pc.replace_substring_regex(values, r"^(-?\d+)\.0+$", r"\1")
    return values


def _without_missing_markers(values: pa.Array) -> pa.Array:
    """Turn NA and its like into nulls among numbers, dates and booleans. Among words, NA may be Namibia."""
    if np.diff(to_offsets(values)[1]).min(initial=_LONGEST_MARKER + 1) > _LONGEST_MARKER:
        return values
    markers = is_in(values, MISSING)
    if not markers.any():
        return values
    unmarked = nullify(values, markers)
    others = unmarked.drop_null()
    if len(others) and any(all_match(others, kind) for kind in (NUMBER, _DATE, _BOOLEAN)):
        return unmarked
    return values


def from_objects(values: Iterable[Any], missing: Iterable[bool]) -> pa.Array:
    """Convert Python objects that have no common Arrow type to text."""
    # A file name that is not UTF-8 has lone surrogates, which Arrow refuses.
    spelled = texts(str(value).encode(errors="backslashreplace") for value in values)
    return nullify(spelled, np.fromiter(missing, bool))
