"""Reads a Parquet file, or a directory of parts, as one table."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..arrays import Array, chunked, movable, shrunk, take, texts, to_arrow
from ..messages import FoldError, printable
from . import celltypes, pandas_metadata, row_groups
from .base import Source
from .streams import FileName

BATCH = 4 << 20
# Unbuffered, a reader holds a whole column chunk. But buffered reads can crash before pyarrow 19 (GH-43949).
_BUFFER = 1 << 16 if int(pa.__version__.partition(".")[0]) >= 19 else 0
TEXT, _CODED = (pa.string(), pa.large_string()), pa.dictionary(pa.int32(), pa.string())
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}  # the reader's names to the writer's


@dataclass
class Part:
    source: Path | IO[bytes]
    metadata: pq.FileMetaData
    schema: pa.Schema
    ranges: dict[str, range]  # index columns that the file does not store
    constants: dict[str, pa.Scalar]  # from name=value directories


def parts_of(directory: Path) -> list[Path]:
    """In pandas' order, without the files that Spark and Dask mark as not data."""
    found = []
    for folder, folders, files in os.walk(directory, followlinks=True):
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        found += [Path(folder, name) for name in files if name[0] not in "._"]
    if not found:
        raise FoldError(f"The directory {printable(str(directory))} holds no Parquet files. Name a table.")
    return sorted(found, key=Path.as_posix)


def partition_values(directory: Path, paths: list[Path]) -> list[dict[str, pa.Scalar]]:
    """Each part's name=value directories, typed as CSV cells are, so that 007 stays 007."""
    folders = [[name.partition("=") for name in path.relative_to(directory).parts[:-1]] for path in paths]
    spelled = [{unquote(name): unquote(value) for name, mark, value in parts if mark} for parts in folders]
    typed = {}
    for name in dict.fromkeys(name for values in spelled for name in values):
        cells = texts(values.get(name, "").replace("__HIVE_DEFAULT_PARTITION__", "") for values in spelled)
        typed[name] = celltypes.typed(cells)
    return [{name: values[part] for name, values in typed.items()} for part in range(len(paths))]


@contextmanager
def _reading(source: Path | IO[bytes], name: str, **options: object) -> Iterator[pq.ParquetFile]:
    try:
        file = pq.ParquetFile(source, coerce_int96_timestamp_unit="us", pre_buffer=False, **options)
        with closing(file):
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise FoldError(
            f"{printable(str(source)) if isinstance(source, Path) else name} cannot be read as Parquet: "
            f"{printable(str(error))}\nCheck that it is whole, and that pyarrow reads its types."
        ) from None


