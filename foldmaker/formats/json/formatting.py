"""Formats typed values as JSON."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.text.raw_rows import as_raw_rows
from foldmaker.util.arrays import combine_chunks, nullify, text, to_arrow, to_numpy, used_bytes
from foldmaker.util.messages import FoldError, Log, flag, quote
from foldmaker.values.spelling import as_text, checked_text, in_declared_type

_FIRST_PRINTABLE = 0x20


def as_records(batch: pa.Table, log: Log) -> pa.Table:
    """Format each row as an object, as `as_raw_rows` holds them."""
    values = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        try:
            values.append(as_json(in_declared_type(field, combine_chunks(column)), field.name, log))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            found = str(error) if isinstance(error, _Infinite) else f"of type {quote(field.type)}"
            raise FoldError(
                f"JSON cannot hold the column {quote(field.name)}, {found}.\n"
                f"Write Parquet instead, or choose other columns with {flag('only')}."
            ) from None
    return as_raw_rows(_objects(batch.schema.names, values), np.zeros(len(batch), np.int8))


class _Infinite(pa.ArrowInvalid):
    pass


def as_json(array: pa.Array, name: str, log: Log) -> pa.Array:
    """Format each value as JSON text. A null may stay null, which `_joined` writes out."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return as_json(array.dictionary, name, log).take(array.indices)
    if getattr(kind, "extension_name", "") == "arrow.json":
        return pc.replace_substring_regex(as_text(array), r"\s*[\r\n]\s*", " ")
    if isinstance(kind, pa.BaseExtensionType) and kind.storage_type.num_fields and "pandas" not in kind.extension_name:
        return as_json(array.storage, name, log)
    if pa.types.is_struct(kind):
        fields = [as_json(field, name, log) for field in array.flatten()]
        return nullify(_objects([field.name for field in kind], fields), to_numpy(array.is_null()))
    if pa.types.is_map(kind):
        entries = array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, items = entries.flatten().flatten()
        return _listed(entries, _joined(_strings(checked_text(keys)), ":", as_json(items, name, log)), "{}")
    if "list" in str(kind).partition("<")[0]:
        return _listed(array, as_json(array.flatten(), name, log), "[]")
    if pa.types.is_floating(kind):
        return _floats(array, name, log)
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return array.cast(pa.string())
    return _strings(checked_text(array))


def _joined(*parts: pa.Array | str) -> pa.Array:
    """Concatenate the parts element by element, with "null" for each null."""
    arguments = [text(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*arguments, text(""), null_handling="replace", null_replacement="null")


def _objects(keys: Sequence[str], values: list[pa.Array]) -> pa.Array:
    parts: list[pa.Array | str] = []
    for key, array in zip(keys, values, strict=True):
        parts += [f"{',' if parts else '{'}{json.dumps(key, ensure_ascii=False)}:", array]
    if not parts:
        raise pa.ArrowNotImplementedError
    return _joined(*parts, "}")


def _listed(lists: pa.Array, items: pa.Array, brackets: str) -> pa.Array:
    """Join the items of each list between brackets. `items` are those of all lists that are not null, flattened."""
    bounds = np.append(0, np.cumsum(to_numpy(pc.list_value_length(lists)))).astype(np.int32)
    bodies = pc.binary_join(pa.ListArray.from_arrays(to_arrow(bounds), _joined(items)), text(","))
    return nullify(_joined(brackets[0], bodies, brackets[1]), to_numpy(lists.is_null()))


def _floats(array: pa.Array, name: str, log: Log) -> pa.Array:
    numbers = to_numpy(array.cast(pa.float32()) if array.type == pa.float16() else array)
    if np.isinf(numbers).any():
        raise _Infinite("which has an infinite number")
    if np.isnan(numbers).any():
        log.guesses.append(f"Wrote the NaN in {quote(name)} as null, since JSON has no NaN.")
    return nullify(as_text(array), np.isnan(numbers))


def _strings(cells: pa.Array) -> pa.Array:
    data = used_bytes(cells)
    special = data[(data < _FIRST_PRINTABLE) | (data == ord('"')) | (data == ord("\\"))]
    # The backslash has the highest code of these, and must come first, since every escape adds one.
    for byte in np.unique(special)[::-1]:
        cells = pc.replace_substring(cells, chr(byte), json.dumps(chr(byte))[1:-1])
    return pc.binary_join_element_wise(text('"'), cells, text('"'), text(""))
