"""Finds and reads the fold columns that a table already has."""

import re
from collections import deque
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from foldmaker.folds import (
    ALWAYS_TRAINED,
    HELD_OUT,
    NO_FOLD,
    TRAIN,
    UNUSED,
    VALID,
    FoldColumn,
    Folds,
    Parts,
    Roles,
    RolesOfParts,
    role_of,
)
from foldmaker.options import FoldOptions
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, listed_names, matching_columns, other_columns
from foldmaker.table.sampling import QUICK, sample_rows
from foldmaker.table.table import Table
from foldmaker.util.arrays import first_rows, lookup, recode, smallest_int
from foldmaker.util.messages import FoldError, count, flag, quote, quoted
from foldmaker.util.threads import drained
from foldmaker.values.coded import Coded
from foldmaker.values.column import Column

_MOST_ROLES = 20  # A column of roles has at most this many distinct values.
_FEW_COLUMNS = 3  # Up to this many columns of roles are read in full.
_MOST_PARTS = 101
_FOLD_NAME = re.compile(r"(?i)(?:[a-z]+[_ ])?(?:k?folds?|[sgm]*kf|cv|split)(?:[_ ]?(?:\d+|id|no))?")
_FOLD_ID = r"(?i)-1|(fold.?)?\d{1,2}"
_FIRST_ROWS = 1000  # These are enough to tell folds from data with a like name, such as a fold change.


def _numbered(table: Table, stem: str) -> list[int]:
    """Return the columns `stem_<n>`, in the order of n."""
    pattern = re.compile(re.escape(stem) + r"_(\d+)")
    found = [(int(match[1]), at) for at, name in enumerate(table.names) if (match := pattern.fullmatch(name.strip()))]
    return [position for _, position in sorted(found)]


def _named(table: Table, name: str) -> list[int]:
    """Return the column `name` and its repeats, `name_<n>`."""
    exact = [position for position, other in enumerate(table.names) if other.strip() == name]
    return [*exact, *_numbered(table, name)]


def _holds_roles(coded: Coded) -> bool:
    """Return whether the values are roles. Without a training set beside them, test_0 and test_1 name folds."""
    if not pa.types.is_string(coded.values.type) or not 0 < len(coded.values) <= _MOST_ROLES:
        return False
    words = coded.names()
    has_train = any(role_of(word, variants=True) == "train" for word in words)
    roles = {role_of(word, variants=has_train) for word in words}
    return None not in roles and (len(roles) > 1 or len(words) == 1)


def _holds_parts(column: Column, coded: Coded) -> bool:
    """Return whether a column called split has train, and names of the user's own or several of one role."""
    if column.name.strip(" _").lower() != "split" or not column.is_text or len(coded.values) > _MOST_PARTS:
        return False
    words = coded.names()
    roles = [role_of(word, variants=True) for word in words]
    is_plain = None not in roles and len(set(roles)) == len(roles)
    return "train" in roles and not is_plain and not any(re.fullmatch(_FOLD_ID, word) for word in words)


def _with_roles(table: Table, positions: list[int]) -> list[int]:
    """Return those of the columns that hold roles. Many are judged by a sample, since reading them all is slow."""
    rows = sample_rows(table, QUICK) if len(positions) > _FEW_COLUMNS else None
    columns = read_columns(table, positions, rows) if positions else []
    pairs = zip(positions, columns, strict=True)
    coded = ((position, column, column.as_ids()) for position, column in pairs if column.is_text)
    return [position for position, column, ids in coded if _holds_roles(ids) or _holds_parts(column, ids)]


def earlier_folds(table: Table, name: str) -> list[int]:
    """Return the columns that new folds called `name` replace: that one, its repeats, and `split_<n>` of roles."""
    return list(dict.fromkeys([*_named(table, name), *_with_roles(table, _numbered(table, "split"))]))


def all_folds(table: Table, name: str, ignored: Sequence[int] = ()) -> list[int]:
    """Return every column that holds folds and not data, whether or not a command uses it.

    No command compares these for equal rows, offers them as a group or takes them as features. They are the columns
    `name` and `kfold` with their repeats, and any named like folds (fold, cv_2, split) that holds folds or roles.
    """
    certain = {*table.own_folds, *_named(table, name), *_named(table, "kfold")}
    likely = [at for at in other_columns(table, [*certain, *ignored]) if _FOLD_NAME.fullmatch(table.names[at].strip())]
    columns = read_columns(table, likely, np.arange(min(len(table), _FIRST_ROWS))) if likely else []
    return sorted(certain | {at for at, column in zip(likely, columns, strict=True) if _could_be_folds(column)})


def _could_be_folds(column: Column) -> bool:
    if column.is_nested:
        return False
    coded = column.as_ids()
    if _holds_roles(coded) or _holds_parts(column, coded):
        return True
    words = coded.names()
    return len(words) <= 100 and all(role_of(word) or re.fullmatch(_FOLD_ID, word) for word in words)


def refuse_earlier(table: Table, options: FoldOptions, writes_folds: bool) -> None:
    """Raise if the table has folds that a reader could take for the new ones. Naming the new column avoids that."""
    if writes_folds and "column" in options.given:
        earlier = _named(table, options.column)
    else:
        earlier = earlier_folds(table, options.column)
    if earlier:
        other_cure = f", or {flag('column')} to give the new folds another name" if writes_folds else ""
        raise FoldError(
            f"{table.name} already has folds in {quoted([table.names[at] for at in earlier], 5)}.\n"
            f"Pass {flag('replace', True)} to drop them{other_cure}."
        )


