"""What the driver does: give the counted cells to folds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.random import RandomState

from foldmaker.audit.spread import CountedSpread, Spread
from foldmaker.folds import Folds
from foldmaker.keys import Keys
from foldmaker.keys.targets import Target, read_target
from foldmaker.keys.ties.groups import by_values, ignoring_case, large_note, missing_note, unique_note
from foldmaker.options import SchemeOptions
from foldmaker.planning.cluster_cells import Cells, KeyNames, Lanes, numbers_error
from foldmaker.planning.verify import verify
from foldmaker.schemes import direct
from foldmaker.schemes.allocator import balanced, require_units
from foldmaker.schemes.kfold import fits_in_a_fold
from foldmaker.util.arrays import Array, narrow, renumber, run_positions, stable_order
from foldmaker.util.messages import FoldError, Log
from foldmaker.values.column import Column, Origin


@dataclass(frozen=True)
class Allocation:
    lanes: list[Lanes]  # of each partition
    fold_sizes: Array
    spreads: list[Spread]


def allocate(origin: Origin, names: KeyNames, counted: list[Cells], options: SchemeOptions) -> Allocation:
    k = options.k
    sizes = np.concatenate([cells.sizes for cells in counted])
    require_units(k, int(sizes.sum()), "row")
    stored = pa.concat_tables([cells.values for cells in counted if len(cells.sizes)], promote_options="permissive")
    target = None
    if names.target is not None:
        target = _read_classes(Column(names.target, stored[names.target], origin), names.stated, sizes)
    classes = np.zeros(len(sizes), np.int8) if target is None else target.codes
    if names.group is None:
        lanes = _by_class(classes, sizes, k)
    else:
        groups = Column(names.group, stored[names.group], origin)
        lanes = _by_group(groups, None if target is None else classes, sizes, options)

    counts = np.zeros((k, int(classes.max()) + 1), np.int64)  # by fold and class
    np.add.at(counts, (lanes.folds, classes[lanes.cells]), lanes.sizes)
    if not counts.sum(1).all():
        raise FoldError("A fold would have no rows. Make fewer folds.")
    spreads: list[Spread] = [] if target is None else [CountedSpread(target, counts)]
    for spread in spreads:
        spread.note_gaps(origin.log)
    return Allocation(_by_partition(lanes, counted), counts.sum(1), spreads)


def _read_classes(column: Column, stated: str | None, sizes: Array) -> Target:
    target = replace(read_target(column, stated), weights=sizes)
    if target.is_number:
        raise numbers_error(target.name)
    target.describe(column.log)
    return target


def _by_class(classes: Array, sizes: Array, k: int) -> Lanes:
    """Line all rows up by class, and deal them round the folds."""
    order = stable_order(classes)
    starts = np.empty_like(sizes)
    starts[order] = np.cumsum(sizes[order]) - sizes[order]
    return Lanes(*direct.lanes(starts, sizes, k))


def _by_group(column: Column, classes: Array | None, sizes: Array, options: SchemeOptions) -> Lanes:
    """A cell of rows with no group is cut into k lanes, which the balancer places as it does groups."""
    from scipy.sparse import csr_array

    from foldmaker.balance.units import Units

    k = options.k
    ids = ignoring_case(column.as_ids(), column)
    groups = ids.codes
    pieces = np.where(groups < 0, np.minimum(sizes, k), 1)
    cells = np.repeat(np.arange(len(sizes)), pieces)
    # The lanes of a cell share its rows evenly, and the first take one each of those left over.
    even, left_over = np.divmod(sizes[cells], pieces[cells])
    lane_sizes = np.where(run_positions(pieces) < left_over, even + 1, even)

    # A unit is all the lanes of one group, or a single lane with no group, which is numbered after the groups.
    is_grouped = groups[cells] >= 0
    numbers = np.where(is_grouped, groups[cells], int(groups.max()) + 1 + np.arange(len(cells)))
    unit_of, seen = renumber(numbers, int(numbers.max()) + 1)
    require_units(k, len(seen), "group")

    rows = np.bincount(unit_of, lane_sizes).astype(np.int64)
    if classes is None:
        counts = csr_array((len(seen), 0), dtype=np.int64)
    else:
        counts = csr_array((lane_sizes, (unit_of.astype(np.int32), classes[cells].astype(np.int32))))
    folds = balanced(Units.of_counts(counts, rows), [1] * k, RandomState(options.seed), None, sized=False)
    tie = by_values(column.name, [ids]).take(cells)
    verify(Keys(len(cells), ties=[tie]), [Folds("kfold", folds[unit_of], k)])
    group_sizes = rows[unit_of[is_grouped]]
    missing = int(sizes[groups < 0].sum())
    _note_groups(column.name, group_sizes, missing, int(rows.sum()), k, column.log)
    return Lanes(cells, folds[unit_of].astype(narrow(k)), lane_sizes)


def _note_groups(name: str, group_sizes: Array, missing: int, rows: int, k: int, log: Log) -> None:
    largest = int(group_sizes.max(initial=1))
    if largest == 1:
        log.notes.append(unique_note(name))
    elif not fits_in_a_fold(largest, rows, k):
        log.notes.append(large_note(name, largest, rows))
    if missing:
        log.notes.append(missing_note(name, missing))


def _by_partition(lanes: Lanes, counted: list[Cells]) -> list[Lanes]:
    first_cells = np.cumsum([0, *(len(cells.sizes) for cells in counted)])
    bounds = np.searchsorted(lanes.cells, first_cells)
    return [
        Lanes(lanes.cells[start:stop] - first, lanes.folds[start:stop], lanes.sizes[start:stop])
        for first, start, stop in zip(first_cells, bounds, bounds[1:], strict=False)
    ]
