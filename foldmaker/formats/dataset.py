"""A directory of parts, for workers that each read and write one of them."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from foldmaker.formats.parquet.parts import open_dataset
from foldmaker.formats.parquet.table import ParquetTable
from foldmaker.formats.registry import PARQUET, format_of
from foldmaker.table.table import Table
from foldmaker.util.messages import printable


@dataclass(frozen=True)
class DatasetPart:
    """One file of a dataset. It is not held open, so that the part can be sent to another machine."""

    path: Path
    constants: dict[str, pa.Scalar]  # from name=value directories
    output_name: str  # its path within the directory, with an extension that names its format

    def open(self, with_constants: bool = True) -> Table:
        return ParquetTable.of_part(self.path, self.constants if with_constants else {})


class Dataset:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.writer = PARQUET.writer
        table = open_dataset(root, printable(str(root)))
        self.table: Table = table
        self.parts = []
        for path, part in zip(table.files[1:], table.parts, strict=True):
            name = str(path.relative_to(root))
            if format_of(path.suffix) is not PARQUET:
                name += PARQUET.extensions[0]
            self.parts.append(DatasetPart(path, part.constants, name))
