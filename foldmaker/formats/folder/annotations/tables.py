"""The tables in a folder that describe its samples. They lend their columns, and each new side gets its rows."""

import fnmatch
import re
from dataclasses import dataclass, field
from itertools import count as counting
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.formats.boxes import class_lists
from foldmaker.formats.folder.annotations.annotations import Annotations, Contents
from foldmaker.formats.folder.annotations.naming import NameFinder
from foldmaker.formats.folder.levels import side_role
from foldmaker.formats.folder.listing import as_text
from foldmaker.util.arrays import (
    Array,
    first_rows,
    nullify,
    occurs,
    take,
    text,
    to_arrow,
    to_numpy,
)
from foldmaker.util.messages import FoldError, count, quote, quoted
from foldmaker.util.streams import FileName
from foldmaker.values.celltypes import all_match, matches
lazy from foldmaker.formats.folder.annotations.sample_table import SampleTable, read_sample_table

_TABLE = r"(?i)\.(?:[ct]sv|jsonl?|ndjson|parquet|pq)(?:\.(?:gz|bz2|xz|zst))?$"
_OWN_COLUMNS = r"path|folder|stem|label_path|mask_path|(?:kfold|split)(?:_\d+)?"


class _Merged:
    """Tables with the same columns that describe different samples, as those of old sides do, taken as one."""

    def __init__(self, tables: list[SampleTable]) -> None:
        self.tables = tables
        self.samples = np.concatenate([table.naming.samples for table in tables])
        self.names = list(dict.fromkeys(name for table in tables for name in table.values))
        # Where each column marks a class with 0 or 1, a table leaves out the classes that it has no sample of.
        self.marks_classes = len(tables) > 1 and all(map(_marks_classes, tables))
        self.cells = pa.concat_tables([self._stored(table) for table in tables], promote_options="permissive")

    def _stored(self, table: SampleTable) -> pa.Table:
        cells = table.stored.cells
        if self.marks_classes and FileName.of(table.path).format.lower() in (".csv", ".tsv"):
            for name in self.names:
                if name not in table.values:
                    cells = cells.append_column(name, self._cells_of(table, name))
        return cells

    def _cells_of(self, table: SampleTable, name: str) -> pa.Array:
        if name in table.values:
            return table.values[name]
        rows = len(table.naming.samples)
        return pa.repeat(text("0"), rows) if self.marks_classes else pa.nulls(rows, pa.string())

    def column(self, name: str, samples: int) -> pa.Array:
        """Return each sample's value, or the list of its values if the rows of some sample differ, as boxes do."""
        rows = np.flatnonzero(self.samples >= 0)
        owners = self.samples[rows]
        cells = take(pa.concat_arrays([self._cells_of(table, name) for table in self.tables]), rows)
        firsts = first_rows(owners, samples)
        filled = pc.fill_null(cells, text(""))
        if filled.equals(take(filled, firsts[owners])):
            return cells.take(to_arrow(firsts, valid=firsts < len(rows)))
        return class_lists(owners, filled, samples)

    def write(self, side: Path, samples: Array, paths: pa.Array) -> None:
        first = self.tables[0]
        places = to_numpy(pc.index_in(to_arrow(self.samples), to_arrow(samples.astype(self.samples.dtype))), -1)
        rows = np.flatnonzero(places >= 0)
        naming = first.naming._replace(is_path=any(table.naming.is_path for table in self.tables))
        new = take(naming.new_cells(as_text(paths)), places[rows])
        old = take(pa.concat_arrays([table.values[naming.column] for table in self.tables]), rows)
        replacements = nullify(new, to_numpy(pc.equal(new, pc.utf8_trim_whitespace(old))))
        side.mkdir(parents=True, exist_ok=True)
        with self._new_file(side).open("xb") as file:
            first.stored.write(file, take(self.cells, rows), self._naming_columns(), replacements)

    def _naming_columns(self) -> list[str]:
        """Return the naming column, and any copy of it."""
        return [
            name
            for name in self.names
            if all(self._cells_of(table, name).equals(table.values[table.naming.column]) for table in self.tables)
        ]

    def _new_file(self, side: Path) -> Path:
        """Return a free path. It has the table's own name, unless that names an old side, as train.csv does."""
        stem, extension, _ = FileName.of(self.tables[0].path)
        stem = "labels" if side_role(stem) else stem
        paths = (side / f"{stem}{f'_{number}' if number > 1 else ''}{extension}" for number in counting(1))
        return next(path for path in paths if not path.exists())


@dataclass
class _Tables(Annotations):
    merged: list[_Merged] = field(default_factory=list)

    def write(self, side: Path, rows: Array, paths: pa.Array) -> None:
        for tables in self.merged:
            tables.write(side, rows, paths)


