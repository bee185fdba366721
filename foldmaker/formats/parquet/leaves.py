"""Chooses a codec and an encoding for each leaf, which is what Parquet stores of a column."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldmaker.util.arrays import whole

# A leaf is judged on the first eighth of a batch, within these bounds on the rows.
_SAMPLE_DIVISOR = 8
_MIN_SAMPLE = 256
_MAX_SAMPLE = 4096
_MAX_LIST_ITEMS = 16384


def write_options(batch: pa.Table, codecs: dict[str, list[str]]) -> dict[str, Any]:
    """Options for `pq.write_table` that keep the input's `codecs`. Other columns get the first of those.

    pyarrow takes codecs and dictionaries by the path of each leaf, such as tags.list.element.
    """
    usual = next((leaves[0] for leaves in codecs.values()), "SNAPPY")
    compression = {}
    repeating = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        own_codecs = iter(codecs.get(field.name, []))
        for path, sample in zip(_leaf_paths(field), _leaf_samples(column), strict=True):
            compression[path] = next(own_codecs, usual)
            # Leaving the others plain saves 20% on "make wide.parquet".
            if _repeats(sample):
                repeating.append(path)
    if set(compression.values()) == {usual}:
        return {"compression": usual, "use_dictionary": repeating}
    return {"compression": compression, "use_dictionary": repeating}


def _leaf_paths(field: pa.Field) -> list[str]:
    """The paths in a nested column are found by writing an empty file and reading its footer."""
    kind = field.type
    if isinstance(kind, pa.BaseExtensionType):
        kind = kind.storage_type
    # This shortcut saves 5% on "make wide.parquet".
    if not kind.num_fields:
        return [field.name]
    empty = pa.BufferOutputStream()
    pq.ParquetWriter(empty, pa.schema([field]), store_schema=False).close()
    leaves = pq.read_metadata(pa.BufferReader(empty.getvalue())).schema
    return [leaves.column(leaf).path for leaf in range(len(leaves))]


def _leaf_samples(column: pa.ChunkedArray) -> list[pa.Array]:
    rows = min(max(len(column) // _SAMPLE_DIVISOR, _MIN_SAMPLE), _MAX_SAMPLE)
    return _flattened(whole(column[:rows]))


def _flattened(values: pa.Array) -> list[pa.Array]:
    if isinstance(values.type, pa.BaseExtensionType):
        return _flattened(values.storage)
    if pa.types.is_map(values.type):
        return _flattened(values.keys[:_MAX_SAMPLE]) + _flattened(values.items[:_MAX_SAMPLE])
    if pa.types.is_struct(values.type):
        return [leaf for child in values.flatten() for leaf in _flattened(child)]
    if values.type.num_fields:
        return _flattened(values.flatten()[:_MAX_LIST_ITEMS])
    return [values]


def _repeats(sample: pa.Array) -> bool:
    """Whether a dictionary would pay. Building one for distinct values is most of the cost of writing them."""
    if pa.types.is_dictionary(sample.type):
        return True
    try:
        return 2 * len(pc.unique(sample)) < len(sample)
    except pa.ArrowNotImplementedError:
        return False
