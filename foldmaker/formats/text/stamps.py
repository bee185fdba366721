"""Adds the folds to lines. Rows have few distinct endings, so only those are formatted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import FoldColumn
from foldmaker.formats.text.ranges import cut
from foldmaker.util.arrays import Array, combine, first_rows, to_offsets, used_bytes


class Kinds(NamedTuple):
    """The distinct combinations of the rows' folds and of one more code."""

    of_rows: Array  # each row's kind
    examples: Array  # for each kind, a row that has it
    cells: list[pa.Array]  # for each fold column, each kind's value


def kinds_of(folds: Sequence[FoldColumn], values: list[Array], more: Array) -> Kinds:
    """Formatting each kind once saves 7% on "make tall.csv, --keep-order"."""
    codes = reduce(combine, values, more)
    examples = first_rows(codes, int(codes.max()) + 1)
    examples = np.minimum(examples, len(codes) - 1)  # A code that no row has borrows the last row.
    cells = [replace(column, values=own).cells(examples) for column, own in zip(folds, values, strict=True)]
    return Kinds(codes, examples, cells)


class Inserts(NamedTuple):
    """Text that follows a part of each line."""

    distinct: pa.Array
    codes: Array  # for each row, its place among them


def spliced(lines: pa.Array, cuts: list[Array], inserts: list[Inserts]) -> memoryview:
    """Each line up to its first cut, its first insert, the line on to its second cut, its second insert, and so on.

    Cuts are places in the lines' buffer. The inserts are put after the lines, so that one gather lays out everything.
    """
    rows = len(lines)
    _, offsets = to_offsets(lines)
    bounds = np.column_stack([offsets[:-1], *cuts]) - offsets[0]
    buffers = [used_bytes(lines)]
    starts = [bounds[:, :-1].ravel()]
    ends = [bounds[:, 1:].ravel()]
    picks = np.empty((rows, 2 * len(cuts)), np.int32)
    picks[:, ::2] = np.arange(rows * len(cuts)).reshape(rows, -1)
    for place, (distinct, codes) in enumerate(inserts):
        picks[:, 2 * place + 1] = sum(map(len, starts)) + codes.astype(np.int32)
        own_bounds = to_offsets(distinct)[1] + sum(map(len, buffers))
        buffers.append(used_bytes(distinct))
        starts.append(own_bounds[:-1])
        ends.append(own_bounds[1:])
    gathered = cut(np.concatenate(buffers), np.concatenate(starts), np.concatenate(ends), picks.ravel())
    return used_bytes(gathered).data


def substituted(lines: pa.Array, ends: Array, pattern: str, replacement: str) -> tuple[pa.Array, Array]:
    """Drop the padding of the records, and replace a regular expression in them. Return them and their new ends."""
    data, offsets = to_offsets(lines)
    replaced = pc.replace_substring_regex(cut(data, offsets[:-1], ends).view(pa.binary()), pattern, replacement)
    return replaced, to_offsets(replaced)[1][1:]
