"""Rows that must stay together: by a column's values, a pattern, or a list of links."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import (
    Array,
    combine,
    connected,
    first_rows,
    lookup,
    narrow,
    renumber,
    texts,
    to_numpy,
    to_offsets,
)
from foldmaker.formats.celltypes import matches
from foldmaker.formats.matching import joined
from foldmaker.formats.table import Table
from foldmaker.keys.column import Coded, Column, normalized
from foldmaker.keys.labels import flattened, split_items
from foldmaker.messages import FoldError, count, printable, quote, quoted


@dataclass(frozen=True)
class Tie:
    """One reason for rows to stay together. Rows with the same code are tied; -1 is tied to nothing."""

    kind: str  # "group", "link" or "duplicate"
    name: str
    codes: Array
    label: Callable[[int], str]  # names the tie that a row is in

    def take(self, rows: Array) -> Tie:
        return Tie(self.kind, self.name, self.codes[rows], lambda row: self.label(int(rows[row])))


def missing_note(name: str, rows: int) -> str:
    return f"{quote(name)} is missing in {count(rows, 'row')}: each is a group of its own."


def unique_note(name: str) -> str:
    return (
        f"{quote(name)} is unique per row, so it keeps no rows together. "
        "If the group is a part of each value, capture it with --group-pattern."
    )


def large_note(name: str, size: int, rows: int) -> str:
    return f"One group ({name}) has {size:,} of the {rows:,} rows and is larger than a fold, so folds cannot be even."


class GroupKey(NamedTuple):
    """The columns of one -g. They make one key together, as in a+b, or else name the same things, as in a|b."""

    positions: list[int]
    is_shared: bool = False


def group_key(table: Table, spec: str) -> GroupKey:
    """A real column's name wins over + and |."""
    if not table.matches(spec) and "|" in spec:
        return GroupKey(_listed_columns(table, spec, "|"), is_shared=True)
    return GroupKey(_listed_columns(table, spec, "+"))


def _listed_columns(table: Table, spec: str, mark: str) -> list[int]:
    if table.matches(spec) or mark not in spec:
        return [table.find(spec)]
    for at in reversed([match.start() for match in re.finditer(re.escape(mark), spec)]):
        if table.matches(spec[:at]):
            return [table.find(spec[:at]), *_listed_columns(table, spec[at + 1 :], mark)]
    return [table.find(part) for part in spec.split(mark)]


def end_to_end(columns: list[Column]) -> Column:
    """One column of the values of several."""
    first = columns[0]
    stored = reduce(joined, (column.in_full() for column in columns))
    return Column(first.table, "|".join(column.name for column in columns), stored, first.log)


def by_shared_values(name: str, ids: Coded, rows: int) -> Tie:
    """`ids` holds several columns end to end. Rows are tied if any value of one is any value of the other."""
    known = np.flatnonzero(ids.codes >= 0)
    components = _components(ids.codes[known], known % rows, len(ids.values))
    some_value = ids.codes.reshape(-1, rows).max(0)
    codes = lookup(np.append(components, np.int32(-1)), some_value)
    return Tie("group", name, codes, lambda row: ids.names([some_value[row]])[0])


def by_values(name: str, parts: list[Coded]) -> Tie:
    """A key of several columns is missing only where all of them are."""
    codes = reduce(combine, [part.codes for part in parts])
    if len(parts) > 1:
        codes[np.logical_and.reduce([part.codes < 0 for part in parts])] = -1

    def label(row: int) -> str:
        return "+".join(part.names([part.codes[row]])[0] if part.codes[row] >= 0 else "" for part in parts)

    return Tie("group", name, codes, label)


def by_id(column: Column) -> Tie:
    return replace(by_values(column.name, [column.as_ids()]), kind="id")


def captured(column: Column, pattern: re.Pattern[str]) -> Coded:
    """The part of each value that the pattern captures, or its whole match if it has no capture."""
    ids = column.as_ids()
    parts = _capture(ids.values.cast(pa.string()), pattern)
    if parts.null_count:
        row = int(np.argmax(lookup(np.append(to_numpy(parts.is_null()), False), ids.codes)))
        place = column.table.where(row % len(column.table))  # The column may be several, end to end.
        raise FoldError(
            f"--group-pattern {quote(pattern.pattern)} finds nothing in {count(parts.null_count, 'value')} of "
            f"{quote(column.name)}, such as {quote(ids.names([ids.codes[row]])[0])} at {place}.\n"
            "Widen the pattern so that it matches every value."
        )
    groups = Column(column.table, column.name, pa.chunked_array([parts])).as_ids()
    return Coded(lookup(np.append(groups.codes, groups.codes.dtype.type(-1)), ids.codes), groups.values)


