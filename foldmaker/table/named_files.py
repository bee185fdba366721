"""The files that a table's rows name through path templates."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, first_rows, take, to_numpy
from foldmaker.util.streams import link_chain
lazy from foldmaker.values.templates import Template


class NamedFiles(NamedTuple):
    """The files of one template. A row has one sample, and at least one file of each further template."""

    template: Template
    rows: Array  # ascending. This and the next three have a value for each time that a row names a file.
    paths: pa.Array  # absolute, and as bytes
    names: pa.Array  # the paths from the template's fixed folder on
    sizes: Array
    links: list[str]  # those of the paths that are symbolic links

    def filter(self, selected: Array) -> NamedFiles:
        kept = np.flatnonzero(selected)
        paths, names = take(self.paths, kept), take(self.names, kept)
        return NamedFiles(self.template, self.rows[kept], paths, names, self.sizes[kept], self.links)


def joined_named_files(tables: Sequence[list[NamedFiles]], starts: Array) -> list[NamedFiles]:
    """Concatenate the files of several tables, template by template. `starts` are the tables' first rows."""
    return [
        NamedFiles(
            parts[0].template,
            np.concatenate([part.rows + start for part, start in zip(parts, starts, strict=True)]),
            pa.concat_arrays([part.paths for part in parts]),
            pa.concat_arrays([part.names for part in parts]),
            np.concatenate([part.sizes for part in parts]),
            [link for part in parts for link in part.links],
        )
        for parts in zip(*tables, strict=True)
    ]


def first_equal(paths: pa.Array) -> Array:
    """Return for each path the first position that has it."""
    coded = paths.dictionary_encode()
    codes = to_numpy(coded.indices)
    return np.asarray(first_rows(codes, len(coded.dictionary))[codes])


def files_at_risk(named: list[NamedFiles], outputs: Iterable[str | None]) -> list[Path]:
    """Return the files that are one of these outputs, and one file for each entry of an output directory.

    These are enough to watch, since a directory's entries are replaced whole. To watch all files would be slow.
    """
    existing = [os.path.realpath(output) for output in outputs if output and Path(output).exists()]
    real_folder = cache(os.path.realpath)
    found = {}
    for files in named if existing else ():
        links = set(files.links)
        for path in map(os.fsdecode, files.paths.to_pylist()):
            for step in link_chain(path) if path in links else [path]:
                folder, name = os.path.split(step)
                place = f"{real_folder(folder)}{os.sep}{name}{os.sep}"
                for output in existing:
                    if place.startswith(output + os.sep):
                        found[output, place[len(output) + 1 :].partition(os.sep)[0]] = path
    return list(map(Path, found.values()))
