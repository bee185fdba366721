"""Puts rows in a new order in bounded memory.

Rows are first dealt into buckets, each a run of the output, and then each bucket is put in order. Both
steps work on pieces that fit a processor cache. Buckets move to disk when memory is full, and nothing else
changes, so the output is the same either way. A table that comes as one batch needs no dealing.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, narrow, scatter, stable_order, tally, to_arrow
from foldmaker.work import THREADS, in_threads, progress

MEMORY = 320 << 20  # the most that the rows held may take
MAX_BUCKET = 12 << 20


def size_of(batch: pa.Table) -> int:
    return int(batch.get_total_buffer_size())


def _gather(batch: pa.Table, picks: Array) -> pa.Table:
    return pc.take(batch, to_arrow(picks), boundscheck=False)


def numbered(batches: Iterable[pa.Table]) -> Iterator[tuple[slice, pa.Table]]:
    start = 0
    for batch in batches:
        yield slice(start, start + len(batch)), batch
        start += len(batch)


def coalesce(batches: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    waiting, held = [], 0
    for batch in batches:
        waiting.append(batch)
        held += size_of(batch)
        if held >= size:
            yield pa.concat_tables(waiting)
            waiting, held = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def reorder(
    batches: Iterable[pa.Table],
    order: Array,
    shape: tuple[int, int],
    least: int,
    encode: Callable[[pa.Table], Any],
    folder: Path | None,
) -> Generator[Any, None, None]:
    """`encode` of the rows `order`, in batches of `least` bytes or more. `shape` is the rows and about their bytes."""
    batches, (rows, nbytes) = iter(batches), shape
    first = next(batches)
    nbytes = max(nbytes, first.nbytes * rows // len(first))
    bucket_bytes = max(least, min(nbytes // 128, MAX_BUCKET))
    step = max(bucket_bytes * rows // max(nbytes, 1), 1)
    # Of the promised 400 MB and 48 bytes a row, this much is left beside the reader and the threads' buckets.
    spare = 20 * rows - THREADS * (
        7 * bucket_bytes // 2 + (first.num_columns * 40_000) - pa.total_allocated_bytes() // 2
    )
    memory = min(MEMORY, max(MEMORY + spare, MEMORY // 6))
    count = -(-len(order) // step)
    if len(first) == rows:  # all in one batch, so there is nothing to deal
        runs = (order[start : start + step] for start in range(0, len(order), step))
        yield from progress(in_threads(lambda run: encode(_gather(first, run)), runs), "Writing", count, lambda _: 1)
        return
    batches = chain(iter([first]), batches)  # an iterator lets go of its list when done
    columns, first = first.num_columns, None
    place = np.full(rows, count * step, narrow(count * step))  # rows left out go to a bucket past the end
    scatter(place, order)

    def deal(item: tuple[slice, pa.Table]) -> tuple[pa.Table, Array, list[int]]:
        places = place[item[0]]
        buckets = (places // step).astype(narrow(count))
        bounds = np.cumsum([0, *tally(buckets, count + 1)[:count]])
        picks = stable_order(buckets)[: bounds[-1]]
        places[: len(picks)] = places[picks]
        return _gather(item[1], picks), places, bounds.tolist()

    def settle(bucket: int) -> Any:
        batch, places = store.pop(bucket)
        return encode(_gather(batch, scatter(np.empty(len(places), np.int32), places - bucket * step)))

    with ExitStack() as stack:
        store = _Buckets(count, memory, nbytes, folder, stack)
        # Each batch is cut into a piece for every bucket and column, so more of those call for larger batches.
        batches = coalesce(batches, min(count * columns << 12, MAX_BUCKET // 2 + min(rows // 2, 2 * MAX_BUCKET)))
        for batch, places, bounds in in_threads(deal, numbered(progress(batches, "Shuffling", rows, len))):
            store.add(batch, places, bounds)
        pa.default_memory_pool().release_unused()
        yield from progress(in_threads(settle, range(count)), "Writing", count, lambda _: 1)


class _Buckets:
    """Dealt batches. The first stay in memory; later ones pass through a window to one file for each bucket."""

    def __init__(self, count: int, memory: int, nbytes: int, folder: Path | None, stack: ExitStack) -> None:
        self.count, self.folder, self.stack = count, folder, stack
        self.window = memory // 8 if nbytes < 2 * memory else memory // 3
        self.room = memory - self.window if nbytes < 2 * memory else 0
        self.kept: list[tuple[pa.Table, list[int]]] = []
        self.waiting: list[tuple[pa.Table, list[int]]] = []
        self.places: list[tuple[Array, list[int]]] = []
        self.spills = 0

    def add(self, batch: pa.Table, places: Array, bounds: list[int]) -> None:
        self.places.append((places, bounds))
        self.room -= size_of(batch)
        (self.kept if self.room >= 0 else self.waiting).append((batch, bounds))
        if self.room < -self.window:
            self._spill()

    def _path(self, bucket: int) -> Path:
        return Path(self.folder or "", str(bucket))

    def _spill(self) -> None:
        if not self.spills:
            import tempfile

            self.folder = Path(
                self.stack.enter_context(tempfile.TemporaryDirectory(".tmp", ".foldmaker-", self.folder))
            )

        def append(bucket: int) -> None:
            with pa.OSFile(str(self._path(bucket)), "ab") as file:
                put_table(file, pa.concat_tables(_share(self.waiting, bucket)).combine_chunks())

        list(in_threads(append, range(self.count)))
        self.waiting, self.room, self.spills = [], -1, self.spills + 1

    def pop(self, bucket: int) -> tuple[pa.Table, Array]:
        tables = _share(self.kept, bucket)
        if self.spills:
            with pa.OSFile(str(self._path(bucket))) as file:
                stored = pa.BufferReader(file.read_buffer())
            self._path(bucket).unlink()
            tables += [get_table(stored) for _ in range(self.spills)]
        return pa.concat_tables(tables + _share(self.waiting, bucket)), np.concatenate(_share(self.places, bucket))


def _share(dealt: list[tuple[Any, list[int]]], bucket: int) -> list[Any]:
    return [rows[bounds[bucket] : bounds[bucket + 1]] for rows, bounds in dealt]


def put_table(file: Any, table: pa.Table) -> None:
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)


def get_table(file: Any) -> pa.Table:
    return pa.ipc.open_stream(file).read_all()
