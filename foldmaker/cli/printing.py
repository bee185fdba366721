"""Prints, and turns failures into a message and an exit status."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn, TextIO

import click

from foldmaker.util.messages import FoldError, FoldWarning, printable
from foldmaker.util.threads import is_out_of_memory, show_progress

FAULT_FOUND = 1
FAILED = 2
INTERRUPTED = 130  # 128 and the number of SIGINT, as shells report it


def echo(text: str, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    try:
        encoding = stream.encoding or "utf-8"
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)
    except BrokenPipeError:
        _stop_writing(stream)
    except OSError as error:
        _stop_writing(stream)
        if not err:
            _fail(f"Cannot write standard output: {error.strerror}.")


def _stop_writing(stream: TextIO) -> None:
    """Drop what the stream still holds. Python would otherwise complain when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str) -> NoReturn:
    echo("\n".join(map(printable, f"Error: {message}".split("\n"))), err=True)
    sys.exit(FAILED)


@contextmanager
def running(quiet: bool) -> Iterator[list[warnings.WarningMessage]]:
    """Run a public function: show its progress, and exit if it fails. Yield the notes that it gave as warnings."""
    token = show_progress.set(not quiet)
    try:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", FoldWarning)
            yield notes
    except FoldError as error:
        _fail(str(error))
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        _fail("Out of memory. No file was changed.")
    except BrokenPipeError:  # The reader has all it wants, as `head` does.
        _stop_writing(sys.stdout)
        sys.exit(0)
    except KeyboardInterrupt:
        echo("Interrupted.", err=True)
        sys.exit(INTERRUPTED)
    finally:
        show_progress.reset(token)
