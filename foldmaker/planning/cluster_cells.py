"""What a worker does with one partition: count its cells, and later give its rows their folds.

A cell is the rows of one partition that share a class and a group. Cells are all that reaches the driver.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import RandomState

from foldmaker.audit.hints import Hint, find_hints
from foldmaker.folds import Folds
from foldmaker.keys import KeyReader
from foldmaker.keys.targets import reads_as_number
from foldmaker.options import KeyOptions, Options
from foldmaker.schemes import direct
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, bincount, combine, combine_chunks, first_rows, stable_order, take, to_numpy
from foldmaker.util.messages import FoldError, flag, quote

SUPPORTED = ("k", "seed", "stratify", "as_class", "group", "column", "replace", "keep_order", "report", "scheduler")


def refuse_unsupported(options: Options) -> None:
    for name in options.given:
        if name not in SUPPORTED:
            raise FoldError(
                f"{flag(name)} is not available in a Dask run, which makes plain, class-stratified and grouped "
                "folds.\nLeave it out, or run without Dask."
            )


def numbers_error(name: str) -> FoldError:
    return FoldError(
        f"The target {quote(name)} holds numbers, and a Dask run balances only classes.\n"
        f"Pass {flag('as_class')} if they are classes, or run without Dask."
    )


def changed_error(partition: int) -> FoldError:
    return FoldError(f"Partition {partition} changed after it was counted. Persist or save the table first.")


@dataclass(frozen=True)
class KeyNames:
    """The key columns by their exact names, since partitions may order their columns differently."""

    target: str | None
    stated: str | None
    group: str | None

    @classmethod
    def of(cls, table: Table, options: KeyOptions) -> KeyNames:
        reader = KeyReader(table, options)
        for option, positions in (("stratify", list(reader.targets)), ("group", reader.grouped)):
            if len(positions) > 1:
                raise FoldError(f"A Dask run takes one {flag(option)} column. For several, run without Dask.")
        target = next((table.names[position] for position in reader.targets), None)
        group = next((table.names[position] for position in reader.grouped), None)
        stated = next(iter(reader.targets.values()), None)
        return cls(target, stated, group)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for name in (self.target, self.group) if name is not None))


class Cells(NamedTuple):
    sizes: Array
    values: pa.Table  # each cell's stored class and group


class Quotas(NamedTuple):
    """For each cell in order, the folds that it sends rows to, and how many rows to each."""

    cells: Array
    folds: Array
    sizes: Array


def _cells_of(table: Table, names: KeyNames) -> tuple[Array, Cells]:
    """Return each row's cell, and the cells. They are sorted by value, so the order of the rows does not matter."""
    stored = {name: _stored(table, name) for name in names.columns}
    sorted_codes = [_sorted_codes(values) for values in stored.values()]
    cell_of = reduce(combine, sorted_codes, np.zeros(len(table), np.int8))
    sizes = bincount(cell_of, int(cell_of.max(initial=-1)) + 1)
    firsts = first_rows(cell_of, len(sizes))
    return cell_of, Cells(sizes, pa.table({name: take(values, firsts) for name, values in stored.items()}))


def _stored(table: Table, name: str) -> pa.Array:
    """Read a column, or return nulls, since a part of a Parquet directory may lack a column that others have."""
    if not table.names.positions(name):
        return pa.nulls(len(table))
    values = combine_chunks(table.read(table.names.positions(name))[0])
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _sorted_codes(values: pa.Array) -> Array:
    if not len(values) or pa.types.is_null(values.type):
        return np.zeros(len(values), np.int8)
    encoded = values.dictionary_encode(null_encoding="encode")
    return to_numpy(pc.rank(encoded.dictionary)).astype(np.int64)[to_numpy(encoded.indices)]


def count_cells(table: Table, names: KeyNames) -> Cells:
    cells = _cells_of(table, names)[1]
    if names.target and not names.stated and pa.types.is_floating(cells.values[names.target].type):
        # What reads as numbers however many rows there are is refused here, before a value for each row is sent.
        numbers = to_numpy(combine_chunks(cells.values[names.target]).cast(pa.float64()), np.nan)
        if reads_as_number(np.unique(numbers[~np.isnan(numbers)]), rows=2**63):
            raise numbers_error(names.target)
    return cells


def assign_rows(
    table: Table, names: KeyNames, quotas: Quotas, seed: int, partition: int, rows: Array | None = None
) -> Array:
    """Return each row's fold. Where the rows' own order may vary, `rows` lists them in one that does not."""
    cell_of, cells = _cells_of(table, names)
    if not np.array_equal(cells.sizes, np.bincount(quotas.cells, quotas.sizes)):
        raise changed_error(partition)
    order = direct.shuffled(RandomState([seed, partition]), len(cell_of))
    if rows is not None:
        order = rows[order]
    folds = np.empty(len(cell_of), quotas.folds.dtype)
    by_cell = order[stable_order(cell_of[order])]  # The quotas are in this order too.
    folds[by_cell] = np.repeat(quotas.folds, quotas.sizes)
    return folds


def hints_of(table: Table, folds: Folds, options: KeyOptions) -> list[Hint]:
    """Return the hints of one partition, which stands for the others."""
    try:
        reader = KeyReader(table, options, folds.name)
        keys = reader.keys(reader.load())
    except FoldError:  # This partition alone has no rows, or no targets.
        return []
    hints = find_hints(reader, keys, [folds])
    return [replace(hint, message=f"In the first partition: {hint.message}") for hint in hints]
