"""Ties the rows that name one file, as two images of a COCO file may, or Roboflow's copies of one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.keys.ties.tie import Tie
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column
from foldmaker.table.table import Table
from foldmaker.util.arrays import bincount, combine_chunks, nullify, to_numpy
from foldmaker.util.messages import quote

_SPELLING = r"^(?:\./)+|\.rf\.[0-9A-Za-z]+"  # what does not tell one original from another


def same_file_ties(table: Table) -> list[Tie]:
    """Return the tie, or none if each row has a file of its own."""
    if table.file_column is None:
        return []
    [column] = read_columns(table, [find_column(table, table.file_column)])
    if not column.is_text:
        return []
    names = pc.replace_substring(combine_chunks(column.in_full().cast(pa.string())), "\\", "/")
    names = pc.replace_substring_regex(names, _SPELLING, "")
    files = nullify(names, to_numpy(pc.binary_length(names)) == 0).dictionary_encode()
    codes = to_numpy(files.indices, -1)
    is_shared = np.append(bincount(codes[codes >= 0], len(files.dictionary)) > 1, False)[codes]
    if not is_shared.any():
        return []
    whose = f"of rows with one {quote(column.name)}"
    return [Tie("duplicate", column.name, np.where(is_shared, codes, -1), lambda row: names[row].as_py(), "set", whose)]
