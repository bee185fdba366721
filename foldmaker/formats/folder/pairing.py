"""Matches a folder's files with templates, and gives each sidecar to the nearest sample that has its fields."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder import words
from foldmaker.formats.folder.levels import Place
from foldmaker.formats.folder.listing import Listing, folder_texts
from foldmaker.formats.metadata import METADATA
from foldmaker.util.arrays import Array, bincount, occurs, run_positions, stable_order, take, text, to_arrow, to_numpy
from foldmaker.util.messages import FoldError, Log, flag, printable
from foldmaker.values.templates import Template

# An area is a key that the folders of a sidecar and of its sample share.
type Area = Callable[[Place], Hashable]
NEAR: list[Area] = [lambda place: (place.side_key, place.rest), lambda place: (place.side_key, place.home)]
_FAR: list[Area] = [lambda place: place.side_key, lambda place: (place.split, place.home), lambda place: place.split]


class Matches(NamedTuple):
    """The files that a template matches, by their positions in the listing, and the fields of each."""

    template: Template
    files: Array
    fields: dict[str, pa.Array]


class Links(NamedTuple):
    """Pairs of a sidecar and its sample, as positions in the listing. A sidecar of several samples is repeated."""

    template: Template
    sidecars: Array
    samples: Array

    def filter(self, selected: Array) -> Links:
        return Links(self.template, self.sidecars[selected], self.samples[selected])

    def unshared(self) -> Links:
        """Drop the links of sidecars that fit several samples."""
        _, places, totals = np.unique(self.sidecars, return_inverse=True, return_counts=True)
        return self.filter(totals[places] == 1)


@dataclass(frozen=True)
class Pairing:
    template: Template  # of the samples
    samples: Array  # positions in the listing, in ascending order
    links: list[Links]
    unmatched: Array  # the files that belong to no sample
    is_label: Array  # for each file of the listing, what it would be as a sidecar
    is_mask: Array
    is_stated: bool = False  # whether the templates say more than the paths in a new tree would
    may_be_parts: bool = False  # whether its classes could be the parts of samples, as A, B and label could
    fields: dict[str, pa.Array] = field(default_factory=dict)  # of each sample, if templates were given

    @classmethod
    def of(cls, template: Template, samples: Array, links: list[Links], is_label: Array, is_mask: Array) -> Pairing:
        links = [found for found in links if len(found.sidecars)]
        is_unmatched = np.ones(len(is_label), bool)
        is_unmatched[np.concatenate([samples, *(found.sidecars for found in links)])] = False
        return cls(template, samples, links, np.flatnonzero(is_unmatched), is_label, is_mask)

    @property
    def templates(self) -> list[str]:
        return list(dict.fromkeys([self.template.text, *(found.template.text for found in self.links)]))

    @cached_property
    def _pairs(self) -> Array:
        pairs = np.hstack([np.zeros((2, 0), np.intp), *(np.stack(found[1:]) for found in self.links)])
        return pairs[:, np.argsort(pairs[0], kind="stable")]

    @property
    def sidecars(self) -> Array:
        return np.asarray(self._pairs[0])

    @property
    def shared(self) -> Array:
        """The places in `sidecars` of those that repeat the one before, for a further sample."""
        return np.flatnonzero(np.diff(self.sidecars) == 0) + 1

    @cached_property
    def owners(self) -> Array:
        """For each sidecar, its sample's place in `samples`."""
        return np.searchsorted(self.samples, self._pairs[1])

    @property
    def has_label(self) -> Array:
        """For each sample, whether one of its sidecars is a label or a mask."""
        return occurs(self.owners[(self.is_label | self.is_mask)[self.sidecars]], len(self.samples))

    def filter(self, selected: Array) -> Pairing:
        """Return the pairing of only the selected samples."""
        samples = self.samples[selected]
        links = [found.filter(np.isin(found.samples, samples)) for found in self.links]
        fields = {name: cells.filter(to_arrow(selected)) for name, cells in self.fields.items()}
        return replace(self, samples=samples, links=links, fields=fields)


