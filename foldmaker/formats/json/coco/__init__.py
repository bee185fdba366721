"""COCO: one JSON object with a list of images, a list of their annotations, and any other keys."""

import io

from foldmaker.formats.json.coco.reading import read_document
from foldmaker.formats.json.coco.table import CocoTable
from foldmaker.formats.json.coco.writer import CocoWriter
from foldmaker.options import Reading
from foldmaker.util import memory
from foldmaker.util.streams import Input, to_utf8

_COPIES = 2  # A file is held whole, and what is parsed of it takes up to as much again.


def read_coco(source: Input, options: Reading) -> CocoTable | None:
    """Open a file that holds one JSON object. Return None if that is not COCO."""
    file = source.file
    memory.require(_COPIES * file.seek(0, io.SEEK_END), f"Reading {source.name}")
    file.seek(0)
    if options.encoding:
        file, _ = to_utf8(file, options.encoding, source.name, source.stack)
    document = read_document(file.read(), source.name)
    return None if document is None else CocoTable(document, CocoWriter)
