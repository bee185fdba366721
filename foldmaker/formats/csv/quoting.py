"""The quoting rules of Python's csv module: which quotes count, and how a cell is quoted and unquoted."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import Array, cells_holding, take, text, texts, to_numpy, to_offsets, used_bytes

QUOTE = ord('"')
LF = ord("\n")
CR = ord("\r")
SPACE = ord(" ")


def quote_spans(data: bytes, sep: int) -> Array:
    """Positions of the quotes that open and close quoted cells, in turn. `data` starts with a record."""
    if b'"' not in data:
        return np.empty(0, np.int64)
    buffer = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(buffer == QUOTE)
    before = buffer[quotes - 1]
    if quotes[0] == 0:
        before[0] = LF
    starts_cell = (before == sep) | (before == LF) | (before == CR)
    return _spans_among_literals(quotes, starts_cell, follows_quote=before == QUOTE)


def _spans_among_literals(quotes: Array, starts_cell: Array, follows_quote: Array) -> Array:
    """Not every quote counts. Some are doubled, and some are literal, as in: 5" nail.

    It looks at runs of adjacent quotes. A run of even length changes nothing. An odd run at the start of a cell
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


def outside_quotes(spans: Array, size: int) -> Array:
    """For each of `size` bytes, whether it lies outside the quoted cells."""
    stretch_is_outside = (np.arange(len(spans) + 1) & 1) == 0
    stretch_lengths = np.diff(spans, prepend=0, append=size)
    return np.repeat(stretch_is_outside, stretch_lengths)


def first_runaway(data: bytes, spans: Array, sep: int) -> int | None:
    """The position of the first unclosed quote that meets a later quote, and would swallow the rows between them.

    It shows as a quoted cell of several lines with more text after its closing quote.
    """
    buffer = np.frombuffer(data, np.uint8)
    ends_cell = np.zeros(256, bool)
    ends_cell[[sep, LF, CR]] = True
    closes = spans[1::2]
    # Stopping here saves 26% on "make text.csv, --keep-order".
    if ends_cell[buffer[closes + 1]].all():
        return None
    opens = spans[::2][: len(closes)]

    breaks = np.flatnonzero((buffer == LF) | (buffer == CR))
    spans_lines = np.searchsorted(breaks, opens) < np.searchsorted(breaks, closes)

    non_spaces = np.flatnonzero((buffer != SPACE) | (sep == SPACE))
    after_closes = non_spaces[np.searchsorted(non_spaces, closes + 1)]
    has_tail = ~ends_cell[buffer[after_closes]]

    runaways = opens[has_tail & spans_lines]
    if not len(runaways):
        return None
    return int(runaways[0])


def unquoted(cells: pa.Array) -> pa.Array:
    """The values of cells that start with a quote, and have doubled quotes or literal text after the closing one."""
    parts = pc.extract_regex(cells.view(pa.binary()), '(?s)^"(?P<body>(?:[^"]|"")*)"(?P<tail>.*)$')
    body = _undoubled(parts.field(0))
    tail = parts.field(1).view(pa.string())
    return pc.binary_join_element_wise(body, tail, text(""))


def _undoubled(bodies: pa.Array) -> pa.Array:
    return pc.replace_substring(bodies, '""', '"').view(pa.string())


def quoted_where_needed(cells: pa.Array, sep: str) -> pa.Array:
    """Quote the cells that hold a separator, a quote or a line end. Empty text is quoted to tell it from null."""
    data = used_bytes(cells)
    is_special = (data == ord(sep)) | (data == QUOTE) | (data == LF) | (data == CR)
    _, offsets = to_offsets(cells)
    needs_quotes = (np.diff(offsets) == 0) & to_numpy(cells.is_valid())
    needs_quotes[cells_holding(cells, is_special)] = True
    # Stopping here saves 9% on "make tall.parquet to csv".
    if not needs_quotes.any():
        return cells
    marks = take(texts(["", '"']), needs_quotes.view(np.int8))
    doubled = pc.replace_substring(cells, '"', '""')
    return pc.binary_join_element_wise(marks, doubled, marks, text(""))
