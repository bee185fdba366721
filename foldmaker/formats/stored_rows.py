"""Holds a table's rows as its file spells them, so that some of them can be written again with nothing else changed."""

import json
from abc import ABC, abstractmethod
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.json.table import JsonTable
from foldmaker.formats.text import scan
from foldmaker.formats.text.index import Block
from foldmaker.formats.text.quoting import quoted_where_needed
from foldmaker.table.names import distinct_names, other_columns
from foldmaker.table.table import Table
from foldmaker.util.arrays import combine_chunks, takeable_type, text, texts, to_numpy, used_bytes
lazy from foldmaker.formats.metadata import typed_rows


class StoredRows(ABC):
    cells: pa.Table
    layout: object  # Tables whose layouts are equal can be written as one.

    @abstractmethod
    def write(self, file: IO[bytes], cells: pa.Table, columns: list[str], replacements: pa.Array) -> None:
        """Write rows of this table or its like. Each replacement that is not null goes into its row's `columns`."""


def stored_rows(table: Table) -> StoredRows:
    if isinstance(table, CsvTable):
        return _CsvRows(table)
    return _JsonRows(table) if isinstance(table, JsonTable) else _ParquetRows(table)


def column_names(table: Table) -> list[str]:
    """Return the names by which the columns of several tables are matched."""
    table.complete_names()
    return distinct_names([name.strip() for name in table.names])


def _replaced(cells: pa.Table, columns: list[str], replacements: pa.Array) -> pa.Table:
    if replacements.null_count < len(replacements):
        for name in columns:
            values = pc.coalesce(replacements, cells[name].cast(pa.string()))
            cells = cells.set_column(cells.column_names.index(name), name, values)
    return cells


class _CsvRows(StoredRows):
    def __init__(self, table: CsvTable) -> None:
        dialect = self._dialect = table.dialect
        self.layout = (dialect.syntax, dialect.header is None, dialect.row_names)
        names = column_names(table)
        self._header = dict(zip(names, dialect.header or (), strict=False))

        def raw_cells(block: Block, data: bytes) -> pa.Table:
            records = scan.Records(scan.Chunk.of(block.offset, data, dialect.syntax), dialect.record_format)
            columns = [records.raw(range(at, at + 1), slice(block.rows)) for at in range(len(names))]
            return pa.Table.from_arrays([cells.view(pa.string()) for cells in columns], names)

        self.cells = pa.concat_tables(table.map_blocks(raw_cells, table.blocks))

    def write(self, file: IO[bytes], cells: pa.Table, columns: list[str], replacements: pa.Array) -> None:
        dialect = self._dialect
        sep = dialect.syntax.joiner
        file.write(dialect.bom)
        if dialect.header is not None:
            names = cells.column_names[1:] if dialect.row_names else cells.column_names
            spelled = quoted_where_needed(texts(names), sep).view(pa.binary()).to_pylist()
            file.write(sep.encode().join(map(self._header.get, names, spelled, strict=True)) + dialect.line_end)
        cells = _replaced(cells, columns, quoted_where_needed(replacements, sep))
        records = pc.binary_join_element_wise(*cells.columns, text(sep), null_handling="replace")
        lines = pc.binary_join_element_wise(combine_chunks(records), text(""), text(dialect.line_end))
        file.write(used_bytes(lines).data)


class _JsonRows(StoredRows):
    def __init__(self, table: JsonTable) -> None:
        self.layout = self._is_array = table.framing.is_array
        self._line_end = table.framing.line_end
        self.cells = pa.concat_tables(table.raw_rows(other_columns(table))).select(["record", "padding"])

    def write(self, file: IO[bytes], cells: pa.Table, columns: list[str], replacements: pa.Array) -> None:
        paddings = to_numpy(combine_chunks(cells["padding"])).tolist()
        records = [
            record[: len(record) - padding]
            for record, padding in zip(cells["record"].to_pylist(), paddings, strict=True)
        ]
        for row in np.flatnonzero(to_numpy(replacements.is_valid())).tolist():
            members: dict[str, Any] = json.loads(records[row].decode(errors="surrogateescape"))
            members |= {key: replacements[row].as_py() for key in members if key.strip() in columns}
            records[row] = json.dumps(members).encode()
        end = self._line_end
        if self._is_array:
            file.write(b"[" + end + (b"," + end).join(records) + end + b"]" + end)
        else:
            file.writelines(record + end for record in records)


class _ParquetRows(StoredRows):
    def __init__(self, table: Table) -> None:
        self.layout = "Parquet"
        cells = typed_rows(table, other_columns(table))
        fields = [field.with_type(takeable_type(field.type)) for field in cells.schema]
        self._names = dict(zip(column_names(table), cells.column_names, strict=True))
        self._metadata = cells.schema.metadata
        self.cells = cells.cast(pa.schema(fields)).rename_columns(list(self._names))

    def write(self, file: IO[bytes], cells: pa.Table, columns: list[str], replacements: pa.Array) -> None:
        cells = _replaced(cells, columns, replacements)
        cells = cells.rename_columns([self._names.get(name, name) for name in cells.column_names])
        pq.write_table(cells.replace_schema_metadata(self._metadata), file)
