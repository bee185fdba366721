"""Writes the files of a folder as a tree, with a folder for each side."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

import numpy as np

from foldmaker.folds import role_of
from foldmaker.formats.folder.table import FolderTable
from foldmaker.formats.folder.yolo_config import YAML, Config
from foldmaker.output.directory import Directory
from foldmaker.output.placing import originals, place_files
from foldmaker.output.transaction import Outputs
from foldmaker.output.tree_paths import tree_paths
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import Log, quote


def write_trees(
    table: Table, sides: dict[str, Callable[[], Array]], directory: Directory, outputs: Outputs, how: str | None
) -> list[str]:
    """Write a tree for each side, and return the paths written.

    `sides` maps a path such as train or 0/valid to a function that makes the mask of its rows.
    """
    assert isinstance(table, FolderTable)
    tree = tree_paths(table, absolute=how == "symlink")
    tops = dict.fromkeys(side.partition("/")[0] for side in sides)
    staged = directory.declare_trees(tops, lambda: originals(tree))
    for side, mask in sides.items():
        top, _, below = side.partition("/")
        files = np.flatnonzero(mask()[tree.rows])
        place_files(tree, files, staged[top] / below, directory.path / side, how, bool(table.listing.linked))
        samples = files[files < len(table)]
        table.write_annotations(staged[top] / below, samples, take(tree.paths, samples))
    written = [str(directory.path / side) for side in sides]
    if table.config:
        written += _write_configs(table.config, list(sides), directory, staged, outputs, table.log)
    return written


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
