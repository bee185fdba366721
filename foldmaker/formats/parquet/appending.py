"""Adds the fold columns to a Parquet file without decoding its other columns.

A footer says where each column chunk lies, and a row group's chunks need not lie together. So the input is copied up
to its footer, where every offset in it stays true, and the folds' chunks follow. That also keeps page indexes, bloom
filters, and types that pyarrow would change.
"""

import base64
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.folds import FoldColumn
from foldmaker.formats.parquet import footer, thrift
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.parquet.footer import CHUNKS, COLUMN_ORDERS, KEY_VALUES, ROW_GROUPS, ROWS, SCHEMA
from foldmaker.formats.parquet.thrift import Struct
from foldmaker.util.threads import in_background

MOST_GROUP_ROWS = 64 << 20  # pyarrow cuts a larger row group in two.
_MOST_CODED_FOLDS = 120  # With the marks of rows in no fold, their codes still take fewer than 8 bits.
_ARROW_SCHEMA = b"ARROW:schema"
_COPY_BYTES = 1 << 20  # at a time

# The numbers of fields in parquet.thrift. In SchemaElement, and in KeyValue:
_CHILDREN = 5
_KEY, _VALUE = 1, 2
# In ColumnChunk, and in its ColumnMetaData:
_METADATA, _OFFSET_INDEX, _OFFSET_INDEX_SIZE, _COLUMN_INDEX = 3, 4, 5, 6
_CODEC = 4

# In OffsetIndex, field 1 lists the pages, and field 1 of each is its offset.
_PAGE_OFFSETS = {1: {1: True}}
# Parquet's numbers for the codecs. The folds get Snappy for any other.
_CODECS = {0: "NONE", 2: "GZIP", 4: "BROTLI", 5: "LZ4", 6: "ZSTD", 7: "LZ4"}

Describe = Callable[[pa.Schema], pa.Schema]  # adds the folds' fields to a schema, and updates its metadata


def append_folds(part: Part, file: IO[bytes], folds: Sequence[FoldColumn], describe: Describe) -> None:
    """Write the part's own bytes to `file`, with the folds added."""
    with part.open_bytes() as source:
        start, old_footer = read_footer(source)
        with in_background(partial(_copy_start, source, file, start)) as finish_copying:
            appended = _new_bytes(part, old_footer, start, folds, describe)
            finish_copying()
    file.writelines(appended)


def _copy_start(source: IO[bytes], target: IO[bytes], size: int) -> None:
    """Copy a file's first `size` bytes, or as many as it still has. Between two files, Linux can do it by itself."""
    names = [getattr(file, "name", None) for file in (source, target)]
    can_sendfile = sys.platform == "linux" and all(isinstance(name, str) and Path(name).is_file() for name in names)
    copied = source.seek(0)
    while copied < size:
        if can_sendfile:
            step = os.sendfile(target.fileno(), source.fileno(), copied, size - copied)
        else:
            step = target.write(source.read(min(size - copied, _COPY_BYTES)))
        if not step:
            return
        copied += step


def _new_bytes(
    part: Part, old_footer: bytes, start: int, folds: Sequence[FoldColumn], describe: Describe
) -> list[bytes]:
    """Return what follows the input's first `start` bytes: the folds' pages, and the new footer."""
    merged = footer.parse(old_footer)
    first_chunk = thrift.parse(merged[ROW_GROUPS][0][CHUNKS][0])
    fold_file = _fold_file(part, folds, first_chunk)
    encoded = footer.EncodedFile(fold_file)
    shift = start - len(footer.MAGIC)  # The folds' pages move from the start of their own file to `start`.
    added = footer.parse(encoded.shifted_footer(shift))
    pages = [encoded.pages]
    if _OFFSET_INDEX in first_chunk:
        pages += _moved_page_indexes(added, fold_file, shift, start + len(encoded.pages))

    footer.add_chunks(merged, added)
    root = thrift.parse(merged[SCHEMA][0])
    root[_CHILDREN] = root[_CHILDREN].plus(len(folds))
    merged[SCHEMA] = [root, *merged[SCHEMA][1:], *added[SCHEMA][1:]]
    merged[ROWS] = added[ROWS]
    if COLUMN_ORDERS in merged:
        merged[COLUMN_ORDERS] += added[COLUMN_ORDERS]
    if KEY_VALUES in merged:
        entries = _key_values(part, describe).items()
        merged[KEY_VALUES] = [{_KEY: thrift.binary(key), _VALUE: thrift.binary(value)} for key, value in entries]
    return [*pages, footer.with_trailer(thrift.serialize(merged))]


