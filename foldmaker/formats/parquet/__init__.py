"""Parquet files, and directories of them."""

from foldmaker.formats.parquet.table import read
from foldmaker.formats.parquet.writer import ParquetWriter as Writer

__all__ = ["Writer", "read"]
