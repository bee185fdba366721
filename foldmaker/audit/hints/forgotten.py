"""Finds a group that earlier folds kept whole, and that the options of this run leave out."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from foldmaker.audit.faults import codes_on_both_sides, in_several_folds
from foldmaker.audit.hints.association import distinct_count
from foldmaker.audit.hints.candidates import Candidate, candidates
from foldmaker.audit.hints.sample import Sample
from foldmaker.folds import Folds
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.ties.duplicates import equal_rows
from foldmaker.table.columns import read_columns
from foldmaker.util.arrays import Array, combine, occurs
from foldmaker.util.messages import quote

_MOST_HALVES = 10
_ROWS_A_HALF = 4  # Half of a key has at least this many rows for each value, on average.
_CHANCE = 1e-5  # Values stay whole by design if folds that ignored them would do so less often than this.


class Forgotten(NamedTuple):
    title: str
    keywords: dict[str, Any]  # the options that would keep it whole


def forgotten_group(reader: KeyReader, keys: Keys, places: Array, k: int) -> Forgotten | None:
    """Find a group that the old folds kept whole and new rows would split.

    `places` has each old row's fold, and -1 for a new row.
    """
    old_folds = Folds("old", places, k + 1)
    sample = Sample(reader, keys, [old_folds], thorough=False)
    # Any column can have been a group, even a coordinate.
    found = [each for column in sample.read(sample.flat_positions).values() for each in candidates(column)]
    unbroken = [candidate for candidate in found if _was_kept_whole(candidate.codes, sample, k)]
    for candidate in sorted(
        unbroken, key=lambda candidate: (-candidate.rank, not candidate.looks_like_id, candidate.distinct)
    ):
        if _is_at_risk(_of_all_rows(candidate, sample), keys, places):
            return Forgotten(candidate.title, candidate.keywords)
    if not reader.options.duplicates and (compared := reader.compared()):
        equal = equal_rows(sample.table, compared, sample.rows)
        if _was_kept_whole(equal, sample, k) and _is_at_risk(equal_rows(sample.table, compared), keys, places):
            return Forgotten("Each set of equal rows", {"duplicates": True})
    # Each half of a key such as site+subject repeats far more than the key.
    halves = [each for each in found if each.pattern is None and _ROWS_A_HALF * each.distinct <= len(sample.rows)]
    halves.sort(key=lambda candidate: -candidate.rank)
    for pair in combinations(halves[:_MOST_HALVES], 2):
        if not _was_kept_whole(combine(pair[0].codes, pair[1].codes), sample, k):
            continue
        if _is_at_risk(combine(*(_of_all_rows(half, sample) for half in pair)), keys, places):
            spec = "+".join(half.column for half in pair)
            return Forgotten(quote(spec), {"group": spec})
    return None


def _was_kept_whole(codes: Array, sample: Sample, k: int) -> bool:
    places = sample.folds[0].values
    codes = np.where(places >= 0, codes, -1)
    rows = sample.one_row_per_unit(codes)
    repeats = len(rows) - distinct_count(codes[rows])  # Each had one chance in k of joining the first of its kind.
    if repeats * math.log(k) < -math.log(_CHANCE):
        return False
    return not len(codes_on_both_sides(codes, sample.folds))


def _of_all_rows(candidate: Candidate, sample: Sample) -> Array:
    if sample.is_whole:
        return candidate.codes
    [column] = read_columns(sample.table, sample.table.names.positions(candidate.column))
    whole_or_parts = (found for found in candidates(column) if found.pattern == candidate.pattern)
    return next((found.codes for found in whole_or_parts), np.full(column.rows, -1))


def _is_at_risk(codes: Array, keys: Keys, places: Array) -> bool:
    """Return whether a new row shares a value with a row that no option ties it to."""
    size = int(codes.max()) + 1
    units = np.arange(keys.rows) if keys.groups is None else keys.groups
    return bool((in_several_folds(codes, size, units) & occurs(codes[places < 0], size)).any())
