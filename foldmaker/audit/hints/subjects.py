"""Hints at a group: values that repeat across folds, and either look like ids or nearly fix the target."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldmaker.audit.faults import crossing
from foldmaker.audit.hints import names
from foldmaker.audit.hints.candidates import Candidate, Likeness, candidates, likeness_of_name
from foldmaker.audit.hints.evidence import Outcome, explained, is_copy, is_smooth, outcomes
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample, holds_dates
from foldmaker.keys.ties.tie import merged_codes
from foldmaker.util.arrays import Array, tally
from foldmaker.util.messages import count, is_or_are, quote
from foldmaker.values.column import Column

# The share of the target's variation that the values must explain. A part of an id is no feature, so it needs less.
FIXED = 0.7
FIXED_BY_PART = 0.5
_LEAST_FIXING = 16  # values. Fewer that fix the target are a strong category.
# With fewer values than this, looks alone do not count, since lookup tables have ids too.
_LEAST_VALUES = {Likeness.SUBJECT: 5, Likeness.SOURCE: 12, Likeness.BY_SUFFIX: 25, Likeness.BY_VALUES: 30}
_LEAST_REPEATED = 3  # One or two repeated ids are placeholders, such as "unknown" and -1.
_LEAST_REPEATED_UNNAMED = 10
_FAR_WIDER = 4  # times as many known groups as a candidate has values
_DOMINANT = 0.25  # A value with more than this share of the rows dominates its column.


def subject_hints(sample: Sample) -> list[Hint]:
    search = _Search(sample)
    found = []
    for position, column in sample.columns.items():
        if position in sample.measurements or _is_time(column):
            continue
        for candidate in candidates(column):
            could_be_group = _looks_like_id(candidate) or candidate.distinct >= _LEAST_FIXING
            if could_be_group and not search.restates_target(candidate):
                found.append(candidate)
    hints = [search.judge(candidate) for candidate in sorted(found, key=_precedence)]
    return [hint for hint in hints if hint]


def _is_time(column: Column) -> bool:
    return holds_dates(column) or names.is_stamp_name(column.name)


def _looks_like_id(candidate: Candidate) -> bool:
    return bool(candidate.likeness) and candidate.distinct >= _LEAST_VALUES[candidate.likeness]


def _precedence(candidate: Candidate) -> tuple[int, bool, int]:
    """The likeliest go first, and of those the widest. A patient then covers her lesions, and explains her age."""
    could_be_feature = candidate.is_numeric and not candidate.likeness
    return -candidate.likeness, could_be_feature, candidate.distinct


class _Search:
    """Judges candidates one after another. Each group that it finds becomes part of the sample's units."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._targets = outcomes(sample.keys)
        # What the user declared counts as at least a source, however it is named.
        declared = [likeness_of_name(sample.table.names[position]) for position in sample.reader.grouped]
        self._declared = max([Likeness.SOURCE, *declared]) if sample.keys.groups is not None else Likeness.NONE
        self._found = Likeness.NONE

    def restates_target(self, candidate: Candidate) -> bool:
        if candidate.pattern is None and names.is_category_name(candidate.column):
            return True
        known = candidate.codes >= 0
        targets = (target for target in self._targets if not target.is_ordinal)
        return any(is_copy(candidate.codes[known], target.take(known)) for target in targets)

    def judge(self, candidate: Candidate) -> Hint | None:
        """The candidate's hint, if it is a group that the folds split."""
        sample = self._sample
        rows = sample.one_row_per_unit(candidate.codes)
        sizes = tally(candidate.codes[rows], candidate.distinct)
        least = _LEAST_REPEATED if candidate.likeness > Likeness.BY_VALUES else _LEAST_REPEATED_UNNAMED
        if np.count_nonzero(sizes > 1) < least:
            return None
        fixed = next((target.name for target in self._targets if _fixes(candidate, rows, sizes, target)), None)
        if fixed is None and not _looks_like_id(candidate):
            return None
        can_combine = self._can_combine(candidate)
        if fixed is None and self._is_second_choice(candidate, can_combine):
            return None
        keywords = self._cure(candidate, can_combine)
        self._found = max(self._found, candidate.likeness)
        if can_combine:
            sample.tie(candidate.codes)
        crossed = len(crossing(candidate.codes, sample.folds))
        if not crossed:
            return None
        reason = "looks like an id" if fixed is None else f"nearly fixes {quote(fixed)}"
        place = f"{count(crossed, 'value')} of it {is_or_are(crossed)} on both sides of a split"
        message = f"{candidate.title} {reason}, and {place}{sample.scope}"
        return Hint("group", candidate.column, crossed, message, keywords, candidate.pattern)

    def _can_combine(self, candidate: Candidate) -> bool:
        """Users and items, if both are kept whole, chain nearly all rows into one group."""
        if not self._sample.has_units:
            return True
        units = merged_codes([self._sample.units, candidate.codes])
        largest = tally(units, len(units)).max()
        return bool(largest <= len(units) / 2)

    def _is_second_choice(self, candidate: Candidate, can_combine: bool) -> bool:
        """Whether a group that is at least as likely is known, beside which this one is a mere category."""
        if not can_combine:
            return candidate.likeness <= self._declared or candidate.likeness < self._found
        is_far_wider = _FAR_WIDER * candidate.distinct < self._sample.keys.units
        return bool(self._declared) and is_far_wider and candidate.likeness < Likeness.SUBJECT

    def _cure(self, candidate: Candidate, can_combine: bool) -> dict[str, Any]:
        """The candidate's options, after the declared groups if those are still needed and can stand beside it."""
        sample = self._sample
        options = sample.reader.options
        if not options.group or options.group_pattern or candidate.pattern or not can_combine:
            return candidate.keywords
        covers_groups = len(sample.one_row_per_unit(candidate.codes)) == sample.units.max() + 1
        return candidate.keywords if covers_groups else {"group": [*options.group, candidate.column]}


def _fixes(candidate: Candidate, rows: Array, sizes: Array, target: Outcome) -> bool:
    """Whether the candidate nearly fixes the target in these rows, as a subject would and a plain feature would not."""
    codes = candidate.codes[rows]
    outcome = target.take(rows)
    if not _looks_like_id(candidate):
        # A feature with one dominant value, such as a count that is mostly 0, cannot be spread over folds.
        if np.count_nonzero(sizes > 1) < _LEAST_FIXING or sizes.max() > _DOMINANT * len(rows):
            return False
        if candidate.is_numeric and not candidate.likeness and is_smooth(codes, outcome):
            return False
    return explained(codes, outcome) >= (FIXED_BY_PART if candidate.pattern else FIXED)
