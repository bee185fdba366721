"""Lists what a run has checked, and what it could not check."""

from __future__ import annotations

from foldmaker.audit.faults import all_boundaries
from foldmaker.folds import FoldColumn, Folds
from foldmaker.keys import Keys
from foldmaker.keys.ties.registry import TIE_KINDS
from foldmaker.options import KeyOptions
from foldmaker.util.messages import flag, quote


def scope(options: KeyOptions, covers_rows: bool, has_blank_side: bool) -> tuple[list[str], list[str]]:
    """Word what was checked, and what was not. `covers_rows` says that each row was looked at for a fold."""
    checked = ["every row has a fold"] if covers_rows else []
    not_checked = []
    for kind in TIE_KINDS:
        if kind.option == "group" and has_blank_side:
            not_checked.append("groups (a side has only blanks)")
        elif kind.option in options.given:
            checked.append(kind.promise(options))
        elif kind.unchecked:
            not_checked.append(f"{kind.unchecked} ({flag(kind.option)})")
    if options.time is None:
        not_checked.append(f"time order ({flag('time')})")
    else:
        checked.append(f"training comes first in {quote(options.time)}")
    if options.label_end is not None:
        checked.append(f"training labels end in time ({quote(options.label_end)})")
    return checked, not_checked


def has_blank_side(keys: Keys, columns: list[FoldColumn]) -> bool:
    """Return whether a group is blank in all rows of some side, so that there was nothing to compare with."""
    for tie in keys.ties:
        if tie.kind != "group" or tie.codes.min() >= 0:
            continue
        is_known = tie.codes >= 0
        sides = (side for split in all_boundaries(columns) if not isinstance(split, Folds) for side in split.sides(0))
        if not is_known.any() or any(side.any() and not is_known[side].any() for side in sides):
            return True
    return False