def read_footer(file: IO[bytes]) -> tuple[int, bytes]:
    """Return where the footer starts, and its bytes."""
    end = file.seek(-footer.TRAILER_BYTES, 2)
    size = footer.footer_size(file.read())
    return file.seek(end - size), file.read(size)


def _fold_file(part: Part, folds: Sequence[FoldColumn], first_chunk: Struct) -> pa.Buffer:
    """Encode the folds alone, with the input's row groups and codec."""
    codec = _CODECS.get(thrift.parse(first_chunk[_METADATA].data)[_CODEC].number, "SNAPPY")
    names = [column.name for column in folds]
    groups = (
        pa.Table.from_arrays([_stored(column, slice(*bounds)) for column in folds], names)
        for bounds in pairwise(accumulate(part.group_rows, initial=0))
    )
    first = next(groups)
    stream = pa.BufferOutputStream()
    # Some readers want a page index for all columns or for none.
    options = {"compression": codec, "store_schema": False, "write_page_index": _OFFSET_INDEX in first_chunk}
    # The footer still names the input's writer, and readers expect that writer's faults in pages of version 2.
    # fastparquet, for one, misreads dictionary codes of 8 or 16 bits in a file that bears its name.
    coded = [column.name for column in folds if column.values.max() < _MOST_CODED_FOLDS]
    with pq.ParquetWriter(stream, first.schema, data_page_version="1.0", use_dictionary=coded, **options) as writer:
        writer.write_table(first, MOST_GROUP_ROWS)
        for group in groups:
            writer.write_table(group, MOST_GROUP_ROWS)
    return stream.getvalue()


def _stored(column: FoldColumn, rows: slice) -> pa.Array:
    """Return the folds of these rows. A dictionary is not decoded, since Parquet stores text alike either way."""
    compact = column.compact(rows)
    return compact if pa.types.is_dictionary(compact.type) else column.cells(rows)


def _moved_page_indexes(added: Struct, fold_file: pa.Buffer, shift: int, end: int) -> list[bytes]:
    """Return the folds' offset indexes with their pages shifted, and point `added` at them, from `end` on."""
    indexes = []
    for group in added[ROW_GROUPS]:
        group[CHUNKS] = list(map(thrift.parse, group[CHUNKS]))
        for chunk in group[CHUNKS]:
            old = fold_file.slice(chunk[_OFFSET_INDEX].number, chunk[_OFFSET_INDEX_SIZE].number).to_pybytes()
            indexes.append(thrift.shifted(old, _PAGE_OFFSETS, shift))
            chunk[_OFFSET_INDEX] = chunk[_OFFSET_INDEX].with_number(end)
            chunk[_OFFSET_INDEX_SIZE] = chunk[_OFFSET_INDEX_SIZE].with_number(len(indexes[-1]))
            chunk[_COLUMN_INDEX] = chunk[_COLUMN_INDEX].plus(shift)
            end += len(indexes[-1])
    return indexes


def _key_values(part: Part, describe: Describe) -> dict[bytes, bytes]:
    """Return the footer's updated key-value metadata.

    Arrow's own entry is a schema, which has metadata again: often the same entries.
    """
    entries = dict(part.metadata.metadata or {})
    arrow_entry = entries.pop(_ARROW_SCHEMA, None)
    if arrow_entry is None:
        return dict(describe(part.schema.with_metadata(entries)).metadata or {})
    old = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(arrow_entry)))
    new = describe(old)
    outer = new if old.metadata == entries else describe(old.with_metadata(entries))
    return {**(outer.metadata or {}), _ARROW_SCHEMA: base64.b64encode(new.serialize())}
