"""Joins Parquet files into one without decoding them.

pyarrow encodes a file on one thread. To use more, each row group is written as a file of its own. Joining
those means moving the byte offsets in their footers, which pyarrow cannot do.

A file is the magic bytes, the pages, the footer, the footer's size and the magic bytes again.
"""

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats.parquet import thrift

MAGIC = b"PAR1"
_SIZE_BYTES = 4
TRAILER_BYTES = _SIZE_BYTES + len(MAGIC)

# The fields that hold offsets, by their numbers in parquet.thrift.
_COLUMN_METADATA = {9: True, 10: True, 11: True}  # the offsets of the data, index and dictionary pages
_COLUMN_CHUNK = {2: True, 3: _COLUMN_METADATA}  # file_offset, meta_data
_ROW_GROUP = {1: _COLUMN_CHUNK, 5: True}  # columns, file_offset
_FILE_METADATA = {4: _ROW_GROUP}  # row_groups

# The numbers of more fields. In FileMetaData:
SCHEMA, ROWS, ROW_GROUPS, KEY_VALUES, COLUMN_ORDERS = 2, 3, 4, 5, 7
# In RowGroup:
CHUNKS, _BYTES, _COMPRESSED_BYTES = 1, 2, 6


def parse(footer: bytes) -> thrift.Struct:
    """Parse a footer, with its lists expanded as far as adding columns needs."""
    return thrift.parse(footer, {SCHEMA: None, ROW_GROUPS: {CHUNKS: None}, COLUMN_ORDERS: None})


def add_chunks(whole: thrift.Struct, added: thrift.Struct) -> None:
    """Give each row group of one footer the column chunks of another's as well."""
    for group, own in zip(whole[ROW_GROUPS], added[ROW_GROUPS], strict=True):
        group[CHUNKS] += own[CHUNKS]
        for size in group.keys() & {_BYTES, _COMPRESSED_BYTES}:
            group[size] = group[size].plus(own[size].number)


def footer_size(trailer: bytes) -> int:
    return int.from_bytes(trailer[:_SIZE_BYTES], "little")


def with_trailer(footer: bytes) -> bytes:
    """Return the footer followed by its size and the magic bytes, which end the file."""
    return footer + len(footer).to_bytes(_SIZE_BYTES, "little") + MAGIC


class EncodedFile:
    """The pages and the footer of a Parquet file in memory."""

    def __init__(self, file: pa.Buffer) -> None:
        footer_end = len(file) - TRAILER_BYTES
        footer_start = footer_end - footer_size(file[footer_end:].to_pybytes())
        self.pages = file[len(MAGIC) : footer_start]
        self._footer = file[footer_start:footer_end].to_pybytes()

    def shifted_footer(self, shift: int) -> bytes:
        """Return the footer as it would be if the pages lay `shift` bytes further on."""
        return thrift.shifted(self._footer, _FILE_METADATA, shift) if shift else self._footer

    def metadata(self, shift: int) -> pq.FileMetaData:
        return pq.read_metadata(pa.BufferReader(MAGIC + with_trailer(self.shifted_footer(shift))))


class JoinedRowGroups:
    """The footer of a file in which each added file is a row group. It starts as that of a file without rows."""

    def __init__(self, empty: EncodedFile) -> None:
        self._metadata = empty.metadata(shift=0)

    def add(self, file: EncodedFile, shift: int) -> None:
        self._metadata.append_row_groups(file.metadata(shift))

    def finish(self) -> pa.Buffer:
        stream = pa.BufferOutputStream()
        self._metadata.write_metadata_file(stream)
        return stream.getvalue()[len(MAGIC) :]


class JoinedColumns:
    """The footer of a file in which each added file is some columns of the only row group."""

    def __init__(self, empty: EncodedFile) -> None:
        self._whole = thrift.parse(empty.shifted_footer(0), {ROW_GROUPS: None})

    def add(self, file: EncodedFile, shift: int) -> None:
        added = parse(file.shifted_footer(shift))
        if self._whole[ROW_GROUPS]:
            add_chunks(self._whole, added)
        else:
            self._whole[ROW_GROUPS] = added[ROW_GROUPS]
            self._whole[ROWS] = added[ROWS]

    def finish(self) -> bytes:
        return with_trailer(thrift.serialize(self._whole))
