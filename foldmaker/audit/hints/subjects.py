"""Hints at a group: values that repeat across folds, and either look like ids or nearly fix the target."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldmaker.arrays import Array, tally
from foldmaker.audit.faults import crossing
from foldmaker.audit.hints import names
from foldmaker.audit.hints.candidates import Candidate, Likeness, candidates
from foldmaker.audit.hints.evidence import Outcome, explained, is_copy, is_smooth, outcomes
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample, holds_dates
from foldmaker.keys.ties.tie import merged_codes
from foldmaker.messages import count, quote

FIXED = 0.7  # the share of the target's variation that the values must explain
# With fewer values than this, a column is a category. A subject needs just enough for five folds.
_LEAST_VALUES = {Likeness.SUBJECT: 5, Likeness.BY_NAME: 12, Likeness.BY_VALUES: 30, Likeness.NONE: 16}
_LEAST_REPEATED = 3  # One or two repeated ids are placeholders, such as "unknown" and -1.


def subject_hints(sample: Sample) -> list[Hint]:
    targets = outcomes(sample.keys)
    columns = [column for column in sample.columns.values() if not holds_dates(column)]
    found = [
        candidate
        for column in columns
        for candidate in candidates(column)
        if candidate.distinct >= _LEAST_VALUES[candidate.likeness] and not _restates_target(candidate, targets)
    ]
    # The likeliest go first, and of those the widest. A patient then covers its lesions, and explains its own age.
    found.sort(
        key=lambda candidate: (-candidate.likeness, candidate.is_numeric and not candidate.likeness, candidate.distinct)
    )
    return [hint for candidate in found if (hint := _judge(candidate, sample, targets))]


def _restates_target(candidate: Candidate, targets: list[Outcome]) -> bool:
    if candidate.pattern is None and names.is_category_name(candidate.column):
        return True
    known = candidate.codes >= 0
    return any(is_copy(candidate.codes[known], target.take(known)) for target in targets)


def _judge(candidate: Candidate, sample: Sample, targets: list[Outcome]) -> Hint | None:
    """The candidate's hint, if it is a group that the folds split. Any group becomes part of the sample's units."""
    rows = sample.one_row_per_unit(candidate.codes)
    sizes = tally(candidate.codes[rows], candidate.distinct)
    if np.count_nonzero(sizes > 1) < _LEAST_REPEATED:
        return None
    fixed = next((target.name for target in targets if _fixes(candidate, rows, sizes, target)), None)
    if fixed is None and not candidate.likeness:
        return None
    has_units = sample.units.max() + 1 < len(sample.units)
    units = merged_codes([sample.units, candidate.codes]) if has_units else sample.units
    # Users and items, kept whole together, chain nearly all rows into one group.
    can_combine = 2 * tally(units, len(units)).max() <= len(units)
    is_wider_category = sample.keys.groups is not None and candidate.likeness < Likeness.SUBJECT
    if fixed is None and (not can_combine or (is_wider_category and 4 * candidate.distinct < sample.keys.units)):
        return None
    keywords = _cure(candidate, sample, can_combine)
    if can_combine:
        sample.tie(candidate.codes)
    crossed = len(crossing(candidate.codes, sample.folds))
    if not crossed:
        return None
    reason = "looks like an id" if fixed is None else f"nearly fixes {quote(fixed)}"
    place = f"{count(crossed, 'value')} of it {'is' if crossed == 1 else 'are'} on both sides of a split"
    message = f"{candidate.title} {reason}, and {place}{sample.scope}"
    return Hint("group", candidate.column, crossed, message, keywords, candidate.pattern)


def _fixes(candidate: Candidate, rows: Array, sizes: Array, target: Outcome) -> bool:
    codes, outcome = candidate.codes[rows], target.take(rows)
    if not candidate.likeness:
        # A feature with one dominant value, such as a count that is mostly 0, cannot be spread over folds.
        if np.count_nonzero(sizes > 1) < _LEAST_VALUES[Likeness.NONE] or 4 * sizes.max() > len(rows):
            return False
        if candidate.is_numeric and is_smooth(codes, outcome):
            return False
    return explained(codes, outcome) >= FIXED


def _cure(candidate: Candidate, sample: Sample, can_combine: bool) -> dict[str, Any]:
    """The candidate's options, after the declared groups if those are still needed and can stand beside it."""
    options = sample.reader.options
    if not options.group or options.group_pattern or candidate.pattern or not can_combine:
        return candidate.keywords
    if len(sample.one_row_per_unit(candidate.codes)) == sample.units.max() + 1:  # Each group lies in one value.
        return candidate.keywords
    return {"group": [*options.group, candidate.column]}
