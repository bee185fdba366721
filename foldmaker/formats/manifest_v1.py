"""Migrates the list that foldmaker 0.2 left in a directory.

It has a size and a time for each table. Of a tree it has only the time at which it was finished, and the paths that
occur within any of its sides.
"""

import filecmp
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

_NO_MATCH = (-1, 0)  # a size and a time that no file has


def migrated(entries: dict[str, Any], directory: Path, originals: dict[str, str]) -> dict[str, Any]:
    """Return the list in today's form. `originals` has the input file for each path within a side, if it is known."""
    files = {}
    for name, mark in entries["files"].items():
        size, _, modified = re.split("[:@]", mark)
        files[name] = int(size), int(modified)
    trees = entries.get("trees", {})
    holds = "trees" if trees else "lists" if _are_lists([directory / name for name in files]) else "unknown"
    for tree, finished in trees.items():
        is_split = tree.isdecimal() and (directory / tree / "train").is_dir()
        sides = [f"{tree}/train", f"{tree}/valid"] if is_split else [tree]
        side_paths = {f"{side}/{path}": path for side in sides for path in entries["paths"]}
        if is_split:
            side_paths[f"{tree}/data.yaml"] = ""
        for name, side_path in side_paths.items():
            with suppress(FileNotFoundError, NotADirectoryError):  # Each path is on one side only.
                files[name] = _mark(directory / name, int(finished), originals.get(side_path))
    return {"holds": holds, "column": "0", "files": files}


def _mark(path: Path, finished: int, original: str | None) -> tuple[int, int]:
    """Mark a file as it is now, if nothing was done to it since the tree was finished, or if it equals its original.

    Unlike the time of modification, that of the last change of status also shows a file that was moved here.
    """
    status = os.lstat(path)
    is_untouched = max(status.st_mtime_ns, status.st_ctime_ns) <= finished
    if is_untouched or (original and (path.samefile(original) or filecmp.cmp(path, original, shallow=False))):
        return status.st_size, status.st_mtime_ns
    return _NO_MATCH


def _are_lists(paths: list[Path]) -> bool:
    """Return whether these are .txt files without a header. The tables of one run all start with the same line."""
    first_lines = set()
    for path in paths:
        if path.suffix != ".txt" or not path.is_file():
            return False
        with path.open("rb") as file:
            first_lines.add(file.readline())
    return len(first_lines) > 1
