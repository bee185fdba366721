"""Finds the levels of a tree that say how it was split before, such as train/ and 0/valid/."""

import filecmp
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from foldmaker.folds import role_of
from foldmaker.formats.folder import words
from foldmaker.formats.folder.listing import Listing

_NUMBERED = re.compile(r"(?i)(?:k?fold|split)?[-_ ]?(\d+)")
_FILLER = re.compile(r"(?i)(?:data)?sets?|data|20\d\d")
_FILES_COMPARED = 5

Folder = tuple[str, ...]


class Place(NamedTuple):
    """A folder's path, taken apart."""

    split: str  # the top folder, if the tree has one for each split
    side: str  # such as train2017, or nothing if the folder is on no side
    rest: Folder  # the path without those

    @property
    def home(self) -> Folder:
        """What the parallel folders of samples and sidecars have in common."""
        return tuple(name for name in self.rest if not words.is_kind(name))

    @property
    def side_key(self) -> tuple[str, str]:
        """A key for the side, by which images/val goes with labels/valid."""
        return self.split, role_of(self.side) or self.side.lower()


def places_of(listing: Listing, known_sides: Collection[str]) -> list[Place]:
    """Return a place for each of the listing's folders. `known_sides` are top folders that foldmaker wrote."""
    folders = [tuple(os.fsdecode(folder).split("/")[:-1]) for folder in listing.folders]
    children = children_of(folders)
    sides = {parent: _sides_among(names) for parent, names in children.items()}
    if parts := {name for name in known_sides if not name.isdecimal() and name != "holdout"}:
        sides[()] = sides.get((), set()) | parts
    elif not any("train" in (roles := set(map(side_role, names))) or len(roles) > 1 for names in sides.values()):
        return [Place("", "", folder) for folder in folders]
    places = [_without_side(folder, sides, children) for folder in folders]
    if _has_a_folder_for_each_split(listing, folders, places):
        return [_without_split(place) for place in places]
    return places


def shared_depth(folders: list[Folder]) -> int:
    """Count the levels at the top that all these folders have in common."""
    first, last = min(folders), max(folders)
    return next((depth for depth, name in enumerate(first) if name != last[depth]), len(first))


def children_of(folders: Iterable[Folder]) -> dict[Folder, set[str]]:
    children: dict[Folder, set[str]] = {}
    for folder in folders:
        for depth, name in enumerate(folder):
            children.setdefault(folder[:depth], set()).add(name)
    return children


def side_columns(places: list[Place], used: list[Place]) -> dict[str, list[str]]:
    """Return a column for each old split, with each folder's side. `used` are the places that hold samples."""
    # A side is named by its role, such as valid for val2017. Two of one role keep their names, unless both train.
    roles = {side: side_role(side) or side for side in {place.side for place in used} if side}
    uses = Counter(roles.values())
    names = {side: role if role == "train" or uses[role] == 1 else side for side, role in roles.items()}
    sides = [names.get(place.side, "") for place in places]
    numbers = sorted({number for number in map(_split_number, used) if number is not None})
    if not numbers:
        return {"split": sides} if names else {}
    columns = {}
    for number in numbers:
        is_own = [_split_number(place) in (number, None) for place in places]
        columns[f"split_{number}"] = [side if own else "unused" for side, own in zip(sides, is_own, strict=True)]
    return columns


def _split_number(place: Place) -> int | None:
    found = _NUMBERED.fullmatch(place.split)
    return int(found[1]) if found else None


def side_role(name: str) -> str | None:
    """Return the role that a folder's name mentions, as seg_train and val2017 do."""
    spaced = re.sub(r"(?i)(?:data)?set$", "", words.kind_and_rest(name)[1])
    return next(filter(None, map(role_of, [spaced, *re.findall("[A-Za-z]+", spaced)])), None)


def _sides_among(siblings: set[str]) -> set[str]:
    """Return the sibling folders if they are sides. One of many classes may be train, and one side extra."""
    names = {name for name in siblings if not words.is_kind(name)}
    roles = [role for name in names if (role := side_role(name))]
    bare_names = (_FILLER.sub("", words.kind_and_rest(name)[1]).strip("-_. ") for name in names)
    if len(roles) == len(names) and all(map(role_of, bare_names)):
        return names
    if "train" in roles and len(set(roles)) > 1 and 2 * len(roles) >= len(names):
        return names
    return set()


def _without_side(folder: Folder, sides: dict[Folder, set[str]], children: dict[Folder, set[str]]) -> Place:
    for depth, name in enumerate(folder):
        siblings = sides[folder[:depth]]
        if name not in siblings:
            continue
        below = folder[depth + 1 :]
        if not side_role(name) and sides.get(folder[: depth + 1]):  # It is no side, but holds the whole tree again.
            nested = _without_side(folder, sides | {folder[:depth]: set()}, children)
            return nested._replace(rest=(*folder[:depth], *nested.rest[depth + 1 :]))
        if children.get(folder[: depth + 1]) == {name}:  # Extracting train.zip into train/ gives train/train/.
            below = below[1:]
        kind, side = words.kind_and_rest(name)
        if not kind and any(words.mentions_sidecars(words.kind_and_rest(other)[0]) for other in siblings):
            kind = "images"  # Beside train_masks, train means train_images.
        return Place("", side or name, (*folder[:depth], *filter(None, [kind]), *below))
    return Place("", "", folder)


def _has_a_folder_for_each_split(listing: Listing, folders: list[Folder], places: list[Place]) -> bool:
    """Return whether folders such as 0/ and 1/ hold the same files, and so are splits rather than classes."""
    tops = sorted({folder[0] for folder, place in zip(folders, places, strict=True) if place.side and place.rest})
    if len(tops) < 2 or not all(map(_NUMBERED.fullmatch, tops)):
        return False
    names = listing.raw_names.to_pylist()

    def files_by_name(top: str) -> dict[tuple[Folder, bytes], int]:
        is_inside = np.array([bool(place.side) and place.rest[:1] == (top,) for place in places])
        files = np.flatnonzero(is_inside[listing.folder_of]).tolist()
        return {(places[listing.folder_of[file]].rest[1:], names[file]): file for file in files}

    first, second = map(files_by_name, tops[:2])
    in_both = [name for name in first if name in second]
    if 2 * len(in_both) < min(len(first), len(second)):
        return False
    compared = [listing.full_paths(np.array([first[name], second[name]])) for name in in_both[:_FILES_COMPARED]]
    return all(filecmp.cmp(one.as_py(), other.as_py(), shallow=False) for one, other in compared)


def _without_split(place: Place) -> Place:
    if not place.rest:
        return place
    top, *rest = place.rest
    if _NUMBERED.fullmatch(top):
        return Place(top, place.side, tuple(rest))
    if side_role(top):  # a hold-out, which serves all splits
        return Place("", top, tuple(rest))
    return place
