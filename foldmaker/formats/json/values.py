"""Turns raw JSON values into text, or into the Arrow type that loses nothing of them."""

import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from foldmaker.formats import nesting
from foldmaker.formats.json.members import first_bytes
from foldmaker.formats.text.syntax import QUOTE
from foldmaker.util.arrays import Array, combine_chunks, nullify, occurs, text, texts, to_arrow, to_numpy, used_bytes
from foldmaker.values import celltypes

_MOST_FIELDS = 1000  # Objects with more keys between them use keys as data, and would make a mostly empty struct.
_LONG_INTEGER = r"[\[,:]\s*-?\d{16,}\s*[\],}]"  # A double may round it.
_WHOLE_ESCAPE = r"(?i)\\\\|\\ud[89ab]..\\ud[c-f].."
_SURROGATE = r"(?i)\\ud[89a-f]"
_LOWER_CASE = 0x20  # This bit makes a letter small, and every digit has it.
_JSON_TYPES = {'"': "text", "t": "boolean", "f": "boolean", "{": "nested", "[": "nested"}
_NUMBER_TYPES = (pa.int64(), pa.float64(), pa.uint64())


def as_cells(values: pa.Array) -> pa.Array:
    """Convert raw values to text. Strings lose their quotes and escapes, null becomes null, and the rest stays."""
    first = first_bytes(values)
    values = nullify(values, first == 0)
    is_string = to_arrow(first == QUOTE)
    if not is_string.true_count:
        return values
    if not is_string.false_count:
        return _strings(values)
    return pc.replace_with_mask(values, is_string, _strings(values.filter(is_string)))


def has_lone_surrogate(values: pa.Array) -> bool:
    """Return whether some JSON text escapes one half of a surrogate pair without the other."""
    data = used_bytes(values)
    backslashes = np.flatnonzero(data[:-3] == ord("\\"))
    escapes = backslashes[(data[backslashes + 1] == ord("u")) & (data[backslashes + 2] | _LOWER_CASE == ord("d"))]
    digits = data[escapes + 3] | _LOWER_CASE
    first_halves, second_halves = escapes[(digits >= ord("8")) & (digits < ord("c"))], escapes[digits >= ord("c")]
    if np.array_equal(first_halves + len(r"\ud83d"), second_halves):
        return False
    # What looks like an escape may follow a backslash that is itself escaped.
    rest = pc.replace_substring_regex(values.view(pa.binary()), _WHOLE_ESCAPE, "")
    return bool(celltypes.matches(rest, _SURROGATE).any())


def _strings(raw: pa.Array) -> pa.Array:
    if not (used_bytes(raw) == ord("\\")).any():
        return pc.binary_slice(raw.view(pa.binary()), 1, -1).view(pa.string())
    try:
        return _parsed(raw, pa.string())
    except pa.ArrowInvalid:  # Half of a surrogate pair, as in a tweet that was cut short, stays an escape.
        strings = (json.loads(value.decode(errors="surrogateescape")) for value in raw.view(pa.binary()).to_pylist())
        return texts(string.encode(errors="backslashreplace") for string in strings)


def _parsed(raw: pa.Array, kind: pa.DataType | None) -> pa.Array:
    """Parse raw values as this type, or as the one that Arrow infers."""
    lines = pc.binary_join_element_wise(
        text('{"v":'), raw, text("}\n"), text(""), null_handling="replace", null_replacement="null"
    )
    data = used_bytes(lines)
    reading = pa.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    parsing = pa.json.ParseOptions(kind and pa.schema([("v", kind)]), newlines_in_values=True)
    return combine_chunks(pa.json.read_json(pa.BufferReader(pa.py_buffer(data)), reading, parsing)["v"])


