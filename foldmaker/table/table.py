"""What every table offers: column names, and the values of chosen columns."""

from __future__ import annotations

import fnmatch
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from foldmaker.table.sample_files import SampleFiles
from foldmaker.util import memory
from foldmaker.util.arrays import Array, ranks, to_numpy, whole
from foldmaker.util.batches import in_slabs
from foldmaker.util.messages import FoldError, Log, clip, listing, quote, suggestion
from foldmaker.util.streams import FileName
from foldmaker.util.threads import drained, progress

SAMPLE_RUNS = 8
_LEAST_SAMPLE = SAMPLE_RUNS**2  # in rows
_SAMPLE_COPIES = 12  # that are made while a sample is looked at
_NAMES_SEARCHED = 5000  # for one that is like a misspelt name
_NAMES_SHOWN = 30
_NAME_WIDTH = 60
_ID_ROWS = 1000  # A column of long ids shows them from its start,
_ID_COLUMNS = 20  # and is among the first columns of integers.

T = TypeVar("T")


class SampleSize(NamedTuple):
    """A table within the cells and the bytes is its own sample. Of any other, half as much is taken, up to the rows."""

    cells: int
    nbytes: int
    rows: int


QUICK = SampleSize(600_000, 8 << 20, 24_000)
THOROUGH = SampleSize(4_000_000, 64 << 20, 40_000)


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().strip('"').removeprefix("#").lstrip().casefold() or name.strip()


def _matching(names: Iterable[str], pattern: str) -> list[int]:
    return [position for position, name in enumerate(names) if fnmatch.fnmatchcase(name, pattern)]


def distinct_names(names: list[str]) -> list[str]:
    """Blank and repeated names, which Parquet readers refuse, as pandas names them."""
    written = set(names)
    taken = set()
    distinct = []
    copies = Counter[str]()
    for position, name in enumerate(names):
        base = name if name.strip() else f"Unnamed: {position}"
        candidate = base
        # A made-up name must also avoid the names that are still to come.
        while candidate in taken or (candidate != name and candidate in written):
            copies[base] += 1
            candidate = f"{base}.{copies[base]}"
        taken.add(candidate)
        distinct.append(candidate)
    return distinct


def _struct_paths(kind: pa.DataType) -> Iterator[tuple[str, ...]]:
    for field in kind if pa.types.is_struct(kind) else ():
        yield (field.name,)
        yield from ((field.name, *path) for path in _struct_paths(field.type))


def inner_values(values: pa.ChunkedArray, path: tuple[str, ...]) -> pa.ChunkedArray:
    """A frame's dicts get their type from the rows that are read, which may all lack a key."""
    for key in path:
        place = values.type.get_field_index(key) if pa.types.is_struct(values.type) else -1
        values = values.flatten()[place] if place >= 0 else pa.chunked_array([pa.nulls(len(values))])
    return values


class Inner(NamedTuple):
    """Where a dotted name such as meta.source leads."""

    column: int
    path: tuple[str, ...]


class Origin:
    """Where a column comes from: how its text is to be read, and how a message points at one of its rows."""

    decimal_comma = False  # how to read 1,234 and 1.234 when no other value of the column settles it
    has_types = True  # False where every cell is text, whatever it holds
    boxes: str | None = None  # a column that lists each box's class, so that a repeated label counts each time

    def __init__(self, name: str) -> None:
        self.name = name
        self.verbatim: set[str] = set()  # key columns whose meaning a numeric type would change
        self.own_folds: list[int] = []  # columns that the table itself adds, to say how it is split
        self.log = Log()

    def where(self, row: int) -> str:
        return f"row {row + 1:,}"


