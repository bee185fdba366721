"""The functions that take a table which has folds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foldmaker.api.boundary import options_of, output_path, public, warn
from foldmaker.api.types import Columns, Estimator, Frame, Links, PathLike, Scorer, Source, Span
from foldmaker.formats.frames import as_frame
from foldmaker.report.report import Report

# Each command is imported when it is called. `score` alone brings scikit-learn, which takes most of a second.
if TYPE_CHECKING:
    from foldmaker.commands.cv import Splits
    from foldmaker.report.scores import Scores


@public
def splits(
    frame: Frame,
    *,
    # Written by `make docs`:
    column: str | None = "kfold",
    leave_out: int | None = None,
    group: Columns | None = None,
    group_pattern: str | re.Pattern[str] | None = None,
    duplicates: bool = False,
    links: Links | None = None,
    id: str | int | None = None,
) -> Splits:
    """A reusable `cv=` object for the frame's `kfold`, `kfold_<n>` or `split_<n>` columns, or for `column`.

    It raises if X has another length, or holds a column of the frame in another order. With `leave_out` it needs no
    columns, and makes each split only when asked.

    >>> import pandas as pd
    >>> [valid.tolist() for train, valid in splits(pd.DataFrame({"kfold": [1, 0, 1]}))]
    [[1], [0, 2]]

    Args:
        frame: A pandas, Polars or Arrow table, or a Hugging Face Dataset.

    Options:
        column: The name of the fold column.
        leave_out: Leave this many rows out, or groups with group=.
        group: Rows that share a value stay together. a+b is one key; in a|b, both name the same things.
        group_pattern: The group is this capture from the one group= column.
        duplicates: Rows equal in all but their id, targets and labels stay together.
        links: Each line lists ids whose rows stay together.
        id: The column that names a row.
    """
    options = options_of(splits, locals())
    from foldmaker.commands.cv import splits_of

    table = as_frame(frame)
    result = splits_of(table, options)
    warn(table.log.notes)
    return result


@public
def check(
    source: Source | Sequence[Source],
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
    column: str | None = "kfold",
    holdout_file: Source | None = None,
    memory: str | int | None = None,
    report: PathLike | None = None,
    sep: str | None = None,
    quoting: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    no_header: bool = False,
) -> Report:
    """`foldmaker check`: audit a table's folds. Findings are in the report, and are not warnings.

    >>> import pandas as pd
    >>> check(pd.DataFrame({"patient": [1, 1, 2, 2], "kfold": [0, 0, 1, 1]}), group="patient").ok
    True

    Args:
        source: A file, a directory of Parquet parts or a frame.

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
        column: The name of the fold column.
        holdout_file: A hold-out, which must not overlap the folds. score also scores it.
        memory: The most to use, such as 2GB. By default half of what is free.
        report: Save the report as .html, .png, .svg or .json.
        sep: The separator, if it is not found: any text, tab or whitespace.
        quoting: Whether quotes enclose cells, and how they are escaped.
        encoding: The encoding if it is not UTF-8, such as cp1252 or utf-16.
        skip: Pass over this many lines; the next is the header.
        no_header: The first line is data. Columns are named 0, 1, 2...
    """
    options = options_of(check, locals())
    from foldmaker.commands import check as command

    return command.check(source, options)


@public
def score(
    source: Source | Sequence[Source],
    target: str | int | None = None,
    *,
    # Written by `make docs`:
    model: str | Estimator | None = "boost",
    metric: str | Scorer | None = None,
    drop: Columns | None = None,
    oof: PathLike | None = None,
    as_class: Columns | None = None,
    as_number: Columns | None = None,
    group: Columns | None = None,
    group_pattern: str | re.Pattern[str] | None = None,
    id: str | int | None = None,
    seed: int | None = 42,
    column: str | None = "kfold",
    holdout_file: Source | None = None,
    sep: str | None = None,
    quoting: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    no_header: bool = False,
) -> Scores:
    """`foldmaker score`: cross-validate a model on a table's own splits. It takes any estimator and any scorer.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"x": [1, 1, 9, 9], "y": list("aabb"), "kfold": [0, 1, 0, 1]})
    >>> score(frame, target="y", model="tree").mean
    1.0

    Args:
        source: A file, a directory of Parquet parts or a frame.

    Options:
        target: The column to predict.
        model: tree, knn, svm, linear or boost.
        metric: A scikit-learn scorer, or rmse, auc and so on. By default accuracy or r2.
        drop: This column is no feature.
        oof: Write the out-of-fold predictions here.
        as_class: A target, read as classes.
        as_number: A target, read as numbers.
        group: Rows that share a value stay together. a+b is one key; in a|b, both name the same things.
        group_pattern: The group is this capture from the one group= column.
        id: The column that names a row.
        seed: The random seed.
        column: The name of the fold column.
        holdout_file: A hold-out, which must not overlap the folds. score also scores it.
        sep: The separator, if it is not found: any text, tab or whitespace.
        quoting: Whether quotes enclose cells, and how they are escaped.
        encoding: The encoding if it is not UTF-8, such as cp1252 or utf-16.
        skip: Pass over this many lines; the next is the header.
        no_header: The first line is data. Columns are named 0, 1, 2...
    """
    options = options_of(score, locals())
    from foldmaker.commands.score import command

    scores = command.score(source, options)
    warn(scores.notes, scores.hints)
    return scores


@public
def export(
    source: Source,
    output: PathLike,
    *,
    # Written by `make docs`:
    split: int | None = None,
    column: str | None = "kfold",
    only: Columns | None = None,
    format: str | None = None,
    files: str | None = None,
    memory: str | int | None = None,
    sep: str | None = None,
    quoting: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    no_header: bool = False,
) -> list[Path]:
    """`foldmaker export`: write `train_<n>` and `valid_<n>` files, and return their paths.

    >>> import pandas as pd, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in export(pd.DataFrame({"x": [1, 2], "kfold": [0, 1]}), folder, split=1)]
    ['train_1.parquet', 'valid_1.parquet']

    Args:
        source: A file, a directory of Parquet parts or a frame. A frame is written as Parquet.
        output: The directory to write to.

    Options:
        split: Only this split.
        column: The name of the fold column.
        only: Keep just these columns, and any new fold column.
        format: The format of a directory's files.
        files: How a folder's files get into a directory: copy by default.
        memory: The most to use, such as 2GB. By default half of what is free.
        sep: The separator, if it is not found: any text, tab or whitespace.
        quoting: Whether quotes enclose cells, and how they are escaped.
        encoding: The encoding if it is not UTF-8, such as cp1252 or utf-16.
        skip: Pass over this many lines; the next is the header.
        no_header: The first line is data. Columns are named 0, 1, 2...
    """
    options = options_of(export, locals())
    from foldmaker.commands import export as command

    paths, log = command.export(source, Path(output_path(output)), options)
    warn(log.notes)
    return paths
