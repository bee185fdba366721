"""Finds the parts of a Parquet directory, and their partition values."""

import os
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.util.arrays import texts
from foldmaker.util.messages import FoldError, printable
from foldmaker.values import celltypes

# The transaction logs of the table formats that retain the files of deleted and updated rows.
_LOGS = {"Delta Lake": "_delta_log", "Apache Hudi": ".hoodie", "Apache Iceberg": "metadata/*.metadata.json*"}
_HIDDEN = (".", "_")  # how the names of files that are not data start
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def _refuse_table_format(folder: Path) -> None:
    for kind, log in _LOGS.items():
        log_folder = folder / log.partition("/")[0]
        if os.path.exists(log_folder) and any(folder.glob(log)):  # noqa: PTH110
            raise FoldError(
                f"{printable(str(folder))} is a table in the {kind} format, whose files also hold deleted and "
                f"outdated rows.\nRead it with a library for {kind}, then pass the frame or save it as Parquet."
            )


def open_dataset(directory: Path, name: str) -> ParquetTable:
    parts = _list_parts(directory)
    table = ParquetTable(name, parts, _partition_values(directory, parts))
    table.files = [directory, *parts]
    return table


def _list_parts(directory: Path) -> list[Path]:
    """List the parts in pandas' order, without the files that Spark and Dask mark as not data."""
    for parent in directory.resolve().parents:
        _refuse_table_format(parent)
    found = []
    for folder, folders, files in os.walk(directory, followlinks=True):
        _refuse_table_format(Path(folder))
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN) or "=" in name]
        found += [Path(folder, name) for name in files if not name.startswith(_HIDDEN)]
    if not found:
        raise FoldError(f"The directory {printable(str(directory))} holds no Parquet files. Name a table.")
    return sorted(found, key=Path.as_posix)


def _partition_values(directory: Path, paths: list[Path]) -> list[dict[str, pa.Scalar]]:
    """Return the values of each part's name=value directories, typed as CSV cells are, so that 007 stays 007."""
    partitions = []
    for path in paths:
        pairs = [folder.split("=", 1) for folder in path.relative_to(directory).parts[:-1] if "=" in folder]
        partitions.append({unquote(name): unquote(value) for name, value in pairs})
    names = dict.fromkeys(name for folders in partitions for name in folders)
    constants: list[dict[str, pa.Scalar]] = [{} for _ in paths]
    for name in names:
        cells = texts(folders.get(name, "").replace(_HIVE_NULL, "") for folders in partitions)
        for of_part, value in zip(constants, celltypes.typed(cells), strict=True):
            of_part[name] = value
    return constants