class Table(Origin, ABC):
    """Columns are addressed by position, since names can be blank or repeated."""

    name_hint = ""  # what to try when a column is not found
    sample_files: SampleFiles | None = None  # if each row stands for a file

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.names: list[str] = []
        self.index: list[int] = []  # columns that label rows: a pandas index, R's row names
        self.inner: dict[int, Inner] = {}  # names that stand for a key within another column, and are no columns
        self.media: list[int] = []  # columns known to hold images, audio or the like, which are costly to read
        self.files: list[Path] = []
        self.nbytes = 0  # an estimate of the size of all values
        self.resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        """Key columns as they are stored, for all rows or for ascending `rows`."""

    def read_keys(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        """`read`, for columns among which some may be inner keys."""
        places = [self.inner.get(column, Inner(column, ())) for column in columns]
        stored = self.read([place.column for place in places], rows)
        return [inner_values(stored.pop(0), place.path) for place in places]

    def map_column(self, work: Callable[[pa.ChunkedArray], T], column: int, rows: Array | None) -> Iterator[T]:
        """Work on one piece of a key column after another, so that it need never be held whole."""
        yield work(self.read_keys([column], rows)[0])

    def inner_keys(self, column: int) -> list[tuple[str, ...]]:
        """The paths to the keys within a column of structs."""
        [first] = self.read([column], np.arange(min(len(self), _LEAST_SAMPLE)))
        return list(_struct_paths(first.type))

    @property
    def rows_once(self) -> int:
        """How many of the first rows hold each sample once. The files of several splits hold it again and again."""
        return len(self)

    def rough_rows(self) -> int:
        """About the number of rows, without reading them all."""
        return len(self)

    def attach(self, arrays: Mapping[str, Any]) -> None:
        """Let these names stand for values that are given beside the table. Only a frame is ever given any."""

    def complete_names(self) -> None:
        """Make sure that `names` has every column. A format may know only some until it has read all rows."""

    def add_names(self, names: list[str]) -> None:
        for name in names:
            places = self._exact.setdefault(name, [])
            places.append(len(self.names))
            self.names.append(name)

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            places.setdefault(name, []).append(position)
        return places

    def exactly(self, name: str) -> list[int]:
        return self._exact.get(name, [])

    def matches(self, name: str) -> list[int]:
        """The columns with this name, or else those that have it but for case, outer spaces and quotes."""
        if not self.exactly(name):
            self.complete_names()
        return self.exactly(name) or self._loosely(name) or self._dotted(name)

    def twin_of(self, other: Table, column: int) -> int:
        """This table's column of the same name, or -1. The same position is tried first, since names can repeat."""
        name = other.names[column]
        if self.names[column : column + 1] == [name]:
            return column
        found = self.matches(name)
        return found[0] if len(found) == 1 else -1

    def _loosely(self, name: str) -> list[int]:
        loose = _loose(name)
        found = [position for position, other in enumerate(self.names) if _loose(other) == loose]
        if not found and name.startswith("Unnamed: "):  # what pandas calls a column with a blank name
            found = [position for position, other in enumerate(distinct_names(self.names)) if other == name]
        if not found and not name:  # The table has been through pandas, or through a format that needs names.
            found = [position for position, other in enumerate(self.names) if other == f"Unnamed: {position}"]
        return found

    def _dotted(self, name: str) -> list[int]:
        """The inner key that a name such as meta.source stands for, which is given a position of its own."""
        for cut in reversed([place for place, letter in enumerate(name) if letter == "."]):
            for column in self.exactly(name[:cut]):
                path = None if column in self.inner else self._inner_path(column, name[cut + 1 :])
                if path:
                    self.inner[len(self.names)] = Inner(column, path)
                    self.add_names([name])
                    return self.exactly(name)
        return []

    def _inner_path(self, column: int, dotted: str) -> tuple[str, ...] | None:
        paths = self.inner_keys(column)
        exact = [path for path in paths if ".".join(path) == dotted]
        alike = exact[:1] or [path for path in paths if _loose(".".join(path)) == _loose(dotted)]
        return alike[0] if len(alike) == 1 else None

    def dotted_names(self, column: int) -> list[str]:
        return [".".join([self.names[column], *path]) for path in self.inner_keys(column)]

    def find(self, name: str) -> int:
        found = self.matches(name)
        if len(found) == 1:
            [column] = found
            if self.names[column] != name:
                self.log.guesses.append(f"Took {quote(name)} to mean the column {quote(self.names[column])}.")
            return column
        if found:
            places = listing([str(position + 1) for position in found])
            raise FoldError(
                f"The name {quote(name)} is repeated in {self.name}: columns {places} have it.\n"
                "Rename all but one of them."
            )
        if "," in name and all(map(self.matches, name.split(","))):
            raise FoldError(
                f"{self.name} has no column {quote(name)}. For several, repeat the option, or in Python pass a list."
            )
        known = self.names[:_NAMES_SEARCHED]
        for column in self.exactly(name.partition(".")[0]):
            known = self.dotted_names(column) + known
        raise FoldError(
            f"{self.name} has no column {quote(name)}.{suggestion(name, known)}\n"
            f"Columns: {self.some_names()}{self.name_hint}"
        )

    def glob(self, pattern: str) -> list[int]:
        """The columns that match a pattern, unless a real column has that name."""
        has_wildcard = any(wildcard in pattern for wildcard in "*?[")
        if has_wildcard and not self.matches(pattern):
            found = _matching(map(str.strip, self.names), pattern)
            if not found:
                found = _matching(map(_loose, self.names), _loose(pattern))
            for column in [] if found else self.exactly(pattern.partition(".")[0]):
                found = [self.find(name) for name in fnmatch.filter(self.dotted_names(column), pattern)]
            if found:
                return found
        return [self.find(pattern)]

    def some_names(self) -> str:
        shown = [clip(name, _NAME_WIDTH) for name in self.names[:_NAMES_SHOWN]]
        return listing(shown, _NAMES_SHOWN, len(self.names))

    def others(self, columns: Sequence[int]) -> list[int]:
        taken = {*columns, *self.inner}
        return [position for position in range(len(self.names)) if position not in taken]

    def rows_in(self, nbytes: int) -> int:
        """About how many rows take this many bytes."""
        if not self.nbytes:
            return len(self)
        return len(self) * nbytes // self.nbytes

    def sample(self, size: SampleSize, spread: bool = True) -> Array:
        """All rows of a small table, and of a large one a few runs. Rows that belong together are often neighbours.

        With `spread`, the runs are evenly spaced. Without it, they start wherever the format reads them fastest.
        """
        rows = self.rows_once
        nbytes = size.nbytes
        if min(self.nbytes, nbytes) > QUICK.nbytes:
            nbytes = max(min(nbytes, memory.room() // _SAMPLE_COPIES), QUICK.nbytes)
        affordable = min(size.cells // max(len(self.names), 1), self.rows_in(nbytes))
        if rows <= max(affordable, _LEAST_SAMPLE):
            return np.arange(rows)
        wanted = max(min(size.rows, affordable // 2), _LEAST_SAMPLE)
        last_start = rows - wanted // SAMPLE_RUNS
        starts = np.arange(SAMPLE_RUNS) * (last_start // (SAMPLE_RUNS - 1))
        if not spread:
            starts = self._quick_starts(starts)
        runs = starts[:, None] + np.arange(wanted // len(starts))
        _, distinct = ranks(runs.ravel())  # Runs that were moved may overlap, or pass the end.
        return distinct[distinct < rows]

    def _quick_starts(self, starts: Array) -> Array:
        """Rows near these from which the format reads fastest. There may be fewer of them."""
        return starts


class Source(Table):
    """A table that can also be written out."""

    reading_options: ClassVar[tuple[str, ...]] = ()  # those that the format has a use for
    file_name: FileName | None = None  # None for a frame
    folder: Path | None = None  # where the file lies, or None for a frame or a stream

    def decoded_size(self, columns: Sequence[int]) -> int:
        """About the bytes that `batches` gives."""
        return self.nbytes * len(columns) // len(self.names)

    def preload(self, columns: Sequence[int], room: int) -> None:
        """If the format can, and `room` bytes are enough, start to read what `batches` will be asked for."""

    def refuse_unwritable(self) -> None:
        """Raise if some values would be wrong in a table of any format."""

    def has_long_integers(self, columns: Sequence[int]) -> bool:
        """Whether the table starts with integers that a double would round."""
        kinds = self.schema(columns).types
        integers = [column for column, kind in zip(columns, kinds, strict=True) if kind in (pa.int64(), pa.uint64())]
        heads = self.read(integers[:_ID_COLUMNS], np.arange(min(len(self), _ID_ROWS)))
        return any((np.abs(to_numpy(whole(head))) > 2**53).any() for head in heads)

    def with_index(self, columns: list[int], keeps_index: bool) -> list[int]:
        """The columns to store so that a reader sees `columns`. A pandas index is no column to the reader."""
        if keeps_index and self.has_types:
            return list(dict.fromkeys([*columns, *self.index]))
        return columns

    @abstractmethod
    def schema(self, columns: Sequence[int]) -> pa.Schema:
        """The types that `batches` gives."""

    @abstractmethod
    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Typed values in input order, in which text may be dictionary-encoded.

        May raise `Retyped`, after which it must be called again.
        """

    def slabs(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """What `batches` gives, but cut the other way: all rows of a few columns at a time."""
        return drained(in_slabs(pa.concat_tables(progress(self.batches(columns), "Reading", len(self), len))))

    def flat_batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """`batches` for a format whose cells are text, where the table knows a better text for some values."""
        return self.batches(columns)


class Retyped(Exception):
    """Later values did not fit the types taken from the first ones. The table now has better types."""
