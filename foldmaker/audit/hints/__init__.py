"""Finds possible leaks that the user has not declared.

They are hints and not faults, since only the user knows whether the test set has the same subjects, or lies in the
future. A false hint costs trust too, so each kind asks for evidence that chance and ordinary features do not give.
"""

from foldmaker.audit.hints.drift import drift_hint, is_split_by_time
from foldmaker.audit.hints.duplicates import duplicate_hint
from foldmaker.audit.hints.groups import shared_value_hints, subject_hints
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.folds import FoldColumn
from foldmaker.keys import KeyReader, Keys

__all__ = ["Hint", "find_hints"]


def find_hints(reader: KeyReader, keys: Keys, folds: list[FoldColumn], thorough: bool = False) -> list[Hint]:
    """Return the hints for these folds. `thorough` takes a larger sample, and notes duplicates that chance explains."""
    sample = Sample(reader, keys, folds, thorough)
    # Each search adds what it finds to `sample.units`, so that a later one does not report the same leak again.
    duplicates = duplicate_hint(sample, note_chance=thorough)
    if keys.times or is_split_by_time(sample):
        return duplicates  # In a forecast, the same stores and users are meant to be on both sides.
    return [*shared_value_hints(sample), *subject_hints(sample), *drift_hint(sample), *duplicates]
