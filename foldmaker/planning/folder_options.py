"""What a folder, or a table that names files, adds to the options, and which options it needs."""

from dataclasses import replace

from foldmaker.options import Options
from foldmaker.options.groups import TARGETS
from foldmaker.schemes.scheme import Scheme
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column
from foldmaker.table.table import Table
from foldmaker.util.messages import FoldError, count, flag, quoted
lazy from foldmaker.formats.folder.doubts import joining_options
lazy from foldmaker.formats.folder.table import FolderTable


def with_folder_defaults(table: Table, options: Options, scheme: Scheme | None = None) -> Options:
    """Add the defaults for files: copies stay together, and boxes are balanced if the scheme can."""
    keys = options.keys
    if table.named_files:
        keys = replace(keys, given=(*keys.given, "path"))
    if table.sample_files is not None:
        keys = replace(keys, duplicates=True, of_files=True, given=(*keys.given, "duplicates"))
        if "folder" in keys.stratify and "folder" not in keys.as_number:  # Classes are often numbered.
            keys = replace(keys, as_class=(*keys.as_class, "folder"))
    can_balance = scheme is None or ("labels" in scheme.accepts() and not scheme.options.no_shuffle)
    boxes = table.boxes
    if boxes and not keys.labels and can_balance:
        keys = replace(keys, labels=(boxes,))
    return replace(options, keys=keys)


def require_meaning_of_folders(table: Table, options: Options) -> None:
    """Raise unless the options say whether subfolders are classes or subjects. A wrong guess would leak."""
    if table.sample_files is None or any(name in options.given for name in (*TARGETS, "group", "time")):
        return
    [folders] = read_columns(table, [find_column(table, "folder")])
    ids = folders.as_ids()
    if len(ids.values) > 1:
        joined = joining_options(table.matcher, table.pairing) if isinstance(table, FolderTable) else ""
        raise FoldError(
            f"{table.name} has its samples in {count(len(ids.values), 'folder')}: "
            f"{quoted(ids.names(range(min(len(ids.values), 5))), 5, len(ids.values))}. Are those classes or subjects?\n"
            f"Pass {flag('stratify', 'folder')} to balance them as classes, or {flag('group', 'folder')} to keep each "
            "whole, as a patient must be."
            + (joined and f"\nIf they are neither, and the files of one name are one sample, pass {joined}")
        )
