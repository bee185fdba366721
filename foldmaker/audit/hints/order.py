"""Hints at the order of the rows: neighbouring ones are alike, as in a recording, and the folds part them."""

import numpy as np

from foldmaker.audit.faults import codes_on_both_sides
from foldmaker.audit.hints.association import TargetValues, target_values
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.neighbours import Neighbours
from foldmaker.audit.hints.sample import Sample
from foldmaker.util.arrays import Array
from foldmaker.util.messages import count, quote

_LEAST_ROWS = 50
_ADJACENT = 2  # rows away
_NEARBY = 12
_FAR = 30
_LEAST_SHARE = 1 / 3  # of the rows, whose nearest neighbour is adjacent
_UNRELATED = 0.7  # If adjacent targets differ by this share of what any two do, the order can leak little.
_SORTED = 0.8  # the share of a sorted column's changes that go one way
_FOLLOWING = 0.85  # the correlation with a sorted feature by which a column is as good as sorted


def order_hint(sample: Sample, near: Neighbours) -> list[Hint]:
    """Return a hint if the rows are a series.

    Weaker evidence is no suspect either, since blocks of any sorted table lower a model's score.
    """
    if len(sample.rows) < _LEAST_ROWS or sample.table.sample_files:
        return []
    rows = np.append(0, np.flatnonzero(np.diff(sample.units)) + 1)  # A unit's own rows are known to be alike.
    targets = target_values(sample.keys) if len(rows) >= _LEAST_ROWS else []
    if sample.keys.targets and all(target.take(rows).differences(1).mean() > _UNRELATED for target in targets):
        return []
    sorted_places, sort_keys = _sorting(sample, near)
    unsorted = [target for target in targets if not _follows(target.values[near.rows], sort_keys)]
    if wandering := [target.name for target in unsorted if _wanders(target.take(rows))]:
        reason = f"{quote(wandering[0])} changes little from row to row"
    else:
        following = [place for place, codes in enumerate(near.codes.T) if _follows(codes, sort_keys)]
        share = _share_adjacent(near, [*sorted_places, *following])
        if share < _LEAST_SHARE:
            return []
        reason = f"For {share:.0%} of the rows, the most similar one is next to it"
    pairs = len(sample.rows) // 2
    parted = len(codes_on_both_sides(np.arange(len(sample.rows)) // 2, sample.folds))
    if 8 * parted < pairs:
        return []
    message = f"{reason}, and the splits part {count(parted, 'pair')} of neighbouring rows{sample.sentence_end}"
    return [Hint("order", None, parted, message, {"no_shuffle": True})]


def _wanders(target: TargetValues) -> bool:
    """Return whether the target goes up and down in small steps.

    In a table that is sorted by the target it goes one way, and in one sorted by a feature all steps are alike.
    """
    values = target.values
    if not target.is_number or _is_sorted(values) or 2 * np.count_nonzero(np.diff(values)) < len(values):
        return False
    return 4 * target.differences(1).mean() < max(target.differences(lag).mean() for lag in (_NEARBY, _FAR))


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    ups, downs = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(ups, downs) >= _SORTED * (ups + downs))


def _sorting(sample: Sample, near: Neighbours) -> tuple[list[int], list[Array]]:
    """Return the places of the counters and sorted columns, and the codes of those that are features.

    They make adjacent rows alike in any table, and so does whatever follows such a feature, as price follows size.
    """
    places = [place for place, codes in enumerate(near.codes.T) if _is_sorted(codes)]
    features = []
    for place in places:
        is_counter = near.counts_rows(place) or near.positions[place] in sample.time_positions
        if near.distinct[place] > _NEARBY and near.is_number[place] and not is_counter:
            features.append(near.codes[:, place])
    return places, features


def _follows(values: Array, sort_keys: list[Array]) -> bool:
    return bool(np.ptp(values)) and any(abs(np.corrcoef(values, key)[0, 1]) > _FOLLOWING for key in sort_keys)


def _share_adjacent(near: Neighbours, left_out: list[int]) -> float:
    """Return the share of rows whose nearest neighbour is adjacent, or 0 if rows a little further off are as near."""
    rows, nearest = near.nearest(left_out)
    gaps = np.abs(nearest - rows)
    adjacent = np.count_nonzero(gaps <= _ADJACENT)
    nearby = (np.count_nonzero(gaps <= _NEARBY) - adjacent) * _ADJACENT / (_NEARBY - _ADJACENT)
    by_chance = len(rows) * 2 * _ADJACENT / len(near.rows)
    return adjacent / len(rows) if adjacent > max(3 * nearby, 5 * by_chance, _NEARBY) else 0.0