def find_folds(table: Table, options: FoldOptions) -> list[int]:
    """Return the columns that say how the table is split, whoever made them."""
    if table.own_folds and "column" not in options.given:
        return table.own_folds
    if "column" in options.given:
        repeats = [] if matching_columns(table, options.column) else _numbered(table, options.column)
        return repeats or [find_column(table, options.column)]
    found = earlier_folds(table, "kfold") or matching_columns(table, "kfold") or matching_columns(table, "fold")
    found = found or _with_roles(table, matching_columns(table, "split"))
    if not found and table.sample_files:
        raise FoldError(
            f"{table.name} is not split: it has no folders such as train and valid.\n"
            "Split it first, or name the table that holds its folds."
        )
    if not found:
        raise FoldError(
            f"{table.name} has no fold column: no kfold, kfold_<n>, split_<n>, fold or split.\n"
            f"Name it with {flag('column')}, or make folds first. Columns: {listed_names(table)}"
        )
    table.log.guesses.append(f"Took the splits from {quoted([table.names[at] for at in found], 5)}.")
    return found


def read_folds(column: Column, is_virtual: bool = False) -> FoldColumn:
    """Read a column of roles, such as train, val and test, or of folds, for which any numbers or names will do.

    A column `is_virtual` if it stands for files or folders. The user has never seen its name.
    """
    coded = column.as_ids().in_order()
    folds: FoldColumn
    if _holds_parts(column, coded):
        folds = _read_parts(column, coded)
    elif _holds_roles(coded):
        folds = _read_roles(column, coded)
    else:
        folds = _read_numbered(column, coded)
    if held := int(np.count_nonzero(folds.values == HELD_OUT)):
        subject = "The split" if is_virtual else quote(column.name)
        column.log.notes.append(
            f"{subject} sets {count(held, 'row')} aside as a test set: no split trains or validates on them."
        )
    return folds


def _read_roles(column: Column, coded: Coded) -> Roles:
    """Read one split, which validates on the valid rows, or else on the test rows. Any others are set aside."""
    roles = [role_of(word, variants=True) for word in coded.names()]
    validating = next((role for role in ("valid", "test", "holdout") if role in roles), "")
    sides = {"train": TRAIN, "unused": UNUSED, "": UNUSED} | {validating: VALID}
    places = np.array([*(sides.get(role or "", HELD_OUT) for role in roles), NO_FOLD], np.int8)
    return Roles(column.name, lookup(places, coded.codes))


def _read_parts(column: Column, coded: Coded) -> RolesOfParts:
    names = coded.names()
    is_part = np.array([role_of(name) != "unused" for name in names])
    places = np.append(np.where(is_part, np.cumsum(is_part) - 1, HELD_OUT), HELD_OUT).astype(np.int8)
    ids = [name for name, is_used in zip(names, is_part, strict=True) if is_used]
    parts = Parts(column.name, lookup(places, coded.codes), len(ids), ids)
    return RolesOfParts(column.name, _read_roles(column, coded).values, parts)


def as_parts(column: Column) -> Parts | None:
    """Read a column of sides as `split` would have made it, with train first. Return None if it has blanks."""
    coded = column.as_ids()
    if coded.codes.min() < 0:
        return None
    names = coded.names()
    roles = [role_of(name, variants=True) for name in names]
    order = np.argsort(first_rows(coded.codes, len(names))).tolist()
    if roles[order[0]] != "train":  # They are in the order of the alphabet.
        order.sort(key=lambda code: (roles[code] != "train", roles[code] in ("test", "holdout")))
    values = recode(coded.codes, np.array(order), len(names))
    return Parts(column.name, values, len(names), [names[code] for code in order])


def _read_numbered(column: Column, coded: Coded) -> Folds:
    names = coded.names()
    sides = {"train": ALWAYS_TRAINED, "test": HELD_OUT, "holdout": HELD_OUT}
    special = {"-1": ALWAYS_TRAINED}
    for name in names if pa.types.is_string(coded.values.type) else []:
        if (role := role_of(name)) in sides:
            special[name] = sides[role]
    places = np.array([*(special.get(name, 0) for name in names), NO_FOLD], smallest_int(len(names) + 1))
    ids = [name for name in names if name not in special]
    places[places == 0] = np.arange(len(ids))
    if not ids or len(names) == 1:
        raise FoldError(
            f"The column {quote(column.name)} of {column.origin.name} holds {quoted(names) or 'only blanks'}, "
            f"so it splits nothing.\nName the fold column with {flag('column')}, or make folds first."
        )
    words = [name for name in ids[-3:] if not name.isdecimal()]
    if len(words) in (1, 2) and ids[0].isdecimal():
        column.log.notes.append(f"{quote(column.name)} has {quoted(words)} among its numbers, taken as a fold too.")
    return Folds(column.name, lookup(places, coded.codes), len(ids), ids)


def require_complete(table: Table, folds: list[FoldColumn]) -> list[FoldColumn]:
    for column in folds:
        if (blank := column.values == NO_FOLD).any():
            raise FoldError(
                f"The fold column {quote(column.name)} is blank at {table.where(int(blank.argmax()))}.\n"
                f"Give every row a fold, or make the folds again with {flag('replace', True)}."
            )
    return folds


def load_folds(table: Table, options: FoldOptions) -> tuple[list[int], list[FoldColumn]]:
    positions = find_folds(table, options)
    columns = drained(deque(read_columns(table, positions)))
    return positions, require_complete(table, [read_folds(column, bool(table.own_folds)) for column in columns])
