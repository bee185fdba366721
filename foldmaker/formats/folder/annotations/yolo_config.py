"""Reads the class names of a YOLO data set, and writes its data.yaml."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
lazy import yaml

from foldmaker.formats.folder.listing import Listing
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import FoldError, printable
from foldmaker.values.celltypes import matches
lazy from foldmaker.formats.folder.annotations.yaml_reading import parse

YAML = "data.yaml"
MAX_CLASSES = 100_000  # if no file names them
_MAX_BYTES = 4 << 20
_YAML_FILE = r"(?i)^(?:[^/]+/)?[^/]+\.ya?ml$"  # at the top, or in the one folder that an archive unpacks to
_NAMES_FILE = r"(?i)(?:^|/)(?:classes\.txt|[^/]*\.names|_darknet\.labels)$"
_PATH_KEYS = ("path", "train", "val", "validation", "test", "minival")  # the keys that say where the old sides lie


@dataclass(frozen=True)
class Config:
    source: str  # the file that it came from
    names: list[str]
    others: dict[Any, Any] = field(default_factory=dict)  # what a new data.yaml keeps
    key_points: tuple[int, int] | None = None  # of a pose: how many, and the numbers that each has

    def as_yaml(self, sides: dict[str, str]) -> bytes:
        """Return a data.yaml. It has no `path`, so Ultralytics starts from its folder and the tree can be moved."""
        entries = {**sides, **self.others}
        if self.names:
            entries.setdefault("names", dict(enumerate(self.names)))
        return str(yaml.safe_dump(entries, sort_keys=False, allow_unicode=True)).encode()


def find_side_paths(listing: Listing, unmatched: Array) -> tuple[Path, dict[str, list[str]]]:
    """Return the YAML file that says where the sides lie, and the folders or lists of each side."""
    for path in _matching_paths(listing, unmatched, _YAML_FILE):
        entries, _ = _read_yaml(path)
        if _has_classes(entries):
            root = entries["path"] if isinstance(entries.get("path"), str) else ""
            if not (path.parent / root).is_dir():  # It was written on another machine.
                root = ""
            side_paths = {}
            for key, side in (("train", "train"), ("validation", "val"), ("val", "val"), ("test", "test")):
                given = entries[key] if isinstance(entries.get(key), list) else [entries.get(key)]
                if found := [place for place in given if isinstance(place, str) and place]:
                    side_paths[side] = [str(PurePosixPath(root, place)) for place in found]
            return path, side_paths
    return Path(), {}


def is_config(listing: Listing, files: Array) -> Array:
    paths = take(listing.paths, files)
    return matches(paths, _YAML_FILE) | matches(paths, _NAMES_FILE)


def find_config(listing: Listing, unmatched: Array) -> Config | None:
    """Read the class names from a YAML file, or else from classes.txt. Raise if two files disagree."""
    for pattern, read in ((_YAML_FILE, _of_yaml), (_NAMES_FILE, _of_names)):
        configs = [config for path in _matching_paths(listing, unmatched, pattern) if (config := read(path))]
        for other in configs[1:]:
            if other.names != configs[0].names:
                raise FoldError(f"{configs[0].source} and {other.source} name different classes. Remove the wrong one.")
        if configs:
            return configs[0]
    return None


def find_plain_config(listing: Listing, files: Array) -> tuple[Config | None, Array]:
    """Return the YAML file of a set without YOLO labels, such as one of masks, and all such files, with it first.

    Such a file names classes or sides. Its classes need not suit Ultralytics, since nothing reads labels by them.
    """
    configs = {}
    files = files[matches(take(listing.paths, files), _YAML_FILE)]
    for file, raw_path in zip(files, listing.full_paths(files).to_pylist(), strict=True):
        path = Path(os.fsdecode(raw_path))
        entries, spelled = _read_yaml(path)
        if _has_classes(entries) or isinstance(entries.get("train"), str | list):
            kept = _kept_entries(path, entries)
            if isinstance(names := kept.get("names"), dict) and len(names) == len(spelled.get("names", ())):
                kept["names"] = dict(zip(names, spelled["names"].values(), strict=True))
            elif isinstance(names, list):
                kept["names"] = spelled.get("names", names)
            configs[file] = Config(listing.shown(file), [], kept)
    ranked = sorted(configs, key=lambda file: Path(configs[file].source).name != YAML)
    return configs[ranked[0]] if ranked else None, np.array(ranked, np.intp)


def _matching_paths(listing: Listing, files: Array, pattern: str) -> list[Path]:
    """List the files whose paths match, with data.yaml first."""
    paths = listing.full_paths(files[matches(take(listing.paths, files), pattern)]).to_pylist()
    return sorted((Path(os.fsdecode(path)) for path in paths), key=lambda path: path.name != YAML)


def _text_of(path: Path) -> str:
    if path.stat().st_size > _MAX_BYTES:
        raise FoldError(
            f"{printable(str(path))} is over the limit of {_MAX_BYTES >> 20} MiB for a file of class names.\n"
            "Shorten it, or move it out of the folder."
        )
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise FoldError(f"{printable(str(path))} is not UTF-8 text. Save it as UTF-8.") from None


def _of_names(path: Path) -> Config | None:
    names = [line.strip() for line in _text_of(path).rstrip().split("\n")]
    if not any(names):
        return None
    if not all(names):
        raise FoldError(
            f"Line {names.index('') + 1} of {printable(str(path))} is blank, so the classes after it have no sure "
            "number.\nName a class there, or remove the line."
        )
    return Config(printable(str(path)), names)


def _read_yaml(path: Path) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Return the entries with typed values, and with all as text, in which a class called no is not False."""
    try:
        entries, spelled = parse(_text_of(path))
    except ValueError as error:
        with path.open("rb") as file:
            if path.name != YAML and not re.search(rb"\bnames\b", file.read(_MAX_BYTES)):
                return {}, {}
        if isinstance(error, FoldError):
            raise
        raise FoldError(
            f"{printable(str(path))} is not YAML that can be read: {printable(str(error))}.\nMend it."
        ) from None
    return (entries, spelled) if isinstance(entries, dict) else ({}, {})


