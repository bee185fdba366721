"""Which of the input's columns are written beside the new folds."""

from foldmaker.folds import FoldColumn, Parts
from foldmaker.formats.writer import Writer
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import earlier_folds, refuse_earlier
from foldmaker.options import Options
from foldmaker.planning.memory_estimate import refuse_unless_it_fits, room_beside_assigning
from foldmaker.planning.plan import Plan, make_plan
from foldmaker.schemes.parts import InParts
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.scheme import Scheme
from foldmaker.table.names import glob_columns, other_columns
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, flag, quote, quoted


def plan_to_write(table: Table, scheme: Scheme, options: Options, writer: type[Writer]) -> tuple[Plan, list[int]]:
    """Return the plan, and the columns to write. A wrong column is refused before any row is read."""
    reader = KeyReader(table, options.keys, options.folds.column)
    written_columns(reader, options, scheme)
    refuse_unless_it_fits(reader, scheme.column_count(), scheme, has_companion=scheme.options.extend is not None)

    def prepare(keys: Keys, pins: Pins) -> None:
        room = room_beside_assigning(reader, keys, pins, scheme)
        if scheme.shuffles:
            writer.prepare_to_shuffle(table, written_columns(reader, options, scheme), room)

    plan = make_plan(reader, scheme, prepare)
    return plan, written_columns(reader, options, scheme)  # Reading all rows may have shown more columns.


def dropped_columns(table: Table, options: Options, names_column: bool = True) -> list[int]:
    """Return the existing fold columns. Raise if there are any, unless `replace` is set."""
    if options.output.replace:
        return earlier_folds(table, options.folds.column)
    refuse_earlier(table, options.folds, names_column)
    return []


def written_columns(reader: KeyReader, options: Options, scheme: Scheme) -> list[int]:
    """Return the input columns to write: those that `only` names, or else all but the replaced folds."""
    table = reader.table
    if isinstance(scheme, InParts):  # Parts may be cut from a table that has folds, which they then keep.
        dropped = earlier_folds(table, scheme.column) if options.output.replace else []
    else:
        dropped = dropped_columns(table, options, scheme.names_column)
    for position in dropped:
        if position in reader.described:
            raise FoldError(
                f"{flag('replace', True)} would drop {quote(table.names[position])}, which the folds rest on. "
                f"Change {flag('column')}."
            )
    written = (
        only_columns(table, options, dropped, scheme.column) if options.output.only else other_columns(table, dropped)
    )
    if not written:
        raise FoldError(f"No column of {table.name} is left to write beside the folds. Keep at least one.")
    return written


def only_columns(table: Table, options: Options, dropped: list[int], column: str) -> list[int]:
    names = list(options.output.only)
    if column in names and not options.scheme.no_folds:
        names.remove(column)  # It is natural to list it, and it comes last in any case.
    written = list(dict.fromkeys(position for name in names for position in glob_columns(table, name)))
    inner = [position for position in written if position in table.inner]
    if inner_keys := [table.names[at] for at in inner if table.inner[at].path or at in table.own_folds]:
        raise FoldError(f"{flag('only')} takes whole columns, and {quoted(inner_keys)} is a key within one.")
    if stale := [table.names[position] for position in written if position in dropped]:
        raise FoldError(f"{flag('only')} names {quoted(stale)}, which holds earlier folds. Leave it out.")
    return written


def refuse_name_clash(table: Table, written: list[int], folds: list[FoldColumn]) -> None:
    names = {table.names[position].strip() for position in written}
    for column in folds:
        if column.name in names:
            raise FoldError(
                f"{table.name} has a column {quote(column.name)} of its own, which the splits would repeat.\n"
                f"Rename it, or leave it out with {flag('only')}."
                + (f" {flag('replace', True)} drops it." if isinstance(column, Parts) else "")
            )
