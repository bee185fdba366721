"""Reads the columns that the options name, and turns them into integer codes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from foldmaker.arrays import Array, renumber, tally
from foldmaker.formats.celltypes import merges_as_numbers
from foldmaker.formats.table import Table
from foldmaker.keys.column import Coded, Column, read_columns
from foldmaker.keys.fold_columns import all_folds
from foldmaker.keys.labels import Labels, read_labels
from foldmaker.keys.targets import Target, read_target, sorted_as_stored
from foldmaker.keys.ties.duplicates import by_variety, equal_rows
from foldmaker.keys.ties.groups import (
    Tie,
    by_links,
    by_shared_values,
    by_values,
    captured,
    end_to_end,
    group_key,
    merged_codes,
    missing_note,
    unique_note,
)
from foldmaker.keys.times import Times, read_times
from foldmaker.messages import FoldError, quote, quoted
from foldmaker.options import Options, flag


@dataclass
class Keys:
    """All that folds depend on."""

    rows: int
    targets: list[Target] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    ties: list[Tie] = field(default_factory=list)
    groups: Array | None = None  # all ties merged, numbered by first appearance
    times: Times | None = None

    @property
    def units(self) -> int:
        """How many things there are to assign: groups, or else rows."""
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    def take(self, rows: Array) -> Keys:
        """The keys of a table of just these rows."""
        return Keys(
            len(rows),
            [target.take(rows) for target in self.targets],
            [labels.take(rows) for labels in self.labels],
            [tie.take(rows) for tie in self.ties],
            None if self.groups is None else renumber(self.groups[rows], self.units)[0],
            self.times and self.times.take(rows),
        )


class KeyReader:
    """Resolves the options' column names at once, so that a wrong name fails before any reading."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self.stated: dict[int, str | None] = {}
        for option, kind in (("stratify", None), ("as_class", "class"), ("as_number", "number")):
            for position in map(table.find, getattr(options, option)):
                if self.stated.get(position) not in (None, kind):
                    raise FoldError(f"{quote(table.names[position])} is both --as-class and --as-number. Pick one.")
                self.stated[position] = kind
        globs = [table.glob(pattern) for pattern in options.labels]
        self.labels = list(dict.fromkeys(position for found in globs for position in found))
        self.globbed = {table.names[position] for found in globs if len(found) > 1 for position in found}
        self.groups = [group_key(table, spec) for spec in options.group]
        self.grouped = [position for key in self.groups for position in key.positions]
        is_one_kind = len(self.grouped) == 1 or (len(self.groups) == 1 and self.groups[0].is_shared)
        if options.group_pattern is not None and not is_one_kind:
            raise FoldError(f"--group-pattern takes one {flag('group')} column, not {quoted(options.group)}.")
        self.id = [] if options.id is None else [table.find(options.id)]
        self.time = [] if options.time is None else [table.find(options.time)]
        self.described = [*self.stated, *self.labels, *self.id]

    def leave_out_targets(self) -> None:
        """Read no -y or --labels column. They are still not compared for duplicates."""
        self.stated, self.labels = {}, []

    def load(self, also: Sequence[int] = ()) -> dict[int, Column]:
        """The named columns and `also`, in one pass over the table."""
        positions = list(dict.fromkeys([*self.stated, *self.labels, *self.id, *self.time, *self.grouped, *also]))
        columns = dict(zip(positions, read_columns(self.table, positions), strict=True))
        if not len(self.table):
            raise FoldError(f"{self.table.name} has a header but no rows. Check the file.")
        return columns

    def compared(self, ignored: Sequence[int] = ()) -> list[int]:
        """The columns in which duplicates are equal."""
        folds = all_folds(self.table, self.options.column)
        return self.table.others([*self.described, *self.table.index, *folds, *ignored])

    def keys(self, columns: dict[int, Column], ignored: Sequence[int] = ()) -> Keys:
        options, keys = self.options, Keys(len(self.table))
        keys.targets = [read_target(columns[position], stated) for position, stated in self.stated.items()]
        if options.splitter is not None:
            keys.targets = [
                sorted_as_stored(target, columns[at]) for target, at in zip(keys.targets, self.stated, strict=True)
            ]
        keys.labels = read_labels([columns[at] for at in self.labels], self.globbed) if self.labels else []
        keys.times = read_times(columns[self.time[0]], options.time_format) if self.time else None
        keys.ties = [self._group([columns[at] for at in key.positions], key.is_shared) for key in self.groups]
        if options.links is not None:
            keys.ties.append(by_links(columns[self.id[0]], options.links, must_match=options.holdout_file is None))
        if options.duplicates:
            keys.ties.append(self._duplicates(self.compared(ignored)))
        keys.groups = merged_codes([tie.codes for tie in keys.ties]) if keys.ties else None
        return keys

    def _group(self, columns: list[Column], is_shared: bool) -> Tie:
        pattern, names = self.options.group_pattern, [column.name for column in columns]
        columns = [end_to_end(columns)] if is_shared else columns
        parts = [column.as_ids() if pattern is None else captured(column, pattern) for column in columns]
        for column, ids in zip(columns, parts, strict=True):
            if merges_as_numbers(ids.values):
                self.table.verbatim.update(names if is_shared else [column.name])
        if self.options.splitter is not None:  # scikit-learn's result depends on how the groups sort
            parts = [column.sorted_as_stored(part) for column, part in zip(columns, parts, strict=True)]
        if is_shared:
            tie = by_shared_values(columns[0].name, parts[0], len(self.table))
        else:
            tie = by_values("+".join(names), parts)
        if missing := int((tie.codes < 0).sum()):
            self.table.log.notes.append(missing_note(tie.name, missing))
        tied = tie.codes[tie.codes >= 0] if missing else tie.codes
        if len(tied) <= int(tie.codes.max()) + 1 and tally(tied, len(tie.codes)).max(initial=0) <= 1:
            self.table.log.notes.append(unique_note(tie.name))
        return tie

    def _duplicates(self, compared: list[int]) -> Tie:
        if not compared:
            raise FoldError("--duplicates has nothing to compare: every column is an id, a target or a label.")
        ranked, unique = by_variety(self.table, compared)
        codes = equal_rows(self.table, ranked)
        if unique and codes.max() < 0:
            self.table.log.notes.append(
                f"--duplicates found no equal rows: {quoted([self.table.names[at] for at in unique], 3)} "
                "is unique per row. If that is an id, name it with --id."
            )
        return Tie("duplicate", "equal rows", codes, self.table.where)


def unique_ids(column: Column) -> Coded:
    """An --id column that names every row, once."""
    ids = column.as_ids()
    if len(ids.values) == column.rows:
        return ids
    row = int(ids.codes.argmin())
    problem = "is blank"
    if ids.codes[row] >= 0:
        row = int((tally(ids.codes, len(ids.values))[ids.codes] > 1).argmax())
        problem = f"repeats {quote(ids.names([ids.codes[row]])[0])}"
    raise FoldError(
        f"--id must name each row once, but {quote(column.name)} of {column.table.name} {problem} at "
        f"{column.table.where(row)}.\nChoose another column. To keep rows with one value together, use -g."
    )
