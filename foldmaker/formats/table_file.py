"""Opens one file, or standard input, in the format that its name or its first bytes tell."""

import re
from contextlib import ExitStack
from pathlib import Path

from foldmaker.formats import signatures
from foldmaker.formats.registry import FORMATS, JSON, PARQUET, format_names, format_of
from foldmaker.options import Reading
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError
from foldmaker.util.streams import STDIO, FileName, Input, open_decompressed

_UNSUPPORTED = {
    "Excel": (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"),
    "a tar archive": (".tar", ".tgz"),
    # These start as any gzip or zip file does.
    "R data": (".rds", ".rda", ".rdata"),
    "a NumPy archive": (".npz",),
    "a PyTorch file": (".pt", ".pth"),
}


def starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def open_file(path: str, name: str, options: Reading) -> Table:
    with ExitStack() as stack:
        # pandas writes df.parquet.gz as plain Parquet with gzip inside, so that is df.parquet in all but name.
        bare = FileName.of(Path(path).stem)
        is_parquet = format_of(bare.format) is PARQUET and Path(path).is_file() and starts_as_parquet(Path(path))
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
