"""CSV, TSV and any other text whose records are cells between separators."""

from foldmaker.formats.csv.table import CsvTable as read
from foldmaker.formats.csv.writer import CsvWriter as Writer

__all__ = ["Writer", "read"]
