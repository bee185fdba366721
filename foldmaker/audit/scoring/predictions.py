"""Builds the table of out-of-fold predictions, with one row for each row of the input, in its order."""

import numpy as np
import pyarrow as pa

from foldmaker.audit.hints.names import is_id_name
from foldmaker.audit.scoring.cross_validation import CrossValidation
from foldmaker.audit.scoring.features import AN_ID, MOSTLY_DISTINCT
from foldmaker.folds import FoldColumn, Folds
from foldmaker.keys import KeyReader
from foldmaker.table.columns import read_columns
from foldmaker.util.arrays import Array
from foldmaker.values import celltypes


def predictions_table(reader: KeyReader, folds: list[FoldColumn], fitted: CrossValidation) -> pa.Table:
    rows = len(reader.table)
    target = fitted.target
    columns = _ids(reader, fitted.features.left_out)
    columns.append((target.name, _decoded(target.values, target.codes[:rows])))
    if len(folds) == 1 and isinstance(folds[0], Folds):
        columns.append((folds[0].name, _decoded(celltypes.typed(pa.array(folds[0].ids)), folds[0].values)))
    for column in folds:
        name = "prediction" if len(folds) == 1 else f"prediction_{column.name}"
        predicted = fitted.predictions.get(column.name, np.full(rows, np.nan))
        columns.append((name, _floats(predicted) if target.is_number else _decoded(target.values, predicted)))
    if fitted.probabilities is not None:
        classes = target.stratum_names(np.arange(len(target.values)))
        for name, probabilities in zip(classes, fitted.probabilities.T, strict=True):
            columns.append((f"probability_{name}", _floats(probabilities)))
    return pa.Table.from_arrays([values for _, values in columns], [name for name, _ in columns])


def _ids(reader: KeyReader, left_out: dict[str, str]) -> list[tuple[str, pa.Array]]:
    """Return the declared id, or else the row's number and the ids that were found. Only an id survives a shuffle."""
    table = reader.table
    likely_ids = [
        at for name, why in left_out.items() if why in (AN_ID, MOSTLY_DISTINCT) for at in table.names.positions(name)
    ]
    positions = reader.id or [*table.index, *likely_ids]
    ids = {at: column.as_ids() for at, column in zip(positions, read_columns(table, positions), strict=True)}
    if not reader.id:
        unique = [at for at in positions if len(ids[at].values) == len(table)]
        named = [at for at in unique if at in table.index or is_id_name(table.names[at])]
        positions = named or unique[:1]
    columns = [(table.names[at], _decoded(ids[at].values, ids[at].codes)) for at in positions]
    if reader.id or any(name == "row" for name, _ in columns):
        return columns
    return [("row", pa.array(np.arange(len(table)))), *columns]


def _floats(values: Array) -> pa.Array:
    return pa.array(values, from_pandas=True)  # NaN becomes null.


def _decoded(values: pa.Array, codes: Array) -> pa.Array:
    """Return the value of each code, with null for a code that is NaN or has no value."""
    known = (codes >= 0) & (codes < len(values))
    return values.take(pa.array(np.where(known, codes, 0).astype(np.int64), mask=~known))
