"""Formats typed values as lines of CSV."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import pieces, text, to_offsets, whole
from foldmaker.formats.batches import size_of
from foldmaker.formats.csv.lines import as_lines
from foldmaker.formats.csv.quoting import quoted_where_needed
from foldmaker.formats.spelling import as_text
from foldmaker.messages import FoldError, flag, quote
from foldmaker.work import in_threads

_SLICE_BYTES = 6 << 20  # Formatting makes several copies, so it takes only this much at a time.
_EXTENSION_NAME = b"ARROW:extension:name"


def formatted(batches: Iterator[pa.Table], sep: str) -> Iterator[pa.Table]:
    """The rows of the batches, as `as_lines` holds them."""
    return in_threads(partial(_lines, sep=sep), _in_slices(batches))


def _in_slices(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for batch in batches:
        nbytes = max(size_of(batch), 1)
        step = max(len(batch) * _SLICE_BYTES // nbytes, 1)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def _lines(batch: pa.Table, sep: str) -> pa.Table:
    cells = {}
    floats_by_type: dict[pa.DataType, dict[int, pa.Array]] = {}
    for position, column in enumerate(map(whole, batch.columns)):
        field = batch.field(position)
        _refuse_unknown_extension(field)
        if pa.types.is_floating(column.type):
            floats_by_type.setdefault(column.type, {})[position] = column
        else:
            cells[position] = _cells(field.name, column, sep)
    # Formatting floats together saves 24% on "make wide.parquet to csv".
    for floats in floats_by_type.values():
        cells.update(_formatted_together(floats, sep))
    ordered = [cells[position] for position in range(len(cells))]
    lines = pc.binary_join_element_wise(*ordered, text(sep), null_handling="replace")
    return as_lines(lines, np.zeros(len(batch), np.int8))


def _formatted_together(columns: dict[int, pa.Array], sep: str) -> dict[int, pa.Array]:
    """Format columns of one type as a single array, so that wide tables take few calls."""
    cells = _cells("", pa.concat_arrays(columns.values()), sep)
    return dict(zip(columns, pieces(cells, len(columns)), strict=True))


def _cells(name: str, array: pa.Array, sep: str) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        # Formatting each value once saves 6% on "make tall.parquet to csv".
        return _cells(name, array.dictionary, sep).take(array.indices)
    try:
        cells = as_text(array)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise _cannot_hold(name, array.type) from None
    if pa.types.is_temporal(array.type):
        data, _ = to_offsets(cells)
        if (data == ord("<")).any():  # Arrow spells such a value "<value out of range>".
            raise _cannot_hold(name, f"{array.type}, with a value out of range")
    if pa.types.is_primitive(array.type):
        return cells
    return quoted_where_needed(cells, sep)


def _refuse_unknown_extension(field: pa.Field) -> None:
    """An extension type that Arrow does not know, such as a pandas Period, shows only in the field's metadata."""
    metadata = field.metadata or {}
    if _EXTENSION_NAME in metadata:
        raise _cannot_hold(field.name, metadata[_EXTENSION_NAME].decode())


def _cannot_hold(name: str, kind: object) -> FoldError:
    return FoldError(
        f"CSV cannot hold the column {quote(name)}, of type {quote(kind)}.\n"
        f"Write Parquet instead, or choose other columns with {flag('only')}."
    )
