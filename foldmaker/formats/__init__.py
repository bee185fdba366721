"""Tables in and out: CSV, Parquet and data frames."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.frames.frame import as_frame
from foldmaker.formats.streams import STDIO, FileName, stdio_or, unpack
from foldmaker.formats.table import Source
from foldmaker.messages import FoldError, printable, suggestion
from foldmaker.options import READING, Options, flag

_OTHER_FORMATS = {"Excel": (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"), "JSON": (".json", ".jsonl", ".ndjson")}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def paths_among(*sources: Any) -> list[Path]:
    return [Path(source) for source in sources if is_path(source)]


def open_table(source: Any, options: Options) -> Source:
    """The table in a file, a directory of Parquet parts, standard input or a frame."""
    table = _open_path(stdio_or(os.fspath(source)), options) if is_path(source) else as_frame(source)
    for name in READING:
        if name in options.given and not isinstance(table, CsvTable):
            table.resources.close()
            raise FoldError(f"{flag(name)} is for reading CSV, and {table.name} is not CSV. Leave it out.")
    return table


def open_companion(source: Any, options: Options) -> Source:
    """A table that an earlier run wrote from the same data: it has no title, and may be Parquet."""
    return open_table(source, replace(options, given=(), skip=None if options.skip is None else 0))


def _open_path(path: str, options: Options) -> Source:
    name, place = "standard input" if path == STDIO else printable(path), Path(path)
    if path != STDIO and not place.exists():
        nearby = [str(other) for other in place.parent.glob("*")]
        raise FoldError(f"There is no file {name}.{suggestion(path, nearby) or ' Check the path.'}")
    table: Source
    if path != STDIO and place.is_dir():
        from foldmaker.formats.parquet.parts import partition_values, parts_of
        from foldmaker.formats.parquet.table import ParquetTable

        parts = parts_of(place)
        table = ParquetTable(name, parts, partition_values(place, parts))
        table.files = [place, *parts]
        return table
    with ExitStack() as stack:
        file, inner = unpack(path, stack)
        for kind, extensions in _OTHER_FORMATS.items():
            if FileName.of(inner).format.lower() in extensions:
                raise FoldError(f"{name} is not CSV or Parquet, but {kind}. Save it as CSV or Parquet first.")
        if FileName.of(inner).is_parquet:
            from foldmaker.formats.parquet.table import ParquetTable

            table = ParquetTable(name, [place if file.name == path else file])
        else:
            table = CsvTable(name, file, options, stack)
        table.files = [place]
        table.resources.enter_context(stack.pop_all())
    return table
