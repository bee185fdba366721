"""Sets the process up, runs the command line and exits."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from pathlib import Path

from foldmaker.cli.commands import cli
from foldmaker.cli.printing import FAILED

# NumPy and Arrow read these when they load. A user's own settings win.
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # Nothing multiplies floats, and starting the threads takes time.
    "NUMPY_MADVISE_HUGEPAGE": "0",  # Huge pages break the memory bound.
    "MIMALLOC_ALLOW_THP": "0",
    "MIMALLOC_PURGE_DELAY": "100",  # Arrow keeps memory that it has freed for this many milliseconds.
    "MIMALLOC_ARENA_RESERVE": "64MiB",  # The default, 1 GiB, counts against `ulimit -d` even if it is unused.
}


def main() -> None:
    _stop_by_exception()
    _open_closed_streams()
    if sys.argv[1:2] != ["score"]:  # A model needs its threads and its garbage collector.
        _tune()
    atexit.register(gc.freeze)
    try:
        cli(prog_name="foldmaker", windows_expand_args=False)
    except SystemExit as stop:
        if stop.code != FAILED:
            raise
        # The temporary files are gone by now. After a failure, an orderly exit can only do harm: Python would
        # flush into a full disk, and Arrow crashes when it joins threads that never got their memory.
        sys.stderr.flush()
        os._exit(FAILED)


def _stop_by_exception() -> None:
    """As an exception, a request to stop removes the temporary files on its way out."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP, and that must hold.
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _open_closed_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115


def _tune() -> None:
    for name, value in _TUNING.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(200_000)
