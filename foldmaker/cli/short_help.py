"""Writes what -h shows: a command's common options, in few enough words for a screen of 24 lines by 80 columns."""

from collections.abc import Iterable

import click

_DATA = {
    "stratify": "Balance this column's classes or numbers.",
    "labels": "Balance the tags in this column.",
    "group": "Keep rows that share a value together.",
    "time": "Train on the past and validate on what follows.",
}
_SEED = {"seed": "The random seed.  [default: 42]"}
_COLUMN = {"column": "The fold column, if it is not found."}
_REPORT = {"report": "Save the report as .html, .png, .svg or .json."}

_COMMON = {
    "make": {
        **_DATA,
        "k": "The number of folds.  [default: 5]",
        "holdout": "Set this share aside first, such as 0.2.",
        **_SEED,
        "output": "A file or a directory.  [default: <stem>_folds.<ext>]",
        "keep_order": "Leave the rows in input order.",
        **_REPORT,
    },
    "split": {
        **_DATA,
        "sizes": "The size of each part.  [default: 80/10/10]",
        **_SEED,
        "output": "A directory or one file.  [default: <stem>_split/]",
        "keep_order": "Leave the rows in input order.",
        **_REPORT,
    },
    "check": {
        "stratify": "Measure the balance of this column.",
        "labels": "Measure the balance of the tags in this column.",
        "group": "Rows that share a value must be on one side.",
        "time": "Training must come before validation.",
        "duplicates": "Equal rows must be on one side.",
        "holdout_file": "A hold-out, which must not overlap the folds.",
        **_COLUMN,
        **_REPORT,
        "json": "Print the report as JSON.",
    },
    "score": {
        "target": "The column to predict.",
        "model": "tree, knn, svm, linear or boost.  [default: boost]",
        "metric": "Such as auc or rmse.  [default: accuracy or r2]",
        "group": "The column of the groups, which is no feature.",
        "drop": "Another column that is no feature.",
        "oof": "Write the out-of-fold predictions here.",
        **_COLUMN,
    },
    "suggest": {
        "target": "The column to predict. The test file need not have it.",
        **_REPORT,
        "json": "Print the suggestion as JSON.",
    },
    "export": {
        "output": "The directory to write to.  [required]",
        "split": "Write only this split.",
        **_COLUMN,
    },
}


def short_help(command: click.Command, context: click.Context, examples: Iterable[str]) -> str:
    common = _COMMON[str(command.name)]
    options = [option for option in command.params if option.name in common]
    spellings = {option.name: f"{', '.join(option.opts)} {option.metavar or ''}".rstrip() for option in options}
    width = max(map(len, spellings.values()))
    lines = [command.get_usage(context), command.get_short_help_str(limit=80), "", "Examples:"]
    lines += [f"  foldmaker {command.name} {example}" for example in examples]
    lines += ["", "Common options:"]
    lines += [f"  {spellings[name]:{width}}  {text}" for name, text in common.items()]
    lines += ["", f"Run 'foldmaker {command.name} --help' for all options."]
    return "\n".join(lines)
