"""Opens a path, standard input or a frame as a table."""

import os
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from foldmaker.formats import signatures
from foldmaker.formats.frames import as_frame
from foldmaker.formats.registry import CSV, FORMATS, JSON, PARQUET, format_names, format_of
from foldmaker.options import Reading
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag, printable, suggestion
from foldmaker.util.streams import STDIO, FileName, Input, open_decompressed, stdio_or
lazy from foldmaker.formats.folder.listing import Listing, list_files
lazy from foldmaker.formats.folder.table import FolderTable
lazy from foldmaker.formats.folder.words import MEDIA
lazy from foldmaker.formats.manifest import read_manifest
lazy from foldmaker.formats.parquet.parts import open_dataset

_UNSUPPORTED = {
    "Excel": (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"),
    "a tar archive": (".tar", ".tgz"),
    # These start as any gzip or zip file does.
    "R data": (".rds", ".rda", ".rdata"),
    "a NumPy archive": (".npz",),
    "a PyTorch file": (".pt", ".pth"),
}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def paths_among(*sources: Any) -> list[Path]:
    return [Path(source) for source in sources if is_path(source)]


def open_table(source: Any, options: Reading, to_split: bool = True) -> Table:
    """Open a file, a directory, standard input or a frame. Unless `to_split`, its old split is of interest."""
    table = _open(source, options, to_split)
    for name in options.given:
        if name != "path" and name not in table.reading_options:
            table.resources.close()
            raise FoldError(f"{flag(name)} would do nothing for {table.name}, which is not CSV. Leave it out.")
    return table


def open_companion(source: Any, options: Reading) -> Table:
    """Open a table that an earlier run wrote from the same data. It has no title, and may have another format."""
    return _open(source, options if options.skip is None else replace(options, skip=0), to_split=False)


def _open(source: Any, options: Reading, to_split: bool) -> Table:
    if not is_path(source):
        return as_frame(source)
    path = stdio_or(os.fspath(source))
    if path == STDIO:
        return _open_file(path, "standard input", options)
    if Path(path).is_dir():
        return _open_directory(Path(path), printable(path), options, to_split)
    if Path(path).exists():
        return _open_file(path, printable(path), options)
    nearby = [str(other) for other in Path(path).parent.glob("*")]
    raise FoldError(f"There is no file {printable(path)}.{suggestion(path, nearby) or ' Check the path.'}")


def _open_directory(directory: Path, name: str, options: Reading, to_split: bool) -> Table:
    place = directory.resolve() if directory.name in ("", "..") else directory
    listing = list_files(directory)
    table: Table
    if _is_parquet_dataset(listing):
        table = open_dataset(directory, name)
        stem = place.stem if format_of(place.suffix) is PARQUET else place.name
        table.file_name = FileName(stem, PARQUET.extensions[0], "")
    else:
        table = FolderTable(name, listing, read_manifest(directory), options, to_split)
        table.file_name = FileName(place.name, CSV.extensions[0], "")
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
    return _starts_as_parquet(Path(os.fsdecode(largest)))


def _starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _open_file(path: str, name: str, options: Reading) -> Table:
    with ExitStack() as stack:
        # pandas writes df.parquet.gz as plain Parquet with gzip inside, so that is df.parquet in all but name.
        bare = FileName.of(Path(path).stem)
        is_parquet = format_of(bare.format) is PARQUET and Path(path).is_file() and _starts_as_parquet(Path(path))
        file_name = bare if is_parquet else FileName.of(path)
        # A zip archive often has a readme.txt or a manifest.json beside its table.
        extensions = [found.extensions[0] for found in FORMATS] + [".tsv", *PARQUET.extensions]
        file, extension = open_decompressed(path, file_name, extensions, stack)
        for kind, unsupported in _UNSUPPORTED.items():
            if extension.lower() in unsupported:
                raise FoldError(f"{name} is not {format_names()}, but {kind}. Save the table as one of those first.")
        if path == STDIO and re.match(signatures.JSON, file.read(64)):  # It has no name to tell its format.
            extension = JSON.extensions[0]
        file.seek(0)
        found = format_of(extension)
        is_the_file_itself = getattr(file, "name", None) == path  # and not a decompressed copy
        table = found.read(Input(name, extension, file, Path(path) if is_the_file_itself else None, stack), options)
        table.files = [Path(path)]
        if path != STDIO and Path(path).is_file():
            table.folder = Path(path).parent
        if format_of(file_name.format) is not found:  # The name of a zip archive or of a stream does not tell it.
            file_name = file_name._replace(format=extension)
        table.file_name = file_name
        table.resources.enter_context(stack.pop_all())
    return table