def _has_classes(entries: dict[Any, Any]) -> bool:
    return entries.get("names") is not None or "nc" in entries


def _kept_entries(path: Path, entries: dict[Any, Any]) -> dict[Any, Any]:
    """Return the entries that still hold for a new tree."""
    kept = {key: value for key, value in entries.items() if key not in _PATH_KEYS and value is not None}
    if (path.parent / "masks").is_dir():  # Ultralytics finds that folder unaided only beside the YAML file.
        kept.setdefault("masks_dir", "masks")
    return kept


def _of_yaml(path: Path) -> Config | None:
    source = printable(str(path))
    entries, spelled = _read_yaml(path)
    if not _has_classes(entries):
        return None
    others = _kept_entries(path, entries)
    try:
        names = _names(entries, spelled)
        points, dimensions = map(_count, others.get("kpt_shape", (0, 0)))
        if points and dimensions not in (2, 3):
            raise ValueError
    except LookupError, OverflowError, TypeError, ValueError:
        raise FoldError(
            f"{source} is not as Ultralytics reads it. Its names must be a list or be numbered from 0 on, nc must be "
            f"their number, up to the limit of {MAX_CLASSES:,}, and kpt_shape must be the number of points and then "
            "2 or 3.\nMend it."
        ) from None
    if "names" in others:
        others["names"] = names if isinstance(entries["names"], list) else dict(enumerate(names))
    return Config(source, names, others, (points, dimensions) if points else None)


def _names(entries: dict[Any, Any], spelled: dict[str, Any]) -> list[str]:
    if entries.get("names") is None:
        return [str(number) for number in range(_count(entries["nc"]))]
    names = spelled["names"]
    if isinstance(names, dict):
        names = [names[str(number)] for number in range(len(names))]
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not is_text or (entries.get("nc") is not None and _count(entries["nc"]) != len(names)):
        raise ValueError
    return list(names)


def _count(value: Any) -> int:
    number = float(value)
    if not number.is_integer() or not 0 <= number <= MAX_CLASSES:
        raise ValueError
    return int(number)
