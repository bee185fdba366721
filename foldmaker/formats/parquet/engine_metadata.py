"""Keeps true the descriptions of a table that Spark, Avro and GeoParquet store in a Parquet footer.

These readers trust their own description over the file's schema, so a column that it lacks is invisible to them.
An entry that cannot be understood is kept as it is.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

Metadata = dict[bytes, bytes]
_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
_AVRO = (b"parquet.avro.schema", b"avro.schema")
_GEO = b"geo"


@contextmanager
def _if_understood() -> Iterator[None]:
    with suppress(ValueError, KeyError, TypeError, AttributeError, IndexError):
        yield


def _spark_field(field: pa.Field) -> dict[str, Any]:
    return {"name": field.name, "type": _type_name(field.type), "nullable": True, "metadata": {}}


def _avro_field(field: pa.Field) -> dict[str, Any]:
    return {"name": field.name, "type": ["null", _type_name(field.type)], "default": None}


def _type_name(kind: pa.DataType) -> str:
    """Spark and Avro agree on the names of the types that folds and name=value directories can have."""
    return {"int64": "long", "double": "double", "bool": "boolean", "string": "string"}[str(kind)]


def _with_fields(entry: bytes, schema: pa.Schema, new: set[str], describe: Callable[[pa.Field], Any]) -> bytes:
    """The entry with the schema's columns. The old descriptions stay, since they say more than Parquet's types."""
    record = json.loads(entry)
    known = {field["name"]: field for field in record["fields"] if field["name"] not in new}
    record["fields"] = [known.get(field.name) or describe(field) for field in schema]
    return json.dumps(record, separators=(",", ":")).encode()


def described(metadata: Metadata, schema: pa.Schema, new: set[str]) -> Metadata:
    """The metadata for a file of this schema, in which the columns `new` have been added or replaced."""
    result = dict(metadata)
    for key in metadata.keys() & {_SPARK, *_AVRO}:
        describe = _spark_field if key == _SPARK else _avro_field
        del result[key]  # With no description, a reader at least sees every column.
        with _if_understood():
            result[key] = _with_fields(metadata[key], schema, new, describe)
    with _if_understood():
        _forget_absent_geometries(result, schema)
    return result


def _forget_absent_geometries(metadata: Metadata, schema: pa.Schema) -> None:
    geo = json.loads(metadata[_GEO])
    kept = {name: column for name, column in geo["columns"].items() if name in schema.names}
    if not kept:
        del metadata[_GEO]
    elif kept != geo["columns"]:
        geo["columns"] = kept
        if geo["primary_column"] not in kept:
            geo["primary_column"] = next(iter(kept))
        metadata[_GEO] = json.dumps(geo).encode()


def merged(parts: list[Metadata]) -> Metadata:
    """The first part's metadata, widened to describe all parts."""
    result = dict(parts[0])
    for key in result.keys() & {_SPARK, *_AVRO, _GEO}:
        entries = list(dict.fromkeys(part[key] for part in parts if key in part))
        if len(entries) > 1:
            with _if_understood():
                merge = _merged_geo if key == _GEO else _merged_fields
                records = [json.loads(entry) for entry in entries]
                result[key] = json.dumps(merge(records)).encode()
    return result


def _merged_fields(records: list[Any]) -> Any:
    """A column that the parts describe differently is left out, so that no stale type is claimed for it."""
    descriptions: dict[str, list[Any]] = {}
    for record in records:
        for field in record["fields"]:
            descriptions.setdefault(field["name"], []).append(field)
    agreed = []
    for fields in descriptions.values():
        if all(field["type"] == fields[0]["type"] for field in fields):
            agreed.append(fields[0])
    return {**records[0], "fields": agreed}


def _merged_geo(entries: list[Any]) -> Any:
    for name, column in entries[0]["columns"].items():
        in_parts = [entry["columns"].get(name, {}) for entry in entries]
        kinds = [part.get("geometry_types", []) for part in in_parts]
        box = _enclosing_box([part.get("bbox", []) for part in in_parts])
        column["geometry_types"] = []  # An empty list means any.
        if all(kinds):
            column["geometry_types"] = sorted(set().union(*kinds))
        column.pop("bbox", None)
        if box:
            column["bbox"] = box
    return entries[0]


def _enclosing_box(boxes: list[list[float]]) -> list[float] | None:
    """A box holds the least coordinates and then the greatest. One that wraps round the globe has no simple union."""
    axes = len(boxes[0]) // 2
    if not axes:
        return None
    for box in boxes:
        if not (len(box) == 2 * axes and box[0] <= box[axes]):
            return None
    sides = list(zip(*boxes, strict=True))
    return [*map(min, sides[:axes]), *map(max, sides[axes:])]
