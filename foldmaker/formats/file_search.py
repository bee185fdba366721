"""Finds the files that a table's rows name through path templates."""

import glob
import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.table.columns import read_columns
from foldmaker.table.named_files import NamedFiles
from foldmaker.table.names import find_column
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, bincount, combine_chunks, occurs, take, text, texts, to_numpy
from foldmaker.util.messages import FoldError, clip, count, flag, printable, quote, quoted
from foldmaker.util.threads import progress
from foldmaker.values.celltypes import integers, matches
from foldmaker.values.templates import Piece, Template, literal
from foldmaker.values.zones import as_string
lazy from foldmaker.formats.folder.listing import list_files

_LEADS_OUTSIDE = r"^/|^[A-Za-z]:/|(?:^|/)\.\.(?:/|$)|[\\\x00]"
_NEEDLESS = r"(^|/)(?:\.?/)+"  # as in ./a and a//b

type Run = pa.Array | Piece  # each row's text up to the next wildcard, or that wildcard


def find_named_files(table: Table, templates: Sequence[str]) -> list[NamedFiles]:
    """Return the files of each template. Raise if a row has no such file, or several that could be its sample."""
    if not len(table):
        raise FoldError(f"{table.name} has a header but no rows. Check the file.")
    found: list[NamedFiles] = []
    for template in map(Template, templates):
        found.append(_Search(table, template).files(found[0].paths if found else None))
    return found


def split_template(template: Template) -> tuple[str, str]:
    """Return the fixed folder that a template spells out before any field or wildcard, and the template of the rest."""
    start = "".join(piece.value for piece in takewhile(lambda piece: piece.kind == "text", template.pieces))
    fixed = start[: start.rfind("/") + 1]
    return fixed, template.text.removeprefix(literal(fixed))


class _Search:
    def __init__(self, table: Table, template: Template) -> None:
        self._table = table
        self._template = template
        self._option = flag("path", template.text)
        if not template.fields:
            raise FoldError(
                f"{self._option} has no field, so it cannot tell the files of {table.name} apart.\n"
                "Put a column's name in braces, as in 'images/{id}.jpg'."
            )
        fixed, self._rest = split_template(template)
        self._folder = (table.folder or Path()) / Path(fixed).expanduser()
        self._root = os.path.realpath(self._folder).replace(os.sep, "/").rstrip("/") + "/"
        self._cells = {field: self._read_cells(field) for field in template.fields}

    def _read_cells(self, field: str) -> pa.Array:
        table = self._table
        [column] = read_columns(table, [find_column(table, field)])
        if column.is_nested:
            raise FoldError(f"{self._option} needs one value in each row, but {quote(field)} holds lists or objects.")
        if column.is_text and integers(column.pool, pa.int64()) is None:
            table.verbatim.add(column.name)  # As a number, 1.10 would name another file.
        cells = as_string(combine_chunks(column.in_full())).cast(pa.string())
        if (is_blank := ~matches(cells, r"\S")).any():
            raise FoldError(
                f"{quote(field)} is blank at {self._where(is_blank)}, so {self._option} names no file there.\n"
                "Fill it in, or remove the row."
            )
        return cells

    def _where(self, is_wrong: Array) -> str:
        others = np.count_nonzero(is_wrong) - 1
        first = f"{self._table.where(int(is_wrong.argmax()))} of {self._table.name}"
        return f"{first} (and in {count(others, 'more row')})" if others else first

    def _runs(self, cells: dict[str, pa.Array]) -> list[Run]:
        """Fill the template in, from its fixed folder on. Raise if a row's path would leave that folder."""
        pieces = [Piece("text", ""), *Template(self._rest).pieces]
        blank = take(texts([""]), np.zeros(len(self._table), np.int8))
        runs: list[Run] = []
        for is_known, alike in groupby(pieces, lambda piece: piece.kind in ("text", "field")):
            if is_known:
                parts = [cells[value] if kind == "field" else text(value) for kind, value in alike]
                runs.append(pc.binary_join_element_wise(blank, *parts, text("")))
            else:
                runs += alike
        paths = _spelled(runs)
        if (is_outside := matches(paths, _LEADS_OUTSIDE)).any():
            raise FoldError(
                f"{self._option} gives {quote(paths[int(is_outside.argmax())].as_py())} at {self._where(is_outside)}, "
                f"which could lead outside the folder {printable(str(self._folder))}.\nA cell must be a relative path "
                "with forward slashes and no '..'. Put any way to another folder at the start of the template."
            )
        return [pc.replace_substring_regex(runs[0], _NEEDLESS, r"\1"), *runs[1:]]

    def files(self, samples: pa.Array | None) -> NamedFiles:
        """Return the template's files. They are sidecars if the rows already have their `samples`."""
        first, *wildcards = self._runs(self._cells)
        if not wildcards:
            files = self._existing(np.arange(len(self._table)), first)
            if len(files.rows) == len(self._table):
                return files
        # A listing also finds the names that differ from their cells in outer spaces, or in how accents are stored.
        runs = self._runs({field: pc.utf8_trim_whitespace(cells) for field, cells in self._cells.items()})
        files = self._existing(*_matching(runs, self._listed(runs)))
        if samples is not None and wildcards:
            files = files.filter(to_numpy(pc.not_equal(files.paths, take(samples, files.rows))))
        if (is_missing := ~occurs(files.rows, len(self._table))).any():
            path = self._folder / _spelled(runs)[int(is_missing.argmax())].as_py()
            start = "the table's folder" if self._table.folder else "the current directory"
            raise FoldError(
                f"There is no file {clip(str(path), 200)}, which is named at {self._where(is_missing)}.\n"
                f"Check {self._option}, which starts from {start}, or remove the rows that have no file."
            )
        if samples is None and (is_unclear := bincount(files.rows, len(self._table)) > 1).any():
            names = files.filter(files.rows == is_unclear.argmax()).names.to_pylist()
            raise FoldError(
                f"{self._option} matches {quoted(names, 3)} at "
                f"{self._where(is_unclear)}, but a row has one sample.\n"
                f"Narrow the template, and give the other files a {flag('path')} of their own."
            )
        return files

    def _listed(self, runs: list[Run]) -> list[str]:
        """List the paths within the folder that are as deep as some row's."""
        if not self._folder.is_dir():
            return []
        if any(piece.kind == "**/" for piece in self._template.pieces):
            return list(list_files(self._folder).paths.to_pylist())
        depths = pc.unique(pc.count_substring(_spelled(runs), "/")).to_pylist()
        found = (path for depth in depths for path in glob.iglob("*/" * depth + "*", root_dir=self._root))  # noqa: PTH207
        return sorted(os.fsencode(path.replace(os.sep, "/")).decode(errors="replace") for path in found)

    def _existing(self, rows: Array, names: pa.Array) -> NamedFiles:
        """Return those of the rows' paths that are files."""
        paths = pc.binary_join_element_wise(text(os.fsencode(self._root)), names, text("")).view(pa.binary())
        distinct = paths.dictionary_encode()
        sizes = []
        links = []
        for path in progress(distinct.dictionary.to_pylist(), "Finding files", len(distinct.dictionary), lambda _: 1):
            try:
                status = os.lstat(path)
                if stat.S_ISLNK(status.st_mode):
                    status = os.stat(path)  # noqa: PTH116
                    links.append(os.fsdecode(path))
            except PermissionError:
                raise
            except OSError:
                sizes.append(-1)
            else:
                sizes.append(status.st_size if stat.S_ISREG(status.st_mode) else -1)
        all_sizes = np.array(sizes, np.int64)[to_numpy(distinct.indices)]
        return NamedFiles(self._template, rows, paths, names, all_sizes, links).filter(all_sizes >= 0)


