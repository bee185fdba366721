"""Writes the files of a folder as a tree, with a folder for each side."""

import os
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from foldmaker.folds import role_of
from foldmaker.formats.folder.annotations.yolo_config import YAML, Config, find_plain_config
from foldmaker.formats.folder.annotations.yolo_labels import refuse_unloadable
from foldmaker.formats.folder.levels import shared_depth
from foldmaker.formats.folder.table import FolderTable
from foldmaker.output.directory import Directory
from foldmaker.output.imagefolder import warn_of_split_words
from foldmaker.output.placing import originals, place_files
from foldmaker.output.transaction import Outputs
from foldmaker.output.tree_paths import TreePaths, templates_within, tree_paths
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import Log, count, quote
lazy from foldmaker.output.loose_files import LooseFiles


class _Kept(NamedTuple):
    """What a tree keeps besides the samples and their sidecars."""

    in_folders: TreePaths | None
    at_top: dict[str, bytes]
    config: Config | None


def write_trees(
    table: Table, sides: dict[str, Callable[[], Array]], directory: Directory, outputs: Outputs, how: str | None
) -> list[str]:
    """Write a tree for each side, and return the paths written.

    `sides` maps a path such as train or 0/valid to a function that makes the mask of its rows.
    """
    assert isinstance(table, FolderTable)
    tree = tree_paths(table, absolute=how == "symlink")
    if table.config:
        refuse_unloadable(table.listing, table.pairing.samples, table.text_labels[table.text_labels >= 0])
    kept = _kept_files(table, tree, sides)
    warn_of_split_words(tree.paths[: len(table)], sides, table.log)
    tops = dict.fromkeys(side.partition("/")[0] for side in sides)
    staged = directory.declare_trees(tops, lambda: originals(tree))
    has_links = bool(table.listing.linked)
    for side, make_mask in sides.items():
        top, _, below = side.partition("/")
        folder, shown, mask = staged[top] / below, directory.path / side, make_mask()
        files = np.flatnonzero(mask[tree.rows])
        place_files(tree, files, folder, shown, how, has_links)
        samples = files[files < len(table)]
        table.write_annotations(folder, samples, take(tree.paths, samples))
        if kept.in_folders:
            place_files(kept.in_folders, np.flatnonzero(mask[kept.in_folders.rows]), folder, shown, how, has_links)
    written = [str(directory.path / side) for side in sides]

    splits = dict.fromkeys(side.partition("/")[0] for side in sides if "/" in side)
    contents = {name: data for name, data in kept.at_top.items() if name not in tops}
    if kept.config:
        own = ["train", "valid", *(f"../{side}" for side in sides if "/" not in side)] if splits else list(sides)
        below = "/images" if table.config else _samples_folder(table, tree)
        contents[YAML] = kept.config.as_yaml({key: side + below for key, side in _yaml_sides(own, table.log).items()})
    written += _write_beside_sides(contents, list(splits), directory, staged, outputs)
    directory.finish(table.log, "trees", templates=templates_within(table))
    return written


def _kept_files(table: FolderTable, tree: TreePaths, sides: dict[str, Callable[[], Array]]) -> _Kept:
    """Choose what the tree keeps of the files that no one sample owns. Raise if it would lose its labels."""
    listing, files = table.listing, table.leftovers.files
    if not len(files) or table.options.path:  # Templates leave out whatever they do not match.
        return _Kept(None, {}, table.config)
    loose = LooseFiles(table, tree)
    followers, in_folders = loose.in_whole_folders(files, sides.values())
    files = np.setdiff1d(files, followers)
    config, configs = find_plain_config(listing, files)
    files = np.setdiff1d(files, configs)
    loose.refuse_lost_labels(files)
    copied, at_top = loose.at_top(files)
    table.leftovers.note_all_but(np.concatenate([followers, configs[:1], copied]))
    if len(followers):
        examples = listing.examples(followers)
        table.log.guesses.append(f"Kept {count(len(followers), 'file')} in folders that stay whole: {examples}.")
    if len(copied):
        table.log.notes.append(
            f"Copied {listing.examples(copied, 5)} unchanged, so any counts or paths there are those of the input."
        )
    return _Kept(in_folders, at_top, table.config or config)


def _samples_folder(table: FolderTable, tree: TreePaths) -> str:
    """Return the folder that holds all samples within a side, with a slash before each of its names."""
    folders = [
        tuple(os.fsdecode(folder).split("/")[:-1]) for folder in pc.unique(tree.folders[: len(table)]).to_pylist()
    ]
    return "".join(f"/{name}" for name in folders[0][: shared_depth(folders)])


def _write_beside_sides(
    contents: dict[str, bytes], splits: list[str], directory: Directory, staged: dict[str, Path], outputs: Outputs
) -> list[str]:
    """Write these files once for all parts, or into the folder of each split, and return the paths."""
    if splits:
        for split, name in product(splits, contents):
            (staged[split] / name).write_bytes(contents[name])
        return [str(directory.path / split / name) for split, name in product(splits, contents)]
    paths = directory.declare(contents) if contents else []
    for path, data in zip(paths, contents.values(), strict=True):
        with outputs.open(path) as file:
            file.write(data)
    return paths


def _yaml_sides(sides: Iterable[str], log: Log) -> dict[str, str]:
    """Return the sides for the keys of data.yaml. Ultralytics needs train and val, and knows test."""
    roles = {side: role_of(PurePosixPath(side).name, variants=True) for side in sides}
    train = next((side for side, role in roles.items() if role == "train"), next(iter(roles)))
    del roles[train]
    tests = [side for side, role in roles.items() if role in ("test", "holdout")]
    valids = [side for side, role in roles.items() if role == "valid"] or [side for side in roles if side not in tests]
    if not valids:
        log.notes.append(f"Ultralytics needs a val side, so {YAML} gives it {quote(tests[0])}, as it does for test.")
    keys = {"train": [train], "val": valids or tests, "test": tests}
    return {key: found[0] for key, found in keys.items() if found}
