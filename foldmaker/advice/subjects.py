"""Finds the subjects that a test set was cut by.

Many columns can be new in a test set: the subject, a finer unit within it, and whatever was measured once for each
subject. The subject is the one that describes the cut most briefly, as in "these 20 of the 100 patients".
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import entr

from foldmaker.advice.pair import Pair
from foldmaker.audit.hints.candidates import candidates
from foldmaker.audit.hints.names import is_id_name
from foldmaker.util.arrays import Array, ranks, to_numpy
from foldmaker.util.threads import progress
from foldmaker.values.celltypes import NUMBER, matches
from foldmaker.values.column import Column

# Lengths of descriptions are in nats. Chance saves n of them once in e^n tries.
_LEAST_SAVING = 12
_CLOSE = 4  # A stand-in can be this much shorter than the subject by luck.
_MEASUREMENT_COST = 8
_FINER = 1.7  # times as many values
_MOSTLY_NEW = 0.5  # Subjects are new if test rows have a known one less than this often, relative to a random cut.
_ALL_NEW = 0.1
_SPLIT_VALUES = 0.2  # Time alone keeps a column's values whole if it splits fewer than this share of them.


class Likeness(NamedTuple):
    """How like an id a column is. The greatest wins among those that describe the cut about equally well."""

    is_named: bool = False
    is_label: bool = False  # words or serial numbers
    is_whole_column: bool = False
    distinct: int = 0  # A stand-in has a few values less, since some subjects share one.


@dataclass(frozen=True)
class Subject:
    """A column, or a part of one, whose values repeat."""

    keywords: dict[str, Any]
    codes: Array
    saving: float  # by how much it shortens the description of the cut
    known: float  # the test rows whose value is also in training, relative to those of a random cut
    is_measurement: bool
    likeness: Likeness


def possible_subjects(pair: Pair) -> list[Subject]:
    """Measure each shared column whose values repeat, and each such part of a column."""
    found = []
    for column in progress(pair.columns.values(), "Comparing", len(pair.columns), lambda _: 1):
        for candidate in candidates(column):
            is_measurement, is_label = (False, True) if candidate.pattern else _kind_of_values(column)
            likeness = Likeness(is_id_name(column.name), is_label, candidate.pattern is None, candidate.distinct)
            found.append(subject_of(candidate.keywords, candidate.codes, pair.is_test, is_measurement, likeness))
    return [subject for subject in found if subject]


def subject_of(
    keywords: dict[str, Any],
    codes: Array,
    is_test: Array,
    is_measurement: bool,
    likeness: Likeness,
) -> Subject | None:
    """Measure how well these codes describe the cut. Return None if they could not make folds."""
    in_train, in_test = value_counts(codes, is_test)
    totals = in_train + in_test
    if np.count_nonzero(in_train) < 2 or not in_test.any() or totals.max() < 2:
        return None
    is_shared = (in_train > 0) & (in_test > 0)
    # Say which values are in training, in the test set and in both, and then the side of each row of the last.
    by_values = _length(np.count_nonzero(in_test == 0), np.count_nonzero(in_train == 0), is_shared.sum())
    by_values += _length(in_train[is_shared].sum(), in_test[is_shared].sum())
    saving = _length(in_train.sum(), in_test.sum()) - by_values - _MEASUREMENT_COST * is_measurement
    test_share = in_test.sum() / totals.sum()
    known_by_chance = test_share * (totals * (1 - test_share ** (totals - 1))).sum()
    return Subject(keywords, codes, saving, in_test[is_shared].sum() / known_by_chance, is_measurement, likeness)


def value_counts(codes: Array, is_test: Array) -> tuple[Array, Array]:
    """Return how many training rows and how many test rows have each value."""
    size = int(codes.max()) + 1
    in_train, in_test = (np.bincount(codes[side & (codes >= 0)], minlength=size) for side in (~is_test, is_test))
    occurs = in_train + in_test > 0
    return in_train[occurs], in_test[occurs]


def _length(*counts: Any) -> float:
    """Return the nats that it takes to say which items are of which kind, given how many are of each."""
    return float(sum(counts) * entr(np.array(counts) / max(sum(counts), 1)).sum())


def _kind_of_values(column: Column) -> tuple[bool, bool]:
    """Return whether the values look measured, and whether they are words or serial numbers."""
    values = column.as_values().values
    if pa.types.is_integer(values.type) and len(values) > 1:
        is_serial = bool(np.median(np.diff(to_numpy(values))) == 1)
        rarely_repeats = 2 * len(values) > column.rows
        return rarely_repeats and not is_serial and not is_id_name(column.name), is_serial
    is_text = pa.types.is_string(values.type)
    is_measurement = pa.types.is_floating(values.type) or (is_text and matches(values[:100], NUMBER).mean() > 0.9)
    return bool(is_measurement), is_text and not is_measurement


def new_subject(subjects: list[Subject], times: Array | None) -> Subject | None:
    """Return the subject that the test set has new values of. If its `times` are later, they must not explain that."""
    new = []
    for subject in subjects:
        # A quantity that drifts also takes some new values, so there nearly all must be new.
        most_known = _ALL_NEW if subject.is_measurement or times is not None else _MOSTLY_NEW
        if subject.saving < _LEAST_SAVING or subject.known > most_known:
            continue
        if times is None or not (subject.is_measurement or _follows(subject.codes, times)):
            new.append(subject)
    if not new:
        return None
    best = max(new, key=lambda subject: subject.saving)
    close = [subject for subject in new if subject.saving > best.saving - _CLOSE]
    if best.likeness.is_label:  # Far more values make a finer unit within it.
        close = [subject for subject in close if subject.likeness.distinct <= _FINER * best.likeness.distinct]
    return max(close, key=lambda subject: subject.likeness)


def _follows(codes: Array, times: Array) -> bool:
    """Return whether each value has a stretch of time to itself, as a month has, or lies within one time."""
    times = times[codes >= 0]
    codes, distinct = ranks(codes[codes >= 0])
    runs = np.count_nonzero(np.diff(codes[np.lexsort((codes, times))])) + 1
    return bool(runs - len(distinct) <= _SPLIT_VALUES * min(len(distinct), len(codes) - len(distinct)))
