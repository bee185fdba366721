"""Inspects the dictionary pages of text columns.

A column with a small dictionary is best read as one, which saves decoding each row's text. And a dictionary of long
values warns that rows are larger than their pages.
"""

from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats.parquet import row_groups
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.typed import TEXT

_SMALL_DICTIONARY = 16384  # in bytes; each batch carries a copy
# A chunk that takes more than a dictionary and a code for each value has fallen back to plain encoding partway.
_LARGEST_DICTIONARY = 1 << 20  # the bytes at which writers usually fall back
_MOST_CODE_BYTES = 3
_BATCH_ROWS = 1024


class Dictionaries(NamedTuple):
    small: set[str]  # the columns that have a small dictionary in every row group of every part
    value_bytes: dict[str, int]  # for those that start with a dictionary, the mean size of its values


def inspect_dictionaries(parts: list[Part], names: list[str]) -> Dictionaries:
    uses = Counter(names)
    small = [name for name in names if uses[name] == 1]
    value_bytes: dict[str, int] = {}
    for part in parts:
        text_columns = {field.name for field in part.schema if field.type in TEXT}
        small = [name for name in small if name in text_columns]
        small = [name for slab in row_groups.slabs(small) for name in _still_small(part, slab, value_bytes)]
    return Dictionaries(set(small), value_bytes)


def _still_small(part: Part, names: list[str], value_bytes: dict[str, int]) -> list[str]:
    """Return the columns whose dictionaries are small in this part too, and fill in `value_bytes`."""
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
            for name, dictionary in _read_dictionaries(coded, group, list(leaves)).items():
                value_bytes.setdefault(name, dictionary.nbytes // max(len(dictionary), 1))
                if dictionary.nbytes > _SMALL_DICTIONARY:
                    del leaves[name]
    return list(leaves)


def _holds_only_codes(chunk: pq.ColumnChunkMetaData) -> bool:
    """Return whether a column chunk is dictionary-encoded throughout."""
    # pyarrow cannot read delta pages into a dictionary, and a writer may turn to those partway through a chunk.
    if not chunk.has_dictionary_page or any("DELTA" in encoding for encoding in chunk.encodings):
        return False
    return bool(chunk.total_uncompressed_size <= _MOST_CODE_BYTES * chunk.num_values + _LARGEST_DICTIONARY)


def _read_dictionaries(file: pq.ParquetFile, group: int, names: list[str]) -> dict[str, pa.Array]:
    """Read each column's dictionary. Null rows come without it, so this may take several batches."""
    found: dict[str, pa.Array] = {}
    for batch in file.iter_batches(_BATCH_ROWS, [group], names, use_threads=False) if names else ():
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if len(column.dictionary):
                found.setdefault(name, column.dictionary)
        if len(found) == len(names):
            break
    return found
