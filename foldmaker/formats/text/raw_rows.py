"""Holds rows as the unparsed bytes of their records, the form in which they are shuffled for a text output."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, from_offsets, to_arrow

LINE_ENDS = ("\n", "\r", "\r\n")


class RowBounds(NamedTuple):
    """Where each row starts and ends in a buffer."""

    starts: Array
    ends: Array  # before the line end
    line_ends: Array  # indices into LINE_ENDS


def as_raw_rows(records: pa.Array, line_ends: Array, padding: Array | None = None) -> pa.Table:
    """Make a table of records. The last `padding` bytes of each are not part of it, and are never written."""
    if padding is None:
        padding = np.zeros(len(records), np.int32)
    return pa.table(
        {"record": records.view(pa.binary()), "line_end": to_arrow(line_ends), "padding": to_arrow(padding)}
    )


def view_rows(data: bytes | Array, bounds: RowBounds) -> pa.Table:
    """View the rows in `data` without copying. The bytes between a row and the next become its padding."""
    offsets = np.append(bounds.starts, bounds.ends[-1:]).astype(np.int32, copy=False)
    padding = offsets[1:] - bounds.ends
    return as_raw_rows(from_offsets(data, offsets), bounds.line_ends, padding)
