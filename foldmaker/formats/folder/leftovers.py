"""The files of a folder that belong to no sample."""

import numpy as np

from foldmaker.formats.folder.annotations.annotations import Contents
from foldmaker.formats.folder.yolo_config import Config, is_config
from foldmaker.util.arrays import take
from foldmaker.util.messages import count
from foldmaker.values.celltypes import matches


def note_unmatched(contents: Contents, config: Config | None) -> None:
    listing, files = contents.listing, contents.pairing.unmatched
    if not contents.to_split:  # They are read, as the lists of the sides.
        files = files[~matches(take(listing.paths, files), r"(?i)^(?:train|val|valid|test)\w*\.txt$")]
    if config:
        files = files[~is_config(listing, files)]
    is_orphan = np.isin(listing.extension_of[files], listing.extension_of[contents.pairing.sidecars])
    is_orphan &= ~matches(take(listing.stems, files), "(?i)^(?:readme|licen[cs]e)")
    if len(orphans := files[is_orphan]):
        examples = listing.examples(orphans, 5)
        contents.log.notes.append(f"Left out {count(len(orphans), 'orphan')}, whose sample is missing: {examples}.")
    if len(others := files[~is_orphan]):
        examples = listing.examples(others, 5)
        contents.log.notes.append(f"Left out {count(len(others), 'file')} that no one sample owns: {examples}.")
