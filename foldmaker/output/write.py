"""Writes chosen rows and columns of any table to a file of any format."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.formats.registry import CSV, FORMATS, format_of, registered
from foldmaker.formats.writer import HasOwnWriter, Sink, Writer
from foldmaker.output.shuffle import Shape, reorder
from foldmaker.output.transaction import Outputs, is_stream
from foldmaker.table.table import Retyped, Table
from foldmaker.util.arrays import Array, lookup, take
from foldmaker.util.batches import coalesce, numbered
from foldmaker.util.messages import FoldError, printable, quote
from foldmaker.util.streams import FileName, archived
from foldmaker.util.threads import in_threads, progress
lazy from foldmaker.formats.value_list import ValueListWriter


def writer_type(path: str, table: Table, format: str | None = None) -> type[Writer]:
    """Return the writer of the format that the path names. If it names none, write text of the table's own kind."""
    if format == "txt":  # Its extension does not tell it, since many a .txt file is a table.
        return ValueListWriter
    extension = FileName.of(path).format.lower()
    named = registered(extension)
    if isinstance(table, HasOwnWriter) and (named is None or extension == table.own_extension):
        return table.own_writer
    own = format_of(table.file_name.format) if table.file_name else CSV
    return (named or (own if own.is_text else CSV)).writer


def declare_table(outputs: Outputs, path: str, source: Table | None = None) -> None:
    """Declare an output table. Raise unless its extension names a format or is that of the `source` table."""
    outputs.declare(path)
    name = FileName.of(path)
    if registered(name.format) or is_stream(path) or (name.compression and not name.format):
        return
    if source is not None and source.file_name and source.file_name.format.lower() == name.format.lower():
        return
    usual = ", ".join(found.extensions[0] for found in FORMATS)
    if not name.format:
        raise FoldError(
            f"{printable(path)} has no extension to tell its format.\n"
            f"For a directory, write {printable(path)}/ instead. For one file, end the name with one of {usual}."
        )
    raise FoldError(
        f"The extension {quote(name.format)} of {printable(path)} is not a format that can be written.\n"
        f"End the name with one of {usual}, optionally followed by .gz, .bz2, .xz, .zst or .zip."
    )


def write_rows(
    table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], rows: Array | None, outputs: Outputs, path: str
) -> None:
    """Write these rows in this order, or all as they are. `folds` has a value for every row of the table."""
    writer = writer_type(path, table)(table, columns, folds, path)
    if shortcut := writer.shortcut(rows):

        def write() -> None:
            with outputs.open(path) as file, archived(file, path) as stream:
                shortcut(stream)

        _until_typed(writer, write)
    elif rows is not None and (rows[1:] < rows[:-1]).any():
        _until_typed(writer, lambda: _write_reordered(writer, rows, outputs))
    else:
        mask = np.zeros(len(table), bool)
        mask[slice(None) if rows is None else rows] = True
        write_masked(writer, {path: mask}, outputs)


def write_masked(writer: Writer, masks: dict[str, Array], outputs: Outputs, order: Array | None = None) -> None:
    """Write each path's rows in one pass, in input order or as they come in `order`. The paths have one format."""
    if order is not None:
        masks = {path: lookup(mask, order) for path, mask in masks.items()}
    _until_typed(writer, lambda: _write_filtered(writer, masks, outputs, order))


def _until_typed(writer: Writer, work: Callable[[], None]) -> None:
    """Run the work, and again whenever a column of a text file turns out to need another type."""
    while True:
        with suppress(Retyped):
            # A stream cannot be started again, so its types are settled first.
            if writer.needs_types and not writer.table.has_types and is_stream(writer.path):
                deque(writer.table.batches(writer.columns), maxlen=0)
            work()
            return


@contextmanager
def _opened(writer: Writer, outputs: Outputs, path: str, rows: int) -> Iterator[Sink]:
    with outputs.open(path) as file, archived(file, path) as stream, writer.open(stream, rows) as sink:
        yield sink


def _reordered(writer: Writer, order: Array, encode: Callable[[pa.Table], Any]) -> Generator[Any]:
    """Return a generator of encoded runs of the rows `order`. Closing it removes any files that it has spilled."""
    table = writer.table
    folder = None if is_stream(writer.path) else Path(writer.path).resolve().parent
    nbytes = table.estimate_bytes(writer.columns) + len(table) * len(writer.folds)
    shape = Shape(len(table), nbytes, writer.batch_bytes, writer.has_fixed_runs)
    return reorder(writer.batches(), order, shape, encode, folder)


def _write_reordered(writer: Writer, order: Array, outputs: Outputs) -> None:
    with (
        _opened(writer, outputs, writer.path, len(order)) as sink,
        closing(_reordered(writer, order, sink.encode)) as encoded,
    ):
        for piece in encoded:
            sink.write(piece)


def _write_filtered(writer: Writer, masks: dict[str, Array], outputs: Outputs, order: Array | None) -> None:
    batches = writer.batches() if order is None else _reordered(writer, order, lambda batch: batch)
    with ExitStack() as stack:
        if isinstance(batches, Generator):
            stack.callback(batches.close)
        sinks = [
            (stack.enter_context(_opened(writer, outputs, path, int(np.count_nonzero(mask)))), mask)
            for path, mask in masks.items()
        ]
        batches = progress(batches, "Writing", len(writer.table), len)
        jobs = (
            (sink, batch, mask[rows])
            for rows, batch in numbered(coalesce(batches, writer.batch_bytes))
            for sink, mask in sinks
            if mask[rows].any()
        )
        for sink, piece in in_threads(_encode_masked, jobs):
            sink.write(piece)


def _encode_masked(job: tuple[Sink, pa.Table, Array]) -> tuple[Sink, Any]:
    sink, batch, mask = job
    if not mask.all():
        chunks = numbered(batch.to_batches())
        batch = pa.Table.from_batches([take(chunk, np.flatnonzero(mask[rows])) for rows, chunk in chunks])
    return sink, sink.encode(batch)
