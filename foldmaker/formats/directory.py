"""A directory as an output. A hidden list in it says which files are foldmaker's, and so may be replaced or removed."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from foldmaker.folds import role_of
from foldmaker.formats.old_trees import by_products, not_ours
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.registry import registered
from foldmaker.formats.streams import FileName
from foldmaker.messages import FoldError, Log, printable, quoted

LIST = ".foldmaker.json"
EXPORTED = re.compile(r"(train|valid)_(\d+)\..+")
_VERSION = 1
_SAMPLE = 1 << 16  # bytes at either end of a file that, with its size, tell it from another of the same name


def names_directory(output: str) -> bool:
    return output.endswith(("/", os.sep)) or Path(output).is_dir()


class Listed(NamedTuple):
    """What the last run wrote."""

    files: dict[str, str]  # in order, each with its mark
    trees: dict[str, int]  # folders of samples, each with the time at which it was finished
    paths: list[str]  # of the files within the trees' sides


def read_list(directory: Path) -> Listed:
    path = directory / LIST
    if not path.is_file():
        return Listed({}, {}, [])
    try:
        entries = json.loads(path.read_bytes())
        files = {name: mark for name, mark in entries["files"].items() if _is_plain(name)}
        trees = {name: int(time) for name, time in entries.get("trees", {}).items() if _is_plain(name)}
        return Listed(files, trees, list(map(str, entries.get("paths", []))))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FoldError(f"{printable(str(path))} is damaged. Remove it, and the files of the earlier run.") from None


def _is_plain(name: str) -> bool:
    """Whether a name can only mean an entry of the directory itself."""
    return Path(name).name == name and name not in ("", "..")


def named_like_sides(directory: Path) -> list[Path]:
    """The tables there that are called train, valid_0 or the like, split by split."""
    tables = sorted(path for path in directory.iterdir() if registered(FileName.of(path).format))
    plain = [path for path in tables if role_of(FileName.of(path).stem)]
    numbered = sorted((int(found[2]), path) for path in tables if (found := EXPORTED.fullmatch(path.name)))
    return [*(path for _, path in numbered), *plain]


def _mark(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(_SAMPLE)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _SAMPLE, 0))
        return f"{size}:{hashlib.sha256(head + file.read()).hexdigest()[:16]}@{path.stat().st_mtime_ns}"


def _looks_alike(mark: str | None, listed: str) -> bool:
    """Copying a directory changes its files' times, and must not stop the next run into it."""
    return (mark or "").partition("@")[0] == str(listed).partition("@")[0]


class Directory:
    def __init__(self, outputs: Outputs, path: Path) -> None:
        outputs.make_directory(path)
        self.path = path
        self._outputs = outputs
        self._listed = read_list(path)
        self._marks_now = {name: _mark(path / name) for name in self._listed.files}
        self._earlier = {
            name: mark for name, mark in self._listed.files.items() if _looks_alike(self._marks_now[name], mark)
        }
        self._files: list[Path] = []
        self._trees: dict[str, Path] = {}  # where each new one is staged
        self._paths: list[str] = []

    def declare(self, names: Iterable[str], replace_unlisted: bool = False) -> list[str]:
        """The paths of these files. With `replace_unlisted`, a directory that has no list may have them already."""
        may_replace = replace_unlisted and not (self.path / LIST).exists()
        paths = [self.path / name for name in names]
        for path in paths:
            self._outputs.declare(str(path))
            if path.exists() and path.name not in self._earlier and not may_replace:
                raise not_ours(path)
        self._files += paths
        return list(map(str, paths))

    def declare_trees(self, names: Iterable[str], paths: list[bytes]) -> dict[str, Path]:
        """For each name, a folder to fill. `paths` are those that files will have within a side."""
        self._paths = os.fsdecode(b"\0".join(paths)).split("\0")
        self._trees = {name: self._successor(name, self._by_products(name)) for name in names}
        return self._trees

    def _by_products(self, name: str) -> list[Path]:
        tree = self.path / name
        if not os.path.lexists(tree):
            return []
        self._outputs.refuse_inputs(str(tree))
        return by_products(tree, self._listed.trees.get(name), self._earlier_paths)

    @cached_property
    def _earlier_paths(self) -> set[str]:
        return set(self._listed.paths)

    def _successor(self, name: str, kept: list[Path]) -> Path:
        """The folder that will take a tree's place, with those of its files that are to be kept."""
        staged = self._outputs.declare_directory(str(self.path / name))
        for inside in kept:
            (staged / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name / inside, staged / inside, follow_symlinks=False)
        return staged

    def finish(self, log: Log, keep_earlier: bool = False) -> None:
        """Once the files are written, list them, and let those of the earlier run go."""
        marks = {path.name: _mark(self._outputs.staged(path)) for path in self._files}
        trees = {name: _time_now(staged) for name, staged in self._trees.items()}
        paths = self._paths
        if keep_earlier:
            marks = {**self._earlier, **marks}
            trees = {**self._listed.trees, **trees}
            paths = sorted({*self._listed.paths, *paths})
        else:
            self._retire_files(set(marks), log)
            self._retire_trees(set(trees))
        entries: dict[str, object] = {"version": _VERSION, "files": marks}
        if trees:
            entries |= {"trees": trees, "paths": paths}
        self._outputs.declare(str(self.path / LIST))
        with self._outputs.open(str(self.path / LIST)) as file:
            file.write(json.dumps(entries).encode())

    def _retire_files(self, new: set[str], log: Log) -> None:
        stale = [name for name, mark in self._earlier.items() if name not in new and self._marks_now[name] == mark]
        for name in stale:
            self._outputs.retire(self.path / name)
        names = {path.name for path in named_like_sides(self.path)}
        names |= {name for name in self._listed.files if (self.path / name).exists()}
        if leftovers := sorted(names - {*new, *stale}):
            log.notes.append(
                f"{printable(str(self.path))} also holds {quoted(leftovers, 4)}, not from this run. "
                "Rows there may be on any side of the new files."
            )

    def _retire_trees(self, new: set[str]) -> None:
        for name in self._listed.trees.keys() - new:
            if kept := self._by_products(name):
                self._successor(name, kept)
            else:
                self._outputs.retire(self.path / name)


def _time_now(folder: Path) -> int:
    """By the clock of the folder's own disk, which may be another machine's."""
    os.utime(folder)
    return folder.stat().st_mtime_ns
