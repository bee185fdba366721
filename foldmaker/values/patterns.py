"""Cuts the group out of an id, by a regular expression."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import texts, to_numpy, used_bytes
from foldmaker.util.messages import FoldError, count, flag, quote
from foldmaker.util.threads import in_threads
from foldmaker.values.coded import Coded, translated
from foldmaker.values.column import Column
from foldmaker.values.text import is_ascii, normalized
from foldmaker.values.zones import as_string

# An escaped bracket, a bracket in a set, a POSIX class and {,n}: the two engines read these differently.
_ENGINES_DIFFER = r"\\\(|\[[^\]]*\(|\[:|\{,"
_SLICE = 200_000  # values for one thread


def captured(column: Column, pattern: re.Pattern[str], rows: int) -> Coded:
    """Return the part of each value that the pattern captures, or its whole match if it has no capture.

    The column may be several of `rows` rows each, end to end.
    """
    ids = column.as_ids()
    parts = normalized(_capture(as_string(ids.values), pattern))
    if parts.null_count:
        row = int(np.argmax(translated(to_numpy(parts.is_null()).view(np.int8), ids.codes) == 1))
        raise FoldError(
            f"{flag('group_pattern', pattern.pattern)} finds nothing in {count(parts.null_count, 'value')} of "
            f"{quote(column.name)}, such as {quote(ids.name_at(row))} at {column.origin.where(row % rows)}.\n"
            "Widen the pattern so that it matches every value."
        )
    groups = column.with_values(parts).as_ids()
    return Coded(translated(groups.codes, ids.codes), groups.values)


def _capture(values: pa.Array, pattern: re.Pattern[str]) -> pa.Array:
    """Extract as Python's `re` would. That loops over the values, so Arrow runs the patterns that it reads alike."""
    source = pattern.pattern if pattern.groups else f"({pattern.pattern})"
    is_portable = pattern.flags == re.UNICODE and not re.search(_ENGINES_DIFFER, source)
    if is_portable and is_ascii(values) and used_bytes(values).min(initial=0xFF) >= ord(" "):
        named = re.sub(r"\((?!\?)", "(?P<group>", source)
        slices = [values[start : start + _SLICE] for start in range(0, max(len(values), 1), _SLICE)]
        with suppress(pa.ArrowInvalid):  # Arrow has no look-arounds or back-references.
            return pa.concat_arrays(in_threads(lambda some: pc.extract_regex(some, named).flatten()[0], slices))
    found = map(pattern.search, values.to_pylist())
    return texts((match and match[pattern.groups]) or "" for match in found)
