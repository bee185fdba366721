"""The functions that make folds and parts."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from foldmaker.api.boundary import output_path, parse_options, public, warn
from foldmaker.commands import make_frame
from foldmaker.commands.make import make
from foldmaker.formats.frames import library_of
from foldmaker.options import keywords as takes
from foldmaker.options.types import Frame, Moment, PathLike, Sizes, Source, Span
from foldmaker.report.report import Report
from foldmaker.schemes.sizes import DEFAULT_SIZES
lazy from foldmaker.commands.make_dask_frame import fold_frame
lazy from foldmaker.commands.make_on_cluster import fold_dataset


@public
def make_folds[FrameT: Frame](
    frame: FrameT,
    k: int | None = None,
    *,
    keep_order: bool = True,
    **keywords: Unpack[takes.MakeFolds],
) -> FrameT:
    """Return a new frame with a `kfold` column: the folds of `foldmaker make`, with rows and index as they were.

    >>> import pandas as pd
    >>> make_folds(pd.DataFrame({"y": list("aabb")}), k=2, stratify="y").values.tolist()
    [['a', 1], ['a', 0], ['b', 1], ['b', 0]]

    Args:
        frame: A pandas, Polars, Arrow or Dask table, or a Hugging Face Dataset. It comes back as the same type.
        keep_order: With False, the rows are shuffled as those of a file are.
    """
    options = parse_options(frame, keywords, k=k)
    if library_of(frame) & {"dask", "dask_expr"}:
        outcome = fold_frame(frame, options)
    else:
        outcome = make_frame.make_folds(frame, options, keep_order)
    warn(outcome.notes, outcome.hints)
    return outcome.result


@public
def fold_ids(
    frame: Frame,
    k: int | None = None,
    **keywords: Unpack[takes.FoldIds],
) -> NDArray[np.int64]:
    """Return the folds of `make_folds` as a NumPy array. It gives no hints, and takes only k-fold schemes.

    >>> import pandas as pd
    >>> fold_ids(pd.DataFrame({"y": list("aabb")}), k=2, stratify="y").tolist()
    [1, 0, 1, 0]

    Args:
        frame: A pandas, Polars or Arrow table, or a Hugging Face Dataset.
    """
    outcome = make_frame.fold_ids(frame, parse_options(frame, keywords, k=k))
    warn(outcome.notes)
    return outcome.result


@public
def split_holdout[FrameT: Frame](
    frame: FrameT,
    fraction: Span | Moment,
    *,
    keep_order: bool = True,
    **keywords: Unpack[takes.SplitHoldout],
) -> tuple[FrameT, FrameT]:
    """Return the rest and the hold-out, each in the frame's own order and with its index.

    >>> import pandas as pd
    >>> rest, holdout = split_holdout(pd.DataFrame({"day": [3, 1, 4, 2]}), 0.25, time="day")
    >>> holdout["day"].tolist()
    [4]

    Args:
        frame: A pandas, Polars or Arrow table, or a Hugging Face Dataset.
        fraction: The share of the rows to hold out.
        keep_order: With False, a default index is reset in each part.
    """
    options = parse_options(frame, keywords, holdout=fraction, no_folds=True)
    outcome = make_frame.split_holdout(frame, options, keep_order)
    warn(outcome.notes, outcome.hints)
    return outcome.result


@public
def make_file(
    source: Source,
    output: PathLike | None = None,
    **keywords: Unpack[takes.MakeFile],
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
    """
    options = parse_options(source, keywords)
    path = None if output is None else output_path(output)
    if options.output.scheduler is None:
        result = make(source, path, options)
    else:
        result = fold_dataset(source, path, options)
    warn(result.notes, result.hints)
    return result


@public
def split_parts[FrameT: Frame](
    frame: FrameT,
    sizes: Sizes | None = None,
    *,
    keep_order: bool = True,
    **keywords: Unpack[takes.SplitParts],
) -> tuple[FrameT, ...]:
    """Return the parts of `foldmaker split`, each in the frame's own order and with its index.

    >>> import pandas as pd
    >>> [len(part) for part in split_parts(pd.DataFrame({"y": list("ab" * 10)}), (80, 10, 10), stratify="y")]
    [16, 2, 2]

    Args:
        frame: The table to split.
        keep_order: With False, each part is shuffled as a file's rows are.
    """
    options = parse_options(frame, keywords, sizes=_or_default(sizes, keywords.get("at")))
    outcome = make_frame.split_parts(frame, options, keep_order)
    warn(outcome.notes, outcome.hints)
    return outcome.result


@public
def split_file(
    source: Source,
    output: PathLike | None = None,
    **keywords: Unpack[takes.SplitFile],
) -> Report:
    """`foldmaker split`: read a table, and write its parts.

    Args:
        source: A path or a frame.
        output: A directory, by default <stem>_split, or a file, which gets all rows and a `split` column.
    """
    options = parse_options(source, keywords, sizes=_or_default(keywords.get("sizes"), keywords.get("at")))
    result = make(source, None if output is None else output_path(output), options)
    warn(result.notes, result.hints)
    return result


def _or_default(sizes: Sizes | None, at: Any) -> Sizes | None:
    """Return the sizes, or 80/10/10 if neither they nor the times of the cuts are given."""
    has_times = at is not None and not (isinstance(at, tuple | list) and not at)
    return DEFAULT_SIZES if sizes is None and not has_times else sizes
