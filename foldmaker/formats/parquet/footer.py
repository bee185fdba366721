"""Joins Parquet files into one without decoding them.

pyarrow encodes a file on one thread. To use more, each row group is written as a file of its own. Joining
those means moving the byte offsets in their footers, which pyarrow cannot do.

A file is the magic bytes, the pages, the footer, the footer's size and the magic bytes again.
"""

from __future__ import annotations

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats.parquet import thrift

MAGIC = b"PAR1"
_SIZE_BYTES = 4

# The fields that hold offsets, by their numbers in parquet.thrift.
_COLUMN_METADATA = {9: True, 10: True, 11: True}  # the offsets of the data, index and dictionary pages
_COLUMN_CHUNK = {2: True, 3: _COLUMN_METADATA}  # file_offset, meta_data
_ROW_GROUP = {1: _COLUMN_CHUNK, 5: True}  # columns, file_offset
_FILE_METADATA = {4: _ROW_GROUP}  # row_groups


class Piece:
    """The pages and the footer of a whole Parquet file."""

    def __init__(self, file: pa.Buffer) -> None:
        size_end = len(file) - len(MAGIC)
        footer_end = size_end - _SIZE_BYTES
        footer_size = int.from_bytes(file[footer_end:size_end].to_pybytes(), "little")
        footer_start = footer_end - footer_size
        self.pages = file[len(MAGIC) : footer_start]
        self.footer = file[footer_start:footer_end].to_pybytes()

    def metadata(self, shift: int) -> pq.FileMetaData:
        """The footer as it would be if the pages lay `shift` bytes further on."""
        footer = self.footer
        if shift:
            footer = thrift.shifted(footer, _FILE_METADATA, shift)
        size = len(footer).to_bytes(_SIZE_BYTES, "little")
        return pq.read_metadata(pa.BufferReader(MAGIC + footer + size + MAGIC))


def ending(metadata: pq.FileMetaData) -> pa.Buffer:
    """The bytes that follow the pages."""
    stream = pa.BufferOutputStream()
    metadata.write_metadata_file(stream)
    return stream.getvalue()[len(MAGIC) :]
