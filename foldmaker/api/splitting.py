"""The functions that make parts such as train, valid and test."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from foldmaker.api.boundary import options_of, output_path, public, warn
from foldmaker.api.types import Columns, FrameT, Links, Moment, PathLike, Sizes, Source, Span
from foldmaker.commands import in_memory
from foldmaker.commands.make import make
from foldmaker.report.report import Report
from foldmaker.schemes.sizes import DEFAULT_SIZES


@public
def split_parts(
    frame: FrameT,
    sizes: Sizes | None = None,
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
    at: Moment | Iterable[Moment] | None = None,
    pin: str | Iterable[str] | None = None,
    seed: int | None = 42,
    only: Columns | None = None,
    replace: bool = False,
) -> tuple[FrameT, ...]:
    """The parts of `foldmaker split`, each in the frame's own order and with its index.

    >>> import pandas as pd
    >>> [len(part) for part in split_parts(pd.DataFrame({"y": list("ab" * 10)}), (80, 10, 10), stratify="y")]
    [16, 2, 2]

    Args:
        frame: The table to split.
        keep_order: With False, each part is shuffled as a file's rows are.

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
        sizes: The parts: 80/10/10 (the default), or 'train=*,dev=500,test=500'.
        at: The next part starts at this time.
        pin: Put these rows on one side: a fold, a part, holdout or train.
        seed: The random seed.
        only: Keep just these columns, and any new fold column.
        replace: Drop the input's earlier folds.
    """
    options = options_of(split_parts, locals(), **_default_sizes(sizes, at))
    outcome = in_memory.split_parts(frame, options, keep_order)
    warn(outcome.notes, outcome.hints)
    return outcome.result


@public
def split_file(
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
    sizes: Sizes | None = None,
    at: Moment | Iterable[Moment] | None = None,
    pin: str | Iterable[str] | None = None,
    seed: int | None = 42,
    column: str | None = "kfold",
    keep_order: bool = False,
    only: Columns | None = None,
    format: str | None = None,
    files: str | None = None,
    replace: bool = False,
    memory: str | int | None = None,
    report: PathLike | None = None,
    sep: str | None = None,
    quoting: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    no_header: bool = False,
) -> Report:
    """`foldmaker split`: read a table, and write its parts.

    Args:
        source: A path or a frame.
        output: A directory, by default <stem>_split, or a file, which gets all rows and a `split` column.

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
        sizes: The parts: 80/10/10 (the default), or 'train=*,dev=500,test=500'.
        at: The next part starts at this time.
        pin: Put these rows on one side: a fold, a part, holdout or train.
        seed: The random seed.
        column: The name of the fold column.
        keep_order: The same folds, with the rows in input order.
        only: Keep just these columns, and any new fold column.
        format: The format of a directory's files.
        files: How a folder's files get into a directory: copy by default.
        replace: Drop the input's earlier folds.
        memory: The most to use, such as 2GB. By default half of what is free.
        report: Save the report as .html, .png, .svg or .json.
        sep: The separator, if it is not found: any text, tab or whitespace.
        quoting: Whether quotes enclose cells, and how they are escaped.
        encoding: The encoding if it is not UTF-8, such as cp1252 or utf-16.
        skip: Pass over this many lines; the next is the header.
        no_header: The first line is data. Columns are named 0, 1, 2...
    """
    options = options_of(split_file, locals(), **_default_sizes(sizes, at))
    result = make(source, None if output is None else output_path(output), options)
    warn(result.notes, result.hints)
    return result


def _default_sizes(sizes: Any, at: Any) -> dict[str, str]:
    has_times = at is not None and not (isinstance(at, tuple | list) and not at)
    return {"sizes": DEFAULT_SIZES} if sizes is None and not has_times else {}
