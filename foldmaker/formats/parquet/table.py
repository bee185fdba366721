"""Reads a Parquet file, or a directory of parts, as one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats.parquet import engine_metadata, row_groups
from foldmaker.formats.parquet.dictionaries import Dictionaries, look_at_dictionaries
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.parquet.schemas import merged_schema
from foldmaker.formats.typed import TypedTable
from foldmaker.options import Reading
from foldmaker.util.arrays import Array, movable
from foldmaker.util.messages import printable
from foldmaker.util.streams import Input

BATCH = 4 << 20  # in bytes
QUICK_TO_DECODE = 32 << 20  # bytes, which take about 20 ms
_MAX_BATCH_ROWS = 1 << 18
_CODED = pa.dictionary(pa.int32(), pa.string())
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}  # the reader's names to the writer's


def read(source: Input, _: Reading) -> ParquetTable:
    return ParquetTable(source.name, [source.path or source.file])


class ParquetTable(TypedTable):
    def __init__(
        self, name: str, sources: Sequence[Path | IO[bytes]], constants: Sequence[dict[str, pa.Scalar]] = ()
    ) -> None:
        """Parts of a directory come with `constants`."""
        self.parts = [
            Part.of(source, name, values, alone=not constants)
            for source, values in zip(sources, constants or [{}], strict=True)
        ]
        super().__init__(name, merged_schema(self.parts, name))
        self._rows = sum(part.rows for part in self.parts)
        self.is_one_file = not constants
        self._widths_checked: set[int] = set()
        self.nbytes = self._estimated_size()
        self.file_metadata = self._metadata_beyond_schema()
        if self.nbytes >= QUICK_TO_DECODE:  # The middle of a row group is reached only by decoding all before it.
            self.seek_points = np.cumsum([0, *(rows for part in self.parts for rows in part.group_rows)])

    @classmethod
    def of_part(cls, path: Path, constants: dict[str, pa.Scalar]) -> ParquetTable:
        return cls(printable(str(path)), [path], [constants])

    def __len__(self) -> int:
        return self._rows

    def _estimated_size(self) -> int:
        """Values of fixed width can be counted. For any others, the size of the pages has to do."""
        types = self.whole_schema.types
        bit_widths = [kind.bit_width for kind in types if pa.types.is_primitive(kind)]
        fixed = sum(bit_widths) * self._rows // 8
        if len(bit_widths) == len(types):
            return int(fixed)
        return int(max(fixed, sum(part.encoded_size() for part in self.parts)))

    def estimate_bytes(self, columns: Sequence[int]) -> int:
        dictionaries = self._dictionaries
        names = {self.names[column] for column in columns} - dictionaries.small
        repeated = sum(dictionaries.value_bytes.get(name, 0) for name in names) * self._rows
        return max(super().estimate_bytes(columns), repeated)

    def _metadata_beyond_schema(self) -> dict[bytes, bytes]:
        footers = engine_metadata.merged([part.metadata.metadata or {} for part in self.parts])
        in_schema = {b"ARROW:schema", *(self.whole_schema.metadata or ())}
        return {key: value for key, value in footers.items() if key not in in_schema}

    def codecs(self, names: Sequence[str]) -> dict[str, list[str]]:
        """For each of these columns, the codec of each of its leaves. Call it only after reading a batch of them.

        Where pyarrow's reader raises an error for a damaged column chunk, its metadata classes abort the process.
        """
        part = next(part for part in self.parts if part.rows)
        first_filled = next(group for group, rows in enumerate(part.group_rows) if rows)
        group = part.metadata.row_group(first_filled)
        wanted = set(names)
        found: dict[str, list[str]] = {}
        for leaf, name in enumerate(part.leaf_owners):
            if name in wanted:
                codec = group.column(leaf).compression
                found.setdefault(name, []).append(_CODECS.get(codec, codec))
        return found

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        for column in columns:
            self._widen_codes(column)
        return super().schema(columns)

    def _widen_codes(self, column: int) -> None:
        """Give a dictionary column wider codes if its row groups together have too many values for its own."""
        field = self.whole_schema.field(column)
        has_narrow_codes = pa.types.is_dictionary(field.type) and field.type.bit_width < 32
        if not has_narrow_codes or column in self._widths_checked:
            return
        self._widths_checked.add(column)
        [stored] = self.read([column])
        values = pa.chunked_array([chunk.dictionary for chunk in stored.chunks], field.type.value_type)
        if len(values.unique()) >= 2 ** (field.type.bit_width - 1):
            self.whole_schema = self.whole_schema.set(column, field.with_type(movable(field.type)))

    def read_whole(self, slabs: list[Sequence[int]]) -> Iterator[pa.Table]:
        """Yield all rows of one set of columns after another. The table must be one file with distinct names."""
        [part] = self.parts
        _, coded = self._reading_of([column for slab in slabs for column in slab])
        with part.open(as_dictionaries=coded) as file:
            for slab in slabs:
                schema, _ = self._reading_of(slab)
                yield part.read_whole(file, schema)

    def numbered_batches(self, columns: Sequence[int], rows: Array | None) -> Iterator[tuple[int, pa.Table]]:
        """Batches, each with its first row. Row groups that hold none of `rows` are passed over."""
        schema, coded = self._reading_of(columns)
        part_start = 0
        for part in self.parts:
            with part.open(as_dictionaries=coded) as file:
                names = part.stored_among(schema.names)
                for start, batch in self._part_batches(part, file, names, part_start, rows):
                    yield start, part.conformed(batch, schema, start - part_start)
            part_start += part.rows

    def _reading_of(self, columns: Sequence[int]) -> tuple[pa.Schema, list[str]]:
        """The schema of the batches, and the columns that are read as dictionaries."""
        fields = [self.whole_schema.field(column) for column in columns]
        coded = [field.name for field in fields if field.name in self._dictionaries.small]
        return pa.schema([self._as_read(field) for field in fields]), coded

    @cached_property
    def _dictionaries(self) -> Dictionaries:
        # Reading few values as dictionaries saves 20% on "make tall.parquet".
        return look_at_dictionaries(self.parts, self.names)

    def _as_read(self, field: pa.Field) -> pa.Field:
        if field.name in self._dictionaries.small:
            return field.with_type(_CODED)
        return field.with_type(movable(field.type))

    def _part_batches(
        self, part: Part, file: pq.ParquetFile, names: list[str], start: int, rows: Array | None
    ) -> Iterator[tuple[int, pa.Table]]:
        """The stored columns of a part that begins at the table's row `start`, as `numbered_batches` gives them."""
        batch_rows = min(max(BATCH // self._row_bytes(file, names), 1), _MAX_BATCH_ROWS)
        row_bytes = self.nbytes / max(self._rows, 1)
        for group, group_rows in enumerate(part.group_rows):
            stop = start + group_rows
            needed = _rows_to_decode(start, stop, rows)
            if needed is not None:
                for batch in row_groups.read(file, group, names, min(batch_rows, max(needed, 1)), needed, row_bytes):
                    yield start, batch
                    start += len(batch)
            if rows is None and start != stop:
                raise pa.ArrowInvalid(f"row group {group} does not have the rows that the footer states.")
            start = stop

    def _row_bytes(self, file: pq.ParquetFile, names: list[str]) -> int:
        """About what a row of these columns takes once it is read."""
        kinds = [self.whole_schema.field(self.names.positions(name)[0]).type for name in names]
        fixed_bytes = sum(kind.bit_width for kind in kinds if pa.types.is_primitive(kind)) // 8
        if all(map(pa.types.is_primitive, kinds)):
            return max(fixed_bytes, 1)
        stored_bytes = self.nbytes * len(names) // len(self.names) // max(self._rows, 1)
        by_dictionaries = sum(self._dictionaries.value_bytes.get(name, 0) for name in names)  # First rows may be blank.
        return max(fixed_bytes + max(self._decoded_row_bytes(file, set(names)), by_dictionaries), stored_bytes, 1)

    def _decoded_row_bytes(self, file: pq.ParquetFile, names: set[str]) -> int:
        """Dictionary pages hide the real size of text, so some rows of the columns of varying width are decoded."""
        fields = (field for field in self.whole_schema if not pa.types.is_primitive(field.type))
        varying = [field.name for field in fields if field.name in names]
        if not varying:
            return 0
        probe = row_groups.first_rows(file, varying[: row_groups.SLAB])
        if not probe:
            return 0
        return sum(map(_decoded_size, probe.columns)) * len(varying) // (len(probe) * probe.num_columns)


def _rows_to_decode(start: int, stop: int, rows: Array | None) -> int | None:
    """How far into the row group start..stop-1 the last of the ascending `rows` lies, or None if it holds none."""
    if rows is None:
        return stop - start
    low, high = np.searchsorted(rows, [start, stop])
    if low == high:
        return None
    return int(rows[high - 1]) + 1 - start


def _decoded_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return int(column.nbytes)
