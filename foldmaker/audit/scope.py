"""What a run has checked, and what it could not check because nobody said what to look for."""

from __future__ import annotations

from typing import NamedTuple

from foldmaker.keys.ties.registry import WAYS
from foldmaker.messages import flag, quote
from foldmaker.options import KeyOptions


class Scope(NamedTuple):
    checked: list[str]
    not_checked: list[str]


def scope(options: KeyOptions, has_holdout: bool, is_in_parts: bool = False) -> Scope:
    result = Scope(["no row is in two parts" if is_in_parts else "every row has a fold"], [])
    for way in WAYS:
        if way.option in options.given:
            result.checked.append(way.promise(options))
        elif way.unchecked:
            result.not_checked.append(f"{way.unchecked} ({flag(way.option)})")
    if options.time is None:
        result.not_checked.append(f"time order ({flag('time')})")
    else:
        result.checked.append(f"training comes first in {quote(options.time)}")
    if options.label_end is not None:
        result.checked.append(f"training labels end in time ({quote(options.label_end)})")
    if has_holdout:
        result.checked.append("the hold-out is apart")
    return result
