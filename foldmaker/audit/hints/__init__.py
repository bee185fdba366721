"""Ways in which a table could leak that the user has not declared.

They are hints and not faults, since only the user knows whether the test set has the same subjects, or lies in the
future. A false hint costs trust too, so each kind asks for evidence that chance and ordinary features do not give.
"""

from __future__ import annotations

from ...folds import FoldColumn
from ...keys import KeyReader, Keys
from .drift import drift_hint, is_split_by_time
from .hint import Hint
from .sample import Sample
from .shared import shared_value_hints
from .subjects import subject_hints
from .twins import twin_hint

__all__ = ["Hint", "find_hints"]


def find_hints(reader: KeyReader, keys: Keys, folds: list[FoldColumn], thorough: bool = False) -> list[Hint]:
    """The hints for these folds. `thorough` takes a larger sample, and notes equal rows that chance explains."""
    sample = Sample(reader, keys, folds, thorough)
    # Each search adds what it finds to `sample.units`, so that a later one does not report the same leak again.
    twins = twin_hint(sample, note_natural=thorough)
    if keys.times or is_split_by_time(sample):
        return twins  # In a forecast, the same stores and users are meant to be on both sides.
    return [*shared_value_hints(sample), *subject_hints(sample), *drift_hint(sample), *twins]
