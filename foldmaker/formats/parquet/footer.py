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
TAIL_BYTES = _SIZE_BYTES + len(MAGIC)

# The fields that hold offsets, by their numbers in parquet.thrift.
_COLUMN_METADATA = {9: True, 10: True, 11: True}  # the offsets of the data, index and dictionary pages
_COLUMN_CHUNK = {2: True, 3: _COLUMN_METADATA}  # file_offset, meta_data
_ROW_GROUP = {1: _COLUMN_CHUNK, 5: True}  # columns, file_offset
_FILE_METADATA = {4: _ROW_GROUP}  # row_groups


def size_in(tail: bytes) -> int:
    return int.from_bytes(tail[:_SIZE_BYTES], "little")


def closed(footer: bytes) -> bytes:
    """The footer, and the tail that ends the file."""
    return footer + len(footer).to_bytes(_SIZE_BYTES, "little") + MAGIC


class Piece:
    """The pages and the footer of a whole Parquet file."""

    def __init__(self, file: pa.Buffer) -> None:
        footer_end = len(file) - TAIL_BYTES
        footer_start = footer_end - size_in(file[footer_end:].to_pybytes())
        self.pages = file[len(MAGIC) : footer_start]
        self._footer = file[footer_start:footer_end].to_pybytes()

    def shifted_footer(self, shift: int) -> bytes:
        """The footer as it would be if the pages lay `shift` bytes further on."""
        return thrift.shifted(self._footer, _FILE_METADATA, shift) if shift else self._footer

    def metadata(self, shift: int) -> pq.FileMetaData:
        return pq.read_metadata(pa.BufferReader(MAGIC + closed(self.shifted_footer(shift))))


def ending(metadata: pq.FileMetaData) -> pa.Buffer:
    """The bytes that follow the pages."""
    stream = pa.BufferOutputStream()
    metadata.write_metadata_file(stream)
    return stream.getvalue()[len(MAGIC) :]
