"""Finds and changes integers in a Thrift struct in the compact protocol, which is how a Parquet footer is stored."""

from __future__ import annotations

from typing import Any

# The protocol's type codes. A footer has no sets or maps.
_TRUE = 1
_FALSE = 2
_BYTE = 3
_I16 = 4
_I64 = 6
_DOUBLE = 7
_BINARY = 8
_LIST = 9
_STRUCT = 12
_FIXED_SIZES = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}

# A varint has seven bits in each byte, lowest first, and the eighth bit says that more follow.
_SEVEN_BITS = 0x7F
_MORE = 0x80
# A header byte has a type in its low half. Its high half is a step in the field number, or the size of a list.
_LOW_HALF = 0x0F
_LONG_LIST = 15  # This size means that the real one follows.


def shifted(struct: bytes, wanted: dict[int, Any], shift: int) -> bytes:
    """The struct with `shift` added to some positive integers. One that is 0 means "not set", and stays.

    `wanted` maps a field number to True for such an integer, or to a like mapping for a struct or list of structs.
    """
    places: list[int] = []
    _skip_struct(struct, 0, wanted, places)
    parts: list[bytes | bytearray] = []
    copied = 0
    for place in places:
        value, end = _read_varint(struct, place)
        if value:
            parts.append(struct[copied:place])
            parts.append(_as_varint(value + 2 * shift))  # Zigzag encoding doubles a positive integer.
            copied = end
    parts.append(struct[copied:])
    return b"".join(parts)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The value, and where it ends."""
    value = 0
    bits = 0
    while data[at] >= _MORE:
        value |= (data[at] & _SEVEN_BITS) << bits
        bits += 7
        at += 1
    return value | (data[at] << bits), at + 1


def _as_varint(value: int) -> bytearray:
    data = bytearray()
    while value >= _MORE:
        data.append((value & _SEVEN_BITS) | _MORE)
        value >>= 7
    data.append(value)
    return data


def _skip_struct(data: bytes, at: int, wanted: Any, places: list[int]) -> int:
    """Pass over a struct, adding the places of its `wanted` fields to `places`. Returns its end."""
    field = 0
    while header := data[at]:
        at += 1
        step = header >> 4
        if step:
            field += step
        else:  # The field number follows in full, zigzag-encoded.
            doubled, at = _read_varint(data, at)
            field = doubled >> 1
        inner = wanted and wanted.get(field)
        if inner is True:
            places.append(at)
        kind = header & _LOW_HALF
        if kind > _FALSE:  # A boolean field's value is in its header.
            at = _skip_value(data, at, kind, inner, places)
    return at + 1


def _skip_value(data: bytes, at: int, kind: int, wanted: Any, places: list[int]) -> int:
    if _I16 <= kind <= _I64:
        while data[at] >= _MORE:
            at += 1
        return at + 1
    if kind == _BINARY:
        size, at = _read_varint(data, at)
        return at + size
    if kind == _STRUCT:
        return _skip_struct(data, at, wanted, places)
    if kind == _LIST:
        size = data[at] >> 4
        item_kind = data[at] & _LOW_HALF
        at += 1
        if size == _LONG_LIST:
            size, at = _read_varint(data, at)
        for _ in range(size):
            at = _skip_value(data, at, item_kind, wanted, places)
        return at
    return at + _FIXED_SIZES[kind]
