"""Runs a real scikit-learn splitter."""

import inspect
import warnings
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
lazy from sklearn import model_selection

from foldmaker.folds import TRAIN, UNUSED, VALID, FoldColumn, Folds, Roles
from foldmaker.keys import Keys
from foldmaker.keys.ties.registry import TIES
from foldmaker.options import Options
from foldmaker.options.groups import TARGETS
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.kfold import note_large_group
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import MAX_COLUMNS, USUAL, Scheme, refuse_too_many
from foldmaker.util.arrays import Array, smallest_int
from foldmaker.util.messages import FoldError, Log, flag, quote, suggestion


class BySplitter(Scheme):
    """The splits of a scikit-learn splitter. Only a run shows whether they fit one column, so it claims that."""

    chosen_by = ("splitter",)
    names_column = True
    makes_one_column = True
    keeps_order = True
    sorts_as_stored = True
    seed = None  # The splitter's description shows its own.

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.splitter = self.options.splitter
        if isinstance(self.splitter, str):
            self._used = self._build(_splitter_class(self.splitter))
        elif isinstance(self.splitter, type) or not hasattr(self.splitter, "split"):
            raise FoldError("splitter must be a name, or an object with a split method, such as KFold(5).")
        else:
            self._used = set(TARGETS)
            if getattr(self.splitter, "n_splits", None) == self.options.k:
                self._used.add("k")
        self.name = type(self.splitter).__name__
        self.noun = f"the splits of this {self.name}"

    def _build(self, kind: type) -> set[str]:
        """Give the splitter k, the seed and shuffle=True where it takes them. Return the options that it uses."""
        parameters = inspect.signature(kind).parameters
        offered = {"n_splits": self.options.k, "random_state": self.options.seed, "shuffle": True}
        self.splitter = kind(**{name: value for name, value in offered.items() if name in parameters})
        used = {option for option, name in (("k", "n_splits"), ("seed", "random_state")) if name in parameters}
        for word, usual, any_of in (("Stratified", "stratify", TARGETS), ("Group", "group", TIES)):
            if word in kind.__name__ and not any(name in self.given for name in any_of):
                raise FoldError(f"{flag('splitter', kind.__name__)} needs {flag(usual)}. Add that.")
        if "Stratified" in kind.__name__:
            used |= {"stratify", "as_class"}
        return used

    def accepts(self) -> frozenset[str]:
        accepted = (USUAL - {*TARGETS, "k", "seed"}) | self._used
        if self.options.holdout is not None:  # The hold-out is drawn and balanced first.
            accepted |= {*TARGETS, "seed"}
        return accepted

    def defaults_used(self) -> list[str]:
        return []

    def assign(self, allocator: Allocator, pins: Pins, log: Log) -> list[FoldColumn]:
        keys = allocator.keys
        arguments = _arguments(keys)
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                columns = _as_columns(self.splitter.split(*arguments), keys.rows, self.column)
        except (ValueError, TypeError, IndexError) as error:
            raise FoldError(
                f"The splitter {self.name} failed: {error}\nWithout {flag('splitter')}, foldmaker picks the method."
            ) from None
        log.notes += [f"{self.name}: {warning.message}" for warning in caught if "ignored" not in str(warning.message)]
        if len(columns) > MAX_COLUMNS and hasattr(self.splitter, "get_n_splits"):
            refuse_too_many("splitter", int(self.splitter.get_n_splits(*arguments)))
        refuse_too_many("splitter", len(columns))
        if isinstance(columns[0], Folds):
            note_large_group(keys, columns[0].k, log)
        return columns

    def describe(self, keys: Keys, columns: list[FoldColumn]) -> str:
        return " ".join(repr(self.splitter).split())


def _splitter_class(name: str) -> type:
    kinds = {key: kind for key, kind in vars(model_selection).items() if _runs_without_arguments(kind)}
    if name not in kinds:
        cure = f" Use {flag('leave_out')}." if name.startswith("LeaveP") else suggestion(name, kinds)
        raise FoldError(f"{flag('splitter')} cannot run {quote(name)}.{cure}\nSplitters: {', '.join(sorted(kinds))}")
    return kinds[name]


def _runs_without_arguments(kind: Any) -> bool:
    if not inspect.isclass(kind) or not hasattr(kind, "split") or inspect.isabstract(kind):
        return False
    parameters = inspect.signature(kind).parameters.values()
    return not kind.__name__.startswith("Base") and all(each.default is not each.empty for each in parameters)


def _arguments(keys: Keys) -> tuple[Array, Array | None, Array | None]:
    """Return X, y and groups. Codes sort as their values do, which is all that a splitter sees of them."""
    columns = [each.numbers.take(each.codes, mode="clip") if each.is_number else each.codes for each in keys.targets]
    columns += [(labels.matrix.toarray() > 0).astype(np.int8) for labels in keys.labels]
    y = None
    if columns:
        y = columns[0] if len(columns) == 1 else np.column_stack(columns)
    groups = keys.groups
    if len(keys.ties) == 1 and keys.ties[0].codes.min() >= 0:
        groups = keys.ties[0].codes
    return np.empty((keys.rows, 0)), y, groups


def _as_columns(splits: Iterable[tuple[Array, Array]], rows: int, name: str) -> list[FoldColumn]:
    """Return one column if the splits are k-fold, and otherwise one for each, up to one over MAX_COLUMNS."""
    folds = np.full(rows, -1, np.int32)
    columns: list[FoldColumn] = []
    is_kfold = True
    for number, (train, valid) in enumerate(islice(splits, max(rows, MAX_COLUMNS) + 1)):
        roles = _roles(train, valid, rows, number)
        # In k-fold every other row trains, and no row validates twice.
        is_kfold = bool(is_kfold and roles.max() != UNUSED and folds[valid].max() < 0)
        folds[valid] = number
        if number <= MAX_COLUMNS:
            columns.append(Roles(f"split_{number}", roles))
        elif not is_kfold:
            break
    if not columns:
        raise ValueError("it made no splits")
    if is_kfold and folds.min() >= 0:
        k = int(folds.max()) + 1
        return [Folds(name, folds.astype(smallest_int(k)), k)]
    return columns


def _roles(train: Array, valid: Array, rows: int, number: int) -> Array:
    roles = np.full(rows, UNUSED, np.int8)
    roles[train] = TRAIN
    if not (roles == TRAIN).any() or not len(roles[valid]):
        raise ValueError(f"split {number} has an empty side")
    if (roles[valid] == TRAIN).any():
        raise ValueError(f"split {number} has a row on both sides")
    roles[valid] = VALID
    return roles
