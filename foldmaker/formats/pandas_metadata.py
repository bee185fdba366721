"""Keeps the `pandas` entry of a Parquet schema true when rows move and columns come and go."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

_RANGE_KEYS = {"name", "start", "stop", "step"}


def _is_range(index: Any) -> bool:
    """Return whether an index level is a RangeIndex. pandas describes that by a dict, and others by a name."""
    return isinstance(index, dict)


def _load(schema: pa.Schema) -> dict[str, Any]:
    """Return the `pandas` entry. If pandas did not write it, return an empty one, so that it is left unchanged."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        entry = schema.pandas_metadata
        ranges = [index for index in entry["index_columns"] if _is_range(index)]
        columns_have_names = all("name" in column for column in entry["columns"])
        if columns_have_names and all(index.keys() >= _RANGE_KEYS for index in ranges):
            return dict(entry)
    return {}


def _store(schema: pa.Schema, entry: dict[str, Any]) -> pa.Schema:
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(entry).encode()})


def _column(name: Any, field: str, kind: pa.DataType) -> dict[str, Any]:
    column = {"name": name, "field_name": field, "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
    if kind == pa.int64():
        column.update(pandas_type="int64", numpy_type="int64")
    return column


def index_columns(schema: pa.Schema) -> list[int]:
    stored = [name for name in _load(schema).get("index_columns", []) if isinstance(name, str)]
    return [position for position, name in enumerate(schema.names) if name in stored]


def with_range_columns(schema: pa.Schema, rows: int, alone: bool) -> tuple[pa.Schema, dict[str, range]]:
    """Turn each non-default RangeIndex into a column, and return the schema and the ranges by name.

    A RangeIndex lives only in metadata, so it would be lost when rows move. Any unnamed one counts as the default in
    a file that is not `alone`, but one part of many.
    """
    entry = _load(schema)
    levels = entry.get("index_columns", [])
    ranges = {}
    for level, index in enumerate(levels):
        if not _is_range(index):
            continue
        name = index["name"]
        labels = range(index["start"], index["stop"], index["step"])
        counts_rows = not alone or labels == range(rows)
        is_default = len(levels) == 1 and name is None and counts_rows
        if len(labels) != rows or is_default:
            continue
        field = str(name)
        if name is None or field in schema.names:
            field = f"__index_level_{level}__"
        levels[level] = field
        ranges[field] = labels
        schema = schema.append(pa.field(field, pa.int64()))
        entry["columns"].append(_column(name, field, pa.int64()))
    if ranges:
        schema = _store(schema, entry)
    return schema, ranges


def without_types(schema: pa.Schema, retyped: set[str]) -> pa.Schema:
    """Drop the pandas types of the columns that now have another Arrow type."""
    entry = _load(schema)
    if not entry:
        return schema
    entry["columns"] = [column for column in entry["columns"] if column.get("field_name") not in retyped]
    return _store(schema, entry)


def extended(schema: pa.Schema, added: list[pa.Field], rows: int | None) -> pa.Schema:
    """Add fields to a schema, and describe only the columns that it has. `rows` is None unless rows have moved."""
    entry = _load(schema)
    names = set(schema.names)
    schema = pa.schema([*schema, *added], schema.metadata)
    if "columns" not in entry:
        return schema
    levels = [index for index in entry["index_columns"] if _is_range(index) or index in names]
    if rows is not None:
        default = {"kind": "range", "name": None, "start": 0, "stop": rows, "step": 1}
        levels = [default if _is_range(index) else index for index in levels]
    entry["index_columns"] = levels
    entry["columns"] = [column for column in entry["columns"] if column.get("field_name", column["name"]) in names]
    label_levels = entry.get("column_indexes") or []
    # Under a MultiIndex, a column's label is a tuple in text, such as "('kfold', '')".
    padding = [""] * (len(label_levels) - 1)
    for field in added:
        label = str((field.name, *padding)) if padding else field.name
        entry["columns"].append(_column(label, field.name, field.type))
    # pandas converts column labels to the type of their level, and "kfold" is no integer.
    for level in label_levels if added else ():
        if level.get("pandas_type") != "unicode" and level.get("numpy_type") != "str":
            level.update(pandas_type="unicode", numpy_type="object", metadata=None)
    return _store(schema, entry)
