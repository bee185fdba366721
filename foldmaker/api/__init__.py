"""The public functions. Their options are declared in foldmaker/options."""

from foldmaker.api.making import fold_ids, make_file, make_folds, split_file, split_holdout, split_parts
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
