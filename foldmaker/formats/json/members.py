"""Finds the keys and values of JSON objects with NumPy, as ranges of bytes. It parses no value, so any type will do."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.text.ranges import copy_ranges, skip_bytes
from foldmaker.formats.text.syntax import QUOTE, without_escapes
from foldmaker.util.arrays import Array, text, to_arrow, to_numpy, to_offsets, used_bytes

BLANKS = b" \t\r\n"
OPEN = ord("{")
CLOSE = ord("}")
_COMMA = ord(",")
COLON = ord(":")
_BRACKET_TO_BRACE = 0x20  # With this bit set, [ is { and ] is }.
MAX_DEPTH = 500  # of a record. Python's parser, which reads some values, gives up near 1,000.
_WINDOW = 4 << 20  # bytes that are searched for punctuation at a time


class Punctuation(NamedTuple):
    """The brackets, braces, commas and colons that are outside strings."""

    places: Array
    chars: Array  # the byte at each place
    steps: Array  # 1 for one that opens, -1 for one that closes, and otherwise 0
    depths: Array  # after each

    @classmethod
    def of(cls, data: bytes, size: int) -> Punctuation:
        """Find the punctuation of `data`, which starts outside any string."""
        windows = list(cls.by_window(data, size))
        return windows[0] if len(windows) == 1 else cls(*map(np.concatenate, zip(*windows, strict=True)))

    @classmethod
    def by_window(cls, data: bytes, size: int) -> Iterator[Punctuation]:
        """Yield the punctuation in pieces. Stop past `MAX_DEPTH`, since it takes far more memory than its text."""
        buffer = without_escapes(np.frombuffer(data, np.uint8, size))
        depth = 0
        starts_in_string = False
        for start in range(0, max(size, 1), _WINDOW):
            window = buffer[start : start + _WINDOW]
            as_braces = window | _BRACKET_TO_BRACE
            is_found = (as_braces == OPEN) | (as_braces == CLOSE)
            for byte in (QUOTE, _COMMA, COLON):
                is_found |= window == byte
            places = np.flatnonzero(is_found)
            chars = window[places]
            is_quote = chars == QUOTE
            # Each quote flips between inside and outside a string. Escaped quotes were blanked out above.
            outside = np.flatnonzero((np.logical_xor.accumulate(is_quote) == starts_in_string) & ~is_quote)
            chars = chars[outside]
            as_braces = chars | _BRACKET_TO_BRACE
            steps = (as_braces == OPEN).view(np.int8) - (as_braces == CLOSE).view(np.int8)
            places, depths = places[outside], np.cumsum(steps, dtype=np.int32)
            if start:
                places += start
                depths += depth
            yield cls(places, chars, steps, depths)
            depth = int(depths[-1]) if len(depths) else depth
            starts_in_string ^= bool(np.count_nonzero(is_quote) % 2)
            if abs(depth) > MAX_DEPTH:
                return

    @property
    def are_too_deep(self) -> bool:
        return bool(self.depths.max(initial=0) > MAX_DEPTH)

    @property
    def levels(self) -> Array:
        """The depth of the object or array that each character belongs to."""
        return np.asarray(self.depths + (self.steps == -1))

    def outermost(self) -> tuple[Array, Array]:
        """Return where each outermost object or array starts, and where each ends."""
        starts = self.places[(self.steps == 1) & (self.depths == 1)]
        ends = self.places[(self.steps == -1) & (self.depths == 0)] + 1
        return starts, ends

    def outer_commas(self) -> Array:
        """Return the positions of the commas between the outermost values."""
        return self.places[(self.depths == 0) & (self.chars == _COMMA)]


class Members:
    """The members (key-value pairs) of the outermost objects in some JSON. Those objects are its records."""

    def __init__(self, data: bytes, punctuation: Punctuation) -> None:
        self._data = data
        # At the outermost level a member is a colon, and the punctuation on either side of it bounds it.
        is_opening = (punctuation.steps == 1) & (punctuation.depths == 1)
        outer: slice | Array = slice(None)
        if punctuation.depths.max(initial=0) > 1:
            outer = np.flatnonzero(punctuation.levels == 1)
        places = punctuation.places[outer]
        colons = np.flatnonzero(punctuation.chars[outer] == COLON)
        self._starts = places[colons - 1] + 1
        self._colons = places[colons]
        self._ends = places[colons + 1]
        self._record_of = np.cumsum(is_opening[outer], dtype=np.int32)[colons] - 1
        self.records = int(np.count_nonzero(is_opening))

        # One key can be written in several ways, with blanks around it or escapes inside it.
        raw = copy_ranges(data, self._starts, self._colons).view(pa.binary()).dictionary_encode()
        keys = [json.loads(key.decode(errors="surrogateescape")) for key in raw.dictionary.to_pylist()]
        self._code_of_key = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        self._codes = np.array([self._code_of_key[key] for key in keys], np.int32)[to_numpy(raw.indices)]

    @property
    def keys(self) -> list[str]:
        """The keys, in the order in which they first appear."""
        return list(self._code_of_key)

    @property
    def are_complete(self) -> bool:
        """Whether every record has every key."""
        return len(self._codes) == self.records * len(self._code_of_key)

    def values(self, key: str) -> pa.Array:
        """Return each record's value as raw JSON, or null if it lacks the key. Of duplicate keys, the last counts."""
        chosen = np.flatnonzero(self._codes == self._code_of_key.get(key, -1))
        padded = copy_ranges(self._data, self._colons[chosen] + 1, self._ends[chosen])
        raw = pc.ascii_trim_whitespace(padded)
        places = np.full(self.records, -1, np.int32)
        places[self._record_of[chosen]] = np.arange(len(chosen))
        return raw.take(to_arrow(places, places >= 0))

    def value_bounds(self) -> list[tuple[int, int]]:
        """Return where each member's value starts and ends."""
        buffer = np.frombuffer(self._data, np.uint8)
        starts = skip_bytes(buffer, self._colons + 1, BLANKS, 1)
        ends = skip_bytes(buffer, self._ends - 1, BLANKS, -1) + 1
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    def records_with(self, keys: list[str], comma: str) -> pa.Array:
        """Return the records with only these keys. Their members keep their bytes and their order."""
        is_wanted = np.zeros(len(self._code_of_key), bool)
        is_wanted[[self._code_of_key[key] for key in keys if key in self._code_of_key]] = True
        chosen = np.flatnonzero(is_wanted[self._codes])
        members = pc.ascii_trim_whitespace(copy_ranges(self._data, self._starts[chosen], self._ends[chosen]))
        bounds = np.searchsorted(self._record_of[chosen], np.arange(self.records + 1)).astype(np.int32)
        bodies = pc.binary_join(pa.ListArray.from_arrays(to_arrow(bounds), members), text(comma))
        return pc.binary_join_element_wise(text("{"), bodies, text("}"), text(""))


def first_bytes(values: pa.Array) -> Array:
    """Return the first byte of each raw value, which tells its type, or 0 for null and for a missing value."""
    data, offsets = to_offsets(values)
    if not len(data):
        return np.zeros(len(values), np.uint8)
    first = data.take(offsets[:-1], mode="clip")
    return np.where((np.diff(offsets) > 0) & (first != ord("n")), first, 0).astype(np.uint8)


def values_at_key(values: pa.Array, key: str) -> pa.Array:
    """Look up a key in raw JSON values. The result is null for any that is no object or lacks the key."""
    is_object = first_bytes(values) == OPEN
    data = used_bytes(values.filter(to_arrow(is_object))).tobytes()
    if not data:
        return pa.nulls(len(values), pa.string())
    found = Members(data, Punctuation.of(data, len(data))).values(key)
    return found.take(to_arrow(np.cumsum(is_object) - 1, is_object))
