"""Declares the commands of the command line."""

import sys
from typing import Any

import click

import foldmaker
from foldmaker.cli.parsing import JSON, QUIET, Program, SectionedCommand, output_option
from foldmaker.cli.printing import FAULT_FOUND, echo, running
from foldmaker.util.messages import FoldError, count, listing, printable
lazy from foldmaker.util.streams import STDIO, stdio_or


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(foldmaker.__version__, prog_name="foldmaker", message="%(prog)s %(version)s")
def cli() -> None:
    """Add balanced, leak-free cross-validation folds to a table.

    \b
    Examples:
      foldmaker suggest train.csv test.csv -y target
      foldmaker make train.csv -y target -g patient_id
      foldmaker split data.csv -y target -g patient_id
      foldmaker check train_folds.csv -y target -g patient_id

    Exit status: 0 fine, 1 check found a fault, 2 bad usage, input or output.
    """


def _print_result(result: Any, json: bool, quiet: bool, summary_to_stderr: bool = False) -> None:
    if json:
        echo(result.to_json())
    elif not quiet:
        echo(repr(result), err=summary_to_stderr)


def _refuse_shared_stdout(*outputs: str | None) -> None:
    if any(output and stdio_or(output) == STDIO for output in outputs):
        raise FoldError("--json and -o/--output - would both write to standard output. Use --report PATH.json.")


@cli.command(
    cls=SectionedCommand,
    like="make_file",
    own=[
        output_option(
            "PATH", "A file, whose extension names the format; a directory; or -.  [default: <stem>_folds.<ext>]"
        ),
        JSON,
        QUIET,
    ],
    examples=[
        "train.csv -y target",
        "train.csv -y target -y sex -g patient_id -o folds.parquet",
        "train.csv --labels tags --holdout 0.2",
        "sales.csv --time date --gap 7d",
    ],
)
def make(file: str, output: str | None, json: bool, quiet: bool, **options: Any) -> None:
    """Shuffle a table and write it with a kfold column.

    FILE is a table (plain or compressed), a directory of Parquet parts, a folder of images or audio, or - for
    standard input.
    Describe your data, and foldmaker picks the method. The summary goes to standard error.
    """
    with running(quiet):
        if json:
            _refuse_shared_stdout(output or file, options["holdout_output"])
        report = foldmaker.make_file(file, output, **options)
    _print_result(report, json, quiet, summary_to_stderr=True)


@cli.command(
    cls=SectionedCommand,
    like="split_file",
    defaults={"column": "split"},
    own=[
        output_option("PATH", "A directory, or one file with a split column.  [default: <stem>_split/]"),
        JSON,
        QUIET,
    ],
    examples=[
        "data.csv -y target -g patient_id",
        "data.jsonl --sizes 90/5/5 -o parts/",
        "photos/ -y folder -o data/",
        "data.csv --sizes 'train=*,dev=500,test=500' -o one.csv",
        "sales.csv --time date --at 2024-10-01 --at 2024-12-01 --gap 7d",
    ],
)
def split(file: str, output: str | None, json: bool, quiet: bool, **options: Any) -> None:
    """Cut a table into train, valid and test.

    FILE may also be a folder of images or audio, whose files then go into a folder for each part.
    The parts are balanced together, and groups stay whole. The summary goes to standard error.
    """
    with running(quiet):
        if json:
            _refuse_shared_stdout(output)
        report = foldmaker.split_file(file, output, **options)
    _print_result(report, json, quiet, summary_to_stderr=True)


@cli.command(
    cls=SectionedCommand,
    like="check",
    files=True,
    own=[JSON, QUIET],
    examples=["train_folds.csv -y target -g patient_id", "theirs.csv --column fold -y target --report folds.html"],
)
def check(file: tuple[str, ...], json: bool, quiet: bool, **options: Any) -> None:
    """Audit any fold column for leaks and balance.

    Without --column it takes kfold, its repeats and split columns, or else fold or split.
    FILE may also be a directory of parts, a split tree of files, or several files such as train.csv test.csv.
    It exits with status 1 if it finds a fault.
    """
    with running(quiet):
        report = foldmaker.check(file, **options)
    _print_result(report, json, quiet)
    sys.exit(0 if report.ok else FAULT_FOUND)


@cli.command(
    cls=SectionedCommand,
    like="score",
    files=True,
    own=[JSON, QUIET],
    examples=["train_folds.csv -y target", "folds.csv -y target --model linear --metric auc --oof oof.csv"],
)
def score(file: tuple[str, ...], json: bool, quiet: bool, **options: Any) -> None:
    """Cross-validate a model on the file's own splits.

    The -g, --id and fold columns are not features.
    """
    with running(quiet):
        scores = foldmaker.score(file, **options)
    _print_result(scores, json, quiet)


@cli.command(
    cls=SectionedCommand,
    like="suggest",
    optional_file="test",
    own=[JSON, QUIET],
    examples=["train.csv test.csv -y target", "train.csv -y target --report scores.html"],
)
def suggest(file: str, test: str | None, json: bool, quiet: bool, **options: Any) -> None:
    """Say which folds to make, and why.

    With TEST, the folds mirror it: new subjects, later times, both or neither. Without it, a quick model weighs each
    suspected leak. It prints a make command, and makes no folds itself.
    """
    with running(quiet):
        suggestion = foldmaker.suggest(file, test, **options)
    _print_result(suggestion, json, quiet)


@cli.command(
    cls=SectionedCommand,
    like="export",
    own=[output_option("DIR", "The directory to write to.", required=True), QUIET],
    examples=["train_folds.csv -o folds/", "train_folds.csv -o folds/ --split 0"],
)
def export(file: str, output: str, quiet: bool, **options: Any) -> None:
    """Write a train and a valid file for each split.

    They are named train_<n> and valid_<n>, in the format of FILE, without the fold columns.
    """
    with running(quiet) as notes:
        paths = foldmaker.export(file, output, **options)
    if not quiet:
        lines = [f"Note: {note.message}" for note in notes]
        if paths[0].is_dir():
            lines.append(f"Wrote {listing(list(map(str, paths)), 4)}.")
        else:
            lines.append(f"Wrote {count(len(paths), 'file')} to {output}: {paths[0].name} to {paths[-1].name}.")
        echo("\n".join(map(printable, lines)), err=True)
