"""Decides where the files that a table names lie within a side of a tree."""

import ntpath
import os
import posixpath
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.file_search import split_template
from foldmaker.formats.metadata import METADATA
from foldmaker.table.named_files import NamedFiles, first_equal
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, first_rows, take, text, texts, to_numpy
from foldmaker.util.messages import FoldError, flag, printable, quote
from foldmaker.values.celltypes import matches
from foldmaker.values.coded import Coded
from foldmaker.values.templates import Template, any_of, literal

_LONGEST_NAME = 255  # bytes
_NO_FOLDER_NAME = re.compile(r"^\.|[/\\\x00-\x1f]")  # Loaders pass over a folder that starts with a dot.


class NewPaths(NamedTuple):
    paths: list[pa.Array]  # for the files of each template
    templates: list[str]  # what matches those within a side


def class_folders(table: Table, column: str, classes: Coded) -> Coded | None:
    """Return the classes as sorted names of folders, or None if a sample has several. Raise if one is no such name."""
    samples = table.named_files[0].paths
    if (classes.codes != classes.codes[first_equal(samples)]).any():
        table.log.notes.append(f"Made no class folders, since the rows of some files differ in {quote(column)}.")
        return None
    names = classes.names()
    firsts = first_rows(classes.codes, len(names))

    def refused(row: int, problem: str) -> FoldError:
        return FoldError(
            f"{quote(column)} cannot name a class folder at {table.where(int(row))} of {table.name}: {problem}.\n"
            f"Change it, or write tables instead with {flag('format', 'csv')}."
        )

    if classes.codes.min() < 0:
        raise refused(int(classes.codes.argmin()), "it is blank")
    seen: dict[str, str] = {}
    for row, name in sorted(zip(firsts, names, strict=True)):
        is_reserved = name == METADATA or (os.name == "nt" and ntpath.isreserved(name))
        if is_reserved or _NO_FOLDER_NAME.search(name) or len(name.encode()) > _LONGEST_NAME:
            raise refused(row, f"{quote(name)} is not the plain name of one folder")
        if (other := seen.setdefault(unicodedata.normalize("NFC", name).casefold(), name)) != name:
            raise refused(row, f"{quote(name)} and {quote(other)} differ only in case, which many disks ignore")
    return Coded(classes.codes, texts(names)).in_order()


def new_paths(table: Table, classes: Coded | None) -> NewPaths:
    """Put each file in its own folder. With classes, samples lie in those, and the folders of sidecars beside them."""
    named = table.named_files
    base = (table.folder or Path()).resolve()
    homes, within = zip(*(_home(base, files) for files in named), strict=True)
    if not all(home.is_relative_to(base) for home in homes):
        base = Path(os.path.commonpath([home.parent for home in homes]))
    result = NewPaths([], [])
    for files, home, below in zip(named, homes, within, strict=True):
        own = "".join(f"{name}/" for name in home.relative_to(base).parts)
        top = text("")
        if classes is not None:
            own = "" if home == homes[0] else own
            top = _joined(take(classes.values, classes.codes[files.rows]), "/")
            # Subfolders stay only if they tell files apart, or say which sample a sidecar belongs to.
            if len(named) == 1 and _clashes(pc.utf8_lower(_joined(top, _names(below))), files.paths).max() < 0:
                below = _names(below)
        result.paths.append(_joined(top, own, below))
        start = literal(own) if classes is None else f"*/{literal(own)}"
        result.templates.append(start + _template_below(files, below, named))
    _refuse_clashes(table, pa.concat_arrays(result.paths))
    return result


def _home(start: Path, files: NamedFiles) -> tuple[Path, pa.Array]:
    """Return the deepest folder that holds all files of a template and is no field of it, and their paths in that."""
    fixed, rest = split_template(files.template)
    shared = ""
    if "/" not in rest:
        ends = pc.min_max(files.names).as_py()  # All names share what the first and the last do.
        shared = posixpath.commonpath([posixpath.dirname(name) for name in ends.values()])
    home = Path(os.path.normpath(start / Path(fixed).expanduser() / shared))
    return home, pc.utf8_slice_codeunits(files.names, len(shared) + 1 if shared else 0)


def _template_below(files: NamedFiles, below: pa.Array, named: list[NamedFiles]) -> str:
    """Return the template of these paths within their folder.

    Among files, a field is a part of one name, and a sidecar has its sample's fields. If the given templates do not
    work that way, as with '{image}' and '{mask}', the new one goes by the sample's stem and the endings that follow it.
    """
    _, rest = split_template(files.template)
    depths = pc.unique(pc.count_substring(below, "/")).to_pylist()
    if depths == [0]:
        rest = rest.rpartition("/")[2]
    samples = named[0]
    has_slashes = depths != [rest.count("/")] and "**/" not in rest  # in its cells
    folders = "*/" * depths[0] if len(depths) == 1 else "**/"
    if all(_works_among_files(other.template, samples.template) for other in named):
        return folders + rest.rpartition("/")[2] if has_slashes else rest
    stems = pc.replace_substring_regex(_names(take(samples.names, files.rows)), r"(?i)(?:\.nii)?\.[^.]*$", "")
    pairs = list(zip(_names(below).to_pylist(), stems.to_pylist(), strict=True))
    if all(name.startswith(stem) for name, stem in pairs):
        return folders + "{sample}" + any_of(name.removeprefix(stem) for name, stem in pairs)
    return folders + rest.rpartition("/")[2]


def _works_among_files(template: Template, sample: Template) -> bool:
    return template.pieces[-1].kind != "field" and set(template.fields) == set(sample.fields)


def _refuse_clashes(table: Table, paths: pa.Array) -> None:
    sources = pa.concat_arrays([files.paths for files in table.named_files])
    rows = np.concatenate([files.rows for files in table.named_files])
    others = _clashes(paths, sources)
    is_wrong = (others >= 0) | matches(paths, f"^{re.escape(METADATA)}(?:/|$)")
    if is_wrong.any():
        file = int(is_wrong.argmax())
        source, other = (printable(os.fsdecode(sources[int(at)].as_py())) for at in (file, others[file]))
        if others[file] < 0:
            other = "the side's rows"
        raise FoldError(
            f"{source}, which is named at {table.where(int(rows[file]))} of {table.name}, "
            f"and {other} would both become {quote(paths[file].as_py())}.\nRename the file."
        )


def _clashes(paths: pa.Array, sources: pa.Array) -> Array:
    """Return for each file an earlier one that gets its path from another source, or -1."""
    firsts = first_equal(paths)
    return np.where(to_numpy(pc.equal(sources, take(sources, firsts))), -1, firsts)


def _names(paths: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(paths, "(?s)^.*/", "")


def _joined(*parts: pa.Array | pa.Scalar | str) -> pa.Array:
    return pc.binary_join_element_wise(*(text(part) if isinstance(part, str) else part for part in (*parts, "")))
