"""Decides everything about a run of `make` before anything is written."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldmaker.arrays import Array, renumber, scatter, tally
from foldmaker.audit import faults
from foldmaker.audit.hints import Hint, find_hints
from foldmaker.audit.measure import Spread, split_sizes, spreads
from foldmaker.audit.scope import scope
from foldmaker.commands.extend import Pins, read_pins
from foldmaker.folds import HELD_OUT, TRAIN, FoldColumn, fingerprint
from foldmaker.formats.table import Table
from foldmaker.keys import KeyReader, Keys, unique_ids
from foldmaker.keys.fold_columns import earlier_folds, refuse_earlier
from foldmaker.keys.ties.groups import large_note
from foldmaker.messages import FoldError, count, listing, quote, quoted
from foldmaker.options import Options
from foldmaker.report.grids import fault_text
from foldmaker.report.report import Report
from foldmaker.schemes import schemes


@dataclass
class Holdout:
    column: FoldColumn  # over all input rows: the held-out rows validate
    keys: Keys

    @cached_property
    def mask(self) -> Array:
        return self.column.sides(0)[1]

    @cached_property
    def spreads(self) -> list[Spread]:
        return spreads(self.keys, [self.column])

    def as_json(self) -> dict[str, Any]:
        size = split_sizes([self.column], self.keys)[0]
        return {"rows": size["valid"], "groups": size.get("groups"), "targets": [s.as_json() for s in self.spreads]}


class Plan:
    """`folds` and `keys` cover the rows that are not held out: `rest`, or all if that is None."""

    def __init__(self, table: Table, options: Options, writes: bool = True) -> None:
        self.table, self.options, self.log = table, options, table.log
        reader, earlier = KeyReader(table, options), earlier_folds(table, options.column)
        self.kept = self._kept_columns(earlier) if writes else []
        if (
            writes
            and options.replace
            and (lost := [at for at in earlier if at in (*reader.stated, *reader.labels, *reader.id)])
        ):
            raise FoldError(
                f"--replace would drop {quote(table.names[lost[0]])}, which the folds rest on. Change --column."
            )
        columns = reader.load()
        if options.id is not None and options.links is None and not options.duplicates:
            unique_ids(columns[reader.id[0]])
        self.keys = reader.keys(columns, earlier)
        pins = Pins(options.k) if options.extend is None else read_pins(columns[reader.id[0]], reader, self.keys)
        del columns
        self._reader = reader
        self.rest: Array | None = None
        self.holdout = None if options.holdout is None else self._hold_out(pins)
        for target in self.keys.targets:
            target.describe(self.log)
        self.dealer = schemes.dealer_for(self.keys, options)
        pinned = pins.folds if pins.folds is None or self.rest is None else pins.folds[self.rest]
        self.folds, self.scheme = schemes.make_columns(self.dealer, options, pins.k, pinned, self.log)
        self._verify(self.folds, self.keys)
        self._refuse_name_clash()
        self._note_groups()

    def _kept_columns(self, earlier: list[int]) -> list[int]:
        table, options = self.table, self.options
        if not options.replace:
            makes_roles = options.time or options.shuffle_split or (options.leave_out or 1) > 1 or options.no_folds
            refuse_earlier(table, options, writes_folds=not makes_roles)
            earlier = []
        kept = table.others(earlier)
        if options.only:
            # Writing the fold column's name among --only is natural, and it comes last in any case.
            wanted = [name for name in options.only if name != options.column or options.no_folds]
            kept = list(dict.fromkeys(position for name in wanted for position in table.glob(name)))
            if stale := [table.names[at] for at in kept if at in earlier]:
                raise FoldError(f"--only names {quoted(stale)}, which holds earlier folds. Leave it out.")
        if not kept:
            raise FoldError(f"No column of {table.name} is left to write beside the folds. Keep at least one.")
        return kept

    def _hold_out(self, pins: Pins) -> Holdout:
        keys = self.keys
        held, rest = schemes.hold_out(keys, self.options, pins.held, self.log)
        self.rest = np.flatnonzero(rest)
        self.keys = keys.take(self.rest)
        filled = [len(target.values) for target in self.keys.targets] + [
            labels.matrix.nnz for labels in self.keys.labels
        ]
        if not all(filled):
            raise FoldError("--holdout takes every row that has a -y or --labels value. Set less aside.")
        # Fewer rows can tip the guess between classes and numbers. Both parts are reported as the folds see them.
        targets = [
            whole
            if whole.is_number == part.is_number
            else replace(whole, stated="number" if part.is_number else "class")
            for whole, part in zip(keys.targets, self.keys.targets, strict=True)
        ]
        holdout = Holdout(FoldColumn.of_sides("holdout", rest, held), replace(keys, targets=targets))
        self._verify([holdout.column], keys)
        for spread in holdout.spreads:
            inside, total = spread.tables[0][0], spread.all_totals[spread.shown]
            for side, lacking in (("hold-out", inside == 0), ("training part", inside == total)):
                if spread.kind != "number" and lacking.any():
                    self.log.notes.append(f"The {side} has no row of {spread.some(spread.shown[lacking])}.")
        return holdout

    def _verify(self, columns: list[FoldColumn], keys: Keys) -> None:
        """Promises are checked on the result itself, whatever made it."""
        cure = "Nothing was written. Choose a group splitter, or leave out --splitter." if self.options.splitter else ""
        for fault in faults.split_ties(keys, columns):
            raise FoldError(f"These splits would break -g/--group. {fault_text(fault)}\n{cure}".strip())
        if keys.times and (late := faults.future(keys.times, columns, keys.times.length("gap", self.options.gap))):
            raise FoldError(f"These splits would break --time. {fault_text(late)}")
        for column in columns:
            if faults.empty_side(column):
                raise FoldError(f"A split of {quote(column.name)} would have no rows on one side. Make fewer folds.")

    def _refuse_name_clash(self) -> None:
        names = {self.table.names[position].strip() for position in self.kept}
        for column in self.folds:
            if column.name in names:
                raise FoldError(
                    f"{self.table.name} has a column {quote(column.name)} of its own, which the splits would repeat.\n"
                    "Rename it, or leave it out with --only."
                )

    def _note_groups(self) -> None:
        keys, first = self.keys, self.folds[0] if self.folds else None
        if keys.groups is None or first is None or not first.k or self.options.leave_out:
            return
        sizes = tally(keys.groups, keys.units)
        if sizes.max() > -(-keys.rows // first.k):
            row = int(np.argmax(keys.groups == sizes.argmax()))
            names = [f"{tie.name} {quote(tie.label(row))}" for tie in keys.ties if tie.codes[row] >= 0]
            note = large_note(listing(names), int(sizes.max()), keys.rows)
            self.log.notes.append(note + " Groups link transitively." * (len(keys.ties) > 1))
        if self.options.splitter is None and keys.units <= max(8, first.k):
            self.log.notes.append(
                f"With only {count(keys.units, 'group')}, the seed has little or no effect: "
                "it only picks among equally good splits."
            )
        elif len({renumber(column.values, first.k)[0].tobytes() for column in self.folds}) < len(self.folds):
            self.log.notes.append("Some repeats are the same split: the seed has no effect on so few groups.")

    @cached_property
    def spreads(self) -> list[Spread]:
        return spreads(self.keys, self.folds)

    def note_gaps(self) -> None:
        options = self.options
        dealt = (
            self.dealer.is_simple and options.splitter is None and options.extend is None and not options.shuffle_split
        )
        for spread in self.spreads if not options.leave_out else []:
            spread.note_gaps(self.log, only_rare=dealt)

    @cached_property
    def hints(self) -> list[Hint]:
        if self.holdout is None:
            return find_hints(self._reader, self.keys, self.folds)
        outside = self.holdout.column.values != TRAIN
        folds = [replace(column, values=np.where(outside, HELD_OUT, column.values)) for column in self.input_folds]
        return find_hints(self._reader, self.holdout.keys, folds or [self.holdout.column])

    @property
    def held(self) -> Array | None:
        return self.holdout.mask if self.holdout else None

    @property
    def order(self) -> Array | None:
        """The input rows of the main output, or None for all of them as they are."""
        if not self.options.shuffles:
            return self.rest
        return self.dealer.order if self.rest is None else self.rest[self.dealer.order]

    @property
    def input_folds(self) -> list[FoldColumn]:
        """The folds with a value for every input row. Those of held-out rows mean nothing."""
        if self.rest is None:
            return self.folds
        places = scatter(np.zeros(len(self.table), np.int32), self.rest)
        return [column.take(places) for column in self.folds]

    def report(self) -> Report:
        options, keys = self.options, self.keys
        aims = [f"balanced on {quoted([spread.source.name for spread in self.spreads])}"] * bool(self.spreads)
        aims += [f"keeping {keys.units:,} groups whole ({listing([tie.name for tie in keys.ties])})"] * bool(keys.ties)
        seeded = not (options.no_shuffle or options.time or options.splitter)
        aims += [f"seed {options.seed}"] * seeded + ["not shuffled"] * options.no_shuffle
        held = f" after holding out {int(self.holdout.mask.sum()):,}" if self.holdout else ""
        has_k = not (options.leave_out or options.no_folds or options.splitter or options.extend is not None)
        return Report(
            command="make",
            input=self.table.name,
            options=options.as_json(["k"] * has_k + ["seed"] * seeded),
            scheme=", ".join([f"{self.scheme}, on {count(keys.rows, 'row')}{held}", *aims]) + ".",
            rows=keys.rows,
            groups=None if keys.groups is None else keys.units,
            columns=[column.name for column in self.folds],
            split_count=sum(map(len, self.folds)),
            splits=split_sizes(self.folds, keys),
            targets=[spread.as_json() for spread in self.spreads],
            holdout=self.holdout.as_json() if self.holdout else None,
            fingerprint=fingerprint(self.folds, self.held),
            hints=self.hints,
            shuffled=options.shuffles,
            **scope(options),
            **self.log.once_each(),
        )
