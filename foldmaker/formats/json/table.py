"""A file of JSON records as a table. Its columns are the keys that any record has."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from operator import or_

import numpy as np
import pyarrow as pa

from foldmaker.formats.json import records, values
from foldmaker.formats.json.framing import sniff
from foldmaker.formats.json.members import OPEN, Members, Punctuation, first_bytes, values_at_key
from foldmaker.formats.json.template import Template, TemplateMembers
from foldmaker.formats.json.values import InferredType
from foldmaker.formats.text import scan, table
from foldmaker.formats.text.index import Block
from foldmaker.formats.text.key_cells import compact
from foldmaker.formats.text.raw_rows import as_raw_rows
from foldmaker.formats.text.syntax import LINES
from foldmaker.formats.text.table import ScannedChunk, TextTable, is_utf8
from foldmaker.options import Reading
from foldmaker.table.names import other_columns
from foldmaker.util.arrays import Array, take
from foldmaker.util.messages import FoldError, flag, quote, quoted
from foldmaker.util.streams import Input

MAX_KEYS = 250_000
_HEAD = 1 << 16  # bytes whose keys are known from the start
_LISTED_DEPTH = 50  # An inner key that lies deeper is found only by its exact path.

AnyMembers = Members | TemplateMembers


class JsonTable(TextTable):
    """A JSON file. Until the first pass, `names` has only the keys of the first records. Later ones are appended."""

    reading_options = ("encoding",)

    def __init__(self, source: Input, options: Reading) -> None:
        super().__init__(source, options)
        self.framing = sniff(self.file, self.name, is_named_json=source.extension.lower() == ".json")
        self.line_end = self.framing.line_end
        self._are_complete = True  # whether every record has every key
        self.has_lone_surrogate = False  # for as much of the file as has been scanned
        self._inferred: dict[int, InferredType] = {}
        try:
            chunk = next(self._chunks(min(_HEAD, table.BLOCK)))
            found = self._check(chunk)
        except scan.Malformed as error:
            raise self._malformed(error) from None
        self._head = Members(chunk.data, found.punctuation)
        self.names.extend(self._head.keys)
        self._template = None
        self._all_fit_template = False
        if not self.framing.is_array and len(found.bounds.starts):
            self._template = Template.of(chunk.data[found.bounds.starts[0] : found.bounds.ends[0]])

    def _chunks(self, step: int) -> Iterator[scan.Chunk]:
        if self.framing.is_array:
            return records.array_chunks(self.file, self.framing.start, step)
        return scan.chunks(self.file, self.framing.start, LINES, self.line_end, step)

    def _check(self, chunk: scan.Chunk) -> records.CheckedRecords:
        if self.framing.is_array:
            return records.check_array(chunk, is_first=chunk.offset == self.framing.start)
        return records.check_lines(chunk)

    def _first_pass(self, columns: list[int]) -> list[ScannedChunk]:
        unmatched = []

        def scan_chunk(chunk: scan.Chunk) -> tuple[ScannedChunk, list[str], bool]:
            members: AnyMembers
            if self._template and self._template.fits(chunk):
                bounds, blank_lines = records.line_bounds(chunk), 0
                members = TemplateMembers(self._template, chunk.data, bounds)
            else:
                unmatched.append(chunk.offset)
                bounds, punctuation, blank_lines = self._check(chunk)
                members = Members(chunk.data, punctuation)
            if values.has_lone_surrogate(chunk.as_value()):
                self.has_lone_surrogate = True
            keys = self._key_cells(members, columns, slice(None))
            found = ScannedChunk(Block.of(chunk, bounds), keys, blank_lines, is_utf8(chunk.as_value()))
            return found, members.keys, members.are_complete

        results = self._map_chunks(scan_chunk, self._chunks(table.BLOCK))
        self._all_fit_template = not unmatched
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
        return inner_paths(self._head.values(self.names[column]))

    def _members(self, block: Block, data: bytes) -> AnyMembers:
        if self._template and self._all_fit_template:
            return TemplateMembers(self._template, data, block.bounds())
        return _general_members(block, data)

    def _keys(self, columns: list[int], rows: slice | Array, block: Block, data: bytes) -> list[pa.Array]:
        return self._key_cells(self._members(block, data), columns, rows)

    def _key_cells(self, members: AnyMembers, columns: list[int], rows: slice | Array) -> list[pa.Array]:
        cells = []
        for column in columns:
            outer, path = self.inner.get(column, (column, ()))
            raw = _at_path(members, self.names[outer], path)
            raw = raw[rows] if isinstance(rows, slice) else take(raw, rows)
            cells.append(compact(values.as_cells(raw)))
        return cells

    def is_whole_record(self, columns: Sequence[int]) -> bool:
        return set(columns) == set(other_columns(self))

    def _select_columns(self, columns: Sequence[int], block: Block, data: bytes) -> pa.Table:
        keys = [self.names[column] for column in columns]
        return as_raw_rows(_general_members(block, data).records_with(keys, self.framing.comma), block.line_ends)

    def _raw_values(self, columns: Sequence[int], block: Block, data: bytes) -> list[pa.Array]:
        """Return each column's values in a block as raw JSON. Raise if a key or a value is not valid Unicode."""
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
        """Yield the values as text. Numbers stay as they are written, and objects and arrays become JSON text."""
        names = [self.names[column] for column in columns]
        nested = set()

        def flattened(block: Block, data: bytes) -> pa.Table:
            arrays = self._raw_values(columns, block, data)
            for name, array in zip(names, arrays, strict=True):
                if np.isin(first_bytes(array), list(b"{[")).any():
                    nested.add(name)
            return pa.Table.from_arrays([values.as_cells(array) for array in arrays], names)

        yield from self.map_blocks(flattened, self.blocks)
        self._log_absent_keys()
        if nested:
            self.log.guesses.append(f"Wrote the objects and arrays of {quoted(sorted(nested))} as JSON text.")

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        unknown = [column for column in columns if column not in self._inferred]
        if unknown:
            # Scalar types come from the first block and are checked on every other, which saves a pass when they hold.
            self._infer_types(unknown, self.blocks[:1])
            if not all(self._inferred[column].is_scalar for column in unknown):
                self._infer_types(unknown, self.blocks)
        return pa.schema([(self.names[column], self._inferred[column].type or pa.string()) for column in columns])

    def _infer_types(self, columns: Sequence[int], blocks: list[Block]) -> None:
        def infer(block: Block, data: bytes) -> list[InferredType]:
            return [InferredType.of(array) for array in self._raw_values(columns, block, data)]

        found: list[InferredType] = []
        for more in self.map_blocks(infer, blocks):
            found = list(map(or_, found, more, strict=True)) if found else more
        self._inferred.update(zip(columns, found, strict=True))
        self._log_absent_keys()
        untyped = [self.names[column] for column in columns if self._inferred[column].type is None]
        if untyped and len(blocks) == len(self.blocks):
            self.log.notes.append(
                f"No one type that can be stored holds all values of {quoted(untyped)}, so they stay JSON text."
            )

    def _log_absent_keys(self) -> None:
        if not self._are_complete:
            self.log.guesses.append("Wrote a null for each key that a record lacks.")

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        if for_text:
            return self._text_batches(columns)
        convert = partial(self._typed, columns, self.schema(columns))
        return self.until_retyped(
            self.map_blocks(convert, self.blocks), lambda: self._infer_types(columns, self.blocks)
        )

    def _typed(self, columns: Sequence[int], schema: pa.Schema, block: Block, data: bytes) -> pa.Table | None:
        """Return the typed values of a block, or None if some value does not fit its column's type."""
        raw = zip(columns, self._raw_values(columns, block, data), strict=True)
        arrays = [values.typed(array, self._inferred[column]) for column, array in raw]
        return None if any(array is None for array in arrays) else pa.Table.from_arrays(arrays, schema=schema)


def _general_members(block: Block, data: bytes) -> Members:
    return Members(data, Punctuation.of(data, int(block.bounds().ends[-1])))


def _at_path(members: AnyMembers, key: str, path: tuple[str, ...]) -> pa.Array:
    raw = members.values(key)
    for inner_key in path:
        raw = values_at_key(raw, inner_key)
    return raw


def inner_paths(raw: pa.Array) -> list[tuple[str, ...]]:
    """List the paths to the keys within the objects among some raw values."""
    objects = take(raw, np.flatnonzero(first_bytes(raw) == OPEN)).view(pa.binary()).to_pylist()
    parsed = (json.loads(value.decode(errors="replace"), parse_int=float) for value in objects)
    return list(dict.fromkeys(path for value in parsed for path in _paths(value)))


def _paths(value: dict[str, object], outer: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, child in value.items():
        yield (*outer, key)
        if isinstance(child, dict) and len(outer) < _LISTED_DEPTH:
            yield from _paths(child, (*outer, key))
