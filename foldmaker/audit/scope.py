"""What a run has checked, and what it could not check."""

from __future__ import annotations

from typing import NamedTuple

from foldmaker.folds import FoldColumn, Folds
from foldmaker.keys import Keys
from foldmaker.keys.ties.registry import TIE_KINDS
from foldmaker.options import KeyOptions
from foldmaker.util.messages import flag, quote


class Scope(NamedTuple):
    checked: list[str]
    not_checked: list[str]


def scope(options: KeyOptions, covers_rows: bool, has_blank_side: bool) -> Scope:
    """Word the checks that the options ask for. `covers_rows` says that each row was looked at for a fold."""
    result = Scope(["every row has a fold"] if covers_rows else [], [])
    for kind in TIE_KINDS:
        if kind.option == "group" and has_blank_side:
            result.not_checked.append("groups (a side has only blanks)")
        elif kind.option in options.given:
            result.checked.append(kind.promise(options))
        elif kind.unchecked:
            result.not_checked.append(f"{kind.unchecked} ({flag(kind.option)})")
    if options.time is None:
        result.not_checked.append(f"time order ({flag('time')})")
    else:
        result.checked.append(f"training comes first in {quote(options.time)}")
    if options.label_end is not None:
        result.checked.append(f"training labels end in time ({quote(options.label_end)})")
    return result


def has_blank_side(keys: Keys, columns: list[FoldColumn]) -> bool:
    """Return whether a group is blank in all rows of some side, so that there was nothing to compare with."""
    for tie in keys.ties:
        if tie.kind != "group" or tie.codes.min() >= 0:
            continue
        is_known = tie.codes >= 0
        splits = [split for column in columns for split in column.boundaries(in_time=False)]
        sides = (side for split in splits if not isinstance(split, Folds) for side in split.sides(0))
        if not is_known.any() or any(side.any() and not is_known[side].any() for side in sides):
            return True
    return False
