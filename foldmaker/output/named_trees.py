"""Writes the files that a table names as a tree, with a folder and the rows for each side."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from foldmaker.formats.metadata import Metadata
from foldmaker.options import Options
from foldmaker.output.directory import Directory
from foldmaker.output.imagefolder import warn_of_split_words
from foldmaker.output.named_paths import class_folders, new_paths
from foldmaker.output.placing import originals, place_files
from foldmaker.output.tree_paths import TreePaths
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, to_numpy
from foldmaker.values.coded import Coded
from foldmaker.values.templates import Template


def write_named_trees(
    table: Table,
    columns: Sequence[int],
    target: tuple[str, Coded] | None,
    sides: dict[str, Callable[[], Array]],
    directory: Directory,
    options: Options,
) -> list[str]:
    """Write a tree for each side, and return their paths. `target` is the name and the classes of the one -y column.

    `sides` maps a path such as train or 0/valid to a function that makes the mask of its rows.
    """
    named = table.named_files
    classes = class_folders(table, *target) if target else None
    new = new_paths(table, classes)
    metadata = Metadata(table, columns, new.paths[0], classes)
    paths = pa.concat_arrays(new.paths)
    tree = TreePaths(
        rows=np.concatenate([files.rows for files in named]),
        sources=pa.concat_arrays([files.paths for files in named]),
        paths=paths.view(pa.binary()),
    )
    warn_of_split_words(new.paths[0], sides, table.log)
    path_codes = to_numpy(paths.dictionary_encode().indices)
    has_links = any(files.links for files in named)
    tops = dict.fromkeys(side.partition("/")[0] for side in sides)
    staged = directory.declare_trees(tops, lambda: originals(tree))
    for side, make_mask in sides.items():
        top, _, below = side.partition("/")
        folder = staged[top] / below
        folder.mkdir(exist_ok=True)
        mask = make_mask()
        files = np.flatnonzero(mask[tree.rows])
        _, once = np.unique(path_codes[files], return_index=True)
        place_files(tree, files[once], folder, directory.path / side, options.output.files, has_links)
        metadata.write(folder, np.flatnonzero(mask))
    given = [Template(text).text for text in options.reading.path]
    directory.finish(table.log, "trees", templates=dict(zip(given, new.templates, strict=True)))
    return [str(directory.path / side) for side in sides]
