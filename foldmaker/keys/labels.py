"""Multi-label columns: a column of tags, or a set of 0/1 columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, lookup, nullify, to_numpy, to_offsets
from foldmaker.formats.celltypes import MISSING, is_in, matches
from foldmaker.formats.table import Table
from foldmaker.keys.column import Column, normalized
from foldmaker.keys.numbers import as_numbers
from foldmaker.messages import FoldError, count, quote

_LIST = r"(?s)^(?:\[.*\]|\(\s*['\"].*\)|\{.*\})$"
_FLAGS = {"0": False, "1": True, "false": False, "true": True}


@dataclass(frozen=True)
class Labels:
    """`matrix` is a sparse 0/1 array of rows by `names`, which are sorted."""

    name: str
    names: list[str]
    matrix: Any

    def take(self, rows: Array) -> Labels:
        return replace(self, matrix=self.matrix[rows])


def split_items(text: pa.Array, separators: str) -> tuple[pa.Array, str]:
    """Each value as a list, by list syntax or else the first separator present, and which that was."""
    filled = text.drop_null()
    if len(filled) and matches(filled[:16], _LIST).any() and (matches(filled, _LIST) | is_in(filled, MISSING)).all():
        inner = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(nullify(text, is_in(text, MISSING)), 1, -1))
        if matches(inner, "^['\"]").any():
            inner = pc.replace_substring_regex(inner, r"^['\"]|['\"],?$", "")
            return pc.split_pattern_regex(inner, r"['\"](?:\s*,\s*|\s+)['\"]"), "list syntax"
        return split_items(inner, ", ")[0], "list syntax"
    data = to_offsets(text)[0].tobytes()
    sep = next((sep for sep in separators if sep.encode() in data), " ")
    return (pc.utf8_split_whitespace(text), "spaces") if sep == " " else (pc.split_pattern(text, sep), quote(sep))


def flattened(table: Table, name: str, lists: pa.Array) -> tuple[Column, Array]:
    """The items of lists as a column, and the list that each came from."""
    lengths = to_numpy(pc.list_value_length(lists))
    items = Column(table, name, pa.chunked_array([pc.list_flatten(lists)]))
    return items, np.repeat(np.arange(len(lists), dtype=np.int32), lengths)


def _flags(column: Column) -> Array | None:
    """The rows that a 0/1 or true/false column marks."""
    if column.is_nested:
        return None
    if not column.is_text and not column.pool.null_count and pa.types.is_integer(column.pool.type):
        values = to_numpy(column.pool)
        flags = values.astype(bool)
        return column.per_row(flags.view(np.int8)) == 1 if values.min() >= 0 and values.max() <= 1 else None
    if column.is_text and not matches(column.present[:16].drop_null(), r"^(?:[01]\.?0*|(?i:true|false))$").all():
        return None
    coded = column.as_ids()
    names = [name.lower() for name in coded.names()] if len(coded.values) <= 4 else [""]
    if not set(names) <= _FLAGS.keys():
        return None
    return lookup(np.array([*(_FLAGS[name] for name in names), False]), coded.codes)


def _tags(column: Column) -> Labels:
    from scipy.sparse import csr_array

    lists = column.pool
    if not column.is_nested:
        lists, how = split_items(normalized(column.pool.cast(pa.string())), "|;, ")
        column.table.verbatim.add(column.name)
        column.log.guesses.append(f"Split the tags of {quote(column.name)} by {how}.")
    elif "list" not in str(lists.type).partition("<")[0]:
        raise FoldError(
            f"--labels needs text, lists or 0/1 values, but {quote(column.name)} holds {quote(lists.type)}."
        )
    items, owners = flattened(column.table, column.name, lists)
    tags = items.as_ids()
    names = tags.names()
    order = sorted(range(len(names)), key=names.__getitem__)
    real = tags.codes >= 0
    places = (owners[real], lookup(np.argsort(order).astype(np.int32), tags.codes[real]))
    # A last, empty row serves the index -1. Booleans add up to True, so a repeated tag counts once.
    matrix = csr_array((np.ones(len(places[0]), bool), places), shape=(len(lists) + 1, len(names)))
    return Labels(column.name, sorted(names), matrix[:-1] if column.index is None else matrix[column.index])


def read_labels(columns: list[Column], globbed: set[str]) -> list[Labels]:
    """One set for each column of tags, and one for all 0/1 columns together."""
    from scipy.sparse import csc_array

    sets, marked = [], []
    for column in columns:
        if (flags := _flags(column)) is not None:
            marked.append((column.name, np.flatnonzero(flags).astype(np.int32)))
        elif column.name in globbed and (numbers := as_numbers(column)) is not None:
            raise FoldError(
                f"--labels matched the column {quote(column.name)}, which is not 0/1: it has "
                f"{column.example(~np.isin(to_numpy(numbers), (0, 1)))}.\nNarrow the pattern, or give it to -y."
            )
        else:
            sets.append(_tags(column))
    if marked:
        names, rows = zip(*sorted(marked, key=lambda pair: pair[0]), strict=True)
        bounds = np.cumsum([0, *map(len, rows)])
        matrix = csc_array((np.ones(bounds[-1], bool), np.concatenate(rows), bounds), (columns[0].rows, len(names)))
        sets.append(Labels(names[0] if len(names) == 1 else count(len(names), "label"), list(names), matrix.tocsr()))
    for labels in sets:
        if not labels.matrix.nnz:
            raise FoldError(f"--labels found no label in any row of {quote(labels.name)}. Check the column.")
    return sets
