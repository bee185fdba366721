"""Decides whether a tree of files from an earlier run may be replaced."""

from __future__ import annotations

import os
import re
from pathlib import Path

from foldmaker.messages import FoldError, printable

# What systems and trainers leave among the samples. No loader takes these for data, so they can stay.
_BY_PRODUCT = re.compile(r"(?i)(?:^|/)\.|\.cache$|(?:^|/)(?:thumbs\.db|desktop\.ini)$")


def by_products(tree: Path, written: int | None, own_paths: set[str]) -> list[Path]:
    """The files in a tree that are to outlive it. It is an error if it holds any other work of someone else's.

    `written` is when foldmaker finished it, if it did, and `own_paths` are those that it wrote within each side.
    """
    if tree.is_symlink() or tree.is_file():
        raise not_ours(tree)
    found = []
    for entry, inside in _files(str(tree), ""):
        # The folder of a split has a side between itself and the paths, and a data.yaml.
        is_listed = inside in own_paths or inside.partition("/")[2] in own_paths or inside == "data.yaml"
        if written is not None and is_listed and _is_only_a_copy(entry, written):
            continue
        if is_listed or not _BY_PRODUCT.search(inside):
            raise not_ours(Path(entry.path))
        found.append(Path(inside))
    return found


def not_ours(path: Path) -> FoldError:
    return FoldError(
        f"{printable(str(path))} was not written by foldmaker, or has changed since, so it is not replaced.\n"
        "Move it away, or choose another directory."
    )


def _files(folder: str, inside: str) -> list[tuple[os.DirEntry[str], str]]:
    """Each with its path within the tree. Links are not followed."""
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                found += _files(entry.path, f"{inside}{entry.name}/")
            else:
                found.append((entry, inside + entry.name))
    return found


def _is_only_a_copy(entry: os.DirEntry[str], written: int) -> bool:
    """Nothing is lost with a link, or with a file that nobody has touched since."""
    status = entry.stat(follow_symlinks=False)
    return entry.is_symlink() or status.st_nlink > 1 or status.st_mtime_ns <= written
