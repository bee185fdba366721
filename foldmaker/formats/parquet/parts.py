"""Finds the parts of a Parquet directory, and the values in the names of their directories."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from foldmaker.arrays import texts
from foldmaker.formats import celltypes
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.messages import FoldError, printable

# These keep the files of deleted and updated rows, and a log says which files still count.
_LOGS = {"Delta Lake": "_delta_log", "Apache Hudi": ".hoodie", "Apache Iceberg": "metadata/*.metadata.json*"}


def _refuse_logged(folder: Path) -> None:
    for kind, log in _LOGS.items():
        if os.path.exists(folder / log.partition("/")[0]) and any(folder.glob(log)):  # noqa: PTH110
            raise FoldError(
                f"{printable(str(folder))} is a table in the {kind} format, whose files also hold deleted and "
                f"outdated rows.\nRead it with a {kind} library, then pass the frame or save it as Parquet."
            )


def open_dataset(directory: Path, name: str) -> ParquetTable:
    parts = _parts_of(directory)
    table = ParquetTable(name, parts, _partition_values(directory, parts))
    table.files = [directory, *parts]
    return table


def _parts_of(directory: Path) -> list[Path]:
    """In pandas' order, without the files that Spark and Dask mark as not data."""
    for parent in directory.resolve().parents:
        _refuse_logged(parent)
    found = []
    for folder, folders, files in os.walk(directory, followlinks=True):
        _refuse_logged(Path(folder))
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        found += [Path(folder, name) for name in files if name[0] not in "._"]
    if not found:
        raise FoldError(f"The directory {printable(str(directory))} holds no Parquet files. Name a table.")
    return sorted(found, key=Path.as_posix)


def _partition_values(directory: Path, paths: list[Path]) -> list[dict[str, pa.Scalar]]:
    """Each part's name=value directories, typed as CSV cells are, so that 007 stays 007."""
    spelled = [_named_folders(path.relative_to(directory)) for path in paths]
    typed = {}
    for name in dict.fromkeys(name for values in spelled for name in values):
        cells = texts(values.get(name, "").replace("__HIVE_DEFAULT_PARTITION__", "") for values in spelled)
        typed[name] = celltypes.typed(cells)
    return [{name: values[part] for name, values in typed.items()} for part in range(len(paths))]


def _named_folders(path: Path) -> dict[str, str]:
    pairs = [folder.split("=", 1) for folder in path.parts[:-1] if "=" in folder]
    return {unquote(name): unquote(value) for name, value in pairs}
