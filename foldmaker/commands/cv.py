"""The `cv=` object for scikit-learn, LightGBM and XGBoost."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
lazy from sklearn.utils.metadata_routing import MetadataRequest

from foldmaker.commands.alignment import RowOrder
from foldmaker.folds import FoldColumn, Folds, Sides, each_split, split_count
from foldmaker.formats.frames.frame import Frame
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import load_folds
from foldmaker.options import Options
from foldmaker.schemes.leave_out import count_choices, left_out
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, flag


def splits_of(table: Frame, options: Options) -> Splits:
    table.note_unstable_order()
    size = options.scheme.leave_out
    if size is None:
        if options.keys.given:
            name, *_ = options.keys.given
            raise FoldError(f"{flag(name)} would do nothing without {flag('leave_out')}.")
        return _StoredSplits(RowOrder(table), load_folds(table, options.folds)[1])
    if "column" in options.given:
        raise FoldError(f"{flag('column')} would do nothing with {flag('leave_out')}.")
    reader = KeyReader(table, options.keys)
    return _LeaveOutSplits(RowOrder(table), reader.keys(reader.load()), size)


class Splits(ABC):
    """A frame's splits as integer positions. It can be used any number of times; see `splits`."""

    def __init__(self, order: RowOrder, n_splits: int) -> None:
        self._order = order
        self.n_splits = n_splits

    @abstractmethod
    def _sides(self) -> Iterator[Sides]: ...

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return ((np.flatnonzero(train), np.flatnonzero(valid)) for train, valid in self._sides())

    def __len__(self) -> int:
        return self.n_splits

    def __repr__(self) -> str:
        return f"Splits(n_splits={self.n_splits}, rows={self._order.rows})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Return the training and validation positions. `groups` is ignored: the folds already keep them whole."""
        self._order.require(X, y)
        return iter(self)

    def get_metadata_routing(self) -> Any:
        """Request `groups`. With metadata routing on, scikit-learn refuses them unless something asks for them."""
        request = MetadataRequest(owner="Splits")
        request.split.add_request(param="groups", alias=True)
        return request


class _StoredSplits(Splits):
    def __init__(self, order: RowOrder, columns: list[FoldColumn]) -> None:
        super().__init__(order, split_count(columns))
        # A fold's name can be a hospital's or a person's, which a pickle must not hold.
        self._columns = [replace(column, ids=[]) if isinstance(column, Folds) else column for column in columns]

    def _sides(self) -> Iterator[Sides]:
        return (split.sides() for split in each_split(self._columns))


class _LeaveOutSplits(Splits):
    def __init__(self, order: RowOrder, keys: Keys, size: int) -> None:
        super().__init__(order, count_choices(keys, size))
        self._unit_of = np.arange(keys.rows) if keys.groups is None else keys.groups
        self._units = keys.units
        self._size = size

    def _sides(self) -> Iterator[Sides]:
        return (Sides(~valid, valid) for valid in left_out(self._unit_of, self._units, self._size))
