"""Parses a COCO file, and checks that its annotations refer to its images and categories."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw, Struct

from foldmaker.formats.json.coco.document import Document, Id, as_objects, loaded
from foldmaker.formats.json.coco.stand_ins import with_stand_ins, without_stand_ins
from foldmaker.formats.json.members import Members, Punctuation
from foldmaker.formats.json.values import as_cells
from foldmaker.formats.text.table import is_utf8
from foldmaker.util.arrays import Array, take, texts, to_arrow, to_numpy
from foldmaker.util.messages import FoldError, clip, count, flag, listing, printable

_IMAGE_LIST = re.compile(rb'"images"\s*:\s*\[\s*\{')
_FIRST_KEY = re.compile(rb'\s*\{\s*"(?:info|licenses|images|annotations|categories)"')


class _Identified(Struct, gc=False):
    id: Id


class _Segment(Struct, gc=False):
    category_id: Id | None = None


class _Annotation(Struct, gc=False):
    image_id: Id
    category_id: Id | None = None
    segments_info: tuple[_Segment, ...] = ()  # A panoptic annotation has all objects of its image.


@dataclass(frozen=True)
class ParsedDocument(Document):
    """A document as it was read, with what balancing and merging need of its values."""

    image_ids: list[Id]
    box_owners: Array  # for each box, its image's place in `images`
    box_classes: pa.Array  # and the name of its category

    @cached_property
    def image_members(self) -> Members:
        """The keys and values of the images."""
        data = without_stand_ins(b"".join(self.images))
        if not is_utf8(texts([data])):
            raise _not_utf8(self.name)
        punctuation = Punctuation.of(data, len(data))
        if punctuation.are_too_deep:
            raise _too_deep(self.name)
        return Members(data, punctuation)

    @cached_property
    def file_names(self) -> pa.Array:
        return as_cells(self.image_members.values("file_name")) if len(self.images) else texts([])


def read_document(data: bytes, name: str) -> ParsedDocument | None:
    """Parse a file. Return None if it is not COCO, and raise if it is COCO with a fault."""
    try:
        members = _top_members(data.removeprefix(codecs.BOM_UTF8), name)
        has_images = "images" in members and re.match(rb"\[\s*[{\]]", memoryview(members["images"]))
        if not has_images or members.keys().isdisjoint({"annotations", "categories"}):
            return None
        return _parsed(members, name)
    except RecursionError:
        raise _too_deep(name) from None
    except UnicodeError:
        raise _not_utf8(name) from None


def _top_members(data: bytes, name: str) -> dict[str, Raw]:
    """Return the members of a JSON object, or none for any other text. Raise if it is damaged and looks like COCO."""
    decoder = msgspec.json.Decoder(dict[str, Raw])
    try:
        return decoder.decode(data)
    except msgspec.DecodeError, RecursionError:
        if not _IMAGE_LIST.search(data) and not (_FIRST_KEY.match(data) and b'"image_id"' in data):
            return {}
    data = with_stand_ins(data)
    try:
        return decoder.decode(data)
    except msgspec.DecodeError as error:
        if "trailing characters" in str(error) and b'"image_id"' not in data:  # These are lines of JSON.
            return {}
        problem = str(error).removeprefix("JSON is malformed: ").lower()
        if offset := re.search(r" \(byte (\d+)\)", problem):
            problem = f"{problem[: offset.start()]} on line {data.count(b'\n', 0, int(offset[1])) + 1:,}"
        raise FoldError(
            f"{name} looks like COCO, but is not valid JSON: {printable(problem)}.\nMend it, or fetch it again."
        ) from None


def _parsed(members: dict[str, Raw], name: str) -> ParsedDocument:
    def items(key: str, kind: Any) -> list[Any]:
        try:
            return msgspec.json.decode(members.get(key, b"null"), type=list[kind] | None) or []
        except msgspec.DecodeError as error:
            problem = printable(str(error).replace("`$", f"`{key}").replace("`", "'").replace(" - at", " at"))
            raise FoldError(f"The {key} of {name} are not as COCO has them. {problem}.\nMend the file.") from None

    def places(wanted: list[Id], ids: list[Id], noun: str, key: str) -> Array:
        """Return each wanted id's place among the `ids` of a list."""
        if len(set(ids)) < len(ids):
            repeated = [value for value, total in Counter(ids).items() if total > 1]
            raise FoldError(f"Several {key} of {name} have the same id: {_shown(repeated)}.\nGive each its own id.")
        found = _look_up(wanted, ids)
        if unknown := [wanted[place] for place in np.flatnonzero(found < 0)]:
            raise FoldError(
                f"{name} has {count(len(unknown), 'annotation')} whose {noun}_id is not the id of any of its {key}: "
                f"{_shown(list(dict.fromkeys(unknown)))}.\nAdd the {noun}, or remove its annotations."
            )
        return found

    image_ids = [image.id for image in items("images", _Identified)]
    annotations = items("annotations", _Annotation)
    owners = places([annotation.image_id for annotation in annotations], image_ids, "image", "images")
    box_owners, category_ids = _boxes(annotations, owners)
    del annotations  # Their memory serves the records below.

    if known_ids := [category.id for category in items("categories", _Identified)]:
        names = list(map(category_name, loaded(members["categories"])))
    else:
        known_ids = list(dict.fromkeys(category_ids))
        names = list(map(str, known_ids))
    box_classes = take(texts(names), places(category_ids, known_ids, "category", "categories"))
    images, records = as_objects(items("images", Raw)), as_objects(items("annotations", Raw))
    return ParsedDocument(name, members, images, records, owners, image_ids, box_owners, box_classes)


