"""What the driver does: give the counted cells to folds."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.random import RandomState
lazy from scipy.sparse import csr_array

from foldmaker.audit.spread import CountedSpread, Spread
from foldmaker.folds import Folds
from foldmaker.keys import Keys
from foldmaker.keys.targets import read_target
from foldmaker.keys.ties.groups import by_values, ignoring_case, large_note, missing_note, unique_note
from foldmaker.options import SchemeOptions
from foldmaker.planning.cluster_cells import Cells, KeyNames, Quotas, numbers_error
from foldmaker.planning.verify import verify
from foldmaker.schemes import direct
from foldmaker.schemes.allocator import balanced, require_units
from foldmaker.schemes.kfold import fits_in_a_fold
from foldmaker.util.arrays import Array, renumber, run_positions, smallest_int, stable_order
from foldmaker.util.messages import FoldError
from foldmaker.values.column import Column, Origin
lazy from foldmaker.balance.units import Units


@dataclass(frozen=True)
class Allocation:
    quotas: list[Quotas]  # of each partition
    fold_sizes: Array
    spreads: list[Spread]


def allocate(origin: Origin, names: KeyNames, counted: list[Cells], options: SchemeOptions) -> Allocation:
    k = options.k
    sizes = np.concatenate([cells.sizes for cells in counted])
    require_units(k, int(sizes.sum()), "row")
    stored = pa.concat_tables([cells.values for cells in counted if len(cells.sizes)], promote_options="permissive")
    target = None
    if names.target is not None:
        column = Column(names.target, stored[names.target], origin)
        target = replace(read_target(column, names.stated), weights=sizes)
        if target.is_number:
            raise numbers_error(target.name)
        target.describe(column.log)
    classes = np.zeros(len(sizes), np.int8) if target is None else target.codes
    if names.group is None:
        # Line all rows up by class, and deal them round the folds.
        order = stable_order(classes)
        starts = np.empty_like(sizes)
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        quotas = Quotas(*direct.deal_runs(starts, sizes, k))
    else:
        groups = Column(names.group, stored[names.group], origin)
        quotas = _by_group(groups, None if target is None else classes, sizes, options)

    counts = np.zeros((k, int(classes.max()) + 1), np.int64)  # by fold and class
    np.add.at(counts, (quotas.folds, classes[quotas.cells]), quotas.sizes)
    if not counts.sum(1).all():
        raise FoldError("A fold would have no rows. Make fewer folds.")
    spreads: list[Spread] = [] if target is None else [CountedSpread(target, counts)]
    for spread in spreads:
        spread.note_missing_classes(origin.log)
    return Allocation(_by_partition(quotas, counted), counts.sum(1), spreads)


def _by_partition(quotas: Quotas, counted: list[Cells]) -> list[Quotas]:
    first_cells = np.cumsum([0, *(len(cells.sizes) for cells in counted)])
    bounds = np.searchsorted(quotas.cells, first_cells)
    return [
        Quotas(quotas.cells[start:stop] - first, quotas.folds[start:stop], quotas.sizes[start:stop])
        for first, start, stop in zip(first_cells, bounds, bounds[1:], strict=False)
    ]


def _by_group(column: Column, classes: Array | None, sizes: Array, options: SchemeOptions) -> Quotas:
    """Balance the groups. A cell of rows with no group is cut into k quotas, which are placed as groups are."""
    k = options.k
    ids = ignoring_case(column.as_ids(), column)
    groups = ids.codes
    pieces = np.where(groups < 0, np.minimum(sizes, k), 1)
    cells = np.repeat(np.arange(len(sizes)), pieces)
    # The quotas of a cell share its rows evenly, and the first take one each of those left over.
    even, left_over = np.divmod(sizes[cells], pieces[cells])
    quota_sizes = np.where(run_positions(pieces) < left_over, even + 1, even)

    # A unit is all the quotas of one group, or a single quota with no group, which is numbered after the groups.
    is_grouped = groups[cells] >= 0
    numbers = np.where(is_grouped, groups[cells], int(groups.max()) + 1 + np.arange(len(cells)))
    unit_of, seen = renumber(numbers, int(numbers.max()) + 1)
    require_units(k, len(seen), "group")

    rows = np.bincount(unit_of, quota_sizes).astype(np.int64)
    if classes is None:
        counts = csr_array((len(seen), 0), dtype=np.int64)
    else:
        counts = csr_array((quota_sizes, (unit_of.astype(np.int32), classes[cells].astype(np.int32))))
    folds = balanced(Units.of_counts(counts, rows), [1] * k, RandomState(options.seed), None, sized=False)
    tie = by_values(column.name, [ids]).take(cells)
    verify(Keys(len(cells), ties=[tie]), [Folds("kfold", folds[unit_of], k)])

    largest, total = int(rows[unit_of[is_grouped]].max(initial=1)), int(rows.sum())
    if largest == 1:
        column.log.notes.append(unique_note(column.name))
    elif not fits_in_a_fold(largest, total, k):
        column.log.notes.append(large_note(column.name, largest, total))
    if missing := int(sizes[groups < 0].sum()):
        column.log.notes.append(missing_note(column.name, missing))
    return Quotas(cells, folds[unit_of].astype(smallest_int(k)), quota_sizes)
