"""A text file whose rows are read in blocks: their key cells, or each record's own bytes."""

import io
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.formats.text.index import Block, trimmed
from foldmaker.formats.text.key_cells import concat_keys
from foldmaker.formats.text.raw_rows import RowBounds, view_rows
from foldmaker.formats.text.scan import Chunk, Malformed
from foldmaker.options import Reading
from foldmaker.table.table import Retyped, Table
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, count, flag
from foldmaker.util.streams import Input, to_utf8
from foldmaker.util.threads import in_background, in_threads, progress

BLOCK = 2 << 20  # in bytes
_MOST_PRELOADED = 1_800_000_000  # bytes. Arrow's offsets reach 2 GiB.
_BOUNDS_BYTES = 24  # for each row, while its bounds are worked out
_FIRST_BYTES = 1 << 20


class ScannedChunk(NamedTuple):
    """What the first pass finds in one chunk."""

    block: Block
    keys: list[pa.Array]  # the cells of each key column
    blank_lines: int
    is_utf8: bool


class TextTable(Table):
    """A table that is read in several passes over its file.

    The first checks every record, notes where it lies and reads the key columns. Later ones use that index of blocks.
    """

    has_types = False
    line_end: bytes  # the end of the file's first line

    def __init__(self, source: Input, options: Reading) -> None:
        super().__init__(source.name)
        self.file = source.file
        self.encoding: str | None = None
        if options.encoding and options.encoding not in ("utf-8", "utf-8-sig"):
            self.file, self.encoding = to_utf8(source.file, options.encoding, source.name, source.stack)
        self.nbytes = self.file.seek(0, io.SEEK_END)
        self.file.seek(0)
        self.first_bytes = self.file.read(_FIRST_BYTES)
        self.is_utf8 = True  # for as much of the file as has been scanned
        self._preloaded: Callable[[], pa.Table | None] | None = None
        self._blocks: list[Block] | None = None

    @abstractmethod
    def _first_pass(self, columns: list[int]) -> list[ScannedChunk]:
        """Scan each chunk of the file, and read these ascending columns. May raise `Malformed`."""

    @abstractmethod
    def _keys(self, columns: list[int], rows: slice | Array, block: Block, data: bytes) -> list[pa.Array]:
        """Return the cells of ascending columns in these rows of a block."""

    @abstractmethod
    def is_whole_record(self, columns: Sequence[int]) -> bool: ...

    @abstractmethod
    def _select_columns(self, columns: Sequence[int], block: Block, data: bytes) -> pa.Table:
        """Return a block's records with only these columns, as `as_raw_rows` holds them."""

    def __len__(self) -> int:
        return sum(block.rows for block in self.blocks)

    @property
    def blocks(self) -> list[Block]:
        if self._blocks is None:
            self._scan([])
        return self._blocks or []

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        wanted = sorted(set(columns))
        # Reading keys in the first pass saves 12% on "check tall.csv".
        if self._blocks is None and rows is None:
            by_block = self._scan(wanted)
        else:
            by_block = list(self._map_keys(lambda keys: keys, wanted, rows))
        # Each column's cells leave the blocks as they are joined, so that their memory serves the next.
        found = {column: concat_keys([keys.pop() for keys in by_block]) for column in reversed(wanted)}
        return [found[column] for column in columns]

    def map_column[T](self, work: Callable[[pa.ChunkedArray], T], column: int, rows: Array | None) -> Iterator[T]:
        return self._map_keys(lambda keys: work(concat_keys(keys)), [column], rows)

    def _map_keys[T](self, work: Callable[[list[pa.Array]], T], columns: list[int], rows: Array | None) -> Iterator[T]:
        """Call `work` on threads with each block's cells of these columns, for all rows or for ascending `rows`."""

        def work_on_block(block: Block, data: bytes) -> T:
            return work(self._keys(columns, block.local_rows(rows), block, data))

        # Scanning only the sampled rows saves 7% on "make wide.csv".
        blocks = self.blocks if rows is None else trimmed(self.blocks, rows)
        return self.map_blocks(work_on_block, blocks)

    def _scan(self, columns: list[int]) -> list[list[pa.Array]]:
        """Run the first pass and build the index. Return each block's cells of these columns."""
        try:
            scanned = self._first_pass(columns)
        except Malformed as error:
            raise self._malformed(error) from None
        self.is_utf8 = self.is_utf8 and all(chunk.is_utf8 for chunk in scanned)
        if blank_lines := sum(chunk.blank_lines for chunk in scanned):
            self.log.guesses.append(f"Left out {count(blank_lines, 'blank line')}.")
        scanned = [chunk for chunk in scanned if chunk.block.rows]
        next_row = 0
        for chunk in scanned:
            chunk.block.first_row = next_row
            next_row = chunk.block.stop_row
        self._blocks = [chunk.block for chunk in scanned]
        return [[cells[: chunk.block.rows] for cells in chunk.keys] for chunk in scanned]

    def _map_chunks[T](self, scan: Callable[[Chunk], T], chunks: Iterable[Chunk]) -> list[T]:
        return list(in_threads(scan, progress(chunks, "Reading", self.nbytes, lambda chunk: chunk.size)))

    def _malformed(self, error: Malformed) -> FoldError:
        return FoldError(f"In {self.name}, line {self._line_at(error.offset)} {error.problem}")

    def map_blocks[T](self, function: Callable[[Block, bytes], T], blocks: list[Block]) -> Iterator[T]:
        """Call a function on threads with each block and its bytes. Only the calling thread reads the file."""
        loaded = ((block, self.load(block)) for block in blocks)
        return in_threads(lambda pair: function(*pair), loaded)

    def until_retyped(self, batches: Iterator[pa.Table | None], refit: Callable[[], None]) -> Iterator[pa.Table]:
        """Yield the batches. At a None, which means that a value did not fit its type, refit and raise `Retyped`."""
        for batch in batches:
            if batch is None:
                del batches  # This stops its threads.
                refit()
                raise Retyped
            yield batch

    def load(self, block: Block) -> bytes:
        self.file.seek(block.offset)
        data = self.file.read(block.size)
        if block.offset + len(data) == self.nbytes:  # The first pass gave the last record a line end if it had none.
            data += self.line_end[: block.size - len(data)]
        if len(data) != block.size:
            raise FoldError(f"{self.name} changed while it was being read. Run again once it is complete.")
        return data

    def _line_at(self, offset: int) -> int:
        """Return the number of the line that holds a byte. A CRLF counts once, even across two reads."""
        self.file.seek(0)
        line = 1
        previous_byte = b""
        remaining = offset
        while remaining > 0:
            data = self.file.read(min(remaining, BLOCK))
            if not data:
                break
            line += data.count(b"\n") + data.count(b"\r")
            line -= (previous_byte + data).count(b"\r\n")
            remaining -= len(data)
            previous_byte = data[-1:]
        return line

    def where(self, row: int) -> str:
        block = next(block for block in self.blocks if row < block.stop_row)
        start = block.bounds().starts[row - block.first_row]
        return f"line {self._line_at(block.offset + int(start))}"

    def preload_rows(self, room: int) -> None:
        """Start to read the file as one batch on a thread, if it fits in `room` bytes.

        Shuffling one batch needs no buckets. With the overlap, that saves 22% on "make tall.csv".
        """
        is_in_memory = isinstance(self.file, io.BytesIO)
        needed = _BOUNDS_BYTES * len(self) + (0 if is_in_memory else self.nbytes)
        if BLOCK < self.nbytes < _MOST_PRELOADED and needed < room and (is_in_memory or hasattr(os, "preadv")):
            self._preloaded = self.resources.enter_context(in_background(self._read_whole))

    def _read_whole(self) -> pa.Table | None:
        """Return all rows, or None if the file has shrunk. The file's position stays free for the main thread."""
        if isinstance(self.file, io.BytesIO):
            data = np.frombuffer(self.file.getbuffer(), np.uint8)
        else:
            data = np.empty(self.nbytes, np.uint8)
            if os.preadv(self.file.fileno(), [data.data], 0) != self.nbytes:
                return None
        bounds = zip(*(block.bounds(block.offset) for block in self.blocks), strict=True)
        return view_rows(data, RowBounds(*map(np.concatenate, bounds)))

    def raw_rows(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Yield the bytes of each record, or of its chosen columns, as `as_raw_rows` holds them."""
        preloaded, self._preloaded = self._preloaded, None
        if not self.is_whole_record(columns):
            return self.map_blocks(partial(self._select_columns, columns), self.blocks)
        if preloaded and (whole := preloaded()) is not None:
            return iter([whole])
        # A block knows where its records lie. Not scanning again saves 24% on "make tall.csv, --keep-order".
        return self.map_blocks(lambda block, data: view_rows(data, block.bounds()), self.blocks)

    def undecodable(self, part: str) -> FoldError:
        return FoldError(
            f"The {part} of {self.name} is not UTF-8, and has to be read as text.\n"
            f"Name the file's encoding with {flag('encoding')}, such as {flag('encoding', 'cp1252')}."
        )


def is_utf8(value: str | pa.Array) -> bool:
    try:
        if isinstance(value, str):
            value.encode()
        else:
            value.validate(full=True)
    except UnicodeError, pa.ArrowInvalid:
        return False
    return True
