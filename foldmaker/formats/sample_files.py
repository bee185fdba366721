"""The files that a table's rows stand for, and which of them have equal bytes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array, combine, ranks, take, tally
from foldmaker.work import in_threads, progress

R = TypeVar("R")

_FILES_A_STEP = 500
_GLIMPSE = 1024  # bytes from the middle of a file. Its start is often a header or silence, which many files share.
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class SampleFiles(NamedTuple):
    """Each array has a value for each row."""

    paths: pa.Array  # bytes, as the system takes them
    sizes: Array
    originals: pa.Array  # for a copy that Roboflow made, the name of its original; else null


def joined_files(parts: Sequence[SampleFiles | None]) -> SampleFiles | None:
    """The files of several tables, if all of them are folders."""
    present = [part for part in parts if part is not None]
    if len(present) < len(parts):
        return None
    paths, sizes, originals = zip(*present, strict=True)
    return SampleFiles(pa.concat_arrays(paths), np.concatenate(sizes), pa.concat_arrays(originals))


def in_steps(work: Callable[[slice], R], files: int, label: str, threaded: bool = False) -> Iterator[R]:
    """Work on some hundreds of files at a time, with a progress bar.

    Threads pay only where the system has much to do for each call. Otherwise they wait for Python's lock.
    """
    steps = [slice(start, start + _FILES_A_STEP) for start in range(0, files, _FILES_A_STEP)]
    results = in_threads(work, steps) if threaded else (work(step) for step in steps)
    with closing(results):  # No thread may still be writing when a failed run cleans up.
        yield from progress(results, label, len(steps), lambda _: 1)


def equal_files(files: SampleFiles) -> Array:
    """One code for each set of files with equal bytes, and -1 for a file that has no twin.

    It is a sieve: by size, then by a glimpse of each file, then by all its bytes. Empty files can leak nothing.
    """
    rows = np.flatnonzero(files.sizes)
    rows, codes = _with_twins(rows, ranks(files.sizes[rows])[0])
    for digest, threaded in ((_glimpse, False), (_whole_digest, True)):
        if len(rows):
            digests = _digests(digest, take(files.paths, rows), files.sizes[rows], threaded)
            rows, codes = _with_twins(rows, combine(codes, ranks(digests)[0]))
    result = np.full(len(files.sizes), -1, np.int32)
    result[rows] = codes
    return result


def _with_twins(rows: Array, codes: Array) -> tuple[Array, Array]:
    has_twin = tally(codes, int(codes.max(initial=0)) + 1)[codes] > 1
    return rows[has_twin], codes[has_twin]


def _digests(digest: Callable[[bytes, int], int], paths: pa.Array, sizes: Array, threaded: bool) -> Array:
    def of_some(some: slice) -> Array:
        return np.fromiter(map(digest, paths[some].to_pylist(), sizes[some].tolist()), np.int64)

    return np.concatenate(list(in_steps(of_some, len(paths), "Comparing files", threaded)))


def _glimpse(path: bytes, size: int) -> int:
    descriptor = os.open(path, _READING)
    try:
        if size > _GLIMPSE:
            os.lseek(descriptor, (size - _GLIMPSE) // 2, os.SEEK_SET)
        return hash(os.read(descriptor, _GLIMPSE))
    finally:
        os.close(descriptor)


def _whole_digest(path: bytes, _: int) -> int:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8], signed=True)
