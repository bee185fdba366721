"""Reads JSON Lines that a program wrote, in which every record has the same keys in the same order.

One pattern then checks a whole block, and a value is whatever stands between two keys. A block that does not match is
read the general way. This saves 43% on "make records.jsonl".
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldmaker.formats.json.grammar import nested_value
from foldmaker.formats.json.members import COLON, Marks, Members
from foldmaker.formats.text.lines import Spans
from foldmaker.formats.text.ranges import cut
from foldmaker.formats.text.scan import Chunk
from foldmaker.util.arrays import Array
from foldmaker.values.celltypes import matches

_LONGEST_PATTERN = 20_000  # characters. It is compiled for each block.
_FEW_JOINTS = 3  # Once more than these are found, listing all colons is the cheaper way to the rest.


@dataclass(frozen=True)
class Template:
    keys: list[str]
    joints: list[bytes]  # what stands before each value, and after the last
    pattern: str  # of any number of such lines

    @classmethod
    def of(cls, record: bytes) -> Template | None:
        """From one valid record, unless it is too large, or has no keys or a repeated one."""
        members = Members(record, Marks.of(record, len(record)))
        spans = members.value_spans()
        if not spans or len(spans) != len(members.keys):
            return None
        bounds = [0, *(bound for span in spans for bound in span), len(record)]
        joints = [record[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
        pattern = _literal(joints[0])
        for (start, end), joint in zip(spans, joints[1:], strict=True):
            depth = int(Marks.of(record[start:end], end - start).depths.max(initial=0))
            if len(pattern) + 4**depth * len(nested_value(0)) > _LONGEST_PATTERN:
                return None
            pattern += nested_value(depth) + _literal(joint)
        return cls(members.keys, joints, rf"^(?:{pattern}\r?\n)*$")

    def fits(self, chunk: Chunk) -> bool:
        return bool(matches(chunk.as_value().view(pa.binary()), self.pattern)[0])


def _literal(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)


class RegularMembers:
    """What `Members` gives, for lines that are known to fit a template."""

    are_complete = True

    def __init__(self, template: Template, data: bytes, spans: Spans) -> None:
        self.keys = template.keys
        self._joints = template.joints
        self._data = data
        self._spans = spans
        self._size = int(spans.ends[-1])
        self._buffer = np.frombuffer(data, np.uint8, self._size)
        self._found: dict[int, Array | None] = {0: spans.starts, len(self.keys): spans.ends - len(self._joints[-1])}

    def values(self, key: str) -> pa.Array:
        if key in self.keys:
            place = self.keys.index(key)
            for side in (place, place + 1):
                if side not in self._found:
                    self._found[side] = self._search(side)
            before, after = self._found[place], self._found[place + 1]
            if before is not None and after is not None:
                return cut(self._data, before + len(self._joints[place]), after)
        return self._general.values(key)

    @cached_property
    def _general(self) -> Members:
        return Members(self._data, Marks.of(self._data, self._size))

    @cached_property
    def _colons(self) -> Array:
        return np.flatnonzero(self._buffer == COLON)

    def _search(self, place: int) -> Array | None:
        """Each record has the joint. So if it occurs just that often, none is a namesake within a value."""
        joint = self._joints[place]
        colon = joint.rindex(b":")
        records = len(self._spans.starts)
        if len(self._found) <= _FEW_JOINTS:  # Listing only the colons of likely keys saves 13% on "make records.jsonl".
            is_likely = (self._buffer[2:] == COLON) & (self._buffer[:-2] == joint[colon - 2])
            starts = np.flatnonzero(is_likely) + (2 - colon)
        elif len(self._colons) == records * len(self.keys):  # No key or value has a colon.
            return np.asarray(self._colons[place :: len(self.keys)] - colon)
        else:
            starts = self._colons - colon
        for offset in reversed(range(len(joint))):
            if len(starts) == records:
                break
            if offset != colon:
                starts = starts[self._buffer.take(starts + offset, mode="clip") == joint[offset]]
        return np.asarray(starts) if len(starts) == records else None
