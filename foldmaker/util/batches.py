"""Measures, joins, gathers and slices batches of rows, and stores them in temporary files."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, to_arrow

_SLICE_BYTES = 6 << 20


def size_of(batch: pa.Table) -> int:
    return int(batch.get_total_buffer_size())


def numbered(batches: Iterable[pa.Table]) -> Iterator[tuple[slice, pa.Table]]:
    """Yield each batch with the slice of rows that it holds."""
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


def take_rows(batch: pa.Table, picks: Array) -> pa.Table:
    """Take the rows `picks` of a batch, without checking their bounds."""
    indices = to_arrow(picks)
    if not any(pa.types.is_list(kind) or pa.types.is_large_list(kind) for kind in batch.schema.types):
        return pc.take(batch, indices, boundscheck=False)
    columns = [
        pc.take(_as_fixed_size_lists(column), indices, boundscheck=False).cast(column.type) for column in batch.columns
    ]
    return pa.Table.from_arrays(columns, schema=batch.schema)


def _as_fixed_size_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn float lists of one length into fixed-size lists.

    Arrow takes any other list item by item, so this saves 12% on "make vectors.parquet".
    """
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
    """Cut batches into slices of a few megabytes, since formatting makes several copies."""
    for batch in batches:
        step = max(len(batch) * _SLICE_BYTES // max(size_of(batch), 1), 1)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)
