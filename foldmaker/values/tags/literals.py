"""Parses a cell that is written as JSON, or as Python and NumPy print their values. Nothing is ever run."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import Any

_MOST_INTEGER_BITS = 14_000  # Python parses hexadecimal of any length, but spells only 4,300 digits.
_WORDS = {"true": True, "false": False, "null": None, "NULL": None, "nan": None, "NaN": None}
# NumPy prints an array without commas, and Python would join two strings that stand side by side.
# A string that never closes matches too, or the search would start again at each escaped quote in it.
_ITEM_AND_GAP = re.compile(r"""(?s)('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[})])(\s+(?=['"{(]))?""")


def parsed_cells(cells: list[str | None]) -> tuple[list[Any], int | None]:
    """The values of the cells, and the place of the first that cannot be parsed, if any."""
    values: list[Any] = []
    decoder = json.JSONDecoder(parse_constant=_WORDS.get)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns of unknown escapes in strings.
        for cell in cells:
            try:
                values.append(None if cell is None else _parsed(cell, decoder))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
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
