"""Finds possible leaks that the user has not declared.

They are hints and not faults, since only the user knows whether the test set has the same subjects, or lies in the
future. A false hint costs trust too, so each kind asks for evidence that chance and ordinary features do not give.
"""

from foldmaker.audit.hints.drift import drift_hint, is_split_by_time, time_columns
from foldmaker.audit.hints.duplicates import duplicate_hint
from foldmaker.audit.hints.groups import shared_value_hints, subject_hints
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.neighbours import Neighbours
from foldmaker.audit.hints.order import order_hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.folds import FoldColumn
from foldmaker.keys import KeyReader, Keys

__all__ = ["Hint", "find_hints", "suspects"]


def find_hints(reader: KeyReader, keys: Keys, folds: list[FoldColumn], thorough: bool = False) -> list[Hint]:
    """Return the hints for these folds. `thorough` takes a larger sample, and notes duplicates that chance explains."""
    return _search(Sample(reader, keys, folds, thorough), note_chance=thorough, weak=False)


def suspects(reader: KeyReader, keys: Keys, folds: list[FoldColumn]) -> list[Hint]:
    """Return the hints, and then the groups for which the evidence is too weak for a hint."""
    found = _search(Sample(reader, keys, folds, thorough=True), note_chance=False, weak=True)
    return sorted(found, key=lambda hint: not hint.is_certain)


def _search(sample: Sample, note_chance: bool, weak: bool) -> list[Hint]:
    # Each search adds what it finds to `sample.units`, so that a later one does not report the same leak again.
    duplicates = duplicate_hint(sample, note_chance)
    clocks = [] if sample.keys.times else list(time_columns(sample))
    if sample.keys.times or is_split_by_time(sample, clocks):
        return duplicates  # In a forecast, the same stores and users are meant to be on both sides.
    near = Neighbours(sample)
    found = [*shared_value_hints(sample), *subject_hints(sample, near, clocks, weak), *drift_hint(sample, clocks)]
    if not any(hint.is_certain for hint in found):
        found += order_hint(sample, near)
    return [*found, *duplicates]
