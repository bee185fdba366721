"""What every table offers: column names, and the values of chosen columns."""

from __future__ import annotations

import fnmatch
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from ..arrays import Array
from ..messages import FoldError, Log, clip, listing, quote, suggestion

SAMPLE_ROWS = 40_000
WHOLE_CELLS, WHOLE_BYTES = 4_000_000, 64 << 20  # a table within both is its own sample


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().strip('"').casefold()


class Table(ABC):
    """Columns are addressed by position, since names can be blank or repeated."""

    decimal_comma = False  # how to read 1,234 and 1.234 when no other value of the column settles it
    name_hint = ""  # what to try when a column is not found

    def __init__(self, name: str) -> None:
        self.name = name
        self.names: list[str] = []
        self.index: list[int] = []  # columns that label rows: a pandas index, R's row names
        self.verbatim: set[str] = set()  # key columns whose meaning a numeric type would change
        self.files: list[Path] = []
        self.nbytes = 0  # an estimate of the size of all values
        self.log = Log()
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

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            places.setdefault(name, []).append(position)
        return places

    def exactly(self, name: str) -> list[int]:
        return self._exact.get(name, [])

    def matches(self, name: str) -> list[int]:
        loose = _loose(name)
        return self.exactly(name) or [i for i, other in enumerate(self.names) if _loose(other) == loose]

    def find(self, name: str) -> int:
        found = self.matches(name)
        if len(found) == 1:
            if self.names[found[0]] != name:
                self.log.guesses.append(f"Took {quote(name)} to mean the column {quote(self.names[found[0]])}.")
            return found[0]
        if found:
            places = listing([str(position + 1) for position in found])
            raise FoldError(
                f"The name {quote(name)} is repeated in {self.name}: columns {places} have it.\n"
                "Rename all but one of them."
            )
        raise FoldError(
            f"{self.name} has no column {quote(name)}.{suggestion(name, self.names[:5000])}\n"
            f"Columns: {self.some_names()}{self.name_hint}"
        )

    def glob(self, pattern: str) -> list[int]:
        """The columns that match a pattern, unless a real column has that name."""
        if not self.matches(pattern) and set(pattern) & set("*?["):
            found = [i for i, name in enumerate(self.names) if fnmatch.fnmatchcase(name.strip(), pattern)]
            found = found or [i for i, n in enumerate(self.names) if fnmatch.fnmatchcase(_loose(n), _loose(pattern))]
            if found:
                return found
        return [self.find(pattern)]

    def some_names(self) -> str:
        return listing([clip(name, 60) for name in self.names[:30]], 30, len(self.names))

    def others(self, columns: Sequence[int]) -> list[int]:
        taken = set(columns)
        return [position for position in range(len(self.names)) if position not in taken]

    def where(self, row: int) -> str:
        return f"row {row + 1:,}"

    def sample(self) -> Array:
        """All rows of a small table; of a large one, a few evenly spaced runs of bounded size."""
        rows, width = len(self), len(self.names)
        share = min(WHOLE_CELLS / max(rows * width, 1), WHOLE_BYTES / max(self.nbytes, 1))
        if share >= 1 or rows <= 64:
            return np.arange(rows)
        run = max(min(SAMPLE_ROWS, int(rows * share) // 2) // 8, 8)
        return (np.arange(8)[:, None] * ((rows - run) // 7) + np.arange(run)).ravel()


class Source(Table):
    """A table that can also be written out."""

    def with_index(self, columns: list[int], path: str) -> list[int]:
        """The columns to store in `path` so that a reader sees `columns`."""
        return columns

    @abstractmethod
    def schema(self, columns: Sequence[int]) -> pa.Schema:
        """The types that `batches` gives."""

    @abstractmethod
    def batches(self, columns: Sequence[int]) -> Iterator[pa.Table]:
        """Typed values in input order, in which text may be dictionary-encoded.

        May raise `Retyped`, after which it must be called again.
        """


class Retyped(Exception):
    """Later values did not fit the types taken from the first ones. The table now has better types."""
