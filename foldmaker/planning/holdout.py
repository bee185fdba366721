"""Sets a hold-out aside, before the rest is folded as if it were the whole input."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldmaker.audit.sizes import TIME_KEYS, split_sizes
from foldmaker.audit.spread import Spread, spreads
from foldmaker.folds import Roles
from foldmaker.keys import Keys
from foldmaker.planning.verify import verify
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import Scheme
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, Log, flag


@dataclass(frozen=True)
class Holdout:
    split: Roles  # over all input rows: the held-out rows validate, and the rest train
    keys: Keys  # of all input rows
    rest: Array
    rest_keys: Keys

    @cached_property
    def held(self) -> Array:
        return self.split.sides().valid

    @cached_property
    def spreads(self) -> list[Spread]:
        return spreads(self.keys, [self.split])

    def as_json(self) -> dict[str, Any]:
        [size] = split_sizes([self.split], self.keys)
        targets = [spread.as_json() for spread in self.spreads]
        times = {key: size[key] for key in TIME_KEYS if key in size}
        return {"rows": size["valid"], "groups": size.get("groups"), "targets": targets, **times}


def set_aside(scheme: Scheme, keys: Keys, pins: Pins, log: Log) -> Holdout:
    split = scheme.hold_out(keys, pins, log)
    verify(keys, [split])
    rest = np.flatnonzero(split.sides().train)
    rest_keys = keys.take(rest)
    has_values = [len(target.values) for target in rest_keys.targets]
    has_values += [labels.matrix.nnz for labels in rest_keys.labels]
    if not all(has_values):
        raise FoldError(f"{flag('holdout')} takes every row that has a target or a label. Set less aside.")
    # Fewer rows can tip the guess between classes and numbers. Both parts are reported as the folds see them.
    targets = [whole.read_as(part.is_number) for whole, part in zip(keys.targets, rest_keys.targets, strict=True)]
    holdout = Holdout(split, replace(keys, targets=targets), rest, rest_keys)
    for spread in holdout.spreads:
        _note_missing_classes(spread, log)
    return holdout


def _note_missing_classes(spread: Spread, log: Log) -> None:
    if spread.kind == "number":
        return
    [[held]] = spread.tables
    for side, is_missing in (("hold-out", held == 0), ("training part", held == spread.totals[spread.shown])):
        if is_missing.any():
            log.notes.append(f"The {side} has no row of {spread.some(spread.shown[is_missing])}.")
