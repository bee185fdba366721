"""Measures, joins and slices batches of rows, and stores them in temporary files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

_SLICE_BYTES = 6 << 20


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
