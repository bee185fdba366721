"""Renames the samples that merging old sides would give one name, so that their sidecars still match them."""

import itertools
import os
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.folder.listing import as_bytes, as_text
from foldmaker.formats.folder.table import FolderTable
from foldmaker.table.named_files import first_equal
from foldmaker.util.arrays import Array, occurs
from foldmaker.util.messages import count, quote
from foldmaker.values.templates import Piece, Template

_EXTENSION = r"\.[^./]*(?:\.gz)?$"


def without_clashes(table: FolderTable, files: Array, rows: Array, paths: pa.Array) -> pa.Array:
    """Return the paths, with the old side added to those of a sample whose stem one from another folder has too.

    The samples come first in `files`, and `rows` has the sample that each file is or follows.
    """
    origins = table.listing.folder_of[files[rows]]
    clashes = origins != origins[first_equal(_keys(paths))]
    renamed = np.flatnonzero(occurs(rows[clashes], len(table))[rows])
    if not len(renamed):
        return paths

    new_paths = paths.to_pylist()
    taken = {_key(os.fsdecode(path)) for path in new_paths}
    tagger = _Tagger(table, files[renamed])
    for row, group in itertools.groupby(sorted(renamed.tolist(), key=rows.__getitem__), rows.__getitem__):
        members = list(group)
        pieces = tagger.cut([files[member] for member in members], [os.fsdecode(new_paths[at]) for at in members])
        for tag in _tags(table.places[origins[row]].side):
            tagged = [tag.join(parts) for parts in pieces]
            if taken.isdisjoint(map(_key, tagged)):
                break
        taken.update(map(_key, tagged))
        for member, path in zip(members, tagged, strict=True):
            new_paths[member] = os.fsencode(path)
    example = as_text(as_bytes([new_paths[renamed[0]]]))[0].as_py()
    table.log.notes.append(
        f"Renamed {count(np.count_nonzero(renamed < len(table)), 'sample')} whose name another folder has too, such as "
        f"{table.listing.examples(files[renamed[:1]])} to {quote(example)}."
    )
    return as_bytes(new_paths)


def _keys(paths: pa.Array) -> pa.Array:
    """Return a key for each path. Names that differ only in case or extension are one to some systems and loaders."""
    return pc.utf8_lower(pc.replace_substring_regex(as_text(paths), _EXTENSION, ""))


def _key(path: str) -> str:
    return path[: _end_of_stem(path)].lower()


def _end_of_stem(path: str) -> int:
    return len(os.path.splitext(path.removesuffix(".gz"))[0])  # noqa: PTH122


def _tags(side: str) -> Iterator[str]:
    yield f"_{side or 1}"
    yield from (f"_{side}{number}" for number in itertools.count(2))


class _Tagger:
    """Finds where a tag can go: after a field that all templates share, since that is what pairs the files."""

    def __init__(self, table: FolderTable, files: Array) -> None:
        self._table = table
        pairing = table.pairing
        keyed = [links.template.fields for links in pairing.links if links.template.fields]
        shared = [name for name in pairing.template.fields if all(name in fields for fields in keyed)]
        self._piece = Piece("field", shared[-1] if shared else "")
        if not pairing.links and "*" in pairing.template.text.rpartition("/")[2]:  # That leaves the columns alone.
            self._piece = Piece("*", "")
        self._sources: dict[int, tuple[Template, str]] = {}
        for template, matched in [(pairing.template, pairing.samples), *(links[:2] for links in pairing.links)]:
            wanted = np.intersect1d(matched, files)
            paths = table.matcher.paths_for(template, wanted).to_pylist()
            self._sources |= {file: (template, path) for file, path in zip(wanted.tolist(), paths, strict=True)}

    def cut(self, files: list[int], paths: list[str]) -> list[list[str]]:
        """Cut the new paths of a sample and its sidecars where the tag goes."""
        sources = [self._sources[file] for file in files]
        home = self._table.places[self._table.listing.folder_of[files[0]]].home
        folders = [name for name in home if all(name in path.split("/")[:-1] for path in paths)]
        if folders and not all(template.fields for template, _ in sources[1:]):  # Only their folder pairs them.
            ends = [[f"/{path}".rindex(f"/{folders[-1]}/") + len(folders[-1])] for path in paths]
        else:
            value = None
            ends = []
            for (template, old), path in zip(sources, paths, strict=True):
                value, tails = template.tails(old, self._piece, value)
                ends.append([len(path) - len(tail) for tail in tails if path.endswith(tail)] or [_end_of_stem(path)])
        return [
            [path[start:end] for start, end in itertools.pairwise([0, *places, len(path)])]
            for path, places in zip(paths, ends, strict=True)
        ]
