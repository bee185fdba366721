"""Chooses the folds whose validation rows relate to their training rows as a test set does to the whole table."""

from contextlib import suppress

import numpy as np

from foldmaker.advice.clock import Clock
from foldmaker.advice.pair import Pair
from foldmaker.advice.periods import later_clocks, later_year_and_part, like_the_test_period, read_clocks
from foldmaker.advice.planner import Planner
from foldmaker.advice.subjects import Likeness, Subject, new_subject, possible_subjects, subject_of, value_counts
from foldmaker.advice.weighing import Advice, weigh
from foldmaker.audit.hints import Hint
from foldmaker.keys import KeyReader
from foldmaker.options import Options
from foldmaker.util.messages import FoldError, flag, listing, quote

_DIFFERENCES_NAMED = 5


def mirror(planner: Planner, pair: Pair, hints: list[Hint]) -> Advice:
    """Return the advice for a table with a test set. `hints` are those of the table alone."""
    clocks = read_clocks(pair, planner.time_formats())
    times = later_clocks(pair, clocks)
    hinted = [subject for hint in hints if hint.kind == "group" and (subject := _hinted_subject(pair, hint))]
    subjects = possible_subjects(pair) + hinted
    # Row ids go on whatever the cut, so they count only where there are no new subjects.
    later = next((clock for clock in times if not clock.is_row_id), None)
    if later:  # A part of a later date is no subject, however new its spelling is.
        subjects = [subject for subject in subjects if subject.keywords["group"] != later.times.name]
    new = new_subject(subjects, later.times.values if later else None)
    if times and not new:
        later = times[0]
    spread_out = None if later else later_year_and_part(pair, clocks)
    date_parts = [clock.times.name for clock in spread_out or ()]

    if spread_out and (not new or new.keywords["group"] in date_parts):
        advice = _follow_the_calendar(planner, pair, *spread_out)
    elif new or later:
        advice = _follow_the_cut(planner, pair, new, later)
    else:
        calendar = next((clock for clock in clocks if clock.is_calendar), None)
        named = [subject for subject in subjects if subject.likeness.is_named and not subject.is_measurement]
        advice = _without_a_visible_cut(planner, pair, hints, next(iter(hinted + named), None), calendar)
    explained = [new and new.keywords["group"], later and later.times.name, *date_parts]
    if shifted := [f"{quote(name)} ({distance:.0%})" for name, distance in pair.differences() if name not in explained]:
        advice.reasons.append(
            "These columns differ most, by the share of rows that would have to change: "
            f"{listing(shifted, _DIFFERENCES_NAMED)}."
        )
    return advice


def _follow_the_cut(planner: Planner, pair: Pair, new: Subject | None, later: Clock | None) -> Advice:
    reasons = []
    schemes = []
    if new:
        reasons.append(_overlap(pair, new))
        schemes.append(new.keywords)
    if later:
        in_time, reason = like_the_test_period(pair, later)
        reasons.append(reason)
        schemes.append(in_time)
    if new and later and (both := planner.fit(in_time | new.keywords)):
        return Advice(both, planner.compare([both]), reasons)

    trials = [trial for scheme in schemes if (trial := planner.fit(scheme, reasons))]
    comparison = planner.compare(trials)
    chosen = min(trials, key=comparison.score, default=planner.random)
    if new and later and len(trials) > 1:
        reasons.append(
            f"Folds cannot mirror both: {flag('time')} with {flag('group')} would leave too few rows to train on, "
            "since the same subjects recur. This is the harder of the two, and the test set may be harder still."
        )
    elif later and "time" in chosen.scheme and "horizon" not in chosen.scheme:
        reasons.append(f"{pair.train.name} is too short to validate on as long a period.")
    return Advice(chosen, comparison, reasons)


