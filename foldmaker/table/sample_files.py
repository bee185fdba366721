"""The files that a table's rows stand for, and which of them have equal bytes."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, bincount, combine, ranks, take
from foldmaker.util.threads import in_threads, progress

FILES_A_STEP = 500
_OPEN_AT_ONCE = 25  # on each thread. macOS lets a process have 256.
_PARTIAL_BYTES = 1024  # They come from the middle, since many files start with the same header or silence.
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class SampleFiles(NamedTuple):
    """The files of a folder's rows. Each array has a value for each row."""

    paths: pa.Array  # bytes, as the system takes them
    sizes: Array
    originals: pa.Array  # for a copy that Roboflow made, the name of its original; else null
    siblings: Array | None = None  # a code for samples that share a sidecar or may be parts of one, and else -1


def joined_files(parts: Sequence[SampleFiles | None]) -> SampleFiles | None:
    """Concatenate the files of several tables. Return None unless all of them are folders."""
    present = [part for part in parts if part is not None]
    if len(present) < len(parts):
        return None
    paths, sizes, originals, _ = zip(*present, strict=True)
    return SampleFiles(pa.concat_arrays(paths), np.concatenate(sizes), pa.concat_arrays(originals))


def in_steps[R](work: Callable[[slice], R], files: int, label: str) -> list[R]:
    """Work on some hundreds of files at a time, on threads, with a progress bar."""
    steps = [slice(start, start + FILES_A_STEP) for start in range(0, files, FILES_A_STEP)]
    with closing(in_threads(work, steps)) as results:  # No thread may still be writing when a failed run cleans up.
        return list(progress(results, label, len(steps), lambda _: 1))


def read_spans(paths: pa.Array, starts: Array, sizes: Array) -> Iterator[bytes]:
    """Yield a range of bytes from each file.

    The disk is told of many reads before the first is awaited. For small files that are not cached, that takes a
    quarter of the time.
    """
    spans = list(zip(paths.to_pylist(), starts.tolist(), sizes.tolist(), strict=True))
    for first in range(0, len(spans), _OPEN_AT_ONCE):
        opened = []
        try:
            for path, start, size in spans[first : first + _OPEN_AT_ONCE]:
                descriptor = os.open(path, _READING)
                opened.append((descriptor, start, size))
                if sys.platform == "linux":
                    os.posix_fadvise(descriptor, start, size, os.POSIX_FADV_WILLNEED)
            for descriptor, start, size in opened:
                if start:
                    os.lseek(descriptor, start, os.SEEK_SET)
                yield os.read(descriptor, size)
        finally:
            for descriptor, _, _ in opened:
                os.close(descriptor)


def equal_files(files: SampleFiles) -> Array:
    """Return one code for each set of files with equal bytes, and -1 for a file that has no duplicate.

    Files are compared by size, then by a hash of a few bytes, then by one of all. Empty files can leak nothing.
    """
    rows = np.flatnonzero(files.sizes)
    rows, codes = _only_duplicates(rows, ranks(files.sizes[rows])[0])
    for digests_of in (_partial_digests, _whole_digests):
        if len(rows):
            work = partial(digests_of, take(files.paths, rows), files.sizes[rows])
            digests = np.concatenate(in_steps(work, len(rows), "Comparing files"))
            rows, codes = _only_duplicates(rows, combine(codes, ranks(digests)[0]))
    result = np.full(len(files.sizes), -1, np.int32)
    result[rows] = codes
    return result


def _only_duplicates(rows: Array, codes: Array) -> tuple[Array, Array]:
    is_duplicate = bincount(codes, int(codes.max(initial=0)) + 1)[codes] > 1
    return rows[is_duplicate], codes[is_duplicate]


def _partial_digests(paths: pa.Array, sizes: Array, some: slice) -> Array:
    lengths = np.minimum(sizes[some], _PARTIAL_BYTES)
    return np.fromiter(map(hash, read_spans(paths[some], (sizes[some] - lengths) // 2, lengths)), np.int64)


def _whole_digests(paths: pa.Array, _: Array, some: slice) -> Array:
    digests = []
    for path in paths[some].to_pylist():
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            digests.append(hashlib.file_digest(file, "sha256").digest()[:8])
    return np.frombuffer(b"".join(digests), np.int64)
