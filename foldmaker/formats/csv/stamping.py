"""Gives each line of a CSV output its ending: the folds and the line end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, combine, first_rows, take, text, texts, to_numpy, to_offsets, used_bytes
from foldmaker.folds import FoldColumn
from foldmaker.formats.csv.lines import LINE_ENDS
from foldmaker.formats.csv.ranges import cut


class _Endings(NamedTuple):
    """Rows have few distinct endings, so only those are formatted."""

    distinct: pa.Array
    codes: Array  # for each row, its place among them


def stamped(batch: pa.RecordBatch, folds: Sequence[FoldColumn], sep: str, is_one_column: bool) -> memoryview:
    """The finished bytes of a batch that has the columns of `as_lines`, and then the values of each fold column."""
    lines = batch.column(0)
    line_ends, tails, *fold_values = map(to_numpy, batch.columns[1:])
    if is_one_column and not folds:
        lines = _with_blanks_quoted(lines, tails)
        tails = np.zeros_like(tails)
    endings = _endings(folds, fold_values, line_ends, sep)
    return _interleaved(lines, tails, endings)


def _with_blanks_quoted(lines: pa.Array, tails: Array) -> pa.Array:
    """A blank line would not be read as a row. The result has no tails."""
    data, offsets = to_offsets(lines)
    exact = cut(data, offsets[:-1], offsets[1:] - tails)
    return pc.replace_substring_regex(exact.view(pa.binary()), r"^[ \t]*$", r'"\0"')


def _endings(folds: Sequence[FoldColumn], fold_values: list[Array], line_ends: Array, sep: str) -> _Endings:
    # Formatting each ending once saves 7% on "make tall.csv, --keep-order".
    codes = reduce(combine, fold_values, line_ends)
    # Each ending is formatted from the first row that has it. A code that no row has borrows the last row.
    examples = first_rows(codes, int(codes.max()) + 1)
    examples = np.minimum(examples, len(codes) - 1)
    cells = [
        replace(column, values=values).cells(examples).cast(pa.string())
        for column, values in zip(folds, fold_values, strict=True)
    ]
    stamps = pc.binary_join_element_wise(text(""), *cells, text(sep))
    breaks = take(texts(LINE_ENDS), line_ends[examples])
    return _Endings(pc.binary_join_element_wise(stamps, breaks, text("")), codes)


def _interleaved(lines: pa.Array, tails: Array, endings: _Endings) -> memoryview:
    """With the endings put after the lines in one buffer, one gather lays each line and its ending side by side."""
    line_bytes = used_bytes(lines)
    _, offsets = to_offsets(lines)
    line_bounds = offsets - offsets[0]
    ending_bytes, ending_offsets = to_offsets(endings.distinct)
    ending_bounds = ending_offsets + len(line_bytes)

    data = np.concatenate([line_bytes, ending_bytes])
    starts = np.append(line_bounds[:-1], ending_bounds[:-1])
    ends = np.append(line_bounds[1:] - tails, ending_bounds[1:])

    rows = len(lines)
    picks = np.empty(2 * rows, np.int32)
    picks[::2] = np.arange(rows)
    picks[1::2] = rows + endings.codes.astype(np.int32)
    return used_bytes(cut(data, starts, ends, picks)).data
