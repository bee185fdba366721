"""Balanced, leak-free cross-validation folds for CSV, Parquet and data frames."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foldmaker.util.messages import FoldError, FoldWarning

if TYPE_CHECKING:
    from foldmaker.api import (
        Report,
        check,
        export,
        fold_ids,
        make_file,
        make_folds,
        score,
        split_file,
        split_holdout,
        split_parts,
        splits,
    )
    from foldmaker.api.splitters import BalancedKFold, BalancedShuffleSplit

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
    needs_sklearn = name in ("BalancedKFold", "BalancedShuffleSplit")
    return getattr(import_module("foldmaker.api.splitters" if needs_sklearn else "foldmaker.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
