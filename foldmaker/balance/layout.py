"""An assignment of units to parts, and what it costs."""

from collections.abc import Sequence

import numpy as np

from foldmaker.balance.units import Units
from foldmaker.util.arrays import Array, scatter

_SLICE_UNITS = 1 << 15  # Slices keep the intermediate arrays in the processor's cache
# A class that train lacks counts as this many that other parts lack. It is fixed because folds depend on it.
TRAIN_GAP_RANK = 1000


class Layout:
    """Each unit's part, or -1, and each part's `load`: the sum of its units' counts.

    Assignments are compared first by rank, then by cost. Lower is better for both.

    The rank counts, in falling order of weight: empty parts, rows beyond a required size, classes missing from
    the part `train`, and classes missing from another part. Sizes are required only with `exact_sizes`, and classes
    in the other parts only with `cover`.

    The cost is the weighted sum of squared distances between each part's load and its share.
    Moving the unit x from part a to part b changes it by twice

        weighted_norm[x] + counts[x] @ (gradient[b] - gradient[a])

    so a move can be priced without being made.
    """

    def __init__(
        self,
        units: Units,
        shares: Sequence[int],
        parts: Array,
        *,
        exact_sizes: bool,
        cover: bool,
        train: int | None = None,
    ) -> None:
        self.units = units
        self.k = len(shares)
        self.parts = parts.copy()
        self.is_free = parts < 0
        self.free = np.flatnonzero(self.is_free)
        self.exact_sizes = exact_sizes
        self.train = train
        self._covers = cover
        self.covered = units.covered & cover if train is None else units.is_class
        # For each part, this is the rank that one missing class adds.
        self.gap_ranks = np.full(self.k, int(cover))
        if train is not None:
            self.gap_ranks[train] = TRAIN_GAP_RANK
        self.weighted_goal = _weighted_goals(units, shares)

        # A part has the right size if it has its share of the rows, rounded either way.
        rows = int(units.totals[-1])
        numerators = np.array(shares, np.int64) * rows
        self.least_rows = numerators // sum(shares)
        self.most_rows = -(-numerators // sum(shares))

        pinned = np.flatnonzero(~self.is_free)
        self.load = self._load_of(pinned, parts[pinned])

        # One integer holds all the counts of the rank. A swap touches two parts, so with these factors a wrong
        # row outweighs all the classes that a swap can bring, and an empty part all the rows that it can move.
        self._classes_per_wrong_row = 4 * int(self.covered.sum()) * int(self.gap_ranks.max()) + 1
        self._wrong_rows_per_empty_part = 4 * rows + 1

    @property
    def rows(self) -> Array:
        """The number of rows in each part."""
        return self.load[:, -1]

    @property
    def gradient(self) -> Array:
        """For each part and column, the weighted excess of load over share. This is half the cost's derivative."""
        return self.units.weights * self.load - self.weighted_goal

    def uneven(self) -> Array:
        """Return a mask of the cells of `load` that miss their share by the tolerance or more, or are gaps in train."""
        limits = self.units.weights * self.units.tolerance
        is_uneven = np.abs(self.gradient) >= limits
        if self.train is not None:
            is_uneven[self.train] |= self.gaps()[self.train]
        return np.asarray(is_uneven)

    def gaps(self) -> Array:
        """Return a mask of the cells of `load` in which a part lacks a covered class."""
        return np.asarray((self.load == 0) & self.covered)

    def size_rank(self, parts: Array | int, rows: Array) -> Array:
        """Return the rank that parts would add with these numbers of rows."""
        wrong_rows = np.where(rows == 0, self._wrong_rows_per_empty_part, 0)
        if self.exact_sizes:
            shortfall = self.least_rows[parts] - rows
            excess = rows - self.most_rows[parts]
            wrong_rows = wrong_rows + np.maximum(np.maximum(shortfall, excess), 0)
        return wrong_rows * self._classes_per_wrong_row

    def train_gaps(self) -> int:
        """Count the classes that the part `train` lacks."""
        return int(self.gaps()[self.train].sum())

    def gap_rank(self) -> int:
        """Return the rank that the missing classes of all parts add."""
        return int(self.gaps().sum(axis=1) @ self.gap_ranks)

    def rank(self) -> int:
        return int(self.size_rank(np.arange(self.k), self.rows).sum()) + self.gap_rank()

    def has_wrong_size(self) -> bool:
        """Return whether any part is empty, or misses a required size."""
        return bool(self.size_rank(np.arange(self.k), self.rows).any())

    def has_needless_gap(self) -> bool:
        """Return whether a part lacks a class that another could spare, or that a smaller part has.

        Among unequal parts that can be so in an even layout, since a small part's share may be under one row.
        """
        if not self._covers or np.ptp(self.most_rows) <= 1:
            return False
        lacking = self.load == 0
        could_be_spared = lacking.any(axis=0) & self.covered & (self.load.max(axis=0) > 1)
        return bool(could_be_spared.any() or (lacking[self.most_rows.argmax()] & (self.units.totals > 0)).any())

    def move(self, members: Array, parts: Array) -> None:
        """Put each of `members` in its entry of `parts`, whether or not it had a part before."""
        placed = members[self.parts[members] >= 0]
        arriving = self._load_of(members, parts)
        leaving = self._load_of(placed, self.parts[placed])
        self.load += arriving - leaving
        self.parts[members] = parts

    def _load_of(self, members: Array, parts: Array) -> Array:
        """Return the load that these units alone give, each in its entry of `parts`."""
        counts = self.units.counts
        if 2 * len(members) > len(self.units):
            # Go through all units in order, with a spare part for the others, so that most of the table is not copied.
            parts = scatter(np.full(len(self.units), self.k, np.int32), members, parts)
        else:
            counts = counts[members]
        width = counts.shape[1]
        load = np.zeros((self.k + 1) * width, np.int64)
        for start in range(0, len(parts), _SLICE_UNITS):
            bounds = counts.indptr[start : start + _SLICE_UNITS + 1]
            entries = slice(bounds[0], bounds[-1])
            rows = np.repeat(parts[start : start + _SLICE_UNITS].astype(np.intp), np.diff(bounds))
            np.add.at(load, rows * width + counts.indices[entries], counts.data[entries])
        return load.reshape(-1, width)[: self.k]


def _weighted_goals(units: Units, shares: Sequence[int]) -> Array:
    """Return each part's share of each column's weighted total, rounded down."""
    share = np.array(shares, np.int64)[:, None]
    whole = sum(shares)
    # Multiplying by the share before dividing could overflow, so the remainder is shared out separately.
    quotient, remainder = np.divmod(units.weights * units.totals, whole)
    return np.asarray(share * quotient + share * remainder // whole)
