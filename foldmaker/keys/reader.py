"""Reads the columns of a table that the options name."""

from collections.abc import Sequence

from foldmaker.formats.frames.frame import Frame
from foldmaker.keys.fold_columns import all_folds
from foldmaker.keys.keys import Keys
from foldmaker.keys.labels import read_labels
from foldmaker.keys.named_files import same_file_ties
from foldmaker.keys.targets import read_target, sorted_as_stored
from foldmaker.keys.ties.registry import TIE_KINDS
from foldmaker.keys.ties.tie import TieInputs, merged_codes
from foldmaker.keys.times import read_times
from foldmaker.options import KeyOptions
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, glob_columns, other_columns
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.values.column import Column


class KeyReader:
    """Finds the options' columns at once, so that a wrong name fails before anything is read."""

    def __init__(self, table: Table, options: KeyOptions, fold_column: str = "kfold") -> None:
        self.table = table
        self.options = options
        self.fold_column = fold_column
        if isinstance(table, Frame):
            table.attach(options.arrays)
        self.targets = _target_readings(table, options)
        matched = [glob_columns(table, pattern) for pattern in options.labels]
        self.labels = list(dict.fromkeys(position for found in matched for position in found))
        self._globbed = {table.names[position] for found in matched if len(found) > 1 for position in found}
        self._tie_kinds = [kind(table, options) for kind in TIE_KINDS if kind.option in options.given]
        self.grouped = [position for kind in self._tie_kinds for position in kind.positions]
        self.id = [] if options.id is None else [find_column(table, options.id)]
        self.time = [find_column(table, name) for name in (options.time, options.label_end) if name is not None]

    @property
    def described(self) -> list[int]:
        """The columns that say what a row is called or what it is, and not what it holds."""
        return [*self.targets, *self.labels, *self.id]

    @property
    def positions(self) -> list[int]:
        """All the columns that the options name."""
        return [*self.described, *self.time, *self.grouped]

    def load(self, also: Sequence[int] = (), with_targets: bool = True) -> dict[int, Column]:
        """Read the named columns and `also` in one pass over the table, and return them by position."""
        described = self.described if with_targets else self.id
        positions = list(dict.fromkeys([*described, *self.time, *self.grouped, *also]))
        columns = read_columns(self.table, positions)
        if not len(self.table):
            raise FoldError(f"{self.table.name} has a header but no rows. Check the file.")
        return dict(zip(positions, columns, strict=True))

    def compared(self, ignored: Sequence[int] = ()) -> list[int]:
        """Return the columns in which duplicates are equal."""
        folds = all_folds(self.table, self.fold_column, ignored)
        return other_columns(self.table, [*self.described, *self.table.index, *folds, *ignored])

    def keys(
        self, columns: dict[int, Column], ignored: Sequence[int] = (), as_stored: bool = False, is_partial: bool = False
    ) -> Keys:
        """Return the keys of loaded columns. Duplicates may differ in the `ignored` ones.

        With `as_stored`, codes sort as the stored values do. `is_partial` says that another table has more rows.
        """
        options = self.options
        targets = []
        for position, stated in self.targets.items():
            if position in columns:
                target = read_target(columns[position], stated)
                targets.append(sorted_as_stored(target, columns[position]) if as_stored else target)
        label_columns = [columns[position] for position in self.labels if position in columns]
        boxes = self.table.boxes
        labels = read_labels(label_columns, self._globbed, options.label_sep, boxes) if label_columns else []
        times = None
        if self.time:
            time, *label_end = (columns[position] for position in self.time)
            times = read_times(time, options.time_format, options.gap, *label_end)
        ids = columns[self.id[0]] if self.id else None
        inputs = TieInputs(columns, ids, lambda: self.compared(ignored), as_stored, is_partial)
        ties = [tie for kind in self._tie_kinds for tie in kind.ties(inputs)] + same_file_ties(self.table)
        groups = merged_codes([tie.codes for tie in ties]) if ties else None
        return Keys(len(self.table), targets, labels, ties, groups, times)


def _target_readings(table: Table, options: KeyOptions) -> dict[int, str | None]:
    """Return each target's position, and "class" or "number" if the user said which it is."""
    readings: dict[int, str | None] = dict.fromkeys(find_column(table, name) for name in options.stratify)
    for names, reading in ((options.as_class, "class"), (options.as_number, "number")):
        for position in (find_column(table, name) for name in names):
            if readings.get(position) not in (None, reading):
                raise FoldError(
                    f"{quote(table.names[position])} is both {flag('as_class')} and {flag('as_number')}. Pick one."
                )
            readings[position] = reading
    return readings
