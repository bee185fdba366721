"""JSON Lines, JSON that is an array of records, and COCO."""

from foldmaker.formats.json.framing import holds_one_object
from foldmaker.formats.json.table import JsonTable
from foldmaker.formats.json.writer import JsonWriter as Writer
from foldmaker.options import Reading
from foldmaker.table.table import Table
from foldmaker.util.streams import Input
lazy from foldmaker.formats.json.coco import read_coco

__all__ = ["Writer", "read"]


def read(source: Input, options: Reading) -> Table:
    if holds_one_object(source.file) and (table := read_coco(source, options)) is not None:
        return table
    source.file.seek(0)
    return JsonTable(source, options)
