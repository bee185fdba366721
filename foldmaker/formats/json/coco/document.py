"""A COCO file in memory. Its images and annotations stay the text that they were, so nothing is respelled."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import msgspec
import numpy as np
from msgspec import Raw

from foldmaker.formats.json.coco.stand_ins import without_stand_ins
from foldmaker.util.arrays import Array, occurs

Id = int | float | str

_RECORDS_A_WRITE = 2000


@dataclass(frozen=True)
class Document:
    name: str  # for messages
    members: dict[str, Raw]  # the keys at the top, with their values
    images: Array  # of Raw
    annotations: Array  # of Raw
    owners: Array  # for each annotation, its image's place in `images`

    def write(self, file: IO[bytes], rows: Array, images: Array) -> None:
        """Write the document with only the annotations of these rows, and with `images` as those rows' records."""
        records = {"images": images}
        if len(self.annotations):
            records["annotations"] = self.annotations[occurs(rows, len(self.images))[self.owners]]
        for place, (key, value) in enumerate(self.members.items()):
            file.write(b",\n" if place else b"{\n")
            file.write(without_stand_ins(msgspec.json.encode(key)) + b": ")
            for piece in _array_pieces(records[key]) if key in records else [bytes(value)]:
                file.write(without_stand_ins(piece))
        file.write(b"\n}\n")


def _array_pieces(records: Array) -> Iterator[bytes]:
    yield b"["
    for start in range(0, len(records), _RECORDS_A_WRITE):
        yield b",\n" if start else b"\n"
        yield b",\n".join(records[start : start + _RECORDS_A_WRITE])
    yield b"\n]"


def as_objects(items: Sequence[Any]) -> Array:
    """Return the items as an array of objects. np.array would look into those that are buffers."""
    return np.fromiter(items, object, len(items))


def loaded(value: Raw) -> Any:
    """Parse a value with Python's parser, which takes all that the stand-ins stand for."""
    return json.loads(without_stand_ins(bytes(value)))


def with_values(records: Array, key: str, changes: Iterable[tuple[int, Id]]) -> Array:
    """Return the records with a new value for one key at some places. Their other values keep their text."""
    decoder = msgspec.json.Decoder(dict[str, Raw])
    records = records.copy()
    for place, value in changes:
        members: dict[str, Any] = decoder.decode(records[place])
        members[key] = value
        records[place] = Raw(msgspec.json.encode(members))
    return records
