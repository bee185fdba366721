"""Runs a real scikit-learn splitter."""

from __future__ import annotations

import inspect
import warnings
from itertools import islice
from typing import Any

import numpy as np

from foldmaker.arrays import Array, narrow
from foldmaker.folds import TRAIN, UNUSED, VALID
from foldmaker.keys import Keys
from foldmaker.messages import FoldError, Log, quote, suggestion
from foldmaker.options import TARGETS, Options, flag


def build(options: Options) -> Any:
    """The splitter that the options name, given k, the seed and shuffle=True where it takes them."""
    splitter, taken = options.splitter, ["stratify", "as_class", "as_number", "labels"]
    if isinstance(splitter, str):
        kind = _named(splitter)
        parameters = inspect.signature(kind).parameters
        offered = {"n_splits": options.k, "random_state": options.seed, "shuffle": True}
        splitter = kind(**{name: value for name, value in offered.items() if name in parameters})
        taken = ["stratify", "as_class"] * ("Stratified" in kind.__name__)
        taken += ["k"] * ("n_splits" in parameters) + ["seed"] * ("random_state" in parameters)
        for name, word in (("stratify", "Stratified"), ("group", "Group")):
            wanted = {"stratify": TARGETS, "group": ("group", "links", "duplicates")}[name]
            if word in kind.__name__ and not set(wanted) & set(options.given):
                raise FoldError(f"--splitter {kind.__name__} needs {flag(name)}. Add that.")
    elif isinstance(splitter, type) or not hasattr(splitter, "split"):
        raise FoldError("splitter must be a name, or an object with a split method, such as KFold(5).")
    elif getattr(splitter, "n_splits", None) == options.k:
        taken.append("k")
    if options.holdout is not None:  # The hold-out is drawn and balanced first.
        taken += ["seed", *TARGETS]
    for name in ("k", "seed", *TARGETS):
        if name in options.given and name not in taken:
            raise FoldError(f"{flag(name)} would do nothing: --splitter {type(splitter).__name__} does not use it.")
    return splitter


def _named(name: str) -> type:
    from sklearn import model_selection

    def runnable(kind: Any) -> bool:
        if not inspect.isclass(kind) or not hasattr(kind, "split") or inspect.isabstract(kind):
            return False
        required = [p for p in inspect.signature(kind).parameters.values() if p.default is p.empty]
        return not required and not kind.__name__.startswith("Base")

    kinds = {key: kind for key, kind in vars(model_selection).items() if runnable(kind)}
    if name not in kinds:
        cure = " Use --leave-out P." if name.startswith("LeaveP") else suggestion(name, kinds)
        raise FoldError(f"--splitter cannot run {quote(name)}.{cure}\nSplitters: {', '.join(sorted(kinds))}")
    return kinds[name]


def _arguments(keys: Keys) -> tuple[Array, Any, Array | None]:
    """X, y and groups. Codes sort as their values do, which is all that a splitter sees of them."""
    columns: list[Any] = [t.numbers.take(t.codes, mode="clip") if t.is_number else t.codes for t in keys.targets]
    columns += [labels.matrix.toarray().astype(np.int8) for labels in keys.labels]
    y = None if not columns else columns[0] if len(columns) == 1 else np.column_stack(columns)
    lone = len(keys.ties) == 1 and keys.ties[0].codes.min() >= 0
    return np.empty((keys.rows, 0)), y, keys.ties[0].codes if lone else keys.groups


def run(splitter: Any, keys: Keys, most: int, log: Log) -> Array | list[Array]:
    """Each row's fold if the splits are k-fold, or else the roles of each split, up to one more than `most`."""
    name, folds, roles = type(splitter).__name__, np.full(keys.rows, -1, np.int32), list[Array]()
    is_kfold, split = True, -1
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for split, (train, valid) in enumerate(islice(splitter.split(*_arguments(keys)), max(keys.rows, most) + 1)):
                role = np.full(keys.rows, UNUSED, np.int8)
                role[train] = TRAIN
                if not (role == TRAIN).any() or not len(role[valid]) or (role[valid] == TRAIN).any():
                    raise ValueError(f"split {split} has an empty side, or a row on both sides")
                role[valid] = VALID
                is_kfold = is_kfold and role.max() != UNUSED and folds[valid].max() < 0
                folds[valid] = split
                if split <= most:
                    roles.append(role)
                elif not is_kfold:
                    break
            if split < 0:
                raise ValueError("it made no splits")
    except (ValueError, TypeError, IndexError) as error:
        raise FoldError(f"--splitter {name} failed: {error}\nWithout --splitter, foldmaker picks the method.") from None
    log.notes += [f"{name}: {warning.message}" for warning in caught if "ignored" not in str(warning.message)]
    return folds.astype(narrow(split + 1)) if is_kfold and folds.min() >= 0 else roles


def count(splitter: Any, keys: Keys) -> int:
    return int(splitter.get_n_splits(*_arguments(keys))) if hasattr(splitter, "get_n_splits") else 0
