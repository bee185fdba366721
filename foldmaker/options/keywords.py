"""The keyword arguments of each public function, and their types. A command takes those of the function it calls."""

from __future__ import annotations  # A TypedDict evaluates any other annotations when it is defined.

from typing import TYPE_CHECKING, TypedDict

from foldmaker.options.bundle import DECLARED

if TYPE_CHECKING:  # The types need NumPy, which --help does without.
    import re
    from collections.abc import Iterable

    from foldmaker.options.types import (
        Columns,
        Estimator,
        Links,
        Moment,
        PathLike,
        Scorer,
        Sizes,
        Source,
        Span,
        Splitter,
    )


class _Readings(TypedDict, total=False):
    as_class: Columns | None
    as_number: Columns | None


class _Groups(TypedDict, total=False):
    group: Columns | None
    group_pattern: str | re.Pattern[str] | None
    id: str | int | None


class _Ties(_Groups, total=False):
    duplicates: bool
    links: Links | None


class _Keys(_Readings, _Ties, total=False):
    stratify: Columns | None
    labels: Columns | None
    label_sep: str | None
    time: str | int | None
    gap: Span | None
    label_end: str | int | None
    time_format: str | None


class _Column(TypedDict, total=False):
    column: str | None


class _Seed(TypedDict, total=False):
    seed: int | None


class _Only(TypedDict, total=False):
    only: Columns | None


class _Order(TypedDict, total=False):
    keep_order: bool


class _Shuffle(TypedDict, total=False):
    no_shuffle: bool


class _LeaveOut(TypedDict, total=False):
    leave_out: int | None


class _Assignment(_Keys, _Seed, total=False):
    pin: str | Iterable[str] | None
    replace: bool


class _Folds(_Assignment, _Shuffle, _LeaveOut, _Column, total=False):
    repeats: int | None
    shuffle_split: float | None
    splitter: str | Splitter | None
    extend: Source | None
    horizon: Span | None
    window: Span | None


class _Text(TypedDict, total=False):
    sep: str | None
    quoting: str | None
    encoding: str | None
    skip: int | None
    no_header: bool


class _Memory(TypedDict, total=False):
    memory: str | int | None


class _Report(_Memory, total=False):
    report: PathLike | None


class _Paths(TypedDict, total=False):
    path: PathLike | Iterable[PathLike] | None


class _Files(_Text, _Paths, _Column, _Only, _Memory, total=False):
    format: str | None
    files: str | None


class _Audit(_Text, _Column, total=False):
    holdout_file: Source | None


class MakeFolds(_Folds, _Only): ...


class FoldIds(_Folds, _Order): ...


class SplitHoldout(_Assignment, _Shuffle, _Column, _Only): ...


class MakeFile(_Folds, _Files, _Order, _Report, total=False):
    k: int | None
    holdout: Span | Moment | None
    no_folds: bool
    holdout_output: PathLike | None
    scheduler: str | None


class SplitParts(_Assignment, _Only, total=False):
    at: Moment | Iterable[Moment] | None


class SplitFile(SplitParts, _Files, _Order, _Report, total=False):
    sizes: Sizes | None


class Splits(_Ties, _LeaveOut, _Column): ...


class Check(_Keys, _Audit, _Paths, _Report): ...


class Score(_Readings, _Groups, _Seed, _Audit, total=False):
    model: str | Estimator | None
    metric: str | Scorer | None
    drop: Columns | None
    oof: PathLike | None


class Suggest(_Readings, _Text, _Paths, total=False):
    report: PathLike | None


class Export(_Files, total=False):
    split: int | None


# For each function: its keywords, and any option that it takes by position.
KEYWORDS: dict[str, tuple[type, str | None]] = {
    "make_folds": (MakeFolds, "k"),
    "fold_ids": (FoldIds, "k"),
    "split_holdout": (SplitHoldout, None),
    "make_file": (MakeFile, None),
    "split_parts": (SplitParts, "sizes"),
    "split_file": (SplitFile, None),
    "splits": (Splits, None),
    "check": (Check, None),
    "score": (Score, "target"),
    "suggest": (Suggest, "target"),
    "export": (Export, None),
}


def options_taken(function: str) -> list[str]:
    """Name the options of a public function, in the order in which they are declared."""
    keywords, positional = KEYWORDS[function]
    return [name for name in DECLARED if name in keywords.__annotations__ or name == positional]
