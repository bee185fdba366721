"""Tells how a column of text spells its tags, and reads it that way."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import nullify
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.values.celltypes import MISSING, all_match, is_in, matches
from foldmaker.values.column import Column
from foldmaker.values.items import FIRST_CELLS, LIST, split_lists
from foldmaker.values.tags.separated import refuse_unbalanced, separated_tags
from foldmaker.values.tags.structured import parsed_cells, structured_tags
from foldmaker.values.tags.tagged import MAX_BRACKET_DEPTH, Tagged, by_position_if_one_hot, of_lists, too_deep
from foldmaker.values.text import normalized
from foldmaker.values.zones import as_string

_BLANKS = (*MISSING, "None", "set()", "()")
_ANY_LIST = LIST + r"|^\(\s*\d[\d\s.]*,[\d\s.,]*\)$"
_STRING = r"""(?:'[^'\\]*'|"[^"\\]*")"""
_PLAIN_STRINGS = rf"^.\s*(?:{_STRING}(?:\s*,\s*|\s+))*(?:{_STRING}\s*)?.$"
_QUOTED_ITEM = r"""[\[({,]\s*(?:u|np\.str_\()?['"]"""
_DICT_OR_OBJECTS = (
    r"""^\{\s*(?:(?:u?'[^']*'|"(?:[^"\\]|\\.)*"|\d+|np\.\w+\(.*\))\s*:|\w+:\s)|^\[\s*(?:\{|[(\[]['"\d])"""
)
_TOO_DEEP = rf"(?:[(\[{{][^()\[\]{{}}]*){{{MAX_BRACKET_DEPTH + 1}}}"  # so many opening brackets, and none that closes
_ANGLED = r"^(?:<[^<>]*>\s*)+$"
_NEEDS_ANGLES = r"><|<[^<>]*[\s|;,][^<>]*>"  # Spaces alone split <a> <b> rightly.


def text_tags(column: Column, sep: str | None) -> Tagged:
    text = normalized(as_string(column.pool))
    if (is_too_deep := matches(text, _TOO_DEEP)).any():
        raise too_deep(column, np.flatnonzero(is_too_deep))
    first = text.drop_null()[:FIRST_CELLS]
    if matches(first, _ANY_LIST).any():
        cells = nullify(text, is_in(text, _BLANKS))
        if matches(cells, _DICT_OR_OBJECTS).any():
            _refuse_separator(column, sep)
            values, unread = parsed_cells(cells.to_pylist())
            if unread is not None:
                raise FoldError(
                    f"The column {quote(column.name)} holds dicts or objects, but has "
                    f"{column.example(np.arange(len(cells)) == unread)}, which is neither JSON nor a Python value.\n"
                    "Mend or blank such cells."
                )
            return structured_tags(column, values)
        if all_match(cells, _ANY_LIST):
            return _of_list_syntax(column, cells, sep)
    if sep is None and matches(first, _ANGLED).any():
        cells = nullify(text, is_in(text, _BLANKS))
        if all_match(cells, _ANGLED) and matches(cells, _NEEDS_ANGLES).any():
            column.log.guesses.append(f"Split the tags of {quote(column.name)} by angle brackets.")
            return of_lists(column, pc.split_pattern_regex(pc.utf8_slice_codeunits(cells, 1, -1), r">\s*<"))
    return by_position_if_one_hot(column, separated_tags(column, text, sep))


def _refuse_separator(column: Column, sep: str | None) -> None:
    if sep is not None:
        raise FoldError(
            f"{flag('label_sep')} would do nothing: {quote(column.name)} holds lists or dicts. Leave it out."
        )


def _of_list_syntax(column: Column, cells: pa.Array, sep: str | None) -> Tagged:
    has_quotes = matches(cells, _QUOTED_ITEM).any()
    if has_quotes:
        _refuse_separator(column, sep)
    elif sep is not None:
        return by_position_if_one_hot(column, separated_tags(column, pc.utf8_slice_codeunits(cells, 1, -1), sep))
    column.log.guesses.append(f"Split the tags of {quote(column.name)} by list syntax.")
    # Strings without escapes are split faster than they are parsed, and with the same result.
    is_plain = has_quotes and all_match(cells, _PLAIN_STRINGS)
    if has_quotes and not is_plain:
        values, unread = parsed_cells(cells.to_pylist())
        if unread is None:
            return structured_tags(column, values)
    tagged = of_lists(column, split_lists(cells))
    if not is_plain:
        refuse_unbalanced(column, tagged)
    return by_position_if_one_hot(column, tagged)
