"""Hints at groups: columns that look like ids or nearly determine the target, and pairs that share their values."""

from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.audit.faults import codes_on_both_sides
from foldmaker.audit.hints import names
from foldmaker.audit.hints.association import TargetValues, explained, is_copy, is_smooth, target_values
from foldmaker.audit.hints.candidates import Candidate, IdEvidence, candidates, evidence_of_name
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample, holds_dates
from foldmaker.keys.ties.groups import concatenated, group_key
from foldmaker.keys.ties.tie import merged_codes
from foldmaker.util.arrays import Array, bincount, occurs
from foldmaker.util.messages import count, is_or_are, quote
from foldmaker.values.column import Column

# The share of the target's variation that the values must explain. A part of an id is no feature, so it needs less.
_LEAST_EXPLAINED = 0.7
_LEAST_EXPLAINED_BY_PART = 0.5
_LEAST_GROUPS = 16  # A column that determines the target with fewer values is only a strong category.
# With fewer values than this, looks alone do not count, since lookup tables have ids too.
_LEAST_VALUES = {IdEvidence.SUBJECT: 5, IdEvidence.SOURCE: 12, IdEvidence.BY_SUFFIX: 25, IdEvidence.BY_VALUES: 30}
_LEAST_REPEATED = 3  # One or two repeated ids are placeholders, such as "unknown" and -1.
_LEAST_REPEATED_UNNAMED = 10
_FAR_WIDER = 4  # times as many known groups as a candidate has values
_DOMINANT = 0.25  # A value with more than this share of the rows dominates its column.


def subject_hints(sample: Sample) -> list[Hint]:
    search = _Search(sample)
    found = []
    for position, column in sample.columns.items():
        if position in sample.measurements or holds_dates(column) or names.is_timestamp_name(column.name):
            continue
        for candidate in candidates(column):
            could_be_group = _looks_like_id(candidate) or candidate.distinct >= _LEAST_GROUPS
            if could_be_group and not search.restates_target(candidate):
                found.append(candidate)
    hints = [search.judge(candidate) for candidate in sorted(found, key=_precedence)]
    return [hint for hint in hints if hint]


def _looks_like_id(candidate: Candidate) -> bool:
    return bool(candidate.evidence) and candidate.distinct >= _LEAST_VALUES[candidate.evidence]


def _precedence(candidate: Candidate) -> tuple[int, bool, int]:
    """Sort by evidence, then by group size, so that patient is tried before lesion, and before age."""
    could_be_feature = candidate.is_numeric and not candidate.evidence
    return -candidate.evidence, could_be_feature, candidate.distinct


class _Search:
    """Judges candidates one after another. Each group that it finds becomes part of the sample's units."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._targets = target_values(sample.keys)
        # What the user declared counts as at least a source, however it is named.
        declared = [evidence_of_name(sample.table.names[position]) for position in sample.reader.grouped]
        self._declared = max([IdEvidence.SOURCE, *declared]) if sample.keys.groups is not None else IdEvidence.NONE
        self._found = IdEvidence.NONE

    def restates_target(self, candidate: Candidate) -> bool:
        if candidate.pattern is None and names.is_category_name(candidate.column):
            return True
        known = candidate.codes >= 0
        targets = (target for target in self._targets if not target.is_ordinal)
        return any(is_copy(candidate.codes[known], target.take(known)) for target in targets)

    def judge(self, candidate: Candidate) -> Hint | None:
        """Return the candidate's hint, if it is a group that the folds split."""
        sample = self._sample
        rows = sample.one_row_per_unit(candidate.codes)
        sizes = bincount(candidate.codes[rows], candidate.distinct)
        least = _LEAST_REPEATED if candidate.evidence > IdEvidence.BY_VALUES else _LEAST_REPEATED_UNNAMED
        if np.count_nonzero(sizes > 1) < least:
            return None
        determined = next(
            (target.name for target in self._targets if _determines(candidate, rows, sizes, target)), None
        )
        if determined is None and not _looks_like_id(candidate):
            return None
        can_combine = self._can_combine(candidate)
        if determined is None and self._is_second_choice(candidate, can_combine):
            return None
        keywords = self._suggested_options(candidate, can_combine)
        self._found = max(self._found, candidate.evidence)
        if can_combine:
            sample.tie(candidate.codes)
        crossed = len(codes_on_both_sides(candidate.codes, sample.folds))
        if not crossed:
            return None
        reason = "looks like an id" if determined is None else f"nearly fixes {quote(determined)}"
        place = f"{count(crossed, 'value')} of it {is_or_are(crossed)} on both sides of a split"
        message = f"{candidate.title} {reason}, and {place}{sample.sentence_end}"
        return Hint("group", candidate.column, crossed, message, keywords, candidate.pattern)

    def _can_combine(self, candidate: Candidate) -> bool:
        """Return False if the candidate and the known groups would chain most rows into one, as users and items do."""
        if not self._sample.has_units:
            return True
        units = merged_codes([self._sample.units, candidate.codes])
        largest = bincount(units, len(units)).max()
        return bool(largest <= len(units) / 2)

    def _is_second_choice(self, candidate: Candidate, can_combine: bool) -> bool:
        """Return whether a group at least as likely is known, beside which this one is a mere category."""
        if not can_combine:
            return candidate.evidence <= self._declared or candidate.evidence < self._found
        is_far_wider = _FAR_WIDER * candidate.distinct < self._sample.keys.units
        return bool(self._declared) and is_far_wider and candidate.evidence < IdEvidence.SUBJECT

    def _suggested_options(self, candidate: Candidate, can_combine: bool) -> dict[str, Any]:
        """Return the candidate's options, after the declared groups if those are still needed and can be combined."""
        sample = self._sample
        options = sample.reader.options
        if not options.group or options.group_pattern or candidate.pattern or not can_combine:
            return candidate.keywords
        covers_groups = len(sample.one_row_per_unit(candidate.codes)) == sample.units.max() + 1
        return candidate.keywords if covers_groups else {"group": [*options.group, candidate.column]}


