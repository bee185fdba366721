"""Inserts the text of the folds into records. Rows have few combinations of folds, so each is formatted once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import FoldColumn
from foldmaker.formats.text.ranges import copy_ranges
from foldmaker.util.arrays import Array, combine, first_rows, to_offsets, used_bytes


class Combinations(NamedTuple):
    """The distinct combinations of the rows' folds and of one extra code, such as the line end."""

    codes: Array  # each row's combination
    examples: Array  # for each combination, a row that has it
    cells: list[pa.Array]  # for each fold column, its value in each combination


def combinations_of(folds: Sequence[FoldColumn], values: list[Array], extra: Array) -> Combinations:
    """Find the distinct combinations. Formatting only these saves 7% on "make tall.csv, --keep-order"."""
    codes = reduce(combine, values, extra)
    examples = first_rows(codes, int(codes.max()) + 1)
    examples = np.minimum(examples, len(codes) - 1)  # A code that no row has borrows the last row.
    cells = [
        replace(column, values=column_values).cells(examples)
        for column, column_values in zip(folds, values, strict=True)
    ]
    return Combinations(codes, examples, cells)


class Inserts(NamedTuple):
    """A text to insert into each record, dictionary-encoded."""

    distinct: pa.Array
    codes: Array  # for each row, an index into `distinct`


def spliced(records: pa.Array, cuts: list[Array], inserts: list[Inserts]) -> memoryview:
    """Join each record's bytes up to its first cut, its first insert, its bytes up to the second cut, and so on.

    Cuts are positions in the records' buffer, and whatever follows the last is dropped. The inserts are appended to
    that buffer, so that a single `take` builds the result.
    """
    rows = len(records)
    _, offsets = to_offsets(records)
    bounds = np.column_stack([offsets[:-1], *cuts]) - offsets[0]
    buffers = [used_bytes(records)]
    starts = [bounds[:, :-1].ravel()]
    ends = [bounds[:, 1:].ravel()]
    picks = np.empty((rows, 2 * len(cuts)), np.int32)
    picks[:, ::2] = np.arange(rows * len(cuts)).reshape(rows, -1)
    for place, (distinct, codes) in enumerate(inserts):
        picks[:, 2 * place + 1] = sum(map(len, starts)) + codes.astype(np.int32)
        insert_bounds = to_offsets(distinct)[1] + sum(map(len, buffers))
        buffers.append(used_bytes(distinct))
        starts.append(insert_bounds[:-1])
        ends.append(insert_bounds[1:])
    gathered = copy_ranges(np.concatenate(buffers), np.concatenate(starts), np.concatenate(ends), picks.ravel())
    return used_bytes(gathered).data


def substituted(records: pa.Array, ends: Array, pattern: str, replacement: str) -> tuple[pa.Array, Array]:
    """Drop the padding of the records, and replace a regular expression in them. Return them and their new ends."""
    data, offsets = to_offsets(records)
    replaced = pc.replace_substring_regex(copy_ranges(data, offsets[:-1], ends).view(pa.binary()), pattern, replacement)
    return replaced, to_offsets(replaced)[1][1:]