def find(contents: Contents) -> Annotations | None:
    listing, unmatched = contents.listing, contents.pairing.unmatched
    files = unmatched[matches(take(listing.paths, unmatched), _TABLE)]
    if not len(files):
        return None
    finder = NameFinder(contents)
    tables = []
    for file in files.tolist():
        try:
            table = read_sample_table(contents, finder, file)
        except (FoldError, OSError, pa.ArrowException) as error:
            if not listing.shown(file).lower().endswith(".json"):  # Most of those are no tables at all.
                contents.log.notes.append(f"Could not read {listing.shown(file)}. {str(error).splitlines()[0]}")
        else:
            tables += [table] if table else []
    is_test = np.zeros(len(contents.pairing.samples), bool)
    for table in filter(_is_test_set, tables):
        is_test |= occurs(table.naming.samples, len(is_test))
    tables = [table for table in tables if _describes(table, tables, len(contents.pairing.samples))]
    if not tables:
        return None
    described = np.zeros(len(contents.pairing.samples), bool)
    result = _Tables(np.array([table.file for table in tables]), described)
    for alike in _sets_of_alike(tables, len(described)):
        result.merged += _merged(alike)
    for merged in result.merged:
        _lend_columns(merged, result.columns, contents)
        # With class folders, a side that has none is unlabelled whatever a table says of it.
        for table in () if contents.options.folders_are_classes else merged.tables:
            if not _lacks_labels(table, merged, finder, contents):
                described |= occurs(table.naming.samples, len(described))
    # With boxes or tags, a sample that has no row may be background. A class or a group cannot be left blank.
    options, lent = contents.options, [name.casefold() for name in result.columns]
    has_labels = any(fnmatch.filter(lent, pattern.strip().casefold()) for pattern in options.label_columns)
    result.needed_by = is_test | (not has_labels and not options.known_names.isdisjoint(lent))
    return result


def _is_test_set(table: SampleTable) -> bool:
    return side_role(table.path.name) == "test" or "submission" in table.path.name.lower()


def _describes(table: SampleTable, tables: list[SampleTable], samples: int) -> bool:
    """Return False for a plain list of files, for folds made of this folder, and for a competition's blank answers."""
    facts = [name for name in table.facts if not re.fullmatch(_OWN_COLUMNS, name)]
    if _is_our_output(table):  # It repeats what the other tables lent to it, but the user may have added columns.
        lent = {name for other in tables if not _is_our_output(other) for name in other.values} | {"classes"}
        facts = [name for name in facts if name.rpartition(".")[2] not in lent and name not in lent]
        facts = [name for name in facts if not re.search("(?i)fold|^cv", name)]
    if not facts:
        return False
    is_constant = all(len(table.values[name].unique()) == 1 for name in table.facts)
    has_namesake = any(other is not table and other.path.name == table.path.name for other in tables)
    is_partial = not occurs(table.naming.samples, samples).all()
    return not (is_partial and not has_namesake and (is_constant or "submission" in table.path.name.lower()))


def _is_our_output(table: SampleTable) -> bool:
    return list(table.values)[:2] == ["path", "folder"]


def _sets_of_alike(tables: list[SampleTable], samples: int) -> list[list[SampleTable]]:
    """Sort the tables into sets that can be merged, each with its widest first."""
    sets: list[tuple[list[SampleTable], Array]] = []
    for table in sorted(tables, key=_precedence):
        named = occurs(table.naming.samples, samples)
        for alike, taken in sets:
            first = alike[0]
            is_akin = table.path.name == first.path.name or table.values.keys() <= first.values.keys()
            is_joinable = (table.stored.layout, table.naming.column) == (first.stored.layout, first.naming.column)
            if is_akin and is_joinable and not (named & taken).any():
                alike.append(table)
                taken[named] = True
                break
        else:
            sets.append(([table], named))
    return [alike for alike, _ in sets]


def _precedence(table: SampleTable) -> tuple[int, bool, int]:
    return -len(table.values), side_role(table.path.name) == "test", -len(table.naming.samples)


def _merged(tables: list[SampleTable]) -> list[_Merged]:
    try:
        return [_Merged(tables)]
    except pa.ArrowException:  # No type holds the values of some column in all of them.
        return [_Merged([table]) for table in tables]


def _marks_classes(table: SampleTable) -> bool:
    return all(all_match(table.values[name], r"^\s*[01]\s*$") for name in table.facts)


def _lacks_labels(table: SampleTable, merged: _Merged, finder: NameFinder, contents: Contents) -> bool:
    """Return whether a table lacks columns that the options name, or is a test set with fewer than the others."""
    lacking = {name.casefold() for name in merged.names if name not in table.values}
    if merged.marks_classes or not lacking:
        return False
    samples = table.naming.samples[table.naming.samples >= 0]
    return bool(
        lacking & contents.options.known_names or _is_test_set(table) or (finder.roles[samples] == "test").all()
    )


def _lend_columns(merged: _Merged, columns: dict[str, pa.Array], contents: Contents) -> None:
    """Add the tables' columns, and tell of them. One whose name is taken gets its table's in front: metadata.split."""
    listing, samples, log = contents.listing, contents.pairing.samples, contents.log
    first = merged.tables[0]
    lent = []
    for name in merged.names:
        is_own = re.fullmatch(_OWN_COLUMNS, name) or (name == "classes" and len(contents.pairing.sidecars))
        # Unasked, the naming column would only repeat the path, and pass for a group where old sides share a name.
        if name == first.naming.column and (is_own or name.casefold() not in contents.options.known_names):
            continue
        new_name = name
        while new_name in columns or (is_own and new_name == name):
            new_name = f"{FileName.of(first.path).stem}.{new_name}"
        columns[new_name] = merged.column(name, len(samples))
        lent.append(new_name)
    shown = quoted([str(table.path) for table in merged.tables], 3)
    naming = quote(first.naming.column)
    log.guesses.append(f"Took the columns {quoted(lent)} from {shown}, where {naming} names the samples.")
    if len(strays := np.flatnonzero(merged.samples < 0)):
        cells = take(pa.concat_arrays([table.values[first.naming.column] for table in merged.tables]), strays[:3])
        examples = quoted(cells.to_pylist(), 3, len(strays))
        log.notes.append(f"Left out {count(len(strays), 'row')} of {shown}, naming no sample or several: {examples}.")
    if len(bare := samples[~occurs(merged.samples, len(samples))]):
        log.notes.append(f"Found no row in {shown} for {count(len(bare), 'sample')}: {listing.examples(bare)}.")
