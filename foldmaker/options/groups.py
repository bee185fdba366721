"""The options. Each is declared here with its check and its help. keywords.py says which functions take it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from foldmaker.options import kinds
from foldmaker.options.kinds import (
    COLUMN,
    COLUMNS,
    FRACTION,
    PATH,
    SPAN,
    SWITCH,
    TABLE,
    OptionGroup,
    option,
    whole_number,
)

# The sections of --help, in order.
SECTIONS = (
    OUTPUT := "Output",
    MODEL := "Model",
    DATA := "What to balance, and what to keep together",
    SCHEME := "Scheme",
    FOLDS := "Fold columns",
    TIME := "Time",
    HOLDOUT := "Hold-out",
    READING := "Reading",
    RESOURCES := "Memory and cluster",
    REPORTING := "Reporting",
)
TARGETS = ("stratify", "as_class", "as_number", "labels")


@dataclass(frozen=True)
class Reading(OptionGroup):
    """How to read a text file or a folder."""

    path: tuple[str, ...] = option(
        kinds.TEMPLATES,
        READING,
        "Where the files are, as in 'images/{{id}}.jpg': first the samples, and then any sidecars.",
    )
    sep: str | None = option(
        kinds.SEPARATOR, READING, "The separator, if it is not found: any text, tab or whitespace."
    )
    quoting: str | None = option(
        kinds.one_of("standard", "none", "backslash"),
        READING,
        "Whether quotes enclose cells, and how they are escaped.",
    )
    encoding: str | None = option(kinds.ENCODING, READING, "The encoding if it is not UTF-8, such as cp1252 or utf-16.")
    skip: int | None = option(whole_number(0), READING, "Pass over this many lines; the next is the header.")
    no_header: bool = option(SWITCH, READING, "The first line is data. Columns are named 0, 1, 2...")
    # A first line that has one of these, in any case, is a header.
    known_names: frozenset[str] = frozenset({"kfold", "kfold_0", "split_0"})
    folders_are_classes: bool = False
    label_columns: tuple[str, ...] = ()  # the names and globs of `labels`
    has_groups: bool = False  # whether the options say which samples belong together

    def with_known_names(self, names: Iterable[str]) -> Reading:
        """Return these options with more `known_names`."""
        return replace(self, known_names=self.known_names | {name.strip().casefold() for name in names})


@dataclass(frozen=True)
class KeyOptions(OptionGroup):
    """What the table's columns mean."""

    stratify: tuple[str, ...] = option(COLUMNS, DATA, "Balance this column's classes or numbers.")
    as_class: tuple[str, ...] = option(COLUMNS, DATA, "A target, read as classes.")
    as_number: tuple[str, ...] = option(COLUMNS, DATA, "A target, read as numbers.")
    labels: tuple[str, ...] = option(COLUMNS, DATA, "A column of tags, or 0/1 columns by name or by a glob: 'Class*'.")
    label_sep: str | None = option(
        kinds.SEPARATOR, DATA, "What stands between tags: any text, tab or whitespace.", requires="labels"
    )
    group: tuple[str, ...] = option(
        COLUMNS, DATA, "Rows that share a value stay together. a+b is one key; in a|b, both name the same things."
    )
    group_pattern: re.Pattern[str] | None = option(
        kinds.PATTERN, DATA, "The group is this capture from the one {group} column.", requires="group"
    )
    duplicates: bool = option(SWITCH, DATA, "Rows equal in all but their id, targets and labels stay together.")
    links: Any = option(kinds.LINKS, DATA, "Each line lists ids whose rows stay together.", requires="id")
    id: str | None = option(COLUMN, DATA, "The column that names a row.")
    time: str | None = option(COLUMN, TIME, "Training rows come before validation rows in this column.")
    gap: Any = option(SPAN, TIME, "Time between training and validation: 7d, 12h, 1mo, or a number.", requires="time")
    label_end: str | None = option(
        COLUMN, TIME, "A row trains only if this time is before validation.", requires="time"
    )
    time_format: str | None = option(
        kinds.text("FORMAT"), TIME, "How to read the dates: %d/%m/%Y, or s, ms, us or ns since 1970.", requires="time"
    )
    arrays: dict[str, Any] = field(default_factory=dict)  # values that stand in for columns, by their made-up names
    of_files: bool = False  # whether the rows are files, whose duplicates are their copies


