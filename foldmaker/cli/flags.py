"""The options of each command, in the sections that `--help` shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from foldmaker.messages import printable, speaks_flags

Sections = dict[str, list[click.Option]]


def _value(names: str, metavar: str, text: str, kind: Any = str, name: str = "") -> click.Option:
    return click.Option(
        [*names.split(), *filter(None, [name])], metavar=metavar, help=text, type=kind, multiple=True, callback=_once
    )


def _once(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """A second value would silently replace the first."""
    if len(set(values)) > 1:
        raise click.UsageError(f"{'/'.join(option.opts)} takes one value, but was given {len(values)}.", context)
    return values[0] if values else None


def _columns(names: str, text: str) -> click.Option:
    return click.Option(names.split(), metavar="COL", help=f"{text} Repeatable.", multiple=True)


def _switch(names: str, text: str) -> click.Option:
    return click.Option(names.split(), is_flag=True, help=text)


_GROUP = _columns(
    "-g --group",
    "Rows that share a value stay together. Several link transitively; a+b is one key; "
    "in a|b, both name the same things.",
)
_ID = _value("--id", "COL", "The column that names a row.")
_COLUMN = _value("--column", "NAME", "The fold column.  [default: kfold, its repeats and split columns, else fold]")
_SEED = _value("--seed", "N", "The random seed.  [default: 42]", int)
_DATA = [
    _columns("-y --stratify", "Balance this column's classes or numbers."),
    _columns("--as-class", "-y, read as classes."),
    _columns("--as-number", "-y, read as numbers."),
    _columns("--labels", "Multi-label: a column of tags, or 0/1 columns by name or by a glob such as 'Class*'."),
    _GROUP,
    _value("--group-pattern", "REGEX", "The group is this capture from the one -g column."),
    _switch("--duplicates", "Rows equal in all but the --id, -y and --labels columns stay together."),
    _value("--links", "FILE", "Each line lists --id values that stay together."),
    _ID,
]
_GAP = _value("--gap", "SPAN", "Time between training and validation: 7d, 12h, or a number for a numeric column.")
_TIME_FORMAT = _value("--time-format", "FORMAT", "How to read the dates, such as %d/%m/%Y.")
_READING = [
    _value("--sep", "CHAR", "The separator.  [default: comma, semicolon, tab or pipe, as found]"),
    _value("--encoding", "NAME", "The encoding, such as cp1252 or utf-16.  [default: UTF-8]"),
    _value("--skip", "N", "Pass over N lines; the next is the header.", int),
    _switch("--no-header", "The first line is data. Columns are named 0, 1, 2..."),
]
_REPORT = _value("--report", "PATH", "Save the report as .html, .png, .svg or .json.")
_QUIET = _switch("-q --quiet", "Print nothing but errors.")
_TELLING = [_switch("--json", "Print the result as JSON on standard output."), _QUIET]

MAKE: Sections = {
    "Output": [
        _value(
            "-o --output", "PATH", "CSV or Parquet, by extension; - is standard output.  [default: <stem>_folds.<ext>]"
        ),
        _value("--column", "NAME", "The name of the fold column.  [default: kfold]"),
        _switch("--keep-order", "The same folds, with the rows in input order."),
        _columns("--only", "Write just these columns and the fold."),
        _switch("--replace", "Drop the input's earlier folds."),
    ],
    "What to balance, and what to keep together": _DATA,
    "Scheme": [
        _value("-k --folds", "N", "Folds, or splits for --shuffle-split and --time.  [default: 5]", int, "k"),
        _SEED,
        _switch("--no-shuffle", "No randomness, and input order."),
        _value("--repeats", "R", "Repeated k-fold, in kfold_0, kfold_1...", int),
        _value("--leave-out", "P", "Leave P rows out, or P groups with -g.", int),
        _value("--shuffle-split", "FRACTION", "k random splits that each validate on this share.", float),
        _value("--splitter", "NAME", "Run this scikit-learn splitter on the rows in input order."),
        _value("--extend", "OLD", "Rows whose --id is in the file OLD keep their fold."),
    ],
    "Time": [
        _value("--time", "COL", "Forward splits: train on the past, validate on what follows."),
        _GAP,
        _value("--window", "SPAN", "Train on this much time only.  [default: all the past]"),
        _TIME_FORMAT,
    ],
    "Hold-out": [
        _value("--holdout", "FRACTION", "Set this share of the rows aside first, in a file of its own.", float),
        _value("--holdout-output", "PATH", "That file.  [default: <output stem>_holdout.<ext>]"),
        _switch("--no-folds", "Hold-out only. The output is the training part, by default <stem>_train.<ext>."),
    ],
    "Reading CSV": _READING,
    "Cluster": [
        _value("--scheduler", "ADDRESS", "Fold a Parquet directory into the directory -o on this Dask cluster.")
    ],
    "Reporting": [_REPORT, *_TELLING],
}
CHECK: Sections = {
    "Folds": [_COLUMN, _value("--holdout-file", "PATH", "A hold-out that must not overlap the folds.")],
    "What should be balanced, and what should stay together": _DATA,
    "Time": [_value("--time", "COL", "Training rows must come before validation rows."), _GAP, _TIME_FORMAT],
    "Reading CSV": _READING,
    "Reporting": [_REPORT, *_TELLING],
}
SCORE: Sections = {
    "Model": [
        _value("-y --target", "COL", "The column to predict."),
        _value("--as-class", "COL", "-y, read as classes."),
        _value("--as-number", "COL", "-y, read as numbers."),
        _value("--model", "NAME", "tree, knn, svm, linear or boost.  [default: boost]"),
        _value("--metric", "NAME", "A scikit-learn scorer.  [default: accuracy or r2]"),
        _SEED,
    ],
    "Columns that are not features": [_columns("--drop", "Leave this column out."), _GROUP, _ID, _COLUMN],
    "Files": [
        _value("--oof", "PATH", "Write the out-of-fold predictions here."),
        _value("--holdout-file", "PATH", "Also fit on all rows and score on this file."),
    ],
    "Reading CSV": _READING,
    "Reporting": _TELLING,
}
EXPORT: Sections = {
    "Output": [
        click.Option(["-o", "--output"], metavar="DIR", required=True, help="The directory to write to."),
        _value("--split", "N", "Only this split.", int),
        _COLUMN,
    ],
    "Reading CSV": _READING,
    "Reporting": [_QUIET],
}


class SectionedCommand(click.Command):
    """A command whose help opens with examples and groups its options."""

    def __init__(self, *args: Any, sections: Sections, examples: Iterable[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sections, self.examples = sections, examples
        self.params += [click.Argument(["file"]), *(option for options in sections.values() for option in options)]

    def format_help(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(context, formatter)
        with formatter.section("Examples"):
            formatter.write("".join(f"  foldmaker {self.name} {example}\n" for example in self.examples))
        self.format_help_text(context, formatter)
        for title, options in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([record for option in options if (record := option.get_help_record(context))])


class PlainErrorGroup(click.Group):
    """Click repeats a wrong argument as it was typed, which could drive the terminal."""

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _escaped_errors():
            return super().make_context(*args, **kwargs)

    def invoke(self, context: click.Context) -> Any:
        token = speaks_flags.set(True)
        try:
            with _escaped_errors():
                return super().invoke(context)
        finally:
            speaks_flags.reset(token)


@contextmanager
def _escaped_errors() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        error.message = "\n".join(map(printable, error.message.split("\n")))  # type: ignore[misc]
        raise
