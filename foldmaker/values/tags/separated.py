"""Tags with a separator between them."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import to_offsets
from foldmaker.util.messages import FoldError, count, flag, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.column import Column
from foldmaker.values.tags.tagged import MAX_BRACKET_DEPTH, Tagged, example, of_lists, too_deep

_SEPARATORS = "|;,"
_STRAY_RATIO = 10  # A separator may be stray if another cuts more than this many times as often.
_SPACES = (" ", "whitespace")
_ENCLOSED = re.compile(r'\([^()\[\]{}]*\)|\[[^()\[\]{}]*\]|\{[^()\[\]{}]*\}|"[^"]*"')
_MARK = r'[()\[\]{}"]|><'  # A lone < or > is a comparison.


def separated_tags(column: Column, text: pa.Array, sep: str | None) -> Tagged:
    """The tags between `sep`, or else between the separator that gives the fewest labels."""
    candidates = _separators_present(text) if sep is None else [sep]
    readings = {candidate: of_lists(column, _split(text, candidate)) for candidate in candidates}
    whole = [candidate for candidate in candidates if _unbalanced(column, readings[candidate]) is None]
    contenders = [one for one in whole if not any(_is_stray(readings[one], readings[other]) for other in whole)]
    # A wrong separator leaves tags joined, and each combination of them then counts as one more label.
    best, *rivals = sorted(contenders or candidates, key=lambda candidate: len(readings[candidate].tags.values))
    if not whole:
        refuse_unbalanced(column, readings[best])
    labels = len(readings[best].tags.values)
    if rivals and len(readings[rivals[0]].tags.values) == labels:
        raise FoldError(
            f"The tags of {quote(column.name)} could be separated by {quote(best)} or by {quote(rivals[0])}: each "
            f"gives {count(labels, 'label')}.\nPass {flag('label_sep', best)} or {flag('label_sep', rivals[0])}."
        )
    if sep is None:
        how = "spaces" if best in _SPACES else quote(best)
        if rivals:
            how += ", which gives the fewest labels"
        if len(candidates) > 1:
            how += f"; {flag('label_sep')} overrides that"
        column.log.guesses.append(f"Split the tags of {quote(column.name)} by {how}.")
    return readings[best]


def _is_stray(reading: Tagged, other: Tagged) -> bool:
    """Whether a separator is only part of a few tags: another cuts far more often, into labels that recur more.

    It would leave most cells whole, which gives the fewest labels wherever there are more labels than cells.
    """
    if reading is other or not len(reading.tags.values) or not len(other.tags.values):
        return False
    is_rare = _cuts(reading) * _STRAY_RATIO < _cuts(other)
    return is_rare and _uses_per_label(reading) < _uses_per_label(other)


def _uses_per_label(reading: Tagged) -> float:
    return len(reading.owners) / len(reading.tags.values)


def _cuts(reading: Tagged) -> int:
    return int(np.count_nonzero(reading.owners[1:] == reading.owners[:-1]))


def _separators_present(text: pa.Array) -> list[str]:
    data = to_offsets(text)[0].tobytes()
    return [sep for sep in _SEPARATORS if sep.encode() in data] or [" "]


def _split(text: pa.Array, sep: str) -> pa.Array:
    return pc.utf8_split_whitespace(text) if sep in _SPACES else pc.split_pattern(text, sep)


def refuse_unbalanced(column: Column, tagged: Tagged) -> None:
    """Half of a pair of brackets or quotes shows that the cells were cut in the wrong places."""
    code = _unbalanced(column, tagged)
    if code is not None:
        [label] = tagged.tags.names([code])
        raise FoldError(
            f"Splitting {quote(column.name)} gives the label {quote(label)} at "
            f"{example(column, tagged.owners[tagged.tags.codes == code])}, whose brackets or quotes do not pair up.\n"
            f"Mend the cell, name the separator with {flag('label_sep')}, or write the cells as JSON lists."
        )


def _unbalanced(column: Column, tagged: Tagged) -> int | None:
    """The code of a label whose brackets or quotes do not pair up, if there is one."""
    labels = tagged.tags.values
    if not pa.types.is_string(labels.type):
        return None
    for code in np.flatnonzero(matches(labels, _MARK)):
        rest = _without_pairs(labels[int(code)].as_py())
        if rest is None:
            raise too_deep(column, tagged.owners[tagged.tags.codes == code])
        if re.search(_MARK, rest):
            return int(code)
    # One such mark is an apostrophe or a comparison. One that opens and another that closes are a pair that was cut.
    for opens, closes in (("^'[^']*$", "^[^']*'$"), (r"^<[^<>]*$", r"^[^<>]*>$")):
        is_opening = matches(labels, opens)
        if is_opening.any() and matches(labels, closes).any():
            return int(is_opening.argmax())
    return None


def _without_pairs(label: str) -> str | None:
    """Remove what brackets and quotes enclose, from the inside out. Return None if they are nested too deeply."""
    for _ in range(MAX_BRACKET_DEPTH + 2):  # Quotes take one more round, and the last finds nothing.
        label, pairs = _ENCLOSED.subn("", label)
        if not pairs:
            return label
    return None
