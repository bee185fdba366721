"""Ties the rows that name one file, or samples with equal bytes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.keys.ties.duplicates import file_ties
from foldmaker.keys.ties.tie import Tie, TieInputs, TieKind, components
from foldmaker.options import KeyOptions
from foldmaker.table.columns import read_columns
from foldmaker.table.named_files import NamedFiles
from foldmaker.table.names import find_column
from foldmaker.table.sample_files import SampleFiles
from foldmaker.table.table import Table
from foldmaker.util.arrays import bincount, combine_chunks, nullify, only_repeated, to_numpy
from foldmaker.util.messages import quote

_SPELLING = r"^(?:\./)+|\.rf\.[0-9A-Za-z]+"  # what does not tell one original from another


class ByNamedFiles(TieKind):
    option = "path"

    @classmethod
    def promise(cls, options: KeyOptions) -> str:
        return "the rows of one file or of equal files are together"

    def ties(self, inputs: TieInputs) -> list[Tie]:
        if not self.table.named_files:  # Earlier folds are compared by their keys alone.
            return []
        samples = self.table.named_files[0]
        files = SampleFiles(samples.paths, samples.sizes, originals=pa.nulls(len(self.table), pa.string()))
        return [*shared_file_ties(self.table), *file_ties(self.table, files)]


def shared_file_ties(table: Table) -> list[Tie]:
    """Return a tie for each template by which several rows name one file."""
    ties = [_shared_file_tie(files, len(table)) for files in table.named_files]
    return [tie for tie in ties if tie.codes.max() >= 0]


def _shared_file_tie(files: NamedFiles, rows: int) -> Tie:
    def label(row: int) -> str:
        return quote(files.names[int(np.searchsorted(files.rows, row))].as_py())

    sets = components(files.rows, to_numpy(files.paths.dictionary_encode().indices), rows)
    codes = only_repeated(sets)
    name = quote(files.template.text)
    return Tie("duplicate", f"files of {name}", codes, label, "file", f"of {name}")


def same_file_ties(table: Table) -> list[Tie]:
    """Return a tie if the table's own column of files names one twice, or Roboflow's copies of one."""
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
