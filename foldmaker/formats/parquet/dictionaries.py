"""Looks at the dictionary pages of text columns.

A column with a small dictionary is best read as one, which saves decoding each row's text. And a dictionary of long
values warns that rows are larger than their pages.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats.parquet import row_groups
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.typed import TEXT
from foldmaker.util.batches import SMALL_DICTIONARY

# A chunk that takes more than a dictionary and a code for each value has given its dictionary up partway.
_LARGEST_DICTIONARY = 1 << 20  # bytes, at which writers usually do
_MOST_CODE_BYTES = 3
_ROWS_A_LOOK = 1024


class Dictionaries(NamedTuple):
    small: set[str]  # the columns that have a small dictionary in every row group of every part
    value_bytes: dict[str, int]  # for those that start with a dictionary, the mean size of its values


def look_at_dictionaries(parts: list[Part], names: list[str]) -> Dictionaries:
    uses = Counter(names)
    small = [name for name in names if uses[name] == 1]
    value_bytes: dict[str, int] = {}
    for part in parts:
        is_text = {field.name for field in part.schema if field.type in TEXT}
        small = [name for name in small if name in is_text]
        small = [name for slab in row_groups.slabs(small) for name in _still_small(part, slab, value_bytes)]
    return Dictionaries(set(small), value_bytes)


def _still_small(part: Part, names: list[str], value_bytes: dict[str, int]) -> list[str]:
    paths = [part.metadata.schema.column(leaf).path for leaf in range(part.metadata.num_columns)]
    leaves = {name: paths.index(name) for name in names if paths.count(name) == 1}
    with part.open(as_dictionaries=[]) as plain, part.open(as_dictionaries=list(leaves)) as coded:
        for group, rows in enumerate(part.group_rows):
            if not (rows and leaves):
                continue
            # For a damaged column chunk the reader raises an error, where asking its metadata aborts the process.
            next(plain.iter_batches(1, [group], list(leaves)), None)
            chunks = part.metadata.row_group(group)
            leaves = {name: leaf for name, leaf in leaves.items() if _holds_only_codes(chunks.column(leaf))}
            # The footer gives only a dictionary's compressed size, so it has to be read.
            for name, dictionary in _dictionaries(coded, group, list(leaves)).items():
                value_bytes.setdefault(name, dictionary.nbytes // max(len(dictionary), 1))
                if dictionary.nbytes > SMALL_DICTIONARY:
                    del leaves[name]
    return list(leaves)


def _holds_only_codes(chunk: pq.ColumnChunkMetaData) -> bool:
    """pyarrow cannot read delta pages into a dictionary, and a writer may turn to those partway through a chunk."""
    if not chunk.has_dictionary_page or any("DELTA" in encoding for encoding in chunk.encodings):
        return False
    return bool(chunk.total_uncompressed_size <= _MOST_CODE_BYTES * chunk.num_values + _LARGEST_DICTIONARY)


def _dictionaries(file: pq.ParquetFile, group: int, names: list[str]) -> dict[str, pa.Array]:
    """A row that is null comes without its dictionary, so this reads on until each has shown."""
    found: dict[str, pa.Array] = {}
    for batch in file.iter_batches(_ROWS_A_LOOK, [group], names, use_threads=False) if names else ():
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if len(column.dictionary):
                found.setdefault(name, column.dictionary)
        if len(found) == len(names):
            break
    return found
