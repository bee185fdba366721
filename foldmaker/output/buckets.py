"""Holds the rows of a shuffle between its two steps, in memory or on disk."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array
from foldmaker.util.batches import get_table, put_table, size_of
from foldmaker.util.threads import in_threads


class ByBucket(NamedTuple):
    """A table or an array whose rows are sorted by bucket."""

    rows: Any
    bounds: list[int]  # where each bucket starts, and where the last one ends

    def share(self, bucket: int) -> Any:
        return self.rows[self.bounds[bucket] : self.bounds[bucket + 1]]


class Dealt(NamedTuple):
    batch: ByBucket
    places: ByBucket  # each row's place in the output


class Buckets:
    """Dealt batches. The first are kept in memory. Later ones wait in a window, which spills to a file per bucket."""

    def __init__(self, count: int, memory: int, nbytes: int, folder: Path | None, stack: ExitStack) -> None:
        """About `nbytes` will come, of which `memory` may be held. A spill directory is made in `folder`."""
        self._count = count
        self._folder = folder
        self._stack = stack
        if nbytes < 2 * memory:
            self._window = memory // 8
            self._room = memory - self._window
        else:  # Most rows must spill anyway, so none are kept and the window is larger.
            self._window = memory // 3
            self._room = 0
        self._kept: list[ByBucket] = []
        self._waiting: list[ByBucket] = []
        self._places: list[ByBucket] = []
        self._spills = 0

    def add(self, dealt: Dealt) -> None:
        """Once the room for kept batches is used up it turns negative, and then measures what is waiting."""
        self._places.append(dealt.places)
        self._room -= size_of(dealt.batch.rows)
        if self._room >= 0:
            self._kept.append(dealt.batch)
        else:
            self._waiting.append(dealt.batch)
        if self._room < -self._window:
            self._spill()

    def pop(self, bucket: int) -> tuple[pa.Table, Array]:
        """A bucket's rows in the order in which they came, and their places in the output."""
        tables = _shares(self._kept, bucket)
        tables += self._read_back(bucket)
        tables += _shares(self._waiting, bucket)
        return pa.concat_tables(tables), np.concatenate(_shares(self._places, bucket))

    def _path(self, bucket: int) -> Path:
        return Path(self._folder or "", str(bucket))

    def _spill(self) -> None:
        if not self._spills:
            import tempfile

            directory = tempfile.TemporaryDirectory(suffix=".tmp", prefix=".foldmaker-", dir=self._folder)
            self._folder = Path(self._stack.enter_context(directory))
        list(in_threads(self._append_waiting, range(self._count)))
        self._waiting = []
        self._room = -1  # No later batch may be kept, or it would come back ahead of the spilled ones.
        self._spills += 1

    def _append_waiting(self, bucket: int) -> None:
        rows = pa.concat_tables(_shares(self._waiting, bucket))
        with pa.OSFile(str(self._path(bucket)), "ab") as file:
            put_table(file, rows.combine_chunks())

    def _read_back(self, bucket: int) -> list[pa.Table]:
        """The bucket's table from each spill. Its file is removed."""
        if not self._spills:
            return []
        path = self._path(bucket)
        with pa.OSFile(str(path)) as file:
            stored = pa.BufferReader(file.read_buffer())
        path.unlink()
        return [get_table(stored) for _ in range(self._spills)]


def _shares(dealt: list[ByBucket], bucket: int) -> list[Any]:
    return [rows.share(bucket) for rows in dealt]
