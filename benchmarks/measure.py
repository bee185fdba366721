"""Timing, memory and imbalance, measured without foldmaker's own code."""

import subprocess
import time
from contextlib import suppress
from statistics import median

import numpy as np
import psutil


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_after_first(timed_run, runs, slow=None):
    """The median of the seconds that `timed_run` gives. If its first run takes over `slow`, that is the only one.

    Otherwise the first run does not count, since it depends on the memory that the tool before it gave back.
    """
    first = timed_run()
    if slow is not None and first > slow:
        return first
    return median(timed_run() for _ in range(runs))


def run(command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def peak_private_mb(command, **options):
    """Resident memory that no file backs, sampled every 5 ms. Sampling slows a run, so it is not a timed one."""
    process, peak = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{command} failed with status {process.returncode}")
    return peak / 1e6


def imbalance(folds, counts):
    """Chi-square of folds by the columns of `counts` and the rows, less the minimum that whole numbers force."""
    k = folds.max() + 1
    table = np.array(
        [[*np.asarray(counts[np.flatnonzero(folds == f)].sum(0)).ravel(), (folds == f).sum()] for f in range(k)]
    )
    table = table[:, table.sum(0) > 0].astype(np.int64)
    even, spare = np.divmod(table.sum(0), k)
    return float(((((table - even) ** 2).sum(0) - spare) * k / table.sum(0)).sum())


def one_hot(values):
    from scipy.sparse import csr_array

    codes = np.unique(np.asarray(values), return_inverse=True)[1]
    return csr_array((np.ones(len(codes), np.int64), (np.arange(len(codes)), codes)))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
