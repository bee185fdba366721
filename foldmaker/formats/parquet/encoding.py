"""Encodes a batch as a Parquet file of one row group, which `footer` can join to others."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats import nesting
from foldmaker.formats.parquet.footer import Piece
from foldmaker.formats.typed import TEXT
from foldmaker.util.messages import FoldError, flag, quote

_ROWS_A_STEP = 1 << 14  # of pyarrow's encoder


def encoded(batch: pa.Table, schema: pa.Schema, options: dict[str, Any]) -> Piece:
    """If that fails, each column is tried alone, so that the error can name one."""
    try:
        return _piece(batch, schema, options)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        for place, field in enumerate(schema):
            try:
                _piece(batch.select([place]), pa.schema([field]), options)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise _cannot_hold(field) from None
        raise


def _piece(batch: pa.Table, schema: pa.Schema, options: dict[str, Any]) -> Piece:
    # Not decoding dictionaries saves 6% on "make tall.parquet".
    table = pa.Table.from_arrays(batch.columns, schema=_keeping_dictionaries(schema, batch))
    stream = pa.BufferOutputStream()
    pq.write_table(table, stream, len(batch), store_schema=False, write_batch_size=_ROWS_A_STEP, **options)
    return Piece(stream.getvalue())


def _keeping_dictionaries(schema: pa.Schema, batch: pa.Table) -> pa.Schema:
    """Text is stored alike whether or not the batch holds it as a dictionary, and decoding that would be slow."""
    fields = []
    for field, held in zip(schema, batch.schema.types, strict=True):
        if field.type in TEXT and pa.types.is_dictionary(held):
            field = field.with_type(held)
        fields.append(field)
    return pa.schema(fields)


def refuse_unwritable(schema: pa.Schema) -> None:
    """Arrow has types that Parquet lacks, such as intervals and unions."""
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
