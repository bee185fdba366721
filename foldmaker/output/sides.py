"""Writes each part, or the train and valid side of each split, into a directory: as tables, or as trees of files."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from foldmaker.folds import Parts, Split
from foldmaker.formats.value_list import ValueListWriter
from foldmaker.formats.writer import Writer
from foldmaker.options import Options
from foldmaker.output.directory import Directory
from foldmaker.output.transaction import Outputs
from foldmaker.output.write import write_masked
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, flag
from foldmaker.values.coded import Coded
lazy from foldmaker.output.named_trees import write_named_trees
lazy from foldmaker.output.trees import write_trees

MAX_SPLITS = 1000
_FILES_PER_PASS = 20  # Each is open, and has a mask.


class Side(NamedTuple):
    name: str
    split: int | None  # None for a part or a hold-out
    mask: Callable[[], Array]  # makes the mask of its rows

    def file_name(self, extension: str) -> str:
        return self.name + extension if self.split is None else f"{self.name}_{self.split}{extension}"

    @property
    def folder_name(self) -> str:
        return self.name if self.split is None else f"{self.split}/{self.name}"


def sides_of_splits(splits: Iterable[tuple[int, Split]]) -> list[Side]:
    return [Side(name, number, partial(_mask, split, name)) for number, split in splits for name in ("train", "valid")]


def sides_of_parts(parts: Parts) -> list[Side]:
    return [Side(name, None, partial(parts.values.__eq__, part)) for part, name in enumerate(parts.ids)]


def _mask(split: Split, side: str) -> Array:
    mask: Array = getattr(split.sides(), side)
    return mask


def refuse_too_many_splits(total: int, remedy: str) -> None:
    if total > MAX_SPLITS:
        raise FoldError(f"There are {total:,} splits, over the limit of {MAX_SPLITS:,}. {remedy}")


def writes_trees(table: Table, options: Options, into_directory: bool = True) -> bool:
    """Return whether the output is the samples' own files. Raise if an option is for the other kind of output."""
    if into_directory and (table.sample_files or table.named_files) and options.output.format is None:
        # Rows that name files go with them, in input order, so `only` and `keep_order` hold for those.
        for name in () if table.named_files else ("only", "keep_order"):
            if name in options.given:
                raise FoldError(
                    f"{flag(name)} would do nothing, since the directory gets the files of {table.name} and no table."
                    f"\nLeave it out, or ask for tables with {flag('format')}."
                )
        return True
    if options.output.files is not None:
        raise FoldError(
            f"{flag('files')} would do nothing, since this run writes tables.\n"
            f"It needs a folder of files or a table with {flag('path')} as the input, a directory as {flag('output')}, "
            f"and no {flag('format')}. To use a folder's saved folds, pass them to make as {flag('extend')}, with "
            f"{flag('id', 'path')}."
        )
    return False


def write_as_trees(
    table: Table,
    sides: list[Side],
    directory: Directory,
    outputs: Outputs,
    options: Options,
    columns: Sequence[int] = (),
    target: tuple[str, Coded] | None = None,
) -> list[str]:
    """Write each side's files. A table that names them also gives these columns, and class folders for a target."""
    masks = {side.folder_name: side.mask for side in sides}
    if table.named_files:
        return write_named_trees(table, columns, target, masks, directory, options)
    return write_trees(table, masks, directory, outputs, options.output.files)


def write_as_tables(
    writer: Writer, paths: list[str], sides: list[Side], outputs: Outputs, order: Array | None = None
) -> None:
    """Write each side to its path. With an `order`, rows come in that order, and those not in it are left out."""
    waiting = zip(paths, sides, strict=True)
    while batch := list(islice(waiting, _FILES_PER_PASS)):
        write_masked(writer, {path: side.mask() for path, side in batch}, outputs, order)


def finish_tables(directory: Directory, writer: Writer) -> None:
    """Record the files in the manifest. A list of values has no header, so its column is named there for `check`."""
    if isinstance(writer, ValueListWriter):
        directory.finish(writer.table.log, "lists", writer.table.names[writer.column])
    else:
        directory.finish(writer.table.log, "tables" if writer.has_header else "headerless tables")
