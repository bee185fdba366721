"""The command line: options, printing and exit status. Each command calls one public function."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click

import foldmaker
from foldmaker.cli import flags
from foldmaker.messages import FoldError, FoldWarning, count, printable
from foldmaker.work import is_out_of_memory, show_progress

# Read when NumPy and Arrow load. They suit every command but score, and a user's own settings win.
_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",  # nothing multiplies floats, and starting the threads takes time
    "NUMPY_MADVISE_HUGEPAGE": "0",  # huge pages waste memory, and are slow to get on a virtual machine
    "MIMALLOC_ALLOW_THP": "0",
    "MIMALLOC_PURGE_DELAY": "100",  # milliseconds for which Arrow keeps memory that it has freed
    "MIMALLOC_ARENA_RESERVE": "64MiB",  # the default, 1 GiB, counts against `ulimit -d` even if unused
}


@click.group(
    cls=flags.PlainErrorGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(foldmaker.__version__, prog_name="foldmaker", message="%(prog)s %(version)s")
def cli() -> None:
    """Add balanced, leak-free cross-validation folds to a table.

    \b
    Examples:
      foldmaker make train.csv -y target -g patient_id
      foldmaker check train_folds.csv -y target -g patient_id
      foldmaker score train_folds.csv -y target
      foldmaker export train_folds.csv -o folds/

    Exit status: 0 fine, 1 check found a fault, 2 bad usage, bad input or a failed write.
    """


def _command(sections: flags.Sections, *examples: str) -> Callable[[Callable[..., None]], click.Command]:
    return cli.command(cls=flags.SectionedCommand, sections=sections, examples=examples)


def _echo(text: str, err: bool = False) -> None:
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


def _stop_writing(stream: Any) -> None:
    """Drop what the stream still holds. Python would otherwise complain when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str) -> NoReturn:
    _echo("\n".join(map(printable, f"Error: {message}".split("\n"))), err=True)
    sys.exit(2)


@contextmanager
def _running(quiet: bool) -> Iterator[list[warnings.WarningMessage]]:
    """Turns failures into a message and an exit status, and collects the notes."""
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
    except BrokenPipeError:
        _stop_writing(sys.stdout)
        sys.exit(0)
    except KeyboardInterrupt:
        _echo("Interrupted.", err=True)
        sys.exit(130)
    finally:
        show_progress.reset(token)


def _tell(result: Any, json: bool, quiet: bool) -> None:
    if json or not quiet:
        _echo(result.to_json() if json else repr(result))


@_command(
    flags.MAKE,
    "train.csv -y target",
    "train.csv -y target -y sex -g patient_id -o folds.parquet",
    "train.csv --labels tags --holdout 0.2",
    "sales.csv --time date --gap 7d",
)
def make(file: str, output: str | None, json: bool, quiet: bool, **options: Any) -> None:
    """Shuffle a table and write it with a kfold column.

    FILE is CSV (plain or compressed), Parquet, a directory of Parquet parts, or - for standard input.
    Describe your data, and foldmaker picks the method. The summary goes to standard error.
    """
    with _running(quiet):
        from foldmaker.formats.streams import STDIO, stdio_or

        if json and STDIO in map(stdio_or, (output or file, options["holdout_output"] or "")):
            raise FoldError("--json and -o/--output - would both write to standard output. Use --report PATH.json.")
        report = foldmaker.make_file(file, output, **options)
    if json:
        _echo(report.to_json())
    elif not quiet:
        _echo(repr(report), err=True)


@_command(
    flags.CHECK, "train_folds.csv -y target -g patient_id", "theirs.csv --column fold -y target --report folds.html"
)
def check(file: str, json: bool, quiet: bool, **options: Any) -> None:
    """Audit any fold column for leaks and balance.

    Exits with status 1 if it finds a fault.
    """
    with _running(quiet):
        report = foldmaker.check(file, **options)
    _tell(report, json, quiet)
    sys.exit(0 if report.ok else 1)


@_command(
    flags.SCORE, "train_folds.csv -y target", "train_folds.csv -y target --model linear --metric roc_auc --oof oof.csv"
)
def score(file: str, json: bool, quiet: bool, **options: Any) -> None:
    """Cross-validate a model on the file's own splits."""
    with _running(quiet):
        scores = foldmaker.score(file, **options)
    _tell(scores, json, quiet)


@_command(flags.EXPORT, "train_folds.csv -o folds/", "train_folds.csv -o folds/ --split 0")
def export(file: str, output: str, quiet: bool, **options: Any) -> None:
    """Write a train and a valid file for each split.

    They are named train_<n> and valid_<n>, in the format of FILE, without the fold columns.
    """
    with _running(quiet) as notes:
        paths = foldmaker.export(file, output, **options)
    if not quiet:
        lines = [f"Note: {note.message}" for note in notes]
        lines.append(f"Wrote {count(len(paths), 'file')} to {output}: {paths[0].name} to {paths[-1].name}.")
        _echo("\n".join(map(printable, lines)), err=True)


def main() -> None:
    # As an exception, a request to stop removes the temporary files on its way out.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP, and that must hold
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    if sys.argv[1:2] != ["score"]:
        os.environ.update({name: os.environ.get(name, value) for name, value in _TUNING.items()})
        gc.set_threshold(200_000)  # there is little to collect, and looking slows the imports
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    atexit.register(gc.freeze)
    try:
        cli(prog_name="foldmaker", windows_expand_args=False)
    except SystemExit as stop:
        if stop.code != 2:
            raise
        # The temporary files are gone by now. After a failure, an orderly exit can only do harm: Python would
        # flush into a full disk, and Arrow crashes when it joins threads that never got their memory.
        sys.stderr.flush()
        os._exit(2)
