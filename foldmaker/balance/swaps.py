"""Prices every swap within a small pool of units, and keeps the prices up to date as swaps are made."""

from functools import reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from foldmaker.balance.layout import Layout
from foldmaker.util.arrays import Array

# This is added to the cost of a forbidden swap. It is 8 times `units.COST_LIMIT`, so it stands out from real costs,
# and the three marks that one swap can collect still fit in an int64.
BARRED = 2**60

# Work is counted in cells of the swap table. The factors here, and the others in lines that add to `work`, are
# rough estimates. They decide when the search stops, so they are fixed because folds depend on them.
SETUP_WORK_PER_CELL = 4
STEP_WORK = 8000  # This is what a step costs besides its tables.


class Pool:
    """A trial assignment of some units to some parts. Swaps here leave the layout as it is.

    The pool holds the `members` and then one blank unit for each part. A blank has no counts and never leaves its
    part, so a plain move is a swap with the target's blank, and one square table prices both moves and swaps.

    Units and parts are numbered by their place in the pool. Every member must be in one of `parts`.
    """

    def __init__(self, layout: Layout, members: Array, parts: Array) -> None:
        self.layout = layout
        self.parts = parts
        self.member_count = len(members)
        self.size = len(members) + len(parts)
        self.every_unit = np.arange(self.size)

        member_parts = (layout.parts[members, None] == parts).argmax(axis=1)
        self.part_of = np.append(member_parts, np.arange(len(parts)))

        self.part_rows = layout.rows[parts]
        self.unit_rows = np.append(layout.units.sizes[members], [0] * len(parts))
        self.distinct_sizes, self.size_codes = np.unique(self.unit_rows, return_inverse=True)

        counts, columns = _pool_counts(layout, members, blanks=len(parts))
        dense = counts.toarray()
        self._prepare_costs(counts, dense, columns)
        self._prepare_classes(counts, dense, columns)
        self.work = SETUP_WORK_PER_CELL * (counts.nnz * self.size + dense.size)

    def _prepare_costs(self, counts: Any, dense: Array, columns: Array) -> None:
        """Reduce the counts to products between units, so that no step of the search has to visit every column."""
        weights = self.layout.units.weights[columns]
        self.products = counts @ (dense * weights).T
        self.weighted_norm = self.products.diagonal()[:, None]

        # For each unit and part, this is the product of the unit's counts with the part's gradient.
        gradient = self.layout.gradient[self.parts][:, columns]
        self.slopes = counts @ gradient.T

        # A swap costs what its two moves would cost alone, plus this term for the counts that cancel out.
        # Swapping two units with equal counts changes nothing, so that is barred.
        self.interaction = -2 * self.products
        are_equal = self.weighted_norm + self.weighted_norm.T + self.interaction == 0
        self.interaction[are_equal] += BARRED

    def _prepare_classes(self, counts: Any, dense: Array, columns: Array) -> None:
        """Track only the fragile classes: those that some part has no row of outside the pool.

        No swap can make any other class leave a part, or reach one for the first time.
        """
        load = self.layout.load[self.parts][:, columns]
        membership = self.part_of[:, None] == np.arange(len(self.parts))
        load_in_pool = (counts.T @ membership.astype(np.int64)).T
        fragile = self.layout.covered[columns] & (load == load_in_pool).any(axis=0)

        self.part_classes = load[:, fragile]
        self.unit_classes = dense[:, fragile]
        self.has_class: Any = None
        if fragile.any():
            self.has_class = csr_array((self.unit_classes > 0).astype(np.int64))

    def is_member(self, unit: int) -> bool:
        return unit < self.member_count

    def cost_changes(self, locked: Array) -> Array:
        """Return half the change in cost of every swap. Swaps within a part, or of a `locked` unit, are barred."""
        # This is the formula in the docstring of `Layout`, for every unit and part.
        own_slopes = self.slopes[self.every_unit, self.part_of, None]
        moves = self.slopes + (self.weighted_norm - own_slopes)
        moves[self.every_unit, self.part_of] = BARRED
        moves[locked] = BARRED

        # The cell (i, j) is for moving unit i to the part of unit j. Its mirror image is the move back.
        outward = moves.take(self.part_of, axis=1)
        table = outward + self.interaction
        table += outward.T
        self.work += table.size + STEP_WORK
        return table

    def rank_changes(self) -> Array | None:
        """Return the change in rank for every swap, or None where no swap can change it."""
        # In both tables, the cell (i, j) is the change in the part of unit i when unit j takes that unit's place.
        tables = [table for table in (self._size_changes(), self._class_changes()) if table is not None]
        if not tables:
            return None
        one_side: Array = reduce(np.add, tables)
        self.work += one_side.size
        return one_side + one_side.T

    def _size_changes(self) -> Array | None:
        """Return the change in rank that comes from the part's size, for one side of every swap."""
        could_empty_a_part = self.part_rows.min() <= self.distinct_sizes[-1]
        if not (self.layout.exact_sizes or could_empty_a_part):
            return None

        # Only the size of the arriving unit matters, so each distinct size is priced once.
        parts = self.parts[self.part_of, None]
        rows_before = self.part_rows[self.part_of, None]
        rows_after = rows_before - self.unit_rows[:, None] + self.distinct_sizes
        changes = self.layout.size_rank(parts, rows_after) - self.layout.size_rank(parts, rows_before)
        return changes.take(self.size_codes, axis=1)

    def _class_changes(self) -> Array | None:
        """Return the change in rank that comes from the part's missing classes, for one side of every swap."""
        if self.has_class is None:
            return None

        # For each unit, these are the classes that its part lacks once the unit has left.
        lacking = self.part_classes[self.part_of] == self.unit_classes
        self.work += lacking.size
        if not lacking.any():
            return None

        lacking_now = (self.part_classes == 0).sum(axis=1)
        lost = lacking.sum(axis=1) - lacking_now[self.part_of]
        brought = (self.has_class @ lacking.T.astype(np.int64)).T
        self.work += self.has_class.nnz * self.size // 2
        return np.asarray((lost[:, None] - brought) * self.layout.gap_ranks[self.parts[self.part_of], None])

    def swap(self, first: int, second: int) -> None:
        """Put each of two units in the other's part. A blank stays where it is."""
        first_part = self.part_of[first]
        second_part = self.part_of[second]
        if self.is_member(first):
            self._move(first, second_part)
        if self.is_member(second):
            self._move(second, first_part)

    def _move(self, unit: int, target: int) -> None:
        source = self.part_of[unit]
        self.part_of[unit] = target
        self.slopes[:, source] -= self.products[unit]
        self.slopes[:, target] += self.products[unit]
        self.part_rows[source] -= self.unit_rows[unit]
        self.part_rows[target] += self.unit_rows[unit]
        self.part_classes[source] -= self.unit_classes[unit]
        self.part_classes[target] += self.unit_classes[unit]


def _pool_counts(layout: Layout, members: Array, blanks: int) -> tuple[Any, Array]:
    """Return the members' counts, with an empty row for each blank, and the columns that they are cut down to."""
    counts = layout.units.counts[members]
    columns, indices = np.unique(counts.indices, return_inverse=True)
    indptr = np.append(counts.indptr, [counts.nnz] * blanks)
    shape = (len(members) + blanks, len(columns))
    return csr_array((counts.data, indices, indptr), shape), columns
