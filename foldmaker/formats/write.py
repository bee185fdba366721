"""Writes chosen rows and columns of any table to a file of any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array, take
from foldmaker.folds import FoldColumn
from foldmaker.formats.csv.writer import CsvWriter
from foldmaker.formats.outputs import Outputs, is_stream
from foldmaker.formats.shuffle import coalesce, numbered, reorder
from foldmaker.formats.streams import PARQUET, TEXT, FileName, archived
from foldmaker.formats.table import Retyped, Source
from foldmaker.messages import FoldError, printable, quote
from foldmaker.work import in_threads, progress

Sink = tuple[Callable[[pa.Table], Any], Callable[[Any], None]]  # encode a batch, on any thread; write the result


class Writer(Protocol):
    least: int  # the bytes worth encoding at a time

    def batches(self) -> Iterator[pa.Table]:
        """All rows with their folds, in input order, in the form that the sink takes."""

    def open(self, file: Any, rows: int) -> AbstractContextManager[Sink]: ...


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


def _until_typed(work: Callable[[], None]) -> None:
    """Run the work, and again whenever a CSV column turns out to need another type."""
    while True:
        with suppress(Retyped):
            return work()


def _writer(table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> Writer:
    if not FileName.of(path).is_parquet:
        return CsvWriter(table, columns, folds, path)
    from foldmaker.formats.parquet.writer import ParquetWriter

    return ParquetWriter(table, columns, folds, path)


@contextmanager
def _opened(writer: Writer, outputs: Outputs, path: str, rows: int) -> Iterator[Sink]:
    with outputs.open(path) as file, archived(file, path) as stream, writer.open(stream, rows) as sink:
        yield sink


def write_ordered(
    table: Source, columns: Sequence[int], folds: Sequence[FoldColumn], order: Array, outputs: Outputs, path: str
) -> None:
    """Write the rows `order`, in that order."""
    writer, folder = _writer(table, columns, folds, path), None if is_stream(path) else Path(path).resolve().parent
    shape = len(table), table.nbytes * len(columns) // len(table.names)

    def work() -> None:
        with (
            _opened(writer, outputs, path, len(order)) as (encode, write),
            closing(reorder(writer.batches(), order, shape, writer.least, encode, folder)) as encoded,
        ):
            for piece in encoded:
                write(piece)

    _until_typed(work)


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
            batches = numbered(coalesce(progress(writer.batches(), "Writing", len(table), len), writer.least))
            jobs = ((sink, batch, mask[rows]) for rows, batch in batches for sink, mask in sinks if mask[rows].any())
            for write, piece in in_threads(_encoded, jobs):
                write(piece)

    _until_typed(work)


def _encoded(job: tuple[Sink, pa.Table, Array]) -> tuple[Callable[[Any], None], Any]:
    (encode, write), batch, mask = job
    if not mask.all():
        chunks = numbered(batch.to_batches())
        batch = pa.Table.from_batches([take(chunk, np.flatnonzero(mask[rows])) for rows, chunk in chunks])
    return write, encode(batch)
