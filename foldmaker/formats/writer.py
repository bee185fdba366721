"""What a format's writer offers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, ClassVar, NamedTuple

import pyarrow as pa

from foldmaker.folds import FoldColumn
from foldmaker.formats import pandas_metadata
from foldmaker.formats.loading import NULLABLE_TYPES, bytes_code, has_long_integers
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array
from foldmaker.util.streams import FileName

_HUGGINGFACE = b"huggingface"


class Sink(NamedTuple):
    """An open file, in two steps so that the slow one can run on several threads."""

    encode: Callable[[pa.Table], Any]  # is called on any thread, with some rows of `Writer.batches`
    write: Callable[[Any], object]  # is called with each result of `encode`, in the order of the output


class Writer(ABC):
    """Writes some columns of a table, and then the folds. Which rows it gets, and in which order, is not its job."""

    keeps_index: ClassVar[bool] = False  # whether the format stores a pandas index apart from the columns
    has_fixed_runs: ClassVar[bool] = False  # whether its bytes are promised not to depend on the memory
    needs_types = False  # whether it asks the table for `batches`
    has_header = True
    batch_bytes: int  # how much is worth encoding at a time

    def __init__(self, table: Table, columns: Sequence[int], folds: Sequence[FoldColumn], path: str) -> None:
        if table.write_error:
            raise table.write_error
        self.table = table
        self.columns = list(columns)
        if self.keeps_index and table.has_types:  # To the reader, a pandas index is no column.
            self.columns = list(dict.fromkeys([*columns, *table.index]))
        elif table.is_index_leftover:
            self.columns = [column for column in columns if column not in table.index]
        self.folds = folds
        self.path = path

    @classmethod  # noqa: B027
    def prepare_to_shuffle(cls, table: Table, columns: Sequence[int], room: int) -> None:
        """Start to read rows into `room` bytes while the folds are made, if that pays."""

    def shortcut(self, rows: Array | None) -> Callable[[IO[bytes]], None] | None:
        """Return a function that writes these rows, or all in order, faster than `batches` and `open`, or None."""
        return None

    @abstractmethod
    def batches(self) -> Iterator[pa.Table]:
        """Yield all rows with their folds, in input order, in the form that the sink encodes."""

    @abstractmethod
    def open(self, file: IO[bytes], rows: int) -> AbstractContextManager[Sink]:
        """Start a file of this many rows, and finish it on a clean exit."""

    @abstractmethod
    def loading_code(self) -> list[str]:
        """Return lines of Python that load the file as `df`. pandas is already imported, as `pd`."""

    def label_of(self, folds: FoldColumn) -> str | int:
        """Return the label that a fold column has in `df`."""
        return folds.name


class HasOwnWriter:
    """A table whose file holds more than its rows, as COCO does. Only its own writer keeps the rest."""

    own_writer: type[Writer]
    own_extension = ".json"


class TypedWriter(Writer):
    """The common part of the formats that store Arrow's types."""

    keeps_index = True
    needs_types = True
    batch_bytes = 12 << 20
    pandas_reader: ClassVar[str]  # such as "read_parquet"

    def schema(self, rows: int) -> pa.Schema:
        """Return the schema of a file with this many rows. A batch may hold a column in a more compact type."""
        return self.with_folds(self.table.schema(self.columns), rows)

    def with_folds(self, schema: pa.Schema, rows: int | None) -> pa.Schema:
        return schema_with_folds(schema, self.folds, rows)

    def batches(self) -> Iterator[pa.Table]:
        names = self.schema(0).names
        start = 0

        def with_folds(batch: pa.Table) -> pa.Table:
            nonlocal start
            rows = slice(start, start + len(batch))
            start = rows.stop
            return pa.Table.from_arrays([*batch.columns, *(column.compact(rows) for column in self.folds)], names)

        # Unlike a loop, `map` keeps no batch once it has passed it on, and a batch may be the whole table.
        return map(with_folds, self.table.batches(self.columns))

    def loading_code(self) -> list[str]:
        """Return the loading code. It decompresses the file, which pandas does only for text formats."""
        imports = []
        arguments = [repr(self.path)]
        if FileName.of(self.path).compression:
            modules, data = bytes_code(self.path)
            imports = [f"import io, {modules}"]
            arguments = [f"io.BytesIO({data})"]
        if has_long_integers(self.table, self.columns):
            arguments.append(NULLABLE_TYPES)
        return [*imports, f"df = pd.{self.pandas_reader}({', '.join(arguments)})"]


def schema_with_folds(schema: pa.Schema, folds: Sequence[FoldColumn], rows: int | None) -> pa.Schema:
    """Add the folds to a schema, and update its metadata. `rows` is None if the rows stay as they are."""
    added = [pa.field(column.name, column.cells(slice(0)).type) for column in folds]
    return _with_features(pandas_metadata.extended(schema, added, rows), added)


def _with_features(schema: pa.Schema, added: list[pa.Field]) -> pa.Schema:
    """Update the `huggingface` metadata: add a feature for each `added` field, and drop those of absent columns.

    An entry that `datasets` did not write is kept as it is.
    """
    try:
        entry = json.loads(schema.metadata[_HUGGINGFACE])
        known = dict(entry["info"]["features"])
    except ValueError, KeyError, TypeError:
        return schema
    for field in added:
        known[field.name] = {"dtype": str(field.type), "_type": "Value"}
    entry["info"]["features"] = {name: known[name] for name in schema.names if name in known}
    # With the input's fingerprint, `datasets` would serve results that it had cached for the input.
    entry.pop("fingerprint", None)
    return schema.with_metadata({**schema.metadata, _HUGGINGFACE: json.dumps(entry).encode()})
