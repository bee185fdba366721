"""Counts, allocates and stamps by cells, which are all that reaches the driver.

A cell is the rows of one partition that share a class and a group.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import RandomState

from foldmaker.arrays import (
    Array,
    combine,
    first_rows,
    narrow,
    renumber,
    run_positions,
    stable_order,
    take,
    tally,
    to_numpy,
    whole,
)
from foldmaker.audit.hints import Hint, find_hints
from foldmaker.folds import FoldColumn
from foldmaker.formats.table import Table
from foldmaker.keys import KeyReader
from foldmaker.keys.column import Column
from foldmaker.keys.fold_columns import earlier_folds, refuse_earlier
from foldmaker.keys.targets import Target, read_target
from foldmaker.keys.ties.groups import large_note, missing_note, unique_note
from foldmaker.messages import FoldError, Log, quote, quoted
from foldmaker.options import Options, flag
from foldmaker.schemes import direct as deal
from foldmaker.schemes.allocator import require_units

SUPPORTED = ("k", "seed", "stratify", "as_class", "group", "column", "replace", "keep_order", "report", "scheduler")


@dataclass(frozen=True)
class KeyNames:
    target: str | None
    stated: str | None
    group: str | None

    @classmethod
    def of(cls, table: Table, options: Options) -> KeyNames:
        reader = KeyReader(table, options)
        groups = [table.names[position] for position in reader.grouped]
        for name, columns in (("stratify", reader.stated), ("group", groups)):
            if len(columns) > 1:
                raise FoldError(f"A Dask run takes one {flag(name)} column. For several, run without Dask.")
        target, stated = next(((table.names[at], kind) for at, kind in reader.stated.items()), (None, None))
        return cls(target, stated, groups[0] if groups else None)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for name in (self.target, self.group) if name is not None))


def refuse_unsupported(options: Options) -> None:
    for name in options.given:
        if name not in SUPPORTED:
            raise FoldError(
                f"{flag(name)} is not available in a Dask run, which makes plain, class-stratified and grouped "
                "folds.\nLeave it out, or run without Dask."
            )


def dropped_columns(table: Table, options: Options) -> list[str]:
    if not options.replace:
        refuse_earlier(table, options, writes_folds=True)
        return []
    return [table.names[position] for position in earlier_folds(table, options.column)]


def _refuse_numbers(name: str) -> FoldError:
    return FoldError(
        f"-y/--stratify {quote(name)} holds numbers, and a Dask run balances only classes.\n"
        "Pass --as-class if they are classes, or run without Dask."
    )


def _cells(table: Table, names: KeyNames) -> tuple[Array, Array, dict[str, pa.Array]]:
    """Each row's cell, each cell's size and its stored values. Cells are sorted, so the rows' order is no matter."""
    stored = {}
    codes: list[Array] = [np.zeros(len(table), np.int8)]
    for name in names.columns:
        values = whole(table.read(table.exactly(name))[0]) if table.exactly(name) else pa.nulls(len(table))
        stored[name] = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        if len(table) and not pa.types.is_null(values.type):
            encoded = stored[name].dictionary_encode(null_encoding="encode")
            codes.append(to_numpy(pc.rank(encoded.dictionary)).astype(np.int64)[to_numpy(encoded.indices)])
    cells = reduce(combine, codes)
    sizes = tally(cells, int(cells.max(initial=-1)) + 1)
    return (cells, sizes, {name: take(values, first_rows(cells, len(sizes))) for name, values in stored.items()})


def count_cells(table: Table, names: KeyNames) -> tuple[Array, pa.Table]:
    _, sizes, values = _cells(table, names)
    if names.target and not names.stated and pa.types.is_floating(values[names.target].type):
        distinct = np.unique(np.nan_to_num(to_numpy(values[names.target].cast(pa.float64()))))
        if len(distinct) > 21 and (distinct % 1).any():  # said here, before a value per row is sent
            raise _refuse_numbers(names.target)
    return sizes, pa.table(values)


@dataclass
class Lanes:
    """Runs of rows, in the order of their cells, and the fold of each."""

    cells: Array
    folds: Array
    sizes: Array


def changed(partition: int) -> FoldError:
    return FoldError(f"Partition {partition} changed after it was counted. Persist or save the table first.")


