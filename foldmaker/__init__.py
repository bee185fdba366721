"""Balanced, leak-free cross-validation folds for CSV, Parquet and data frames."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foldmaker.util.messages import FoldError, FoldWarning

if TYPE_CHECKING:
    from foldmaker.api.making import fold_ids, make_file, make_folds, split_file, split_holdout, split_parts
    from foldmaker.api.splitters import BalancedKFold, BalancedShuffleSplit
    from foldmaker.api.using import check, export, score, splits
    from foldmaker.report.report import Report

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
]


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that `--help` and usage errors need not wait for NumPy and Arrow."""
    if name not in __all__:
        raise AttributeError(f"module 'foldmaker' has no attribute {name!r}")
    # The splitters come last, since importing them imports scikit-learn.
    modules = (import_module(f"foldmaker.api.{module}") for module in ("making", "using", "splitters"))
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
