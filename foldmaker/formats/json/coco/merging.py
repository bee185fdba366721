"""Joins the COCO files of several old sides into one. An id changes only if an earlier file has it too."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct

from foldmaker.formats.json.coco.document import Document, Id, loaded, with_values
from foldmaker.formats.json.coco.reading import ParsedDocument, category_name
from foldmaker.util.messages import FoldError, Log, count, quote

_CURE = "Make the files agree, or split each one's folder by itself."


class _Annotation(Struct, gc=False):
    id: Any = None
    category_id: Any = None


def merged(documents: Sequence[ParsedDocument], log: Log) -> Document:
    """Return one document with the images of all, in their order."""
    first = documents[0]
    if len(documents) == 1:
        return first
    members = _merged_members(documents)
    categories, new_category_ids = _merged_categories(documents)
    if categories:
        members["categories"] = Raw(msgspec.json.encode(categories))
    decode = msgspec.json.Decoder(_Annotation).decode
    parsed = [list(map(decode, document.annotations)) for document in documents]
    new_image_ids = _without_clashes([document.image_ids for document in documents])
    new_annotation_ids = _without_clashes([[one.id for one in some if isinstance(one.id, Id)] for some in parsed])

    starts = np.cumsum([0, *(len(document.images) for document in documents)])
    images, annotations, owners = [], [], []
    for place, document in enumerate(documents):
        owners.append(document.owners + starts[place])
        images.append(_renumbered(document.images, "id", document.image_ids, new_image_ids[place]))
        image_ids = list(map(document.image_ids.__getitem__, document.owners.tolist()))
        own_ids = [one.id if isinstance(one.id, Id) else None for one in parsed[place]]
        category_ids = [one.category_id for one in parsed[place]]
        if new_category_ids[place] and len(category_ids) - category_ids.count(None) < len(document.box_owners):
            raise FoldError(f"{document.name} is panoptic, and numbers its categories unlike {first.name}.\n{_CURE}")
        records = _renumbered(document.annotations, "image_id", image_ids, new_image_ids[place])
        records = _renumbered(records, "id", own_ids, new_annotation_ids[place])
        annotations.append(_renumbered(records, "category_id", category_ids, new_category_ids[place]))

    changes = {"image": new_image_ids, "annotation": new_annotation_ids, "category": new_category_ids}
    if totals := [count(sum(map(len, new)), f"{noun} id") for noun, new in changes.items() if any(new)]:
        log.guesses.append(f"Changed {', '.join(totals)} to merge other COCO files with {first.name}.")
    return Document(first.name, members, np.concatenate(images), np.concatenate(annotations), np.concatenate(owners))


def _renumbered(records: Any, key: str, old_ids: Sequence[Any], new_ids: dict[Id, Id]) -> Any:
    return with_values(records, key, ((place, new_ids[old]) for place, old in enumerate(old_ids) if old in new_ids))


def _without_clashes(id_lists: list[list[Id]]) -> list[dict[Id, Id]]:
    """Return for each list a new id for each of its ids that an earlier list has. No list has a new id already."""
    taken = set(itertools.chain.from_iterable(id_lists))
    numbers = itertools.count(max((value for value in taken if isinstance(value, int)), default=0) + 1)
    earlier: set[Id] = set()
    changes = []
    for ids in id_lists:
        new_ids: dict[Id, Id] = {}
        # They are sorted so that the captions and the boxes of the same images get the same new ids.
        for old in sorted(earlier.intersection(ids), key=lambda value: (isinstance(value, str), value)):
            candidates = (f"{old}_{number}" for number in itertools.count(2)) if isinstance(old, str) else numbers
            new_ids[old] = next(candidate for candidate in candidates if candidate not in taken)
            taken.add(new_ids[old])
        earlier.update(ids)
        changes.append(new_ids)
    return changes


def _merged_categories(documents: Sequence[ParsedDocument]) -> tuple[list[Raw], list[dict[Id, Id]]]:
    """Return one category for each name, and for each document the category ids that have to change."""
    known: dict[tuple[str, int], dict[str, Any]] = {}
    records: list[Raw] = []
    changes = []
    for document in documents:
        own = msgspec.json.decode(document.members.get("categories", b"null"), type=list[Raw] | None) or []
        if not own and len(document.box_owners) and any(map(_names_categories, documents)):
            raise FoldError(f"{document.name} does not name its categories, as the other COCO files do.\n{_CURE}")
        categories = list(map(loaded, own))
        [_, free_ids] = _without_clashes([[one["id"] for one in known.values()], [one["id"] for one in categories]])
        uses = Counter[str]()  # One file may have a name twice, as Roboflow's does for a class and its parent.
        new_ids = {}
        for record, category in zip(own, categories, strict=True):
            name, old = category_name(category), category["id"]
            uses[name] += 1
            if (name, uses[name]) not in known:
                known[name, uses[name]] = category | {"id": free_ids.get(old, old)}
                records.extend(_renumbered([record], "id", [old], free_ids))
            same = known[name, uses[name]]
            if same.get("keypoints") != category.get("keypoints"):
                raise FoldError(f"{document.name} gives {quote(name)} other key points than another file.\n{_CURE}")
            if same["id"] != old:
                new_ids[old] = same["id"]
        changes.append(new_ids)
    return records, changes


def _names_categories(document: Document) -> bool:
    return "categories" in document.members and bool(loaded(document.members["categories"]))


def _merged_members(documents: Sequence[Document]) -> dict[str, Raw]:
    """Return each key at the top with its first value. Lists that images may refer to, as licenses, are joined."""
    members = {}
    for key in dict.fromkeys(key for document in documents for key in document.members):
        holders = [document for document in documents if key in document.members]
        members[key] = holders[0].members[key]
        if key in ("images", "annotations", "categories"):
            continue
        lists = [document for document in holders if memoryview(document.members[key])[:1] == b"["]
        if len({bytes(document.members[key]) for document in lists}) > 1:
            members[key] = _union(lists, key)
    return members


def _union(documents: Sequence[Document], key: str) -> Raw:
    """Join the documents' lists of one key, with each item once. Raise if one id stands for two items."""
    items: dict[str, tuple[Any, Raw]] = {}
    for document in documents:
        for record in msgspec.json.decode(document.members[key], type=list[Raw]):
            item = loaded(record)
            identity = repr(item.get("id", item) if isinstance(item, dict) else item)
            if items.setdefault(identity, (item, record))[0] != item:
                raise FoldError(
                    f"In {quote(key)}, {document.name} gives the id {quote(identity)} to something else than another "
                    f"COCO file does, so they cannot be merged.\n{_CURE}"
                )
    return Raw(msgspec.json.encode([record for _, record in items.values()]))
