"""Measures and slices batches of rows, and stores them in temporary files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

_SLICE_BYTES = 6 << 20


def size_of(batch: pa.Table) -> int:
    return int(batch.get_total_buffer_size())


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
