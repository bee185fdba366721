"""A directory as an output. A run replaces the files of the run before it, and leaves all others where they are."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from foldmaker.formats.manifest import MANIFEST, Manifest, Mark, Originals, Ownership, marks_of, read_manifest
from foldmaker.formats.splits import named_like_sides
from foldmaker.output.commit import locking
from foldmaker.output.transaction import Outputs
from foldmaker.util.messages import FoldError, Log, printable, quoted

# What systems and trainers leave among the samples. No loader takes these for data, so they can stay in a side.
_NOT_DATA = re.compile(r"(?is)\..*|.*\.cache|thumbs\.db|desktop\.ini")
_MOST_WAIT_MS = 20  # for a file system's clock to tick


def names_directory(output: str) -> bool:
    return output.endswith(("/", os.sep)) or Path(output).is_dir()


class Directory:
    """An output directory, whose manifest tells which files are ours to replace.

    Ownership is judged twice: when an entry is declared, to refuse early, and at the moment of replacing it.
    For the second, `Outputs` takes the lock and calls `prepare`, moves the old entries aside and calls `inspect`, moves
    the new ones in and calls `clear`.
    """

    def __init__(self, outputs: Outputs, path: Path, keep_earlier: bool = False, manifest: str = MANIFEST) -> None:
        """Make the directory. With `keep_earlier`, the last run's files that are not replaced stay, and stay listed."""
        outputs.make_directory(path)
        outputs.directory = self
        self.path = path
        self._real_path = path.resolve()
        self._manifest = self._real_path / manifest
        self._outputs = outputs
        self._keep_earlier = keep_earlier
        self._originals: Originals = dict
        self._staged: dict[str, Path] = {}
        self._kept_folders: set[str] = set()  # those of the last run that hold a file which is not ours
        self._old = Manifest()
        self._new = Manifest()
        self._aside: dict[Path, Ownership] = {}

    def declare(self, names: Iterable[str]) -> list[str]:
        """Declare these files as outputs, and return their paths."""
        names = list(names)
        self._refuse_early(names)
        for name in names:
            self._outputs.declare(str(self.path / name))
            self._staged[name] = self._outputs.staged(self.path / name)
        return [str(self.path / name) for name in names]

    def declare_trees(self, names: Iterable[str], originals: Originals = dict) -> dict[str, Path]:
        """Declare these folders as outputs, and return a staging folder to fill for each."""
        names = list(names)
        self._originals = originals
        self._refuse_early(names)
        self._staged |= {name: self._outputs.declare_directory(str(self.path / name)) for name in names}
        return {name: self._staged[name] for name in names}

    def _refuse_early(self, names: list[str]) -> None:
        with locking([self._manifest]):
            self._old = read_manifest(self.path, self._manifest.name, self._originals)
            for name in names:
                if os.path.lexists(self.path / name):
                    self._outputs.refuse_inputs(str(self.path / name))
                    ownership = self._old.classify(str(self.path / name), name)
                    self._refuse_foreign_files(ownership)
                    self._kept_folders |= {other.rpartition("/")[0] for other in ownership.others}

    def finish(
        self, log: Log, holds: str = "tables", column: str = "0", templates: dict[str, str] | None = None
    ) -> None:
        """Record the written files for the manifest, and add a note about any others that look like sides."""
        marks: dict[str, Mark] = {}
        for name, place in self._staged.items():
            marks |= marks_of(str(place), name)
        self._new = Manifest(marks, holds, column, templates or {})
        self._outputs.declare(str(self._manifest))
        if emptied := sorted(self._kept_folders - self._new.folders - {""}):
            log.notes.append(
                f"No sample is left in {quoted(emptied, 4)}, but other files keep such a folder in "
                f"{printable(str(self.path))}. Remove it, or a loader may take it for a class."
            )
        if self._keep_earlier:
            return
        with locking([self._manifest]):
            self._old = read_manifest(self.path, self._manifest.name, self._originals)
            names = {*self._old.entries, *(path.name for path in named_like_sides(self.path))}
            leftovers = [name for name in names - {*self._staged, *self._stale()} if (self.path / name).is_file()]
        if leftovers:
            log.notes.append(
                f"{printable(str(self.path))} also holds {quoted(sorted(leftovers), 4)}, not from this run. "
                "Rows there may be on any side of the new files."
            )

    def _stale(self) -> list[str]:
        """List the last run's entries that this run does not write. A table that was edited is no longer one."""
        names = [name for name in self._old.entries if name not in self._staged and os.path.lexists(self.path / name)]
        return [
            name for name in names if name in self._old.folders or self._old.classify(str(self.path / name), name).files
        ]

    def prepare(self) -> None:
        """Mark the stale entries of the last run, which may have ended a moment ago, and write the new manifest."""
        self._old = read_manifest(self.path, self._manifest.name, self._originals)
        manifest = self._new
        if self._keep_earlier:
            earlier = {path: mark for path, mark in self._old.marks.items() if path.split("/")[0] not in self._staged}
            manifest = replace(manifest, marks=earlier | manifest.marks)
        else:
            for name in self._stale():
                self._outputs.remove_stale(self._real_path / name)
        with self._outputs.open(str(self._manifest)) as file:
            file.write(manifest.to_bytes())
        _await_next_tick(self._outputs.staged(self._manifest))

    def inspect(self, aside: dict[Path, Path]) -> None:
        """Raise if the old entries, which are now moved aside, hold files that are not ours to replace."""
        for name in dict.fromkeys([*self._staged, *self._old.entries]):
            target = self._real_path / name
            if target in aside:
                self._aside[target] = self._old.classify(str(aside[target]), name)
                self._refuse_foreign_files(self._aside[target])
        links = [link for ownership in self._aside.values() for link in ownership.hard_links]
        ours = Counter(status.st_ino for _, status in links)
        if last_copies := sorted(name for name, status in links if status.st_nlink <= ours[status.st_ino]):
            raise FoldError(
                f"In {printable(str(self.path))}, {quoted(last_copies, 3)} would be lost: the files that they were "
                "hard links to are gone.\nMove them away, or remove the directory if you no longer need them."
            )

    def clear(self, aside: dict[Path, Path]) -> None:
        """Remove our old files, and put all else back. The entries that are dealt with leave `aside`."""
        places = {target: aside.pop(target) for target in self._aside}
        for target, ownership in self._aside.items():
            for remove, paths in ((os.unlink, ownership.files), (os.rmdir, ownership.folders)):
                for path in paths:
                    with suppress(OSError):
                        remove(path)
            _put_back(places[target], target)

    def _refuse_foreign_files(self, ownership: Ownership) -> None:
        """Raise if a file that is not ours would be overwritten, or would pass for a sample among the new files."""
        for name, place in ownership.others.items():
            top, _, inside = name.partition("/")
            is_file_there = top in self._staged and (self._staged[top] / inside).is_file()
            if (obstacle := name if is_file_there else _first_sample(Path(place), name)) is not None:
                raise FoldError(
                    f"{printable(str(self.path / obstacle))} was not written by foldmaker, or has changed since, so it "
                    "is not replaced.\nMove it away, or choose another directory."
                )


def _first_sample(place: Path, name: str) -> str | None:
    """Find a file at or under `place` that a loader could take for data, and return its path from `name` on."""
    if _NOT_DATA.fullmatch(name.rpartition("/")[2]):
        return None
    if place.is_symlink() or not place.is_dir():
        return name
    return next(filter(None, (_first_sample(inside, f"{name}/{inside.name}") for inside in place.iterdir())), None)


def _put_back(place: Path, target: Path) -> None:
    """Move whatever is left of an old entry to where it was, among the new files."""
    if not os.path.lexists(place):
        return
    if not os.path.lexists(target):
        place.rename(target)
    elif place.is_dir() and not place.is_symlink() and target.is_dir():
        for inside in list(place.iterdir()):
            _put_back(inside, target / inside.name)
        place.rmdir()
    else:
        raise FoldError(f"The outputs were replaced, but the old {printable(str(target))} is kept as {place}.")


def _await_next_tick(path: Path) -> None:
    """Wait until the file system's clock has moved on, so that even an edit made at once changes a file's time."""
    written = path.stat().st_mtime_ns
    for _ in range(_MOST_WAIT_MS):
        os.utime(path)
        if path.stat().st_mtime_ns > written:
            return
        time.sleep(0.001)
