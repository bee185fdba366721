"""Spells typed values as text."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import nullify, take, text, texts, to_numpy


def as_text(array: pa.Array) -> pa.Array:
    """Values as pandas reads them back: 1.0 stays a float, and True a boolean."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name in ("pandas.period", "pandas.interval"):  # Only pandas knows how to spell them.
            spelled = kind.to_pandas_dtype().__from_arrow__(array).astype(str)
            return nullify(texts(map(str, spelled)), to_numpy(array.is_null()))
        if kind.extension_name != "arrow.json":
            raise pa.ArrowNotImplementedError
        return as_text(array.storage)
    if pa.types.is_fixed_size_binary(kind) and not pa.types.is_decimal(kind):
        raise pa.ArrowNotImplementedError
    if pa.types.is_boolean(kind):
        return texts(["False", "True"]).take(array.cast(pa.int8()))
    if pa.types.is_duration(kind):
        return pc.binary_join_element_wise(array.cast(pa.int64()).cast(pa.string()), text(kind.unit), text(""))
    if not pa.types.is_floating(kind):
        return array.cast(pa.string())
    array = array.cast(pa.float32()) if kind == pa.float16() else array
    cells, values = array.cast(pa.string()), to_numpy(array, np.nan)
    bare = (values == np.trunc(values)) & np.isfinite(values)
    if bare.any():
        bare[bare] = ~to_numpy(pc.match_substring(take(cells, np.flatnonzero(bare)), "e"))
        cells = pc.binary_join_element_wise(cells, take(texts(["", ".0"]), bare.view(np.int8)), text(""))
    return cells
