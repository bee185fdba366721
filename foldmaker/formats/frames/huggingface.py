"""A Hugging Face `Dataset` as a table.

A Dataset is an Arrow table, often memory-mapped, and after `shuffle`, `select` or `filter` also an indices mapping that
says which stored row each of its rows is. Both are read directly, so that no format, transform or decoder ever runs.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset, Features
from datasets.features.features import require_decoding
from datasets.table import InMemoryTable, concat_tables

from foldmaker.folds import FoldColumn
from foldmaker.formats.frames.arrow import ArrowFrame
from foldmaker.formats.frames.frame import Frame
from foldmaker.table.sampling import rows_in
from foldmaker.table.table import inner_values
from foldmaker.util.arrays import Array, gather, to_arrow

_BATCH_BYTES = 64 << 20  # A Dataset may be larger than memory, so writers get it in parts.
_FINGERPRINT_DIGITS = 16  # as in the fingerprints that `datasets` makes
# Arrow's offsets reach 2 GiB. Rows differ in size, so this leaves a wide margin.
_PIECE_BYTES = 64 << 20


class DatasetFrame(Frame):
    def __init__(self, dataset: Any) -> None:
        super().__init__(dataset, dataset.column_names)
        self._table = dataset.data.table
        self._mapping: Array | None = None
        if dataset._indices is not None:  # `datasets` has no public way to ask for the mapping.
            self._mapping = dataset._indices.column(0).to_numpy().astype(np.int64)
        for position, name in enumerate(self.names):
            if require_decoding(dataset.features[name], ignore_decode_attribute=True):
                self.media.append(position)
        self.nbytes = self._table.nbytes * len(dataset) // max(len(self._table), 1)

    def _stored_rows(self, rows: Array | None) -> Array | None:
        """Return where these rows lie in the Arrow table. None stands for all rows, in order."""
        if self._mapping is None:
            return rows
        return self._mapping if rows is None else self._mapping[rows]

    def _picked(self, column: pa.ChunkedArray, rows: Array | None) -> pa.ChunkedArray:
        stored_rows = self._stored_rows(rows)
        return column if stored_rows is None else _Chunks(column).take(stored_rows)

    def _key(self, position: int, rows: Array | None) -> pa.ChunkedArray:
        return self._picked(self._table.column(position), rows)

    def _read_one(self, position: int, rows: Array | None) -> pa.ChunkedArray:
        """Follow an inner key before taking rows, so that reading image.path does not copy image.bytes."""
        key = self.inner.get(position)
        if key is None or not key.path:
            return super()._read_one(position, rows)
        return self._picked(inner_values(self._table.column(key.column), key.path), rows)

    def _stored(self, columns: Sequence[int]) -> pa.Table:
        """Return all stored rows, whatever the mapping."""
        return next(ArrowFrame(self._table, self._table.column_names).batches(columns))

    def schema(self, columns: Sequence[int]) -> pa.Schema:
        return self._stored(columns).schema

    def batches(self, columns: Sequence[int], for_text: bool = False) -> Iterator[pa.Table]:
        stored = self._stored(columns)
        batch_rows = max(rows_in(self, _BATCH_BYTES), 1)
        starts = range(0, len(self), batch_rows)
        if self._mapping is None:
            yield from (stored.slice(start, batch_rows) for start in starts)
            return
        chunked_columns = [_Chunks(column) for column in stored.columns]
        for start in starts:
            stored_rows = self._mapping[start : start + batch_rows]
            yield pa.Table.from_arrays([column.take(stored_rows) for column in chunked_columns], schema=stored.schema)

    def select(self, columns: Sequence[int], rows: Array | None, folds: Sequence[FoldColumn] = ()) -> Any:
        """Select without copying the input's Arrow table, as `Dataset.add_column` would to be rid of the mapping."""
        owners = self._owners()
        source = self
        # A mapping can repeat a stored row, as oversampling does, and one cell cannot hold the copies' different folds.
        copies = None if self._mapping is None else owners[self._mapping]
        if copies is not None and any((column.values != column.values[copies]).any() for column in folds):
            source = DatasetFrame(self.frame.with_format("arrow").flatten_indices())
            owners = source._owners()
        names = [self.names[position] for position in columns]
        added = pa.table({column.name: column.cells(owners) for column in folds})
        result = source._assembled(names, rows, added, self._fingerprint(names, rows, folds))
        self._pass_on_format(result, added.column_names)
        return result

    def _owners(self) -> Array:
        """Return for each stored row a row that maps to it. A hidden one gets row 0, whose fold it borrows."""
        if self._mapping is None:
            return np.arange(len(self))
        owners = np.zeros(len(self._table), np.int64)
        owners[self._mapping] = np.arange(len(self))
        return owners

    def _assembled(self, names: list[str], rows: Array | None, added: pa.Table, fingerprint: str) -> Any:
        """Build a Dataset of these columns and rows. `added` has more columns, with a value for each stored row."""
        data = self.frame.data.select(names)
        if added.num_columns:
            data = concat_tables([data, InMemoryTable(added)], axis=1)
        info = self.frame.info.copy()
        info.features = Features({name: info.features[name] for name in names})
        info.features.update(Features.from_arrow_schema(added.schema))
        stored_rows = self._stored_rows(rows)
        mapping = None
        if stored_rows is not None:
            mapping = InMemoryTable(pa.table({"indices": to_arrow(stored_rows.astype(np.uint64))}))
        return Dataset(data, info=info, split=self.frame.split, indices_table=mapping, fingerprint=fingerprint)

    def _fingerprint(self, names: list[str], rows: Array | None, folds: Sequence[FoldColumn]) -> str:
        """Return a hash that identifies the result. `datasets` finds cached results by it."""
        kinds = [(column.name, type(column).__name__) for column in folds]
        digest = hashlib.sha256(repr((self.frame._fingerprint, names, kinds, rows is None)).encode())
        if rows is not None:
            digest.update(rows.tobytes())
        for column in folds:
            digest.update(column.values.tobytes())
        return digest.hexdigest()[:_FINGERPRINT_DIGITS]

    def _pass_on_format(self, result: Any, added: list[str]) -> None:
        """Give the result the input's format or transform. As with `add_column`, that covers the new columns too."""
        settings = self.frame.format
        if settings["columns"] == self.names:
            settings["columns"] = None
        else:
            covered = dict.fromkeys([*settings["columns"], *added])
            settings["columns"] = [name for name in covered if name in result.column_names]
        result.set_format(**settings)


class _Chunks:
    """Takes rows from a chunked column. Arrow's `take` first joins the chunks, which would copy all mapped images."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._type = column.type
        self._chunks = column.chunks
        self._starts = np.cumsum([0, *map(len, self._chunks)])
        self._piece_rows = max(len(column) * _PIECE_BYTES // max(column.nbytes, 1), 1)

    def take(self, rows: Array) -> pa.ChunkedArray:
        """Return these rows, which may come in any order and may repeat."""
        if not len(rows):
            return pa.chunked_array([], self._type)
        starts = range(0, len(rows), self._piece_rows)
        return pa.chunked_array([self._piece(rows[start : start + self._piece_rows]) for start in starts])

    def _piece(self, rows: Array) -> pa.Array:
        order = np.argsort(rows)
        ascending = rows[order]
        bounds = np.searchsorted(ascending, self._starts)
        parts = []
        for chunk in np.flatnonzero(np.diff(bounds)):
            own_rows = ascending[bounds[chunk] : bounds[chunk + 1]] - self._starts[chunk]
            parts.append(gather(self._chunks[chunk], own_rows))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return gather(pa.concat_arrays(parts), places)
