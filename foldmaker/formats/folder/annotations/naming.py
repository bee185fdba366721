"""Finds the column of a table that names a folder's samples, by trying each way in which a cell could name one."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.annotations.annotations import Contents
from foldmaker.formats.folder.levels import side_role
from foldmaker.util.arrays import Array, bincount, first_rows, occurs, take, text, texts, to_arrow, to_numpy
from foldmaker.values.celltypes import matches

_MOST_NAMES = 3  # of a path's end that are compared, if the whole path is no longer right
_FIRST_CELLS = 100


class Naming(NamedTuple):
    """How a column names the samples."""

    column: str
    samples: Array  # for each row, or -1
    is_path: bool  # and not only a file's name
    has_extension: bool

    def new_cells(self, paths: pa.Array) -> pa.Array:
        """Name the samples of one side in the same way, or by their paths if only those tell them apart."""
        paths = paths if self.has_extension else _without_extension(paths)
        names = _last_names(paths, 1)
        return paths if self.is_path or len(names.unique()) < len(names) else names


class NameFinder:
    def __init__(self, contents: Contents) -> None:
        samples = contents.pairing.samples
        self._paths = _normalized(take(contents.listing.paths, samples))
        self._bare_paths = _without_extension(self._paths)
        roles = np.array([side_role(place.side) or "" for place in contents.places])
        self.roles = roles[contents.listing.folder_of[samples]]  # of each sample's old side

    @cached_property
    def _names(self) -> pa.Array:
        return _last_names(pa.concat_arrays([self._paths, self._bare_paths]), 1)

    @cached_property
    def _folders(self) -> tuple[Array, pa.Array]:
        """The name of each folder on the way to each sample, with that sample."""
        names = pc.split_pattern(pc.replace_substring_regex(self._paths, "/?[^/]*$", ""), "/")
        return to_numpy(pc.list_parent_indices(names)), names.flatten()

    def _are_folders(self, cells: pa.Array) -> bool:
        first = cells[:_FIRST_CELLS].drop_null()
        return bool(to_numpy(pc.is_in(first, self._folder_names)).any())

    @cached_property
    def _folder_names(self) -> pa.Array:
        return self._folders[1].unique()

    def could_name(self, cells: pa.Array) -> bool:
        """Return whether any cell ends with a sample's name or stem."""
        return bool(to_numpy(pc.is_in(self._names, _last_names(_normalized(cells), 1))).any())

    def best(self, columns: dict[str, pa.Array], candidates: list[str], path: str) -> Naming | None:
        """Return the way that names the most samples, for the table at `path`. Of equal ones, the surest wins."""
        ranked = []
        folders = [cells for cells in map(_normalized, columns.values()) if self._are_folders(cells)]
        for name in candidates:
            cells = columns[name]
            is_number = bool(matches(cells.drop_null(), r"^\s*\d*\s*$").all())
            is_row_number = is_number and _counts_rows(cells)
            distinct = len(cells.drop_null().unique())
            for order, (naming, within_reach) in enumerate(self._ways(name, _normalized(cells), folders, path)):
                named = np.count_nonzero(occurs(naming.samples, len(self._paths)))
                names_most_samples = 2 * named > within_reach
                # Any counts or row numbers meet some of 1.jpg, 2.jpg and so on by chance.
                fits_most_rows = not is_number and 2 * named > distinct
                if names_most_samples or fits_most_rows:
                    ranked.append(((named, naming.has_extension, not is_row_number, -order), naming))
                    if named == distinct:  # No later way can name more.
                        break
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _ways(self, column: str, cells: pa.Array, folders: list[pa.Array], path: str) -> Iterator[tuple[Naming, int]]:
        """Yield the ways to read the cells from the surest on, each with the number of samples that it could name.

        `folders` are the table's columns of folder names, such as old sides or classes, which can tell namesakes apart.
        """
        folder, name = posixpath.split(_normalized(texts([path]))[0].as_py())
        everywhere = np.arange(len(self._paths))
        # Each old side may have a 1.jpg, so a table first speaks of its own folder, or of the side in its name.
        is_near = to_numpy(pc.starts_with(self._paths, f"{folder}/" if folder else ""))
        role = side_role(name) or side_role(folder)
        is_on_side = self.roles == role
        areas = [np.flatnonzero(area) for area in (is_near & is_on_side, is_near, is_on_side) if area.any()]
        area = [*areas, everywhere][0]
        has_folders = bool(matches(cells, "/").any())

        def way(own: pa.Array, theirs: pa.Array, among: Array, is_path: bool) -> tuple[Naming, int]:
            samples = np.append(among, -1)[_look_up(own, theirs)]
            return Naming(column, samples, is_path, paths is self._paths), len(among)

        for paths in (self._paths, self._bare_paths):
            if has_folders or paths is self._paths:
                yield way(_from_folder(folder, cells), paths, everywhere, is_path=True)
                yield way(cells, paths, everywhere, is_path=True)
            for depth in range(_MOST_NAMES if has_folders else 1, 0, -1):
                own = _last_names(cells, depth)
                # A table that lies on one side may still describe them all, but never only the others.
                near = way(own, _last_names(take(paths, area), depth), area, has_folders)
                yield near
                if len(area) < len(everywhere) and (near[0].samples.max() >= 0 or not matches(cells, r"^\d+\b").any()):
                    yield way(own, _last_names(paths, depth), everywhere, has_folders)
            for column_of_folders in folders:
                owners, names = self._folders
                own = pc.binary_join_element_wise(column_of_folders, _last_names(cells, 1), text("/"))
                theirs = pc.binary_join_element_wise(names, take(_last_names(paths, 1), owners), text("/"))
                yield way(own, theirs, owners, has_folders)[0], len(everywhere)


