"""Reads the sides of a folder from the files that name them: a data.yaml, or lists such as train.txt and val.txt."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.folds import role_of
from foldmaker.formats.folder.annotations.yolo_config import find_side_paths
from foldmaker.formats.folder.levels import side_role
from foldmaker.formats.folder.listing import as_bytes, as_text, folder_texts
from foldmaker.formats.folder.table import FolderTable
from foldmaker.formats.folder.words import MEDIA
from foldmaker.table.names import other_columns
from foldmaker.table.sample_files import SampleFiles
from foldmaker.table.table import InnerKey, Table
from foldmaker.util.arrays import Array, combine_chunks, occurs, take, text, texts, to_numpy
from foldmaker.util.messages import FoldError, count, printable, quote, quoted


def with_named_sides(table: FolderTable) -> Table:
    """Return the table with the sides that its files name, or as it is if they say what its folders do."""
    if len(table.own_folds) > 1:
        return table
    finder = _Finder(table)
    sides = finder.sides()
    if not sides:
        return _with_stray_sidecars(table)
    # A sample that nothing names stays on its folder's side.
    unnamed = ~occurs(np.concatenate(list(sides.values())), len(table))
    by_folder = combine_chunks(table.read(table.own_folds)[0]).cast(pa.string()) if table.own_folds else None
    if by_folder is not None and _agree(sides, by_folder):
        return table
    rest = np.flatnonzero(unnamed)
    others = take(texts(["unused"]), np.zeros(len(rest), np.int8))
    if by_folder is not None:
        others = pc.coalesce(take(by_folder, rest), others)
    if len(rest):
        examples = table.listing.examples(table.pairing.samples[rest])
        table.log.notes.append(f"{finder.source} put {count(len(rest), 'sample')} on no side: {examples}.")
    table.log.guesses.append(f"{finder.source} gave the samples their sides.")
    named = take(texts(sides), np.repeat(np.arange(len(sides)), [len(rows) for rows in sides.values()]))
    return NamedSides(table, np.concatenate([*sides.values(), rest]), pa.concat_arrays([named, others]))


def _with_stray_sidecars(table: FolderTable) -> Table:
    """Put a sample on each side that holds one of its files, so that a pair which was parted shows as a leak."""
    pairing = table.pairing
    sides = table.matcher.numbered(lambda place: place.side_key)
    has_side = np.array([bool(place.side) for place in table.places])[table.listing.folder_of]
    owners = pairing.samples[pairing.owners]
    is_stray = (sides[pairing.sidecars] != sides[owners]) & has_side[pairing.sidecars] & has_side[owners]
    is_stray &= table.listing.has_extension(MEDIA)[pairing.sidecars]
    if not is_stray.any():
        return table
    strays = pairing.sidecars[is_stray]
    table.log.notes.append(f"{table.listing.examples(strays)} and the samples of those names are on different sides.")
    files = np.concatenate([pairing.samples, strays])
    names = folder_texts([side_role(place.side) or place.side or "unused" for place in table.places])
    rows = np.concatenate([np.arange(len(table)), pairing.owners[is_stray]])
    return NamedSides(table, rows, take(names, table.listing.folder_of[files]))


def _agree(sides: dict[str, Array], by_folder: pa.Array) -> bool:
    """Return whether each named side is the whole of one folder's side, and of another one each."""
    coded = by_folder.dictionary_encode()
    codes = to_numpy(coded.indices, -1)
    firsts = {side: int(codes[rows[0]]) for side, rows in sides.items()}
    if min(firsts.values()) < 0 or len(set(firsts.values())) < len(firsts):
        return False
    if "train" in firsts and coded.dictionary[firsts["train"]].as_py() != "train":
        return False
    return all(np.array_equal(rows, np.flatnonzero(codes == firsts[side])) for side, rows in sides.items())


