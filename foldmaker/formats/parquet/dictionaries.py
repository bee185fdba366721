"""Finds the text columns that are best read as dictionaries, which saves decoding each row's text."""

from __future__ import annotations

from collections import Counter

import pyarrow as pa

from foldmaker.formats.parquet import row_groups
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.typed import TEXT

SMALL_DICTIONARY = 8192  # in bytes; each batch carries a copy


def few_valued_columns(parts: list[Part], names: list[str]) -> set[str]:
    """Those of a table's `names` that are text in every part, and start with a small dictionary."""
    uses = Counter(names)
    candidates = [field.name for field in parts[0].schema if field.type in TEXT and uses[field.name] == 1]
    found = set()
    for slab in row_groups.slabs(candidates):
        found |= _with_small_dictionaries(parts[0], slab)
    for part in parts:
        found -= {field.name for field in part.schema if field.type not in TEXT}
        found = {name for name in found if part.schema.get_field_index(name) >= 0}
    return found


def _with_small_dictionaries(part: Part, names: list[str]) -> set[str]:
    with part.open(as_dictionaries=names) as file:
        probe = row_groups.first_rows(file, names)
        if probe is None:
            return set()
        return {name for name in names if _has_small_dictionary(probe[name])}


def _has_small_dictionary(column: pa.Array) -> bool:
    """The reader builds a dictionary even for plain text. A stored one shows by repeats, or by values to spare."""
    if not pa.types.is_dictionary(column.type) or column.dictionary.nbytes > SMALL_DICTIONARY:
        return False
    used = len(column.indices.unique())
    return 2 * used <= len(column) or used < len(column.dictionary)