def stamp(table: Table, names: KeyNames, lanes: Lanes, seed: int, partition: int, rows: Array | None = None) -> Array:
    """Each row's fold. Where the rows' own order may vary, `rows` lists them in one that does not."""
    cells, sizes, _ = _cells(table, names)
    if not np.array_equal(sizes, np.bincount(lanes.cells, lanes.sizes)):
        raise changed(partition)
    order = deal.shuffled(RandomState([seed, partition]), len(cells))
    order = order if rows is None else rows[order]
    folds = np.empty(len(cells), lanes.folds.dtype)
    folds[order[stable_order(cells[order])]] = np.repeat(lanes.folds, lanes.sizes)
    return folds


def hints_of(table: Table, folds: Array, options: Options) -> list[Hint]:
    """The hints of one partition, which stands for the others."""
    reader = KeyReader(table, options)
    try:
        keys = reader.keys(reader.load())
    except FoldError:  # This partition alone has no rows, or no targets.
        return []
    hints = find_hints(reader, keys, [FoldColumn(options.column, folds, options.k)])
    return [replace(hint, message=f"In the first partition: {hint.message}") for hint in hints]


class Allocation:
    """The lanes of every partition, and the class and the group of each lane."""

    def __init__(self, table: Table, names: KeyNames, counted: list[tuple[Array, pa.Table]], options: Options) -> None:
        sizes, self.k = np.concatenate([sizes for sizes, _ in counted]), options.k
        require_units(self.k, int(sizes.sum()), "row")
        stored = pa.concat_tables([values for sizes, values in counted if len(sizes)], promote_options="permissive")
        self.target: Target | None = None
        classes = np.zeros(len(sizes), np.int8)
        if names.target is not None:
            self.target = replace(
                read_target(Column(table, names.target, stored[names.target]), names.stated), weights=sizes
            )
            if self.target.is_number:
                raise _refuse_numbers(names.target)
            self.target.describe(table.log)
            classes = self.target.codes
        order, starts = stable_order(classes), np.empty_like(sizes)
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        if names.group is None:
            self.lanes = Lanes(*deal.lanes(starts, sizes, self.k))
        else:
            groups = Column(table, names.group, stored[names.group]).as_ids().codes
            self.lanes = self._by_group(names.group, groups, classes, sizes, options.seed, table.log)
            if missing := int(sizes[groups < 0].sum()):
                table.log.notes.append(missing_note(names.group, missing))
        self.counts = np.zeros((self.k, int(classes.max()) + 1), np.int64)  # by fold and class
        np.add.at(self.counts, (self.lanes.folds, classes[self.lanes.cells]), self.lanes.sizes)
        if not self.counts.sum(1).all():
            raise FoldError("A fold would have no rows. Make fewer folds.")
        if self.target and len(absent := np.flatnonzero((self.counts == 0).any(0))):
            some = quoted(self.target.stratum_names(absent[:5]), 5, len(absent))
            table.log.notes.append(f"Some folds have no row of these classes of {quote(self.target.name)}: {some}.")
        self._firsts = np.cumsum([0, *(len(sizes) for sizes, _ in counted)])

    def _by_group(self, name: str, groups: Array, classes: Array, sizes: Array, seed: int, log: Log) -> Lanes:
        """A cell of rows with no group is cut into k lanes, which the balancer places as it does groups."""
        from scipy.sparse import csr_array

        from foldmaker.balance.balance import balance
        from foldmaker.balance.units import Units

        ways = np.where(groups < 0, np.minimum(sizes, self.k), 1)
        cells = np.repeat(np.arange(len(sizes)), ways)
        lengths = (sizes[cells] - run_positions(ways) + ways[cells] - 1) // ways[cells]
        units = np.where(groups[cells] < 0, int(groups.max()) + 1 + np.arange(len(cells)), groups[cells])
        units, seen = renumber(units, int(units.max()) + 1)
        require_units(self.k, len(seen), "group")
        counts = csr_array((lengths, (units.astype(np.int32), classes[cells].astype(np.int32))))
        rows = counts @ np.ones(counts.shape[1], np.int64)
        folds = balance(
            Units.of_counts(counts if self.target else counts[:, :0], rows), [1] * self.k, RandomState(seed)
        )
        if rows[units[groups[cells] >= 0]].max(initial=1) == 1:
            log.notes.append(unique_note(name))
        elif rows.max() > -(-rows.sum() // self.k):
            log.notes.append(large_note(name, int(rows.max()), int(rows.sum())))
        return Lanes(cells, folds[units].astype(narrow(self.k)), lengths)

    def of_partition(self, partition: int) -> Lanes:
        first, stop = self._firsts[partition : partition + 2]
        own = slice(*np.searchsorted(self.lanes.cells, [first, stop]))
        return Lanes(self.lanes.cells[own] - first, self.lanes.folds[own], self.lanes.sizes[own])
