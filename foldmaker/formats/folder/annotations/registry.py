"""The kinds of annotation. Each is a module with a function `find(contents)`, which gives `Annotations` or None."""

from dataclasses import replace

import numpy as np

from foldmaker.formats.folder.annotations import coco, tables, voc
from foldmaker.formats.folder.annotations.annotations import Annotations, Contents


def find_annotations(contents: Contents) -> tuple[list[Annotations], Contents]:
    """Return the folder's annotations, and its contents with their files no longer among the unmatched."""
    found = []
    for kind in (coco, voc, tables):
        if annotations := kind.find(contents):
            found.append(annotations)
            unmatched = np.setdiff1d(contents.pairing.unmatched, annotations.files)
            contents = contents._replace(pairing=replace(contents.pairing, unmatched=unmatched))
    return found, contents
