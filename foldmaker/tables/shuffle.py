"""Puts rows in a new order in bounded memory.

Rows are first dealt into buckets, each a run of the output, and then each bucket is put in order. Both
steps work on pieces that fit a processor cache. Buckets move to disk when memory is full, and nothing else
changes, so the output is the same either way.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..arrays import Array, narrow, stable_order, take, tally
from ..work import in_threads, progress

MEMORY = 256 << 20
MAX_BUCKET = 24 << 20


def size_of(batch: pa.Table) -> int:
    return int(batch.nbytes)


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
    batches: Iterable[pa.Table], order: Array, rows: int, nbytes: int, least: int, folder: Path | None
) -> Generator[pa.Table, None, None]:
    """The rows `order` of a table of about `nbytes`, in batches of `least` bytes or more."""
    batches = iter(batches)
    first = next(batches)
    nbytes = max(nbytes, size_of(first) * rows // len(first))
    bucket_bytes = min(max(least, nbytes // 64), MAX_BUCKET)
    step = max(bucket_bytes * rows // max(nbytes, 1), 1)
    count = -(-len(order) // step)
    place = np.full(rows, count * step, narrow(count * step))  # rows left out go to a bucket past the end
    place[order] = np.arange(len(order), dtype=place.dtype)

    def deal(item: tuple[slice, pa.Table]) -> tuple[pa.Table, Array, list[int]]:
        buckets = (place[item[0]] // step).astype(narrow(count))
        bounds = np.cumsum([0, *tally(buckets, count + 1)[:count]])
        picks = stable_order(buckets)[: bounds[-1]]
        return take(item[1], picks), place[item[0]][picks], bounds.tolist()

    with ExitStack() as stack:
        store = _Buckets(count, folder, stack)
        # Each batch is cut into a piece for every bucket and column, so more of those call for larger batches.
        batches = coalesce(chain([first], batches), min(count * first.num_columns << 15, MAX_BUCKET // 2))
        del first
        for batch, places, bounds in in_threads(deal, numbered(progress(batches, "Shuffling", rows, len))):
            store.add(batch, places, bounds)

        def settle(bucket: int) -> pa.Table:
            batch, places = store.pop(bucket)
            picks = np.empty(len(places), np.int32)
            picks[places - bucket * step] = np.arange(len(places), dtype=np.int32)
            return take(batch, picks)

        yield from in_threads(settle, range(count))


class _Buckets:
    """Rows and their places in the output, by bucket, in memory until there are too many."""

    def __init__(self, count: int, folder: Path | None, stack: ExitStack) -> None:
        self.pieces: list[list[pa.Table]] = [[] for _ in range(count)]
        self.places: list[list[Array]] = [[] for _ in range(count)]
        self.held, self.spills, self.folder, self.stack = 0, 0, folder, stack

    def add(self, batch: pa.Table, places: Array, bounds: list[int]) -> None:
        for bucket, pieces in enumerate(self.pieces):
            start, stop = bounds[bucket : bucket + 2]
            pieces.append(batch.slice(start, stop - start))
            self.places[bucket].append(places[start:stop])
        self.held += size_of(batch)
        if self.held > (MEMORY // 2 if self.spills else MEMORY):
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
            table, self.pieces[bucket] = pa.concat_tables(self.pieces[bucket]), []
            self.places[bucket] = [np.concatenate(self.places[bucket])]
            with pa.OSFile(str(self._path(bucket)), "ab") as file, pa.ipc.new_stream(file, table.schema) as stream:
                stream.write_table(table.combine_chunks())

        list(in_threads(append, range(len(self.pieces))))
        self.held, self.spills = 0, self.spills + 1

    def pop(self, bucket: int) -> tuple[pa.Table, Array]:
        pieces, places = self.pieces[bucket], np.concatenate(self.places[bucket])
        self.pieces[bucket], self.places[bucket] = [], []
        if self.spills:
            with pa.OSFile(str(self._path(bucket))) as file:
                pieces = [pa.ipc.open_stream(file).read_all() for _ in range(self.spills)] + pieces
            self._path(bucket).unlink()
        return pa.concat_tables(pieces).combine_chunks(), places
