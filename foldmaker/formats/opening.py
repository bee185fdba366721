"""Opens a path, standard input or a frame as a table."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from foldmaker.formats.frames import as_frame
from foldmaker.formats.registry import CSV, PARQUET, format_of
from foldmaker.formats.table_file import open_file, starts_as_parquet
from foldmaker.options import Reading
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag, printable, suggestion
from foldmaker.util.streams import STDIO, FileName, stdio_or
lazy from foldmaker.formats.file_search import find_named_files
lazy from foldmaker.formats.folder.listing import Listing, list_files
lazy from foldmaker.formats.folder.table import FolderTable
lazy from foldmaker.formats.folder.words import MEDIA
lazy from foldmaker.formats.manifest import read_manifest
lazy from foldmaker.formats.parquet.parts import open_dataset


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def paths_among(*sources: Any) -> list[Path]:
    return [Path(source) for source in sources if is_path(source)]


def open_table(source: Any, options: Reading, to_split: bool = True) -> Table:
    """Open a file, a directory, standard input or a frame. Unless `to_split`, its old split is of interest."""
    table = _open(source, options, to_split)
    with ExitStack() as on_error:
        on_error.enter_context(table)
        # In a folder, they are for the tables that describe its samples.
        has_annotations = table.sample_files and isinstance(table, FolderTable) and table.annotations
        for name in options.given:
            if name != "path" and name not in table.reading_options and not has_annotations:
                raise FoldError(f"{flag(name)} would do nothing for {table.name}, which is not CSV. Leave it out.")
        attach_named_files(table, options)
        on_error.pop_all()
    return table


def attach_named_files(table: Table, options: Reading) -> None:
    """Find the files that the rows name through any templates. A folder has applied those itself."""
    if options.path and table.sample_files is None:
        table.named_files = find_named_files(table, options.path)


def open_companion(source: Any, options: Reading) -> Table:
    """Open a table that an earlier run wrote from the same data. It has no title, and may have another format."""
    return _open(source, options if options.skip is None else replace(options, skip=0), to_split=False)


def _open(source: Any, options: Reading, to_split: bool) -> Table:
    if not is_path(source):
        return as_frame(source)
    path = stdio_or(os.fspath(source))
    if path == STDIO:
        return open_file(path, "standard input", options)
    if Path(path).is_dir():
        return _open_directory(Path(path), printable(path), options, to_split)
    if Path(path).exists():
        return open_file(path, printable(path), options)
    nearby = [str(other) for other in Path(path).parent.glob("*")]
    raise FoldError(f"There is no file {printable(path)}.{suggestion(path, nearby) or ' Check the path.'}")


def _open_directory(directory: Path, name: str, options: Reading, to_split: bool) -> Table:
    place = directory.resolve() if directory.name in ("", "..") else directory
    listing = list_files(directory)
    table: Table
    manifest = read_manifest(directory)
    if manifest.holds != "trees" and _is_parquet_dataset(listing):
        table = open_dataset(directory, name)
        stem = place.stem if format_of(place.suffix) is PARQUET else place.name
        table.file_name = FileName(stem, PARQUET.extensions[0], "")
    else:
        table = FolderTable(name, listing, manifest, options, to_split)
        table.file_name = FileName(place.name, CSV.extensions[0], "")
        table.name_hint += "".join(f"\n{note}" for note in table.log.notes)  # A file that was left out may have had it.
    table.folder = place.parent
    return table


def _is_parquet_dataset(listing: Listing) -> bool:
    """Return whether a directory is a Parquet dataset: whether it has at least as many parts as media files."""
    media = listing.has_extension(MEDIA)
    parts = int(listing.has_extension(frozenset(PARQUET.extensions)).sum())
    if parts or media.any():
        return parts >= media.sum()
    # Hive and others give their parts no extension.
    [largest] = listing.full_paths(listing.sizes.argmax(0, keepdims=True)).to_pylist()
    return starts_as_parquet(Path(os.fsdecode(largest)))