def _spelled(runs: list[Run]) -> pa.Array:
    """Return each row's path, with the wildcards as the template has them."""
    parts = [
        text(f"{{{run.value}}}" if run.kind == "choice" else run.kind) if isinstance(run, Piece) else run
        for run in runs
    ]
    return pc.binary_join_element_wise(*parts, text(""))


def _matching(runs: list[Run], paths: list[str]) -> tuple[Array, pa.Array]:
    """Return each pair of a row and a path that it matches, in the order of the rows.

    A cell may hold the text that follows its field, as a_b does in {id}_*.png, so one regular expression cannot take a
    path apart. Each path is cut in every way that gives texts which some row has, and the rows look theirs up.
    """
    known = {
        place: pc.utf8_normalize(run, "NFC").to_pylist() for place, run in enumerate(runs) if not isinstance(run, Piece)
    }
    allowed = {place: set(cells) for place, cells in known.items()}
    for place, run in enumerate(runs):
        if isinstance(run, Piece) and run.kind == "choice":
            allowed[place] = set(unicodedata.normalize("NFC", run.value).split(","))
    lengths = {place: set(map(len, cells)) for place, cells in allowed.items()}

    def cuts(rest: str, place: int) -> Iterator[tuple[str, ...]]:
        if place == len(runs):
            if not rest:
                yield ()
            return
        if place in allowed:
            ends = [end for end in lengths[place] if end <= len(rest) and rest[:end] in allowed[place]]
        elif runs[place].kind == "*":
            ends = list(range(len(rest.partition("/")[0]) + 1))
        else:
            ends = [0, *(end + 1 for end, letter in enumerate(rest) if letter == "/")]
        for end in ends:
            for later in cuts(rest[end:], place + 1):
                yield (rest[:end], *later) if place in known else later

    paths_of = defaultdict(list)
    for path in paths:
        for key in set(cuts(unicodedata.normalize("NFC", path), 0)):
            paths_of[key].append(path)
    by_row = [paths_of[key] for key in zip(*known.values(), strict=True)]
    rows = np.repeat(np.arange(len(by_row)), [len(found) for found in by_row])
    return rows, texts(path for found in by_row for path in found)
