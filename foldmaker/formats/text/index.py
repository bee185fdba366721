"""Remembers where the rows of a text file lie, block by block, so that later passes can go straight to them."""

from dataclasses import dataclass, replace

import numpy as np

from foldmaker.formats.text import scan
from foldmaker.formats.text.raw_rows import LINE_ENDS, RowBounds
from foldmaker.util.arrays import Array, smallest_int

_MOST_MERGED = 4


@dataclass
class Block:
    """Where a run of rows lies in the file. Every block is kept until the end, so it takes about three bytes a row."""

    offset: int
    size: int
    gaps: Array  # the bytes between each row and the one before it
    lengths: Array
    line_ends: Array  # indices into LINE_ENDS
    rows: int  # The arrays may be longer, since blank rows at the end of the file do not count.
    first_row: int = 0

    @classmethod
    def of(cls, chunk: scan.Chunk, bounds: RowBounds) -> Block:
        gaps = _narrowed(bounds.starts - np.append(0, bounds.ends[:-1]))
        lengths = _narrowed(bounds.ends - bounds.starts)
        return cls(chunk.offset, chunk.size, gaps, lengths, bounds.line_ends, rows=len(lengths))

    @property
    def stop_row(self) -> int:
        return self.first_row + self.rows

    def part(self, start: int, stop: int) -> Block:
        """Return the block of the rows start..stop-1 of this one."""
        starts, ends, line_ends = self.bounds()
        last_line_end = LINE_ENDS[line_ends[stop - 1]]
        return Block(
            offset=self.offset + int(starts[start]),
            size=int(ends[stop - 1] - starts[start]) + len(last_line_end),
            gaps=np.append(self.gaps.dtype.type(0), self.gaps[start + 1 : stop]),
            lengths=self.lengths[start:stop],
            line_ends=line_ends[start:stop],
            rows=stop - start,
            first_row=self.first_row + start,
        )

    def bounds(self, offset: int = 0) -> RowBounds:
        """Return where the rows lie in data in which the block begins at `offset`."""
        lengths = self.lengths[: self.rows]
        strides = np.add(self.gaps[: self.rows], lengths, dtype=np.int32)
        ends = np.cumsum(strides, dtype=np.int32) + np.int32(offset)
        return RowBounds(ends - lengths, ends, self.line_ends[: self.rows])

    def local_rows(self, rows: Array | None) -> slice | Array:
        """Return those of the table's ascending `rows` that the block holds, counted from its first. None means all."""
        if rows is None:
            return slice(self.rows)
        start, stop = np.searchsorted(rows, [self.first_row, self.stop_row])
        return rows[start:stop] - self.first_row


def _narrowed(sizes: Array) -> Array:
    return sizes.astype(smallest_int(sizes.max(initial=0)))


def trimmed(blocks: list[Block], rows: Array) -> list[Block]:
    """Cut each block down to the range of `rows` that it holds, so that little is scanned for a sample."""
    edges = [*np.searchsorted(rows, [block.first_row for block in blocks]), len(rows)]
    parts = []
    for block, start, stop in zip(blocks, edges[:-1], edges[1:], strict=True):
        if start < stop:
            first = int(rows[start]) - block.first_row
            last = int(rows[stop - 1]) - block.first_row
            parts.append(block.part(first, last + 1))
    return parts


def merged(blocks: list[Block], count: int) -> list[Block]:
    """Merge up to `count` neighbouring blocks into one. Only its bytes and its number of rows are then valid."""
    runs: list[Block] = []
    for place, block in enumerate(blocks):
        if place % min(count, _MOST_MERGED) and runs[-1].offset + runs[-1].size == block.offset:
            runs[-1] = replace(runs[-1], size=runs[-1].size + block.size, rows=runs[-1].rows + block.rows)
        else:
            runs.append(block)
    return runs
