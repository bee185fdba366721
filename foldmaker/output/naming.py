"""The names of outputs, where the user gives none."""

import os
from pathlib import Path

from foldmaker.formats.registry import CSV, PARQUET, registered
from foldmaker.formats.writer import HasOwnWriter
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag
from foldmaker.util.streams import STDIO, FileName


def default_output(table: Table, tag: str) -> str:
    """Return the input's path with a tag in its name. What came from a stream goes to standard output."""
    if table.file_name is None:
        raise FoldError("make_file needs an output path to write a frame to.")
    if table.folder is None:
        return STDIO
    return str(table.folder / table.file_name.tagged(tag))


def default_directory(table: Table, tag: str) -> str:
    if table.file_name is None or table.folder is None:
        raise FoldError(f"{table.name.capitalize()} has no name to give the parts' directory. Pass {flag('output')}.")
    return f"{table.folder / table.file_name.stem}{tag}{os.sep}"


def default_extension(table: Table, format: str | None = None) -> str:
    """Return the extension of the files that a table is cut into: its own, if that names a format."""
    if format is not None:
        return f".{format}"
    name = table.file_name
    if name is None:
        return PARQUET.extensions[0]
    if isinstance(table, HasOwnWriter):
        return table.own_extension + name.compression
    return (name.format if registered(name.format) else CSV.extensions[0]) + name.compression


def holdout_name(output: str | os.PathLike[str]) -> str:
    return str(Path(output).with_name(FileName.of(output).tagged("_holdout")))
