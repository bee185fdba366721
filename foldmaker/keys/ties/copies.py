"""Ties the files of a folder that are copies of each other."""

from __future__ import annotations

import numpy as np

from foldmaker.keys.ties.tie import Tie
from foldmaker.table.sample_files import SampleFiles, equal_files
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, marked, tally, to_numpy
from foldmaker.util.messages import FoldError, count
from foldmaker.values.coded import translated


def copy_ties(table: Table, files: SampleFiles) -> list[Tie]:
    """Without copies there is no tie, and the samples are dealt as any other rows are."""
    equal = equal_files(files)
    if len(equal) > 1 and equal.min() == equal.max() >= 0:
        raise FoldError(
            f"All {len(equal):,} samples of {table.name} have the same bytes, so any split would leak.\n"
            "Check that they are the real files, and not placeholders."
        )
    found = {"equal files": equal, "Roboflow copies": _same_original(files)}
    return [_tie(table, name, codes) for name, codes in found.items() if codes.max() >= 0]


def _same_original(files: SampleFiles) -> Array:
    coded = files.originals.dictionary_encode()
    codes = to_numpy(coded.indices, -1)
    has_copies = tally(codes[codes >= 0], len(coded.dictionary)) > 1
    return translated(np.where(has_copies, np.arange(len(has_copies)), -1), codes)


def _tie(table: Table, name: str, codes: Array) -> Tie:
    def label(row: int) -> str:
        """Paths are sorted, so the first and the last are the likeliest to be on two sides."""
        members = np.flatnonzero(codes == codes[row])
        return f"{table.where(int(members[0]))} = {table.where(int(members[-1]))}"

    sets = np.count_nonzero(marked(codes, int(codes.max()) + 1))
    if table.rows_once == len(table):  # Several splits hold the same files by design.
        table.log.guesses.append(f"Found {count(sets, 'set')} of {name}, such as {label(int(np.argmax(codes >= 0)))}.")
    return Tie("duplicate", name, codes, label, "set", f"of {name}")
