"""Where each file of a folder goes within a side of a new tree."""

from __future__ import annotations

import os
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.levels import Folder, shared_depth
from foldmaker.formats.folder.listing import as_bytes, as_text
from foldmaker.formats.folder.table import FolderTable
from foldmaker.util.arrays import Array, first_rows, marked, take, tally, text, to_numpy
from foldmaker.util.messages import FoldError, count, quote

_NOTHING = text("").cast(pa.binary())


@dataclass(frozen=True)
class TreePaths:
    """Each array has a value for each file: the samples, and then the sidecars. A file has one path on all sides."""

    rows: Array  # of the sample that a file is or follows
    sources: pa.Array
    folders: pa.Array
    paths: pa.Array


def tree_paths(table: FolderTable, absolute: bool) -> TreePaths:
    """Files keep their paths, without the old sides and the top folders that they all share.

    With `absolute`, the sources are named in a way that holds from anywhere, as a link needs.
    """
    listing, pairing = table.listing, table.pairing
    files = np.concatenate([pairing.samples, pairing.sidecars])
    rows = np.concatenate([np.arange(len(table)), pairing.owners])
    names = take(listing.raw_names, files)
    folders = _below_shared([place.rest for place in table.places], listing.folder_of[files])
    if table.config:
        folders, names = _as_yolo(table, files, rows, folders, names)
    names = _without_clashes(table, files, rows, folders, names)
    paths = _joined(folders, names)
    if table.config:
        _refuse_shared_paths(table, files, paths)
    return TreePaths(rows, listing.full_paths(files, absolute), folders, paths)


def _refuse_shared_paths(table: FolderTable, files: Array, paths: pa.Array) -> None:
    """Raise if two files would get one path, as two labels of one image do."""
    codes = to_numpy(paths.dictionary_encode().indices)
    totals = tally(codes, len(codes))
    if totals.max() > 1:
        rivals = np.flatnonzero(codes == totals.argmax())
        raise FoldError(
            f"In {table.name}, {table.listing.examples(files[rivals])} would both become "
            f"{quote(as_text(paths)[int(rivals[0])].as_py())}.\nRemove the one that is out of date."
        )


def _joined(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, _NOTHING)


def _literal(word: str) -> pa.Scalar:
    return text(word).cast(pa.binary())


def _below_shared(folders: list[Folder], folder_of: Array) -> pa.Array:
    used = [folders[place] for place in np.flatnonzero(marked(folder_of, len(folders)))]
    shared = shared_depth(used)
    return take(as_bytes([b"".join(os.fsencode(name) + b"/" for name in at[shared:]) for at in folders]), folder_of)


def _stems(names: pa.Array) -> pa.Array:
    return pc.list_element(pc.split_pattern(names, ".", max_splits=1, reverse=True), 0)


def _as_yolo(
    table: FolderTable, files: Array, rows: Array, folders: pa.Array, names: pa.Array
) -> tuple[pa.Array, pa.Array]:
    """Ultralytics finds a label by putting labels for images in its image's path, and .txt for the extension."""
    samples = len(table)
    homes = _below_shared([place.home for place in table.places], table.listing.folder_of[files[:samples]])
    is_label = files == table.text_labels[rows]
    # Each file picks its folder and name from those of images, of labels, or of other sidecars.
    picks = np.where(is_label, samples + rows, np.arange(len(files)) + samples)
    picks[:samples] = rows[:samples]
    all_folders = [_joined(_literal("images/"), homes), _joined(_literal("labels/"), homes), folders[samples:]]
    all_names = [names[:samples], _joined(_stems(names[:samples]), _literal(".txt")), names[samples:]]
    return take(pa.concat_arrays(all_folders), picks), take(pa.concat_arrays(all_names), picks)


def _without_clashes(table: FolderTable, files: Array, rows: Array, folders: pa.Array, names: pa.Array) -> pa.Array:
    """Rename the samples that would share a stem with one from another folder, and their sidecars alike."""
    origins = table.listing.folder_of[files[rows]]
    if not table.config and not any(place.side for place in table.places):
        return names
    keys = pc.utf8_lower(as_text(_joined(folders, _stems(names)))).dictionary_encode()
    codes = to_numpy(keys.indices)
    clashes = origins != origins[first_rows(codes, len(keys.dictionary))[codes]]
    moving = np.flatnonzero(marked(rows[clashes], len(table)))
    if not len(moving):
        return names

    renamer = _Renamer(folders.to_pylist(), names.to_pylist())
    by_row = np.argsort(rows, kind="stable")
    bounds = np.append(0, np.cumsum(tally(rows, len(table))))
    for row in moving:
        side = table.places[origins[row]].side
        renamer.rename(by_row[bounds[row] : bounds[row + 1]].tolist(), os.fsencode(side))
    example = as_text(as_bytes([renamer.names[moving[0]]]))[0].as_py()
    table.log.notes.append(
        f"Renamed {count(len(moving), 'sample')} whose name another folder has too, such as "
        f"{table.listing.examples(files[moving[:1]])} to {quote(example)}."
    )
    return as_bytes(renamer.names)


class _Renamer:
    """Names that differ only in case or extension count as one, as they do to some systems and loaders."""

    def __init__(self, folders: list[bytes], names: list[bytes]) -> None:
        self.names = names
        self._folders = folders
        self._taken = {self._key(file, name) for file, name in enumerate(names)}

    def _key(self, file: int, name: bytes) -> bytes:
        return (self._folders[file] + _stem(name)).lower()

    def rename(self, files: list[int], side: bytes) -> None:
        """The first file is the sample. The tag follows its stem in each name, so that sidecars still match it."""
        stem = _stem(self.names[files[0]])
        number = 1
        while True:
            tag = b"_%s%d" % (side, number) if number > 1 or not side else b"_" + side
            renamed = {file: _tagged(self.names[file], stem, tag) for file in files}
            keys = {self._key(file, name) for file, name in renamed.items()}
            if self._taken.isdisjoint(keys):
                break
            number += 1
        self._taken |= keys
        for file, name in renamed.items():
            self.names[file] = name


def _stem(name: bytes) -> bytes:
    return name.removesuffix(b".gz").rpartition(b".")[0] or name


def _tagged(name: bytes, sample_stem: bytes, tag: bytes) -> bytes:
    end = len(sample_stem if name.startswith(sample_stem) else _stem(name))
    return name[:end] + tag + name[end:]
