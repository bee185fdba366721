"""Keeps the `pandas` entry of a Parquet schema true when rows move and columns come and go."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

_RANGE = {"name", "start", "stop", "step"}


def _load(schema: pa.Schema) -> dict[str, Any]:
    """The entry, or nothing if it is not one that pandas wrote. Then it is kept as it is."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        entry = schema.pandas_metadata
        ranges = [index for index in entry["index_columns"] if isinstance(index, dict)]
        if all("name" in column for column in entry["columns"]) and all(index.keys() >= _RANGE for index in ranges):
            return dict(entry)
    return {}


def _store(schema: pa.Schema, entry: dict[str, Any]) -> pa.Schema:
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(entry).encode()})


def _column(name: Any, field: str, kind: pa.DataType) -> dict[str, Any]:
    types = ("int64", "int64") if kind == pa.int64() else ("unicode", "object")
    return {"name": name, "field_name": field, "pandas_type": types[0], "numpy_type": types[1], "metadata": None}


def is_default_index(name: Any, counts_rows: bool) -> bool:
    """Whether an index says nothing: it has no name, and its labels are 0, 1, 2..."""
    return name is None and counts_rows


def index_columns(schema: pa.Schema) -> list[int]:
    stored = [name for name in _load(schema).get("index_columns", []) if isinstance(name, str)]
    return [position for position, name in enumerate(schema.names) if name in stored]


def with_range_columns(schema: pa.Schema, rows: int, alone: bool) -> tuple[pa.Schema, dict[str, range]]:
    """A RangeIndex lives only in metadata, so one that says something must become a column before rows move.

    The default one says nothing. Nor does an unnamed one in a file that is not `alone`, but one part of many.
    """
    entry, ranges = _load(schema), {}
    levels = entry.get("index_columns", [])
    for level, index in enumerate(levels):
        if isinstance(index, dict) and len(labels := range(index["start"], index["stop"], index["step"])) == rows:
            name = index["name"]
            if len(levels) > 1 or not is_default_index(name, counts_rows=not alone or labels == range(rows)):
                field = f"__index_level_{level}__" if name is None or str(name) in schema.names else str(name)
                levels[level], ranges[field], schema = field, labels, schema.append(pa.field(field, pa.int64()))
                entry["columns"].append(_column(name, field, pa.int64()))
    return (_store(schema, entry) if ranges else schema), ranges


def forgetting(schema: pa.Schema, retyped: set[str]) -> pa.Schema:
    """Without the pandas types of columns that now have another Arrow type."""
    if not (entry := _load(schema)):
        return schema
    entry["columns"] = [column for column in entry["columns"] if column.get("field_name") not in retyped]
    return _store(schema, entry)


def extended(schema: pa.Schema, added: list[pa.Field], rows: int | None) -> pa.Schema:
    """The schema with fields added, describing only the columns that it has, and `rows` rows if they have moved."""
    entry, kept = _load(schema), set(schema.names)
    schema = pa.schema([*schema, *added], schema.metadata)
    if "columns" not in entry:
        return schema
    default = {"kind": "range", "name": None, "start": 0, "stop": rows, "step": 1}
    indexes = entry.get("index_columns", [])
    entry["index_columns"] = [
        default if isinstance(i, dict) and rows is not None else i for i in indexes if isinstance(i, dict) or i in kept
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
