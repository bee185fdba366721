"""The functions that take a table which has folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from foldmaker.api.boundary import output_path, parse_options, public, warn
from foldmaker.formats.frames import as_frame
from foldmaker.options import keywords as takes
from foldmaker.options.types import Frame, PathLike, Source
from foldmaker.report.report import Report
lazy from foldmaker.commands import check as checking
lazy from foldmaker.commands import export as exporting
lazy from foldmaker.commands import score as scoring
lazy from foldmaker.commands.cv import Splits, splits_of
lazy from foldmaker.report.scores import Scores


@public
def splits(
    frame: Frame,
    **keywords: Unpack[takes.Splits],
) -> Splits:
    """Return a reusable `cv=` object for the frame's `kfold`, `kfold_<n>` or `split_<n>` columns, or for `column`.

    It raises if X has another length, or holds a column of the frame in another order. With `leave_out` it needs no
    columns, and makes each split only when asked.

    >>> import pandas as pd
    >>> [valid.tolist() for train, valid in splits(pd.DataFrame({"kfold": [1, 0, 1]}))]
    [[1], [0, 2]]

    Args:
        frame: A pandas, Polars or Arrow table, or a Hugging Face Dataset.
    """
    options = parse_options(frame, keywords)
    table = as_frame(frame)
    result = splits_of(table, options)
    warn(table.log.notes)
    return result


@public
def check(
    source: Source | Sequence[Source],
    **keywords: Unpack[takes.Check],
) -> Report:
    """`foldmaker check`: audit a table's folds. Findings are in the report, and are not warnings.

    >>> import pandas as pd
    >>> check(pd.DataFrame({"patient": [1, 1, 2, 2], "kfold": [0, 0, 1, 1]}), group="patient").ok
    True

    Args:
        source: A file, a directory of Parquet parts or a frame.
    """
    options = parse_options(source, keywords)
    return checking.check(source, options)


@public
def score(
    source: Source | Sequence[Source],
    target: str | int | None = None,
    **keywords: Unpack[takes.Score],
) -> Scores:
    """`foldmaker score`: cross-validate a model on a table's own splits. It takes any estimator and any scorer.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"x": [1, 1, 9, 9], "y": list("aabb"), "kfold": [0, 1, 0, 1]})
    >>> score(frame, target="y", model="tree").mean
    1.0

    Args:
        source: A file, a directory of Parquet parts or a frame.
    """
    options = parse_options(source, keywords, target=target)
    scores = scoring.score(source, options)
    warn(scores.notes, scores.hints)
    return scores


@public
def export(
    source: Source,
    output: PathLike,
    **keywords: Unpack[takes.Export],
) -> list[Path]:
    """`foldmaker export`: write `train_<n>` and `valid_<n>` files, and return their paths.

    >>> import pandas as pd, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in export(pd.DataFrame({"x": [1, 2], "kfold": [0, 1]}), folder, split=1)]
    ['train_1.parquet', 'valid_1.parquet']

    Args:
        source: A file, a directory of Parquet parts or a frame. A frame is written as Parquet.
        output: The directory to write to.
    """
    options = parse_options(source, keywords)
    paths, log = exporting.export(source, Path(output_path(output)), options)
    warn(log.notes)
    return paths
