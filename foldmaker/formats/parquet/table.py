"""Reads a Parquet file, or a directory of parts, as one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldmaker.arrays import Array, movable, ranks, to_arrow
from foldmaker.formats import pandas_metadata
from foldmaker.formats.parquet import engine_metadata, row_groups
from foldmaker.formats.streams import Input
from foldmaker.formats.table import SAMPLE_RUNS
from foldmaker.formats.typed import TEXT, TypedTable
from foldmaker.messages import FoldError, printable
from foldmaker.options import Reading
from foldmaker.work import is_out_of_memory

BATCH = 4 << 20
QUICK_TO_DECODE = 32 << 20  # bytes, which take about 20 ms
SMALL_DICTIONARY = 8192  # bytes; each batch carries a copy
# Unbuffered, a reader holds a whole column chunk. But buffered reads can crash before pyarrow 19 (GH-43949).
_BUFFER = 1 << 16 if int(pa.__version__.partition(".")[0]) >= 19 else 0
_CODED = pa.dictionary(pa.int32(), pa.string())
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}  # the reader's names to the writer's


@dataclass
class Part:
    source: Path | IO[bytes]
    metadata: pq.FileMetaData
    rows: int
    schema: pa.Schema
    ranges: dict[str, range]  # index columns that the file does not store
    constants: dict[str, pa.Scalar]  # from name=value directories


@contextmanager
def _reading(source: Path | IO[bytes], name: str, **options: object) -> Iterator[pq.ParquetFile]:
    try:
        file = pq.ParquetFile(source, coerce_int96_timestamp_unit="us", pre_buffer=False, **options)
        with closing(file):
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        if getattr(error, "errno", None):
            raise
        raise FoldError(
            f"{printable(str(source)) if isinstance(source, Path) else name} cannot be read as Parquet: "
            f"{printable(str(error))}\nCheck that it is whole, and that pyarrow reads its types."
        ) from None


def read(source: Input, _: Reading) -> ParquetTable:
    return ParquetTable(source.name, [source.path or source.file])


class ParquetTable(TypedTable):
    def __init__(
        self, name: str, sources: Sequence[Path | IO[bytes]], constants: Sequence[dict[str, pa.Scalar]] = ()
    ) -> None:
        """Parts of a directory come with `constants`."""
        self.parts = []
        for source, values in zip(sources, constants or [{}], strict=True):
            with _reading(source, name) as file:
                # A footer's own row count can be wrong.
                rows = sum(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
                schema, ranges = pandas_metadata.with_range_columns(file.schema_arrow, rows, alone=not constants)
                self.parts.append(Part(source, file.metadata, rows, schema, ranges, values))
        groups = [p.metadata.row_group(i) for p in self.parts for i in range(p.metadata.num_row_groups)]
        self._rows = sum(group.num_rows for group in groups)
        stored = self._merged_schema(name)
        super().__init__(name, stored)
        self._widths_checked: set[int] = set()
        widths = [kind.bit_width for kind in stored.types if pa.types.is_primitive(kind)]
        encoded = sum(group.total_byte_size for group in groups) if len(widths) < len(stored) else 0
        self.nbytes = max(encoded, sum(widths) * self._rows // 8)
        footers = engine_metadata.merged([part.metadata.metadata or {} for part in self.parts])
        known = {b"ARROW:schema", *(stored.metadata or ())}
        self.file_metadata = {key: value for key, value in footers.items() if key not in known}  # what the schema lacks

    def codecs(self, names: Sequence[str]) -> dict[str, list[str]]:
        """For each of these columns, the codec of each of its leaves. Call it only after reading a batch of them.

        Where pyarrow's reader raises an error for a damaged column chunk, its metadata classes abort the process.
        """
        metadata = next(part.metadata for part in self.parts if part.rows)
        group = next(group for group in map(metadata.row_group, range(metadata.num_row_groups)) if group.num_rows)
        wanted, found = set(names), dict[str, list[str]]()
        for leaf, name in enumerate(leaf_owners(metadata)):
            if name in wanted:
                codec = group.column(leaf).compression
                found.setdefault(name, []).append(_CODECS.get(codec, codec))
        return found

    @classmethod
    def of_part(cls, path: Path, constants: dict[str, pa.Scalar]) -> ParquetTable:
        return cls(printable(str(path)), [path], [constants])

    def _merged_schema(self, table_name: str) -> pa.Schema:
        schema = self.parts[0].schema
        if any(part.schema != schema for part in self.parts):
            try:
                merged = pa.unify_schemas([part.schema for part in self.parts], promote_options="permissive")
            except pa.ArrowException as error:
                raise FoldError(
                    f"The parts of {table_name} disagree: {printable(str(error))}.\nWrite them with one schema."
                ) from None
            retyped = {field.name for field in schema if merged.field(field.name).type != field.type}
            schema = pa.schema([field.with_nullable(True) for field in merged], merged.metadata)
            schema = pandas_metadata.forgetting(
                schema, retyped - {schema.names[at] for at in pandas_metadata.index_columns(schema)}
            )
        for name, value in self.parts[0].constants.items():
            schema = schema if name in schema.names else schema.append(pa.field(name, value.type))
        if len(self.parts) > 1 and schema.metadata:
            others = [part.schema.metadata or {} for part in self.parts]
            schema = schema.with_metadata(engine_metadata.merged([schema.metadata, *others]))
        return schema

    def __len__(self) -> int:
        return self._rows

    def _quick_starts(self, starts: Array) -> Array:
        """Reaching the middle of a row group means decoding all that comes before it."""
        if self.nbytes < QUICK_TO_DECODE:
            return starts
        sizes = [
            part.metadata.row_group(at).num_rows for part in self.parts for at in range(part.metadata.num_row_groups)
        ]
        firsts = np.cumsum([0, *sizes])
        return ranks(firsts[np.searchsorted(firsts, starts, "right") - 1])[1]

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return pa.schema([self._roomy(column) for column in columns], self.whole_schema.metadata)

    def _roomy(self, column: int) -> pa.Field:
        """The field, with wider dictionary codes if its row groups together have too many values for its own."""
        field = self.whole_schema.field(column)
        if pa.types.is_dictionary(field.type) and field.type.bit_width < 32 and column not in self._widths_checked:
            self._widths_checked.add(column)
            values = pa.chunked_array(
                [chunk.dictionary for chunk in self.read([column])[0].chunks], field.type.value_type
            )
            if len(values.unique()) >= 2 ** (field.type.bit_width - 1):
                self.whole_schema = self.whole_schema.set(column, field.with_type(movable(field.type)))
        return self.whole_schema.field(column)

    def numbered_batches(self, columns: Sequence[int], rows: Array | None) -> Iterator[tuple[int, pa.Table]]:
        """Batches, each with its first row. Row groups that hold none of `rows` are passed over."""
        schema, start = pa.schema([self.whole_schema.field(column) for column in columns]), 0
        coded = [field.name for field in schema if field.name in self._few_values]
        types = (_CODED if field.name in coded else movable(field.type) for field in schema)
        schema = pa.schema([field.with_type(kind) for field, kind in zip(schema, types, strict=True)], schema.metadata)
        for part in self.parts:
            stored, first = set(part.schema.names) - part.ranges.keys(), start
            names = [name for name in dict.fromkeys(schema.names) if name in stored]
            with _reading(
                part.source, self.name, metadata=part.metadata, read_dictionary=coded or None, buffer_size=_BUFFER
            ) as file:
                size = self._batch_rows(file, names) if rows is None else self._sample_batch_rows(len(rows))
                row_bytes = self.nbytes / max(self._rows, 1)
                for group in range(part.metadata.num_row_groups):
                    stop = start + part.metadata.row_group(group).num_rows
                    if rows is None or np.ptp(np.searchsorted(rows, [start, stop])):
                        needed = stop - start if rows is None else rows[np.searchsorted(rows, stop) - 1] + 1 - start
                        for batch in row_groups.read(file, group, names, size, int(needed), row_bytes):
                            yield start, self._conformed(batch, part, schema, start - first)
                            start += len(batch)
                        if rows is None and start != stop:
                            raise pa.ArrowInvalid(f"row group {group} does not have the rows that the footer states.")
                    start = stop

    @cached_property
    def _few_values(self) -> set[str]:
        """Text columns that start with a small dictionary. Reading them as such saves decoding each row's text."""
        first = self.parts[0]
        names = [field.name for field in first.schema if field.type in TEXT and len(self.exactly(field.name)) == 1]
        found = set()
        for start in range(0, len(names), row_groups.SLAB):
            slab = names[start : start + row_groups.SLAB]
            with _reading(
                first.source, self.name, metadata=first.metadata, read_dictionary=slab, buffer_size=_BUFFER
            ) as file:
                for probe in islice(file.iter_batches(256, columns=slab), 1):
                    found |= {name for name in slab if _has_small_dictionary(probe[name])}
        for part in self.parts:
            found -= {field.name for field in part.schema if field.type not in TEXT}
        return {name for name in found if all(part.schema.get_field_index(name) >= 0 for part in self.parts)}

    def _sample_batch_rows(self, wanted: int) -> int:
        """Batches of few rows, so that little is decoded beyond the last row that is wanted."""
        return max(min(wanted // SAMPLE_RUNS, self.rows_in(BATCH), 1 << 16), min(wanted, 256), 1)

    def _batch_rows(self, file: pq.ParquetFile, names: list[str]) -> int:
        """Rows that make a batch. Dictionary pages hide the real size of text, so some is decoded."""
        row_bytes = max(self.nbytes * len(names) // len(self.names) // max(self._rows, 1), 1)
        wanted = set(names)
        varying = [f.name for f in self.whole_schema if not pa.types.is_primitive(f.type) and f.name in wanted][
            : row_groups.SLAB
        ]
        if varying and (probe := next(file.iter_batches(256, columns=varying), None)):
            row_bytes += sum(_decoded_size(column) for column in probe.columns) // len(probe)
        return min(max(BATCH * min(1 + len(names) // 500, 4) // row_bytes, 1), 1 << 18)

    def _conformed(self, batch: pa.Table, part: Part, schema: pa.Schema, start: int) -> pa.Table:
        """A part's batch in the table's schema, with the columns that it does not store."""
        if batch.schema == schema:
            return batch
        stored: dict[str, list[pa.ChunkedArray]] = {}
        for name, array in zip(batch.schema.names, batch.columns, strict=True):
            stored.setdefault(name, []).append(array)
        arrays = []
        for field in schema:
            if field.name in stored:
                arrays.append(stored[field.name].pop(0).cast(field.type))
            elif field.name in part.constants:
                arrays.append(pa.repeat(part.constants[field.name], len(batch)))
            elif field.name in part.ranges:
                labels = part.ranges[field.name][start : start + len(batch)]
                arrays.append(to_arrow(np.arange(labels.start, labels.stop, labels.step, dtype=np.int64)))
            else:
                arrays.append(pa.nulls(len(batch), field.type))
        return pa.Table.from_arrays(arrays, schema=schema)


def _has_small_dictionary(column: pa.Array) -> bool:
    """The reader builds a dictionary even for plain text. A stored one shows by repeats, or by values to spare."""
    if not pa.types.is_dictionary(column.type) or column.dictionary.nbytes > SMALL_DICTIONARY:
        return False
    used = len(column.indices.unique())
    return 2 * used <= len(column) or used < len(column.dictionary)


def leaf_owners(metadata: pq.FileMetaData) -> list[str]:
    """For each leaf, which is what Parquet stores, the name of the column that it belongs to."""
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(b""), metadata=metadata)
    return [path[0] for path in reader.column_paths]


def _decoded_size(column: pa.Array) -> int:
    return int((column.dictionary_decode() if pa.types.is_dictionary(column.type) else column).nbytes)