class ParquetTable(Source):
    def __init__(
        self, name: str, sources: Sequence[Path | IO[bytes]], constants: Sequence[dict[str, pa.Scalar]] = ()
    ) -> None:
        """Parts of a directory come with `constants`."""
        super().__init__(name)
        self.parts = []
        for source, values in zip(sources, constants or [{}], strict=True):
            with _reading(source, name) as file:
                # A footer's own row count can be wrong.
                rows = sum(file.metadata.row_group(at).num_rows for at in range(file.num_row_groups))
                schema, ranges = pandas_metadata.with_range_columns(file.schema_arrow, rows, alone=not constants)
                self.parts.append(Part(source, file.metadata, schema, ranges, values))
        groups = [p.metadata.row_group(i) for p in self.parts for i in range(p.metadata.num_row_groups)]
        self._rows = sum(group.num_rows for group in groups)
        self._schema = stored = self._merged_schema()
        self.names, self._widths_checked = self._schema.names, set[int]()
        self.index = pandas_metadata.index_columns(self._schema)
        widths = [kind.bit_width for kind in stored.types if pa.types.is_primitive(kind)]
        encoded = sum(group.total_byte_size for group in groups) if len(widths) < len(stored) else 0
        self.nbytes = max(encoded, sum(widths) * self._rows // 8)
        known = {b"ARROW:schema", *(stored.metadata or ())}
        entries = (self.parts[0].metadata.metadata or {}).items()
        self.file_metadata = {key: value for key, value in entries if key not in known}  # what the schema lacks
        chunks = [groups[0].column(i) for i in range(groups[0].num_columns)] if groups else []
        self.codecs = {c.path_in_schema: _CODECS.get(c.compression, c.compression) for c in chunks}

    @classmethod
    def of_part(cls, path: Path, constants: dict[str, pa.Scalar]) -> ParquetTable:
        return cls(printable(str(path)), [path], [constants])

    def _merged_schema(self) -> pa.Schema:
        schema = self.parts[0].schema
        if any(part.schema != schema for part in self.parts):
            try:
                merged = pa.unify_schemas([part.schema for part in self.parts], promote_options="permissive")
            except pa.ArrowException as error:
                raise FoldError(
                    f"The parts of {self.name} disagree: {printable(str(error))}.\nWrite them with one schema."
                ) from None
            retyped = {field.name for field in schema if merged.field(field.name).type != field.type}
            schema = pa.schema([field.with_nullable(True) for field in merged], merged.metadata)
            schema = pandas_metadata.forgetting(
                schema, retyped - {schema.names[at] for at in pandas_metadata.index_columns(schema)}
            )
        for name, value in self.parts[0].constants.items():
            schema = schema if name in schema.names else schema.append(pa.field(name, value.type))
        return schema

    def __len__(self) -> int:
        return self._rows

    def with_index(self, columns: list[int], path: str) -> list[int]:
        return list(dict.fromkeys([*columns, *self.index])) if FileName.of(path).is_parquet else columns

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return pa.schema([self._roomy(column) for column in columns], self._schema.metadata)

    def _roomy(self, column: int) -> pa.Field:
        """The field, with wider dictionary codes if its row groups together have too many values for its own."""
        field = self._schema.field(column)
        if pa.types.is_dictionary(field.type) and field.type.bit_width < 32 and column not in self._widths_checked:
            self._widths_checked.add(column)
            values = pa.chunked_array(
                [chunk.dictionary for chunk in self.read([column])[0].chunks], field.type.value_type
            )
            if len(values.unique()) >= 2 ** (field.type.bit_width - 1):
                self._schema = self._schema.set(column, field.with_type(movable(field.type)))
        return self._schema.field(column)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        wanted, parts = sorted(set(columns)), []
        for start, batch in self._batches(wanted, rows) if wanted else ():
            if rows is not None:
                low, high = np.searchsorted(rows, [start, start + len(batch)])
                if low == high:
                    continue
                batch = take(batch, rows[low:high] - start)
            parts.append(list(map(_compact, batch.columns)))
        if not parts:
            return [pa.chunked_array([], self._schema.field(column).type) for column in columns]
        found = {column: chunked([chunk for part in parts for chunk in part[at]]) for at, column in enumerate(wanted)}
        return [found[column] for column in columns]

    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        return (batch for _, batch in self._batches(columns))

    def _batches(self, columns: Sequence[int], rows: Array | None = None) -> Iterator[tuple[int, pa.Table]]:
        """Batches, each with its first row. Row groups that hold none of `rows` are passed over."""
        schema, start = pa.schema([self._schema.field(column) for column in columns]), 0
        coded = [field.name for field in schema if field.name in self._few_values]
        types = (_CODED if field.name in coded else movable(field.type) for field in schema)
        schema = pa.schema([field.with_type(kind) for field, kind in zip(schema, types, strict=True)], schema.metadata)
        for part in self.parts:
            stored, first = set(part.schema.names) - part.ranges.keys(), start
            names = [name for name in dict.fromkeys(schema.names) if name in stored]
            with _reading(
                part.source, self.name, metadata=part.metadata, read_dictionary=coded or None, buffer_size=_BUFFER
            ) as file:
                size = self._batch_rows(file, names)
                for group in range(part.metadata.num_row_groups):
                    stop = start + part.metadata.row_group(group).num_rows
                    if rows is None or np.ptp(np.searchsorted(rows, [start, stop])):
                        for batch in row_groups.read(file, group, names, size, self.nbytes / max(self._rows, 1)):
                            yield start, self._conformed(batch, part, schema, start - first)
                            start += len(batch)
                            if rows is not None and not np.ptp(np.searchsorted(rows, [start, stop])):
                                break
                    start = stop

    @cached_property
    def _few_values(self) -> set[str]:
        """Text columns that every row group stores with a small dictionary. They are read as such."""
        names = {field.name for field in self._schema if field.type in TEXT and self.names.count(field.name) == 1}
        for part in self.parts if names else []:
            paths = [part.metadata.schema.column(at).path for at in range(part.metadata.num_columns)]
            names &= {name for name in paths if name in names and part.schema.field(name).type in TEXT}
            for group in map(part.metadata.row_group, range(part.metadata.num_row_groups)):
                for chunk in (group.column(at) for at, path in enumerate(paths) if path in names):
                    if not chunk.has_dictionary_page or chunk.data_page_offset - chunk.dictionary_page_offset > 8192:
                        names.discard(chunk.path_in_schema)
        return names

    def _batch_rows(self, file: pq.ParquetFile, names: list[str]) -> int:
        """Rows that make a batch. Dictionary pages hide the real size of text, so some is decoded."""
        row_bytes = max(self.nbytes * len(names) // len(self.names) // max(self._rows, 1), 1)
        wanted = set(names)
        varying = [f.name for f in self._schema if not pa.types.is_primitive(f.type) and f.name in wanted][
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


def _decoded_size(column: pa.Array) -> int:
    return int((column.dictionary_decode() if pa.types.is_dictionary(column.type) else column).nbytes)


def _compact(column: pa.ChunkedArray) -> list[pa.Array]:
    """Keys in a few bytes a row, however long a class's name is."""
    return [shrunk(chunk.dictionary_encode() if chunk.type in TEXT else chunk) for chunk in column.chunks]
