"""Where each file of a folder goes within a side of a new tree."""

import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.levels import Folder, shared_depth
from foldmaker.formats.folder.listing import as_bytes, as_text
from foldmaker.formats.folder.table import FolderTable
from foldmaker.util.arrays import Array, bincount, first_rows, occurs, take, text, to_numpy
from foldmaker.util.messages import FoldError, count, quote


@dataclass(frozen=True)
class TreePaths:
    """A value in each array for each file: the samples, and then the sidecars. A file has one path on all sides."""

    rows: Array  # of the sample that a file is or follows
    sources: pa.Array
    folders: pa.Array
    paths: pa.Array


def tree_paths(table: FolderTable, absolute: bool) -> TreePaths:
    """Return each file's new path: its old one, without the old side and the top folders that all files share.

    With `absolute`, the sources are absolute paths, as a symbolic link needs.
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


def _stems(names: pa.Array) -> pa.Array:
    return pc.list_element(pc.split_pattern(names, ".", max_splits=1, reverse=True), 0)


def _as_yolo(
    table: FolderTable, files: Array, rows: Array, folders: pa.Array, names: pa.Array
) -> tuple[pa.Array, pa.Array]:
    """Return the folders and names that Ultralytics expects: images/a/b.jpg has its label in labels/a/b.txt."""
    samples = len(table)
    homes = _below_shared([place.home for place in table.places], table.listing.folder_of[files[:samples]])
    is_label = files == table.text_labels[rows]
    # Each file picks its folder and name from those of images, of labels, or of other sidecars.
    picks = np.where(is_label, samples + rows, np.arange(len(files)) + samples)
    picks[:samples] = rows[:samples]
    all_folders = [_joined("images/", homes), _joined("labels/", homes), folders[samples:]]
    all_names = [names[:samples], _joined(_stems(names[:samples]), ".txt"), names[samples:]]
    return take(pa.concat_arrays(all_folders), picks), take(pa.concat_arrays(all_names), picks)


def _without_clashes(table: FolderTable, files: Array, rows: Array, folders: pa.Array, names: pa.Array) -> pa.Array:
    """Rename the samples that would share a stem with one from another folder, and their sidecars alike."""
    if not table.config and not any(place.side for place in table.places):
        return names
    origins = table.listing.folder_of[files[rows]]
    keys = pc.utf8_lower(as_text(_joined(folders, _stems(names)))).dictionary_encode()
    codes = to_numpy(keys.indices)
    clashes = origins != origins[first_rows(codes, len(keys.dictionary))[codes]]
    renamed_rows = np.flatnonzero(occurs(rows[clashes], len(table)))
    if not len(renamed_rows):
        return names

    by_row = np.argsort(rows, kind="stable")
    bounds = np.append(0, np.cumsum(bincount(rows, len(table))))
    samples = (
        (by_row[bounds[row] : bounds[row + 1]].tolist(), os.fsencode(table.places[origins[row]].side))
        for row in renamed_rows
    )
    new_names = names.to_pylist()
    _rename(samples, folders.to_pylist(), new_names)
    example = as_text(as_bytes([new_names[renamed_rows[0]]]))[0].as_py()
    table.log.notes.append(
        f"Renamed {count(len(renamed_rows), 'sample')} whose name another folder has too, such as "
        f"{table.listing.examples(files[renamed_rows[:1]])} to {quote(example)}."
    )
    return as_bytes(new_names)


def _rename(samples: Iterable[tuple[list[int], bytes]], folders: list[bytes], names: list[bytes]) -> None:
    """Tag the names of each sample's files with its old side, and with a number if needed to make them unused.

    A sample's own file comes first. The tag follows its stem in each name, so that sidecars still match it.
    """

    def key(file: int, name: bytes) -> bytes:
        # Names that differ only in case or extension count as one, as they do to some systems and loaders.
        return (folders[file] + _stem(name)).lower()

    taken = {key(file, name) for file, name in enumerate(names)}
    for files, side in samples:
        stem = _stem(names[files[0]])
        for number in itertools.count(1):
            tag = b"_%s%d" % (side, number) if number > 1 or not side else b"_" + side
            renamed = {file: _tagged(names[file], stem, tag) for file in files}
            keys = {key(file, name) for file, name in renamed.items()}
            if taken.isdisjoint(keys):
                break
        taken |= keys
        for file, name in renamed.items():
            names[file] = name


def _stem(name: bytes) -> bytes:
    return name.removesuffix(b".gz").rpartition(b".")[0] or name


def _tagged(name: bytes, sample_stem: bytes, tag: bytes) -> bytes:
    end = len(sample_stem if name.startswith(sample_stem) else _stem(name))
    return name[:end] + tag + name[end:]
