"""The function that says which folds to make."""

from typing import Unpack

from foldmaker.api.boundary import parse_options, public
from foldmaker.options import keywords as takes
from foldmaker.options.types import Source
from foldmaker.report.suggestion import Suggestion
lazy from foldmaker.commands import suggest as suggesting


@public
def suggest(
    train: Source,
    test: Source | None = None,
    target: str | int | None = None,
    **keywords: Unpack[takes.Suggest],
) -> Suggestion:
    """`foldmaker suggest`: say which folds to make, and why. `make_folds(train, **suggestion.keywords)` makes them.

    >>> import pandas as pd
    >>> visits = pd.DataFrame({"patient": list("abcdefgh") * 10, "ill": [0, 1] * 40})
    >>> is_test = visits.patient.isin(["c", "f"])
    >>> suggest(visits[~is_test], visits[is_test], target="ill").keywords
    {'stratify': 'ill', 'group': 'patient'}

    Args:
        train: A file, a directory or a frame.
        test: The rows that the model must predict, which the folds then mirror. They need no target.
    """
    return suggesting.suggest(train, test, parse_options(train, keywords, target=target))
