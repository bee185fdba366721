"""Tags in text that spells dicts, objects or lists. It is read by the rules for the typed cells that it stands for."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import to_arrow
from foldmaker.util.messages import FoldError, quote
from foldmaker.values.column import Column
from foldmaker.values.tags.nested import NAME, nested_tags, of_objects
from foldmaker.values.tags.tagged import Tagged, example
from foldmaker.values.text import from_objects


def structured_tags(column: Column, cells: list[Any]) -> Tagged:
    """`cells` has a parsed value for each value of the column's pool."""
    cells = [_as_dict_if_pairs(cell) or None for cell in cells]
    holds_dicts = isinstance(next(filter(None, cells), None), dict)
    for place, cell in enumerate(cells):
        if cell is not None and not isinstance(cell, dict if holds_dicts else list | tuple):
            raise _unlike_the_others(column, place)
    if holds_dicts:
        return nested_tags(column, _maps(cells))
    lists = [[item for item in cell or () if item is not None] for cell in cells]
    items = [item for cell in lists for item in cell]
    owners = np.repeat(np.arange(len(lists), dtype=np.int32), [len(cell) for cell in lists])
    if any(isinstance(item, dict) for item in items):
        return of_objects(column, owners, _spelled([_name(item) for item in items]))
    for owner, item in zip(owners.tolist(), items, strict=True):
        if isinstance(item, list | tuple):
            raise _unlike_the_others(column, owner)
    return nested_tags(column, pa.ListArray.from_arrays(_offsets(lists), _spelled(items)))


def _as_dict_if_pairs(cell: Any) -> Any:
    """A map is printed as [('a', 1)] by pandas, and as [{"key": "a", "value": 1}] by others."""
    if not isinstance(cell, list):
        return cell
    if all(isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str | int) for item in cell):
        return dict(cell)
    if all(isinstance(item, dict) and list(item) == ["key", "value"] for item in cell):
        return {str(item["key"]): item["value"] for item in cell}
    return cell


def _name(item: Any) -> Any:
    name = item.get(NAME) if isinstance(item, dict) else None
    return None if isinstance(name, list | tuple | dict) else name


def _maps(cells: list[dict[Any, Any] | None]) -> pa.Array:
    dicts = [cell or {} for cell in cells]
    keys = _spelled([str(key) for cell in dicts for key in cell])
    values = _spelled([value for cell in dicts for value in cell.values()])
    return pa.MapArray.from_arrays(_offsets(dicts), keys, values)


def _offsets(cells: list[Any]) -> pa.Array:
    return to_arrow(np.cumsum([0, *map(len, cells)], dtype=np.int32))


def _spelled(values: list[Any]) -> pa.Array:
    return from_objects(values, missing=[value is None for value in values])


def _unlike_the_others(column: Column, place: int) -> FoldError:
    return FoldError(
        f"The column {quote(column.name)} has {quote(column.pool[place].as_py())} at "
        f"{example(column, np.array([place]))}, which cannot be read as labels.\n"
        "Make every cell a flat list of labels, or every cell a dict."
    )
