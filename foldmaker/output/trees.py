"""Writes the files of a folder as a tree, with a folder for each side."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow.compute as pc

from foldmaker.folds import role_of
from foldmaker.formats.folder.table import FolderTable
from foldmaker.formats.folder.yolo_config import YAML, Config
from foldmaker.output.directory import Directory
from foldmaker.output.transaction import Outputs
from foldmaker.output.tree_paths import TreePaths, tree_paths
from foldmaker.table.sample_files import FILES_A_STEP, in_steps
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import FoldError, Log, flag, printable, quote
from foldmaker.util.threads import threads

_MOST_SENT = 1 << 30  # bytes in one call

Placer = Callable[[bytes, bytes], object]


def _sendfile_copy(source: bytes, target: bytes) -> None:
    """Copy a file. Skipping the four stat calls of shutil.copyfile saves 40% on "split photos/"."""
    original = os.open(source, os.O_RDONLY)
    try:
        copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            while os.sendfile(copy, original, None, _MOST_SENT):
                pass
        finally:
            os.close(copy)
    finally:
        os.close(original)


def _link_target(source: bytes, target: bytes) -> None:
    """Hard-link to the file that `source` leads to. A relative symbolic link would lead nowhere from its new place."""
    os.link(os.path.realpath(source), target)


_PLACERS: dict[str, Placer] = {
    "copy": _sendfile_copy if sys.platform == "linux" else shutil.copyfile,
    "hardlink": os.link,
    "symlink": os.symlink,
}


def write_trees(
    table: Table, sides: dict[str, Callable[[], Array]], directory: Directory, outputs: Outputs, how: str | None
) -> list[str]:
    """Write a tree for each side, and return the paths written.

    `sides` maps a path such as train or 0/valid to a function that makes the mask of its rows.
    """
    assert isinstance(table, FolderTable)
    tree = tree_paths(table, absolute=how == "symlink")
    tops = dict.fromkeys(side.partition("/")[0] for side in sides)
    staged = directory.declare_trees(tops, lambda: _originals(tree))
    how = how or "copy"
    place = _link_target if how == "hardlink" and table.listing.linked else _PLACERS[how]
    for side, mask in sides.items():
        top, _, below = side.partition("/")
        files = np.flatnonzero(mask()[tree.rows])
        _place(tree, files, staged[top] / below, directory.path / side, how, place)
    written = [str(directory.path / side) for side in sides]
    if table.config:
        written += _write_configs(table.config, list(sides), directory, staged, outputs, table.log)
    return written


def _originals(tree: TreePaths) -> dict[str, str]:
    pairs = zip(tree.paths.to_pylist(), tree.sources.to_pylist(), strict=True)
    return {os.fsdecode(path): os.fsdecode(source) for path, source in pairs}


def _place(tree: TreePaths, files: Array, staged: Path, shown: Path, how: str, place: Placer) -> None:
    root = os.fsencode(staged) + b"/"
    # A folder gets one new entry at a time, so threads should work in different ones: each step of files is taken
    # from another stretch of the sorted paths. That saves 15% on "split photos/ --files hardlink".
    steps_a_stretch = len(files) // (FILES_A_STEP * threads()) + 1
    files = files[np.argsort(np.arange(len(files)) // FILES_A_STEP % steps_a_stretch, kind="stable")]
    sources = take(tree.sources, files)
    paths = take(tree.paths, files)

    def place_some(some: slice) -> None:
        for source, path in zip(sources[some].to_pylist(), paths[some].to_pylist(), strict=True):
            try:
                place(source, root + path)
            except OSError as error:
                raise _failure(error, source, shown, how) from None

    for folder in pc.unique(take(tree.folders, files)).to_pylist():
        (staged / os.fsdecode(folder)).mkdir(parents=True, exist_ok=True)
    in_steps(place_some, len(files), f"Writing {printable(str(shown))}")


def _failure(error: OSError, source: bytes, side: Path, how: str) -> FoldError:
    remedy = "Check the free space and the permissions."
    if how != "copy" and error.errno in (errno.EXDEV, errno.EPERM, errno.EMLINK, errno.EOPNOTSUPP):
        remedy = f"That disk cannot hold such a link: leave out {flag('files')} to copy."
    name = printable(source.decode(errors="backslashreplace"))
    return FoldError(
        f"Cannot {'copy' if how == 'copy' else 'link'} {name} into {printable(str(side))}: {error.strerror or error}.\n"
        f"No file was changed. {remedy}"
    )


def _write_configs(
    config: Config, sides: list[str], directory: Directory, staged: dict[str, Path], outputs: Outputs, log: Log
) -> list[str]:
    """Write one data.yaml for all parts, or one in the folder of each split, and return the paths."""
    splits = dict.fromkeys(side.partition("/")[0] for side in sides if "/" in side)
    if not splits:
        [path] = directory.declare([YAML])
        with outputs.open(path) as file:
            file.write(config.as_yaml(_yaml_sides(sides, log)))
        return [path]
    own = _yaml_sides(["train", "valid", *(f"../{side}" for side in sides if "/" not in side)], log)
    for split in splits:
        (staged[split] / YAML).write_bytes(config.as_yaml(own))
    return [str(directory.path / split / YAML) for split in splits]


def _yaml_sides(sides: Iterable[str], log: Log) -> dict[str, str]:
    """Return the image folders for the keys of data.yaml. Ultralytics needs train and val, and knows test."""
    roles = {side: role_of(PurePosixPath(side).name, variants=True) for side in sides}
    train = next((side for side, role in roles.items() if role == "train"), next(iter(roles)))
    del roles[train]
    tests = [side for side, role in roles.items() if role in ("test", "holdout")]
    valids = [side for side, role in roles.items() if role == "valid"] or [side for side in roles if side not in tests]
    if not valids:
        log.notes.append(f"Ultralytics needs a val side, so {YAML} gives it {quote(tests[0])}, as it does for test.")
    keys = {"train": [train], "val": valids or tests, "test": tests}
    return {key: f"{found[0]}/images" for key, found in keys.items() if found}
