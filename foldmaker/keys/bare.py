"""Keys from bare arrays, as scikit-learn passes y and groups."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy from scipy.sparse import csr_array

from foldmaker.formats.frames import as_frame, is_frame, library_of, series_as_frame
from foldmaker.formats.frames.frame import Frame
from foldmaker.keys.keys import Keys
from foldmaker.keys.labels import Labels
from foldmaker.keys.targets import Target, read_target
from foldmaker.keys.ties.groups import by_values, ignoring_case
from foldmaker.keys.ties.tie import merged_codes
from foldmaker.table.names import other_columns
from foldmaker.util.arrays import to_arrow
from foldmaker.util.messages import FoldError, Log, count, quote
from foldmaker.values.column import Column, Origin


def keys_of(rows: int, y: Any = None, groups: Any = None, origin: Origin | None = None) -> Keys:
    """Return the keys of arrays. `y` is classes, numbers, several columns of those, or a matrix of 0/1 labels."""
    origin = origin or Origin("the arrays")
    y, groups = stored_values(y), stored_values(groups)
    for name, values in (("y", y), ("groups", groups)):
        if values is not None and length_of(values) != rows:
            raise FoldError(f"{name} has {length_of(values):,} rows, but X has {rows:,}.")
    labels = _label_matrix(y)
    y_columns = [] if y is None or labels else _as_columns(y, "y", origin)
    ties = []
    merged = None
    if groups is not None:
        tie = by_values(
            "groups", [ignoring_case(part.as_ids(), part) for part in _as_columns(groups, "groups", origin)]
        )
        ties.append(tie)
        merged = merged_codes([tie.codes])
    return Keys(rows, _targets(y_columns, origin.log), labels, ties, merged)


def _targets(columns: list[Column], log: Log) -> list[Target]:
    """Read the columns of `y`. What scikit-learn's `type_of_target` calls classes is read as classes.

    That is text, and numbers if all are whole. But where most rows have a number of their own, scikit-learn itself
    warns of a regression, and such classes could not be balanced.
    """
    targets = [read_target(column, "class" if column.is_text else None) for column in columns]
    if any(target.is_numeric and (target.numbers % 1).any() for target in targets):
        return targets
    for place, target in enumerate(targets):
        if 2 * len(target.values) <= len(target.codes):
            targets[place] = target.read_as(is_number=False)
        elif target.is_number:
            log.notes.append(
                f"Read {quote(target.name)} as numbers, since it has {len(target.values):,} distinct values in "
                f"{count(len(target.codes), 'row')}. If they are classes, pass them as text."
            )
    return targets


def stored_values(values: Any) -> Any:
    """Return a column of a Hugging Face Dataset as an Arrow array, and any other value as it is.

    Lists of one length, such as 0/1 labels, become a matrix. No transform runs, as for a Dataset's other columns.
    """
    if "datasets" not in library_of(values) or not hasattr(values, "column_name"):
        return values
    if is_frame(values.source):
        table = as_frame(values.source)
        [stored] = table.read([table.names.index(values.column_name)])
    else:  # The column is a field of another, as in dataset["meta"]["site"].
        stored = pc.struct_field(stored_values(values.source), values.column_name)
    holds_lists = hasattr(stored.type, "value_field") and not stored.null_count
    if holds_lists and len(pc.unique(pc.list_value_length(stored))) == 1:
        return np.asarray(pc.list_flatten(stored)).reshape(len(stored), -1)
    return stored


def length_of(values: Any) -> int:
    return int(values.shape[0]) if hasattr(values, "shape") else len(values)


def _as_columns(values: Any, name: str, origin: Origin) -> list[Column]:
    """Convert an array, a list, a Series or a frame to one column or several."""
    # Arrow takes plain numbers without pandas, which is slow to import.
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf" and values.dtype.isnative:
        return [Column(name, pa.chunked_array([to_arrow(values)]), origin)]
    table = _as_table(values, name)
    positions = other_columns(table, table.index)
    stored = table.read(positions)
    return [Column(table.names[at], column, origin) for at, column in zip(positions, stored, strict=True)]


def _as_table(values: Any, name: str) -> Frame:
    if isinstance(values, pa.Array | pa.ChunkedArray) or hasattr(values, "to_frame"):
        return series_as_frame(values, name)
    if is_frame(values):
        return as_frame(values)
    return as_frame(pd.DataFrame(values).rename(columns=lambda place: f"{name}[{place}]" if place else name))


def _label_matrix(y: Any) -> list[Labels]:
    """Return `y` as labels, if it is several columns of 0 and 1."""
    is_sparse = hasattr(y, "tocsr")
    if y is None or np.ndim(y) != 2 or (np.shape(y)[1] < 2 and not is_sparse):
        return []
    values = y.tocsr().data if is_sparse else np.asarray(y)
    if values.dtype.kind not in "biuf" or not ((values == 0) | (values == 1)).all():
        if is_sparse:
            raise FoldError("A sparse y must hold only 0 and 1. Pass other targets as a dense array.")
        return []
    matrix = csr_array((y if is_sparse else values) != 0)
    if not matrix.nnz:
        return []
    # Arrow's `columns` are the values, and a bare matrix has only positions.
    given = y.column_names if hasattr(y, "column_names") else getattr(y, "columns", range(matrix.shape[1]))
    names = [str(name) for name in given]
    # A table's label columns are taken in the order of their names, and the same matrix should give the same folds.
    order = sorted(range(len(names)), key=names.__getitem__)
    return [Labels("y", sorted(names), matrix[:, order].sorted_indices())]
