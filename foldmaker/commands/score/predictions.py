"""Writes out-of-fold predictions: one row for each row of the table, in its order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array
from foldmaker.commands.score.loop import Loop
from foldmaker.folds import FoldColumn
from foldmaker.formats import celltypes
from foldmaker.formats.frames import as_frame
from foldmaker.formats.outputs import Outputs
from foldmaker.formats.table import Source
from foldmaker.formats.write import write_masked
from foldmaker.keys.column import read_columns


def _spelled(values: pa.Array, codes: Array) -> pa.Array:
    """The values of codes, with null for a code that is NaN or has no value."""
    known = (codes >= 0) & (codes < len(values))
    return values.take(pa.array(np.where(known, codes, 0).astype(np.int64), mask=~known))


def _columns(
    table: Source, id_columns: list[int], with_row: bool, folds: list[FoldColumn], loop: Loop
) -> Iterator[tuple[str, Any]]:
    target, rows = loop.target, len(table)
    if with_row and "row" not in [table.names[position] for position in id_columns]:
        yield "row", np.arange(rows)
    for id_column in read_columns(table, id_columns):
        ids = id_column.as_ids()
        yield id_column.name, _spelled(ids.values, ids.codes)
    yield target.name, _spelled(target.values, target.codes[:rows])
    if len(folds) == 1 and folds[0].k:
        yield folds[0].name, _spelled(celltypes.typed(pa.array(folds[0].ids)), folds[0].values)
    for column in folds:
        predicted = loop.predictions.get(column.name, np.full(rows, np.nan))
        name = "prediction" if len(folds) == 1 else f"prediction_{column.name}"
        yield name, predicted if target.is_number else _spelled(target.values, predicted)
    if loop.probabilities is not None:
        names = target.stratum_names(np.arange(len(target.values)))
        yield from zip((f"probability_{name}" for name in names), loop.probabilities.T, strict=True)


def write_predictions(
    table: Source,
    id_columns: list[int],
    with_row: bool,
    folds: list[FoldColumn],
    loop: Loop,
    outputs: Outputs,
    path: str,
) -> None:
    names, columns = zip(*_columns(table, id_columns, with_row, folds, loop), strict=True)
    arrays = [pa.array(column, from_pandas=True) if isinstance(column, np.ndarray) else column for column in columns]
    frame = as_frame(pa.Table.from_arrays(arrays, list(names)))
    write_masked(frame, range(len(names)), [], {path: np.ones(len(table), bool)}, outputs)
