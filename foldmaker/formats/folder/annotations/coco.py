"""COCO files in a folder. Each side of a new tree gets its share of them at its top, as Roboflow has it."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.folds import role_of
from foldmaker.formats.boxes import class_lists
from foldmaker.formats.folder.annotations.annotations import Annotations, Contents
from foldmaker.formats.folder.annotations.coco_images import ImageFinder
from foldmaker.formats.folder.listing import as_text
from foldmaker.formats.manifest import read_manifest
from foldmaker.util.arrays import Array, bincount, occurs, take
from foldmaker.util.messages import FoldError, Log, count, quote
lazy from foldmaker.formats.json.coco.document import Document, with_values
lazy from foldmaker.formats.json.coco.merging import merged
lazy from foldmaker.formats.json.coco.reading import ParsedDocument, read_document
lazy from foldmaker.formats.json.framing import holds_one_object

_PLAIN_NAME = "annotations.json"


class _Source(NamedTuple):
    file: int  # its position in the listing
    document: "ParsedDocument"  # noqa: UP037 (Without quotes, each folder would import the parser.)
    rows: Array  # for each of its images, the sample


@dataclass
class _Series:
    """The files that become one on each side, such as instances_train2017.json and instances_val2017.json."""

    name: str
    sources: list[_Source]
    log: Log

    @cached_property
    def rows(self) -> Array:
        return np.concatenate([source.rows for source in self.sources])

    @cached_property
    def document(self) -> Document:
        return merged([source.document for source in self.sources], self.log)

    @cached_property
    def file_names(self) -> Array:
        return np.array(pa.concat_arrays([one.document.file_names for one in self.sources]).to_pylist(), object)

    @property
    def box_count(self) -> int:
        return sum(len(source.document.box_owners) for source in self.sources)


@dataclass
class _CocoFiles(Annotations):
    series: list[_Series] = field(default_factory=list)

    def write(self, side: Path, rows: Array, paths: pa.Array) -> None:
        place_of_row = np.full(len(self.described), -1)
        place_of_row[rows] = np.arange(len(rows))
        new_paths = as_text(paths)
        for series in self.series:
            places = place_of_row[series.rows]
            images = np.flatnonzero(places >= 0)
            if not len(images) and series is not self.series[0]:
                continue
            names = np.array(take(new_paths, places[images]).to_pylist(), object)
            moved = np.flatnonzero(names != series.file_names[images])
            records = with_values(series.document.images[images], "file_name", zip(moved, names[moved], strict=True))
            side.mkdir(parents=True, exist_ok=True)
            if (side / series.name).exists():
                raise FoldError(f"A sidecar and a COCO file would both become {quote(series.name)}.\nRename one.")
            with (side / series.name).open("wb") as file:
                series.document.write(file, images, records)


def find(contents: Contents) -> Annotations | None:
    listing, samples = contents.listing, contents.pairing.samples
    finder = ImageFinder(contents)
    sources = []
    for file in contents.pairing.unmatched[listing.has_extension(frozenset({".json"}))[contents.pairing.unmatched]]:
        with (listing.root / os.fsdecode(listing.raw_paths[int(file)].as_py())).open("rb") as stream:
            if not holds_one_object(stream):
                continue
            stream.seek(0)
            document = read_document(stream.read(), listing.shown(file))
        if document is not None:
            sources.append(_Source(file, document, finder.rows_of(document, file)))
    if not sources:
        return None

    sources.sort(key=lambda source: -len(source.document.annotations))  # In a merge, the first keeps its ids.
    series = sorted(_in_series(sources, contents), key=lambda series: -series.box_count)
    files = np.sort([source.file for source in sources])
    found = _CocoFiles(files, np.zeros(len(samples), bool), series=series)
    for source in sources:
        # A file without annotations lists a competition's test set, or in a tree of ours a side that is all background.
        if len(source.document.annotations) or read_manifest(listing.root).entries:
            found.described[source.rows] = True
    annotations = sum(len(source.document.annotations) for source in sources)
    contents.log.guesses.append(f"Read {count(annotations, 'COCO annotation')} from {listing.examples(files)}.")
    if len(unlisted := samples[~occurs(np.concatenate([one.rows for one in series]), len(samples))]):
        contents.log.notes.append(f"No COCO file lists {count(len(unlisted), 'sample')}: {listing.examples(unlisted)}.")
    if series[0].box_count:
        found.boxes = "classes"
        found.columns[found.boxes] = _classes(series, len(samples))
    return found


def _classes(series: list[_Series], rows: int) -> pa.Array:
    """List each sample's boxes from the first series that has any. A later one may repeat them, with key points."""
    owners, classes = [], []
    has_boxes = np.zeros(rows, bool)
    for one in series:
        box_rows = np.concatenate([source.rows[source.document.box_owners] for source in one.sources])
        new = np.flatnonzero(~has_boxes[box_rows])
        owners.append(box_rows[new])
        classes.append(take(pa.concat_arrays([source.document.box_classes for source in one.sources]), new))
        has_boxes[box_rows] = True
    return class_lists(np.concatenate(owners), pa.concat_arrays(classes), rows)


def _in_series(sources: list[_Source], contents: Contents) -> list[_Series]:
    """Make one series of files that share no image, and otherwise one of those that are named alike."""
    by_name: dict[str, list[_Source]] = {}
    for source in sources:
        by_name.setdefault(_without_side(contents.listing.stems[int(source.file)].as_py()), []).append(source)
    rows = np.concatenate([np.unique(source.rows) for source in sources])
    if len(by_name) > 1 and bincount(rows, len(contents.pairing.samples)).max() <= 1:
        by_name = {_PLAIN_NAME: sources}
    return [_Series(name, alike, contents.log) for name, alike in by_name.items()]


def _without_side(stem: str) -> str:
    """Return a file's name in a new side: instances_train2017 becomes instances.json."""
    rest = re.sub(r"[-_. ]?([A-Za-z]+)\d*", lambda word: "" if role_of(word[1]) else word[0], stem)
    if rest != stem:
        rest = rest.strip("-_. ")
    return f"{rest}.json" if rest else _PLAIN_NAME
