"""Readies a folder to be split: finds the samples that would spoil new sides."""

import re
from collections.abc import Collection

import numpy as np

from foldmaker.formats.folder.annotations.annotations import Annotations, Contents
from foldmaker.formats.folder.levels import Folder, Place, shared_depth, side_role
from foldmaker.formats.folder.listing import Listing
from foldmaker.formats.folder.pairing import Pairing
from foldmaker.formats.folder.words import mentions_sidecars
from foldmaker.util.arrays import Array, bincount, occurs
from foldmaker.util.messages import FoldError, count, printable, quoted

_NO_CLASS = re.compile(r"(?i)unknown|unlabell?ed")  # ImageFolder wants a folder even for an unlabelled test set.
_MIN_RATIO = 5  # Files above the subfolders are left out if the others outnumber them this many times.


def refuse_several_splits(listing: Listing, places: list[Place]) -> None:
    if splits := sorted({place.split for place in places} - {""}):
        raise FoldError(
            f"{printable(str(listing.root))} holds {count(len(splits), 'split')} of the same files, so each sample is "
            "there several times.\nName the folder that they were made from, or one of them, such as "
            f"{printable(str(listing.root / splits[0]))}."
        )


def usable_samples(contents: Contents, annotations: list[Annotations], own_sides: Collection[str]) -> Pairing:
    """Drop the sides and the samples that have no labels, and a few files that lie above the subfolders."""
    listing, places, pairing, options, _, log = contents
    is_described = np.logical_or.reduce([np.zeros(len(pairing.samples), bool), *(one.described for one in annotations)])
    is_usable = _in_labelled_sides(contents, is_described, own_sides)
    is_needed = np.zeros_like(is_usable)
    for found in annotations:
        is_needed |= found.needed_by & (found.described.any() and not options.folders_are_classes)
    is_bare = is_usable & is_needed & ~is_described & ~pairing.has_label
    if len(bare := pairing.samples[is_bare]):
        log.notes.append(f"Left out {count(len(bare), 'sample')} without a label: {listing.examples(bare)}.")
    pairing = pairing.filter(is_usable & ~is_bare)
    paths = [place.rest if pairing.is_stated else place.home for place in places]
    is_above = _above_subfolders(paths, listing.folder_of[pairing.samples])
    if len(above := pairing.samples[is_above]):
        log.notes.append(f"Left out {count(len(above), 'file')} above the subfolders: {listing.examples(above)}.")
    return pairing.filter(~is_above)


def _in_labelled_sides(contents: Contents, is_described: Array, own_sides: Collection[str]) -> Array:
    """Mark the samples whose side has labels. A competition's test set would pass for background, or for a class."""
    listing, places, pairing, _, _, log = contents
    folders = listing.folder_of[pairing.samples]
    names, side_of_folder = np.unique([place.side for place in places], return_inverse=True)
    sides = side_of_folder[folders]
    is_labelled = pairing.has_label
    # A test set may have some sidecars, such as each camera's calibration, and yet lack those that are called labels.
    if named := [links.samples for links in pairing.links if mentions_sidecars(links.template.text)]:
        is_test = np.array([side_role(name) == "test" for name in names])[sides]
        is_labelled &= ~is_test | np.isin(pairing.samples, np.concatenate(named))
    # Sidecars are the labels if most samples of some side have one. Otherwise the folders are.
    if not (2 * bincount(sides[is_labelled], len(names)) > bincount(sides, len(names))).any():
        shared = shared_depth(_used([place.home for place in places], folders))
        is_labelled = np.array([not all(map(_NO_CLASS.fullmatch, place.home[shared:])) for place in places])[folders]
    is_labelled |= is_described
    # To find anomalies, one trains on flawless samples, which have no masks. Our own sides may have none by chance.
    is_exempt = [not name or side_role(name) == "train" or name in own_sides for name in names]
    is_usable = occurs(sides[is_labelled], len(names)) | is_exempt
    if not is_labelled.any() or is_usable[sides].all():
        return np.ones(len(folders), bool)
    dropped = sides[~is_usable[sides]]
    log.notes.append(
        f"Left out the {count(len(dropped), 'sample')} of {quoted(names[np.unique(dropped)].tolist())}, where none has "
        "a label, a mask or a class folder."
    )
    return np.asarray(is_usable[sides])


def _used(paths: list[Folder], folders: Array) -> list[Folder]:
    return sorted({paths[folder] for folder in np.flatnonzero(occurs(folders, len(paths)))})


def _above_subfolders(paths: list[Folder], folders: Array) -> Array:
    """Mark a few files that lie above several folders of samples, as a preview does. They have no class."""
    homes = _used(paths, folders)
    top, *others = homes
    is_on_top = np.array([path == top for path in paths])[folders]
    is_above_all = len(others) > 1 and shared_depth(homes) == len(top)
    return is_on_top & (is_above_all and (_MIN_RATIO + 1) * np.count_nonzero(is_on_top) <= len(folders))
