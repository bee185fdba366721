"""Finds the text columns that are best read as dictionaries, which saves decoding each row's text."""

from __future__ import annotations

from collections import Counter

import pyarrow.parquet as pq

from foldmaker.formats.parquet import row_groups
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.typed import TEXT

SMALL_DICTIONARY = 8192  # in bytes; each batch carries a copy


def few_valued_columns(parts: list[Part], names: list[str]) -> set[str]:
    """Those of a table's `names` that are text with a small dictionary in every row group of every part."""
    uses = Counter(names)
    found = [name for name in names if uses[name] == 1]
    for part in parts:
        is_text = {field.name for field in part.schema if field.type in TEXT}
        found = [name for name in found if name in is_text]
        found = [name for slab in row_groups.slabs(found) for name in _with_small_dictionaries(part, slab)]
    return set(found)


def _with_small_dictionaries(part: Part, names: list[str]) -> list[str]:
    paths = [part.metadata.schema.column(leaf).path for leaf in range(part.metadata.num_columns)]
    leaves = {name: paths.index(name) for name in names if paths.count(name) == 1}
    with part.open(as_dictionaries=[]) as file:
        for group, rows in enumerate(part.group_rows):
            if rows and leaves:
                # For a damaged column chunk the reader raises an error, where asking its metadata aborts the process.
                next(file.iter_batches(1, [group], list(leaves)), None)
                chunks = part.metadata.row_group(group)
                leaves = {name: leaf for name, leaf in leaves.items() if _has_small_dictionary(chunks.column(leaf))}
    return list(leaves)


def _has_small_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    """pyarrow cannot read delta pages into a dictionary, and a writer may turn to those partway through a chunk."""
    if not chunk.has_dictionary_page or any("DELTA" in encoding for encoding in chunk.encodings):
        return False
    return bool(chunk.data_page_offset - chunk.dictionary_page_offset <= SMALL_DICTIONARY)
