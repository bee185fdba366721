"""Hints at two -g columns that name the same things, as the two sides of a pair do."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pyarrow as pa

from foldmaker.arrays import marked
from foldmaker.audit.faults import crossing
from foldmaker.audit.hints import names
from foldmaker.audit.hints.hint import Hint
from foldmaker.audit.hints.sample import Sample
from foldmaker.keys.ties.groups import end_to_end, group_key
from foldmaker.messages import count, quote


def shared_value_hints(sample: Sample) -> list[Hint]:
    reader = sample.reader
    keys = {spec: group_key(sample.table, spec) for spec in reader.options.group}
    specs = {key.positions[0]: spec for spec, key in keys.items() if len(key.positions) == 1}
    columns = sample.read(list(specs)) if len(specs) > 1 else {}
    hints = []
    for first, second in combinations(columns, 2):
        left, right = columns[first], columns[second]
        both = end_to_end([left, right]).as_ids()
        # Two lists that are each numbered from 1 share numbers without sharing anything.
        is_numbered = not pa.types.is_string(both.values.type)
        if is_numbered and not names.are_two_sides(left.name, right.name):
            continue
        in_left, in_right = (marked(codes, len(both.values)) for codes in np.split(both.codes, 2))
        twice = [column.take(np.tile(np.arange(left.rows), 2)) for column in sample.folds]
        if crossed := int((in_left & in_right)[crossing(both.codes, twice)].sum()):
            message = (
                f"{quote(left.name)} and {quote(right.name)} share values, and {count(crossed, 'value')} "
                f"{'is' if crossed == 1 else 'are'} on both sides of a split{sample.scope}"
            )
            others = [spec for spec in reader.options.group if spec not in (specs[first], specs[second])]
            pair = f"{left.name}|{right.name}"
            hints.append(Hint("shared", left.name, crossed, message, {"group": [pair, *others] if others else pair}))
    return hints
