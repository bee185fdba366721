"""Pascal VOC: an .xml sidecar for each image, with an <object> for each box."""

from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from itertools import chain
lazy from xml.etree import ElementTree

import numpy as np

from foldmaker.formats.boxes import class_lists
from foldmaker.formats.folder.annotations.annotations import Annotations, Contents
from foldmaker.formats.folder.listing import Listing
from foldmaker.table.sample_files import in_steps, read_spans
from foldmaker.util.arrays import Array, occurs, texts
from foldmaker.util.messages import FoldError, count, flag, printable


def find(contents: Contents) -> Annotations | None:
    """Read the boxes only if `classes` is to be balanced, so that no other run pays for them or fails on them."""
    listing, pairing = contents.listing, contents.pairing
    is_xml = listing.has_extension(frozenset({".xml"}))[pairing.sidecars]
    files, rows = pairing.sidecars[is_xml], pairing.owners[is_xml]
    if not len(files):
        return None
    if not any(fnmatch("classes", pattern.strip().casefold()) for pattern in contents.options.label_columns):
        with suppress(FoldError):
            _read_some(listing, files, slice(1))
            contents.log.guesses.append(f"To balance the Pascal VOC boxes, pass {flag('labels', 'classes')}.")
        return None
    by_file = list(chain.from_iterable(in_steps(partial(_read_some, listing, files), len(files), "Reading labels")))
    names = texts(chain.from_iterable(by_file))
    classes = class_lists(np.repeat(rows, list(map(len, by_file))), names, len(pairing.samples))
    contents.log.guesses.append(f"Read {count(len(names), 'Pascal VOC box')}.")
    return Annotations(files[:0], occurs(rows, len(pairing.samples)), {"classes": classes}, "classes")


def _read_some(listing: Listing, files: Array, some: slice) -> list[list[str]]:
    sizes = listing.sizes[files[some]]
    names = []
    for file, data in zip(files[some], read_spans(listing.full_paths(files[some]), 0 * sizes, sizes), strict=True):
        try:
            names.append(_object_names(data))
        except (ElementTree.ParseError, ValueError, LookupError) as error:  # The last two also tell of an encoding.
            raise FoldError(
                f"{listing.shown(file)} cannot be read as Pascal VOC: {printable(str(error))}.\n"
                f"Mend or remove the file, or leave out {flag('labels', 'classes')}."
            ) from None
    return names


def _object_names(data: bytes) -> list[str]:
    """Return the class of each object. An object's parts, such as a person's hands, are no objects."""
    # Entities can expand without bound, and no labelling tool declares any. UTF-16 has zeros between the letters.
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise ValueError("it declares entities, which are not expanded")
    root = ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    if (tag := root.tag.rpartition("}")[2]).lower() != "annotation":
        raise ValueError(f"its outermost element is <{tag[:60]}>, and not <annotation>")
    names = [found.findtext("{*}name", "").strip() for found in root.iterfind("{*}object")]
    if not all(names):
        raise ValueError(f"its object {names.index('') + 1} has no <name>")
    return names
