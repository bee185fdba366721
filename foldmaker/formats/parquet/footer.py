"""Joins Parquet files into one without decoding them.

pyarrow encodes a file on one thread. To use more, each row group is written as a file of its own. Joining
those means moving the byte offsets in their footers, which pyarrow cannot do. A footer is a Thrift struct in
the compact protocol; the field numbers are those of parquet.thrift.
"""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

MAGIC = b"PAR1"
_BYTE, _I16, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = 3, 4, 6, 7, 8, 9, 12
# row_groups: {columns: {file_offset, meta_data: {data, index and dictionary page offsets}}, file_offset}
_OFFSETS = {4: {1: {2: True, 3: {9: True, 10: True, 11: True}}, 5: True}}


class Piece:
    """The pages and the footer of a whole Parquet file."""

    def __init__(self, file: pa.Buffer) -> None:
        size = int.from_bytes(file[-8:-4].to_pybytes(), "little")
        self.pages, self.footer = file[len(MAGIC) : -8 - size], file[-8 - size : -8].to_pybytes()

    def metadata(self, shift: int) -> pq.FileMetaData:
        """The footer as it would be if the pages lay `shift` bytes further on."""
        footer, places, parts, done = self.footer, list[int](), [], 0
        if shift:
            _struct(footer, 0, _OFFSETS, places)
        for place in places:
            value, stop = _varint(footer, place)
            if value:  # 0 means "not set". Integers are zigzag-encoded, which doubles a positive one.
                parts += [footer[done:place], _as_varint(value + 2 * shift)]
                done = stop
        footer = b"".join([*parts, footer[done:]])
        reader = pq.ParquetReader()  # read_metadata would also list every column's path, in Python
        reader.open(pa.BufferReader(MAGIC + footer + len(footer).to_bytes(4, "little") + MAGIC))
        return reader.metadata


def ending(metadata: pq.FileMetaData) -> pa.Buffer:
    """The bytes that follow the pages."""
    stream = pa.BufferOutputStream()
    metadata.write_metadata_file(stream)
    return stream.getvalue()[len(MAGIC) :]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = bits = 0
    while data[at] > 127:
        value, bits, at = value | (data[at] & 127) << bits, bits + 7, at + 1
    return value | data[at] << bits, at + 1


def _as_varint(value: int) -> bytearray:
    data = bytearray()
    while value > 127:
        data.append(value & 127 | 128)
        value >>= 7
    data.append(value)
    return data


def _struct(data: bytes, at: int, wanted: Any, places: list[int]) -> int:
    """Pass over a struct, noting where the `wanted` fields stand. Returns its end."""
    field = 0
    while header := data[at]:
        field, kind, at = field + (header >> 4), header & 15, at + 1
        if header < 16:
            field, at = _varint(data, at)
            field >>= 1
        inner = wanted and wanted.get(field)
        if inner is True:
            places.append(at)
        if kind >= _BYTE:  # a boolean's value is in its header
            at = _value(data, at, kind, inner, places)
    return at + 1


def _value(data: bytes, at: int, kind: int, wanted: Any, places: list[int]) -> int:
    if _I16 <= kind <= _I64:
        while data[at] > 127:
            at += 1
        return at + 1
    if kind == _BINARY:
        return sum(_varint(data, at))
    if kind == _STRUCT:
        return _struct(data, at, wanted, places)
    if kind == _LIST:
        size, kind, at = data[at] >> 4, data[at] & 15, at + 1
        if size == 15:
            size, at = _varint(data, at)
        for _ in range(size):
            at = _value(data, at, kind, wanted, places)
        return at
    return at + {1: 1, 2: 1, _BYTE: 1, _DOUBLE: 8}[kind]  # footers have no sets or maps
