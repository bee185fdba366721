"""Ties the rows that name one file, or samples with equal bytes."""

import numpy as np
import pyarrow as pa

from foldmaker.keys.ties.duplicates import file_ties
from foldmaker.keys.ties.tie import Tie, TieInputs, TieKind, components
from foldmaker.options import KeyOptions
from foldmaker.table.named_files import NamedFiles
from foldmaker.table.sample_files import SampleFiles
from foldmaker.table.table import Table
from foldmaker.util.arrays import bincount, to_numpy
from foldmaker.util.messages import quote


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
    codes = np.where(bincount(sets, rows)[sets] > 1, sets, -1)
    name = quote(files.template.text)
    return Tie("duplicate", f"files of {name}", codes, label, "file", f"of {name}")
