"""Reads and changes Thrift structs in the compact protocol, which is how a Parquet footer is stored."""

from typing import Any, NamedTuple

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


class Value(NamedTuple):
    """A field as it is stored."""

    kind: int
    data: bytes

    @property
    def number(self) -> int:
        """The value of an integer field that is not negative. Zigzag encoding stores it doubled."""
        return _read_varint(self.data, 0)[0] >> 1

    def with_number(self, number: int) -> Value:
        return Value(self.kind, bytes(_as_varint(2 * number)))

    def plus(self, number: int) -> Value:
        return self.with_number(self.number + number)


# By field number: a `Value`, or for a list of structs that was expanded, each as a `Struct` or as its bytes.
Struct = dict[int, Any]


def binary(data: bytes) -> Value:
    return Value(_BINARY, bytes(_as_varint(len(data))) + data)


def parse(data: bytes, expand: dict[int, Any] | None = None) -> Struct:
    """Parse a struct, leaving its values encoded except for the lists of structs that `expand` names.

    `expand` maps a list's field number to such a mapping for its items, or to None to leave the items as bytes.
    """
    return _parse_struct(data, 0, expand or {})[0]


def _parse_struct(data: bytes, at: int, expand: dict[int, Any]) -> tuple[Struct, int]:
    struct: Struct = {}
    field = 0
    while data[at]:
        field, kind, start = _field_header(data, at, field)
        if field in expand:
            struct[field], at = _parse_list(data, start, expand[field])
        else:
            at = _skip_value(data, start, kind, None, []) if kind > _FALSE else start
            struct[field] = Value(kind, data[start:at])
    return struct, at + 1


def _parse_list(data: bytes, at: int, expand: dict[int, Any] | None) -> tuple[list[Struct | bytes], int]:
    size, _, at = _list_header(data, at)
    items: list[Struct | bytes] = []
    for _ in range(size):
        if expand is None:
            start, at = at, _skip_struct(data, at, None, [])
            items.append(data[start:at])
        else:
            item, at = _parse_struct(data, at, expand)
            items.append(item)
    return items, at


def serialize(struct: Struct) -> bytes:
    parts = bytearray()
    previous = 0
    for field, value in struct.items():
        kind, data = _serialize_list(value) if isinstance(value, list) else value
        if 0 < field - previous <= _LOW_HALF:
            parts.append((field - previous) << 4 | kind)
        else:
            parts += bytes([kind]) + _as_varint(2 * field)
        parts += data
        previous = field
    parts.append(0)
    return bytes(parts)


def _serialize_list(items: list[Struct | bytes]) -> Value:
    header = bytes([min(len(items), _LONG_LIST) << 4 | _STRUCT])
    if len(items) >= _LONG_LIST:
        header += _as_varint(len(items))
    return Value(_LIST, header + b"".join(item if isinstance(item, bytes) else serialize(item) for item in items))


def shifted(struct: bytes, wanted: dict[int, Any], shift: int) -> bytes:
    """Return the struct with `shift` added to some positive integers. One that is 0 means "not set", and stays.

    `wanted` maps a field number to True for such an integer, or to such a mapping for a struct or list of structs.
    """
    positions: list[int] = []
    _skip_struct(struct, 0, wanted, positions)
    parts: list[bytes | bytearray] = []
    copied = 0
    for position in positions:
        value, end = _read_varint(struct, position)
        if value:
            parts.append(struct[copied:position])
            parts.append(_as_varint(value + 2 * shift))  # Zigzag encoding doubles a positive integer.
            copied = end
    parts.append(struct[copied:])
    return b"".join(parts)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the value, and where it ends."""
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


def _field_header(data: bytes, at: int, previous: int) -> tuple[int, int, int]:
    """Return a field's number, its type, and where its value starts."""
    header = data[at]
    if step := header >> 4:
        return previous + step, header & _LOW_HALF, at + 1
    doubled, start = _read_varint(data, at + 1)  # The number follows in full.
    return doubled >> 1, header & _LOW_HALF, start


def _list_header(data: bytes, at: int) -> tuple[int, int, int]:
    """Return a list's size, the type of its items, and where they start."""
    size, start = data[at] >> 4, at + 1
    if size == _LONG_LIST:
        size, start = _read_varint(data, start)
    return size, data[at] & _LOW_HALF, start


def _skip_struct(data: bytes, at: int, wanted: Any, positions: list[int]) -> int:
    """Return where a struct ends, and add the positions of its `wanted` fields to `positions`."""
    field = 0
    while data[at]:
        field, kind, at = _field_header(data, at, field)
        wanted_within = wanted and wanted.get(field)
        if wanted_within is True:
            positions.append(at)
        if kind > _FALSE:  # A boolean field's value is in its header.
            at = _skip_value(data, at, kind, wanted_within, positions)
    return at + 1


def _skip_value(data: bytes, at: int, kind: int, wanted: Any, positions: list[int]) -> int:
    if _I16 <= kind <= _I64:
        while data[at] >= _MORE:
            at += 1
        return at + 1
    if kind == _BINARY:
        size, at = _read_varint(data, at)
        return at + size
    if kind == _STRUCT:
        return _skip_struct(data, at, wanted, positions)
    if kind == _LIST:
        size, item_kind, at = _list_header(data, at)
        for _ in range(size):
            at = _skip_value(data, at, item_kind, wanted, positions)
        return at
    return at + _FIXED_SIZES[kind]
