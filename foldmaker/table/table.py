"""What every table offers. names.py, sampling.py and columns.py have the functions that take one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from foldmaker.table.named_files import NamedFiles
from foldmaker.table.sample_files import SampleFiles
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, Log
from foldmaker.util.streams import FileName

_FIRST_ROWS = 64  # in which the keys of a frame's dicts are looked for


class Names(list[str]):
    """A table's column names, which can be blank or repeated. Names may be appended, but never changed."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        super().__init__(names)
        self._positions: dict[str, list[int]] = {}
        self._indexed = 0

    def positions(self, name: str) -> list[int]:
        """Return the positions of the columns with exactly this name."""
        for position in range(self._indexed, len(self)):
            self._positions.setdefault(self[position], []).append(position)
        self._indexed = len(self)
        return self._positions.get(name, [])


class InnerKey(NamedTuple):
    """Where a dotted name such as meta.source leads. With no path, it is a column that is read but never written."""

    column: int
    path: tuple[str, ...] = ()


class Table(ABC):
    """Columns are addressed by position. A subclass gives `__len__` and `read`, and overrides what it can do better."""

    reading_options: ClassVar[tuple[str, ...]] = ()  # those that the format has a use for
    has_types = True  # False where every cell is text, whatever it holds

    def __init__(self, name: str, names: Iterable[str] = ()) -> None:
        self.name = name  # for messages
        self.log = Log()
        self.resources = ExitStack()  # closed with the table

        self.names = Names(names)
        self.name_hint = ""  # what to try when a column is not found
        self.index: list[int] = []  # columns that label rows: a pandas index, R's row names
        self.is_index_leftover = False  # whether the index is only what filtering left, which text has no use for
        self.inner: dict[int, InnerKey] = {}  # names that options can give, but that are no stored columns
        self.media: list[int] = []  # columns known to hold images, audio or the like, which are costly to read
        self.own_folds: list[int] = []  # columns that the table itself adds, to say how it is split
        self.decimal_comma = False  # how to read 1,234 and 1.234 when no other value of the column settles it
        self.verbatim: set[str] = set()  # key columns whose meaning a numeric type would change

        self.nbytes = 0  # an estimate of the size of all values
        self.first_bytes = b""  # of a text file, by which the rest is judged before it is scanned
        self.seek_points: Array | None = None  # the rows that reading can start from, if it cannot start from any
        self.files: list[Path] = []
        self.file_name: FileName | None = None  # None for a frame
        self.folder: Path | None = None  # where the file lies, or None for a frame or a stream
        self.sample_files: SampleFiles | None = None  # if each row stands for a file
        self.boxes: str | None = None  # the column that lists the class of each box, which is balanced by default
        self.file_column: str | None = None  # the column that names each row's file. Rows with one file stay together.
        self.named_files: list[NamedFiles] = []  # for each template by which the rows name files
        self.write_error: FoldError | None = None  # why no table can be written from this one

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        """Read columns or inner keys as they are stored, for all rows or for ascending `rows`."""

    def where(self, row: int) -> str:
        """Point at a row in a message."""
        return f"row {row + 1:,}"

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        """Return the types that `batches` gives."""
        return next(self.batches(columns)).schema

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        """Yield the values to write, in input order. Text may be dictionary-encoded.

        With `for_text`, a table may give its own spelling of some values. It may raise `Retyped`, after which this
        must be called again.
        """
        yield pa.Table.from_arrays(self.read(columns), [self.names[column] for column in columns])

    def map_column[T](self, work: Callable[[pa.ChunkedArray], T], column: int, rows: Array | None) -> Iterator[T]:
        """Apply a function to one piece of a column after another, so that it need never be held whole."""
        yield work(self.read([column], rows)[0])

    def inner_keys(self, column: int, wanted: str = "") -> list[tuple[str, ...]]:
        """List the paths to the keys within a column of objects. Only `wanted` need be sought beyond the first rows."""
        [first] = self.read([column], np.arange(min(len(self), _FIRST_ROWS)))
        return list(_struct_paths(first.type))

    def complete_names(self) -> None:  # noqa: B027
        """Make sure that `names` has every column. JSON shows some only in its last records."""

    @property
    def rows_once(self) -> int:
        """The number of leading rows that hold each sample once. The files of several splits repeat the samples."""
        return len(self)

    def estimate_bytes(self, columns: Sequence[int]) -> int:
        """Estimate the size of what `batches` gives."""
        return self.nbytes * len(columns) // max(len(self.names), 1)


class Retyped(Exception):
    """Later values did not fit the types taken from the first ones. The table now has better types."""


def _struct_paths(kind: pa.DataType) -> Iterator[tuple[str, ...]]:
    for field in kind if pa.types.is_struct(kind) else ():
        yield (field.name,)
        yield from ((field.name, *path) for path in _struct_paths(field.type))


def inner_values(values: pa.ChunkedArray, path: tuple[str, ...]) -> pa.ChunkedArray:
    """Follow a path into a column of structs. A key that none of the rows has gives nulls."""
    for key in path:
        place = values.type.get_field_index(key) if pa.types.is_struct(values.type) else -1
        values = values.flatten()[place] if place >= 0 else pa.chunked_array([pa.nulls(len(values))])
    return values
