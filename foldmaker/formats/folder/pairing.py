"""Tells the samples of a folder from their sidecars, which are labels and masks, and finds each sidecar's sample."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import role_of
from foldmaker.formats.folder import words
from foldmaker.formats.folder.levels import Place
from foldmaker.formats.folder.listing import Listing, as_text
from foldmaker.formats.folder.masks import MaskEvidence
from foldmaker.util.arrays import Array, bincount, combine, first_rows, nullify, occurs, take, text, to_arrow, to_numpy
from foldmaker.util.messages import FoldError, printable

NO_OWNER = -1
_FEW_UNMATCHED = 3  # So few files of one kind are a README and its like, however small the data set.
_RARE = 100  # With this many samples to each other file, those are no sidecars.
_MANY_PICTURES = 10  # Beside images/, other pictures are samples if there is one for this many.
_HOW_TO_PAIR = (
    "Give each label or mask the stem of its sample, in a folder called labels or masks, or with a suffix such as "
    "_mask. Or name the subfolder that holds only the samples."
)


@dataclass(frozen=True)
class Pairing:
    samples: Array  # positions in the listing, in ascending order
    sidecars: Array  # likewise
    owners: Array  # for each sidecar, its sample's place in `samples`
    unmatched: Array  # the files that belong to no sample
    is_label: Array  # for each file of the listing, what it would be as a sidecar
    is_mask: Array

    def filter(self, selected: Array) -> Pairing:
        """Return the pairing of only the selected samples."""
        remains = selected[self.owners]
        owners = (np.cumsum(selected) - 1)[self.owners[remains]]
        return replace(self, samples=self.samples[selected], sidecars=self.sidecars[remains], owners=owners)


class _Rule(NamedTuple):
    """A sidecar belongs to the sample that has its key."""

    sample_keys: pa.Array
    sidecar_keys: pa.Array
    is_loose: bool  # A loose rule could match by chance.


class Pairer:
    def __init__(self, listing: Listing, places: list[Place]) -> None:
        self._listing = listing
        self._places = places
        self._evidence = MaskEvidence(listing, places)

    def pairing(self) -> Pairing:
        candidates = self._evidence.by_reason()
        is_content = self._evidence.is_content
        is_sample = is_content & ~np.logical_or.reduce(candidates)
        if not is_sample.any():
            is_sample = is_content
        owners = self._owners(is_sample)
        # Files that look like masks are samples after all if they do not pair up, as in a class called mask.
        cleared = [group & ~is_sample for group in candidates if self._are_samples(group, is_sample, owners)]
        if cleared:
            is_sample = is_sample | (np.logical_or.reduce(cleared) & (owners == NO_OWNER))
            owners = self._owners(is_sample)
        samples = np.flatnonzero(is_sample)
        sidecars = np.flatnonzero(owners != NO_OWNER)
        unmatched = np.flatnonzero(~is_sample & (owners == NO_OWNER))
        self._refuse_shared_stems(samples)
        self._refuse_many_unmatched(samples, sidecars, unmatched)
        is_mask = is_content & ~self._evidence.is_channel
        places = np.searchsorted(samples, owners[sidecars])
        return Pairing(samples, sidecars, places, unmatched, is_label=~is_content, is_mask=is_mask)

    def _are_samples(self, group: Array, is_sample: Array, owners: Array) -> bool:
        """Return whether a group of files that look like masks are samples, since too few of them pair up."""
        candidates = np.count_nonzero(group & ~is_sample)
        paired = np.count_nonzero(group & (owners != NO_OWNER))
        samples = np.count_nonzero(is_sample)
        if 2 * paired >= min(candidates, samples) or self._evidence.is_no_class[group].all():
            return False
        if not self._evidence.beside_images[group].all():
            return True
        # Beside images/, mask/ is never a class, and a few other pictures are illustrations.
        return bool(not self._evidence.in_sidecar_folder[group].any() and _MANY_PICTURES * candidates > samples)

    @cached_property
    def _stems(self) -> pa.Array:
        """The stems in Unicode NFD, since macOS stores accents apart from their letters and other systems do not."""
        return pc.utf8_normalize(self._listing.stems, "NFD")

    def _numbered(self, key: Callable[[Place], Hashable]) -> Array:
        """Return a number for each file, which it shares with those whose folders have the same key."""
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(key(at), len(numbers)) for at in self._places])[self._listing.folder_of]

    @cached_property
    def _homes(self) -> Array:
        return self._numbered(lambda place: (_side_key(place), place.home))

    def _rules(self, samples: Array, others: Array) -> Iterator[_Rule]:
        """Yield the rules from the surest to the loosest, so that each is computed only if it is needed."""

        def within(areas: Array, own: pa.Array, theirs: pa.Array, is_loose: bool) -> _Rule:
            return _Rule(_keys(areas[samples], own), _keys(areas[others], theirs), is_loose)

        own = take(self._stems, samples)
        theirs = take(self._stems, others)
        yield within(self._homes, own, theirs, is_loose=False)
        bare = _replaced(theirs, words.MASK_AFFIX)  # 12_mask.png
        yield within(self._homes, own, bare, is_loose=False)
        whole_names = as_text(take(self._listing.raw_names, samples))  # 12.jpg.json
        yield within(self._homes, whole_names, theirs, is_loose=False)
        yield within(self._homes, own, _replaced(theirs, words.CHANNEL, "_0000"), is_loose=False)
        yield within(self._homes, _replaced(own, words.SAMPLE_AFFIX), bare, is_loose=True)  # img_12.png, mask_12.png

        # For a text, or a file in a parallel folder, any suffix will do, and so will a sample ever further away.
        evidence = self._evidence
        is_parallel = (evidence.in_sidecar_folder | evidence.beside_images | ~evidence.is_content)[others]
        shorter = _replaced(theirs, words.LAST_WORD)
        their_forms = [theirs, bare, shorter, _replaced(shorter, words.LAST_WORD)]
        on_any_side = self._numbered(lambda place: place.home)
        anywhere = self._numbered(lambda place: place.split)
        for area in (self._homes, self._numbered(_side_key), on_any_side, anywhere):
            for own_form, their_form in product([own, _replaced(own, words.LAST_WORD)], their_forms):
                yield within(area, own_form, nullify(their_form, ~is_parallel), is_loose=True)

        # A folder with one sample is all about that sample.
        has_home = evidence.in_folders(lambda place: bool(place.home))[others]
        yield _Rule(to_arrow(self._homes[samples]), to_arrow(self._homes[others], has_home), is_loose=True)

    def _kinds(self, files: Array) -> Array:
        """Return a code for each file's kind: its extension, and which folder beside images/ it is in."""
        tops = np.where(self._evidence.beside_images, self._numbered(lambda place: place.rest[:1]) + 1, 0)
        tops[self._evidence.is_channel] = -1
        return combine(self._listing.extension_of[files], tops[files])

    def _owners(self, is_sample: Array) -> Array:
        """Return the sample that each file belongs to, or NO_OWNER."""
        owners = np.full(len(is_sample), NO_OWNER)
        samples = np.flatnonzero(is_sample)
        others = np.flatnonzero(~is_sample)
        if not len(others):
            return owners
        has_few_others = _RARE * len(others) < len(samples)  # Then only the sure rules are worth their time.
        kinds = self._kinds(others)
        for rule in self._rules(samples, others):
            is_unpaired = owners[others] == NO_OWNER
            if rule.is_loose:  # Once a kind of file pairs up by one rule, its remaining files are orphans.
                is_unpaired &= ~occurs(kinds[~is_unpaired], int(kinds.max()) + 1)[kinds]
            if not is_unpaired.any() or (rule.is_loose and has_few_others):
                break
            first, match_counts = _look_up(rule)
            if not rule.is_loose and (is_ambiguous := is_unpaired & (match_counts > 1)).any():
                place = int(is_ambiguous.argmax())
                sidecar = self._listing.examples(others[place : place + 1])
                matching = samples[to_numpy(pc.equal(rule.sample_keys, rule.sidecar_keys[place]))]
                raise self._unclear(f"{sidecar} could belong to any of {self._listing.examples(matching)}")
            is_found = is_unpaired & (match_counts == 1)
            owners[others[is_found]] = samples[first[is_found]]
        return owners

    def _refuse_shared_stems(self, samples: Array) -> None:
        """Raise if most samples share a stem with another, since each stem is then one sample in several files."""
        listing = self._listing
        if np.ptp(listing.extension_of[samples]) == 0:
            return
        keys = _keys(self._homes[samples], take(self._stems, samples))
        first, match_counts = _look_up(_Rule(keys, keys, is_loose=False))
        if 2 * np.count_nonzero(match_counts > 1) > len(samples):
            example = listing.examples(samples[first == first[match_counts.argmax()]])
            raise self._unclear(f"it has {listing.kinds(samples)} that share their stems, such as {example}")

    def _refuse_many_unmatched(self, samples: Array, sidecars: Array, unmatched: Array) -> None:
        """Raise if an unmatched kind of file is nearly as common as the samples. It may be the labels, or the data."""
        listing = self._listing
        totals = bincount(listing.extension_of[unmatched], len(listing.extensions))
        totals[listing.extension_of[sidecars]] = 0
        if totals.max() > _FEW_UNMATCHED and 2 * totals.max() >= len(samples):
            unpaired = unmatched[listing.extension_of[unmatched] == totals.argmax()]
            raise self._unclear(
                f"it has {listing.kinds(samples)} ({listing.examples(samples, 2)}), and {listing.kinds(unpaired)} "
                f"that match none of those ({listing.examples(unpaired, 2)})"
            )

    def _unclear(self, found: str) -> FoldError:
        root = printable(str(self._listing.root))
        return FoldError(f"It is unclear which files of {root} are the samples: {found}.\n{_HOW_TO_PAIR}")


def _side_key(place: Place) -> tuple[str, str]:
    """Return a key for a place's side, by which images/val goes with labels/valid."""
    return place.split, role_of(place.side) or place.side.lower()


def _keys(areas: Array, stems: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(to_arrow(areas).cast(pa.string()), stems, text("/"))


def _replaced(stems: pa.Array, affix: str, new: str = "") -> pa.Array:
    return pc.replace_substring_regex(stems, affix, new, max_replacements=1)


def _look_up(rule: _Rule) -> tuple[Array, Array]:
    """Return for each sidecar the first sample that has its key, and how many have it."""
    coded = rule.sample_keys.dictionary_encode()
    codes = to_numpy(coded.indices)
    distinct = len(coded.dictionary)
    found = to_numpy(pc.index_in(rule.sidecar_keys, coded.dictionary), -1)
    return np.append(first_rows(codes, distinct), NO_OWNER)[found], np.append(bincount(codes, distinct), 0)[found]
