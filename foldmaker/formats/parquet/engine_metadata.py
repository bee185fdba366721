"""Updates the descriptions of a table that Spark, Avro and GeoParquet store in a Parquet footer.

These readers trust their own description over the file's schema, so a column that it lacks is invisible to them.
An entry that cannot be understood raises no error.
"""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

Metadata = dict[bytes, bytes]
_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
_AVRO = (b"parquet.avro.schema", b"avro.schema")
_GEO = b"geo"
_NOT_UNDERSTOOD = (ValueError, KeyError, TypeError, AttributeError, IndexError)


def _describe_field(field: pa.Field, key: bytes) -> dict[str, Any]:
    # Spark and Avro agree on the names of the types that folds and name=value directories can have.
    kind = {"int64": "long", "double": "double", "bool": "boolean", "string": "string"}[str(field.type)]
    if key == _SPARK:
        return {"name": field.name, "type": kind, "nullable": True, "metadata": {}}
    return {"name": field.name, "type": ["null", kind], "default": None}


def updated(metadata: Metadata, schema: pa.Schema, new: set[str]) -> Metadata:
    """Return the metadata for a file of this schema, in which the columns `new` have been added or replaced."""
    result = dict(metadata)
    for key in metadata.keys() & {_SPARK, *_AVRO}:
        del result[key]  # With no description, a reader at least sees every column.
        with suppress(*_NOT_UNDERSTOOD):
            record = json.loads(metadata[key])
            # The old descriptions stay, since they say more than Parquet's types.
            known = {field["name"]: field for field in record["fields"] if field["name"] not in new}
            record["fields"] = [known.get(field.name) or _describe_field(field, key) for field in schema]
            result[key] = json.dumps(record, separators=(",", ":")).encode()
    with suppress(*_NOT_UNDERSTOOD):
        _drop_absent_geometries(result, schema)
    return result


def _drop_absent_geometries(metadata: Metadata, schema: pa.Schema) -> None:
    geo = json.loads(metadata[_GEO])
    present = {name: column for name, column in geo["columns"].items() if name in schema.names}
    if not present:
        del metadata[_GEO]
    elif present != geo["columns"]:
        geo["columns"] = present
        if geo["primary_column"] not in present:
            geo["primary_column"] = next(iter(present))
        metadata[_GEO] = json.dumps(geo).encode()


def merged(parts: list[Metadata]) -> Metadata:
    """Return the first part's metadata, widened to describe all parts."""
    result = dict(parts[0])
    for key in result.keys() & {_SPARK, *_AVRO, _GEO}:
        entries = list(dict.fromkeys(part[key] for part in parts if key in part))
        if len(entries) > 1:
            with suppress(*_NOT_UNDERSTOOD):
                merge = _merged_geo if key == _GEO else _merged_fields
                records = [json.loads(entry) for entry in entries]
                result[key] = json.dumps(merge(records)).encode()
    return result


def _merged_fields(records: list[Any]) -> Any:
    """Merge Spark or Avro schemas. A column on which they disagree is left out, so that no stale type is claimed."""
    descriptions: dict[str, list[Any]] = {}
    for record in records:
        for field in record["fields"]:
            descriptions.setdefault(field["name"], []).append(field)
    agreed = [same[0] for same in descriptions.values() if all(field["type"] == same[0]["type"] for field in same)]
    return {**records[0], "fields": agreed}


def _merged_geo(entries: list[Any]) -> Any:
    for name, column in entries[0]["columns"].items():
        in_parts = [entry["columns"].get(name, {}) for entry in entries]
        kinds = [part.get("geometry_types", []) for part in in_parts]
        box = _enclosing_box([part.get("bbox", []) for part in in_parts])
        column["geometry_types"] = sorted(set().union(*kinds)) if all(kinds) else []  # An empty list means any.
        column.pop("bbox", None)
        if box:
            column["bbox"] = box
    return entries[0]


def _enclosing_box(boxes: list[list[float]]) -> list[float] | None:
    """Return the union of bounding boxes, or None if one is missing or wraps round the globe."""
    axes = len(boxes[0]) // 2  # A box holds the least coordinates and then the greatest.
    if not axes or not all(len(box) == 2 * axes and box[0] <= box[axes] for box in boxes):
        return None
    sides = list(zip(*boxes, strict=True))
    return [*map(min, sides[:axes]), *map(max, sides[axes:])]
