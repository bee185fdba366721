"""A directory as an output. A hidden list in it says which files are foldmaker's, and so may be replaced or removed."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from foldmaker.formats.outputs import Outputs
from foldmaker.formats.registry import registered
from foldmaker.formats.streams import FileName
from foldmaker.messages import FoldError, Log, printable, quoted

LIST = ".foldmaker.json"
EXPORTED = re.compile(r"(train|valid)_(\d+)\..+")
ROLE = re.compile(r"(?i)(?<![a-z])(train|valid|val|dev|test|holdout)(?:ing|ation)?(?![a-z])")
_VERSION = 1
_SAMPLE = 1 << 16  # bytes at either end of a file that, with its size, tell it from another of the same name


def names_directory(output: str) -> bool:
    return output.endswith(("/", os.sep)) or Path(output).is_dir()


def listed_files(directory: Path) -> dict[str, str]:
    """The files that the last run wrote there, in order, each with its mark."""
    path = directory / LIST
    if not path.is_file():
        return {}
    try:
        return {name: mark for name, mark in json.loads(path.read_bytes())["files"].items() if Path(name).name == name}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FoldError(f"{printable(str(path))} is damaged. Remove it, and the files of the earlier run.") from None


def named_like_sides(directory: Path) -> list[Path]:
    """The tables there that are called train, valid_0 or the like, split by split."""
    tables = sorted(path for path in directory.iterdir() if registered(FileName.of(path).format))
    plain = [path for path in tables if ROLE.fullmatch(FileName.of(path).stem)]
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


def _looks_alike(path: Path, mark: str) -> bool:
    """Copying a directory changes its files' times, and must not stop the next run into it."""
    return (_mark(path) or "").partition("@")[0] == str(mark).partition("@")[0]


class Directory:
    def __init__(self, outputs: Outputs, path: Path) -> None:
        outputs.make_directory(path)
        self.path = path
        self._outputs = outputs
        self._listed = listed_files(path)
        self._earlier = {name: mark for name, mark in self._listed.items() if _looks_alike(path / name, mark)}
        self._files: list[Path] = []

    def declare(self, names: Iterable[str], replace_unlisted: bool = False) -> list[str]:
        """The paths of these files. With `replace_unlisted`, a directory that has no list may have them already."""
        may_replace = replace_unlisted and not (self.path / LIST).exists()
        paths = [self.path / name for name in names]
        for path in paths:
            self._outputs.declare(str(path))
            if path.exists() and path.name not in self._earlier and not may_replace:
                raise FoldError(
                    f"{printable(str(path))} was not written by foldmaker, or has changed since, so it is not "
                    "replaced.\nMove it away, or choose another directory."
                )
        self._files += paths
        return list(map(str, paths))

    def finish(self, log: Log, keep_earlier: bool = False) -> None:
        """Once the files are written, list them, and let those of the earlier run go."""
        marks = {path.name: _mark(self._outputs.staged(path)) for path in self._files}
        others = {name: mark for name, mark in self._earlier.items() if name not in marks}
        if keep_earlier:
            marks = {**others, **marks}
        else:
            stale = [name for name, mark in others.items() if _mark(self.path / name) == mark]
            for name in stale:
                self._outputs.retire(self.path / name)
            self._note_leftovers({*marks, *stale}, log)
        self._outputs.declare(str(self.path / LIST))
        with self._outputs.open(str(self.path / LIST)) as file:
            file.write(json.dumps({"version": _VERSION, "files": marks}, indent=1).encode())

    def _note_leftovers(self, known: set[str], log: Log) -> None:
        names = {path.name for path in named_like_sides(self.path)}
        names |= {name for name in self._listed if (self.path / name).exists()}
        if leftovers := sorted(names - known):
            log.notes.append(
                f"{printable(str(self.path))} also holds {quoted(leftovers, 4)}, not from this run. "
                "Rows there may be on any side of the new files."
            )