def _determines(candidate: Candidate, rows: Array, sizes: Array, target: TargetValues) -> bool:
    """Return whether the candidate nearly determines the target in these rows, as an id of subjects would."""
    codes = candidate.codes[rows]
    target = target.take(rows)
    if not _looks_like_id(candidate):
        # A feature with one dominant value, such as a count that is mostly 0, cannot be spread over folds.
        if np.count_nonzero(sizes > 1) < _LEAST_GROUPS or sizes.max() > _DOMINANT * len(rows):
            return False
        if candidate.is_numeric and not candidate.evidence and is_smooth(codes, target):
            return False
    return explained(codes, target) >= (_LEAST_EXPLAINED_BY_PART if candidate.pattern else _LEAST_EXPLAINED)


def shared_value_hints(sample: Sample) -> list[Hint]:
    """Hint at two group columns that name the same things, as the two sides of a pair do."""
    reader = sample.reader
    keys = {spec: group_key(sample.table, spec) for spec in reader.options.group}
    specs = {key.positions[0]: spec for spec, key in keys.items() if len(key.positions) == 1}
    columns = sample.read(list(specs)) if len(specs) > 1 else {}
    hints = []
    for first, second in combinations(columns, 2):
        left = columns[first]
        right = columns[second]
        if crossed := _shared_and_crossing(left, right, sample):
            message = (
                f"{quote(left.name)} and {quote(right.name)} share values, and {count(crossed, 'value')} "
                f"{is_or_are(crossed)} on both sides of a split{sample.sentence_end}"
            )
            others = [spec for spec in reader.options.group if spec not in (specs[first], specs[second])]
            pair = f"{left.name}|{right.name}"
            hints.append(Hint("shared", left.name, crossed, message, {"group": [pair, *others] if others else pair}))
    return hints


def _shared_and_crossing(left: Column, right: Column, sample: Sample) -> int:
    """Count the values that are in both columns, and on both sides of a split."""
    both = concatenated([left, right]).as_ids()
    # Two lists that are each numbered from 1 share numbers without sharing anything.
    is_numbered = not pa.types.is_string(both.values.type)
    if is_numbered and not names.are_two_sides(left.name, right.name):
        return 0
    in_left, in_right = (occurs(codes, len(both.values)) for codes in np.split(both.codes, 2))
    is_shared = in_left & in_right
    # With the columns end to end, every row comes twice, and so must its fold.
    rows_twice = np.tile(np.arange(left.rows), 2)
    crossed = codes_on_both_sides(both.codes, [column.take(rows_twice) for column in sample.folds])
    return int(np.count_nonzero(is_shared[crossed]))
