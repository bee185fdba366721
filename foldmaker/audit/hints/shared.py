"""Hints at two -g columns that name the same things, as the two sides of a pair do."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pyarrow as pa

from foldmaker.audit.faults import crossing
from foldmaker.audit.hints import names
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.keys.ties.groups import end_to_end, group_key
from foldmaker.util.arrays import marked
from foldmaker.util.messages import count, is_or_are, quote
from foldmaker.values.column import Column


def shared_value_hints(sample: Sample) -> list[Hint]:
    reader = sample.reader
    keys = {spec: group_key(sample.table, spec) for spec in reader.options.group}
    specs = {key.positions[0]: spec for spec, key in keys.items() if len(key.positions) == 1}
    columns = sample.read(list(specs)) if len(specs) > 1 else {}
    hints = []
    for first, second in combinations(columns, 2):
        left = columns[first]
        right = columns[second]
        if crossed := _shared_and_crossing(left, right, sample):
            message = (
                f"{quote(left.name)} and {quote(right.name)} share values, and {count(crossed, 'value')} "
                f"{is_or_are(crossed)} on both sides of a split{sample.scope}"
            )
            others = [spec for spec in reader.options.group if spec not in (specs[first], specs[second])]
            pair = f"{left.name}|{right.name}"
            hints.append(Hint("shared", left.name, crossed, message, {"group": [pair, *others] if others else pair}))
    return hints


def _shared_and_crossing(left: Column, right: Column, sample: Sample) -> int:
    """How many values are in both columns, and on both sides of a split."""
    both = end_to_end([left, right]).as_ids()
    # Two lists that are each numbered from 1 share numbers without sharing anything.
    is_numbered = not pa.types.is_string(both.values.type)
    if is_numbered and not names.are_two_sides(left.name, right.name):
        return 0
    in_left, in_right = (marked(codes, len(both.values)) for codes in np.split(both.codes, 2))
    is_shared = in_left & in_right
    # With the columns end to end, every row comes twice, and so must its fold.
    rows_twice = np.tile(np.arange(left.rows), 2)
    crossed = crossing(both.codes, [column.take(rows_twice) for column in sample.folds])
    return int(np.count_nonzero(is_shared[crossed]))
