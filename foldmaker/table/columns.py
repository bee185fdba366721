"""Reads a table's columns as values."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from foldmaker.table.names import other_columns
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array
from foldmaker.util.messages import Log
from foldmaker.values.column import Column, Origin
from foldmaker.values.numbers import has_decimal_commas

_RELEASE_EVERY = 10  # columns
_MANY_ROWS = 200_000  # Shorter columns free too little to be worth releasing.
# Decimal commas are looked for in this corner of a table, once.
_COMMA_SEARCH_ROWS = 1000
_COMMA_SEARCH_COLUMNS = 200
_has_decimal_commas: WeakKeyDictionary[Table, bool] = WeakKeyDictionary()


def read_columns(
    table: Table, positions: Sequence[int], rows: Array | None = None, log: Log | None = None
) -> list[Column]:
    """Read these columns, for all rows or for ascending `rows`. Guesses go to `log`, or else to the table's."""
    stored = table.read(positions, rows)
    origin = origin_of(table, log)
    columns = []
    for position in positions:  # Each stored column is let go as soon as it is pooled.
        if len(stored) % _RELEASE_EVERY == 0 and len(stored[0]) > _MANY_ROWS:
            pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow's allocator keeps.
        columns.append(Column(table.names[position], stored.pop(0), origin))
    return columns


def origin_of(table: Table, log: Log | None = None) -> Origin:
    def shows_decimal_commas() -> bool:
        if table not in _has_decimal_commas:
            rows = np.arange(min(len(table), _COMMA_SEARCH_ROWS))
            columns = read_columns(table, other_columns(table)[:_COMMA_SEARCH_COLUMNS], rows, Log())
            _has_decimal_commas[table] = any(has_decimal_commas(column.present) for column in columns if column.is_text)
        return _has_decimal_commas[table]

    return Origin(
        table.name,
        log or table.log,
        table.where,
        table.has_types,
        table.decimal_comma,
        shows_decimal_commas,
        table.verbatim,
    )
