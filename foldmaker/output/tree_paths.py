"""Where each file of a folder goes within a side of a new tree."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.levels import Folder, shared_depth
from foldmaker.formats.folder.listing import as_bytes, as_text
from foldmaker.formats.folder.table import FolderTable
from foldmaker.output.renaming import without_clashes
from foldmaker.util.arrays import Array, bincount, occurs, take, text, to_arrow, to_numpy
from foldmaker.util.messages import FoldError, quote


@dataclass(frozen=True)
class TreePaths:
    """A value in each array for each file: the samples, and then the sidecars. A file has one path on all sides."""

    rows: Array  # of the sample that a file is or follows
    sources: pa.Array
    paths: pa.Array

    @cached_property
    def folders(self) -> pa.Array:
        return pc.replace_substring_regex(self.paths, "[^/]+$", "")


def tree_paths(table: FolderTable, absolute: bool) -> TreePaths:
    """Return each file's new path: its old one, without the old side and the top folders that all files share.

    With `absolute`, the sources are absolute paths, as a symbolic link needs.
    """
    listing, pairing = table.listing, table.pairing
    sidecars, firsts = np.unique(pairing.sidecars, return_index=True)  # Samples that share one are on one side.
    files = np.concatenate([pairing.samples, sidecars])
    rows = np.concatenate([np.arange(len(table)), pairing.owners[firsts]])
    folders = _below_shared([place.rest for place in table.places], listing.folder_of[files])
    paths = _joined(folders, take(listing.raw_names, files))
    if table.config:
        paths = _as_yolo(table, files, rows, paths)
    if table.config or any(place.side for place in table.places):
        paths = without_clashes(table, files, rows, paths)
    if table.config:
        paths = _with_yolo_labels(table, files, rows, paths)  # Each follows its image's new name.
        _refuse_shared_paths(table, files, paths)
    return TreePaths(rows, listing.full_paths(files, absolute), paths)


def templates_within(table: FolderTable, tree: TreePaths) -> dict[str, str]:
    """Return what each template becomes within a side, if a reader of the new tree will need to be told."""
    listing, pairing = table.listing, table.pairing
    if not pairing.is_stated:
        return {}
    folders = np.unique(listing.folder_of[np.concatenate([pairing.samples, pairing.sidecars])])
    shared = shared_depth([table.places[folder].rest for folder in folders])
    as_given = {moved: given for given, moved in table.manifest.templates.items()}
    within: dict[str, str] = {}
    for template, files in [(pairing.template, pairing.samples), *(links[:2] for links in pairing.links)]:
        for file, path in zip(files, table.matcher.paths_for(template, files[:1]).to_pylist(), strict=False):
            new = table.places[listing.folder_of[file]].rest[shared:]
            if table.config and template is pairing.template:
                new = tuple(os.fsdecode(tree.folders[0].as_py()).split("/")[:-1])
            moved = template.moved(path.split("/")[:-1], new)
            if table.config and file in table.text_labels:  # It follows its image's new path.
                moved = re.sub(r"(?s)^(?:images/)?(.*)\.[^./]*$", r"labels/\1.txt", next(iter(within.values())))
            within[as_given.get(template.text, template.text)] = moved
    return within


def _refuse_shared_paths(table: FolderTable, files: Array, paths: pa.Array) -> None:
    """Raise if two files would get one path, as two labels of one image do."""
    codes = to_numpy(paths.dictionary_encode().indices)
    totals = bincount(codes, len(codes))
    if totals.max() > 1:
        clashing = np.flatnonzero(codes == totals.argmax())
        raise FoldError(
            f"In {table.name}, {table.listing.examples(files[clashing])} would both become "
            f"{quote(as_text(paths)[int(clashing[0])].as_py())}.\nRemove the one that is out of date."
        )


def _joined(*pieces: pa.Array | str) -> pa.Array:
    """Concatenate binary arrays and literal texts, element by element."""
    arguments = [text(piece).cast(pa.binary()) if isinstance(piece, str) else piece for piece in (*pieces, "")]
    return pc.binary_join_element_wise(*arguments)  # The last is the separator.


def _below_shared(folders: list[Folder], folder_of: Array) -> pa.Array:
    """Return the path of each file's folder, without the top folders that all files share."""
    used = [folders[place] for place in np.flatnonzero(occurs(folder_of, len(folders)))]
    shared = shared_depth(used)
    return take(as_bytes([b"".join(os.fsencode(name) + b"/" for name in at[shared:]) for at in folders]), folder_of)


def _as_yolo(table: FolderTable, files: Array, rows: Array, paths: pa.Array) -> pa.Array:
    """Return the paths with the images under images/, and their labels under labels/, as Ultralytics expects."""
    samples = table.pairing.samples
    homes = _below_shared([place.home for place in table.places], table.listing.folder_of[samples])
    images = _joined("images/", homes, take(table.listing.raw_names, samples))
    return _with_yolo_labels(table, files, rows, pa.concat_arrays([images, paths[len(samples) :]]))


def _with_yolo_labels(table: FolderTable, files: Array, rows: Array, paths: pa.Array) -> pa.Array:
    """Return the paths with the label of images/a/b.jpg at labels/a/b.txt."""
    labels = pc.replace_substring_regex(take(paths, rows), r"(?s)^images/(.*)\.[^./]*$", r"labels/\1.txt")
    return pc.if_else(to_arrow(files == table.text_labels[rows]), labels, paths)
