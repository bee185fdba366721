"""Folds a Dask frame, lazily."""

from __future__ import annotations

from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from pandas.util import hash_pandas_object

from foldmaker.arrays import Array
from foldmaker.audit.hints import Hint
from foldmaker.commands.cluster.cells import (
    Allocation,
    KeyNames,
    Lanes,
    changed,
    count_cells,
    dropped_columns,
    hints_of,
    refuse_unsupported,
    stamp,
)
from foldmaker.formats.frames import as_frame
from foldmaker.keys.column import read_columns
from foldmaker.messages import FoldError, Log
from foldmaker.options import Options


def _contents(part: Any) -> Array:
    """A hash of each row. pandas cannot hash lists, dicts or bytes, so such columns are hashed as their text."""
    table, hashable = as_frame(part), part.copy(deep=False)
    for position in range(part.shape[1]):
        try:
            hash_pandas_object(part.iloc[:, position], index=False, categorize=False)
        except (TypeError, ValueError, NotImplementedError):
            coded = read_columns(table, [position])[0].as_values()
            hashable.isetitem(position, np.array([*coded.names(), ""], object)[coded.codes])
    return np.asarray(hash_pandas_object(hashable, index=False, categorize=False))


def _count_frame(part: Any, names: KeyNames) -> Any:
    return count_cells(as_frame(part), names), int(_contents(part).sum())


def _stamp_frame(part: Any, names: KeyNames, lanes: Lanes, checksum: int, number: int, options: Options) -> Any:
    """After a merge or a shuffle, Dask orders a partition's rows anew each time, so folds go by contents."""
    contents = _contents(part)
    if int(contents.sum()) != checksum:
        raise changed(number)
    rows = np.lexsort((np.asarray(hash_pandas_object(part.index)), contents))
    folds = stamp(as_frame(part), names, lanes, options.seed, number, rows)
    return part.assign(**{options.column: folds.astype(np.int64)})


def _hints(stamped: Any, options: Options) -> list[Hint]:
    return hints_of(as_frame(stamped), stamped[options.column].to_numpy(), options)


def fold_frame(frame: Any, options: Options) -> tuple[Any, Log, list[Hint]]:
    """Counts now, so that bad input fails now. The stamping waits for whoever computes the result."""
    refuse_unsupported(options)
    if not isinstance(frame, dd.DataFrame):
        raise FoldError(f"Expected a Dask DataFrame, not a {type(frame).__name__}.")
    has_splits = any(str(name).startswith("split_") for name in frame.columns)
    table = as_frame(frame.head(1000, npartitions=1) if has_splits else frame._meta)
    names, frame = KeyNames.of(table, options), frame.drop(columns=dropped_columns(table, options))
    parts = frame.to_delayed()
    counted, checksums = zip(*dask.compute(*(dask.delayed(_count_frame)(part, names) for part in parts)), strict=True)
    allocation = Allocation(table, names, list(counted), options)
    stamped = [
        dask.delayed(partial(_stamp_frame, lanes=allocation.of_partition(at), names=names, options=options))(
            part, checksum=checksums[at], number=at
        )
        for at, part in enumerate(parts)
    ]
    first = next(at for at, (sizes, _) in enumerate(counted) if len(sizes))
    hints = dask.delayed(partial(_hints, options=options))(stamped[first]).compute()
    meta = frame._meta.assign(**{options.column: np.zeros(0, np.int64)})
    divisions = frame.divisions if frame.known_divisions else None
    with dask.config.set({"dataframe.convert-string": False}):  # which would turn every object column into text
        return dd.from_delayed(stamped, meta, divisions, verify_meta=False), table.log, hints
