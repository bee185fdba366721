"""The files of a split, read as one table whose last columns say which side each row is on."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from foldmaker.table.named_files import joined_named_files
from foldmaker.table.names import find_column, glob_columns, other_columns, same_column
from foldmaker.table.sample_files import joined_files
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, texts, to_arrow
from foldmaker.util.messages import FoldError, flag, listing, printable, quoted
from foldmaker.values.matching import joined


class Parted(Table):
    """The concatenation of several tables, with the columns that all of them have."""

    def __init__(
        self, tables: list[Table], labels: list[str], sides: dict[str, list[str]], ignored: Sequence[int] = ()
    ) -> None:
        """Join the tables. `sides` has each one's side in each split. The first one's `ignored` columns are dropped."""
        super().__init__(listing(list(map(printable, labels)), 3))
        self._tables = tables
        self._labels = labels
        self._find_columns(ignored)
        self._sides = sides
        self.own_folds = list(range(len(self.names), len(self.names) + len(self._sides)))
        for name in self._sides:
            while name in self.names:
                name = f"_{name}"
            self.names.append(name)
        self.has_types = any(table.has_types for table in tables)
        self.decimal_comma = tables[0].decimal_comma
        self.files = [path for table in self._tables for path in table.files]
        self.nbytes = sum(table.nbytes for table in tables)
        self.sample_files = joined_files([table.sample_files for table in self._tables])
        self.boxes = next((table.boxes for table in tables if table.boxes in self.names), None)
        self.file_column = tables[0].file_column if tables[0].file_column in self.names else None
        if all(table.named_files for table in tables):
            self.named_files = joined_named_files([table.named_files for table in tables], self._starts[:-1])

    def _find_columns(self, ignored: Sequence[int]) -> None:
        """Record where each table has each common column, and note the columns that some table lacks."""
        first = self._tables[0]
        for table in self._tables:
            table.complete_names()
        own = other_columns(first, ignored)
        matched = [[at if table is first else same_column(table, first, at) for table in self._tables] for at in own]
        self.lacking = [first.names[positions[0]] for positions in matched if -1 in positions]
        if self.lacking:
            self.log.notes.append(f"Left out {quoted(self.lacking)}, which not every file has.")
            self.name_hint = f"\nNot every file has {quoted(self.lacking)}."
        self._positions = [positions for positions in matched if -1 not in positions]
        if not self._positions:
            raise FoldError(
                f"{self.name} have no column in common. Each needs the same names, or pass {flag('no_header', True)}."
            )
        self.names.extend(first.names[positions[0]] for positions in self._positions)
        self.index = [place for place, positions in enumerate(self._positions) if positions[0] in first.index]

    def is_in_all(self, name: str) -> bool:
        """Return False if the first table has this column, or these of a glob, and another lacks it."""
        first = self._tables[0]
        outer = [first.inner[at].column if at in first.inner else at for at in glob_columns(first, name)]
        return not all(first.names[at] in self.lacking for at in outer)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *map(len, self._tables)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def rows_once(self) -> int:
        """The number of rows before the first table that the first split does not use."""
        sides = [*next(iter(self._sides.values())), "unused"]
        return int(self._starts[sides.index("unused", 1)])

    def read(self, columns: Sequence[int], rows: Array | None = None) -> list[pa.ChunkedArray]:
        real = [column for column in columns if column not in self.own_folds]
        pieces = []
        for place, table in enumerate(self._tables if real else []):
            own = None
            if rows is not None:
                low, high = np.searchsorted(rows, self._starts[place : place + 2])
                own = rows[low:high] - self._starts[place]
                if low == high and len(rows):
                    continue
            positions = [
                find_column(table, self.names[column]) if column in self.inner else self._positions[column][place]
                for column in real
            ]
            pieces.append(table.read(positions, own))
        found = {column: reduce(joined, parts) for column, parts in zip(real, zip(*pieces, strict=True), strict=True)}
        return [found[column] if column in found else self._side_cells(column, rows) for column in columns]

    def inner_keys(self, column: int, wanted: str = "") -> list[tuple[str, ...]]:
        """List the keys that all tables have. One that is wanted need only be in the first, for a clear error."""
        if column in self.own_folds:
            return []
        first, *others = (
            table.inner_keys(at, wanted) for table, at in zip(self._tables, self._positions[column], strict=True)
        )
        return first if wanted else [path for path in first if all(path in paths for paths in others)]

    def _side_cells(self, column: int, rows: Array | None) -> pa.ChunkedArray:
        words, codes = np.unique(self._sides[self.names[column].lstrip("_")], return_inverse=True)
        cells = np.repeat(codes.astype(np.int16), np.diff(self._starts))
        indices = to_arrow(cells if rows is None else cells[rows])
        return pa.chunked_array([pa.DictionaryArray.from_arrays(indices, texts(words.tolist()))])

    def where(self, row: int) -> str:
        place = int(np.searchsorted(self._starts, row, "right")) - 1
        return f"{self._tables[place].where(row - int(self._starts[place]))} of {printable(self._labels[place])}"
