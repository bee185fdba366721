"""The functions that make folds."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from foldmaker.api.boundary import options_of, output_path, public, warn
from foldmaker.api.types import Columns, Frame, FrameT, Links, Moment, PathLike, Source, Span, Splitter
from foldmaker.commands import in_memory
from foldmaker.commands.make import make
from foldmaker.formats.frames import library_of
from foldmaker.report.report import Report


@public
def make_folds(
    frame: FrameT,
    k: int | None = 5,
    *,
    keep_order: bool = True,
    # Written by `make docs`:
    stratify: Columns | None = None,
    as_class: Columns | None = None,
    as_number: Columns | None = None,
    labels: Columns | None = None,
    label_sep: str | None = None,
    group: Columns | None = None,
    group_pattern: str | re.Pattern[str] | None = None,
    duplicates: bool = False,
    links: Links | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    gap: Span | None = None,
    label_end: str | int | None = None,
    time_format: str | None = None,
    seed: int | None = 42,
    no_shuffle: bool = False,
    repeats: int | None = None,
    leave_out: int | None = None,
    shuffle_split: float | None = None,
    splitter: str | Splitter | None = None,
    extend: Source | None = None,
    pin: str | Iterable[str] | None = None,
    horizon: Span | None = None,
    window: Span | None = None,
    column: str | None = "kfold",
    only: Columns | None = None,
    replace: bool = False,
) -> FrameT:
    """A new frame with a `kfold` column: the folds of `foldmaker make`, with the rows and the index as they were.

    >>> import pandas as pd
    >>> make_folds(pd.DataFrame({"y": list("aabb")}), k=2, stratify="y").values.tolist()
    [['a', 1], ['a', 0], ['b', 1], ['b', 0]]

    Args:
        frame: A pandas, Polars, Arrow or Dask table, or a Hugging Face Dataset. It comes back as the same type.
        keep_order: With False, the rows are shuffled as those of a file are.

    Options:
        stratify: Balance this column's classes or numbers.
        as_class: A target, read as classes.
        as_number: A target, read as numbers.
        labels: A column of tags, or 0/1 columns by name or by a glob: 'Class*'.
        label_sep: What stands between tags: any text, tab or whitespace.
        group: Rows that share a value stay together. a+b is one key; in a|b, both name the same things.
        group_pattern: The group is this capture from the one group= column.
        duplicates: Rows equal in all but their id, targets and labels stay together.
        links: Each line lists ids whose rows stay together.
        id: The column that names a row.
        time: Training rows come before validation rows in this column.
        gap: Time between training and validation: 7d, 12h, 1mo, or a number.
        label_end: A row trains only if this time is before validation.
        time_format: How to read the dates: %d/%m/%Y, or s, ms, us or ns since 1970.
        k: Folds, or splits for shuffle_split= and time=.
        seed: The random seed.
        no_shuffle: No randomness, and input order.
        repeats: Repeated k-fold, in kfold_0, kfold_1...
        leave_out: Leave this many rows out, or groups with group=.
        shuffle_split: k random splits that each validate on this share.
        splitter: Run this scikit-learn splitter on the rows in input order.
        extend: Rows whose id is in this earlier output keep their fold.
        pin: Put these rows on one side: a fold, a part, holdout or train.
        horizon: Each split validates on this much time, and the last on the end.
        window: Train on this much time only, and not on all the past.
        column: The name of the fold column.
        only: Keep just these columns, and any new fold column.
        replace: Drop the input's earlier folds.
    """
    options = options_of(make_folds, locals())
    if library_of(frame) & {"dask", "dask_expr"}:
        from foldmaker.commands.cluster.frame import fold_frame

        outcome = fold_frame(frame, options)
    else:
        outcome = in_memory.make_folds(frame, options, keep_order)
    warn(outcome.notes, outcome.hints)
    return outcome.result


@public
def fold_ids(
    frame: Frame,
    k: int | None = 5,
    *,
    # Written by `make docs`:
    stratify: Columns | None = None,
    as_class: Columns | None = None,
    as_number: Columns | None = None,
    labels: Columns | None = None,
    label_sep: str | None = None,
    group: Columns | None = None,
    group_pattern: str | re.Pattern[str] | None = None,
    duplicates: bool = False,
    links: Links | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    gap: Span | None = None,
    label_end: str | int | None = None,
    time_format: str | None = None,
    seed: int | None = 42,
    no_shuffle: bool = False,
    repeats: int | None = None,
    leave_out: int | None = None,
    shuffle_split: float | None = None,
    splitter: str | Splitter | None = None,
    extend: Source | None = None,
    pin: str | Iterable[str] | None = None,
    horizon: Span | None = None,
    window: Span | None = None,
    column: str | None = "kfold",
    keep_order: bool = False,
    replace: bool = False,
) -> NDArray[np.int64]:
    """The folds that `make_folds` gives, as a NumPy array. It gives no hints, and takes only k-fold schemes.

    >>> import pandas as pd
    >>> fold_ids(pd.DataFrame({"y": list("aabb")}), k=2, stratify="y").tolist()
    [1, 0, 1, 0]

    Args:
        frame: A pandas, Polars or Arrow table, or a Hugging Face Dataset.

    Options:
        stratify: Balance this column's classes or numbers.
        as_class: A target, read as classes.
        as_number: A target, read as numbers.
        labels: A column of tags, or 0/1 columns by name or by a glob: 'Class*'.
        label_sep: What stands between tags: any text, tab or whitespace.
        group: Rows that share a value stay together. a+b is one key; in a|b, both name the same things.
        group_pattern: The group is this capture from the one group= column.
        duplicates: Rows equal in all but their id, targets and labels stay together.
        links: Each line lists ids whose rows stay together.
        id: The column that names a row.
        time: Training rows come before validation rows in this column.
        gap: Time between training and validation: 7d, 12h, 1mo, or a number.
        label_end: A row trains only if this time is before validation.
        time_format: How to read the dates: %d/%m/%Y, or s, ms, us or ns since 1970.
        k: Folds, or splits for shuffle_split= and time=.
        seed: The random seed.
        no_shuffle: No randomness, and input order.
        repeats: Repeated k-fold, in kfold_0, kfold_1...
        leave_out: Leave this many rows out, or groups with group=.
        shuffle_split: k random splits that each validate on this share.
        splitter: Run this scikit-learn splitter on the rows in input order.
        extend: Rows whose id is in this earlier output keep their fold.
        pin: Put these rows on one side: a fold, a part, holdout or train.
        horizon: Each split validates on this much time, and the last on the end.
        window: Train on this much time only, and not on all the past.
        column: The name of the fold column.
        keep_order: The same folds, with the rows in input order.
        replace: Drop the input's earlier folds.
    """
    outcome = in_memory.fold_ids(frame, options_of(fold_ids, locals()))
    warn(outcome.notes)
    return outcome.result


@public
def split_holdout(
    frame: FrameT,
    fraction: Span | Moment,
    *,
    keep_order: bool = True,
    # Written by `make docs`:
    stratify: Columns | None = None,
    as_class: Columns | None = None,
    as_number: Columns | None = None,
    labels: Columns | None = None,
    label_sep: str | None = None,
    group: Columns | None = None,
    group_pattern: str | re.Pattern[str] | None = None,
    duplicates: bool = False,
    links: Links | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    gap: Span | None = None,
    label_end: str | int | None = None,
    time_format: str | None = None,
    seed: int | None = 42,
    no_shuffle: bool = False,
    pin: str | Iterable[str] | None = None,
    column: str | None = "kfold",
    only: Columns | None = None,
    replace: bool = False,
) -> tuple[FrameT, FrameT]:
    """The rest and the hold-out, each in the frame's own order and with its index.

    >>> import pandas as pd
    >>> rest, holdout = split_holdout(pd.DataFrame({"day": [3, 1, 4, 2]}), 0.25, time="day")
    >>> holdout["day"].tolist()
    [4]

    Args:
        frame: A pandas, Polars or Arrow table, or a Hugging Face Dataset.
        fraction: The share of the rows to hold out.
        keep_order: With False, a default index is numbered afresh in each part.

    Options:
        stratify: Balance this column's classes or numbers.
        as_class: A target, read as classes.
        as_number: A target, read as numbers.
        labels: A column of tags, or 0/1 columns by name or by a glob: 'Class*'.
        label_sep: What stands between tags: any text, tab or whitespace.
        group: Rows that share a value stay together. a+b is one key; in a|b, both name the same things.
        group_pattern: The group is this capture from the one group= column.
        duplicates: Rows equal in all but their id, targets and labels stay together.
        links: Each line lists ids whose rows stay together.
        id: The column that names a row.
        time: Training rows come before validation rows in this column.
        gap: Time between training and validation: 7d, 12h, 1mo, or a number.
        label_end: A row trains only if this time is before validation.
        time_format: How to read the dates: %d/%m/%Y, or s, ms, us or ns since 1970.
        seed: The random seed.
        no_shuffle: No randomness, and input order.
        pin: Put these rows on one side: a fold, a part, holdout or train.
        column: The name of the fold column.
        only: Keep just these columns, and any new fold column.
        replace: Drop the input's earlier folds.
    """
    options = options_of(split_holdout, locals(), holdout=fraction, no_folds=True)
    outcome = in_memory.split_holdout(frame, options, keep_order)
    warn(outcome.notes, outcome.hints)
    return outcome.result


@public
def make_file(
    source: Source,
    output: PathLike | None = None,
    *,
    # Written by `make docs`:
    stratify: Columns | None = None,
    as_class: Columns | None = None,
    as_number: Columns | None = None,
    labels: Columns | None = None,
    label_sep: str | None = None,
    group: Columns | None = None,
    group_pattern: str | re.Pattern[str] | None = None,
    duplicates: bool = False,
    links: Links | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    gap: Span | None = None,
    label_end: str | int | None = None,
    time_format: str | None = None,
    k: int | None = 5,
    seed: int | None = 42,
    no_shuffle: bool = False,
    repeats: int | None = None,
    leave_out: int | None = None,
    shuffle_split: float | None = None,
    splitter: str | Splitter | None = None,
    extend: Source | None = None,
    pin: str | Iterable[str] | None = None,
    horizon: Span | None = None,
    window: Span | None = None,
    holdout: Span | Moment | None = None,
    no_folds: bool = False,
    column: str | None = "kfold",
    keep_order: bool = False,
    only: Columns | None = None,
    format: str | None = None,
    files: str | None = None,
    replace: bool = False,
    holdout_output: PathLike | None = None,
    memory: str | int | None = None,
    report: PathLike | None = None,
    scheduler: str | None = None,
    sep: str | None = None,
    quoting: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    no_header: bool = False,
) -> Report:
    """`foldmaker make`: read a table, and write it with folds.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "train.csv")).write_text("y\\na\\na\\nb\\nb\\n")
    ...     make_file(path, k=2, stratify="y").scheme
    "2 folds, on 4 rows, balanced on 'y', seed 42."

    Args:
        source: A file, a directory of Parquet parts or a frame.
        output: The file to write, by default <stem>_folds beside the source.

    Options:
        stratify: Balance this column's classes or numbers.
        as_class: A target, read as classes.
        as_number: A target, read as numbers.
        labels: A column of tags, or 0/1 columns by name or by a glob: 'Class*'.
        label_sep: What stands between tags: any text, tab or whitespace.
        group: Rows that share a value stay together. a+b is one key; in a|b, both name the same things.
        group_pattern: The group is this capture from the one group= column.
        duplicates: Rows equal in all but their id, targets and labels stay together.
        links: Each line lists ids whose rows stay together.
        id: The column that names a row.
        time: Training rows come before validation rows in this column.
        gap: Time between training and validation: 7d, 12h, 1mo, or a number.
        label_end: A row trains only if this time is before validation.
        time_format: How to read the dates: %d/%m/%Y, or s, ms, us or ns since 1970.
        k: Folds, or splits for shuffle_split= and time=.
        seed: The random seed.
        no_shuffle: No randomness, and input order.
        repeats: Repeated k-fold, in kfold_0, kfold_1...
        leave_out: Leave this many rows out, or groups with group=.
        shuffle_split: k random splits that each validate on this share.
        splitter: Run this scikit-learn splitter on the rows in input order.
        extend: Rows whose id is in this earlier output keep their fold.
        pin: Put these rows on one side: a fold, a part, holdout or train.
        horizon: Each split validates on this much time, and the last on the end.
        window: Train on this much time only, and not on all the past.
        holdout: Set this share aside first; with time=, also a span or a first date.
        no_folds: Hold-out only. The output is the training part, by default <stem>_train.
        column: The name of the fold column.
        keep_order: The same folds, with the rows in input order.
        only: Keep just these columns, and any new fold column.
        format: The format of a directory's files.
        files: How a folder's files get into a directory: copy by default.
        replace: Drop the input's earlier folds.
        holdout_output: The hold-out's file, by default <output stem>_holdout.
        memory: The most to use, such as 2GB. By default half of what is free.
        report: Save the report as .html, .png, .svg or .json.
        scheduler: Fold a Parquet directory into the output directory on this Dask cluster.
        sep: The separator, if it is not found: any text, tab or whitespace.
        quoting: Whether quotes enclose cells, and how they are escaped.
        encoding: The encoding if it is not UTF-8, such as cp1252 or utf-16.
        skip: Pass over this many lines; the next is the header.
        no_header: The first line is data. Columns are named 0, 1, 2...
    """
    options = options_of(make_file, locals())
    path = None if output is None else output_path(output)
    if scheduler is None:
        result = make(source, path, options)
    else:
        from foldmaker.commands.cluster.dataset import fold_dataset

        result = fold_dataset(source, path, options)
    warn(result.notes, result.hints)
    return result
