"""Finds the files that could be samples, and those among them that look like masks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder import words
from foldmaker.formats.folder.levels import Place, children_of
from foldmaker.formats.folder.listing import Listing
from foldmaker.util.arrays import Array, bincount, occurs, to_arrow, to_numpy
from foldmaker.values.celltypes import matches

_MOST_PARALLEL = 4  # More folders than this beside images/ are classes.


class MaskEvidence:
    """The signs that a file is a mask and no sample. Each array has a boolean for each file of the listing."""

    def __init__(self, listing: Listing, places: list[Place]) -> None:
        self._listing = listing
        self._places = places
        self._has_affix = matches(listing.stems, rf"(?i){words.MASK_SUFFIX}$|^{words.MASK_PREFIX}")
        self.is_content = _possible_samples(listing)

    def by_reason(self) -> list[Array]:
        """Return the possible masks for each reason: their folder, their name, and lying beside images/."""
        in_folder = self.is_content & self.in_sidecar_folder
        named = self.is_content & ~in_folder & (self._has_affix | self.is_channel)
        return [in_folder, named, self.is_content & ~in_folder & ~named & self.beside_images]

    def in_folders(self, is_meant: Callable[[Place], bool]) -> Array:
        return np.array([is_meant(place) for place in self._places])[self._listing.folder_of]

    def _under(self, is_meant: Callable[[str], bool]) -> Array:
        return self.in_folders(lambda place: any(map(is_meant, place.rest)))

    @cached_property
    def is_channel(self) -> Array:
        """nnU-Net's channels after the first: 7_0001 beside 7_0000, unless such a name has a label of its own."""
        listing, in_images = self._listing, self._under(words.names_images)
        if not in_images.any() or not (is_first := in_images & matches(listing.stems, "_0000$")).any():
            return np.zeros(len(listing), bool)
        cases = pc.replace_substring_regex(listing.stems, r"_\d{4}$", "")
        is_later = in_images & ~is_first & matches(listing.stems, r"_\d{4}$")
        has_first = _is_among(cases, cases, is_first)[is_later]
        if 2 * has_first.sum() <= len(has_first) or _is_among(listing.stems, listing.stems, ~in_images)[is_later].any():
            return np.zeros(len(listing), bool)
        has_masks = _is_among(cases, listing.stems, self.is_content & self.is_no_class)[is_later].any()
        return np.asarray(is_later & (has_masks | matches(listing.paths, "(?:^|/)images(?:Tr|Ts|Val)/")))

    @cached_property
    def in_parallel_folder(self) -> Array:
        return np.asarray(self.in_sidecar_folder | self.beside_images)

    @cached_property
    def is_no_class(self) -> Array:
        return self._under(words.names_sidecars)

    @cached_property
    def in_sidecar_folder(self) -> Array:
        """The files in a folder that is named for sidecars.

        A folder such as with_mask or Ford GT may be a class whose files are numbered as the others are. So its
        name counts only with another sign: a folder of images, a suffix, or a format of its own.
        """
        mentioned = self._under(words.mentions_sidecars)
        if not mentioned.any() or self._under(words.denies_masks).any():
            return self.is_no_class
        if self._under(words.mentions_images).any():
            return mentioned
        listing = self._listing
        usual = occurs(listing.extension_of[self.is_content & ~mentioned], len(listing.extensions))
        is_lossless_mask = self._under(words.is_kind) & ~listing.has_extension(words.JPEGS)
        has_sign = self._has_affix | ~usual[listing.extension_of] | is_lossless_mask
        return np.asarray(self.is_no_class | (mentioned & has_sign))

    @cached_property
    def beside_images(self) -> Array:
        """The files that lie next to a folder such as images/, and not in it."""
        children = children_of(place.rest for place in self._places)
        parents = {
            parent
            for parent, names in children.items()
            if len(names) <= _MOST_PARALLEL and any(map(words.names_images, names))
        }
        is_below = self.in_folders(lambda at: any(at.rest[:depth] in parents for depth in range(len(at.rest) + 1)))
        return is_below & ~self._under(words.names_images)


def _is_among(values: pa.Array, others: pa.Array, selected: Array) -> Array:
    return to_numpy(pc.is_in(values, others.filter(to_arrow(selected))))


def _possible_samples(listing: Listing) -> Array:
    """Mark the files that could be samples: media, or else anything but annotations, or else the commonest kind."""
    is_media = listing.has_extension(words.MEDIA)
    is_array = listing.has_extension(frozenset({".npy"}))
    if is_array.any():  # Ultralytics caches 1.jpg as 1.npy.
        stems = pc.replace_substring_regex(listing.paths, r"\.[^.]*$", "")
        is_media &= ~(is_array & _is_among(stems, stems, listing.has_extension(words.IMAGES)))
    if is_media.any():
        return is_media
    totals = bincount(listing.extension_of, len(listing.extensions))
    is_other = ~listing.has_extension(words.ANNOTATIONS)
    if 2 * np.count_nonzero(is_other) >= totals.max():
        return is_other
    return np.asarray(listing.extension_of == totals.argmax())
