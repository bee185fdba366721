"""Keeps the `pandas` entry of a Parquet schema true when rows move and columns come and go."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa


def _load(schema: pa.Schema) -> dict[str, Any]:
    try:
        return schema.pandas_metadata or {}
    except ValueError:  # not pandas' own entry, so it is kept as it is
        return {}


def _store(schema: pa.Schema, entry: dict[str, Any]) -> pa.Schema:
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(entry).encode()})


def _column(name: Any, field: str, kind: pa.DataType) -> dict[str, Any]:
    types = ("int64", "int64") if kind == pa.int64() else ("unicode", "object")
    return {"name": name, "field_name": field, "pandas_type": types[0], "numpy_type": types[1], "metadata": None}


def index_columns(schema: pa.Schema) -> list[int]:
    stored = [name for name in _load(schema).get("index_columns", []) if isinstance(name, str)]
    return [position for position, name in enumerate(schema.names) if name in stored]


def range_index(schema: pa.Schema, rows: int) -> range | None:
    """A RangeIndex other than the default. It lives only in metadata, so it must become a column."""
    for index in _load(schema).get("index_columns", []):
        if isinstance(index, dict):
            labels = range(index["start"], index["stop"], index["step"])
            if len(labels) == rows and (labels != range(rows) or index["name"] is not None):
                return labels
    return None


def with_index_column(schema: pa.Schema) -> pa.Schema:
    entry = _load(schema)
    name = entry["index_columns"][0]["name"]
    field = "__index_level_0__" if name is None or str(name) in schema.names else str(name)
    entry["index_columns"] = [field]
    entry["columns"].append(_column(name, field, pa.int64()))
    return _store(schema.append(pa.field(field, pa.int64())), entry)


def extended(schema: pa.Schema, added: list[pa.Field], rows: int) -> pa.Schema:
    """The schema with fields added, describing `rows` rows and only the columns that it has."""
    entry, kept = _load(schema), set(schema.names)
    schema = pa.schema([*schema, *added], schema.metadata)
    if "columns" not in entry:
        return schema
    default = {"kind": "range", "name": None, "start": 0, "stop": rows, "step": 1}
    indexes = entry.get("index_columns", [])
    entry["index_columns"] = [
        default if isinstance(i, dict) else i for i in indexes if isinstance(i, dict) or i in kept
    ]
    entry["columns"] = [column for column in entry["columns"] if column.get("field_name", column["name"]) in kept]
    levels = entry.get("column_indexes") or []
    for field in added:
        label = str((field.name, *[""] * (len(levels) - 1))) if len(levels) > 1 else field.name
        entry["columns"].append(_column(label, field.name, field.type))
    for level in levels if added else []:
        if level.get("pandas_type") != "unicode" and level.get("numpy_type") != "str":
            level.update(pandas_type="unicode", numpy_type="object", metadata=None)  # "kfold" is no integer
    return _store(schema, entry)
