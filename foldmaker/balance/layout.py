"""An assignment of units to parts, and what it costs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from foldmaker.arrays import Array
from foldmaker.balance.units import Units


class Layout:
    """Assignments are compared first by rank, then by cost.

    The rank counts, in falling order of weight: empty parts, rows beyond a required size, and classes
    missing from a part. The cost is the weighted sum of squared distances between each part's `load` and its
    share. Moving a unit x from part a to part b changes it by twice `heft[x] + x . (pull[b] - pull[a])`.
    """

    def __init__(self, units: Units, shares: Sequence[int], parts: Array, exact_sizes: bool, cover: bool) -> None:
        self.units, self.parts, self.k = units, parts.copy(), len(shares)
        self.free = np.flatnonzero(parts < 0)
        self.is_free, self.exact_sizes = parts < 0, exact_sizes
        self.covered = units.covered & cover
        share, whole, rows = np.array(shares, np.int64), sum(shares), int(units.totals[-1])
        quotient, remainder = np.divmod(units.weights * units.totals, whole)
        self.goal = share[:, None] * quotient + share[:, None] * remainder // whole
        self.least, self.most = share * rows // whole, -(-share * rows // whole)
        self.load = np.zeros(self.goal.shape, np.int64)
        self.load += self.sums(np.flatnonzero(parts >= 0), parts[parts >= 0])
        self._row_rank = 4 * int(self.covered.sum()) + 1
        self._empty_rank = 4 * rows + 1

    @property
    def pull(self) -> Array:
        return self.units.weights * self.load - self.goal

    def sums(self, members: Array, parts: Array) -> Array:
        chosen = csr_array((np.ones(len(members), np.int64), (parts, members)), (self.k, len(self.units)))
        return np.asarray((chosen @ self.units.counts).toarray())

    def move(self, members: Array, parts: Array) -> None:
        placed = members[self.parts[members] >= 0]
        self.load += self.sums(members, parts) - self.sums(placed, self.parts[placed])
        self.parts[members] = parts

    def size_rank(self, parts: Array | int, rows: Array) -> Array:
        """The rank that parts would add with these numbers of rows."""
        rank = (rows == 0) * self._empty_rank
        if self.exact_sizes:
            rank = rank + np.maximum(np.maximum(self.least[parts] - rows, rows - self.most[parts]), 0)
        return np.asarray(rank * self._row_rank)

    def uneven(self) -> Array:
        """The cells of `load` that are a whole count or more from their share."""
        return np.asarray(np.abs(self.pull) >= self.units.weights * self.units.slack)
