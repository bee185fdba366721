"""Keeps the `huggingface` entry of a schema true when rows move and columns come and go."""

from __future__ import annotations

import json

import pyarrow as pa

_KEY = b"huggingface"


def described(schema: pa.Schema, added: list[pa.Field]) -> pa.Schema:
    """The schema with a feature for each of its `added` fields, and none for a column that it lacks.

    An entry that `datasets` did not write is kept as it is.
    """
    try:
        entry = json.loads(schema.metadata[_KEY])
        known = dict(entry["info"]["features"])
    except (ValueError, KeyError, TypeError):
        return schema
    for field in added:
        known[field.name] = {"dtype": str(field.type), "_type": "Value"}
    entry["info"]["features"] = {name: known[name] for name in schema.names if name in known}
    # With the input's fingerprint, `datasets` would serve results that it had cached for the input.
    entry.pop("fingerprint", None)
    return schema.with_metadata({**schema.metadata, _KEY: json.dumps(entry).encode()})
