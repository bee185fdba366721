"""Puts rows in a new order, and encodes them a run at a time. A run is a range of consecutive rows of the output.

A table that arrives as a single batch, as a frame does, is gathered run by run. Any other is first partitioned into a
bucket for each run, and those spill to disk only when memory is full. The rows are the same in either case, and so are
the runs of a text output.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.output.buckets import Buckets, ByBucket
from foldmaker.util import memory
from foldmaker.util.arrays import Array, bincount, scatter, smallest_int, stable_order
from foldmaker.util.batches import coalesce, numbered, take_rows
from foldmaker.util.threads import drained, in_threads, progress, threads

_MOST_RUNS = 512  # With more, each bucket's share of a batch would be too small to be worth moving.
_RUNS_PER_THREAD = 4  # A thread holds its run as a bucket, in order, encoded, and waiting to be written.
_COLUMN_BYTES = 50_000  # what a thread holds for each column beyond its values, mostly to describe its chunks
_LEAST_HELD_DIVISOR = 24  # A shuffle tries to hold at least the table's size divided by this.
_PIECE_BYTES = 4096  # the size aimed at for one column of one bucket's share of a batch

Encode = Callable[[pa.Table], Any]


class Shape(NamedTuple):
    """What is known of a table before it is read."""

    rows: int
    nbytes: int
    run_bytes: int  # how much is worth encoding at a time
    has_fixed_runs: bool  # whether the runs show in the output, and so must not depend on how the rows arrive


class _Plan(NamedTuple):
    rows: int  # of the input
    columns: int
    nbytes: int
    run_rows: int
    runs: int
    thread_bytes: int  # what the threads hold between them


def reorder(
    batches: Iterable[pa.Table], order: Array, shape: Shape, encode: Encode, folder: Path | None
) -> Generator[Any]:
    """Yield `encode` of each run of the rows `order`. Any spill goes into `folder`."""
    batches = iter(batches)
    first = next(batches)
    plan = _plan(first, shape, len(order))
    is_one_batch = len(first) == plan.rows
    # Nothing may hold on to the first batch once it is used.
    batches = chain(drained(deque([first])), batches)
    del first
    if is_one_batch:
        table = next(batches)
        runs = (order[start : start + plan.run_rows] for start in range(0, len(order), plan.run_rows))
        yield from _writing(in_threads(lambda rows: encode(take_rows(table, rows)), runs), plan)
    else:
        yield from _through_buckets(batches, order, plan, encode, folder)


def _plan(first: pa.Table, shape: Shape, output_rows: int) -> _Plan:
    nbytes = max(shape.nbytes, first.nbytes * shape.rows // len(first))
    basis = shape.nbytes if shape.has_fixed_runs else nbytes
    runs = min(-(-basis // shape.run_bytes), _MOST_RUNS)
    if not shape.has_fixed_runs and runs > 1:
        runs += -runs % threads()  # A few long runs should keep all threads busy to the end.
    run_rows = -(-shape.rows // max(runs, 1))
    run_bytes = nbytes * run_rows // shape.rows
    thread_bytes = threads() * (_RUNS_PER_THREAD * run_bytes + _COLUMN_BYTES * first.num_columns)
    return _Plan(shape.rows, first.num_columns, nbytes, run_rows, -(-output_rows // run_rows), thread_bytes)


def _writing(encoded: Iterable[Any], plan: _Plan) -> Iterator[Any]:
    return progress(encoded, "Writing", plan.runs, lambda _: 1)


def _through_buckets(
    batches: Iterable[pa.Table], order: Array, plan: _Plan, encode: Encode, folder: Path | None
) -> Iterator[Any]:
    # Each input row gets its position in the output. Rows that are left out go to a bucket past the end.
    past_end = plan.runs * plan.run_rows
    positions = scatter(np.full(plan.rows, past_end, smallest_int(past_end)), order)
    # Each batch is cut into a piece for every bucket and column, so more of those call for larger batches.
    batch_bytes = min(plan.runs * plan.columns * _PIECE_BYTES, plan.nbytes * plan.run_rows // plan.rows)
    with ExitStack() as stack:
        buckets = Buckets(plan.runs, max(_room_for_rows(plan), batch_bytes), plan.nbytes, folder, stack)
        arriving = progress(coalesce(batches, batch_bytes), "Shuffling", plan.rows, len)
        for partitioned in in_threads(partial(_partition, plan, positions), numbered(arriving)):
            buckets.add(*partitioned)
        pa.default_memory_pool().release_unused()

        def encode_bucket(bucket: int) -> Any:
            batch, bucket_positions = buckets.pop(bucket)
            picks = scatter(np.empty(len(batch), np.int32), bucket_positions - bucket * plan.run_rows)
            return encode(take_rows(batch, picks))

        yield from _writing(in_threads(encode_bucket, range(plan.runs)), plan)


def _room_for_rows(plan: _Plan) -> int:
    """Return the bytes that the buckets may hold in memory.

    Each spill writes to every bucket's file, so many small spills are slow. If the order of a very long table has used
    up the room by itself, the rows therefore draw on the reserve.
    """
    worth_holding = min(plan.nbytes // _LEAST_HELD_DIVISOR, memory.reserve() - plan.thread_bytes)
    return max(memory.room() - plan.thread_bytes, worth_holding)


def _partition(plan: _Plan, all_positions: Array, numbered_batch: tuple[slice, pa.Table]) -> tuple[ByBucket, ByBucket]:
    """Sort a batch and its slice of `all_positions` by bucket. The slice is sorted in place, which saves a copy."""
    rows, batch = numbered_batch
    positions = all_positions[rows]
    buckets = (positions // plan.run_rows).astype(smallest_int(plan.runs))
    sizes = bincount(buckets, plan.runs + 1)[: plan.runs]
    bounds = np.cumsum([0, *sizes]).tolist()
    picks = stable_order(buckets)[: bounds[-1]]
    positions[: len(picks)] = positions[picks]
    return ByBucket(take_rows(batch, picks), bounds), ByBucket(positions, bounds)
