"""Puts rows in a new order in bounded memory.

Rows are first dealt into buckets, each a run of the output, and then each bucket is put in order. Both
steps work on pieces that fit a processor cache. Buckets move to disk when memory is full, and nothing else
changes, so the output is the same either way. A table that comes as one batch needs no dealing.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, narrow, scatter, stable_order, tally, to_arrow
from foldmaker.formats.batches import size_of
from foldmaker.formats.buckets import Buckets, ByBucket, Dealt
from foldmaker.work import THREADS, in_threads, progress

MEMORY = 320 << 20  # the most that the rows held may take
MAX_BUCKET = 12 << 20
_BUCKETS = 128  # how many there are, unless that would make them too small or too large
_PIECE_BYTES = 4096  # the size aimed at for one column of one bucket's share of a batch

# docs/files.md promises at most 400 MB and 48 bytes a row. These estimates decide how much of that the rows may take.
_SPARE_PER_ROW = 20  # the part of the 48 bytes that is free during a shuffle
_BUCKETS_PER_THREAD = 3.5  # what a thread holds, in buckets
_THREAD_BYTES_PER_COLUMN = 40_000  # and beyond that for each column
_LEAST_MEMORY_DIVISOR = 6  # The rows may always take MEMORY divided by this.

Encode = Callable[[pa.Table], Any]


class _Plan(NamedTuple):
    """The sizes of one shuffle."""

    rows: int  # of the input
    columns: int
    nbytes: int
    bucket_rows: int
    buckets: int
    memory: int  # for the rows held


def _gather(batch: pa.Table, picks: Array) -> pa.Table:
    return pc.take(batch, to_arrow(picks))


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


def reorder(
    batches: Iterable[pa.Table],
    order: Array,
    shape: tuple[int, int],
    least: int,
    encode: Encode,
    folder: Path | None,
) -> Generator[Any, None, None]:
    """`encode` of the rows `order`, in batches of `least` bytes or more. `shape` is the rows and about their bytes."""
    rows, nbytes = shape
    batches = iter(batches)
    first = next(batches)
    plan = _plan(first, rows, nbytes, least, len(order))
    # Not dealing a single batch saves 25% on "make tall.csv".
    if len(first) == rows:
        yield from _gathered_directly(first, order, plan, encode)
        return
    # Nothing may hold on to the first batch once it is dealt. An iterator lets go of its list when it is done.
    batches = chain(iter([first]), batches)
    del first
    yield from _through_buckets(batches, order, plan, encode, folder)


def _plan(first: pa.Table, rows: int, nbytes: int, least: int, output_rows: int) -> _Plan:
    nbytes = max(nbytes, first.nbytes * rows // len(first))
    bucket_bytes = max(least, min(nbytes // _BUCKETS, MAX_BUCKET))
    bucket_rows = max(bucket_bytes * rows // max(nbytes, 1), 1)
    return _Plan(
        rows=rows,
        columns=first.num_columns,
        nbytes=nbytes,
        bucket_rows=bucket_rows,
        buckets=len(range(0, output_rows, bucket_rows)),
        memory=_memory_for_rows(rows, first.num_columns, bucket_bytes),
    )


def _memory_for_rows(rows: int, columns: int, bucket_bytes: int) -> int:
    """MEMORY, less whatever the threads need beyond the allowance for each row."""
    per_thread = int(_BUCKETS_PER_THREAD * bucket_bytes) + _THREAD_BYTES_PER_COLUMN * columns
    per_thread -= pa.total_allocated_bytes() // 2
    shortfall = max(THREADS * per_thread - _SPARE_PER_ROW * rows, 0)
    return int(max(MEMORY - shortfall, MEMORY // _LEAST_MEMORY_DIVISOR))


def _writing(encoded: Iterable[Any], plan: _Plan) -> Iterator[Any]:
    return progress(encoded, "Writing", plan.buckets, lambda _: 1)


def _gathered_directly(table: pa.Table, order: Array, plan: _Plan, encode: Encode) -> Iterator[Any]:
    """With all rows in one batch, there is nothing to deal."""

    def encode_run(start: int) -> Any:
        return encode(_gather(table, order[start : start + plan.bucket_rows]))

    starts = range(0, len(order), plan.bucket_rows)
    return _writing(in_threads(encode_run, starts), plan)


def _through_buckets(
    batches: Iterable[pa.Table], order: Array, plan: _Plan, encode: Encode, folder: Path | None
) -> Iterator[Any]:
    # Each input row gets its place in the output. Rows that are left out go to a bucket past the end.
    past_end = plan.buckets * plan.bucket_rows
    places = scatter(np.full(plan.rows, past_end, narrow(past_end)), order)
    deal = partial(_deal, plan, places)
    # Dealing larger batches saves 9% on "make wide.csv to parquet".
    batches = coalesce(batches, _dealing_bytes(plan))
    with ExitStack() as stack:
        buckets = Buckets(plan.buckets, plan.memory, plan.nbytes, folder, stack)
        for dealt in in_threads(deal, numbered(progress(batches, "Shuffling", plan.rows, len))):
            buckets.add(dealt)
        pa.default_memory_pool().release_unused()

        def encode_bucket(bucket: int) -> Any:
            batch, bucket_places = buckets.pop(bucket)
            return encode(_in_order(batch, bucket_places - bucket * plan.bucket_rows))

        yield from _writing(in_threads(encode_bucket, range(plan.buckets)), plan)


def _dealing_bytes(plan: _Plan) -> int:
    """Each batch is cut into a piece for every bucket and column, so more of those call for larger batches."""
    wanted = plan.buckets * plan.columns * _PIECE_BYTES
    affordable = MAX_BUCKET // 2 + min(plan.rows // 2, 2 * MAX_BUCKET)  # The memory bound grows with the rows.
    return min(wanted, affordable)


def _deal(plan: _Plan, all_places: Array, numbered_batch: tuple[slice, pa.Table]) -> Dealt:
    """Sort a batch by bucket. Its stretch of `all_places` is sorted alike where it lies, which saves a copy."""
    rows, batch = numbered_batch
    places = all_places[rows]
    buckets = (places // plan.bucket_rows).astype(narrow(plan.buckets))
    sizes = tally(buckets, plan.buckets + 1)[: plan.buckets]
    bounds = np.cumsum([0, *sizes]).tolist()
    picks = stable_order(buckets)[: bounds[-1]]
    places[: len(picks)] = places[picks]
    return Dealt(ByBucket(_gather(batch, picks), bounds), ByBucket(places, bounds))


def _in_order(batch: pa.Table, places: Array) -> pa.Table:
    """Move each row of the batch to its place."""
    picks = scatter(np.empty(len(places), np.int32), places)
    return _gather(batch, picks)
