"""Reads one table of a folder, if a column of it names the samples."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from foldmaker.formats.folder.annotations.annotations import Contents
from foldmaker.formats.folder.annotations.naming import NameFinder, Naming
from foldmaker.formats.json.formatting import as_json
from foldmaker.formats.stored_rows import StoredRows, column_names, stored_rows
from foldmaker.formats.table_file import open_file
from foldmaker.table.columns import read_columns
from foldmaker.table.sampling import QUICK, sample_rows
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, combine_chunks
from foldmaker.util.messages import Log
from foldmaker.values.zones import as_string


class SampleTable(NamedTuple):
    file: int  # its position in the listing
    path: PurePosixPath
    naming: Naming
    values: dict[str, pa.Array]  # of each column, as text
    stored: StoredRows

    @property
    def facts(self) -> list[str]:
        """The columns that say something about the samples."""
        return [name for name in self.values if name != self.naming.column]


def read_sample_table(contents: Contents, finder: NameFinder, file: int) -> SampleTable | None:
    listing = contents.listing
    path = listing.paths[file].as_py()
    source = listing.root / Path(os.fsdecode(listing.raw_paths[file].as_py()))
    with open_file(str(source), listing.shown(file), contents.options) as table:
        if not len(table):
            return None
        # A large table that is about something else is not read whole.
        probed = _as_text(table, sample_rows(table, QUICK))
        candidates = [name for name, cells in probed.items() if finder.could_name(cells)]
        if not candidates:
            return None
        values = _as_text(table, None)
        naming = finder.best(values, candidates, path)
        return SampleTable(file, PurePosixPath(path), naming, values, stored_rows(table)) if naming else None


def _as_text(table: Table, rows: Array | None) -> dict[str, pa.Array]:
    """Read the columns as text, which any output can hold, and in which tables of different types agree."""
    names = column_names(table)
    positions = [position for position in range(len(names)) if position not in table.media]
    found = {}
    for position, column in zip(positions, read_columns(table, positions, rows, Log()), strict=True):
        values = combine_chunks(column.in_full())
        spelled = as_json(values, column.name, Log()) if column.is_nested else as_string(values)
        found[names[position]] = spelled.cast(pa.string())
    return found
