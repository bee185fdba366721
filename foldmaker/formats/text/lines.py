"""Rows as bytes, which is the form in which they are shuffled on their way to a text output."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, from_offsets, to_arrow

LINE_ENDS = ("\n", "\r", "\r\n")


class Spans(NamedTuple):
    """Where rows lie in some bytes."""

    starts: Array
    ends: Array  # before the line end
    line_ends: Array  # places in LINE_ENDS


def as_lines(lines: pa.Array, line_ends: Array, tails: Array | None = None) -> pa.Table:
    """Each line ends with `tails` bytes that are not part of it, so that a block's rows need no copying."""
    if tails is None:
        tails = np.zeros(len(lines), np.int32)
    return pa.table({"line": lines.view(pa.binary()), "line_end": to_arrow(line_ends), "tail": to_arrow(tails)})


def viewed_as_lines(data: bytes | Array, spans: Spans) -> pa.Table:
    """The rows where they lie. Each one's tail is whatever stands between it and the next."""
    offsets = np.append(spans.starts, spans.ends[-1:]).astype(np.int32, copy=False)
    tails = offsets[1:] - spans.ends
    return as_lines(from_offsets(data, offsets), spans.line_ends, tails)
