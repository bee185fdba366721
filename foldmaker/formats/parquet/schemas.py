"""Merges the schemas of the parts of a Parquet table."""

import pyarrow as pa

from foldmaker.formats import pandas_metadata
from foldmaker.formats.parquet import engine_metadata
from foldmaker.formats.parquet.file import Part
from foldmaker.util.messages import FoldError, printable


def merged_schema(parts: list[Part], table_name: str) -> pa.Schema:
    """Return a schema with every column that any part has, and then those of the name=value directories."""
    schema = parts[0].schema
    if any(part.schema != schema for part in parts):
        schema = _unified([part.schema for part in parts], table_name)
    for name, value in parts[0].constants.items():
        if name not in schema.names:
            schema = schema.append(pa.field(name, value.type))
    if len(parts) > 1 and schema.metadata:
        others = [part.schema.metadata or {} for part in parts]
        schema = schema.with_metadata(engine_metadata.merged([schema.metadata, *others]))
    return schema


def _unified(schemas: list[pa.Schema], table_name: str) -> pa.Schema:
    """Return a schema whose types hold every part's values. All columns are nullable, since a part may lack one."""
    try:
        unified = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise FoldError(
            f"The parts of {table_name} disagree: {printable(str(error))}.\nWrite them with one schema."
        ) from None
    retyped = {field.name for field in schemas[0] if unified.field(field.name).type != field.type}
    schema = pa.schema([field.with_nullable(True) for field in unified], unified.metadata)
    index_names = {schema.names[column] for column in pandas_metadata.index_columns(schema)}
    return pandas_metadata.without_types(schema, retyped - index_names)