def _capture(values: pa.Array, pattern: re.Pattern[str]) -> pa.Array:
    """Python's `re` defines the result. Arrow's faster engine runs the patterns that mean the same to it."""
    source = pattern.pattern if pattern.groups else f"({pattern.pattern})"
    plain = not re.search(r"\\\(|\[[^\]]*\(|\[:|\{,", source) and to_offsets(values)[0].max(initial=0) < 0x80
    if plain and pattern.flags == re.UNICODE and not matches(values, r"[\x00-\x1f]").any():
        try:
            parts = pc.extract_regex(values, re.sub(r"\((?!\?)", "(?P<group>", source)).flatten()[0]
            return normalized(parts)
        except pa.ArrowInvalid:  # look-arounds and back-references
            pass
    found = map(pattern.search, values.to_pylist())
    return normalized(texts(match[pattern.groups] or "" if match else "" for match in found))


def by_links(ids: Column, links: Any, must_match: bool) -> Tie:
    """Ids that the table lacks still link the ids listed with them."""
    table, name = ids.table, "the links"
    if isinstance(links, str | os.PathLike):
        name = printable(os.fspath(links))
        lines = Path(links).read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        text = Column(table, name, pa.chunked_array([texts(lines).view(pa.binary())])).pool
        lists = split_items(normalized(text), "\t|;, ")[0]
    else:
        links = links.astype(object) if hasattr(links, "iloc") else links  # so that integers do not become floats
        links = links.to_numpy() if hasattr(links, "to_numpy") else links
        if not np.iterable(links) or any(isinstance(line, str) or not np.iterable(line) for line in links):
            raise FoldError("links must be a path, or lists of ids such as [['a', 'b'], ['c', 'd', 'e']].")
        lists = pa.array([list(map(str, line)) for line in links], pa.list_(pa.string()))
    items, lines_of = flattened(table, name, lists)
    listed, own = items.as_ids(), ids.as_ids()
    spelled = pa.chunked_array([pc.utf8_trim(listed.values.cast(pa.string()), '"')])
    nodes = Column(table, name, joined(ids.distinct(own), spelled)).as_ids()
    own_nodes, listed_nodes = np.split(nodes.codes, [len(own.values)])
    unknown = np.flatnonzero(~np.isin(listed_nodes, own_nodes))
    if len(unknown):
        problem = (
            f"{count(len(unknown), 'id')} in {name} matched no {quote(ids.name)}: {quoted(listed.names(unknown), 5)}."
        )
        if must_match and len(unknown) == len(listed_nodes):
            raise FoldError(f"{problem}\nCheck that --id names the column that the links refer to.")
        table.log.notes.append(problem)
    members = lookup(np.append(listed_nodes, np.int32(-1)), listed.codes)
    real = members >= 0
    parts = _components(members[real], lines_of[real], len(nodes.values))
    codes = lookup(np.append(parts[own_nodes], np.int32(-1)), own.codes)
    return Tie("link", name, codes, lambda row: own.names([own.codes[row]])[0])


def _components(members: Array, sets: Array, size: int) -> Array:
    """Number `size` things so that those which share a set, however indirectly, have one number."""
    anchors = members[first_rows(sets, int(sets.max(initial=-1)) + 1)[sets]]
    return connected(members, anchors, size)


def merged_codes(ties: list[Array]) -> Array:
    """Each row's group, numbered by first appearance. Ties link transitively, and a loose row is its own."""
    codes = ties[0]
    size, loose = int(codes.max()) + 1, codes < 0
    if loose.any():
        codes = np.where(loose, np.cumsum(loose) + (size - 1), codes)
        size += int(loose.sum())
    for tie in ties[1:]:
        tied = tie >= 0
        codes = _components(codes[tied], tie[tied], size).astype(narrow(size))[codes]
    return renumber(codes, size)[0]
