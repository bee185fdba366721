"""Threads and progress bars for long work."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
lazy from concurrent.futures import Future, ThreadPoolExecutor

lazy from tqdm import tqdm

from foldmaker.util.machine import processors
from foldmaker.util.memory import budget

_MOST_THREADS = 8  # More would wait for the one thread that reads or writes the file.
_THREAD_BYTES = 120_000_000  # of the budget, for each thread. It holds a few batches, and so does its allocator.
PATIENCE = 1  # seconds before a progress bar appears
_processors = cache(processors)
show_progress = ContextVar("show_progress", default=False)


def threads() -> int:
    return max(min(_processors(), _MOST_THREADS, budget().aim // _THREAD_BYTES), 1)


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an error means that memory ran out, as it does when a thread cannot get a stack."""
    signs = ("can't start new thread", "Failed to launch worker thread", "bad_alloc", "can't allocate")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
    """Map a function over items on threads, in order, reading only a few items ahead."""
    items = iter(items)
    head = deque(islice(items, 2))
    if len(head) < 2:  # A single item needs no pool. Not importing one saves 5% on "make small.csv".
        yield from map(function, head)
        return
    # Freeing one large block teaches glibc to keep batch-sized ones, and not to ask the system for each again.
    # That saves 20% on "check tall.csv".
    bytes(8 << 20)
    workers = threads()
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[R]] = deque()
        for item in chain(drained(head), items):
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def in_background[R](work: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Run `work` on a thread during the block. Yield a function that waits for its result, and returns it once."""
    with ThreadPoolExecutor(1) as pool:
        waiting = [pool.submit(copy_context().run, work)]
        yield lambda: waiting.pop().result()


def drained[T](queue: deque[T]) -> Iterator[T]:
    """Pop and yield the items of a queue, so that the memory of each can be freed."""
    while queue:
        yield queue.popleft()


def progress[T](items: Iterable[T], label: str, total: int | None, size: Callable[[T], int]) -> Iterator[T]:
    """Yield the items. On a terminal, show a progress bar if they take long."""
    if not (show_progress.get() and sys.stderr.isatty()):
        yield from items
        return
    bar_format = "{desc}: {n:,}" if total is None else "{l_bar}{bar}| {remaining} left"
    with tqdm(desc=label, total=total, delay=PATIENCE, leave=False, bar_format=bar_format) as bar:
        for item in items:
            bar.update(size(item))
            yield item
