"""The files of a folder that belong to no sample."""

import numpy as np

from foldmaker.formats.folder.annotations.annotations import Contents
from foldmaker.formats.folder.annotations.yolo_config import Config, is_config
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import count
from foldmaker.values.celltypes import matches

ABOUT_THE_SET = "(?i)^(?:readme|licen[cs]e|copying|citation)"


class Leftovers:
    """Names such files in the log. `files` are those that are neither orphaned sidecars nor YOLO's class names."""

    def __init__(self, contents: Contents, config: Config | None) -> None:
        listing, log = contents.listing, contents.log
        self._listing = listing
        self._log = log
        self.to_split = contents.to_split
        files, sidecars = contents.pairing.unmatched, contents.pairing.sidecars
        is_list = matches(take(listing.paths, files), r"(?i)^(?:train|val|valid|test)\w*\.txt$")
        self._side_lists = files[is_list & (not contents.to_split)]  # They are read, and so not left out.
        if config:
            files = files[~is_config(listing, files)]
        depths = np.array([len(place.rest) for place in contents.places])[listing.folder_of]
        is_orphan = np.isin(listing.extension_of[files], listing.extension_of[sidecars])
        is_orphan &= (depths[files] >= depths[sidecars].min(initial=depths.max())) & ~is_config(listing, files)
        is_orphan &= ~matches(take(listing.stems, files), ABOUT_THE_SET) & ~np.isin(files, self._side_lists)
        if len(orphans := files[is_orphan]):
            examples = listing.examples(orphans, 5)
            log.notes.append(f"Left out {count(len(orphans), 'orphan')}, whose sample is missing: {examples}.")
        self.files = files[~is_orphan]
        self._note = ""
        self.note_all_but(files[:0])

    def note_all_but(self, kept: Array) -> None:
        """Say which files are left out, in place of what was said before it was known that a tree keeps some."""
        if self._note in self._log.notes:
            self._log.notes.remove(self._note)
        if len(files := np.setdiff1d(self.files, np.append(kept, self._side_lists))):
            examples = self._listing.examples(files, 5)
            self._note = f"Left out {count(len(files), 'file')} that no one sample owns: {examples}."
            self._log.notes.append(self._note)
