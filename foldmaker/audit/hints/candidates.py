"""Lists what a user could name as a group: a column, or a part of an id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.audit.hints import names
from foldmaker.audit.hints.sample import ids_of
from foldmaker.util.arrays import Array, bincount, to_numpy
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

_LEAST_SERIALS = 30  # Lookup tables have ids too.
_LEAST_NAMES = 6
_MOST_GRADES = 100  # Text with more values is not sorted to see whether it is a scale.
_MOST_FIELDS = 8
_MOST_DIGITS = 20

_SUBJECT_WORD = (
    r"(?i:patient|subject|subj|sub|case|user|speaker|spk|person|participant|video|vid|scene|session|slide|seq|clip|rec)"
    r"[-_]?\d+"
)
_FILE_NAME = r"(?i).\.(?:jpe?g|png|tiff?|bmp|dcm|nii(?:\.gz)?|wav|flac|mp[34]|ogg|avi|npy|edf)$"
_NAME = r"^\pL[\pL\d]+$"
_ID_VALUE = r"(?i)^(?:[0-9a-f]{8}-?[0-9a-f-]{8,}|[a-z]{1,8}[-_]?\d{5,}|\S+@\S+\.\w+|\d+\.\d+\.\d+\.\d+)$|" + _FILE_NAME


def _patterns(example: str) -> Iterator[str]:
    """Yield regular expressions that capture a part of an id, the simplest first."""
    for delimiter in filter(example.__contains__, "_-/. \\:"):
        literal = re.escape(delimiter) if delimiter in ".\\" else delimiter
        other = f"[^{literal}]" if delimiter == "\\" else f"[^{delimiter}]"
        yield f"^({other}+){literal}"  # the first part
        for parts in (3, 2, 1):
            yield "^(.+)" + f"{literal}{other}*" * parts + "$"  # all but the last parts
    yield r"^([A-Za-z]+\d+)[A-Za-z]"  # S01 of S01R03
    for later in range(min(len(re.findall("[-_/. ]", example)) + 1, _MOST_FIELDS)):  # any field, counted from the end
        yield f"([^-_/. ]+)(?:[-_/. ][^-_/. ]*){{{later}}}$"
    yield f"({_SUBJECT_WORD})"


@dataclass(frozen=True)
class Candidate:
    column: str
    position: int
    pattern: str | None
    codes: Array
    distinct: int
    looks_like_id: bool  # by its values: hashes, file names, passages, or words such as patient12
    is_numeric: bool = False
    is_serial: bool = False  # whether the values count up, as 1, 2, 3 or P01, P02, P03 do

    @property
    def is_nominal(self) -> bool:
        return self.is_serial or not self.is_numeric

    @property
    def rank(self) -> int:
        return 0 if self.pattern else names.id_rank(self.column)

    @property
    def title(self) -> str:
        if self.pattern is None:
            return quote(self.column)
        return f"A part of {quote(self.column)}"

    @property
    def keywords(self) -> dict[str, Any]:
        if self.pattern is None:
            return {"group": self.column}
        return {"group": self.column, "group_pattern": self.pattern}


def candidates(column: Column, position: int = -1, coded: Coded | None = None) -> Iterator[Candidate]:
    """Yield the column if any value repeats, and each part of its values that repeats more."""
    coded = coded or ids_of(column)
    distinct = len(coded.values)
    is_text = pa.types.is_string(coded.values.type)
    if 1 < distinct < np.count_nonzero(coded.codes >= 0):
        if is_text:
            is_serial = bool(matches(coded.values[:_FIRST_VALUES], r"^\pL*[-_]?\d+$").all())
            codes = coded.in_order().codes if distinct <= _MOST_GRADES else coded.codes
            yield Candidate(column.name, position, None, codes, distinct, _looks_like_ids(coded), False, is_serial)
        else:
            yield Candidate(column.name, position, None, coded.codes, distinct, False, True, _count_up(coded))
    if is_text and _could_have_parts(coded.values) and not column.holds_numbers:
        yield from _parts(column.name, position, coded)


def _count_up(coded: Coded) -> bool:
    """Return whether sorted numbers have few gaps, and those at the ends are as common as any. A quantity has tails."""
    if not pa.types.is_integer(coded.values.type):
        return False
    low, high = coded.values[0].as_py(), coded.values[-1].as_py()
    totals = bincount(coded.codes + 1, len(coded.values) + 1)[1:]
    end = len(totals) // 8 + 1
    ends = [totals[:end].mean() / totals.mean(), totals[-end:].mean() / totals.mean()]
    return bool(high - low < 1.5 * len(totals) and min(ends) > 0.6 and max(ends) < 1.5)


def _looks_like_ids(coded: Coded) -> bool:
    first = coded.values[:_FIRST_VALUES]
    if _are_named_subjects(first):
        return True
    if len(coded.values) < _LEAST_SERIALS:
        return False
    is_passage = to_numpy(pc.utf8_length(first)).mean() > _PASSAGE
    if is_passage and len(coded.codes) < _ROWS_A_PASSAGE * len(coded.values):
        return True
    return bool(matches(first, _ID_VALUE).mean() > _NEARLY_ALL)


def _are_named_subjects(values: pa.Array) -> bool:
    """Return whether the values say what they name, as patient12 does."""
    return bool(matches(values, f"(?:^|[^A-Za-z]){_SUBJECT_WORD}$").all())


def _could_have_parts(values: pa.Array) -> bool:
    """Return whether the values have digits and few words. The first word of a sentence or a name is no subject."""
    first = values[:_FIRST_VALUES]
    if len(values) < _LEAST_IDS or to_numpy(pc.utf8_length(first)).max() > _LONGEST_ID:
        return False
    have_digits = matches(first, r"\d").mean() > _NEARLY_ALL
    return bool(have_digits and to_numpy(pc.count_substring(first, " ")).mean() <= _MOST_SPACES)


def _parts(name: str, position: int, coded: Coded) -> Iterator[Candidate]:
    first = coded.values[:_FIRST_VALUES]
    are_files = matches(first, _FILE_NAME).all()
    seen = []  # how each pattern groups the values. One group, or one for each value, says nothing new.
    for pattern in _patterns(first[0].as_py()):
        if not matches(first, pattern).all():
            continue
        named = re.sub(r"\((?!\?)", "(?P<part>", pattern, count=1)
        found = pc.extract_regex(coded.values, named).flatten()[0]
        parts = found.dictionary_encode()
        # The suggested pattern must match every value.
        if found.null_count or len(parts.dictionary) in (1, len(coded.values)) or parts.indices in seen:
            continue
        seen.append(parts.indices)
        part = Coded(translated(to_numpy(parts.indices), coded.codes), parts.dictionary)
        first_parts = part.values[:_FIRST_VALUES]
        # A word in a file's name that is not its label tells who or what it shows. A whole stem recurs by chance.
        is_name = are_files and len(part.values) >= _LEAST_NAMES and matches(first_parts, _NAME).all()
        is_name = is_name and found[0].as_py() != PurePosixPath(first[0].as_py()).stem
        is_numeric = bool(matches(first_parts, r"^\d+$").all())
        if is_numeric:
            part = part.in_order_of(pc.utf8_lpad(part.values, _MOST_DIGITS, "0"))
        looks_like_id = bool(is_name or _are_named_subjects(first_parts))
        yield Candidate(name, position, pattern, part.codes, len(part.values), looks_like_id, is_numeric, is_numeric)
