"""Finds the samples that a COCO file names. The format does not say which folder its file names start from."""

import os
import re
from functools import cached_property
from itertools import takewhile
from operator import eq
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.annotations.annotations import Contents
from foldmaker.formats.folder.levels import side_role
from foldmaker.util.arrays import Array, bincount, first_rows, take, to_numpy
from foldmaker.util.messages import FoldError, count, quote, quoted
from foldmaker.values.celltypes import matches
lazy from foldmaker.formats.json.coco.reading import ParsedDocument

_OUTSIDE = r"^/|^[A-Za-z][A-Za-z0-9+.-]*:/|(?:^|/)\.\.(?:/|$)"


class ImageFinder:
    def __init__(self, contents: Contents) -> None:
        self._listing = contents.listing
        self._samples = contents.pairing.samples

    @cached_property
    def _paths(self) -> pa.Array:
        """The samples' paths in Unicode NFD, since macOS stores accents apart from their letters."""
        return pc.utf8_normalize(take(self._listing.paths, self._samples), "NFD")

    def rows_of(self, document: ParsedDocument, file: int) -> Array:
        """Return the sample of each image of the document, which was read from this file of the listing.

        A name fits each sample whose path ends with it. Old sides may use the same names, so only the samples whose
        paths start nearest to the file count. Of those, a name means the one in the folder where most names fit.
        """
        if not len(document.images):
            return np.zeros(0, np.intp)
        names = _normal_names(document).dictionary_encode()
        name_of_image = to_numpy(names.indices)
        name_of_row, name_depths = self._fitting_names(names.dictionary)
        rows = np.flatnonzero(name_of_row >= 0)
        folders = self._listing.folder_of[self._samples[rows]]
        starts, start_of_row = np.unique(np.stack([folders, name_depths[rows]], axis=1), axis=0, return_inverse=True)
        nearness = np.array([self._nearness(file, *start) for start in starts.tolist()], int)[start_of_row]
        is_nearest = nearness == nearness.max(initial=-1)
        rows, folders = rows[is_nearest], folders[is_nearest]

        depths = np.array([folder.count(b"/") for folder in self._listing.folders])
        scores = (bincount(folders, len(depths)) * (depths.max() + 1) - depths)[folders]
        order = np.argsort(-scores, kind="stable")
        rows, scores = rows[order], scores[order]
        best = first_rows(name_of_row[rows], len(names.dictionary))
        if len(missing := np.flatnonzero(best[name_of_image] == len(rows))):
            raise FoldError(
                f"{document.name} lists {count(len(missing), 'image')} whose file is not among the samples: "
                f"{quoted(take(document.file_names, missing[:3]).to_pylist(), 3, len(missing))}.\n"
                "Add what is missing, or move the COCO file out of the folder. To split it alone, name it as the input."
            )
        rivals = rows[scores == scores[best[name_of_row[rows]]]]
        if len(rivals) > len(best):
            name = int(bincount(name_of_row[rivals], len(best)).argmax())
            raise FoldError(
                f"The file_name {quote(names.dictionary[name].as_py())} in {document.name} could be any of "
                f"{self._listing.examples(self._samples[rivals[name_of_row[rivals] == name]])}.\n"
                "Move the COCO file into the folder of its images, or put that folder into each file_name."
            )
        return np.asarray(rows[best[name_of_image]])

    def _fitting_names(self, names: pa.Array) -> tuple[Array, Array]:
        """Return for each sample the longest name that its path ends with, or -1, and that name's number of folders."""
        depths = to_numpy(pc.count_substring(names, "/"))
        found = np.full(len(self._samples), -1)
        for depth in np.unique(depths[depths <= pc.max(pc.count_substring(self._paths, "/")).as_py()]):
            [ends] = pc.extract_regex(self._paths, rf"(?:^|/)(?P<end>(?:[^/]+/){{{depth}}}[^/]+)$").flatten()
            fitting = to_numpy(pc.index_in(ends, names), -1)
            found = np.where(fitting >= 0, fitting, found)
        return found, depths[found]

    def _nearness(self, file: int, folder: int, name_depth: int) -> int:
        """Rate a folder, without its last `name_depth` levels, as the start of the names in a COCO file.

        Each level that it shares with the file's folder counts most. Then come a level that the file is named after,
        as train2017 in instances_train2017.json, and one for the same side, as valid for val.json.
        """
        path = PurePosixPath(self._listing.paths[int(file)].as_py())
        levels = os.fsdecode(self._listing.folders[folder]).split("/")[: -1 - name_depth]
        shared = sum(takewhile(bool, map(eq, path.parent.parts, levels, strict=False)))
        words = (rf"(?i)(?<![a-z0-9]){re.escape(level)}(?![a-z0-9])" for level in levels[shared:])
        is_named = any(re.search(word, str(path.with_suffix(""))) for word in words)
        role = side_role(path.stem) or side_role(path.parent.name)
        is_same_side = role is not None and role in map(side_role, levels[shared:])
        return 4 * shared + 2 * is_named + is_same_side


def _normal_names(document: ParsedDocument) -> pa.Array:
    """Return the file names as the listing would spell them. Raise if one is missing or leads out of the folder."""
    given = document.file_names
    if given.null_count:
        raise FoldError(
            f"{document.name} has {count(given.null_count, 'image')} without a file_name, so no file can follow it.\n"
            "Add the names. To split the COCO file alone, name it as the input."
        )
    names = pc.replace_substring_regex(given, r"[\\/]+(?:\.[\\/]+)*", "/")
    if len(outside := np.flatnonzero(matches(names, _OUTSIDE))):
        raise FoldError(
            f"The file_name {quote(given[int(outside[0])].as_py())} in {document.name} leads out of the folder.\n"
            "Make each one a path within the folder of the images. To split the COCO file alone, name it as the input."
        )
    return pc.utf8_normalize(pc.replace_substring_regex(names, r"^\./", ""), "NFD")
