"""Finds the files that could be samples, and those among them that look like masks."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from foldmaker.formats.folder import words
from foldmaker.formats.folder.levels import Place, children_of
from foldmaker.formats.folder.listing import Listing
from foldmaker.util.arrays import Array, bincount, occurs
from foldmaker.values.celltypes import matches

_MOST_PARALLEL = 4  # More folders than this beside images/ are classes.


class MaskEvidence:
    """The signs that a file is a mask and no sample. Each array has a boolean for each file of the listing."""

    def __init__(self, listing: Listing, places: list[Place]) -> None:
        self._listing = listing
        self._places = places
        self._has_affix = matches(listing.stems, words.MASK_AFFIX)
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
        if not self._under(words.names_images).any():
            return np.zeros(len(self._listing), bool)
        return matches(self._listing.paths, words.CHANNEL_PATH)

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


def _possible_samples(listing: Listing) -> Array:
    """Mark the files that could be samples: media, or else anything but annotations, or else the commonest kind."""
    is_media = listing.has_extension(words.MEDIA)
    if is_media.any():
        return is_media
    totals = bincount(listing.extension_of, len(listing.extensions))
    is_other = ~listing.has_extension(words.ANNOTATIONS)
    if 2 * np.count_nonzero(is_other) >= totals.max():
        return is_other
    return np.asarray(listing.extension_of == totals.argmax())