def _follow_the_calendar(planner: Planner, pair: Pair, year: Clock, part: Clock) -> Advice:
    """Keep periods whole, where the test set is later by two columns that `time` cannot read as one."""
    rows = ~pair.is_test & year.is_known & part.is_known
    order = np.lexsort((part.times.values[rows], year.times.values[rows]))
    is_in_order = (np.diff(order) > 0).all()
    reasons = [
        f"By {quote(year.times.name)} and {quote(part.times.name)} together, {pair.test.name} is later than "
        f"{pair.train.name}. Join them into one column of dates, and pass that to {flag('time')}."
    ]
    scheme = {"no_shuffle": True} if is_in_order else {"group": f"{year.times.name}+{part.times.name}"}
    if not (trial := planner.fit(scheme, reasons)):
        return Advice(planner.random, planner.compare([]), reasons)
    reasons.append("Until then, these folds keep like times together, but they also train on the future.")
    return Advice(trial, planner.compare([trial]), reasons)


def _without_a_visible_cut(
    planner: Planner, pair: Pair, hints: list[Hint], known: Subject | None, calendar: Clock | None
) -> Advice:
    """Advise random folds, unless the test rows are unlike the others in a way that no shared column shows."""
    reasons = [_overlap(pair, known)] if known else []
    if calendar:
        reasons.append(f"The times of {quote(calendar.times.name)} in {pair.test.name} are not later than the others.")
    shared = {pair.train.names[position] for position in pair.shared}
    # Hints without a column are at order or duplicates. Their cures would part subjects that the test set shares.
    unchecked = [hint for hint in hints if (hint.column not in shared if hint.column else not known)]
    unchecked = [hint for hint in unchecked if not (known and hint.keywords == known.keywords)]
    if unchecked and (pair.is_far or not pair.features):
        advice = weigh(planner, unchecked)
        opening = f"No shared column shows how {pair.test.name} was cut, so this rests on {pair.train.name} alone."
        advice.reasons.insert(0, opening)
        return advice
    nothing_found = f"No shared column has new subjects or later times in {pair.test.name}"
    if pair.is_far:
        reasons.append(
            f"{nothing_found}, which leaves random folds. They may score too high, since its rows lie further from "
            "the training rows than those do from each other."
        )
    else:
        reasons.append(f"{nothing_found}, so random folds mirror it.")
    reasons += [
        f"{quote(hint.column)} could not be compared, since the test set lacks it. {hint}"
        for hint in unchecked
        if hint.column and hint.is_certain
    ]
    stricter = planner.fit(known.keywords) if known else None
    return Advice(planner.random, planner.compare([stricter] if stricter else []), reasons)


def _hinted_subject(pair: Pair, hint: Hint) -> Subject | None:
    """Measure a hint's groups, which may be a key of several columns. Return None if the test set lacks them."""
    with suppress(FoldError):
        reader = KeyReader(pair.both, Options.parse(hint.keywords).keys)
        if set(reader.positions) <= pair.columns.keys():
            codes = reader.keys(pair.columns).ties[0].codes
            likeness = Likeness(distinct=int(codes.max()) + 1)
            return subject_of(hint.keywords, codes, pair.is_test, is_measurement=False, likeness=likeness)
    return None


def _overlap(pair: Pair, subject: Subject) -> str:
    """Say how many of the test set's subjects occur in training, counting over all rows."""
    codes = subject.codes
    is_test = pair.is_test
    ending = "" if len(codes) == len(pair.both) else ", in a sample of each"
    if ending and subject.keywords["group"] not in pair.renamed:
        with suppress(FoldError):  # A pattern may not match every value.
            reader = KeyReader(pair.both, Options.parse(subject.keywords).keys)
            codes = reader.keys(reader.load()).ties[0].codes
            is_test = pair.all_test_rows
            ending = ""
    in_train, in_test = value_counts(codes, is_test)
    known = np.count_nonzero((in_train > 0) & (in_test > 0))
    total = np.count_nonzero(in_test)
    name = ("a part of " if "group_pattern" in subject.keywords else "") + quote(subject.keywords["group"])
    if total == 1:
        verb = "occurs" if known else "does not occur"
        return f"The one value of {name} in {pair.test.name} {verb} in {pair.train.name}{ending}."
    amount = "None" if not known else "Each" if known == total else f"{known:,}"
    verb = "occur" if 1 < known < total else "occurs"
    return f"{amount} of the {total:,} values of {name} in {pair.test.name} {verb} in {pair.train.name}{ending}."
