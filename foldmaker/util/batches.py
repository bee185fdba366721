"""Measures, joins, gathers and slices batches of rows, and stores them in temporary files."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, to_arrow

SMALL_DICTIONARY = 16384  # in bytes; each batch carries a copy
_FIRST_ROWS = 8192  # Most columns of many words show it in so few.
_SLICE_BYTES = 6 << 20
_SLAB_BYTES = 8 << 20


def size_of(batch: pa.Table) -> int:
    return int(batch.get_total_buffer_size())


def numbered(batches: Iterable[pa.Table]) -> Iterator[tuple[slice, pa.Table]]:
    """Each batch, after the rows that it holds."""
    start = 0
    for batch in batches:
        yield slice(start, start + len(batch)), batch
        start += len(batch)


def coalesce(batches: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Join neighbouring batches until they take `size` bytes."""
    waiting = []
    held = 0
    for batch in batches:
        waiting.append(batch)
        held += size_of(batch)
        if held >= size:
            yield pa.concat_tables(waiting)
            waiting = []
            held = 0
    if waiting:
        yield pa.concat_tables(waiting)


def gathered(batch: pa.Table, picks: Array) -> pa.Table:
    indices = to_arrow(picks)
    if not any(pa.types.is_list(kind) or pa.types.is_large_list(kind) for kind in batch.schema.types):
        return pc.take(batch, indices, boundscheck=False)
    columns = [pc.take(_as_vectors(column), indices, boundscheck=False).cast(column.type) for column in batch.columns]
    return pa.Table.from_arrays(columns, schema=batch.schema)


def _as_vectors(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow moves a list item by item, unless its type fixes its length. That saves 12% on "make vectors.parquet"."""
    is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
    if not (is_list and pa.types.is_floating(column.type.value_type)) or column.null_count:
        return column
    lengths = pc.min_max(pc.list_value_length(column)).as_py()
    if not lengths["min"] or lengths["min"] != lengths["max"]:
        return column
    chunks = [pa.FixedSizeListArray.from_arrays(chunk.flatten(), lengths["min"]) for chunk in column.chunks if chunk]
    return pa.chunked_array(chunks)


def put_table(file: Any, table: pa.Table) -> None:
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)


def get_table(file: Any) -> pa.Table:
    return pa.ipc.open_stream(file).read_all()


def in_slices(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Formatting makes several copies, so it takes only a few megabytes at a time."""
    for batch in batches:
        step = max(len(batch) * _SLICE_BYTES // max(size_of(batch), 1), 1)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def slab_columns(columns: Sequence[int], nbytes: int) -> list[Sequence[int]]:
    """Cut columns that take `nbytes` between them into slabs, which are neighbours that take a few megabytes."""
    width = max(len(columns) * _SLAB_BYTES // max(nbytes, 1), 1)
    return [columns[start : start + width] for start in range(0, len(columns), width)]


def in_slabs(table: pa.Table) -> deque[pa.Table]:
    """A queue, so that each slab can be let go once it is used, and the next can take its memory."""
    return deque(map(table.select, slab_columns(range(table.num_columns), size_of(table))))


def with_few_words_coded(table: pa.Table) -> pa.Table:
    """Codes are quicker to move and to write than text. That saves 5% on "make tall.csv to parquet"."""
    return pa.Table.from_arrays(list(map(_coded_if_few_words, table.columns)), table.column_names)


def _coded_if_few_words(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type != pa.string() or len(column) <= _FIRST_ROWS:
        return column
    if column[:_FIRST_ROWS].unique().nbytes > SMALL_DICTIONARY:
        return column
    coded = column.dictionary_encode()  # Its chunks share one dictionary.
    return coded if coded.chunk(0).dictionary.nbytes <= SMALL_DICTIONARY else column
