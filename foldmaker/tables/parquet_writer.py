"""Writes Parquet, keeping a Parquet input's types, metadata and codec."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..folds import FoldColumn
from . import pandas_metadata
from .base import Source
from .parquet import ParquetTable
from .shuffle import MAX_BUCKET, numbered


class ParquetWriter:
    least = MAX_BUCKET  # each batch becomes a row group

    def __init__(self, table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        self.table, self.columns, self.folds = table, columns, folds

    def _schema(self, rows: int) -> pa.Schema:
        added = [pa.field(column.name, column.cells(slice(0)).type) for column in self.folds]
        return pandas_metadata.extended(self.table.schema(self.columns), added, rows)

    def batches(self) -> Iterator[pa.Table]:
        """Rows with their folds, in input order."""
        schema = self._schema(len(self.table))
        for rows, batch in numbered(self.table.batches(self.columns)):
            yield pa.Table.from_arrays([*batch.columns, *(column.cells(rows) for column in self.folds)], schema=schema)

    def _compression(self) -> str | dict[str, str]:
        codecs = self.table.codecs if isinstance(self.table, ParquetTable) else {}
        first = next(iter(codecs.values()), "SNAPPY")
        return first if len(set(codecs.values())) < 2 else {column.name: first for column in self.folds} | codecs

    @contextmanager
    def open(self, file: Any, rows: int) -> Iterator[Callable[[pa.Table], None]]:
        schema, writer = self._schema(rows), None

        def write(batch: pa.Table) -> None:
            nonlocal writer
            if writer is None:
                repeating = [name for name, column in zip(schema.names, batch, strict=True) if _repeats(column)]
                options = {"compression": self._compression(), "use_dictionary": repeating}
                writer = stack.enter_context(pq.ParquetWriter(file, schema, **options))
            writer.write_table(batch, row_group_size=max(len(batch), 1))

        with ExitStack() as stack:
            yield write
            if writer is None:
                write(pa.Table.from_batches([], schema))


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary would pay. Building one for distinct values is most of the cost of writing them."""
    if pa.types.is_dictionary(column.type):
        return True
    sample = column[: min(4096, max(len(column) // 8, 64))]
    try:
        return 2 * len(pc.unique(sample)) < len(sample)
    except pa.ArrowNotImplementedError:
        return False
