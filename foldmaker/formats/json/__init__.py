"""JSON Lines, and JSON that is an array of records."""

from foldmaker.formats.json.table import JsonTable as read
from foldmaker.formats.json.writer import JsonWriter as Writer

__all__ = ["Writer", "read"]
