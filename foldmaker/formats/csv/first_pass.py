"""The first pass over a CSV file, which checks every record, notes where it lies and reads the key columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.arrays import from_offsets
from foldmaker.formats.csv import scan
from foldmaker.formats.csv.dialect import Dialect
from foldmaker.formats.csv.index import Block
from foldmaker.formats.csv.key_cells import key_cells
from foldmaker.work import in_threads

_TOTAL_LABEL = rb'(?im)^[ "]*(?:(?:grand )?totals?|sum):?[ "]*'


class Survey(NamedTuple):
    blocks: list[Block]  # those that have rows
    keys: list[list[pa.Array]]  # for each block, the cells of each key column
    blank_lines: int
    is_utf8: bool


class _Visit(NamedTuple):
    """What one chunk holds."""

    block: Block
    keys: list[pa.Array]
    blank_lines: int
    bare_tail: int
    is_utf8: bool


def survey(chunks: Iterable[scan.Chunk], dialect: Dialect, columns: Sequence[int]) -> Survey:
    """Scan the chunks on threads, reading these ascending columns. Raises `scan.Malformed`."""
    visits = list(in_threads(partial(_visit, dialect, columns), chunks))
    bare_rows = _drop_bare_tail(visits)
    blocks = []
    keys = []
    next_row = 0
    for visit in visits:
        block = visit.block
        if block.rows:
            block.first_row = next_row
            next_row = block.stop_row
            blocks.append(block)
            keys.append([cells[: block.rows] for cells in visit.keys])
    blank_lines = bare_rows + sum(visit.blank_lines for visit in visits)
    return Survey(blocks, keys, blank_lines, all(visit.is_utf8 for visit in visits))


def _visit(dialect: Dialect, columns: Sequence[int], chunk: scan.Chunk) -> _Visit:
    records = scan.Records(chunk, ord(dialect.sep), dialect.fields, len(dialect.names))
    return _Visit(
        block=Block.of(chunk, records),
        keys=key_cells(records, columns, slice(None)),
        blank_lines=records.blank_lines,
        bare_tail=records.bare_tail(),
        is_utf8=_is_utf8_chunk(chunk),
    )


def _drop_bare_tail(visits: list[_Visit]) -> int:
    """Take the rows of bare separators off the end of the file, where they may fill several blocks, and count them."""
    dropped = 0
    for visit in reversed(visits):
        visit.block.rows -= visit.bare_tail
        dropped += visit.bare_tail
        if visit.block.rows:
            break
    return dropped


def totals_offset(file: IO[bytes], block: Block, sep: str) -> int | None:
    """Where the block's last row starts in the file, if it is the block's only row with a label such as Total."""
    spans = block.spans()
    file.seek(block.offset)
    data = file.read(spans.ends[-1])
    last_start = int(spans.starts[-1])
    label = re.compile(_TOTAL_LABEL + re.escape(sep.encode()))
    if label.match(data[last_start:]) and not label.search(data, 0, last_start):
        return block.offset + last_start
    return None


def _is_utf8_chunk(chunk: scan.Chunk) -> bool:
    return is_utf8(from_offsets(chunk.data, np.array([0, chunk.size], np.int32)))


def is_utf8(value: str | pa.Array) -> bool:
    try:
        if isinstance(value, str):
            value.encode()
        else:
            value.validate(full=True)
    except (UnicodeError, pa.ArrowInvalid):
        return False
    return True
