"""Compares the tables of a split with each other: the files of its parts, or a hold-out and the folds."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldmaker.audit import faults
from foldmaker.audit.faults import Fault
from foldmaker.audit.hints import Hint, find_hints, names
from foldmaker.audit.hints.sample import has_fractions
from foldmaker.folds import FoldColumn, Roles
from foldmaker.keys import KeyReader
from foldmaker.keys.fold_columns import all_folds
from foldmaker.keys.ties.duplicates import equal_rows, equal_rows_tie
from foldmaker.options import KeyOptions
from foldmaker.options.groups import TARGETS
from foldmaker.table.columns import read_columns
from foldmaker.table.names import other_columns
from foldmaker.table.parted import Parted
from foldmaker.table.sampling import THOROUGH, sample_rows
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, bincount, occurs
from foldmaker.util.messages import FoldError, Log, flag, listing, quoted
from foldmaker.values.celltypes import matches
from foldmaker.values.column import Column

_IN_BOTH = "in both the hold-out and the folds"
_FEW_COLUMNS = "too few columns in common"
_MOST_IDS = 3  # So many columns are each tried as an id that hides duplicates.
_BEYOND_CHANCE = 3  # Duplicates across sides are a leak if they are this many times as common as within train.


@dataclass
class Overlap:
    faults: list[Fault] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)
    has_duplicates: bool = False  # whether the faults or the hints tell of equal rows, after a look at all rows
    by_chance: Fault | None = None  # equal rows on both sides that chance explains
    undecided: str | None = (
        None  # why it is still unknown whether a row is in two tables, or the option that would tell
    )
    has_blank_side: bool = False

    def with_hints(self, sampled: list[Hint]) -> list[Hint]:
        """Merge these hints with those from a sample, so that no advice is given twice."""
        advised = [hint.options for hint in sampled if hint.kind != "duplicate"]
        if self.has_duplicates:
            sampled = [hint for hint in sampled if hint.kind != "duplicate"]
        return [*(hint for hint in self.hints if hint.options not in advised), *sampled]


def without_lacking_targets(table: Parted, options: KeyOptions) -> KeyOptions:
    """Drop the targets that only some of the tables have. A test set need not have them."""
    targets = {name: tuple(filter(table.is_in_all, getattr(options, name))) for name in TARGETS}
    return replace(options, **targets)  # type: ignore[arg-type]


def holdout_overlap(folded: KeyReader, holdout: Table, fold_positions: list[int]) -> Overlap:
    """Audit a hold-out and its folded table as the two files of one split."""
    table = folded.table
    ignored = [*fold_positions, *all_folds(table, folded.fold_column)]
    both = Parted([table, holdout], [table.name, holdout.name], {"split": ["train", "holdout"]}, ignored)
    split: list[FoldColumn] = [Roles.of_valid("holdout", np.arange(len(both)) >= len(table))]
    if not len(holdout):
        raise FoldError(f"{holdout.name} has a header but no rows. Check {flag('holdout_file')}.")
    reader = KeyReader(both, without_lacking_targets(both, folded.options), folded.fold_column)
    columns = reader.load()
    keys = reader.keys(columns)

    split_ids = faults.split_ids(reader, columns, split, _IN_BOTH)
    found = compare_rows(reader, split, split_ids, _IN_BOTH)
    shared = [*faults.split_ties(keys, split, _IN_BOTH), *split_ids]
    found.faults = [replace(fault, kind="holdout") for fault in (*shared, *found.faults)]
    if not found.faults:
        sampled = find_hints(reader, keys, split)
        found.hints = found.with_hints(
            [replace(hint, message=f"With the hold-out: {hint.message}") for hint in sampled]
        )
    if keys.times and (late := faults.future_leak(keys.times, split)):
        found.faults.append(late)
    if found.undecided == _FEW_COLUMNS and both.lacking:
        table.log.notes.append(f"{holdout.name} lacks {quoted(both.lacking)}, so its rows could not be compared.")
    if found.by_chance:
        table.log.notes.append(
            f"{found.by_chance} If they are not equal by chance, pass {flag('id')} or {flag('duplicates', True)}."
        )
    found.has_blank_side = faults.has_blank_side(keys, split)
    return found


def compare_rows(
    reader: KeyReader, split: list[FoldColumn], split_ids: list[Fault], place: str = faults.BOTH_SIDES
) -> Overlap:
    """Search all rows of a `Parted` table for duplicates on two sides, which may have been given new ids.

    A table of a few coarse columns has duplicates by chance. Its training rows show how often that happens.
    """
    table = reader.table
    assert isinstance(table, Parted)
    if table.sample_files or table.file_column:  # The files, or their names, are always compared.
        return Overlap()
    if split_ids:  # Those faults already report the duplicates.
        return Overlap(has_duplicates=True)
    is_training = split[0].boundaries(in_time=False)[0].sides(0).train
    sampled = sample_rows(table, THOROUGH)
    sampled = sampled[is_training[sampled]]
    compared = reader.compared()
    columns = dict(zip(compared, read_columns(table, compared, sampled, Log()), strict=True))
    distinct = {position: len(column.as_values().values) for position, column in columns.items()}
    if not _can_tell_rows_apart(table, list(columns.values())):
        _refuse_unless_other_keys(reader)
        return Overlap(undecided=_FEW_COLUMNS if table.lacking or not reader.id else None)
    compared.sort(key=lambda position: -distinct[position])
    unique = [position for position in compared if distinct[position] == len(sampled)]

    likely_ids = [position for position in unique if _could_be_id(columns[position])]
    # Copies under new ids show only in the other columns, which a table may have renamed.
    combinations = math.prod(distinct[position] for position in compared if position not in likely_ids)
    found = Overlap(undecided=_FEW_COLUMNS if table.lacking and 2 * combinations < len(sampled) else None)
    for ids in _ids_to_try(reader, likely_ids):
        rest = [position for position in compared if position not in ids]
        left_out = [table.names[position] for position in (*reader.id, *ids)]
        name = f"rows equal in all but {quoted(left_out)}" if left_out else "equal rows"
        tie = equal_rows_tie(equal_rows(table, rest), table.where, name)
        if not rest or not (fault := faults.split_tie(tie, split, place)):
            continue
        is_shared = occurs(faults.codes_on_both_sides(tie.codes, split), int(tie.codes.max()) + 2)
        shared = is_shared[tie.codes[~is_training]].mean()
        share_in_train, largest = _duplicate_stats(tie.codes[is_training])
        is_unusual = shared > _BEYOND_CHANCE * share_in_train
        # Chance that duplicates most rows would also make sets of three.
        are_most = shared > 0.5 and (is_unusual or largest <= 2)
        if not left_out and (unique or are_most):
            return Overlap(faults=[fault], has_duplicates=True)
        if is_unusual or are_most:
            keywords: dict[str, Any] = {"duplicates": True}
            if left_out:
                keywords["id"] = left_out[0]
            message = f"{fault.message} ({listing(fault.examples[:2], total=fault.count)})."
            return Overlap(hints=[Hint("duplicate", None, fault.count, message, keywords)], has_duplicates=True)
        if not left_out:
            found = Overlap(by_chance=fault, undecided=flag("id"))
    return found


def _ids_to_try(reader: KeyReader, candidates: list[int]) -> list[list[int]]:
    """List the sets of columns to leave out: none, each likely id, and all of them. --duplicates has tried none."""
    likeliest = sorted(candidates, key=lambda position: (not names.is_id_name(reader.table.names[position]), position))
    tries: list[list[int]] = [] if reader.options.duplicates else [[]]
    tries += [[position] for position in likeliest[:_MOST_IDS]]
    return [*tries, likeliest] if len(likeliest) > 1 else tries


def _could_be_id(column: Column) -> bool:
    """Return whether a column holds whole numbers or single words, and not measurements or prose."""
    if column.is_nested or has_fractions(column):
        return False
    return not column.is_text or names.is_id_name(column.name) or not matches(column.pool, r"\S\s+\S").any()


def _duplicate_stats(codes: Array) -> tuple[float, int]:
    """Return the share of these rows that have a duplicate among them, and the size of the largest set."""
    sizes = bincount(codes[codes >= 0], int(codes.max(initial=0)) + 1)
    return float(sizes[sizes > 1].sum() / max(len(codes), 1)), int(sizes.max())


def _can_tell_rows_apart(table: Parted, shared: list[Column]) -> bool:
    """Return False if the tables differ in their columns, and all that they share could be a target."""
    if len(shared) != 1 or not table.lacking:
        return bool(shared)
    [column] = shared
    values = column.as_values()
    if column.is_nested or (column.is_text and not column.holds_numbers):
        return 2 * len(values.values) > column.rows
    return len(values.values) == column.rows and not has_fractions(column)


def _refuse_unless_other_keys(reader: KeyReader) -> None:
    if reader.options.duplicates or not (reader.id or reader.grouped or reader.time):
        table = reader.table
        shared = [table.names[position] for position in other_columns(table, table.own_folds)]
        raise FoldError(
            f"{table.name} share only {quoted(shared)}, which cannot tell whether a row is in both.\n"
            f"Give their other columns the same names.{table.name_hint}"
        )
