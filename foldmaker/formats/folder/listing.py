"""Lists the files under a directory."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, bincount, take, text, texts, to_numpy
from foldmaker.util.messages import FoldError, count, listing, printable, quote, quoted
from foldmaker.util.streams import link_chain
from foldmaker.util.threads import progress
from foldmaker.values.celltypes import cast

_CLUTTER = {b"thumbs.db", b"desktop.ini", b"__macosx", b"icon\r"}
_EXTENSION = r"(?is)^(?P<stem>.+?)(?P<extension>\.nii\.gz|\.3gp|\.[a-z][a-z0-9]{0,7})?$"
_ENTRIES_A_STEP = 10_000  # of the progress bar

_Links = dict[tuple[str, ...], str]  # one link for each chain of folders that links lead through


class _Files(NamedTuple):
    """Some files of one folder."""

    folder: bytes  # relative, and ending with a slash unless it is the root
    names: list[bytes]
    sizes: list[int]


@dataclass(frozen=True)
class Listing:
    """The visible files, sorted by path. Names stay bytes, since they need not be UTF-8."""

    root: Path
    folders: list[bytes]
    folder_of: Array  # each file's place in `folders`
    raw_names: pa.Array
    raw_paths: pa.Array
    sizes: Array
    linked: list[Path]  # the links to folders, and of the links to files one for each folder that they lead through

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def paths(self) -> pa.Array:
        return as_text(self.raw_paths)

    @cached_property
    def names(self) -> pa.Array:
        return as_text(self.raw_names)

    @cached_property
    def _cut_names(self) -> list[pa.Array]:
        return list(pc.extract_regex(self.names, _EXTENSION).flatten())

    @property
    def suffixes(self) -> pa.Array:
        """The extensions as they are spelled."""
        return self._cut_names[1]

    @property
    def stems(self) -> pa.Array:
        return self._cut_names[0]

    @cached_property
    def _extensions(self) -> pa.DictionaryArray:
        return pc.ascii_lower(self.suffixes).dictionary_encode()

    @cached_property
    def extensions(self) -> list[str]:
        """The distinct extensions, in lower case."""
        return list(self._extensions.dictionary.to_pylist())

    @cached_property
    def extension_of(self) -> Array:
        return to_numpy(self._extensions.indices)

    def has_extension(self, extensions: frozenset[str]) -> Array:
        return np.array([extension in extensions for extension in self.extensions], bool)[self.extension_of]

    def full_paths(self, files: Array, absolute: bool = False) -> pa.Array:
        """Return the files' paths with the root in front, as bytes."""
        root = text(os.fsencode(self.root.resolve() if absolute else self.root) + b"/").cast(pa.binary())
        return pc.binary_join_element_wise(root, take(self.raw_paths, files), text("").cast(pa.binary()))

    def shown(self, file: int) -> str:
        return printable(str(self.root / self.paths[int(file)].as_py()))

    def examples(self, files: Array, most: int = 3) -> str:
        return quoted(take(self.paths, files[:most]).to_pylist(), most, len(files))

    def kinds(self, files: Array) -> str:
        """Count the files by extension for a message, such as "80 '.jpg' files, 3 '.txt' files"."""
        totals = bincount(self.extension_of[files], len(self.extensions))
        nouns = [f"{quote(extension)} file" if extension else "extensionless file" for extension in self.extensions]
        return listing([count(totals[code], nouns[code]) for code in np.argsort(-totals) if totals[code]], 4)


def as_text(names: pa.Array) -> pa.Array:
    """Decode names as UTF-8, with escapes for invalid bytes."""
    decoded = cast(names, pa.string())
    if decoded is not None:
        return decoded
    return texts(name.decode(errors="backslashreplace") for name in names.to_pylist())


def as_bytes(names: list[bytes]) -> pa.Array:
    return texts(names).view(pa.binary())


def folder_texts(names: list[str]) -> pa.Array:
    """Return names that came from the system as text, with escapes for invalid bytes."""
    return as_text(as_bytes(list(map(os.fsencode, names))))


def list_files(root: Path) -> Listing:
    links: _Links = {}
    found = list(
        progress(_walk(os.fsencode(root) + b"/", links), "Listing files", None, lambda files: len(files.names))
    )
    if not found:
        raise FoldError(f"The directory {printable(str(root))} holds no files. Name a table, or a folder of samples.")
    place_of = {folder: place for place, folder in enumerate(dict.fromkeys(files.folder for files in found))}
    folders = list(place_of)
    folder_of = np.repeat([place_of[files.folder] for files in found], [len(files.names) for files in found])
    names = as_bytes([name for files in found for name in files.names])
    sizes = np.concatenate([files.sizes for files in found])
    paths = pc.binary_join_element_wise(take(as_bytes(folders), folder_of), names, text("").cast(pa.binary()))
    order = to_numpy(pc.array_sort_indices(paths))
    linked = list(map(Path, links.values()))
    return Listing(root, folders, folder_of[order], take(names, order), take(paths, order), sizes[order], linked)


def _walk(root: bytes, links: _Links) -> Iterator[_Files]:
    """Yield the files under `root`. Links are followed, as data loaders do, and are recorded in `links`."""
    waiting: list[tuple[bytes, tuple[os.stat_result, ...]]] = [(b"", ())]
    while waiting:
        folder, above = waiting.pop()
        status = os.stat(root + folder)  # noqa: PTH116
        if any(os.path.samestat(status, other) for other in above):
            raise _bad_link(root + folder.rstrip(b"/"), "leads back to a folder that holds it, in a loop")
        with os.scandir(root + folder) as entries:
            while some := list(islice(entries, _ENTRIES_A_STEP)):
                files, subfolders = _classify(folder, some, links)
                waiting += [(folder + name + b"/", (*above, status)) for name in subfolders]
                if files.names:
                    yield files


def _classify(folder: bytes, entries: list[os.DirEntry[bytes]], links: _Links) -> tuple[_Files, list[bytes]]:
    files = _Files(folder, [], [])
    subfolders = []
    for entry in entries:
        name = entry.name
        if name.startswith(b".") or name.lower() in _CLUTTER:
            continue
        status = _follow(entry, links) if entry.is_symlink() else entry.stat()
        if stat.S_ISREG(status.st_mode):
            files.names.append(name)
            files.sizes.append(status.st_size)
        elif stat.S_ISDIR(status.st_mode):
            subfolders.append(name)
        else:
            raise FoldError(f"{_shown(entry.path)} is a pipe or a device, not a file. Move it out of the folder.")
    return files, subfolders


def _follow(link: os.DirEntry[bytes], links: _Links) -> os.stat_result:
    try:
        status = link.stat()
    except OSError as error:
        raise _bad_link(link.path, f"cannot be followed ({error.strerror})") from None
    chain = link_chain(os.fsdecode(link.path))
    links[tuple(chain if stat.S_ISDIR(status.st_mode) else map(os.path.dirname, chain))] = chain[0]
    return status


def _shown(path: bytes) -> str:
    return printable(os.path.normpath(path).decode(errors="backslashreplace"))


def _bad_link(path: bytes, problem: str) -> FoldError:
    return FoldError(f"The link {_shown(path)} {problem}.\nMend or remove it.")
