"""Tells whether numbers that go on in a test set count time, or just rows or subjects.

One period is like the next, but one subject is no more like the next than like any other.
"""

import numpy as np

from foldmaker.advice.clock import Clock
from foldmaker.advice.pair import Pair
from foldmaker.util.arrays import Array, ranks

_MANY_VALUES = 10  # A column with more is a quantity. One with fewer may be a treatment that subjects are sorted by.
_SMOOTH = 0.5  # the least correlation between the means of neighbouring periods
_FEW_PERIODS = 20
_FEW_PERIODS_MARGIN = 1.5  # A few means are easily smooth by chance, so this over their number is added.
_LEAST_TIMESTAMP = 1e9


def counts_time(pair: Pair, clock: Clock) -> bool:
    """Return whether a column of plain numbers, which are all higher in the test set, is a time."""
    rows = np.flatnonzero(clock.is_known & ~pair.is_test)  # The training rows come first.
    codes, distinct = ranks(clock.times.values[rows])
    features = [feature for name, feature in pair.features.items() if name != clock.times.name]
    quantities = [each.codes[rows] for each in features if not each.is_category and each.codes.max() > _MANY_VALUES]
    of_features = [found for values in quantities if (found := _neighbour_correlation(codes, values)) is not None]
    target = None if pair.target is None else pair.target.codes[rows]
    of_target = None if target is None else _neighbour_correlation(codes, target)
    by_chance = 4 / np.sqrt(len(distinct))

    if 2 * len(distinct) > len(codes):  # So few values repeat that they are moments or row ids.
        is_in_order = (codes[1:] >= codes[:-1]).all()
        if not clock.is_row_id and not clock.name_rank and (is_in_order or distinct[0] > _LEAST_TIMESTAMP):
            return True
        if max(of_features, default=0) > by_chance:
            # Sorting a table also makes neighbours alike, but it leaves the test rows among the others.
            return pair.is_far
        steps = np.diff(target[np.argsort(codes)].astype(np.int64)) if target is not None else np.zeros(1)
        goes_up_and_down = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > _MANY_VALUES
        return bool(goes_up_and_down and (of_target or 0) > max(_SMOOTH, by_chance))

    if clock.name_rank or not clock.is_regular or 2 * np.bincount(codes).max() > len(codes):
        return False
    correlations = [float(np.median(of_features))] if of_features else []
    if of_target is not None:  # It counts as much as all the features.
        correlations.append(of_target)
    if not correlations:  # Nothing tells them apart. A few such values are usually the runs of an experiment.
        return len(distinct) > _FEW_PERIODS
    return bool(np.mean(correlations) > _SMOOTH + _FEW_PERIODS_MARGIN / len(distinct))


def _neighbour_correlation(codes: Array, values: Array) -> float | None:
    """Return the correlation between the mean values of consecutive codes, or None if they differ only by chance."""
    sizes = np.bincount(codes)
    if len(sizes) < 3:
        return None
    means = np.bincount(codes, values) / sizes
    noise = 0.0  # in the variance of the means
    if len(codes) >= 2 * len(sizes):
        noise = ((values - means[codes]) ** 2).sum() / (len(codes) - len(sizes)) * (1 / sizes).mean()
    variance = means.var(ddof=1)
    if variance <= noise * (1 + 6 / np.sqrt(len(means))) + 1e-9:
        return None
    return float(np.clip(1 - ((np.diff(means) ** 2).mean() / 2 - noise) / (variance - noise), 0, 1))
