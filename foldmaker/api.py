"""The public functions. Their keywords mirror the command line's options: --as-class is `as_class=`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from foldmaker.arrays import Array
from foldmaker.audit.hints import Hint
from foldmaker.commands.make import make
from foldmaker.commands.plan import Plan
from foldmaker.formats.frames import as_frame, library_of
from foldmaker.messages import FoldError, FoldWarning, printable, quoted
from foldmaker.options import DATA, GROUPS, HOLDOUT, LAYOUT, READING, SCHEME, SCORING, Options
from foldmaker.report.report import Report

if TYPE_CHECKING:
    from foldmaker.commands.cv import Splits
    from foldmaker.report.scores import Scores

FrameT = TypeVar("FrameT")
PathLike = str | os.PathLike[str]


def _warn(notes: Iterable[str], hints: Iterable[Hint] = ()) -> None:
    for note in dict.fromkeys([*map(str, hints), *notes]):
        warnings.warn(note, FoldWarning, stacklevel=3)


@contextmanager
def _system_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f" {printable(str(error.filename))}" if error.filename else " a file"
        raise FoldError(
            f"Cannot use{place}: {error.strerror or error}.\nCheck the path, its permissions and the free space."
        ) from error


def make_folds(frame: FrameT, k: int | None = None, *, keep_order: bool = True, **options: Any) -> FrameT:
    """A new frame with a `kfold` column: the folds of `foldmaker make`, with the rows and the index as they were.

    `frame` is a pandas, Polars, Arrow or Dask table, and comes back as the same type. `k` defaults to 5.
    Describe the data with `stratify`, `as_class`, `as_number`, `labels`, `group`, `group_pattern`,
    `duplicates`, `links` and `id`. Choose another scheme with `repeats`, `leave_out`, `shuffle_split`,
    `time` (with `gap`, `window`, `time_format`), `splitter` or `extend`. Shape the result with `seed`,
    `no_shuffle`, `keep_order`, `column`, `only` and `replace`.

    >>> import pandas as pd
    >>> make_folds(pd.DataFrame({"y": list("aabb")}), k=2, stratify="y").values.tolist()
    [['a', 1], ['a', 0], ['b', 1], ['b', 0]]
    """
    chosen = Options.parse("make_folds", (*SCHEME, *DATA, *LAYOUT), {"k": k, **options}).for_making()
    if library_of(frame) & {"dask", "dask_expr"}:
        from foldmaker.commands.cluster.frame import fold_frame

        lazy, log, hints = fold_frame(frame, chosen)
        _warn(log.notes, hints)
        return lazy
    with _system_errors():
        plan = Plan(table := as_frame(frame), chosen)
    plan.note_gaps()
    _warn(plan.log.notes, plan.hints)
    if keep_order or plan.order is None:
        return table.select(plan.kept, None, plan.folds)
    return table.renumbered(table.select(plan.kept, plan.order, plan.folds))


def fold_ids(frame: Any, k: int | None = None, **options: Any) -> Array:
    """The folds that `make_folds` gives, as a NumPy array in the frame's own order.

    Takes the keywords of `make_folds`, but only schemes that make one `kfold` column.

    >>> import pandas as pd
    >>> fold_ids(pd.DataFrame({"y": list("aabb")}), k=2, stratify="y").tolist()
    [1, 0, 1, 0]
    """
    allowed = (*SCHEME, *DATA, "column", "keep_order", "replace")
    chosen = Options.parse("fold_ids", allowed, {"k": k, **options}).for_making()
    many: list[str] = [name for name in ("repeats", "shuffle_split", "time") if name in chosen.given]
    many += ["leave_out"] * ((chosen.leave_out or 1) > 1)
    if not many:
        with _system_errors():
            plan = Plan(as_frame(frame), chosen, writes=False)
        if plan.folds[0].k:
            plan.note_gaps()
            _warn(plan.log.notes)
            return plan.folds[0].values.astype(np.int64)
    raise FoldError(
        f"fold_ids gives one kfold column, and {quoted(many or ['splitter'])} does not make one.\n"
        "Use make_folds, and then splits."
    )


def split_holdout(frame: FrameT, fraction: float, *, keep_order: bool = True, **options: Any) -> tuple[FrameT, FrameT]:
    """The rest and the hold-out, each in the frame's own order and with its index.

    Takes the keywords of `make_folds` that describe the data, and `time`, `gap`, `time_format`, `seed`,
    `no_shuffle`, `only` and `replace`.

    >>> import pandas as pd
    >>> rest, holdout = split_holdout(pd.DataFrame({"day": [3, 1, 4, 2]}), 0.25, time="day")
    >>> holdout["day"].tolist()
    [4]
    """
    allowed = (*DATA, "seed", "no_shuffle", *LAYOUT, "holdout", "no_folds")
    chosen = Options.parse("split_holdout", allowed, {**options, "holdout": fraction, "no_folds": True}).for_making()
    with _system_errors():
        plan = Plan(table := as_frame(frame), chosen)
    assert plan.holdout
    _warn(plan.log.notes, plan.hints)
    rest = table.select(plan.kept, plan.rest)
    held = table.select(plan.kept, np.flatnonzero(plan.holdout.mask))
    return (rest, held) if keep_order else (table.renumbered(rest), table.renumbered(held))


def make_file(source: Any, output: PathLike | None = None, **options: Any) -> Report:
    """`foldmaker make`: read a file, a Parquet directory or a frame, and write it with folds.

    Takes the keywords of `make_folds`, and `holdout`, `holdout_output`, `no_folds`, `report`, `scheduler`,
    `sep`, `encoding`, `skip` and `no_header`. The output defaults to `<stem>_folds.<ext>`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "train.csv")).write_text("y\\na\\na\\nb\\nb\\n")
    ...     make_file(path, k=2, stratify="y").scheme
    "2 folds, on 4 rows, balanced on 'y', seed 42."
    """
    allowed = (*SCHEME, *DATA, *LAYOUT, *HOLDOUT, *READING, "report", "scheduler")
    chosen = Options.parse("make_file", allowed, options).for_making()
    with _system_errors():
        if chosen.scheduler is None:
            report = make(source, None if output is None else os.fspath(output), chosen)
        else:
            from foldmaker.commands.cluster.dataset import fold_dataset

            report = fold_dataset(source, output, chosen)
    _warn(report.notes, report.hints)
    return report


def splits(frame: Any, **options: Any) -> Splits:
    """A reusable `cv=` object for the frame's `kfold`, `kfold_<n>` or `split_<n>` columns, or for `column`.

    It raises if X has another length, or holds a column of the frame in another order. With `leave_out=P`
    (and `group`, to leave out groups) it needs no columns, and makes each split only when asked.

    >>> import pandas as pd
    >>> [valid.tolist() for train, valid in splits(pd.DataFrame({"kfold": [1, 0, 1]}))]
    [[1], [0, 2]]
    """
    from foldmaker.commands.cv import Splits

    with _system_errors():
        chosen = Options.parse("splits", ("column", "leave_out", *GROUPS), options)
        result = Splits(table := as_frame(frame), chosen)
    _warn(table.log.notes)
    return result


def check(source: Any, **options: Any) -> Report:
    """`foldmaker check`: audit the folds of a frame or a file. Findings are in the report, not warnings.

    Takes the keywords of `make_folds` that describe the data, and `time`, `gap`, `time_format`, `column`,
    `holdout_file` (a path or a frame), `report` and those for reading CSV.

    >>> import pandas as pd
    >>> check(pd.DataFrame({"patient": [1, 1, 2, 2], "kfold": [0, 0, 1, 1]}), group="patient").ok
    True
    """
    from foldmaker.commands import check as job

    with _system_errors():
        return job.check(source, Options.parse("check", (*DATA, "column", "holdout_file", "report", *READING), options))


def score(source: Any, target: str | None = None, **options: Any) -> Scores:
    """`foldmaker score`: cross-validate a model on the splits of a frame or a file.

    `model` is a name or any scikit-learn estimator, and `metric` any scorer. Also takes `as_class`,
    `as_number`, `drop`, `group`, `id`, `column`, `seed`, `oof`, `holdout_file` and those for reading CSV.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"x": [1, 1, 9, 9], "y": list("aabb"), "kfold": [0, 1, 0, 1]})
    >>> score(frame, target="y", model="tree").mean
    1.0
    """
    from foldmaker.commands import score as job

    allowed = (*SCORING, "column", "holdout_file", *READING)
    with _system_errors():
        scores = job.score(source, Options.parse("score", allowed, {"target": target, **options}))
    _warn(scores.notes, scores.hints)
    return scores


def export(source: Any, output: PathLike, **options: Any) -> list[Path]:
    """`foldmaker export`: write `train_<n>` and `valid_<n>` files into a directory, and return their paths.

    Takes `split`, `column` and the keywords for reading CSV. A frame is written as Parquet.

    >>> import pandas as pd, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in export(pd.DataFrame({"x": [1, 2], "kfold": [0, 1]}), folder, split=1)]
    ['train_1.parquet', 'valid_1.parquet']
    """
    from foldmaker.commands import export as job

    with _system_errors():
        paths, log = job.export(source, Path(output), Options.parse("export", ("split", "column", *READING), options))
    _warn(log.notes)
    return paths
