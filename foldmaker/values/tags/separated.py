"""Splits text into tags at a separator."""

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
_INCIDENTAL_RATIO = 10  # A separator may be incidental if another cuts more than this many times as often.
_SPACES = (" ", "whitespace")
_ENCLOSED = re.compile(r'\([^()\[\]{}]*\)|\[[^()\[\]{}]*\]|\{[^()\[\]{}]*\}|"[^"]*"')
_MARK = r'[()\[\]{}"]|><'  # A lone < or > is a comparison.


def separated_tags(column: Column, text: pa.Array, sep: str | None) -> Tagged:
    """Split the text at `sep`, or else at the separator that gives the fewest labels."""
    if sep is None:
        data = to_offsets(text)[0].tobytes()
        candidates = [candidate for candidate in _SEPARATORS if candidate.encode() in data] or [" "]
    else:
        candidates = [sep]
    readings = {
        one: of_lists(column, pc.utf8_split_whitespace(text) if one in _SPACES else pc.split_pattern(text, one))
        for one in candidates
    }
    balanced = [candidate for candidate in candidates if _unbalanced(column, readings[candidate]) is None]
    usable = [one for one in balanced if not any(_is_incidental(readings[one], readings[two]) for two in balanced)]
    # A wrong separator leaves tags joined, and each combination of them then counts as one more label.
    best, *others = sorted(usable or candidates, key=lambda candidate: len(readings[candidate].tags.values))
    if not balanced:
        refuse_unbalanced(column, readings[best])
    labels = len(readings[best].tags.values)
    if others and len(readings[others[0]].tags.values) == labels:
        raise FoldError(
            f"The tags of {quote(column.name)} could be separated by {quote(best)} or by {quote(others[0])}: each "
            f"gives {count(labels, 'label')}.\nPass {flag('label_sep', best)} or {flag('label_sep', others[0])}."
        )
    if sep is None:
        how = "spaces" if best in _SPACES else quote(best)
        if others:
            how += ", which gives the fewest labels"
        if len(candidates) > 1:
            how += f"; {flag('label_sep')} overrides that"
        column.log.guesses.append(f"Split the tags of {quote(column.name)} by {how}.")
    return readings[best]


def _is_incidental(reading: Tagged, other: Tagged) -> bool:
    """Return whether a separator is only part of a few tags: another cuts far more often, into commoner labels.

    It would leave most cells whole, which gives the fewest labels wherever there are more labels than cells.
    """
    if reading is other or not len(reading.tags.values) or not len(other.tags.values):
        return False
    cuts, other_cuts = (np.count_nonzero(one.owners[1:] == one.owners[:-1]) for one in (reading, other))
    uses_per_label, other_uses = (len(one.owners) / len(one.tags.values) for one in (reading, other))
    return bool(cuts * _INCIDENTAL_RATIO < other_cuts) and uses_per_label < other_uses


def refuse_unbalanced(column: Column, tagged: Tagged) -> None:
    """Raise if a tag has half of a pair of brackets or quotes, since its cell was then cut in the wrong place."""
    code = _unbalanced(column, tagged)
    if code is not None:
        [label] = tagged.tags.names([code])
        raise FoldError(
            f"Splitting {quote(column.name)} gives the label {quote(label)} at "
            f"{example(column, tagged.owners[tagged.tags.codes == code])}, whose brackets or quotes do not pair up.\n"
            f"Mend the cell, name the separator with {flag('label_sep')}, or write the cells as JSON lists."
        )


def _unbalanced(column: Column, tagged: Tagged) -> int | None:
    """Return the code of a label whose brackets or quotes do not pair up, if there is one."""
    labels = tagged.tags.values
    if not pa.types.is_string(labels.type):
        return None
    for code in np.flatnonzero(matches(labels, _MARK)):
        # Remove what brackets and quotes enclose, from the inside out.
        rest = labels[int(code)].as_py()
        for _ in range(MAX_BRACKET_DEPTH + 2):  # Quotes take one more round, and the last finds nothing.
            rest, pairs = _ENCLOSED.subn("", rest)
            if not pairs:
                break
        else:
            raise too_deep(column, tagged.owners[tagged.tags.codes == code])
        if re.search(_MARK, rest):
            return int(code)
    # One such mark is an apostrophe or a comparison. One that opens and another that closes are a pair that was cut.
    for opens, closes in (("^'[^']*$", "^[^']*'$"), (r"^<[^<>]*$", r"^[^<>]*>$")):
        is_opening = matches(labels, opens)
        if is_opening.any() and matches(labels, closes).any():
            return int(is_opening.argmax())
    return None
