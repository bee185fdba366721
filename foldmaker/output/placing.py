"""Copies or links files into one side of a tree."""

import errno
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from foldmaker.output.tree_paths import TreePaths
from foldmaker.table.sample_files import FILES_A_STEP, in_steps
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import FoldError, flag, printable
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


def originals(tree: TreePaths) -> dict[str, str]:
    """Return the source of each path within a side."""
    pairs = zip(tree.paths.to_pylist(), tree.sources.to_pylist(), strict=True)
    return {os.fsdecode(path): os.fsdecode(source) for path, source in pairs}


def place_files(tree: TreePaths, files: Array, staged: Path, shown: Path, how: str | None, has_links: bool) -> None:
    """Copy or link these files into the folder `staged`. `has_links` says that some sources are symbolic links."""
    how = how or "copy"
    place = _link_target if how == "hardlink" and has_links else _PLACERS[how]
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
