"""Which rows may train a model that is validated on later rows."""

from __future__ import annotations

import numpy as np

from foldmaker.keys import Keys
from foldmaker.keys.times import Times
from foldmaker.util.arrays import Array, marked
from foldmaker.util.messages import Log, count, flag
from foldmaker.values.spans import Span


def times_of(keys: Keys) -> Times:
    assert keys.times is not None
    return keys.times


class Past:
    """Finds training rows, and counts the earlier rows that a label or a group rules out."""

    def __init__(self, keys: Keys, window: Span | None = None) -> None:
        self._keys = keys
        self._times = times_of(keys)
        self._window = window
        # These are the most earlier rows that any one split has lost to late labels, and to groups that validate.
        self._purged = 0
        self._tied = 0
        self._gap_removed_rows = False

    def train_mask(self, valid: Array) -> Array:
        """Return a mask of the rows that may train, given a mask of those that validate."""
        times = self._times
        groups = self._keys.groups
        start = times.values[valid].min()
        train = ~times.too_late(start)
        if times.gap and times.has_gap and not self._gap_removed_rows:
            is_in_gap = (times.values < start) & (times.values > times.minus(start, times.gap))
            self._gap_removed_rows = bool(is_in_gap.any())
        if self._window is not None:
            train &= times.values >= times.minus(start, self._window.plus(times.gap), up=True)
        if times.ends is not None:
            is_purged = (times.values < start) & (times.ends >= start)
            self._purged = max(self._purged, int(np.count_nonzero(is_purged)))
        if groups is not None:
            is_tied = train & marked(groups[valid], self._keys.units)[groups]
            self._tied = max(self._tied, int(np.count_nonzero(is_tied)))
            train &= ~is_tied
        return np.asarray(train)

    def note_unused(self, split: str, log: Log) -> None:
        if self._times.gap and self._times.has_gap and not self._gap_removed_rows:
            log.notes.append(
                f"{flag('gap', self._times.gap.text)} removes no row before {split}: every earlier row is already "
                "at least that far from it."
            )
        if self._purged:
            log.notes.append(f"Up to {count(self._purged, 'row')} before {split} go unused: their labels end too late.")
        if self._tied:
            log.notes.append(f"Up to {count(self._tied, 'row')} before {split} go unused: their groups are in it.")

    def empty_train_advice(self) -> str:
        """Return what to add to the error when no row is left to train."""
        if self._tied:
            return f" Each earlier row's group comes again: if that is meant, leave {flag('group')} out."
        return " The labels of the earlier rows end too late." if self._purged else ""