@dataclass(frozen=True)
class SchemeOptions(OptionGroup):
    """Which splits to make. Each scheme says which of these it accepts."""

    k: int = option(whole_number(1), SCHEME, "Folds, or splits for {shuffle_split} and {time}.", default=5)
    seed: int = option(whole_number(0), SCHEME, "The random seed.", default=42)
    no_shuffle: bool = option(SWITCH, SCHEME, "No randomness, and input order.")
    repeats: int | None = option(whole_number(1, "R"), SCHEME, "Repeated k-fold, in kfold_0, kfold_1...")
    leave_out: int | None = option(whole_number(1, "P"), SCHEME, "Leave this many rows out, or groups with {group}.")
    shuffle_split: float | None = option(FRACTION, SCHEME, "k random splits that each validate on this share.")
    splitter: Any = option(kinds.SPLITTER, SCHEME, "Run this scikit-learn splitter on the rows in input order.")
    extend: Any = option(TABLE, SCHEME, "Rows whose id is in this earlier output keep their fold.", requires="id")
    pin: tuple[str, ...] = option(kinds.PINS, SCHEME, "Put these rows on one side: a fold, a part, holdout or train.")
    sizes: Any = option(kinds.SIZES, SCHEME, "The parts: 80/10/10 (the default), or 'train=*,dev=500,test=500'.")
    at: tuple[Any, ...] = option(kinds.MOMENTS, TIME, "The next part starts at this time.", requires="time")
    horizon: Any = option(
        SPAN, TIME, "Each split validates on this much time, and the last on the end.", requires="time"
    )
    window: Any = option(SPAN, TIME, "Train on this much time only, and not on all the past.", requires="time")
    holdout: Any = option(
        kinds.HOLDOUT, HOLDOUT, "Set this share aside first; with {time}, also a span or a first date."
    )
    no_folds: bool = option(
        SWITCH, HOLDOUT, "Hold-out only. The output is the training part, by default <stem>_train.", requires="holdout"
    )


@dataclass(frozen=True)
class FoldOptions(OptionGroup):
    """Where a table's folds are."""

    column: str = option(kinds.NEW_COLUMN, FOLDS, "The name of the fold column.", default="kfold")
    split: int | None = option(whole_number(0), FOLDS, "Only this split.")
    holdout_file: Any = option(TABLE, HOLDOUT, "A hold-out, which must not overlap the folds. score also scores it.")


@dataclass(frozen=True)
class OutputOptions(OptionGroup):
    """What to write, and where."""

    keep_order: bool = option(SWITCH, OUTPUT, "The same folds, with the rows in input order.")
    only: tuple[str, ...] = option(COLUMNS, OUTPUT, "Keep just these columns, and any new fold column.")
    format: str | None = option(
        kinds.one_of("csv", "parquet", "jsonl", "json", "feather", "txt"), OUTPUT, "The format of a directory's files."
    )
    files: str | None = option(
        kinds.one_of("copy", "hardlink", "symlink"),
        OUTPUT,
        "How a folder's files get into a directory: copy by default.",
    )
    replace: bool = option(SWITCH, OUTPUT, "Drop the input's earlier folds.")
    holdout_output: str | None = option(
        PATH, HOLDOUT, "The hold-out's file, by default <output stem>_holdout.", requires="holdout"
    )
    memory: int | None = option(kinds.SIZE, RESOURCES, "The most to use, such as 2GB. By default half of what is free.")
    report: str | None = option(kinds.REPORT_PATH, REPORTING, "Save the report as .html, .png, .svg or .json.")
    scheduler: str | None = option(
        kinds.text("ADDRESS"), RESOURCES, "Fold a Parquet directory into the output directory on this Dask cluster."
    )


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    """What `score` fits."""

    target: str | None = option(COLUMN, MODEL, "The column to predict.")
    model: Any = option(kinds.MODEL, MODEL, "tree, knn, svm, linear or boost.", default="boost")
    metric: Any = option(
        kinds.METRIC, MODEL, "A scikit-learn scorer, or rmse, auc and so on. By default accuracy or r2."
    )
    drop: tuple[str, ...] = option(COLUMNS, MODEL, "This column is no feature.")
    oof: str | None = option(PATH, MODEL, "Write the out-of-fold predictions here.")
