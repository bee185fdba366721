"""Says what the files of a folder were taken for, and names those that were left out."""

from __future__ import annotations

import numpy as np

from foldmaker.formats.folder.listing import Listing
from foldmaker.formats.folder.pairing import Pairing
from foldmaker.formats.folder.yolo_config import is_config
from foldmaker.util.arrays import marked, take
from foldmaker.util.messages import Log, count
from foldmaker.values.celltypes import matches


def describe(listing: Listing, pairing: Pairing, is_yolo: bool, to_split: bool, log: Log) -> None:
    samples = pairing.samples
    followers = f", with {listing.kinds(pairing.sidecars)} as their sidecars" if len(pairing.sidecars) else ""
    log.guesses.insert(0, f"Took {listing.kinds(samples)} as the samples{followers}.")
    bare = samples[~marked(pairing.owners, len(samples))]
    if len(pairing.sidecars) and len(bare):
        reading = "Took as background" if is_yolo else "Found no sidecar for"
        log.guesses.append(f"{reading} {count(len(bare), 'sample')}: {listing.examples(bare)}.")
    if len(empty := samples[listing.sizes[samples] == 0]):
        log.notes.append(f"Found {count(len(empty), 'empty sample')}: {listing.examples(empty)}.")
    _note_strays(listing, pairing, is_yolo, to_split, log)


def _note_strays(listing: Listing, pairing: Pairing, is_yolo: bool, to_split: bool, log: Log) -> None:
    strays = pairing.strays
    if not to_split:  # They are read, as the lists of the sides.
        strays = strays[~matches(take(listing.paths, strays), r"(?i)^(?:train|val|valid|test)\w*\.txt$")]
    if is_yolo:
        strays = strays[~is_config(listing, strays)]
    is_orphan = np.isin(listing.extension_of[strays], listing.extension_of[pairing.sidecars])
    is_orphan &= ~matches(take(listing.stems, strays), "(?i)^(?:readme|licen[cs]e)")
    if len(orphans := strays[is_orphan]):
        log.notes.append(
            f"Left out {count(len(orphans), 'orphan')}, whose sample is missing: {listing.examples(orphans, 5)}."
        )
    if len(others := strays[~is_orphan]):
        log.notes.append(
            f"Left out {count(len(others), 'file')} that no one sample owns: {listing.examples(others, 5)}."
        )
