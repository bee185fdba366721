"""Measures batches of rows, and stores them in temporary files."""

from __future__ import annotations

from typing import Any

import pyarrow as pa


def size_of(batch: pa.Table) -> int:
    return int(batch.get_total_buffer_size())


def put_table(file: Any, table: pa.Table) -> None:
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)


def get_table(file: Any) -> pa.Table:
    return pa.ipc.open_stream(file).read_all()
