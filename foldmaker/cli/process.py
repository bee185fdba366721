"""Sets the process up, runs the command line and exits."""

import errno
import gc
import io
import os
import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import ctypes

from foldmaker.cli.commands import cli
from foldmaker.cli.printing import FAILED, echo
from foldmaker.util.machine import available_memory

# Large pages are held whole however little of them is used, and a virtual machine is slow to hand out fresh ones.
# NumPy and Arrow read these when they load, and a user's own settings win.
_TUNING = {
    "NUMPY_MADVISE_HUGEPAGE": "0",
    "MIMALLOC_ALLOW_THP": "0",
    "MIMALLOC_ARENA_RESERVE": "64MiB",  # The default, 1 GiB, counts against `ulimit -d` even if it is unused.
}
_AMPLE_MEMORY = 4 << 30
# By their numbers in malloc.h: the size from which blocks are mapped by themselves, and how much may lie unused.
_MALLOC_SETTINGS = {-3: 32 << 20, -1: 512 << 20}


def main() -> None:
    # As an exception, a request to stop removes the temporary files on its way out.
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP, and that must hold.
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The process was started with this stream closed.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if sys.platform == "win32":
        _report_closed_pipes()
    # A model needs its threads, its garbage collector and an orderly exit.
    if sys.argv[1:2] in (["score"], ["suggest"]):
        sys.exit(_run())
    _tune()
    status = _run()
    # Skip Python's shutdown. Every file is closed by now, and Arrow crashes when it joins threads that never got
    # their memory.
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


def _run() -> int:
    try:
        cli(prog_name="foldmaker", windows_expand_args=False)
    except SystemExit as stop:
        return int(stop.code or 0)
    except OSError as error:  # Only Click's own printing, of help, can raise it.
        echo(f"Error: Cannot write standard output: {error.strerror}.", err=True)
        return FAILED
    return 0


class _WindowsPipe(io.FileIO):
    """A pipe that raises BrokenPipeError if nobody reads it. Windows calls that an invalid argument."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def _report_closed_pipes() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
            pipe = io.BufferedWriter(_WindowsPipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True))


def _tune() -> None:
    for name, value in _TUNING.items():
        os.environ.setdefault(name, value)
    # Loading libraries would start threads that nothing uses, and search for garbage that is not there.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    has_budget = any(word.startswith("--memory") for word in sys.argv)
    if sys.platform == "linux" and not has_budget and available_memory() > _AMPLE_MEMORY:
        _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Stop glibc from handing each large array back to the system, since fresh pages are slow to get.

    Keeping them saves 20% on "make wide.csv to parquet".
    """
    with suppress(AttributeError):  # Another C library may lack the function.
        for setting, value in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(setting, value)
