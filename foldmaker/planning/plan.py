"""Decides everything about a run of `make` before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldmaker.audit.hints import Hint, find_hints
from foldmaker.audit.sizes import TIME_KEYS, split_sizes
from foldmaker.audit.spread import Spread, spreads
from foldmaker.folds import HELD_OUT, FoldColumn, Parts, Roles
from foldmaker.keys import KeyReader, Keys
from foldmaker.options import Options
from foldmaker.planning.verify import verify
from foldmaker.report.build import Measures, build_report, headline
from foldmaker.report.report import Report
from foldmaker.schemes.allocator import Allocator
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import Scheme
from foldmaker.util.arrays import Array, scatter
from foldmaker.util.messages import FoldError, Log, count, flag, listing


def make_plan(reader: KeyReader, scheme: Scheme, after_keys: Callable[[Keys, Pins], None] = lambda *_: None) -> Plan:
    """Read the keys, assign the folds and verify them. `after_keys` may start work on other threads."""
    log = reader.table.log
    keys, pins = _read_keys(reader, scheme)
    after_keys(keys, pins)
    holdout = None
    if scheme.options.holdout is not None:
        holdout = _set_aside(scheme, keys, pins, log)
        keys = holdout.rest_keys
        pins = pins.take(holdout.rest)
    for target in keys.targets:
        target.describe(log)
    allocator = scheme.allocator(keys)
    folds = scheme.assign(allocator, pins, log)
    verify(keys, folds)
    plan = Plan(reader, scheme, allocator, folds, holdout)
    if scheme.balances_classes:
        for spread in plan.spreads:
            spread.note_missing_classes(
                log, only_rare=scheme.deals_evenly and allocator.folds_directly and pins.folds is None
            )
    return plan


def _read_keys(reader: KeyReader, scheme: Scheme) -> tuple[Keys, Pins]:
    """Read the keys and the pins. The columns are far larger than their codes, and are freed on return."""
    columns = reader.load()
    options = reader.options
    if reader.id and options.links is None and not options.duplicates:  # For those, ids may repeat.
        columns[reader.id[0]].as_unique_ids()
    keys = reader.keys(columns, as_stored=scheme.sorts_as_stored)
    return keys, scheme.pins(reader, columns, keys)


@dataclass(frozen=True)
class Plan:
    """The folds of a run, and what made them. `folds` and `keys` cover the rows that are not held out."""

    reader: KeyReader
    scheme: Scheme
    allocator: Allocator
    folds: list[FoldColumn]
    holdout: Holdout | None

    @property
    def keys(self) -> Keys:
        return self.allocator.keys

    @cached_property
    def spreads(self) -> list[Spread]:
        return spreads(self.keys, self.folds)

    def rows(self, shuffled: bool) -> Array | None:
        """Return the input rows of the main output, or None for all of them as they are."""
        if self.holdout is None:
            return self.allocator.order if shuffled else None
        return self.holdout.rest[self.allocator.order] if shuffled else self.holdout.rest

    @cached_property
    def input_folds(self) -> list[FoldColumn]:
        """The folds with a value for every input row. Those of held-out rows mean nothing."""
        if self.holdout is None:
            return self.folds
        places = scatter(np.zeros(len(self.reader.table), np.int32), self.holdout.rest)
        return [column.take(places) for column in self.folds]

    def input_sides(self) -> list[FoldColumn]:
        """Return `input_folds` with the held-out rows on no side."""
        if self.holdout is None:
            return self.folds
        is_folded = self.holdout.split.sides().train
        return [replace(column, values=np.where(is_folded, column.values, HELD_OUT)) for column in self.input_folds]

    def hints(self) -> list[Hint]:
        if self.holdout is None:
            return find_hints(self.reader, self.keys, self.folds)
        return find_hints(self.reader, self.holdout.keys, self.input_sides() or [self.holdout.split])

    def report(self, options: Options) -> Report:
        held = self.holdout.held if self.holdout else None
        return build_report(
            "split" if self.folds and isinstance(self.folds[0], Parts) else "make",
            self._headline(),
            self.reader.table,
            options,
            Measures.of(self.keys, self.folds, self.spreads, held),
            self.scheme.defaults_used(),
            holdout=self.holdout.as_json() if self.holdout else None,
            hints=self.hints(),
            shuffled=self.scheme.shuffles,
        )

    def _headline(self) -> str:
        keys, scheme = self.keys, self.scheme
        opening = f"{scheme.describe(keys, self.folds)}, on {count(keys.rows, 'row')}"
        if self.holdout:
            opening += f" after holding out {np.count_nonzero(self.holdout.held):,}"
        groups = None
        if keys.ties:
            groups = f"keeping {keys.units:,} groups whole ({listing([tie.name for tie in keys.ties])})"
        randomness = None if scheme.seed is None else f"seed {scheme.seed}"
        if scheme.options.no_shuffle:
            randomness = "not shuffled"
        return headline(opening, self.spreads, groups, randomness)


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


def _set_aside(scheme: Scheme, keys: Keys, pins: Pins, log: Log) -> Holdout:
    """Draw and verify the hold-out. The rest is then folded as if it were the whole input."""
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
        if spread.kind == "number":
            continue
        [[held]] = spread.tables
        for side, is_missing in (("hold-out", held == 0), ("training part", held == spread.totals[spread.shown])):
            if is_missing.any():
                log.notes.append(f"The {side} has no row of {spread.some(spread.shown[is_missing])}.")
    return holdout