def _look_up(wanted: list[Id], ids: list[Id]) -> Array:
    """Return each wanted id's place among `ids`, or -1. As in pycocotools, 7 is 7.0, but not "7"."""
    # Looking integers up in Arrow saves about 15% on "split COCO with boxes".
    if set(map(type, chain(wanted, ids))) == {int}:
        with suppress(OverflowError):
            places = pc.index_in(to_arrow(np.array(wanted, np.int64)), to_arrow(np.array(ids, np.int64)))
            return to_numpy(places, -1)
    place_of = dict(zip(ids, range(len(ids)), strict=True))
    return np.fromiter(map(place_of.get, wanted, repeat(-1)), np.int32, len(wanted))


def _boxes(annotations: list[_Annotation], owners: Array) -> tuple[Array, list[Id]]:
    """Return the image and the category id of each box. An annotation without a category, as a caption is, has none."""
    boxes: Sequence[_Annotation | _Segment] = annotations
    if any(annotation.segments_info for annotation in annotations):
        nested = [annotation.segments_info or (annotation,) for annotation in annotations]
        owners = np.repeat(owners, list(map(len, nested)))
        boxes = list(chain.from_iterable(nested))
    ids = [box.category_id for box in boxes]
    if None in ids:
        owners = owners[[value is not None for value in ids]]
    return owners, [value for value in ids if value is not None]


def category_name(category: dict[str, Any]) -> str:
    """Return a category's name, or its id if it has none."""
    name = category.get("name")
    return str(category["id"] if name is None else name).strip() or str(category["id"])


def _shown(ids: list[Id]) -> str:
    """List some ids as JSON has them, which tells 7 from "7"."""
    return listing([clip(json.dumps(value, ensure_ascii=False), 60) for value in ids[:3]], 3, len(ids))


def _not_utf8(name: str) -> FoldError:
    return FoldError(f"{name} is not UTF-8 text.\nSave it as UTF-8, or if it is the input, pass {flag('encoding')}.")


def _too_deep(name: str) -> FoldError:
    return FoldError(f"{name} has a value that is nested too deeply to be read.\nFlatten or remove it.")
