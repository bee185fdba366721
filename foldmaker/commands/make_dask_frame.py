"""Folds a Dask frame, lazily."""

from functools import partial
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
    Quotas,
    assign_rows,
    changed_error,
    count_cells,
    hints_of,
    refuse_unsupported,
)
from foldmaker.planning.columns import dropped_columns
from foldmaker.table.columns import origin_of, read_columns
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError

_FIRST_ROWS = 1000  # These are enough to see whether a split_<n> column holds roles


def fold_frame(frame: Any, options: Options) -> Outcome:
    """Add folds to a Dask frame. Rows are counted now, so that bad input fails now, and assigned on compute."""
    refuse_unsupported(options)
    if not isinstance(frame, dd.DataFrame):
        raise FoldError(f"Expected a Dask DataFrame, not a {type(frame).__name__}.")
    may_have_roles = any(str(name).startswith("split_") for name in frame.columns)
    table = as_frame(frame.head(_FIRST_ROWS, npartitions=1) if may_have_roles else frame._meta)
    names = KeyNames.of(table, options.keys)
    frame = frame.drop(columns=[table.names[position] for position in dropped_columns(table, options)])

    # Arguments are bound with `partial`, since `delayed` would take dataclasses and tuples apart.
    parts = frame.to_delayed()
    counted, checksums = zip(*dask.compute(*map(dask.delayed(partial(_count, names)), parts)), strict=True)
    allocation = allocate(origin_of(table), names, list(counted), options.scheme)
    folded = [
        dask.delayed(partial(_assign, names, options, number, allocation.quotas[number], checksums[number]))(part)
        for number, part in enumerate(parts)
    ]
    first_filled = next(number for number, cells in enumerate(counted) if len(cells.sizes))
    hints = dask.delayed(partial(_hints, options))(folded[first_filled]).compute()

    meta = frame._meta.assign(**{options.folds.column: np.zeros(0, np.int64)})
    divisions = frame.divisions if frame.known_divisions else None
    with dask.config.set({"dataframe.convert-string": False}):  # It would turn every object column into text.
        return Outcome(dd.from_delayed(folded, meta, divisions, verify_meta=False), table.log.notes, hints)


def _count(names: KeyNames, part: Any) -> tuple[Cells, int]:
    """Return the partition's cells, and a checksum of its rows in any order."""
    return count_cells(as_frame(part), names), int(_row_hashes(part).sum())


def _assign(names: KeyNames, options: Options, number: int, quotas: Quotas, checksum: int, part: Any) -> Any:
    """Add the folds to a partition. They go by its contents, since a merge or a shuffle reorders its rows."""
    hashes = _row_hashes(part)
    if int(hashes.sum()) != checksum:
        raise changed_error(number)
    rows = np.lexsort((np.asarray(hash_pandas_object(part.index)), hashes))
    folds = assign_rows(as_frame(part), names, quotas, options.scheme.seed, number, rows)
    return part.assign(**{options.folds.column: folds.astype(np.int64)})


def _hints(options: Options, folded: Any) -> list[Hint]:
    name = options.folds.column
    return hints_of(as_frame(folded), Folds(name, folded[name].to_numpy(), options.scheme.k), options.keys)


def _row_hashes(part: Any) -> Array:
    """Hash each row. pandas cannot hash lists, dicts or bytes, so such columns are hashed as their text."""
    table = as_frame(part)
    hashable = part.copy(deep=False)
    for position in range(part.shape[1]):
        try:
            hash_pandas_object(part.iloc[:, position], index=False, categorize=False)
        except TypeError, ValueError, NotImplementedError:
            coded = read_columns(table, [position])[0].as_values()
            hashable.isetitem(position, np.array([*coded.names(), ""], object)[coded.codes])
    return np.asarray(hash_pandas_object(hashable, index=False, categorize=False))