class Matcher:
    def __init__(self, listing: Listing, places: list[Place]) -> None:
        self.listing = listing
        self.places = places

    @cached_property
    def inner_folders(self) -> pa.Array:
        """The listing's folders without their old sides, as templates see them."""
        return folder_texts(["".join(f"{name}/" for name in place.rest) for place in self.places])

    @cached_property
    def inner_paths(self) -> pa.Array:
        folders = take(self.inner_folders, self.listing.folder_of)
        return pc.binary_join_element_wise(folders, self.listing.names, text(""))

    @cached_property
    def areas(self) -> list[Area]:
        """From near to far. In between are those that share top folders, as cat/A and cat/B do, or bottom ones."""
        depths = range(max(len(place.rest) for place in self.places) - 1, 0, -1)
        cuts = [cut for depth in depths for cut in (slice(depth), slice(-depth, None))]
        return [*NEAR, *(partial(lambda cut, place: (place.side_key, place.rest[cut]), cut) for cut in cuts), *_FAR]

    def numbered(self, key: Area) -> Array:
        """Return a number for each file, which it shares with those whose folders have the same key."""
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(key(at), len(numbers)) for at in self.places])[self.listing.folder_of]

    def paths_for(self, template: Template, files: Array) -> pa.Array:
        """Return each file's path without its old side if the template matches that, and otherwise its whole path."""
        inner = take(self.inner_paths, files)
        if not any(place.side for place in self.places):
            return inner
        return pc.if_else(to_arrow(template.matches(inner)), inner, take(self.listing.paths, files))

    def match(self, template: Template, files: Array, greedy: bool = False) -> Matches:
        is_matched, fields = template.read(self.paths_for(template, files), greedy)
        return Matches(template, files[is_matched], fields)

    def link(self, samples: Matches, sidecars: Matches, area: Area) -> Links:
        """Pair each sidecar with all samples of its area that have the same values in the fields of both."""
        areas = self.numbered(area)
        shared = [name for name in samples.fields if name in sidecars.fields]
        own, theirs = (
            pc.binary_join_element_wise(
                to_arrow(areas[found.files]).cast(pa.string()), *(found.fields[name] for name in shared), text("/")
            )
            for found in (samples, sidecars)
        )
        keys = own.dictionary_encode()
        codes = to_numpy(keys.indices)
        totals = bincount(codes, len(keys.dictionary) + 1)  # The last is that of a key which no sample has.
        wanted = to_numpy(pc.index_in(theirs, keys.dictionary), -1)
        places = np.repeat((np.cumsum(totals) - totals)[wanted], totals[wanted]) + run_positions(totals[wanted])
        owners = samples.files[stable_order(codes)[places]]
        return Links(sidecars.template, np.repeat(sidecars.files, totals[wanted]), owners)

    def follow(self, texts: Sequence[str], log: Log) -> Pairing:
        """Pair the files as the templates say. A file that several match goes to the one that spells out most of it."""
        templates = [Template(text) for text in dict.fromkeys(texts)]
        files = np.flatnonzero(to_numpy(pc.not_equal(self.inner_paths, text(METADATA))))  # That is a side's rows.
        matches = {}
        for template in sorted(templates, key=lambda template: -template.spelled_out):
            matches[template] = self.match(template, files)
            if not len(matches[template].files):
                root = printable(str(self.listing.root))
                examples = self.listing.examples(np.arange(len(self.listing)))
                raise FoldError(f"{flag('path', template.text)} matches no file of {root}, which has {examples}.")
            files = np.setdiff1d(files, matches[template].files, assume_unique=True)
        samples, *others = (matches[template] for template in templates)
        fields = samples.template.read_fields(self.paths_for(samples.template, samples.files), log)
        links = [found for sidecars in others for found in self._nearest(samples._replace(fields=fields), sidecars)]

        is_media = self.listing.has_extension(words.MEDIA)
        is_named = np.zeros(len(is_media), bool)
        for sidecars in others:
            is_named[sidecars.files] = words.mentions_sidecars(sidecars.template.text)
        is_mask = is_media & is_named if (is_media & is_named).any() else is_media
        pairing = Pairing.of(samples.template, samples.files, links, ~is_media, is_mask)
        return replace(pairing, is_stated=True, fields=fields)

    def _nearest(self, samples: Matches, sidecars: Matches) -> Iterator[Links]:
        """Yield links to the nearest sample that alone has a sidecar's fields, or else to the nearest that do."""
        template, files, _ = sidecars
        areas = self.areas if samples.fields.keys() & sidecars.fields.keys() else NEAR
        # In a_b_mask.png, {id}_* could mean a_b or a.
        for may_share, area, greedy in product((False, True), areas, (True, False)):
            if not len(files):
                return
            links = self.link(samples, self.match(template, files, greedy), area)
            if may_share and bincount(links.sidecars, len(self.listing)).max() == len(samples.files):
                break
            links = links if may_share else links.unshared()
            files = np.setdiff1d(files, links.sidecars)
            yield links
        if len(files) == len(sidecars.files):
            raise FoldError(
                f"Nothing tells which sample a file of {flag('path', template.text)} belongs to: it matches "
                f"{self.listing.examples(files)}, and the samples are {self.listing.examples(samples.files)}.\n"
                "Give both templates a field of the same name, for the part that their paths share."
            )
