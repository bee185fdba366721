"""Balanced, leak-free cross-validation folds for CSV, Parquet and data frames."""

from foldmaker.util.messages import FoldError, FoldWarning
lazy from foldmaker.api.making import fold_ids, make_file, make_folds, split_file, split_holdout, split_parts
lazy from foldmaker.api.splitters import BalancedKFold, BalancedShuffleSplit
lazy from foldmaker.api.suggesting import suggest
lazy from foldmaker.api.using import check, export, score, splits
lazy from foldmaker.report.report import Report

__version__ = "0.2.0"
__all__ = [
    "BalancedKFold",
    "BalancedShuffleSplit",
    "FoldError",
    "FoldWarning",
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
    "suggest",
]
