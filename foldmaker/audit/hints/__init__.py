"""Ways in which a table could leak that the user has not declared.

They are hints and not faults, since only the user knows whether the test set has the same subjects, or lies in the
future. A false hint costs trust too, so each kind asks for evidence that chance and ordinary features do not give.
"""

from __future__ import annotations

from foldmaker.audit.hints.drift import drift_hint, is_split_by_time
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.audit.hints.shared import shared_value_hints
from foldmaker.audit.hints.subjects import subject_hints
from foldmaker.audit.hints.twins import twin_hint
from foldmaker.folds import FoldColumn
from foldmaker.keys import KeyReader, Keys

__all__ = ["Hint", "find_hints"]


def find_hints(reader: KeyReader, keys: Keys, folds: list[FoldColumn], thorough: bool = False) -> list[Hint]:
    """The hints for these folds. `thorough` takes a larger sample, and notes equal rows that chance explains."""
    sample = Sample(reader, keys, folds, thorough)
    # Each search adds what it finds to `sample.units`, so that a later one does not report the same leak again.
    twins = twin_hint(sample, note_natural=thorough)
    if keys.times or is_split_by_time(sample):
        return twins  # In a forecast, the same stores and users are meant to be on both sides.
    return [*shared_value_hints(sample), *subject_hints(sample), *drift_hint(sample), *twins]
