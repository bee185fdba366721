"""Reads JSON Lines that a program wrote, in which every record has the same keys in the same order.

One pattern then checks a whole block, and a value is whatever stands between two keys. A block that does not match is
read by `Members`. This saves 43% on "make records.jsonl".
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldmaker.formats.json.grammar import nested_value
from foldmaker.formats.json.members import COLON, Members, Punctuation
from foldmaker.formats.text.ranges import copy_ranges
from foldmaker.formats.text.raw_rows import RowBounds
from foldmaker.formats.text.scan import Chunk
from foldmaker.util.arrays import Array
from foldmaker.values.celltypes import matches

_LONGEST_PATTERN = 20_000  # characters. It is compiled for each block.
_FEW_SEARCHES = 3  # After this many, listing all colons is cheaper.


@dataclass(frozen=True)
class Template:
    keys: list[str]
    fixed_texts: list[bytes]  # the text before each value, such as `, "id": `, and after the last
    pattern: str  # of any number of such lines

    @classmethod
    def of(cls, record: bytes) -> Template | None:
        """Make a template from one valid record. Return None if it is too large, or has no keys or a duplicate."""
        members = Members(record, Punctuation.of(record, len(record)))
        values = members.value_bounds()
        if not values or len(values) != len(members.keys):
            return None
        edges = [0, *(bound for pair in values for bound in pair), len(record)]
        fixed_texts = [record[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        pattern = _literal(fixed_texts[0])
        for (start, end), fixed in zip(values, fixed_texts[1:], strict=True):
            depth = int(Punctuation.of(record[start:end], end - start).depths.max(initial=0))
            if len(pattern) + 4**depth * len(nested_value(0)) > _LONGEST_PATTERN:
                return None
            pattern += nested_value(depth) + _literal(fixed)
        return cls(members.keys, fixed_texts, rf"^(?:{pattern}\r?\n)*$")

    def fits(self, chunk: Chunk) -> bool:
        return bool(matches(chunk.as_value().view(pa.binary()), self.pattern)[0])


def _literal(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)


class TemplateMembers:
    """A faster `Members`, for lines that are known to fit a template."""

    are_complete = True

    def __init__(self, template: Template, data: bytes, bounds: RowBounds) -> None:
        self.keys = template.keys
        self._fixed_texts = template.fixed_texts
        self._data = data
        self._bounds = bounds
        self._size = int(bounds.ends[-1])
        self._buffer = np.frombuffer(data, np.uint8, self._size)
        # This caches `_find_fixed_text`. The first and the last text need no search.
        closing_starts = bounds.ends - len(self._fixed_texts[-1])
        self._starts: dict[int, Array | None] = {0: bounds.starts, len(self.keys): closing_starts}

    def values(self, key: str) -> pa.Array:
        if key in self.keys:
            place = self.keys.index(key)
            for side in (place, place + 1):
                if side not in self._starts:
                    self._starts[side] = self._find_fixed_text(side)
            before, after = self._starts[place], self._starts[place + 1]
            if before is not None and after is not None:
                return copy_ranges(self._data, before + len(self._fixed_texts[place]), after)
        return self._general.values(key)

    @cached_property
    def _general(self) -> Members:
        return Members(self._data, Punctuation.of(self._data, self._size))

    @cached_property
    def _colons(self) -> Array:
        return np.flatnonzero(self._buffer == COLON)

    def _find_fixed_text(self, place: int) -> Array | None:
        """Return where one of the template's fixed texts starts in each record, or None if that is ambiguous.

        Every record contains the text. So if there are as many matches as records, none is a nested key or in a string.
        """
        fixed = self._fixed_texts[place]
        colon = fixed.rindex(b":")
        records = len(self._bounds.starts)
        # Listing only the colons of likely keys saves 13% on "make records.jsonl".
        if len(self._starts) <= _FEW_SEARCHES:
            is_likely = (self._buffer[2:] == COLON) & (self._buffer[:-2] == fixed[colon - 2])
            starts = np.flatnonzero(is_likely) + (2 - colon)
        elif len(self._colons) == records * len(self.keys):  # No key or value has a colon.
            return np.asarray(self._colons[place :: len(self.keys)] - colon)
        else:
            starts = self._colons - colon
        for offset in reversed(range(len(fixed))):
            if len(starts) == records:
                break
            if offset != colon:
                starts = starts[self._buffer.take(starts + offset, mode="clip") == fixed[offset]]
        return np.asarray(starts) if len(starts) == records else None
