"""Encodes a batch as a Parquet file of one row group, which `footer` can join to others.

The codec and the encoding are chosen for each leaf. Parquet stores a flat column as one leaf, and a nested one as many.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldmaker.formats import nesting
from foldmaker.formats.parquet.footer import EncodedFile
from foldmaker.formats.typed import TEXT
from foldmaker.util.arrays import combine_chunks
from foldmaker.util.messages import FoldError, flag, quote

# A leaf is judged on the first eighth of a batch, within these bounds on the rows.
_SAMPLE_DIVISOR = 8
_MIN_SAMPLE = 256
_MAX_SAMPLE = 4096
_MAX_LIST_ITEMS = 16384


def write_options(batch: pa.Table, codecs: dict[str, list[str]]) -> dict[str, Any]:
    """Return options for `pq.write_table` that keep the input's `codecs`. Other columns get the first of those.

    pyarrow takes codecs and dictionaries by the path of each leaf, such as tags.list.element.
    """
    usual = next((leaves[0] for leaves in codecs.values()), "SNAPPY")
    compression = {}
    repeating = []
    sample_rows = min(max(len(batch) // _SAMPLE_DIVISOR, _MIN_SAMPLE), _MAX_SAMPLE)
    for field, column in zip(batch.schema, batch.columns, strict=True):
        own_codecs = iter(codecs.get(field.name, []))
        for path, sample in zip(_leaf_paths(field), _flattened(combine_chunks(column[:sample_rows])), strict=True):
            compression[path] = next(own_codecs, usual)
            # Leaving the others plain saves 20% on "make wide.parquet".
            if _repeats(sample):
                repeating.append(path)
    if set(compression.values()) == {usual}:
        return {"compression": usual, "use_dictionary": repeating}
    return {"compression": compression, "use_dictionary": repeating}


def _leaf_paths(field: pa.Field) -> list[str]:
    """Return the path of each leaf. For a nested column, they are read from the footer of an empty file."""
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
    """Return whether a dictionary would pay. Building one for distinct values is most of the cost of writing them."""
    if pa.types.is_dictionary(sample.type):
        return True
    try:
        return 2 * len(pc.unique(sample)) < len(sample)
    except pa.ArrowNotImplementedError:
        return False


def encode_batch(batch: pa.Table, schema: pa.Schema, options: dict[str, Any]) -> EncodedFile:
    """Encode a batch. If that fails, try each column alone, so that the error can name one."""
    try:
        return _encode(batch, schema, options)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        for position, field in enumerate(schema):
            try:
                _encode(batch.select([position]), pa.schema([field]), options)
            except pa.ArrowInvalid, pa.ArrowNotImplementedError:
                raise _cannot_hold(field) from None
        raise


def _encode(batch: pa.Table, schema: pa.Schema, options: dict[str, Any]) -> EncodedFile:
    # Text is stored alike whether or not it is a dictionary. Not decoding those saves 6% on "make tall.parquet".
    fields = [
        field.with_type(held) if field.type in TEXT and pa.types.is_dictionary(held) else field
        for field, held in zip(schema, batch.schema.types, strict=True)
    ]
    table = pa.Table.from_arrays(batch.columns, schema=pa.schema(fields))
    stream = pa.BufferOutputStream()
    pq.write_table(table, stream, len(batch), store_schema=False, write_batch_size=1 << 14, **options)
    return EncodedFile(stream.getvalue())


def refuse_unwritable(schema: pa.Schema) -> None:
    """Raise for a column that is nested too deeply, or whose type Parquet lacks, such as an interval or a union."""
    one_of_each_type = {str(field.type): field for field in schema}
    nesting.refuse_deeper(one_of_each_type.values(), nesting.PARQUET_LIMIT, "Parquet")
    for field in one_of_each_type.values():
        try:
            pq.ParquetWriter(pa.BufferOutputStream(), pa.schema([field])).close()
        except pa.ArrowNotImplementedError:
            raise _cannot_hold(field) from None


def _cannot_hold(field: pa.Field) -> FoldError:
    return FoldError(
        f"Parquet cannot hold the column {quote(field.name)}, of type {quote(field.type)}.\n"
        f"Give it another type, or choose other columns with {flag('only')}."
    )
