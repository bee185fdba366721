"""Decides what a new tree does with the files that no one sample owns.

A file in a folder that stays whole goes with that folder, and a small text at the top is copied to the top. The others
are left out, unless they hold the only labels: then no tree is written.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder import words
from foldmaker.formats.folder.leftovers import ABOUT_THE_SET
from foldmaker.formats.folder.levels import Folder, shared_depth, side_role
from foldmaker.formats.folder.listing import as_bytes, as_text
from foldmaker.formats.folder.table import FolderTable
from foldmaker.output.mentions import Mentions, find_mentions
from foldmaker.output.tree_paths import TreePaths
from foldmaker.util.arrays import Array, bincount, stable_order, take, to_numpy
from foldmaker.util.messages import FoldError, count, flag, format_options
from foldmaker.values.celltypes import matches

_MOST_COPIED = 1 << 20  # bytes of a file at the top
_MOST_OF_A_KIND = 20  # More files of one kind are data, and no description of the set.
_MOST_READ = 16 << 20
_MANY_SAMPLES = 20  # So many are not named by chance, however large the folder.
_TEXTS = r"(?i)\.(?:txt|[ct]sv|json|xml|ya?ml|names|labels|pbtxt)$|(?:^|/)[^./]+$"
# Arrays and tables that cannot be searched for names. An archive, a paper or a model's weights are not among them.
_UNREADABLE_DATA = (
    r"(?i)\.(?:mat|np[yz]|pkl|pickle|h5|hdf5|parquet|feather|xlsx?|ods|sqlite3?|(?:txt|[ct]sv|jsonl?|xml)\.gz)$"
)


class LooseFiles:
    def __init__(self, table: FolderTable, tree: TreePaths) -> None:
        self._table = table
        self._listing = table.listing
        self._tree = tree
        self._sample_folders = table.listing.folder_of[table.pairing.samples]
        self._names = take(table.listing.names, table.pairing.samples)

    @cached_property
    def _top_depth(self) -> int:
        return shared_depth([self._table.places[folder].home for folder in np.unique(self._sample_folders)])

    @cached_property
    def _rows_within(self) -> dict[Folder, Array]:
        """The samples at or under each folder below the top. Old sides and parallel folders count as one."""
        ends = np.cumsum(bincount(self._sample_folders, len(self._table.places)))
        pieces = defaultdict(list)
        for place, rows in zip(self._table.places, np.split(stable_order(self._sample_folders), ends), strict=False):
            for depth in range(self._top_depth, len(place.home) if len(rows) else 0):
                pieces[place.home[: depth + 1]].append(rows)
        return {home: np.concatenate(rows) for home, rows in pieces.items()}

    def _rows_around(self, file: int) -> Array | None:
        """Return the samples of the nearest folder around a file that has any, or None if that is the top."""
        home = self._table.places[self._listing.folder_of[file]].home
        around = (home[:depth] for depth in range(len(home), self._top_depth, -1))
        return next((self._rows_within[folder] for folder in around if folder in self._rows_within), None)

    def in_whole_folders(self, files: Array, masks: Iterable[Callable[[], Array]]) -> tuple[Array, TreePaths]:
        """Return the files whose folder no side cuts, and their new paths. Each follows its folder's first sample."""
        listing, table = self._listing, self._table
        files = files[~listing.has_extension(words.MEDIA)[files]]  # A reader of the tree might take those for samples.
        rows_of = {file: rows for file in files.tolist() if (rows := self._rows_around(file)) is not None}
        if rows_of:
            rows = np.concatenate(list(rows_of.values()))
            starts = np.cumsum([0, *map(len, rows_of.values())])[:-1]
            # A file would speak of a renamed sample by a name that another now has.
            new_names = pc.replace_substring_regex(as_text(self._tree.paths[: len(table)]), "(?s)^.*/", "")
            is_whole = np.logical_and.reduceat(to_numpy(pc.equal(new_names, self._names))[rows], starts)
            for mask in masks:
                is_in = mask()[rows]
                is_whole &= np.logical_and.reduceat(is_in, starts) == np.logical_or.reduceat(is_in, starts)
            rows_of = {file: rows for (file, rows), whole in zip(rows_of.items(), is_whole, strict=True) if whole}
        files = np.array(list(rows_of), np.intp)
        paths = as_bytes(self._new_paths(files) if rows_of else [])
        firsts = np.array([rows[0] for rows in rows_of.values()], np.intp)
        return files, TreePaths(firsts, listing.full_paths(files, absolute=True), paths)

    def _new_paths(self, files: Array) -> list[bytes]:
        """Return the files' paths within a side. Of two that would get one path, the later gains its old side."""
        listing, places, pairing = self._listing, self._table.places, self._table.pairing
        used = np.unique(listing.folder_of[np.append(pairing.samples, pairing.sidecars)])
        shared = shared_depth([places[folder].rest for folder in used])
        taken = set(pc.utf8_lower(as_text(self._tree.paths)).to_pylist())
        paths = []
        for file, name in zip(files, take(listing.raw_names, files).to_pylist(), strict=True):
            place = places[listing.folder_of[file]]
            own_depth = len(place.home) - self._top_depth  # p1/notes.txt keeps its folder beside images/p1/ too.
            path = Path(*place.rest[min(shared, len(place.rest) - own_depth) :], os.fsdecode(name))
            while path.as_posix().lower() in taken:
                path = path.with_stem(f"{path.stem}_{place.side or 2}")
            taken.add(path.as_posix().lower())
            paths.append(os.fsencode(path.as_posix()))
        return paths

    def at_top(self, files: Array) -> tuple[Array, dict[str, bytes]]:
        """Return the small texts above the samples, such as classes.txt, and the content for each of their names.

        Lists of samples and files of an old side would be wrong for the new sides, and so would one of several
        files that share a name and differ.
        """
        listing = self._listing
        files = files[(listing.sizes[files] <= _MOST_COPIED) & matches(take(listing.paths, files), _TEXTS)]
        extensions = listing.extension_of[files]
        is_at_top = np.array([len(place.home) <= self._top_depth for place in self._table.places])
        is_at_top = is_at_top[listing.folder_of[files]]
        is_rare = bincount(extensions[is_at_top], len(listing.extensions))[extensions] <= _MOST_OF_A_KIND
        namesakes = defaultdict(list)
        for file in self._without_readmes(files[is_at_top & is_rare]).tolist():
            path = self._path(file)
            if not side_role(path.stem) and "submission" not in path.stem.lower():
                is_named, says_more, has_preface = self._mentions(file, self._names)
                if says_more or has_preface or is_named.sum() < min(len(is_named) / 2, _MANY_SAMPLES):
                    namesakes[path.name].append(file)
        kept, contents = [], {}
        for name, same in namesakes.items():
            first, *others = {self._path(file).read_bytes() for file in same}
            if not others:
                kept += same
                contents[name] = first
        return np.array(kept, np.intp), contents

    def refuse_lost_labels(self, files: Array) -> None:
        """Raise if these files, which no side gets, describe samples that would have no other label in the tree."""
        listing, is_bare = self._listing, self._without_labels()
        if not is_bare.any():
            return
        files = self._without_readmes(files)
        is_unreadable = matches(take(listing.paths, files), _UNREADABLE_DATA)
        is_lost = np.zeros(len(is_bare), bool)
        describing = []
        for file in files[~is_unreadable & ~listing.has_extension(words.MEDIA)[files]].tolist():
            around = self._rows_around(file)
            rows = np.arange(len(is_bare)) if around is None else around
            is_named, says_more, _ = self._mentions(file, take(self._names, rows))
            lost = rows[is_named & is_bare[rows]]
            if says_more and 2 * len(lost) > is_named.sum() > 1:
                is_lost[lost] = True
                describing.append(file)
                if 2 * len(lost) > len(rows) or is_lost.sum() >= min(len(is_bare) / 2, _MANY_SAMPLES):
                    samples, examples = count(is_lost.sum(), "sample"), listing.examples(np.array(describing))
                    raise self._loss(f"A tree would lose what is said of {samples} in {examples}", around is not None)
        if is_bare.all() and is_unreadable.any():
            found = f"A tree would lose any labels in {listing.examples(files[is_unreadable])}"
            raise self._loss(found, self._rows_around(files[is_unreadable][0]) is not None)

    def _without_labels(self) -> Array:
        """Mark the samples that have no sidecar, annotation or class folder to say what they are."""
        table, pairing = self._table, self._table.pairing
        has_subfolders = len({table.places[folder].home for folder in np.unique(self._sample_folders)}) > 1
        # A tree that is exported is not asked what its folders mean.
        has_classes = has_subfolders and (table.options.folders_are_classes or not table.leftovers.to_split)
        if has_classes or table.config or any(found.described.any() for found in table.annotations):
            return np.zeros(len(table), bool)
        return ~pairing.has_label

    def _loss(self, found: str, is_in_subfolder: bool) -> FoldError:
        keep_whole = f"Keep each folder whole with {flag('group', 'folder')}, and its files go with it. Or write"
        return FoldError(
            f"{found}. Such a file cannot be cut into sides, and the samples of {self._table.name} have no other "
            f"labels.\n{keep_whole if is_in_subfolder else 'Write'} a table of the paths instead of a tree, "
            f"with {flag('output', 'sides.csv')}. If the labels are a table, pass that as the input, with "
            f"{flag('path')} to say where its files are. To write the tree without the labels, pass "
            f"{format_options(path=self._table.pairing.templates)}"
        )

    def _without_readmes(self, files: Array) -> Array:
        return np.asarray(files[~matches(take(self._listing.stems, files), ABOUT_THE_SET)])

    def _path(self, file: int) -> Path:
        return self._listing.root / os.fsdecode(self._listing.raw_paths[file].as_py())

    def _mentions(self, file: int, names: pa.Array) -> Mentions:
        with self._path(file).open("rb") as opened:
            data = opened.read(_MOST_READ)
        content = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
        return find_mentions("" if "\0" in content else content, names)
