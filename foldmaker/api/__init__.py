"""The public functions.

Their options are declared in foldmaker/options. `make docs` writes them out here, as the keyword-only parameters after
the marker comment and as the docstrings' "Options", so that editors and type checkers see them.
"""

from foldmaker.api.making import fold_ids, make_file, make_folds, split_holdout
from foldmaker.api.splitting import split_file, split_parts
from foldmaker.api.using import check, export, score, splits
from foldmaker.report.report import Report

__all__ = [
    "Report",
    "check",
    "export",
    "fold_ids",
    "make_file",
    "make_folds",
    "score",
    "split_file",
    "split_holdout",
    "split_parts",
    "splits",
]
