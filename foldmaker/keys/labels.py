"""Multi-label columns: a column of tags, or a set of 0/1 columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
lazy from scipy.sparse import csc_array, csr_array

from foldmaker.util.arrays import Array, lookup, to_numpy
from foldmaker.util.messages import FoldError, count, flag, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.column import Column
from foldmaker.values.items import FIRST_CELLS
from foldmaker.values.numbers import as_numbers
from foldmaker.values.tags.tagged import SWITCH, of_lists
lazy from foldmaker.values.tags.nested import nested_tags
lazy from foldmaker.values.tags.spelling import text_tags

_BOOLEANS = {"0": False, "1": True, "false": False, "true": True}


@dataclass(frozen=True)
class Labels:
    """A sparse `matrix` of rows by `names`, which are sorted. It holds booleans, or numbers of boxes."""

    name: str
    names: list[str]
    matrix: Any

    def take(self, rows: Array) -> Labels:
        return replace(self, matrix=self.matrix[rows])

    @property
    def counts_boxes(self) -> bool:
        return bool(self.matrix.dtype != bool)

    def occurrences(self) -> tuple[Array, Array]:
        """Return the row and the label of each tag, or of each box."""
        rows = np.repeat(np.arange(self.matrix.shape[0], dtype=np.int32), np.diff(self.matrix.indptr))
        if not self.counts_boxes:
            return rows, self.matrix.indices
        return np.repeat(rows, self.matrix.data), np.repeat(self.matrix.indices, self.matrix.data)


def read_labels(columns: list[Column], globbed: set[str], sep: str | None, boxes: str | None) -> list[Labels]:
    """Read one set of labels from each column of tags, and one from all 0/1 columns together.

    `globbed` were matched by a pattern. In the column `boxes`, a repeated label counts each time.
    """
    sets = []
    indicators = []
    splits_text = False
    for column in columns:
        is_on = _indicator(column)
        if is_on is not None:
            indicators.append((column.name, np.flatnonzero(is_on).astype(np.int32)))
            continue
        if column.name in globbed and (numbers := as_numbers(column)) is not None:
            example = column.example(~np.isin(to_numpy(numbers), (0, 1)))
            raise FoldError(
                f"{flag('labels')} matched the column {quote(column.name)}, which is not 0/1: it has {example}.\n"
                f"Narrow the pattern, or give it to {flag('stratify')}."
            )
        sets.append(_tags(column, sep, counts_boxes=column.name == boxes))
        splits_text |= not column.is_nested
    if sep is not None and not splits_text:
        raise FoldError(f"{flag('label_sep')} would do nothing: no {flag('labels')} column holds text. Leave it out.")
    if indicators:
        sets.append(_of_indicators(indicators, columns[0].rows))
    for labels in sets:
        if not labels.matrix.nnz:
            raise FoldError(f"{flag('labels')} found no label in any row of {quote(labels.name)}. Check the column.")
    return sets


def _indicator(column: Column) -> Array | None:
    """Return a mask of the rows that a 0/1 or true/false column marks, or None for any other column."""
    pool = column.pool
    if column.is_nested:
        return None
    if pa.types.is_integer(pool.type) and not pool.null_count:
        values = to_numpy(pool)
        if values.min() < 0 or values.max() > 1:
            return None
        return np.asarray(column.per_row(values.astype(np.int8)) == 1)
    if column.is_text and not matches(column.present[:FIRST_CELLS].drop_null(), SWITCH).all():
        return None
    coded = column.as_ids()
    if len(coded.values) > len(_BOOLEANS):
        return None
    states = [_BOOLEANS.get(name.lower()) for name in coded.names()]
    if None in states:
        return None
    return lookup(np.array([*states, False]), coded.codes)


def _of_indicators(indicators: list[tuple[str, Array]], rows: int) -> Labels:
    """Build labels from each label's name and the rows that have it."""
    names, marked = zip(*sorted(indicators, key=lambda indicator: indicator[0]), strict=True)
    bounds = np.cumsum([0, *map(len, marked)])
    matrix = csc_array((np.ones(bounds[-1], bool), np.concatenate(marked), bounds), (rows, len(names)))
    title = names[0] if len(names) == 1 else count(len(names), "label")
    return Labels(title, list(names), matrix.tocsr())


def _tags(column: Column, sep: str | None, counts_boxes: bool) -> Labels:
    if counts_boxes:  # Classes that are numbered 0 and 1 must not pass for booleans.
        tagged = of_lists(column, column.pool)
    elif column.is_nested:
        tagged = nested_tags(column, column.pool)
    else:
        tagged = text_tags(column, sep)
        column.origin.verbatim.add(column.name)
    tags = tagged.tags
    names = tags.names()
    place_of_tag = np.argsort(sorted(range(len(names)), key=names.__getitem__)).astype(np.int32)
    is_real = tags.codes >= 0
    cells = (tagged.owners[is_real].astype(np.int32), lookup(place_of_tag, tags.codes[is_real]))
    # A last, empty row serves the index -1. Booleans add up to True, so a repeated tag counts once.
    kind = np.int32 if counts_boxes else bool
    matrix = csr_array((np.ones(len(cells[0]), kind), cells), shape=(len(column.pool) + 1, len(names)))
    return Labels(column.name, sorted(names), matrix[:-1] if column.index is None else matrix[column.index])
