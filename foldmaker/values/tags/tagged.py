"""The tags of a column, in the one form that every spelling of them is read into."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, bincount, lookup, to_arrow
from foldmaker.util.messages import FoldError, count, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.coded import Coded
from foldmaker.values.column import Column
from foldmaker.values.items import flattened

SWITCH = r"^(?:[01](?:\.0*)?|(?i:true|false))$"
_ON = "^[1tT]"
_MOST_SWITCH_SPELLINGS = 8
MAX_BRACKET_DEPTH = 100


@dataclass(frozen=True)
class Tagged:
    """Each tag that a cell has, with the cell's place in the column's pool. A tag that is blank or off has code -1."""

    owners: Array
    tags: Coded


def of_items(column: Column, owners: Array, items: pa.Array) -> Tagged:
    return Tagged(owners, column.with_values(items).as_ids())


def of_lists(column: Column, lists: pa.Array) -> Tagged:
    items, owners = flattened(lists)
    return of_items(column, owners, items)


def example(column: Column, owners: Array) -> str:
    """Return the location of the first row that has one of these cells."""
    is_meant = np.zeros(len(column.pool), np.int8)
    is_meant[owners] = 1
    return column.origin.where(int(np.argmax(column.per_row(is_meant) == 1)))


def too_deep(column: Column, owners: Array) -> FoldError:
    return FoldError(
        f"The column {quote(column.name)} has brackets nested more than {MAX_BRACKET_DEPTH} deep at "
        f"{example(column, owners)}, which is the limit.\nMend or blank such cells."
    )


def by_position_if_one_hot(column: Column, tagged: Tagged) -> Tagged:
    """Read lists such as [0, 0, 1] as one-hot: the labels are the positions. Return other tags unchanged."""
    if not 0 < len(tagged.tags.values) <= _MOST_SWITCH_SPELLINGS:
        return tagged
    spellings = tagged.tags.values.cast(pa.string())
    if not matches(spellings, SWITCH).all():
        return tagged
    owners = tagged.owners
    lengths = bincount(owners, len(column.pool))
    filled = owners[tagged.tags.codes >= 0]
    width = int(lengths[filled[0]])
    uneven = filled[lengths[filled] != width]
    if len(uneven) and lengths.max() > 2:
        raise FoldError(
            f"The lists of 0 and 1 in {quote(column.name)} differ in length: the first has {count(width, 'value')}, "
            f"but not the one at {example(column, uneven)}.\nGive every list one value for each label."
        )
    if len(uneven) or width == 1:  # [0], [1] and [0, 1] list two labels by their numbers.
        return tagged
    starts = np.cumsum(lengths, dtype=np.int64) - lengths
    positions = (np.arange(len(owners)) - starts[owners]).astype(np.int32)
    is_on = lookup(np.append(matches(spellings, _ON), False), tagged.tags.codes)
    column.log.guesses.append(f"Read {quote(column.name)} as a 0 or 1 for each of {width:,} labels, named by position.")
    return Tagged(owners, Coded(np.where(is_on, positions, -1), to_arrow(np.arange(width))))
