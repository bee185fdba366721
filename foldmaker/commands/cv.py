"""The `cv=` object for scikit-learn, LightGBM and XGBoost."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldmaker.arrays import Array
from foldmaker.commands.alignment import RowOrder
from foldmaker.folds import each_split
from foldmaker.formats.frames.frame import Frame
from foldmaker.keys import KeyReader
from foldmaker.keys.fold_columns import load_folds
from foldmaker.messages import FoldError
from foldmaker.options import GROUPS, Options, flag
from foldmaker.schemes.schemes import leave_out_count, left_out


class Splits:
    """A frame's splits as integer positions. It can be used any number of times; see `splits`."""

    def __init__(self, table: Frame, options: Options) -> None:
        self._leave_out = options.leave_out
        self._order = RowOrder(table)
        unused = [name for name in (("column",) if self._leave_out else GROUPS) if name in options.given]
        if unused:
            raise FoldError(
                f"{flag(unused[0])} would do nothing {'with' if self._leave_out else 'without'} --leave-out."
            )
        if self._leave_out:
            reader = KeyReader(table, options)
            keys = reader.keys(reader.load())
            self._units = np.arange(keys.rows) if keys.groups is None else keys.groups
            self.n_splits = leave_out_count(keys.units, self._leave_out, "row" if keys.groups is None else "group")
        else:
            # A fold's name can be a hospital's or a person's, and positions need none.
            self._folds = [column.unnamed() for column in load_folds(table, options)[1]]
            self.n_splits = sum(map(len, self._folds))

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        if self._leave_out:
            sides = ((~out, out) for out in left_out(self._units, int(self._units.max()) + 1, self._leave_out))
        else:
            sides = (column.sides(fold) for _, column, fold in each_split(self._folds))
        return ((np.flatnonzero(train), np.flatnonzero(valid)) for train, valid in sides)

    def __len__(self) -> int:
        return self.n_splits

    def __repr__(self) -> str:
        return f"Splits(n_splits={self.n_splits}, rows={self._order.rows})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Training and validation positions. `groups` is ignored: the folds already keep them whole."""
        self._order.require(X, y)
        return iter(self)

    def get_metadata_routing(self) -> Any:
        """With metadata routing on, scikit-learn refuses `groups` unless something asks for them."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request
