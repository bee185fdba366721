"""Hints at groups: columns whose values name subjects, and pairs that share their values."""

from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.audit.faults import codes_on_both_sides
from foldmaker.audit.hints import names
from foldmaker.audit.hints.association import TargetValues, is_copy, target_values
from foldmaker.audit.hints.candidates import Candidate, candidates
from foldmaker.audit.hints.drift import TimeColumn
from foldmaker.audit.hints.evidence import Evidence
from foldmaker.audit.hints.hint import Hint, Suspect
from foldmaker.audit.hints.neighbours import Neighbours
from foldmaker.audit.hints.sample import Sample
from foldmaker.keys.ties.groups import concatenated, group_key
from foldmaker.keys.ties.tie import merged_codes
from foldmaker.util.arrays import bincount, occurs
from foldmaker.util.messages import count, is_or_are, quote
from foldmaker.values.column import Column

_MOST_SUSPECTS = 4
_MANY_VALUES = 100
_SAME_RANGE = 0.05


def subject_hints(sample: Sample, near: Neighbours, clocks: list[TimeColumn], weak: bool) -> list[Hint]:
    """Return a hint for each group that the folds split. With `weak`, add the suspects that those do not explain."""
    targets = target_values(sample.keys)
    clock_names = {clock.times.name for clock in clocks}
    found = [
        Evidence(candidate, sample, near, targets)
        for position, column in sample.columns.items()
        if position not in sample.measurements and position not in sample.dates and column.name not in clock_names
        for candidate in candidates(column, position, sample.ids(position))
    ]
    hints = []
    has_new_units = False
    for evidence in sorted((evidence for evidence in found if evidence.reasons), key=_precedence):
        candidate = evidence.candidate
        if has_new_units:  # What a subject explains, such as its age, is no further group.
            evidence = Evidence(candidate, sample, near, targets)
        least = 2 if has_new_units and candidate.distinct < _MANY_VALUES else 1  # A country's region is a category.
        if len(evidence.reasons) < least or _restates_target(candidate, targets):
            continue
        can_combine = _can_combine(candidate, sample)
        declared = [names.id_rank(sample.table.names[position]) for position in sample.reader.grouped]
        if can_combine or (not has_new_units and candidate.rank == names.SUBJECT > max(declared, default=0)):
            hints += _hint(Hint, candidate, evidence.reasons[0], sample, _options(candidate, sample, can_combine))
        if can_combine:
            sample.tie(candidate.codes)
            has_new_units = True
    if weak and not has_new_units:
        doubtful = [evidence for evidence in found if evidence.weak_reason]
        for evidence in sorted(doubtful, key=_precedence)[:_MOST_SUSPECTS]:
            if not _restates_target(evidence.candidate, targets):
                hints += _hint(Suspect, evidence.candidate, evidence.weak_reason, sample, evidence.candidate.keywords)
    return hints


def _precedence(evidence: Evidence) -> tuple[int, int, bool, int, bool]:
    """Sort by name, by the number of signs and then by group size, so that patient is tried before lesion and age."""
    candidate = evidence.candidate
    return (
        -candidate.rank,
        -len(evidence.reasons),
        not candidate.is_nominal,
        candidate.distinct,
        bool(candidate.pattern),
    )


def _restates_target(candidate: Candidate, targets: list[TargetValues]) -> bool:
    known = candidate.codes >= 0
    return any(is_copy(candidate.codes[known], target.take(known)) for target in targets if not target.is_ordinal)


def _can_combine(candidate: Candidate, sample: Sample) -> bool:
    """Return False if the candidate and the known groups would chain most rows into one, as users and items do."""
    if not sample.has_units:
        return True
    units = merged_codes([sample.units, candidate.codes])
    return bool(bincount(units, len(units)).max() <= len(units) / 2)


def _options(candidate: Candidate, sample: Sample, can_combine: bool) -> dict[str, Any]:
    """Return the candidate's options, after the declared groups if those are still needed and can be combined."""
    options = sample.reader.options
    if not options.group or options.group_pattern or candidate.pattern or not can_combine:
        return candidate.keywords
    covers_groups = len(sample.one_row_per_unit(candidate.codes)) == sample.units.max() + 1
    return candidate.keywords if covers_groups else {"group": [*options.group, candidate.column]}


def _hint(kind: type[Hint], candidate: Candidate, why: str | None, sample: Sample, cure: dict[str, Any]) -> list[Hint]:
    crossed = len(codes_on_both_sides(candidate.codes, sample.folds))
    place = f"{count(crossed, 'value')} of it {is_or_are(crossed)} on both sides of a split"
    message = f"{candidate.title} {why}, and {place}{sample.sentence_end}"
    return [kind("group", candidate.column, crossed, message, cure, candidate.pattern)] if crossed else []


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
    in_left, in_right = (occurs(codes, len(both.values)) for codes in np.split(both.codes, 2))
    # Two lists that are each numbered from 1 share numbers without sharing anything, but seldom end alike.
    ends = [np.flatnonzero(is_in).max(initial=0) for is_in in (in_left, in_right)]
    if not pa.types.is_string(both.values.type) and np.ptp(ends) > _SAME_RANGE * max(ends):
        return 0
    is_shared = in_left & in_right
    # With the columns end to end, every row comes twice, and so must its fold.
    rows_twice = np.tile(np.arange(left.rows), 2)
    crossed = codes_on_both_sides(both.codes, [column.take(rows_twice) for column in sample.folds])
    return int(np.count_nonzero(is_shared[crossed]))
