"""Finds a table's columns by the names that users type."""

import fnmatch
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from foldmaker.table.table import InnerKey, Table
from foldmaker.util.messages import FoldError, clip, listing, printable, quote, suggestion

_NAMES_SEARCHED = 5000  # for one that is like a misspelt name
_NAMES_SHOWN = 30
_NAME_WIDTH = 60


def find_column(table: Table, name: str) -> int:
    """Return the position of the one column that a name means. Raise if there is none, or several."""
    found = matching_columns(table, name)
    if len(found) == 1:
        [column] = found
        if table.names[column] != name:
            table.log.guesses.append(f"Took {quote(name)} to mean the column {quote(table.names[column])}.")
        return column
    if found:
        places = listing([str(position + 1) for position in found])
        raise FoldError(
            f"The name {quote(name)} is repeated in {table.name}: columns {places} have it.\n"
            "Rename all but one of them."
        )
    if "," in name and all(matching_columns(table, part) for part in name.split(",")):
        raise FoldError(
            f"{table.name} has no column {quote(name)}. For several, repeat the option, or in Python pass a list."
        )
    known = table.names[:_NAMES_SEARCHED]
    for column in table.names.positions(name.partition(".")[0]):
        known = dotted_names(table, column) + known
    raise FoldError(
        f"{table.name} has no column {quote(name)}.{suggestion(name, known)}\n"
        f"Columns: {listed_names(table)}{table.name_hint}"
    )


def matching_columns(table: Table, name: str) -> list[int]:
    """List the columns with this name, or else those that have it but for case, outer spaces and quotes."""
    if not table.names.positions(name):
        table.complete_names()
    return table.names.positions(name) or _inexact_matches(table.names, name) or _add_inner_key(table, name)


def glob_columns(table: Table, pattern: str) -> list[int]:
    """List the columns that match a pattern such as Class*, unless a real column has that name."""
    has_wildcard = any(wildcard in pattern for wildcard in "*?[")
    if has_wildcard and not matching_columns(table, pattern):
        found = _globbed(map(str.strip, table.names), pattern)
        found = found or _globbed(map(_normalized, table.names), _normalized(pattern))
        for column in [] if found else table.names.positions(pattern.partition(".")[0]):
            found = [find_column(table, name) for name in fnmatch.filter(dotted_names(table, column), pattern)]
        if found:
            return found
    return [find_column(table, pattern)]


def same_column(table: Table, other: Table, column: int) -> int:
    """Return the position in `table` of a column of `other`, or -1. Names can repeat, so its own is tried first."""
    name = other.names[column]
    if table.names[column : column + 1] == [name]:
        return column
    found = matching_columns(table, name)
    return found[0] if len(found) == 1 else -1


def other_columns(table: Table, columns: Sequence[int] = ()) -> list[int]:
    """List all stored columns but these."""
    taken = {*columns, *table.inner}
    return [position for position in range(len(table.names)) if position not in taken]


def dotted_names(table: Table, column: int) -> list[str]:
    return [".".join([table.names[column], *path]) for path in table.inner_keys(column)]


def distinct_names(names: list[str]) -> list[str]:
    """Rename blank and repeated names as pandas does, since Parquet readers refuse them."""
    written = set(names)
    taken = set()
    distinct = []
    copies = Counter[str]()
    for position, name in enumerate(names):
        base = name if name.strip() else f"Unnamed: {position}"
        candidate = base
        # A made-up name must also avoid the names that are still to come.
        while candidate in taken or (candidate != name and candidate in written):
            copies[base] += 1
            candidate = f"{base}.{copies[base]}"
        taken.add(candidate)
        distinct.append(candidate)
    return distinct


def _normalized(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().strip('"').removeprefix("#").lstrip().casefold() or name.strip()


def _globbed(names: Iterable[str], pattern: str) -> list[int]:
    return [position for position, name in enumerate(names) if fnmatch.fnmatchcase(name, pattern)]


def _inexact_matches(names: list[str], name: str) -> list[int]:
    normalized = _normalized(name)
    found = [position for position, other in enumerate(names) if _normalized(other) == normalized]
    if not found and "\\" in name:  # A printed command escapes the line breaks in a name.
        found = [position for position, other in enumerate(names) if printable(other) == name]
    if not found and name.startswith("Unnamed: "):  # what pandas calls a column with a blank name
        found = [position for position, other in enumerate(distinct_names(names)) if other == name]
    if not found and not name:  # The table has been through pandas, or through a format that needs names.
        found = [position for position, other in enumerate(names) if other == f"Unnamed: {position}"]
    return found


def _add_inner_key(table: Table, name: str) -> list[int]:
    """Give an inner key such as meta.source a position of its own. Return that, or nothing for any other name."""
    for cut in reversed([place for place, letter in enumerate(name) if letter == "."]):
        for column in table.names.positions(name[:cut]):
            if column in table.inner:
                continue
            dotted = name[cut + 1 :]
            path = _path_named(table.inner_keys(column), dotted)
            path = path or _path_named(table.inner_keys(column, dotted), dotted)
            if path:
                table.inner[len(table.names)] = InnerKey(column, path)
                table.names.append(name)
                return table.names.positions(name)
    return []


def _path_named(paths: list[tuple[str, ...]], dotted: str) -> tuple[str, ...] | None:
    exact = [path for path in paths if ".".join(path) == dotted]
    alike = exact[:1] or [path for path in paths if _normalized(".".join(path)) == _normalized(dotted)]
    return alike[0] if len(alike) == 1 else None


def listed_names(table: Table) -> str:
    """List the first column names for a message."""
    return listing([clip(name, _NAME_WIDTH) for name in table.names[:_NAMES_SHOWN]], _NAMES_SHOWN, len(table.names))
