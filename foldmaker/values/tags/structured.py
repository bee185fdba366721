"""Reads tags from text that spells dicts, objects or lists, by the rules for the typed cells that it stands for."""

import ast
import json
import re
import warnings
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import to_arrow
from foldmaker.util.messages import FoldError, quote
from foldmaker.values.column import Column
from foldmaker.values.tags.nested import NAME, nested_tags, of_objects
from foldmaker.values.tags.tagged import Tagged, example
from foldmaker.values.text import from_objects

_MOST_INTEGER_BITS = 14_000  # Python parses hexadecimal of any length, but spells only 4,300 digits.
_WORDS = {"true": True, "false": False, "null": None, "NULL": None, "nan": None, "NaN": None}
# NumPy prints an array without commas, and Python would join two strings that stand side by side.
# A string that never closes matches too, or the search would start again at each escaped quote in it.
_ITEM_AND_GAP = re.compile(r"""(?s)('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[})])(\s+(?=['"{(]))?""")


def structured_tags(column: Column, cells: list[Any]) -> Tagged:
    """Return the tags in `cells`, which has a parsed value for each value of the column's pool."""
    cells = [_as_dict_if_pairs(cell) or None for cell in cells]
    holds_dicts = isinstance(next(filter(None, cells), None), dict)
    for place, cell in enumerate(cells):
        if cell is not None and not isinstance(cell, dict if holds_dicts else list | tuple):
            raise _unlike_the_others(column, place)
    if holds_dicts:
        dicts = [cell or {} for cell in cells]
        keys = _spelled([str(key) for cell in dicts for key in cell])
        values = _spelled([value for cell in dicts for value in cell.values()])
        return nested_tags(column, pa.MapArray.from_arrays(_offsets(dicts), keys, values))
    lists = [[item for item in cell or () if item is not None] for cell in cells]
    items = [item for cell in lists for item in cell]
    owners = np.repeat(np.arange(len(lists), dtype=np.int32), [len(cell) for cell in lists])
    if any(isinstance(item, dict) for item in items):
        names = [item.get(NAME) if isinstance(item, dict) else None for item in items]
        names = [None if isinstance(name, list | tuple | dict) else name for name in names]
        return of_objects(column, owners, _spelled(names))
    for owner, item in zip(owners.tolist(), items, strict=True):
        if isinstance(item, list | tuple):
            raise _unlike_the_others(column, owner)
    return nested_tags(column, pa.ListArray.from_arrays(_offsets(lists), _spelled(items)))


def _as_dict_if_pairs(cell: Any) -> Any:
    """Turn a printed map into a dict. pandas prints [('a', 1)], and others [{"key": "a", "value": 1}]."""
    if not isinstance(cell, list):
        return cell
    if all(isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str | int) for item in cell):
        return dict(cell)
    if all(isinstance(item, dict) and list(item) == ["key", "value"] for item in cell):
        return {str(item["key"]): item["value"] for item in cell}
    return cell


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


def parsed_cells(cells: list[str | None]) -> tuple[list[Any], int | None]:
    """Parse cells of JSON, or of Python or NumPy literals, without running anything.

    Return the values, and the position of the first cell that cannot be parsed, if any.
    """
    values: list[Any] = []
    decoder = json.JSONDecoder(parse_constant=_WORDS.get)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns of unknown escapes in strings.
        for cell in cells:
            try:
                values.append(None if cell is None else _parsed(cell, decoder))
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                return values, len(values)
    return values, None


def _parsed(cell: str, decoder: json.JSONDecoder) -> Any:
    try:
        return decoder.decode(cell)
    except ValueError:
        with_commas = _ITEM_AND_GAP.sub(lambda found: found[1] + ("," if found[2] else ""), cell)
        return _value(ast.parse(with_commas, mode="eval").body)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=int(number)) if number.bit_length() > _MOST_INTEGER_BITS:
            raise ValueError("too long to spell")
        case ast.Constant(value=value):
            return value
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.Tuple(elts=items):
            return tuple(map(_value, items))
        case ast.List(elts=items) | ast.Set(elts=items):
            return [_value(item) for item in items]
        case ast.Name(id=word):
            return _WORDS.get(word, word)
        case ast.Attribute(attr="True_" | "False_" as word):
            return word == "True_"
        case ast.Call(args=[wrapped]):  # np.float64(0.5), array([1, 2]) or Decimal('1')
            return _value(wrapped)
        case ast.UnaryOp(operand=operand) if _value(operand) is not None:
            return ast.literal_eval(node)
    raise ValueError("not a literal")
