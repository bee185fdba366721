"""Spells typed values as text."""

from importlib import import_module

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import nullify, take, text, texts, to_numpy, used_bytes
from foldmaker.values.zones import as_string

_PANDAS_TYPES = ("pandas.period", "pandas.interval")  # Only pandas knows how to spell them.


def as_text(array: pa.Array) -> pa.Array:
    """Format values so that pandas reads them back: 1.0 stays a float, and True a boolean."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.json":
            return as_text(array.storage)
        if kind.extension_name not in _PANDAS_TYPES:
            raise pa.ArrowNotImplementedError
        spelled = kind.to_pandas_dtype().__from_arrow__(array).astype(str)
        return nullify(texts(map(str, spelled)), to_numpy(array.is_null()))
    if pa.types.is_fixed_size_binary(kind) and not pa.types.is_decimal(kind):
        raise pa.ArrowNotImplementedError
    if pa.types.is_boolean(kind):
        return texts(["False", "True"]).take(array.cast(pa.int8()))
    if pa.types.is_duration(kind):
        numbers = array.cast(pa.int64()).cast(pa.string())
        return pc.binary_join_element_wise(numbers, text(kind.unit), text(""))
    if pa.types.is_floating(kind):
        return _floats_as_text(array)
    return as_string(array)


def checked_text(array: pa.Array) -> pa.Array:
    """Format values for a file, like `as_text`. Raise if a time is out of range."""
    cells = as_text(array)
    if pa.types.is_temporal(array.type) and (used_bytes(cells) == ord("<")).any():
        raise pa.ArrowInvalid  # Arrow spells such a value "<value out of range>".
    return cells


def in_declared_type(field: pa.Field, array: pa.Array) -> pa.Array:
    """Restore the extension type named in the field's metadata, which Arrow did not know when it read the array."""
    name = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if not name:
        return array
    if name not in _PANDAS_TYPES:
        raise pa.ArrowNotImplementedError(name)
    import_module("pandas.core.arrays.arrow.extension_types")  # Importing registers them.
    kind = pa.ipc.read_schema(pa.schema([field]).serialize()).field(0).type
    return pa.ExtensionArray.from_storage(kind, array.cast(kind.storage_type))


def _floats_as_text(array: pa.Array) -> pa.Array:
    """Format floats. Arrow spells 1.0 as 1, so whole numbers get their ".0" back unless they have an exponent."""
    if array.type == pa.float16():
        array = array.cast(pa.float32())
    cells = array.cast(pa.string())
    values = to_numpy(array, np.nan)
    needs_point = (values == np.trunc(values)) & np.isfinite(values)
    whole_rows = np.flatnonzero(needs_point)
    if not len(whole_rows):
        return cells
    has_exponent = to_numpy(pc.match_substring(take(cells, whole_rows), "e"))
    needs_point[whole_rows] = ~has_exponent
    suffixes = take(texts(["", ".0"]), needs_point.view(np.int8))
    return pc.binary_join_element_wise(cells, suffixes, text(""))
