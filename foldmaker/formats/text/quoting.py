"""The quoting rules of Python's csv module, and Spark's backslashes: which quotes count, and what they enclose."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.text.ranges import skip_bytes
from foldmaker.formats.text.syntax import CR, ESCAPED, LF, QUOTE, STANDARD, UNQUOTED, Syntax, without_escapes
from foldmaker.util.arrays import Array, cells_holding, take, text, texts, to_numpy, to_offsets, used_bytes

_BODIES = {STANDARD: '(?:[^"]|"")*', ESCAPED: r'(?:[^"\\]|\\.|"")*'}


def enclosing_quotes(data: bytes, syntax: Syntax) -> Array:
    """Return the positions of the quotes that open and close cells, in turn. `data` starts with a record."""
    if syntax.quoting == UNQUOTED or b'"' not in data:
        return np.empty(0, np.int64)
    buffer = np.frombuffer(data, np.uint8)
    if syntax.quoting == ESCAPED:
        buffer = without_escapes(buffer)
    quotes = np.flatnonzero(buffer == QUOTE)
    is_first = quotes == 0
    starts_cell = syntax.ends_cell(data, quotes - 1) | is_first
    return _without_literals(quotes, starts_cell, follows_quote=(buffer[quotes - 1] == QUOTE) & ~is_first)


def _without_literals(quotes: Array, starts_cell: Array, follows_quote: Array) -> Array:
    """Drop the quotes that are doubled, and those that are literal, as in: 5" nail.

    This looks at runs of adjacent quotes. A run of even length changes nothing. An odd run at the start of a cell
    flips between inside and outside. Any other odd run leaves us outside, since it either closes a cell or is
    literal. So we are inside after an odd number of flips since the last run of that other kind.
    """
    runs = np.flatnonzero(~follows_quote)
    lengths = np.diff(runs, append=len(quotes))
    is_odd = lengths % 2 == 1
    runs = runs[is_odd]
    lengths = lengths[is_odd]

    is_flip = starts_cell[runs]
    flips = np.cumsum(is_flip)
    flips_at_last_reset = np.maximum.accumulate(np.where(is_flip, 0, flips))
    inside = (flips - flips_at_last_reset) % 2 == 1

    # A run opens a cell with its first quote, and closes one with its last.
    deciding = np.where(inside, runs, runs + lengths - 1)
    changes_state = np.diff(inside, prepend=False)
    return quotes[deciding[changes_state]]


def outside_quotes(quotes: Array, size: int) -> Array:
    """Return a mask of `size` bytes, which is set outside the quoted cells."""
    stretch_is_outside = (np.arange(len(quotes) + 1) & 1) == 0
    stretch_lengths = np.diff(quotes, prepend=0, append=size)
    return np.repeat(stretch_is_outside, stretch_lengths)


def with_trailing_text(data: bytes, quotes: Array, syntax: Syntax) -> Array:
    """Return the indices of the quoted cells that have more than spaces after their closing quote."""
    following = quotes[1::2] + 1
    unended = np.flatnonzero(~syntax.ends_cell(data, following))
    after_spaces = skip_bytes(np.frombuffer(data, np.uint8), following[unended], b" ", 1)
    return unended[~syntax.ends_cell(data, after_spaces)] if len(unended) else unended


def unquoted(cells: pa.Array, quoting: str) -> pa.Array:
    """Return the values of cells that start with a quote. Whatever follows the closing quote is literal."""
    # Doing without the regular expression saves 8% on "make text.csv".
    if quoting == STANDARD and to_numpy(pc.ends_with(cells, '"')).all():
        bodies = pc.binary_slice(cells.view(pa.binary()), 1, -1)
        values = pc.replace_substring(bodies, '""', '"')
        if _quotes_in(bodies) == 2 * _quotes_in(values):  # All were doubled, so none closed its cell early.
            return values.view(pa.string())
    parts = pc.extract_regex(cells.view(pa.binary()), f'(?s)^"(?P<body>{_BODIES[quoting]})"(?P<rest>.*)$')
    if quoting == ESCAPED:
        body = pc.replace_substring_regex(parts.field(0), r'\\(["\\])|"(")', r"\1\2")
    else:
        body = pc.replace_substring(parts.field(0), '""', '"')
    return pc.binary_join_element_wise(body.view(pa.string()), parts.field(1).view(pa.string()), text(""))


def _quotes_in(cells: pa.Array) -> int:
    return int(np.count_nonzero(used_bytes(cells) == QUOTE))


def quoted_where_needed(cells: pa.Array, sep: str) -> pa.Array:
    """Quote the cells that hold a separator, a quote or a line end. Empty text is quoted to tell it from null."""
    data = used_bytes(cells)
    is_special = (data == sep.encode()[0]) | (data == QUOTE) | (data == LF) | (data == CR)
    _, offsets = to_offsets(cells)
    needs_quotes = (np.diff(offsets) == 0) & to_numpy(cells.is_valid())
    needs_quotes[cells_holding(cells, is_special)] = True
    # Stopping here saves 9% on "make tall.parquet to csv".
    if not needs_quotes.any():
        return cells
    wrappers = take(texts(["", '"']), needs_quotes.view(np.int8))
    doubled = pc.replace_substring(cells, '"', '""')
    return pc.binary_join_element_wise(wrappers, doubled, wrappers, text(""))
