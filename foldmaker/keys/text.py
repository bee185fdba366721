"""When two pieces of text are the same value."""

from __future__ import annotations

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import nullify, texts, to_arrow, to_numpy, to_offsets
from foldmaker.formats.celltypes import MISSING, NUMBER, all_match, cast, is_in

_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].*)?$"
_BOOLEAN = "^(?i:true|false)$"
_OTHER_SPACE = r"[^\P{Zs} ]"  # The no-break space and its like look the same as an ordinary one.
_ZERO_WIDTH_SPACE = r"[\x{200b}\x{2060}\x{feff}]"
_MOST_BOOLEAN_SPELLINGS = 20


def decoded(values: pa.Array) -> pa.Array:
    """Bytes as text. Those that are not UTF-8 need no decoding to be told apart, so they are shown as escapes."""
    text = cast(values, pa.string())
    if text is not None:
        return text
    return texts((value or b"").decode(errors="backslashreplace") for value in values.to_pylist())


def is_ascii(values: pa.Array) -> bool:
    return bool(to_offsets(values)[0].max(initial=0) < 0x80)


def normalized(values: pa.Array) -> pa.Array:
    """Text without outer spaces, in Unicode NFC, with one kind of space, and with nulls for blanks."""
    values = pc.utf8_trim_whitespace(values)
    if not is_ascii(values):
        foreign = to_arrow(~to_numpy(pc.string_is_ascii(values), True))
        spaced = pc.replace_substring_regex(values.filter(foreign), _OTHER_SPACE, " ")
        visible = pc.utf8_trim_whitespace(pc.replace_substring_regex(spaced, _ZERO_WIDTH_SPACE, ""))
        composed = (unicodedata.normalize("NFC", value) for value in visible.to_pylist())
        values = pc.replace_with_mask(values, foreign, texts(composed))
    lengths = np.diff(to_offsets(values)[1])
    return nullify(values, lengths == 0)


def canonical(values: pa.Array) -> pa.Array:
    """One spelling for each id: normalized, with 12.0 as 12 and TRUE as True."""
    values = _without_missing_markers(normalized(values))
    has_point = (to_offsets(values)[0] == ord(".")).any()
    if has_point and to_numpy(pc.ends_with(values, "0"), False).any():
        values = pc.replace_substring_regex(values, r"^(-?\d+)\.0+$", r"\1")
    if len(values) <= _MOST_BOOLEAN_SPELLINGS and all_match(values, _BOOLEAN):
        values = pc.ascii_capitalize(values)
    return values


def _without_missing_markers(values: pa.Array) -> pa.Array:
    """NA is missing among numbers, dates and booleans. Among words it may be Namibia."""
    markers = is_in(values, MISSING)
    if not markers.any():
        return values
    unmarked = nullify(values, markers)
    others = unmarked.drop_null()
    if len(others) and any(all_match(others, kind) for kind in (NUMBER, _DATE, _BOOLEAN)):
        return unmarked
    return values
