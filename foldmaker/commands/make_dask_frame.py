"""Folds a Dask frame, lazily."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from pandas.util import hash_pandas_object

from foldmaker.audit.hints import Hint
from foldmaker.commands.make_frame import Outcome
from foldmaker.folds import Folds
from foldmaker.formats.frames import as_frame
from foldmaker.options import Options
from foldmaker.planning.cluster_allocation import allocate
from foldmaker.planning.cluster_cells import (
    Cells,
    KeyNames,
    Lanes,
    changed_error,
    count_cells,
    hints_of,
    refuse_unsupported,
    stamp,
)
from foldmaker.planning.columns import dropped_columns
from foldmaker.table.columns import origin_of, read_columns
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError

_FIRST_ROWS = 1000  # enough to see whether a split_<n> column holds roles


def fold_frame(frame: Any, options: Options) -> Outcome:
    """Counts now, so that bad input fails now. The stamping waits for whoever computes the result."""
    refuse_unsupported(options)
    if not isinstance(frame, dd.DataFrame):
        raise FoldError(f"Expected a Dask DataFrame, not a {type(frame).__name__}.")
    may_have_roles = any(str(name).startswith("split_") for name in frame.columns)
    table = as_frame(frame.head(_FIRST_ROWS, npartitions=1) if may_have_roles else frame._meta)
    worker = _Worker(KeyNames.of(table, options.keys), options)
    frame = frame.drop(columns=[table.names[position] for position in dropped_columns(table, options)])

    parts = frame.to_delayed()
    counted, checksums = zip(*dask.compute(*map(dask.delayed(worker.count), parts)), strict=True)
    allocation = allocate(origin_of(table), worker.names, list(counted), options.scheme)
    stamped = [
        dask.delayed(_Stamper(worker, number, allocation.lanes[number], checksums[number]).stamp)(part)
        for number, part in enumerate(parts)
    ]
    first_filled = next(number for number, cells in enumerate(counted) if len(cells.sizes))
    hints = dask.delayed(worker.hints)(stamped[first_filled]).compute()

    meta = frame._meta.assign(**{options.folds.column: np.zeros(0, np.int64)})
    divisions = frame.divisions if frame.known_divisions else None
    with dask.config.set({"dataframe.convert-string": False}):  # It would turn every object column into text.
        return Outcome(dd.from_delayed(stamped, meta, divisions, verify_meta=False), table.log.notes, hints)


@dataclass(frozen=True)
class _Worker:
    names: KeyNames
    options: Options

    def count(self, part: Any) -> tuple[Cells, int]:
        """The partition's cells, and a checksum of its rows in any order."""
        return count_cells(as_frame(part), self.names), int(_row_hashes(part).sum())

    def hints(self, stamped: Any) -> list[Hint]:
        name = self.options.folds.column
        folds = Folds(name, stamped[name].to_numpy(), self.options.scheme.k)
        return hints_of(as_frame(stamped), folds, self.options.keys)


@dataclass(frozen=True)
class _Stamper:
    worker: _Worker
    number: int
    lanes: Lanes
    checksum: int

    def stamp(self, part: Any) -> Any:
        """After a merge or a shuffle, Dask orders a partition's rows anew each time, so folds go by contents."""
        options = self.worker.options
        hashes = _row_hashes(part)
        if int(hashes.sum()) != self.checksum:
            raise changed_error(self.number)
        rows = np.lexsort((np.asarray(hash_pandas_object(part.index)), hashes))
        folds = stamp(as_frame(part), self.worker.names, self.lanes, options.scheme.seed, self.number, rows)
        return part.assign(**{options.folds.column: folds.astype(np.int64)})


def _row_hashes(part: Any) -> Array:
    """pandas cannot hash lists, dicts or bytes, so such columns are hashed as their text."""
    table = as_frame(part)
    hashable = part.copy(deep=False)
    for position in range(part.shape[1]):
        try:
            hash_pandas_object(part.iloc[:, position], index=False, categorize=False)
        except (TypeError, ValueError, NotImplementedError):
            coded = read_columns(table, [position])[0].as_values()
            hashable.isetitem(position, np.array([*coded.names(), ""], object)[coded.codes])
    return np.asarray(hash_pandas_object(hashable, index=False, categorize=False))
