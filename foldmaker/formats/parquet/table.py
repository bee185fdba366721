"""Reads a Parquet file, or a directory of parts, as one table."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.formats.parquet import engine_metadata, row_groups
from foldmaker.formats.parquet.dictionaries import Dictionaries, inspect_dictionaries
from foldmaker.formats.parquet.file import Part
from foldmaker.formats.parquet.schemas import merged_schema
from foldmaker.formats.typed import TypedTable
from foldmaker.options import Reading
from foldmaker.util.arrays import Array, takeable_type
from foldmaker.util.messages import printable
from foldmaker.util.streams import Input

BATCH = 4 << 20  # in bytes
QUICK_TO_DECODE = 32 << 20  # bytes, which take about 20 ms
_MAX_BATCH_ROWS = 1 << 18
_SAMPLE_ROWS = 64
_CODED = pa.dictionary(pa.int32(), pa.string())
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}  # the reader's names to the writer's


def read(source: Input, _: Reading) -> ParquetTable:
    return ParquetTable(source.name, [source.path or source.file])


class ParquetTable(TypedTable):
    def __init__(
        self, name: str, sources: Sequence[Path | IO[bytes]], constants: Sequence[dict[str, pa.Scalar]] = ()
    ) -> None:
        """Read the footers. The parts of a directory come with `constants`, their partition values."""
        self.parts = [
            Part(source, name, values, alone=not constants)
            for source, values in zip(sources, constants or [{}], strict=True)
        ]
        super().__init__(name, merged_schema(self.parts, name))
        self._rows = sum(part.rows for part in self.parts)
        self.is_one_file = not constants
        self._widths_checked: set[int] = set()
        self.nbytes = self._estimated_size()
        footers = engine_metadata.merged([part.metadata.metadata or {} for part in self.parts])
        in_schema = {b"ARROW:schema", *(self.whole_schema.metadata or ())}
        self.file_metadata = {key: value for key, value in footers.items() if key not in in_schema}
        if self.nbytes >= QUICK_TO_DECODE:  # The middle of a row group is reached only by decoding all before it.
            self.seek_points = np.cumsum([0, *(rows for part in self.parts for rows in part.group_rows)])

    @classmethod
    def of_part(cls, path: Path, constants: dict[str, pa.Scalar]) -> ParquetTable:
        return cls(printable(str(path)), [path], [constants])

    def __len__(self) -> int:
        return self._rows

    def _estimated_size(self) -> int:
        """Estimate the table's bytes: exactly for types of fixed width, and else by the size of the pages."""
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

    def codecs(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the codec of each leaf of these columns. Call it only after reading a batch of them.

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
            self.whole_schema = self.whole_schema.set(column, field.with_type(takeable_type(field.type)))

    def read_slabs(self, slabs: list[Sequence[int]]) -> Iterator[pa.Table]:
        """Yield all rows of one set of columns after another. The table must be one file with distinct names."""
        [part] = self.parts
        _, coded = self._read_schema([column for slab in slabs for column in slab])
        with part.open(as_dictionaries=coded) as file:
            for slab in slabs:
                schema, _ = self._read_schema(slab)
                yield part.read_all(file, schema)

    def numbered_batches(self, columns: Sequence[int], rows: Array | None) -> Iterator[tuple[int, pa.Table]]:
        """Yield each batch with the number of its first row. Row groups that hold none of `rows` are skipped."""
        schema, coded = self._read_schema(columns)
        part_start = 0
        for part in self.parts:
            with part.open(as_dictionaries=coded) as file:
                names = part.stored_among(schema.names)
                for start, batch in self._part_batches(part, file, names, part_start, rows):
                    yield start, part.conformed(batch, schema, start - part_start)
            part_start += part.rows

    def _read_schema(self, columns: Sequence[int]) -> tuple[pa.Schema, list[str]]:
        """Return the schema of the batches, and the columns that are read as dictionaries."""
        fields = [self.whole_schema.field(column) for column in columns]
        coded = [field.name for field in fields if field.name in self._dictionaries.small]
        as_read = [
            field.with_type(_CODED if field.name in self._dictionaries.small else takeable_type(field.type))
            for field in fields
        ]
        return pa.schema(as_read), coded

    @cached_property
    def _dictionaries(self) -> Dictionaries:
        # Reading few values as dictionaries saves 20% on "make tall.parquet".
        return inspect_dictionaries(self.parts, self.names)

    def _part_batches(
        self, part: Part, file: pq.ParquetFile, names: list[str], start: int, rows: Array | None
    ) -> Iterator[tuple[int, pa.Table]]:
        """Yield numbered batches of the stored columns of a part that begins at the table's row `start`."""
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
        """Estimate the bytes that a row of these columns takes once it is read."""
        kinds = [self.whole_schema.field(self.names.positions(name)[0]).type for name in names]
        fixed_bytes = sum(kind.bit_width for kind in kinds if pa.types.is_primitive(kind)) // 8
        if all(map(pa.types.is_primitive, kinds)):
            return max(fixed_bytes, 1)
        stored_bytes = self.nbytes * len(names) // len(self.names) // max(self._rows, 1)
        by_dictionaries = sum(self._dictionaries.value_bytes.get(name, 0) for name in names)  # First rows may be blank.
        return max(fixed_bytes + max(self._decoded_row_bytes(file, set(names)), by_dictionaries), stored_bytes, 1)

    def _decoded_row_bytes(self, file: pq.ParquetFile, names: set[str]) -> int:
        """Measure a row of the columns of varying width on a sample, since dictionary pages hide the size of text."""
        fields = (field for field in self.whole_schema if not pa.types.is_primitive(field.type))
        varying = [field.name for field in fields if field.name in names]
        sample = next(file.iter_batches(_SAMPLE_ROWS, columns=varying[: row_groups.SLAB]), None) if varying else None
        if not sample:
            return 0
        decoded = (
            array.dictionary_decode() if pa.types.is_dictionary(array.type) else array for array in sample.columns
        )
        return int(sum(array.nbytes for array in decoded)) * len(varying) // (len(sample) * sample.num_columns)


def _rows_to_decode(start: int, stop: int, rows: Array | None) -> int | None:
    """Count the rows of the row group start..stop-1 up to the last of the ascending `rows`. None means skip it."""
    if rows is None:
        return stop - start
    low, high = np.searchsorted(rows, [start, stop])
    return int(rows[high - 1]) + 1 - start if low < high else None