def _normalized(paths: pa.Array) -> pa.Array:
    """Return the paths with forward slashes and composed accents, and without outer spaces or a leading ./."""
    slashed = pc.replace_substring(pc.utf8_trim_whitespace(paths), "\\", "/")
    return pc.utf8_normalize(pc.replace_substring_regex(slashed, r"^(?:\./)+", ""), "NFC")


def _from_folder(folder: str, cells: pa.Array) -> pa.Array:
    """Return the paths from the root on of cells that start from this folder."""
    paths = pc.binary_join_element_wise(text(f"{folder}/" if folder else ""), cells, text(""))
    for _ in range(folder.count("/") + 1):
        paths = pc.replace_substring_regex(paths, r"[^/]+/\.\./", "", max_replacements=1)
    return paths


def _counts_rows(cells: pa.Array) -> bool:
    return any(cells.equals(to_arrow(np.arange(len(cells)) + first).cast(pa.string())) for first in (0, 1))


def _without_extension(paths: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(paths, r"(?i)(?:\.nii)?\.[^./]*$", "")


def _last_names(paths: pa.Array, count: int) -> pa.Array:
    """Return the last few names of each path. Slashes in front give a short path as many as a long one."""
    padded = pc.binary_join_element_wise(text("/" * count), paths, text(""))
    names = pc.list_slice(pc.split_pattern(padded, "/", max_splits=count, reverse=True), 1)
    return pc.utf8_ltrim(pc.binary_join(names, text("/")), "/")


def _look_up(cells: pa.Array, keys: pa.Array) -> Array:
    """Return for each cell the position of the one key that equals it, or -1 if none or several do."""
    coded = keys.dictionary_encode()
    codes = to_numpy(coded.indices)
    distinct = len(coded.dictionary)
    positions = np.where(bincount(codes, distinct) == 1, first_rows(codes, distinct), -1)
    return np.asarray(np.append(positions, -1)[to_numpy(pc.index_in(cells, coded.dictionary), -1)])