class InferredType(NamedTuple):
    """What some values of one key show about its type. `|` combines the findings of two blocks."""

    json_types: frozenset[str]  # of "text", "number", "boolean" and "nested"
    number_types: frozenset[pa.DataType]  # those that hold all its numbers
    nested_type: pa.DataType | None  # None if no one type holds its objects and arrays
    has_long_integers: bool

    @classmethod
    def of(cls, values: pa.Array) -> InferredType:
        first = first_bytes(values)
        json_types = _json_types(first)
        values = nullify(values, first == 0)
        number_types = frozenset(_NUMBER_TYPES)
        nested_type = pa.null()
        if json_types == {"number"}:
            number_types = frozenset(kind for kind in _NUMBER_TYPES if _numbers(values, kind) is not None)
        elif json_types == {"nested"}:
            nested_type = _nested_type(values)
        is_long = json_types == {"nested"} and bool(celltypes.matches(values.view(pa.binary()), _LONG_INTEGER).any())
        return cls(json_types, number_types, nested_type, is_long)

    def __or__(self, other: InferredType) -> InferredType:
        return InferredType(
            self.json_types | other.json_types,
            self.number_types & other.number_types,
            _unified(self.nested_type, other.nested_type),
            self.has_long_integers or other.has_long_integers,
        )

    @property
    def is_scalar(self) -> bool:
        return len(self.json_types) == 1 and self.json_types != {"nested"} and self.type is not None

    @property
    def type(self) -> pa.DataType | None:
        """The type for all the values, or None if they have to stay JSON text."""
        if self.json_types <= {"text"}:
            return pa.string()
        if self.json_types == {"boolean"}:
            return pa.bool_()
        if self.json_types == {"number"}:
            return next((kind for kind in _NUMBER_TYPES if kind in self.number_types), None)
        if self.json_types != {"nested"} or self.nested_type is None or not _is_storable(self.nested_type):
            return None
        return None if self.has_long_integers and ": double" in str(self.nested_type) else self.nested_type


def _json_types(first: Array) -> frozenset[str]:
    present = np.flatnonzero(occurs(first, 256))
    return frozenset(_JSON_TYPES.get(chr(byte), "number") for byte in present if byte)


def typed(values: pa.Array, inferred: InferredType) -> pa.Array | None:
    """Convert raw values to the inferred type. Return None if some have another JSON type or would lose something."""
    first = first_bytes(values)
    if not _json_types(first) <= inferred.json_types:
        return None
    kind = inferred.type
    values = nullify(values, first == 0)
    if kind is None:
        return values
    if kind == pa.string():
        return as_cells(values)
    if kind in _NUMBER_TYPES:
        return _numbers(values, kind)
    return values.cast(kind) if kind == pa.bool_() else _parsed(values, kind)


def _numbers(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    if kind != pa.float64():
        return celltypes.cast(values, kind)
    floats = values.cast(kind)
    is_large = ~(np.abs(to_numpy(floats)) < 2**53) & ~np.isnan(to_numpy(floats))
    large = values.filter(to_arrow(is_large))
    is_overflow = np.isinf(to_numpy(floats)[is_large]) & celltypes.matches(large, r"\d")
    return None if (celltypes.matches(large, r"^-?\d+$") | is_overflow).any() else floats


def _nested_type(values: pa.Array) -> pa.DataType | None:
    """Infer one type for objects and arrays. Return None if there is none, or it is too wide or too deep."""
    # Arrow makes a column for each key, and has no limit of its own.
    keys = pc.split_pattern_regex(values[:: max(len(values) // _MOST_FIELDS, 1)].view(pa.binary()), r'"\s*:')
    names = pc.replace_substring_regex(keys.flatten(), r'(?s)^.*"|^[^"]*$', "")
    if len(pc.unique(names)) > _MOST_FIELDS:
        return None
    try:
        kind = _parsed(values, None).type
    except pa.ArrowInvalid:
        return None
    return None if nesting.depth(kind) > nesting.PARQUET_LIMIT else _without_times(kind)


def _without_times(kind: pa.DataType) -> pa.DataType:
    """Replace timestamps by strings. Arrow parses text that looks like a date, which would change it."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_times(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_times(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _unified(first: pa.DataType | None, second: pa.DataType | None) -> pa.DataType | None:
    if first is None or second is None:
        return None
    try:
        schemas = [pa.schema([("v", kind)]) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").field("v").type
    except pa.ArrowException:
        return None


def _is_storable(kind: pa.DataType) -> bool:
    """Return whether no struct in the type has too many fields, or none, which Parquet cannot store."""
    if pa.types.is_struct(kind) and not 0 < kind.num_fields <= _MOST_FIELDS:
        return False
    return all(_is_storable(kind.field(place).type) for place in range(kind.num_fields))
