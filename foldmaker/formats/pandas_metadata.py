"""Keeps the `pandas` entry of a Parquet schema true when rows move and columns come and go."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

_RANGE_KEYS = {"name", "start", "stop", "step"}


def _is_range(index: Any) -> bool:
    """pandas describes a RangeIndex by a dict, and any other index level by the name of its column."""
    return isinstance(index, dict)


def _load(schema: pa.Schema) -> dict[str, Any]:
    """The entry, or nothing if it is not one that pandas wrote. Then it is kept as it is."""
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
    entry = _load(schema)
    levels = entry.get("index_columns", [])
    ranges = {}
    for level, index in enumerate(levels):
        if not _is_range(index):
            continue
        name = index["name"]
        labels = range(index["start"], index["stop"], index["step"])
        counts_rows = not alone or labels == range(rows)
        says_nothing = len(levels) == 1 and is_default_index(name, counts_rows)
        if len(labels) != rows or says_nothing:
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


def forgetting(schema: pa.Schema, retyped: set[str]) -> pa.Schema:
    """Without the pandas types of columns that now have another Arrow type."""
    entry = _load(schema)
    if not entry:
        return schema
    entry["columns"] = [column for column in entry["columns"] if column.get("field_name") not in retyped]
    return _store(schema, entry)


def extended(schema: pa.Schema, added: list[pa.Field], rows: int | None) -> pa.Schema:
    """The schema with fields added, describing only the columns that it has, and `rows` rows if they have moved."""
    entry = _load(schema)
    kept = set(schema.names)
    schema = pa.schema([*schema, *added], schema.metadata)
    if "columns" not in entry:
        return schema
    entry["index_columns"] = _remaining_index(entry.get("index_columns", []), kept, rows)
    entry["columns"] = [column for column in entry["columns"] if column.get("field_name", column["name"]) in kept]
    label_levels = entry.get("column_indexes") or []
    for field in added:
        label = _label(field.name, len(label_levels))
        entry["columns"].append(_column(label, field.name, field.type))
    if added:
        _allow_text_labels(label_levels)
    return _store(schema, entry)


def _remaining_index(levels: list[Any], kept: set[str], rows: int | None) -> list[Any]:
    """The index levels whose columns are kept. If rows have moved, a range becomes the default one."""
    remaining = []
    for index in levels:
        if _is_range(index) and rows is not None:
            remaining.append({"kind": "range", "name": None, "start": 0, "stop": rows, "step": 1})
        elif _is_range(index) or index in kept:
            remaining.append(index)
    return remaining


def _label(name: str, levels: int) -> str:
    """Under a MultiIndex, a column's label is a tuple in text, such as "('kfold', '')"."""
    if levels <= 1:
        return name
    padding = [""] * (levels - 1)
    return str((name, *padding))


def _allow_text_labels(levels: list[dict[str, Any]]) -> None:
    """pandas converts column labels to the type of their level, and "kfold" is no integer."""
    for level in levels:
        if level.get("pandas_type") != "unicode" and level.get("numpy_type") != "str":
            level.update(pandas_type="unicode", numpy_type="object", metadata=None)
