"""Holds the rows of a shuffle between its two steps, in memory or on disk."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
lazy import tempfile

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array
from foldmaker.util.batches import get_table, put_table, size_of
from foldmaker.util.threads import in_threads


class ByBucket(NamedTuple):
    """A table or an array whose rows are sorted by bucket."""

    rows: Any
    bounds: list[int]  # where each bucket starts, and where the last one ends


class Buckets:
    """Partitioned batches. The first stay in memory. Later ones go to a buffer, which spills to a file per bucket."""

    def __init__(self, count: int, memory: int, nbytes: int, folder: Path | None, stack: ExitStack) -> None:
        """Prepare for about `nbytes`, of which `memory` may be held. A spill directory is made in `folder`."""
        self._count = count
        self._folder = folder
        self._stack = stack
        if nbytes < 2 * memory:
            self._buffer_limit = memory // 8
            self._room = memory - self._buffer_limit  # the bytes that are left for resident batches
        else:  # Most rows must spill anyway, so none are resident and the buffer is larger.
            self._buffer_limit = memory // 3
            self._room = 0
        self._resident: list[ByBucket] = []
        self._buffered: list[ByBucket] = []
        self._buffered_bytes = 0
        self._positions: list[ByBucket] = []
        self._spills = 0
        self._spill_directory: Path  # set by the first spill

    def add(self, batch: ByBucket, positions: ByBucket) -> None:
        """Store a batch, and the position of each of its rows in the output."""
        self._positions.append(positions)
        size = size_of(batch.rows)
        # Once a batch has been buffered, no later one may be resident, or it would come back ahead of that one.
        if size <= self._room and not (self._buffered or self._spills):
            self._resident.append(batch)
            self._room -= size
            return
        self._buffered.append(batch)
        self._buffered_bytes += size
        if self._buffered_bytes > self._buffer_limit + self._room:
            self._spill()

    def pop(self, bucket: int) -> tuple[pa.Table, Array]:
        """Return a bucket's rows in the order in which they came, and their positions in the output."""
        tables = _rows_in(self._resident, bucket)
        if self._spills:
            path = self._spill_directory / str(bucket)
            with pa.OSFile(str(path)) as file:
                stored = pa.BufferReader(file.read_buffer())
            path.unlink()
            tables += [get_table(stored) for _ in range(self._spills)]
        tables += _rows_in(self._buffered, bucket)
        return pa.concat_tables(tables), np.concatenate(_rows_in(self._positions, bucket))

    def _spill(self) -> None:
        """Append the buffered rows to their buckets' files."""
        if not self._spills:
            directory = tempfile.TemporaryDirectory(suffix=".tmp", prefix=".foldmaker-", dir=self._folder)
            self._spill_directory = Path(self._stack.enter_context(directory))
        list(in_threads(self._spill_bucket, range(self._count)))
        self._buffered = []
        self._buffered_bytes = 0
        self._room = 0
        self._spills += 1

    def _spill_bucket(self, bucket: int) -> None:
        rows = pa.concat_tables(_rows_in(self._buffered, bucket))
        with pa.OSFile(str(self._spill_directory / str(bucket)), "ab") as file:
            put_table(file, rows.combine_chunks())


def _rows_in(batches: list[ByBucket], bucket: int) -> list[Any]:
    return [rows[bounds[bucket] : bounds[bucket + 1]] for rows, bounds in batches]
