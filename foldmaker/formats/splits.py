"""Opens what `check` and `score` take: a table with folds, or the sides of a split as files or as a directory."""

import os
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from foldmaker.folds import USUAL_PARTS, role_of
from foldmaker.formats.manifest import Manifest, read_manifest
from foldmaker.formats.opening import attach_named_files, is_path, open_table
from foldmaker.formats.registry import registered
from foldmaker.options import Reading
from foldmaker.table.parted import Parted
from foldmaker.table.table import Names, Table
from foldmaker.util.messages import FoldError, listing, quote, quoted
from foldmaker.util.streams import FileName
lazy from foldmaker.formats.folder.listing import list_files
lazy from foldmaker.formats.folder.named_sides import with_named_sides
lazy from foldmaker.formats.folder.table import FolderTable
lazy from foldmaker.formats.folder.words import MEDIA

_EXPORTED = re.compile(r"(train|valid)_(\d+)\..+")
# Each line is one value, whatever it holds. No text has the unit separator.
_AS_VALUES = Reading(sep="\x1f", quoting="none", skip=0, no_header=True)


def open_splits(source: Any, options: Reading) -> Table:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise FoldError("The list of tables is empty.")
    if len(sources) > 1:
        return _open_sides(sources, options)
    if is_path(sources[0]) and Path(sources[0]).is_dir():
        return _open_directory(Path(sources[0]), options)
    return open_table(sources[0], options, to_split=False)


def named_like_sides(directory: Path) -> list[Path]:
    """List the tables there that are called train, valid_0 or the like, split by split."""
    tables = sorted(path for path in directory.iterdir() if registered(FileName.of(path).format))
    plain = [path for path in tables if role_of(FileName.of(path).stem)]
    numbered = sorted((int(found[2]), path) for path in tables if (found := _EXPORTED.fullmatch(path.name)))
    return [*(path for _, path in numbered), *plain]


def _open_directory(directory: Path, options: Reading) -> Table:
    """Read the tables that foldmaker wrote there, or else those named like sides, or else the folder's samples."""
    manifest = read_manifest(directory)
    named = named_like_sides(directory)
    sides = [directory / name for name in manifest.entries]
    if sides and manifest.holds != "trees":
        sides += [path for path in named if _is_further_side(path, sides)]
    elif not sides and len(named) > 1 and any(path.name.lower().startswith("train") for path in named):
        if all(path.suffix == ".txt" for path in named) and (samples := _listed_samples(directory, options)):
            return samples
        sides = named
    else:
        return _open_folder(directory, options)
    table = _open_sides(sides, options)
    if others := [path.name for path in named if path not in sides]:
        table.log.notes.append(
            f"Did not read {quoted(others, 4)}, which the last run into the directory did not write."
        )
    return table


def _is_further_side(path: Path, sides: list[Path]) -> bool:
    """Return whether a script could take this file for one more side: valid.csv beside train.csv and test.csv."""
    is_numbered = any(_EXPORTED.fullmatch(side.name) for side in sides)
    stem = FileName.of(path).stem
    is_alike = stem == "holdout" or bool(_EXPORTED.fullmatch(path.name)) == is_numbered
    return is_alike and all(FileName.of(side).stem != stem for side in sides)


def _open_folder(directory: Path, options: Reading) -> Table:
    table = open_table(directory, options, to_split=False)
    return with_named_sides(table) if isinstance(table, FolderTable) else table


def _listed_samples(directory: Path, options: Reading) -> Table | None:
    """Return the folder's samples, if it has media and its lists or folders give their sides."""
    if set(options.given) - {"path"} or not list_files(directory).has_extension(MEDIA).any():
        return None
    table = _open_folder(directory, options)
    return table if table.own_folds else None


def _open_sides(sources: list[Any], options: Reading) -> Table:
    labels = [os.fspath(one) if is_path(one) else f"frame {place + 1}" for place, one in enumerate(sources)]
    with ExitStack() as stack:
        tables: list[Table] = []
        for source in sources:
            tables.append(
                stack.enter_context(_open_side(source, options.with_known_names(tables[0].names if tables else [])))
            )
        sides, guesses = _sides_by_name(labels)
        table = Parted(tables, labels, sides)
        table.log.guesses += guesses
        table.resources.enter_context(stack.pop_all())
    return table


def _open_side(source: Any, options: Reading) -> Table:
    """Open one side. If foldmaker wrote it, the manifest knows whether it has a header, and the column of a list."""
    manifest = Manifest()
    if is_path(source) and not {"skip", "no_header"} & set(options.given):
        manifest = read_manifest(Path(source).parent)
    if not manifest.marks or Path(source).name not in manifest.marks:
        return open_table(source, options, to_split=False)
    if manifest.holds == "lists" and Path(source).suffix == ".txt":
        table = open_table(source, _AS_VALUES, to_split=False)
        table.names = Names([manifest.column])
        attach_named_files(table, options)
        return table
    if manifest.holds in ("tables", "headerless tables"):
        options = replace(options, skip=0, no_header=manifest.holds != "tables")
    return open_table(source, options, to_split=False)


def _sides_by_name(labels: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Return each table's side in each split, from the files' names or else their order, and any guess to log."""
    names = [Path(label).name for label in labels]
    numbered = [_EXPORTED.fullmatch(name) for name in names]
    if any(numbered) and all(found or name.startswith("holdout.") for found, name in zip(numbered, names, strict=True)):
        others = ["unused" if found else "holdout" for found in numbered]
        return {
            f"split_{number}": [
                found[1] if found and int(found[2]) == number else other
                for found, other in zip(numbered, others, strict=True)
            ]
            for number in sorted({int(found[2]) for found in numbered if found})
        }, []
    stems = [FileName.of(name).stem for name in names]
    # The last word of a name that names a side counts, as it is spelled there.
    roles = [next(filter(role_of, reversed(re.findall("[a-z]+", stem.lower()))), stem) for stem in stems]
    if "train" not in map(role_of, roles):
        roles = USUAL_PARTS.get(len(names), [f"part {place + 1}" for place in range(len(names))])
    # Files of one role, such as test_a and test_b, must also be apart from each other.
    roles = [role if role not in roles[:place] else f"{role} {place + 1}" for place, role in enumerate(roles)]
    pairs = [f"{quote(name)} as {role}" for name, role in zip(names, roles, strict=True)]
    return {"split": roles}, [f"Took {listing(pairs)}."]
