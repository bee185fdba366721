"""The hidden list of the files that foldmaker wrote into a directory, and the one rule of ownership.

A file is ours only if the list has its whole path and shows it unchanged. Nothing else is ever replaced or removed.
"""

import json
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

lazy from isal.isal_zlib import crc32

from foldmaker.util.messages import FoldError, printable
lazy from foldmaker.formats.manifest_v1 import migrated

MANIFEST = ".foldmaker.json"
_VERSION = 2
_READ_BYTES = 1 << 20

Originals = Callable[[], dict[str, str]]  # gives the input file for each path within a side of a new tree


class Mark(NamedTuple):
    """The size and identity that a file had when it was written."""

    size: int
    modified: int  # in nanoseconds
    inode: int | None = None  # of a hard link, which has its source's time, as many other files may
    checksum: int | None = None  # of a table, so that it is still known after a copy has changed its time

    def fits(self, path: str | Path, status: os.stat_result) -> bool:
        """Return whether a file is still the one that was written."""
        if status.st_size != self.size or self.inode not in (None, status.st_ino) or stat.S_ISDIR(status.st_mode):
            return False
        if status.st_mtime_ns == self.modified:
            return True
        return self.checksum is not None and stat.S_ISREG(status.st_mode) and _checksum(path) == self.checksum


def _checksum(path: str | Path) -> int:
    checksum = 0
    with Path(path).open("rb", buffering=0) as file:
        while data := file.read(_READ_BYTES):
            checksum = crc32(data, checksum)
    return checksum


@dataclass
class Ownership:
    """The contents of one entry of a directory, by whose they are."""

    files: list[str] = field(default_factory=list)  # ours
    folders: list[str] = field(default_factory=list)  # ours, each after those within it
    hard_links: list[tuple[str, os.stat_result]] = field(default_factory=list)  # those of our files that are links
    others: dict[str, str] = field(default_factory=dict)  # where each lies, by its path within the directory


@dataclass
class Manifest:
    marks: dict[str, Mark] = field(default_factory=dict)  # by path within the directory, with /
    holds: str = "tables"  # or "headerless tables", "lists" of values, or "trees" of files
    column: str = "0"  # whose values the lists hold
    templates: dict[str, str] = field(default_factory=dict)  # what each template of the input became within a side

    @property
    def entries(self) -> list[str]:
        """The files and folders at the top of the directory, in the order that they were written in."""
        names = dict.fromkeys(path.partition("/")[0] for path in self.marks)
        return [name for name in names if Path(name).name == name and name not in ("", "..")]

    @cached_property
    def folders(self) -> set[str]:
        found = set()
        for folder in {path.rpartition("/")[0] for path in self.marks}:
            while folder:
                found.add(folder)
                folder = folder.rpartition("/")[0]
        return found

    def classify(self, place: str, name: str, found: Ownership | None = None) -> Ownership:
        """Tell our files from all others in the entry `name`, which now lies at `place`. Links are not followed."""
        found = found or Ownership()
        status = os.lstat(place)
        if name in self.folders and stat.S_ISDIR(status.st_mode):
            for inside in os.listdir(place):  # noqa: PTH208
                self.classify(f"{place}{os.sep}{inside}", f"{name}/{inside}", found)
            found.folders.append(place)
        elif name in self.marks and self.marks[name].fits(place, status):
            found.files.append(place)
            if self.marks[name].inode is not None:
                found.hard_links.append((name, status))
        else:
            found.others[name] = place
        return found

    def to_bytes(self) -> bytes:
        entries = {"version": _VERSION, "holds": self.holds, "column": self.column, "files": self.marks}
        return json.dumps(entries | {"templates": self.templates}).encode()


def marks_of(place: str, name: str) -> dict[str, Mark]:
    """Record the new file, or all files of the new folder, that will be called `name`."""
    status = os.lstat(place)
    if not stat.S_ISDIR(status.st_mode):
        return {name: Mark(status.st_size, status.st_mtime_ns, checksum=_checksum(place))}
    marks: dict[str, Mark] = {}
    for inside in os.listdir(place):  # noqa: PTH208
        status = os.lstat(f"{place}{os.sep}{inside}")
        if stat.S_ISDIR(status.st_mode):
            marks |= marks_of(f"{place}{os.sep}{inside}", f"{name}/{inside}")
        else:
            inode = status.st_ino if status.st_nlink > 1 else None
            marks[f"{name}/{inside}"] = Mark(status.st_size, status.st_mtime_ns, inode)
    return marks


def read_manifest(directory: Path, name: str = MANIFEST, originals: Originals = dict) -> Manifest:
    """Read a directory's list, or give an empty one. Only a list of version 1 has a use for `originals`."""
    path = directory / name
    if not path.is_file():
        return Manifest()
    try:
        entries: dict[str, Any] = json.loads(path.read_bytes())
        if entries["version"] == 1:
            entries = migrated(entries, directory, originals())
        elif entries["version"] != _VERSION:
            raise ValueError
        marks = {file: Mark(*mark) for file, mark in entries["files"].items()}
        templates = {old: str(new) for old, new in entries.get("templates", {}).items()}
        return Manifest(marks, entries["holds"], str(entries["column"]), templates)
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise FoldError(
            f"{printable(str(path))} is damaged, or from a later version of foldmaker.\n"
            "Remove it, and the files of the earlier run."
        ) from None


def manifest_of_input(directory: Path) -> Manifest:
    """Read a directory's list. One split of a tree, such as folds/0, has its share of the tree's."""
    place = directory.resolve()
    if not place.name.isdecimal() or (directory / MANIFEST).exists():
        return read_manifest(directory)
    whole, start = read_manifest(place.parent), f"{place.name}/"
    marks = {path.removeprefix(start): mark for path, mark in whole.marks.items() if path.startswith(start)}
    return replace(whole, marks=marks) if marks else Manifest()
