"""What a user could pass to -g: a column, or the start of an id."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, lookup, to_numpy
from foldmaker.audit.hints import names
from foldmaker.formats.celltypes import matches
from foldmaker.keys.coded import Coded
from foldmaker.keys.column import Column
from foldmaker.messages import quote

_FIRST_VALUES = 64
_LONGEST_ID = 200  # characters. Longer values are prose.
# For each separator: the first part, and all but the last three, two and one. Last, S01 of S01R03.
_PREFIXES = [
    pattern
    for mark, escaped in (("_", "_"), ("-", "-"), ("/", "/"), (".", r"\."), (" ", " "), (r"\\", r"\\"), (":", ":"))
    for pattern in (f"^([^{mark}]+){escaped}", *("^(.+)" + f"{escaped}[^{mark}]*" * n + "$" for n in (3, 2, 1)))
] + [r"^([A-Za-z]+\d+)[A-Za-z]"]
_MIXED_PREFIXES = [r"^(.*?(?i:patient|subject|subj|sub|case|user|speaker|spk|person|participant)[-_]?\d+)"]
_SUBJECT_VALUE = r"(?i)(?:^|[^a-z])(?:patient|subject|subj|sub|case|user|speaker|spk|person|participant)[-_]?\d+$"
_ID_VALUE = (
    r"(?i)^(?:[0-9a-f]{8}-?[0-9a-f-]{8,}|[a-z]{1,8}[-_]?\d{5,}|\S+@\S+\.\w+"
    r"|.+\.(?:jpe?g|png|tiff?|bmp|dcm|nii(?:\.gz)?|wav|flac|mp[34]|ogg|avi|npy|edf))$"
)


class Likeness(IntEnum):
    """How much a candidate looks like an id before any target is seen."""

    NONE = 0
    BY_VALUES = 1  # hashes, file names, long serial numbers
    BY_NAME = 2  # fsID, session
    SUBJECT = 3  # patient_id, speaker


@dataclass(frozen=True)
class Candidate:
    column: str
    pattern: str | None
    codes: Array
    distinct: int
    likeness: Likeness
    is_numeric: bool

    @property
    def title(self) -> str:
        return f"The start of {quote(self.column)}" if self.pattern else quote(self.column)

    @property
    def keywords(self) -> dict[str, Any]:
        return {"group": self.column, "group_pattern": self.pattern} if self.pattern else {"group": self.column}


def candidates(column: Column) -> Iterator[Candidate]:
    """The column if any value repeats, and each way to cut its values that makes more of them repeat."""
    coded = column.as_ids()
    is_text = pa.types.is_string(coded.values.type)
    if 1 < len(coded.values) < np.count_nonzero(coded.codes >= 0):
        likeness = _likeness(column.name, coded, is_text)
        yield Candidate(column.name, None, coded.codes, len(coded.values), likeness, not is_text)
    if is_text and _could_have_parts(coded.values):
        yield from _prefixes(column.name, coded)


def _likeness(name: str, coded: Coded, is_text: bool) -> Likeness:
    first = coded.values[:_FIRST_VALUES]
    if names.is_category_name(name) or not (is_text or pa.types.is_integer(first.type) or names.is_id_name(name)):
        return Likeness.NONE
    if is_text and names.words(name) in (["subject"], ["family"], ["group"]) and not matches(first, r"\d").all():
        return Likeness.NONE  # a topic, or a kind of product
    if names.is_subject_name(name) or (is_text and matches(first, _SUBJECT_VALUE).all()):
        return Likeness.SUBJECT
    if names.is_id_name(name):
        return Likeness.BY_NAME
    return Likeness.BY_VALUES if is_text and matches(first, _ID_VALUE).mean() > 0.9 else Likeness.NONE


def _could_have_parts(values: pa.Array) -> bool:
    """Ids have digits and few words. The first word of a sentence or of a person's name is no subject."""
    first = values[:_FIRST_VALUES]
    if len(values) < 16 or to_numpy(pc.utf8_length(first)).max() > _LONGEST_ID:
        return False
    return bool(matches(first, r"\d").mean() > 0.9 and to_numpy(pc.count_substring(first, " ")).mean() <= 3)


def _prefixes(name: str, coded: Coded) -> Iterator[Candidate]:
    seen = {1, len(coded.values)}
    for pattern in [*_PREFIXES, *_MIXED_PREFIXES]:
        if not matches(coded.values[:_FIRST_VALUES], pattern).all():
            continue
        found = pc.extract_regex(coded.values, pattern.replace("(", "(?P<prefix>", 1)).flatten()[0]
        parts = found.dictionary_encode()
        # The cure must match every value. Patterns that give equally many groups give the same ones.
        if found.null_count or len(parts.dictionary) in seen:
            continue
        seen.add(len(parts.dictionary))
        codes = lookup(np.append(to_numpy(parts.indices), np.int32(-1)), coded.codes)
        is_subject = matches(parts.dictionary[:_FIRST_VALUES], _SUBJECT_VALUE).all()
        likeness = Likeness.SUBJECT if is_subject else Likeness.NONE
        yield Candidate(name, pattern, codes, len(parts.dictionary), likeness, is_numeric=False)
