"""Measures the signs that the values of a column name subjects, each of which has several rows."""

import math
from functools import cached_property

import numpy as np

from foldmaker.audit.hints.association import TargetValues, explained, smoothness
from foldmaker.audit.hints.candidates import Candidate
from foldmaker.audit.hints.names import SUBJECT
from foldmaker.audit.hints.neighbours import Agreement, Neighbours, chance_of_equal
from foldmaker.audit.hints.sample import Sample
from foldmaker.util.arrays import Array, bincount
from foldmaker.util.messages import quote, quoted

# With fewer values than these, an ordinary category could show the sign too.
_FEW, _SOME, _MANY, _VERY_MANY = 5, 8, 16, 40
_MOST_IN_CYCLE = 60  # values of a month, an hour or a week
_DOMINANT = 0.25  # A value with more than this share of the rows dominates its column.
_LEAST_PAIRS = 8  # that chance would make agree, or disagree
_LEAST_QUERIES = 20
_LEAST_Z_SCORE = 4


class Evidence:
    """The signs of one candidate. The rows of a unit are known to be alike, so each unit counts as one row."""

    def __init__(self, candidate: Candidate, sample: Sample, near: Neighbours, targets: list[TargetValues]) -> None:
        self.candidate = candidate
        self._sample = sample
        self._near = near
        self._targets = targets
        self._rows = np.sort(sample.one_row_per_unit(candidate.codes))
        self._codes = candidate.codes[self._rows]
        self._sizes = bincount(self._codes, candidate.distinct)
        self._repeated = int(np.count_nonzero(self._sizes > 1))

    @cached_property
    def reasons(self) -> list[str]:
        """The signs that ordinary features do not show, each as the end of a sentence. The plainest comes first."""
        candidate = self.candidate
        found = []
        if candidate.looks_like_id and self._repeated >= min(max(candidate.distinct, _FEW), 2 * _FEW):
            found.append("looks like an id")
        if self._could_be_subject and not self._cuts_a_series:
            found = [*filter(None, [self._fixed_target(), self._panel(), self._attributes(), self._likeness()]), *found]
            if (
                self._is_in_blocks
                and self._repeated >= max(_VERY_MANY, candidate.distinct / 4)
                and (candidate.is_serial or not candidate.is_numeric)
            ):
                found.append("has its rows in blocks")
            elif self._holds_declared_groups:
                found.append("holds several of the groups")
            elif candidate.is_serial and candidate.rank == SUBJECT and self._repeated >= _MANY:
                found.append("is a serial number")  # So could an even spread of whole numbers be, but for the name.
        return found

    @property
    def weak_reason(self) -> str | None:
        """A sign that is too common for a hint, but worth weighing with a model."""
        if self._could_be_subject and self._repeated >= _SOME and self._has_near_rows(share=0.15, times_chance=3):
            return "has rows that are each other's nearest neighbours"
        return None

    @property
    def _could_be_subject(self) -> bool:
        """A count that is mostly 0 has a dominant value, and could not be spread over folds."""
        return self._repeated >= _FEW and bool(self._sizes.max() <= _DOMINANT * len(self._rows))

    @cached_property
    def _is_in_blocks(self) -> bool:
        repeats = len(self._codes) - np.count_nonzero(self._sizes)
        return bool(np.count_nonzero(self._codes[1:] == self._codes[:-1]) >= 0.85 * repeats >= _LEAST_PAIRS)

    @property
    def _cuts_a_series(self) -> bool:
        """Whether a target runs on from one block into the next, as it does with months. Between subjects it jumps."""
        if not self.candidate.is_numeric or self.candidate.distinct > _MOST_IN_CYCLE or not self._is_in_blocks:
            return False
        if len(self._own_attributes) > 1:  # One could be the year.
            return False
        is_border = self._codes[1:] != self._codes[:-1]
        for target in self._targets:
            steps = target.take(self._rows).differences(1)
            within = steps[~is_border].mean()
            if steps[is_border].mean() < min(3 * within, 0.75) and within < 0.75:
                return True
        return False

    @property
    def _holds_declared_groups(self) -> bool:
        keys = self._sample.keys
        is_nested = keys.groups is not None and len(self._rows) <= keys.units < _MANY * self._repeated
        return is_nested and self._repeated >= _VERY_MANY and self.candidate.is_serial

    @cached_property
    def _effect(self) -> tuple[float, str]:
        """The greatest share of a target that the values explain beyond chance, and not as a quantity would."""
        pairs = float((self._sizes * (self._sizes - 1.0)).sum() / 2)
        effects = [(0.0, "")]
        for target in self._targets:
            target = target.take(self._rows)
            share = explained(self._codes, target)
            is_ordered = self.candidate.is_numeric or target.is_number  # Grades from A1 to G5 are in order too.
            is_clear = share * math.sqrt(min(pairs, 4 * len(self._rows))) > _LEAST_Z_SCORE or share > 0.7
            most_smooth = share * min(max(1 / 4, 1.5 / math.sqrt(self.candidate.distinct)), 1 / 2)
            if is_clear and not (is_ordered and smoothness(self._codes, target) > most_smooth):
                effects.append((share, target.name))
        return max(effects)

    def _fixed_target(self) -> str | None:
        is_nominal = self.candidate.is_serial or not self.candidate.is_numeric  # Round prices are each a little alike.
        if self._repeated < (_MANY if is_nominal else 2 * _MANY):
            return None
        share, name = self._effect
        if share >= (0.5 if self.candidate.pattern else 0.7):  # A part of an id is no feature, so it needs less.
            return f"nearly fixes {quote(name)}"
        if (share >= 0.12 and self._is_in_blocks) or (share >= (0.3 if is_nominal else 0.5) and self._repeated >= 100):
            return f"explains {share:.0%} of {quote(name)}"
        return None

    @cached_property
    def _near_codes(self) -> Array:
        codes = np.full(len(self.candidate.codes), -1, np.int32)
        codes[self._rows] = self._codes
        return codes[self._near.rows]

    @cached_property
    def _agreement(self) -> Agreement:
        return self._near.agreement(self._near_codes)

    @cached_property
    def _constants(self) -> Array:
        """The places of the columns that are constant for each value, though not throughout."""
        pairs, shares, chance = self._agreement
        return np.flatnonzero((shares >= 0.98) & (pairs * (1 - chance) >= _LEAST_PAIRS))

    @cached_property
    def _aliases(self) -> list[int]:
        """The candidate's own column, and those that say the same in other words."""
        near = self._near
        values = len(np.unique(self._near_codes[self._near_codes >= 0]))
        same = self._constants[near.distinct[self._constants] >= 0.9 * values]
        return [near.positions.index(self.candidate.position), *same.tolist()]

    @cached_property
    def _own_attributes(self) -> list[int]:
        """The constants that no formula gives, as a person's sex and age are, and an age's square or band is not."""
        renamings = [place for place in self._aliases if self._near.positions[place] not in self._sample.measurements]
        places = [place for place in self._constants.tolist() if place not in renamings]
        if self.candidate.is_numeric:
            return [place for place in places if not self._near.is_step_function(place, self._near_codes)]
        return places

    def _names(self, places: list[int]) -> str:
        return quoted([self._sample.table.names[self._near.positions[place]] for place in places], 2)

    def _attributes(self) -> str | None:
        """One constant alone may be a wider category, as a state's region is, unless it is a measurement."""
        attributes = self._own_attributes
        has_measurement = any(self._near.positions[place] in self._sample.measurements for place in attributes)
        if (
            self._repeated >= _MANY
            and len(attributes) + has_measurement >= 2
            and (self._is_in_blocks or self._effect[0] >= 0.1)
        ):
            return f"fixes {self._names(attributes)}"
        return None

    def _panel(self) -> str | None:
        """Look for a column whose values each subject has once, as it has each year or visit of a panel."""
        candidate, near = self.candidate, self._near
        pairs, shares, chance = self._agreement
        [axes] = np.nonzero((shares == 0) & (pairs * chance >= _LEAST_PAIRS))
        if not len(axes):
            return None
        # The years of a panel have each subject once, too. But they are numbers, in a cycle or fewer than the subjects.
        is_cycle = candidate.distinct <= _MOST_IN_CYCLE and (np.diff(self._codes) == 1).mean() > 0.5
        outnumbers = candidate.distinct > near.distinct[axes].min() and not is_cycle
        if not candidate.is_numeric or self._is_in_blocks or self._own_attributes or outnumbers:
            return f"has one row for each {self._names([int(axes[chance[axes].argmax()])])}"
        return None

    def _likeness(self) -> str | None:
        if self._repeated < _SOME:
            return None
        if self._is_in_blocks:
            is_alike = self._has_near_rows(share=0.25, times_chance=5)
        elif self._repeated >= _MANY and self._effect[0] >= 0.12:
            is_alike = self._has_near_rows(share=0.5, times_chance=10)
        else:
            is_alike = self._has_near_rows(share=0.85, times_chance=5)
        return "has rows that are each other's nearest neighbours" if is_alike else None

    def _has_near_rows(self, share: float, times_chance: float) -> bool:
        """Return whether the other columns make a row's nearest neighbour one with its value this often.

        For a quantity, the neighbour would about as often have the next value.
        """
        codes = self.candidate.codes[self._near.rows]
        totals = bincount(codes + 1, self.candidate.distinct + 1)
        least = max(share, times_chance * chance_of_equal(totals[1:]))

        def is_enough(rows: Array, nearest: Array) -> bool:
            steps = np.abs(codes[nearest] - codes[rows])[(codes[rows] >= 0) & (totals[codes[rows] + 1] > 1)]
            same = np.count_nonzero(steps == 0)
            is_quantity = self.candidate.is_numeric and 3 * np.count_nonzero(steps == 1) > 2 * same
            return bool(len(steps) >= _LEAST_QUERIES and same >= least * len(steps) and not is_quantity)

        # With its own column the share can only be greater, and that search serves all candidates.
        return least < 1 and is_enough(*self._near.nearest_in_all) and is_enough(*self._near.nearest(self._aliases))
