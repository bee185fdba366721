"""Lists what a user could name as a group: a column, or a part of an id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.audit.hints import names
from foldmaker.util.arrays import Array, to_numpy
from foldmaker.util.messages import quote
from foldmaker.values.celltypes import matches
from foldmaker.values.coded import Coded, translated
from foldmaker.values.column import Column

_FIRST_VALUES = 64  # A column is judged by this many of its values.
_LEAST_IDS = 16  # Fewer values are not worth cutting.
_LONGEST_ID = 200  # characters
_MOST_SPACES = 3  # in an id, on average
_NEARLY_ALL = 0.9  # of the first values
_PASSAGE = 30  # characters. Values that average more are sentences or passages.
_ROWS_A_PASSAGE = 20  # Passages that are repeated more often than this are the long names of categories.

_SUBJECT_WORD = r"(?i:patient|subject|subj|sub|case|user|speaker|spk|person|participant)[-_]?\d+"
_SOURCE_WORD = r"(?i:video|vid|scene|session|slide|seq|clip|rec)[-_]?\d+"
_ID_VALUE = (
    r"(?i)^(?:[0-9a-f]{8}-?[0-9a-f-]{8,}|[a-z]{1,8}[-_]?\d{5,}|\S+@\S+\.\w+|\d+\.\d+\.\d+\.\d+"
    r"|.+\.(?:jpe?g|png|tiff?|bmp|dcm|nii(?:\.gz)?|wav|flac|mp[34]|ogg|avi|npy|edf))$"
)


def _patterns() -> Iterator[str]:
    """Yield regular expressions that capture a part of an id, the simplest first."""
    for delimiter in "_-/. \\:":
        literal = re.escape(delimiter) if delimiter in ".\\" else delimiter
        other = f"[^{literal}]" if delimiter == "\\" else f"[^{delimiter}]"
        yield f"^({other}+){literal}"  # the first part
        for parts in (3, 2, 1):
            yield "^(.+)" + f"{literal}{other}*" * parts + "$"  # all but the last parts
    yield r"^([A-Za-z]+\d+)[A-Za-z]"  # S01 of S01R03
    yield f"({_SUBJECT_WORD})"
    yield f"({_SOURCE_WORD})"


class IdEvidence(IntEnum):
    """How strongly a candidate's name and values suggest an id, before any target is seen."""

    NONE = 0
    BY_VALUES = 1  # hashes, file names, long serial numbers, passages
    BY_SUFFIX = 2  # fsID, card_number
    SOURCE = 3  # session, video_id
    SUBJECT = 4  # patient_id, speaker


@dataclass(frozen=True)
class Candidate:
    column: str
    pattern: str | None
    codes: Array
    distinct: int
    evidence: IdEvidence
    is_numeric: bool

    @property
    def title(self) -> str:
        if self.pattern is None:
            return quote(self.column)
        return f"{'The start' if self.pattern.startswith('^') else 'A part'} of {quote(self.column)}"

    @property
    def keywords(self) -> dict[str, Any]:
        if self.pattern is None:
            return {"group": self.column}
        return {"group": self.column, "group_pattern": self.pattern}


def candidates(column: Column) -> Iterator[Candidate]:
    """Yield the column if any value repeats, and each part of its values that repeats more."""
    coded = column.as_ids()
    is_text = pa.types.is_string(coded.values.type)
    if 1 < len(coded.values) < np.count_nonzero(coded.codes >= 0):
        evidence = _evidence_of_text(column.name, coded) if is_text else evidence_of_name(column.name)
        yield Candidate(column.name, None, coded.codes, len(coded.values), evidence, not is_text)
    if is_text and _could_have_parts(coded.values):
        yield from _parts(column.name, coded)


def evidence_of_name(name: str) -> IdEvidence:
    if names.is_category_name(name):
        return IdEvidence.NONE
    if names.is_subject_name(name):
        return IdEvidence.SUBJECT
    if names.is_source_name(name):
        return IdEvidence.SOURCE
    return IdEvidence.BY_SUFFIX if names.is_id_name(name) else IdEvidence.NONE


def _evidence_of_text(name: str, coded: Coded) -> IdEvidence:
    first = coded.values[:_FIRST_VALUES]
    may_be_topic = names.words(name) in (["subject"], ["family"], ["group"], ["site"], ["unit"])
    if names.is_category_name(name) or (may_be_topic and not matches(first, r"\d").all()):
        return IdEvidence.NONE
    by_words = max(evidence_of_name(name), _evidence_of_words(first))
    if by_words:
        return by_words
    is_passage = to_numpy(pc.utf8_length(first)).mean() > _PASSAGE
    if is_passage and len(coded.codes) < _ROWS_A_PASSAGE * len(coded.values):
        return IdEvidence.BY_VALUES
    return IdEvidence.BY_VALUES if matches(first, _ID_VALUE).mean() > _NEARLY_ALL else IdEvidence.NONE


def _evidence_of_words(values: pa.Array) -> IdEvidence:
    """Return the evidence of values that say what they name, as patient12 does."""
    for word, evidence in ((_SUBJECT_WORD, IdEvidence.SUBJECT), (_SOURCE_WORD, IdEvidence.SOURCE)):
        if matches(values, f"(?:^|[^A-Za-z]){word}$").all():
            return evidence
    return IdEvidence.NONE


def _could_have_parts(values: pa.Array) -> bool:
    """Return whether the values have digits and few words. The first word of a sentence or a name is no subject."""
    first = values[:_FIRST_VALUES]
    if len(values) < _LEAST_IDS or to_numpy(pc.utf8_length(first)).max() > _LONGEST_ID:
        return False
    have_digits = matches(first, r"\d").mean() > _NEARLY_ALL
    return bool(have_digits and to_numpy(pc.count_substring(first, " ")).mean() <= _MOST_SPACES)


def _parts(name: str, coded: Coded) -> Iterator[Candidate]:
    seen = {1, len(coded.values)}  # numbers of groups. One group, or one for each value, says nothing new.
    for pattern in _patterns():
        if not matches(coded.values[:_FIRST_VALUES], pattern).all():
            continue
        found = pc.extract_regex(coded.values, pattern.replace("(", "(?P<part>", 1)).flatten()[0]
        parts = found.dictionary_encode()
        # The suggested pattern must match every value. Patterns that give equally many groups give the same ones.
        if found.null_count or len(parts.dictionary) in seen:
            continue
        seen.add(len(parts.dictionary))
        codes = translated(to_numpy(parts.indices), coded.codes)
        evidence = _evidence_of_words(parts.dictionary[:_FIRST_VALUES])
        yield Candidate(name, pattern, codes, len(parts.dictionary), evidence, is_numeric=False)
