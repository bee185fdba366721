"""A folder as a table."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.boxes import class_lists
from foldmaker.formats.folder import words
from foldmaker.formats.folder.annotations.annotations import Contents
from foldmaker.formats.folder.annotations.registry import find_annotations
from foldmaker.formats.folder.annotations.yolo_config import Config, find_config
from foldmaker.formats.folder.annotations.yolo_labels import read_boxes
from foldmaker.formats.folder.doubts import note_subfolders, refuse_loose_ends, twins_error
from foldmaker.formats.folder.layouts import usual_pairing
from foldmaker.formats.folder.leftovers import Leftovers
from foldmaker.formats.folder.levels import Folder, Place, places_of, shared_depth, side_columns
from foldmaker.formats.folder.listing import Listing, folder_texts
from foldmaker.formats.folder.pairing import Matcher, Pairing
from foldmaker.formats.folder.resplitting import refuse_several_splits, usable_samples
from foldmaker.formats.manifest import Manifest
from foldmaker.formats.typed import TypedTable
from foldmaker.options import Reading
from foldmaker.table.named_files import first_equal
from foldmaker.table.sample_files import SampleFiles
from foldmaker.table.table import InnerKey
from foldmaker.util.arrays import (
    Array,
    combine_chunks,
    connected_components,
    first_rows,
    nullify,
    occurs,
    only_repeated,
    take,
    text,
    texts,
    to_arrow,
    to_numpy,
)
from foldmaker.util.messages import FoldError, clip, count, flag, format_options, quoted
from foldmaker.values.templates import Template

_ROBOFLOW = r"(?P<original>^.+?)\.rf\.[0-9A-Za-z]+"


class FolderTable(TypedTable):
    """A row for each sample. The old sides are a column that options can name, but that is never written."""

    def __init__(self, name: str, listing: Listing, manifest: Manifest, options: Reading, to_split: bool) -> None:
        """Find the samples. With `to_split` they are to be split again, and otherwise their old sides are read."""
        super().__init__(name, pa.schema([]))
        self.listing = listing
        self.options = options
        self.manifest = manifest
        self.places = places_of(listing, manifest.folders.intersection(manifest.entries))
        if to_split:
            refuse_several_splits(listing, self.places)
        self.matcher = Matcher(listing, self.places)
        contents = Contents(listing, self.places, self._paired(to_split), options, to_split, self.log)
        self.annotations, contents = find_annotations(contents)
        self.pairing = usable_samples(contents, self.annotations, manifest.entries) if to_split else contents.pairing
        self._annotated_rows = np.searchsorted(contents.pairing.samples, self.pairing.samples)
        self.config: Config | None = None  # of a YOLO set
        self._add_columns()
        self.nbytes = sum(cells.nbytes for cells in self._columns.values())
        self.files = [listing.root, *listing.linked]
        self.sample_files = self._sample_files()._replace(siblings=self._siblings() if to_split else None)
        self.write_error = self._unwritable_names()
        if to_split and (old := sorted({place.side for place in self._sample_places} - {""})):
            self.log.guesses.append(f"Took {quoted(old)} as old sides, whose samples are split afresh.")
        if to_split and options.folders_are_classes and not (options.has_groups or self.pairing.fields):
            note_subfolders(self.matcher, self.pairing, self.log)
        self._note_samples()
        self.leftovers = Leftovers(contents, self.config)

    def _add_columns(self) -> None:
        """Add the paths, the fields, what annotations lend, and last the columns that are not written."""
        listing = self.listing
        self._columns = {"path": take(listing.paths, self.pairing.samples), "folder": self._cells(self._folder_names())}
        labels = np.where(self.text_labels >= 0, self.text_labels, self._first_sidecars(self.pairing.is_label))
        for column, files in (("label_path", labels), ("mask_path", self._first_sidecars(self.pairing.is_mask))):
            if files.max() >= 0:
                self._columns[column] = listing.paths.take(to_arrow(files, files >= 0))
        self._columns |= {name: cells for name, cells in self.pairing.fields.items() if name != "path"}
        self._add_classes()
        for found in self.annotations:
            if found.boxes and self.config:  # YOLO's labels come first.
                continue
            self._columns |= {name: take(cells, self._annotated_rows) for name, cells in found.columns.items()}
            self.boxes = found.boxes or self.boxes
        sides = side_columns(self.places, self._sample_places)
        unwritten = {} if "stem" in self._columns else {"stem": take(listing.stems, self.pairing.samples)}
        unwritten |= {column: self._cells(by_folder) for column, by_folder in sides.items()}
        self._columns = {column: cells for column, cells in self._columns.items() if column not in sides} | unwritten

        self.whole_schema = pa.schema([(name, cells.type) for name, cells in self._columns.items()])
        self.names.extend(self._columns)
        self.own_folds = list(map(self.names.index, sides))
        self.inner = {position: InnerKey(position) for position in map(self.names.index, unwritten)}

    def _paired(self, to_split: bool) -> Pairing:
        """Pair the files by the given templates, by those that a tree of ours was written with, or as is usual."""
        options, manifest, matcher = self.options, self.manifest, self.matcher
        if options.path:  # The templates of a tree's source serve for the tree too.
            moved = [manifest.templates.get(Template(text).text, text) for text in options.path]
            return matcher.follow(moved, self.log)
        with suppress(FoldError):  # Files may have been added or removed since.
            if manifest.templates:
                pairing = matcher.follow(list(manifest.templates.values()), self.log)
                if not self.listing.has_extension(words.MEDIA)[pairing.unmatched].any():
                    return pairing
        pairing = usual_pairing(matcher, options.folders_are_classes)
        refuse_loose_ends(matcher, pairing, options.has_groups)
        if not options.has_groups and (error := twins_error(matcher, pairing, to_split)):
            if not manifest.marks:
                raise error
            self.log.notes.append(str(error))  # Merging old sides can bring such names together by chance.
        return pairing

    def __len__(self) -> int:
        return len(self.pairing.samples)

    def numbered_batches(self, columns: Sequence[int], rows: Array | None) -> Iterator[tuple[int, pa.Table]]:
        names = [self.names[column] for column in columns]
        yield 0, pa.Table.from_arrays([self._columns[name] for name in names], names)

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        """Yield the rows. For text, the classes are a JSON list, since a name may hold any separator."""
        for batch in super().batches(columns):
            cells = [
                _as_json(combine_chunks(column)) if for_text and pa.types.is_list(column.type) else column
                for column in batch.columns
            ]
            yield pa.Table.from_arrays(cells, batch.column_names)

    def write_annotations(self, side: Path, rows: Array, paths: pa.Array) -> None:
        """Write a side's share of each annotation file into its folder, in which these rows now have these paths."""
        for found in self.annotations:
            found.write(side, self._annotated_rows[rows], paths)

    def where(self, row: int) -> str:
        return clip(self._columns["path"][row].as_py(), 200)

    @cached_property
    def rows_once(self) -> int:
        """The number of rows in the first split, if the tree has several."""
        folders = self.listing.folder_of[self.pairing.samples]
        is_in_first = np.array([place.split == self.places[folders[0]].split for place in self.places])
        return int(np.count_nonzero(is_in_first[folders]))

    def _note_samples(self) -> None:
        listing, samples, sidecars = self.listing, self.pairing.samples, np.unique(self.pairing.sidecars)
        with_sidecars = f", with {listing.kinds(sidecars)} as their sidecars" if len(sidecars) else ""
        templates = "" if self.options.path else f" ({format_options(path=self.pairing.templates)})"
        self.log.guesses.insert(0, f"Took {listing.kinds(samples)} as the samples{with_sidecars}{templates}.")
        bare = samples[~occurs(self.pairing.owners, len(samples))]
        if len(sidecars) and len(bare):
            reading = "Took as background" if self.config else "Found no sidecar for"
            self.log.guesses.append(f"{reading} {count(len(bare), 'sample')}: {listing.examples(bare)}.")
        if len(empty := samples[listing.sizes[samples] == 0]):
            self.log.notes.append(f"Found {count(len(empty), 'empty sample')}: {listing.examples(empty)}.")

    def _sample_files(self) -> SampleFiles:
        samples = self.pairing.samples
        found = pc.extract_regex(take(self.listing.stems, samples), _ROBOFLOW).flatten()[0]
        # Each class may have had a 1.jpg of its own.
        originals = pc.binary_join_element_wise(pc.fill_null(self._columns["folder"], text("")), found, text("/"))
        return SampleFiles(self.listing.full_paths(samples), self.listing.sizes[samples], originals)

    def _siblings(self) -> Array | None:
        """Return a code for samples that share a sidecar, or that have one stem in classes which may be no classes."""
        pairing = self.pairing
        left, right = pairing.owners[pairing.shared], pairing.owners[pairing.shared - 1]
        if pairing.may_be_parts:
            namesakes = first_equal(take(self.listing.stems, pairing.samples))
            left, right = np.append(left, np.arange(len(self))), np.append(right, namesakes)
        if not len(left):
            return None
        return only_repeated(connected_components(left, right, len(self)))

    def _unwritable_names(self) -> FoldError | None:
        paths = self.listing.paths.view(pa.binary())
        is_not_utf8 = ~to_numpy(pc.equal(paths, self.listing.raw_paths))
        is_not_utf8[self.pairing.unmatched] = False
        if not is_not_utf8.any():
            return None
        return FoldError(
            f"A table cannot name {self.listing.examples(np.flatnonzero(is_not_utf8))} of {self.name}: the bytes of "
            f"such a name are not UTF-8.\nRename it, or give {flag('output')} a directory to get the files."
        )

    def _cells(self, by_folder: list[str]) -> pa.Array:
        """Expand a text for each folder to one for each sample. A blank becomes null."""
        values = folder_texts(by_folder)
        values = nullify(values, np.array([not value for value in by_folder]))
        return take(values, self.listing.folder_of[self.pairing.samples])

    @cached_property
    def _sample_places(self) -> list[Place]:
        has_samples = occurs(self.listing.folder_of[self.pairing.samples], len(self.places))
        return [self.places[folder] for folder in np.flatnonzero(has_samples)]

    def _folder_names(self) -> list[str]:
        """Return each folder's name at the first level that tells samples apart.

        A deeper level would part one patient's visits, and ImageFolder too takes the class from the top.
        """
        is_kind_level = all(any(map(words.names_samples, place.rest)) for place in self._sample_places)
        is_kind_level &= not self.pairing.is_stated or len({place.rest for place in self._sample_places}) == 1

        def levels(place: Place) -> Folder:
            return tuple(name for name in place.rest if not (is_kind_level and words.names_samples(name)))

        used = list(map(levels, self._sample_places))
        level = shared_depth(used) if len(set(used)) > 1 else max(len(used[0]) - 1, 0)
        return [names[level] if level < len(names) else "" for names in map(levels, self.places)]

    def _first_sidecars(self, is_meant: Array) -> Array:
        """Return each sample's first sidecar among these files, or -1."""
        is_meant = is_meant[self.pairing.sidecars]
        files = np.append(self.pairing.sidecars[is_meant], -1)
        return np.asarray(files[first_rows(self.pairing.owners[is_meant], len(self))])

    @cached_property
    def text_labels(self) -> Array:
        """For each sample, its .txt sidecar, or -1."""
        return self._first_sidecars(self.listing.has_extension(frozenset({".txt"})) & self.pairing.is_label)

    def _add_classes(self) -> None:
        labelled = np.flatnonzero(self.text_labels >= 0)
        if not len(labelled) or not self.listing.has_extension(words.IMAGES)[self.pairing.samples].any():
            return
        config = find_config(self.listing, self.pairing.unmatched)
        boxes = read_boxes(self.listing, self.text_labels[labelled], config)
        if boxes is None:
            self.log.guesses.append("Took the .txt files as plain labels, since most of their lines are no YOLO boxes.")
            return
        self.config = config or Config("", [str(number) for number in range(boxes.classes.max() + 1)])
        classes = take(texts(self.config.names), boxes.classes)
        self._columns["classes"] = class_lists(labelled[boxes.files], classes, len(self))
        if len(boxes.classes):
            self.boxes = "classes"
        named = f"named from {config.source}" if config else "numbered, since there is no data.yaml or classes.txt"
        self.log.guesses.append(f"Read {count(len(boxes.classes), 'YOLO box')}, with classes {named}.")


def _as_json(lists: pa.Array) -> pa.Array:
    names = lists.values.dictionary_encode()
    spelled = texts(json.dumps(name, ensure_ascii=False) for name in names.dictionary.to_pylist())
    items = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, spelled.take(names.indices)), text(", "))
    return pc.binary_join_element_wise(text("["), items, text("]"), text(""))
