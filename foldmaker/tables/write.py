"""Writes chosen rows and columns of any table to a file of any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from ..arrays import Array, take
from ..folds import FoldColumn
from ..messages import FoldError, printable, quote
from ..work import in_threads, progress
from .base import Retyped, Source
from .csv_writer import CsvWriter
from .outputs import Outputs, is_stream
from .shuffle import coalesce, numbered, reorder
from .streams import PARQUET, TEXT, FileName, packed

if TYPE_CHECKING:
    from .parquet_writer import ParquetWriter

T = TypeVar("T")


def declare_table(outputs: Outputs, path: str, like: str = "") -> None:
    """Check an output's name. Besides the usual extensions it may have that of the input `like`."""
    name = FileName.of(path)
    known = (*TEXT, *PARQUET, FileName.of(like).format.lower() if like else ".csv")
    outputs.declare(path)
    if name.format.lower() not in known and not is_stream(path) and (name.format or not name.packing):
        raise FoldError(
            f"The extension {quote(name.format)} of {printable(path)} is not a format that can be written.\n"
            "End the name with .csv, .tsv or .parquet, optionally followed by .gz, .bz2, .xz, .zst or .zip."
        )


def until_typed(work: Callable[[], T]) -> T:
    """Run work that reads typed batches, again if a CSV column turns out to need another type."""
    while True:
        try:
            return work()
        except Retyped:
            continue


def _writer(table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> CsvWriter | ParquetWriter:
    if not FileName.of(path).is_parquet:
        return CsvWriter(table, columns, folds, path)
    from .parquet_writer import ParquetWriter

    return ParquetWriter(table, columns, folds, path)


@contextmanager
def _opened(
    writer: CsvWriter | ParquetWriter, outputs: Outputs, path: str, rows: int
) -> Iterator[Callable[[pa.Table], None]]:
    with outputs.open(path) as file, packed(file, path) as stream, writer.open(stream, rows) as write:
        yield write


def write_ordered(
    table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], order: Array, outputs: Outputs, path: str
) -> None:
    """Write the rows `order`, in that order."""
    writer, folder = (_writer(table, columns, folds, path), None if is_stream(path) else Path(path).resolve().parent)
    nbytes = table.nbytes * len(columns) // len(table.names)

    def work() -> None:
        with _opened(writer, outputs, path, len(order)) as write, ExitStack() as stack:
            batches = reorder(writer.batches(), order, len(table), nbytes, writer.least, folder)
            stack.callback(batches.close)  # removes any spill now, even when the write fails
            for batch in progress(batches, "Writing", len(order), len):
                write(batch)

    until_typed(work)


def write_masked(
    table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], masks: dict[str, Array], outputs: Outputs
) -> None:
    """Write each path's rows in input order, in one pass. The paths have one format."""
    writer = _writer(table, columns, folds, next(iter(masks)))

    def work() -> None:
        with ExitStack() as stack:
            sinks = [
                (stack.enter_context(_opened(writer, outputs, path, int(np.count_nonzero(mask)))), mask)
                for path, mask in masks.items()
            ]
            batches = progress(writer.batches(), "Writing", len(table), len)
            for rows, batch in numbered(coalesce(batches, writer.least)):
                batch = batch.combine_chunks() if len(sinks) > 1 else batch
                list(in_threads(_put, [(write, batch, mask[rows]) for write, mask in sinks]))

    until_typed(work)


def _put(item: tuple[Callable[[pa.Table], None], pa.Table, Array]) -> None:
    write, batch, mask = item
    if mask.any():
        write(batch if mask.all() else take(batch, np.flatnonzero(mask)))
