"""Tells the samples of a folder from their sidecars, which are labels and masks, and finds each sidecar's sample."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, first_rows, marked, take, tally, text, to_arrow, to_numpy
from foldmaker.formats.celltypes import matches
from foldmaker.formats.folder import words
from foldmaker.formats.folder.levels import Folder, Place
from foldmaker.formats.folder.listing import Listing, as_text
from foldmaker.messages import FoldError, printable

NO_OWNER = -1
_MOST_PARALLEL = 4  # More folders than this beside images/ are classes.
_FEW_STRAYS = 3  # So few files of one kind are a README and its like, however small the data set.
_HOW_TO_PAIR = (
    "Give each label or mask the stem of its sample, in a folder called labels or masks, or with a suffix such as "
    "_mask. Or name the subfolder that holds only the samples."
)


@dataclass(frozen=True)
class Pairing:
    """All arrays hold positions in the listing, in ascending order."""

    samples: Array
    sidecars: Array
    owners: Array  # for each sidecar, its sample's place in `samples`
    is_mask: Array  # for each sidecar, whether it is of the samples' kind and not a text
    strays: Array  # the files that belong to no sample

    def keeping(self, is_kept: Array) -> Pairing:
        """With only some of the samples."""
        stays = is_kept[self.owners]
        owners = (np.cumsum(is_kept) - 1)[self.owners[stays]]
        return Pairing(self.samples[is_kept], self.sidecars[stays], owners, self.is_mask[stays], self.strays)


class _Rule(NamedTuple):
    """A sidecar belongs to the sample that has its key."""

    sample_keys: pa.Array
    sidecar_keys: pa.Array
    is_loose: bool  # A loose rule could match by chance.


def pair(listing: Listing, places: list[Place]) -> Pairing:
    return _Pairer(listing, places).pairing()


class _Pairer:
    def __init__(self, listing: Listing, places: list[Place]) -> None:
        self._listing = listing
        self._places = places
        self._is_content = _content(listing)

    def pairing(self) -> Pairing:
        suspects = self._suspects()
        is_sample = self._is_content & ~np.logical_or.reduce(suspects)
        if not is_sample.any():
            is_sample = self._is_content
        owners = self._owners(is_sample)
        # Files that look like masks are samples after all if they do not pair up, as in a class called mask.
        acquitted = [suspect & ~is_sample for suspect in suspects if self._are_samples(suspect, is_sample, owners)]
        if acquitted:
            is_sample = is_sample | (np.logical_or.reduce(acquitted) & (owners == NO_OWNER))
            owners = self._owners(is_sample)
        samples = np.flatnonzero(is_sample)
        sidecars = np.flatnonzero(owners != NO_OWNER)
        strays = np.flatnonzero(~is_sample & (owners == NO_OWNER))
        self._refuse_twins(samples)
        self._refuse_many_strays(samples, sidecars, strays)
        return Pairing(
            samples, sidecars, np.searchsorted(samples, owners[sidecars]), self._is_content[sidecars], strays
        )

    def _in_folders(self, is_meant: list[bool]) -> Array:
        return np.array(is_meant)[self._listing.folder_of]

    @cached_property
    def _in_sidecar_folder(self) -> Array:
        if any(words.denies_masks(name) for place in self._places for name in place.rest):
            return ~self._is_content
        return self._in_folders([any(map(words.mentions_sidecars, place.rest)) for place in self._places])

    @cached_property
    def _beside_sample_folder(self) -> Array:
        """The files that lie next to a folder such as images/, and not in it."""
        children: dict[Folder, set[str]] = {}
        for place in self._places:
            for depth, name in enumerate(place.rest):
                children.setdefault(place.rest[:depth], set()).add(name)
        parents = {
            parent
            for parent, names in children.items()
            if len(names) <= _MOST_PARALLEL and any(map(words.names_samples, names))
        }
        return self._in_folders([_lies_beside_samples(place.rest, parents) for place in self._places])

    def _suspects(self) -> list[Array]:
        """The files that could be samples or masks, with a mask for each reason to think them masks."""
        in_folder = self._is_content & self._in_sidecar_folder
        with_affix = self._is_content & ~in_folder & matches(self._listing.stems, words.MASK_AFFIX)
        return [in_folder, with_affix, self._is_content & ~in_folder & ~with_affix & self._beside_sample_folder]

    def _are_samples(self, suspect: Array, is_sample: Array, owners: Array) -> bool:
        suspects = np.count_nonzero(suspect & ~is_sample)
        paired = np.count_nonzero(suspect & (owners != NO_OWNER))
        samples = np.count_nonzero(is_sample)
        if 2 * paired >= min(suspects, samples):
            return False
        if not self._beside_sample_folder[suspect].all():
            return True
        # Beside images/, masks/ is never a class, and a few other pictures are illustrations.
        return bool(not self._in_sidecar_folder[suspect].any() and 10 * suspects > samples)

    @cached_property
    def _stems(self) -> pa.Array:
        """macOS stores accents apart from their letters, and other systems do not."""
        return pc.utf8_normalize(self._listing.stems, "NFD")

    @cached_property
    def _homes(self) -> pa.Array:
        """For each file, a text that it shares with those of its own and of parallel folders."""
        numbers: dict[tuple[str, str, Folder], int] = {}
        homes = [numbers.setdefault((at.split, at.side.lower(), at.home), len(numbers)) for at in self._places]
        return to_arrow(np.array(homes)[self._listing.folder_of]).cast(pa.string())

    def _at_home(self, files: Array, stems: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(take(self._homes, files), stems, text("/"))

    def _rules(self, samples: Array, others: Array) -> Iterator[_Rule]:
        """From the surest to the loosest. Each is worked out only if some files are still without a sample."""
        own = take(self._stems, samples)
        theirs = take(self._stems, others)
        own_keys = self._at_home(samples, own)
        their_keys = self._at_home(others, theirs)
        yield _Rule(own_keys, their_keys, is_loose=False)

        bare = _without(theirs, words.MASK_AFFIX)  # 12_mask.png
        yield _Rule(own_keys, self._at_home(others, bare), is_loose=False)
        whole_names = as_text(take(self._listing.raw_names, samples))  # 12.jpg.json
        yield _Rule(self._at_home(samples, whole_names), their_keys, is_loose=False)
        own_bare = _without(own, words.SAMPLE_AFFIX)  # img_12.png and mask_12.png
        yield _Rule(self._at_home(samples, own_bare), self._at_home(others, bare), is_loose=True)

        # In a folder for sidecars, any suffix will do, and so will a sample in any folder.
        is_parallel = to_arrow((self._in_sidecar_folder | self._beside_sample_folder)[others])
        no_key = text("/")
        shorter = _without(theirs, words.LAST_WORD)
        for own_stems in (own, _without(own, words.LAST_WORD)):
            for stems in (theirs, bare, shorter):
                keys = pc.if_else(is_parallel, stems, no_key)
                yield _Rule(self._at_home(samples, own_stems), self._at_home(others, keys), is_loose=True)
                yield _Rule(own_stems, keys, is_loose=True)

        # A folder with one sample is all about that sample.
        has_home = to_arrow(self._in_folders([bool(place.home) for place in self._places])[others])
        yield _Rule(take(self._homes, samples), pc.if_else(has_home, take(self._homes, others), no_key), is_loose=True)

    def _owners(self, is_sample: Array) -> Array:
        """For each file, the sample that it belongs to, or NO_OWNER."""
        owners = np.full(len(is_sample), NO_OWNER)
        samples = np.flatnonzero(is_sample)
        others = np.flatnonzero(~is_sample)
        # With so many samples to each, the others are no sidecars, and only the sure rules are worth their time.
        has_few_others = 100 * len(others) < len(samples)
        extensions = self._listing.extension_of[others]
        for rule in self._rules(samples, others) if len(others) else ():
            is_open = owners[others] == NO_OWNER
            if rule.is_loose:  # Once a kind of file pairs up one way, its remaining files are orphans.
                is_open &= ~marked(extensions[~is_open], len(self._listing.extensions))[extensions]
            if not is_open.any() or (rule.is_loose and has_few_others):
                break
            first, rivals = _look_up(rule)
            if not rule.is_loose and (is_torn := is_open & (rivals > 1)).any():
                raise self._two_owners(rule, int(is_torn.argmax()), samples, others)
            is_found = is_open & (rivals == 1)
            owners[others[is_found]] = samples[first[is_found]]
        return owners

    def _two_owners(self, rule: _Rule, place: int, samples: Array, others: Array) -> FoldError:
        rivals = samples[to_numpy(pc.equal(rule.sample_keys, rule.sidecar_keys[place]))]
        sidecar = self._listing.examples(others[place : place + 1])
        return self._unclear(f"{sidecar} could belong to any of {self._listing.examples(rivals)}")

    def _refuse_twins(self, samples: Array) -> None:
        """A few files may share a stem by chance. If most do, each stem is one sample in several files."""
        listing = self._listing
        if np.ptp(listing.extension_of[samples]) == 0:
            return
        keys = self._at_home(samples, take(self._stems, samples))
        first, rivals = _look_up(_Rule(keys, keys, is_loose=False))
        if 2 * np.count_nonzero(rivals > 1) > len(samples):
            example = listing.examples(samples[first == first[rivals.argmax()]])
            raise self._unclear(f"it has {listing.kinds(samples)} that share their stems, such as {example}")

    def _refuse_many_strays(self, samples: Array, sidecars: Array, strays: Array) -> None:
        """Leaving out a kind of file that is nearly as common as the samples would lose the labels, or the data."""
        listing = self._listing
        totals = tally(listing.extension_of[strays], len(listing.extensions))
        totals[listing.extension_of[sidecars]] = 0
        if totals.max() > _FEW_STRAYS and 2 * totals.max() >= len(samples):
            unpaired = strays[listing.extension_of[strays] == totals.argmax()]
            raise self._unclear(
                f"it has {listing.kinds(samples)} ({listing.examples(samples, 2)}), and {listing.kinds(unpaired)} "
                f"that match none of those ({listing.examples(unpaired, 2)})"
            )

    def _unclear(self, found: str) -> FoldError:
        root = printable(str(self._listing.root))
        return FoldError(f"It is unclear which files of {root} are the samples: {found}.\n{_HOW_TO_PAIR}")


def _content(listing: Listing) -> Array:
    """The files that could be samples: media, or else anything but annotations, or else the commonest kind."""
    is_media = listing.has_extension(words.MEDIA)
    if is_media.any():
        return is_media
    totals = tally(listing.extension_of, len(listing.extensions))
    is_other = ~listing.has_extension(words.ANNOTATIONS)
    if 2 * np.count_nonzero(is_other) >= totals.max():
        return is_other
    return np.asarray(listing.extension_of == totals.argmax())


def _lies_beside_samples(folder: Folder, parents: set[Folder]) -> bool:
    is_inside = any(map(words.names_samples, folder))
    return not is_inside and any(folder[:depth] in parents for depth in range(len(folder) + 1))


def _without(stems: pa.Array, affix: str) -> pa.Array:
    return pc.replace_substring_regex(stems, affix, "", max_replacements=1)


def _look_up(rule: _Rule) -> tuple[Array, Array]:
    """For each sidecar, the first sample that has its key, and how many have it."""
    coded = rule.sample_keys.dictionary_encode()
    codes = to_numpy(coded.indices)
    distinct = len(coded.dictionary)
    found = to_numpy(pc.index_in(rule.sidecar_keys, coded.dictionary), -1)
    return np.append(first_rows(codes, distinct), NO_OWNER)[found], np.append(tally(codes, distinct), 0)[found]