class _Finder:
    """Finds the samples that a path names. It may have been written on another machine, so only its end must fit."""

    def __init__(self, table: FolderTable) -> None:
        self._table = table
        self._listing = table.listing
        self._paths = take(table.listing.paths, table.pairing.samples)
        self.source = "The lists"

    def sides(self) -> dict[str, Array]:
        """Return the rows of each side, in ascending order."""
        config, side_paths = find_side_paths(self._listing, self._table.pairing.unmatched)
        if side_paths:
            self.source = printable(str(config))
            base = config.parent.relative_to(self._listing.root).as_posix()
            sides = {}
            for side, entries in side_paths.items():
                found = [self._of_entry(entry, base) for entry in entries]
                if lost := [entry for entry, rows in zip(entries, found, strict=True) if not len(rows)]:
                    self._table.log.notes.append(
                        f"{self.source} gives {side} as {quoted(lost)}, where {self._table.name} has no sample."
                    )
                sides[side] = np.unique(np.concatenate(found))
        else:
            lists = [path for path in sorted(self._listing.root.glob("*.txt")) if role_of(path.stem)]
            sides = {path.stem: self._of_list(path, ".") for path in lists}
        sides = {side: rows for side, rows in sides.items() if len(rows)}
        if side_paths and not self._table.own_folds and len(sides) < 2:
            raise FoldError(f"{self.source} names no two sides with samples in {self._table.name}. Mend its paths.")
        if "test" in sides and np.array_equal(sides["test"], sides.get("val", [])):
            del sides["test"]  # Ultralytics needs a val, so a set with only train and test names the test part twice.
        return sides

    def _of_entry(self, entry: str, base: str) -> Array:
        """Return the samples in a folder or a list.

        A path that leads nowhere is tried without its first names, but never without its side: test/images is not
        all of images/.
        """
        root = self._listing.root.resolve()
        written = PurePosixPath(entry.replace("\\", "/"))
        paths = [Path(os.path.normpath(root / base / written))]
        if not paths[0].exists():
            names = written.parts
            sides = [depth for depth, name in enumerate(names) if side_role(name) or name.endswith(".txt")]
            paths = [root.joinpath(base, *names[depth:]) for depth in range(max(sides, default=0) + 1)]
        for path in paths:
            if ".." in path.parts or not path.is_relative_to(root):
                continue
            if path.suffix == ".txt" and path.is_file():
                return self._of_list(path, path.parent.relative_to(root).as_posix())
            start = "".join(f"{name}/" for name in path.relative_to(root).parts)
            if len(rows := np.flatnonzero(to_numpy(pc.starts_with(self._paths, start)))):
                return rows
        return np.zeros(0, np.intp)

    def _of_list(self, path: Path, base: str) -> Array:
        """Return the samples that a list names, each by its path or its stem, and perhaps with a label after it."""
        lines = as_text(as_bytes(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()))
        lines = pc.replace_substring(pc.utf8_trim_whitespace(lines), "\\", "/")
        lines = lines.filter(pc.not_equal(lines, text("")))
        stems = take(self._listing.stems, self._table.pairing.samples)
        rows = np.full(len(lines), -1)
        for ends in (lines, pc.replace_substring_regex(lines, r"[\s,].*", "")):
            while (rows < 0).any():
                beside = pc.binary_join_element_wise(text(base), ends, text("/"))
                for names, known in ((beside, self._paths), (ends, self._paths), (ends, stems)):
                    rows = np.where(rows < 0, to_numpy(pc.index_in(names, known), -1), rows)
                shorter = pc.replace_substring_regex(ends, "^[^/]*/", "", max_replacements=1)
                if shorter.equals(ends):
                    break
                ends = shorter
        if len(lost := np.flatnonzero(rows < 0)) and len(lost) < len(rows):
            examples = quoted(take(lines, lost[:3]).to_pylist(), 3, len(lost))
            self._table.log.notes.append(
                f"Found no sample for {count(len(lost), 'line')} of {quote(path.name)}: {examples}."
            )
        return np.unique(rows[rows >= 0])


class NamedSides(Table):
    """A row for each sample on each side, so that a sample which is on two sides is there twice."""

    def __init__(self, folder: FolderTable, samples: Array, sides: pa.Array) -> None:
        super().__init__(folder.name)
        self._folder = folder
        self._samples = samples
        self._sides = sides
        self.names.extend([*(folder.names[position] for position in other_columns(folder)), "split"])
        self.own_folds = [len(self.names) - 1]
        self.inner = {position: InnerKey(position) for position in self.own_folds}
        self.log = folder.log
        self.files = folder.files
        self.nbytes = folder.nbytes
        assert folder.sample_files is not None
        paths, sizes, originals, _ = folder.sample_files
        self.sample_files = SampleFiles(take(paths, samples), sizes[samples], take(originals, samples))
        self.boxes = folder.boxes

    def __len__(self) -> int:
        return len(self._samples)

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        rows = np.arange(len(self)) if rows is None else rows
        return [
            pa.chunked_array([take(self._sides, rows)])
            if column in self.own_folds
            else take(self._folder.read([column])[0], self._samples[rows])
            for column in columns
        ]

    def where(self, row: int) -> str:
        return self._folder.where(int(self._samples[row]))
