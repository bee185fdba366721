"""A file of JSON records as a table. Its columns are the keys that any record has."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial
from operator import or_

import numpy as np
import pyarrow as pa

from foldmaker.formats.json import records, values
from foldmaker.formats.json.framing import sniff
from foldmaker.formats.json.members import OPEN, Marks, Members, first_bytes, inner_values
from foldmaker.formats.json.template import RegularMembers, Template
from foldmaker.formats.json.values import Shape
from foldmaker.formats.text import scan, table
from foldmaker.formats.text.index import Block
from foldmaker.formats.text.key_cells import compact
from foldmaker.formats.text.lines import as_lines
from foldmaker.formats.text.syntax import LINES
from foldmaker.formats.text.table import TextTable, Visit, is_utf8
from foldmaker.options import Reading
from foldmaker.table.names import other_columns
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import FoldError, flag, quote, quoted
from foldmaker.util.streams import Input

MAX_KEYS = 250_000
_HEAD = 1 << 16  # bytes whose keys are known from the start
_LISTED_DEPTH = 50  # An inner key that lies deeper is found only by its exact path.

AnyMembers = Members | RegularMembers


class JsonTable(TextTable):
    """Until the first pass, `names` has only the keys of the first records. Later keys are added after them."""

    reading_options = ("encoding",)

    def __init__(self, source: Input, options: Reading) -> None:
        super().__init__(source, options)
        self.framing = sniff(self.file, self.name, is_named_json=source.extension.lower() == ".json")
        self.line_end = self.framing.line_end
        self._are_complete = True  # whether every record has every key
        self.has_lone_surrogate = False  # for as much of the file as has been scanned
        self._shapes: dict[int, Shape] = {}
        try:
            chunk = next(self._chunks(min(_HEAD, table.BLOCK)))
            found = self._found(chunk)
        except scan.Malformed as error:
            raise self._malformed(error) from None
        self._head = Members(chunk.data, found.marks)
        self.names.extend(self._head.keys)
        self._template = None
        self._is_regular = False  # whether all records are known to fit it
        if not self.framing.is_array and len(found.spans.starts):
            self._template = Template.of(chunk.data[found.spans.starts[0] : found.spans.ends[0]])

    def _chunks(self, step: int) -> Iterator[scan.Chunk]:
        if self.framing.is_array:
            return records.array_chunks(self.file, self.framing.start, step)
        return scan.chunks(self.file, self.framing.start, LINES, self.line_end, step)

    def _found(self, chunk: scan.Chunk) -> records.Found:
        if self.framing.is_array:
            return records.in_array(chunk, is_first=chunk.offset == self.framing.start)
        return records.in_lines(chunk)

    def _first_pass(self, columns: list[int]) -> list[Visit]:
        irregular = []

        def visit(chunk: scan.Chunk) -> tuple[Visit, list[str], bool]:
            members: AnyMembers
            if self._template and self._template.fits(chunk):
                spans, blank_lines = records.lines_of(chunk), 0
                members = RegularMembers(self._template, chunk.data, spans)
            else:
                irregular.append(chunk.offset)
                spans, marks, blank_lines = self._found(chunk)
                members = Members(chunk.data, marks)
            if values.has_lone_surrogate(chunk.as_value()):
                self.has_lone_surrogate = True
            keys = self._key_cells(members, columns, slice(None))
            found = Visit(Block.of(chunk, spans), keys, blank_lines, is_utf8(chunk.as_value()))
            return found, members.keys, members.are_complete

        results = self._visit_all(visit, self._chunks(table.BLOCK))
        self._is_regular = not irregular
        for _, keys, _ in results:
            self.names.extend(
                [key for key in keys if not self.names.positions(key) or self.names.positions(key)[0] in self.inner]
            )
            if len(self.names) > MAX_KEYS:
                raise FoldError(f"The records of {self.name} have more than {MAX_KEYS:,} keys between them, the limit.")
        width = len(other_columns(self))
        self._are_complete = all(
            are_complete and len(keys) == width for found, keys, are_complete in results if found.block.rows
        )
        return [found for found, _, _ in results]

    def complete_names(self) -> None:
        len(self)

    def inner_keys(self, column: int, wanted: str = "") -> list[tuple[str, ...]]:
        if wanted:
            path = tuple(wanted.split("."))

            def has_it(block: Block, data: bytes) -> bool:
                found = _at_path(self._members(block, data), self.names[column], path)
                return bool(found.null_count < len(found))

            return [path] if any(self.map_blocks(has_it, self.blocks)) else []
        spelled = self._head.values(self.names[column])
        objects = take(spelled, np.flatnonzero(first_bytes(spelled) == OPEN)).view(pa.binary()).to_pylist()
        parsed = (json.loads(value.decode(errors="replace"), parse_int=float) for value in objects)
        return list(dict.fromkeys(path for value in parsed for path in _paths(value)))

    def _members(self, block: Block, data: bytes) -> AnyMembers:
        if self._template and self._is_regular:
            return RegularMembers(self._template, data, block.spans())
        return _general_members(block, data)

    def _keys(self, columns: list[int], rows: slice | Array, block: Block, data: bytes) -> list[pa.Array]:
        return self._key_cells(self._members(block, data), columns, rows)

    def _key_cells(self, members: AnyMembers, columns: list[int], rows: slice | Array) -> list[pa.Array]:
        cells = []
        for column in columns:
            outer, path = self.inner.get(column, (column, ()))
            spelled = _at_path(members, self.names[outer], path)
            spelled = spelled[rows] if isinstance(rows, slice) else take(spelled, rows)
            cells.append(compact(values.as_cells(spelled)))
        return cells

    def is_whole_record(self, columns: Sequence[int]) -> bool:
        return set(columns) == set(other_columns(self))

    def _cut_lines(self, columns: Sequence[int], block: Block, data: bytes) -> pa.Table:
        keys = [self.names[column] for column in columns]
        return as_lines(_general_members(block, data).records_with(keys, self.framing.comma), block.line_ends)

    def _spelled(self, columns: Sequence[int], block: Block, data: bytes) -> list[pa.Array]:
        members = self._members(block, data)
        arrays = [members.values(self.names[column]) for column in columns]
        for column, array in zip(columns, arrays, strict=True):
            if not self.is_utf8 and not (is_utf8(array) and is_utf8(self.names[column])):
                raise self.undecodable(f"key {quote(self.names[column])}")
            if not is_utf8(self.names[column]):
                raise FoldError(
                    f"The key {quote(self.names[column])} of {self.name} has half of a character, which only JSON can "
                    f"hold.\nRename the key, write JSON, or choose other columns with {flag('only')}."
                )
            if self.has_lone_surrogate and values.has_lone_surrogate(array):
                self.log.notes.append(
                    f"{quote(self.names[column])} has half of a character, such as \\ud83d, which stays an escape."
                )
        return arrays

    def _text_batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Numbers keep their spelling, and objects and arrays become their JSON text."""
        names = [self.names[column] for column in columns]
        nested = set()

        def flattened(block: Block, data: bytes) -> pa.Table:
            arrays = self._spelled(columns, block, data)
            for name, array in zip(names, arrays, strict=True):
                if np.isin(first_bytes(array), list(b"{[")).any():
                    nested.add(name)
            return pa.Table.from_arrays([values.as_cells(array) for array in arrays], names)

        yield from self.map_blocks(flattened, self.blocks)
        self._tell_of_absent_keys()
        if nested:
            self.log.guesses.append(f"Wrote the objects and arrays of {quoted(sorted(nested))} as JSON text.")

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        unknown = [column for column in columns if column not in self._shapes]
        if unknown:
            # Plain types are taken from the first block and checked on every other, which saves a pass when they hold.
            self._find_shapes(unknown, self.blocks[:1])
            if not all(self._shapes[column].is_plain for column in unknown):
                self._find_shapes(unknown, self.blocks)
        return pa.schema([(self.names[column], self._shapes[column].type or pa.string()) for column in columns])

    def _find_shapes(self, columns: Sequence[int], blocks: list[Block]) -> None:
        def shapes(block: Block, data: bytes) -> list[Shape]:
            return [Shape.of(array) for array in self._spelled(columns, block, data)]

        found: list[Shape] = []
        for more in self.map_blocks(shapes, blocks):
            found = list(map(or_, found, more)) if found else more
        self._shapes.update(zip(columns, found, strict=True))
        self._tell_of_absent_keys()
        untyped = [self.names[column] for column in columns if self._shapes[column].type is None]
        if untyped and len(blocks) == len(self.blocks):
            self.log.notes.append(
                f"No one type that can be stored holds all values of {quoted(untyped)}, so they stay JSON text."
            )

    def _tell_of_absent_keys(self) -> None:
        if not self._are_complete:
            self.log.guesses.append("Wrote a null for each key that a record lacks.")

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        if for_text:
            return self._text_batches(columns)
        convert = partial(self._typed, columns, self.schema(columns))
        return self.until_misfit(self.map_blocks(convert, self.blocks), lambda: self._find_shapes(columns, self.blocks))

    def _typed(self, columns: Sequence[int], schema: pa.Schema, block: Block, data: bytes) -> pa.Table | None:
        """None if some value does not fit its column's shape."""
        spelled = zip(columns, self._spelled(columns, block, data), strict=True)
        arrays = [values.typed(array, self._shapes[column]) for column, array in spelled]
        return None if any(array is None for array in arrays) else pa.Table.from_arrays(arrays, schema=schema)


def _general_members(block: Block, data: bytes) -> Members:
    return Members(data, Marks.of(data, int(block.spans().ends[-1])))


def _at_path(members: AnyMembers, key: str, path: tuple[str, ...]) -> pa.Array:
    spelled = members.values(key)
    for inner in path:
        spelled = inner_values(spelled, inner)
    return spelled


def _paths(value: dict[str, object], outer: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, inner in value.items():
        yield (*outer, key)
        if isinstance(inner, dict) and len(outer) < _LISTED_DEPTH:
            yield from _paths(inner, (*outer, key))
