"""Looks for a group that the user did not declare: values that repeat, cross folds and nearly fix the target."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Array, combine, lookup, tally, to_numpy
from ..folds import FoldColumn
from ..keys import Keys
from ..keys.values import Coded, Column
from ..messages import count, printable, quote
from ..tables.celltypes import matches
from .faults import crossing

HINT_COLUMNS = 300  # beyond these, only columns named like ids are looked at
FIXED = 0.85  # the share of the target's variation that the values must explain
_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|uid|uuid|key)(?:$|[\W_])|[a-z]I[Dd]$|(?i:patient|subject|user|session)")
_PREFIXES = [
    pattern
    for mark, escaped in (("_", "_"), ("-", "-"), ("/", "/"), (".", r"\."), (" ", " "))
    for pattern in (f"^([^{mark}]+){escaped}", *("^(.+)" + f"{escaped}[^{mark}]*" * n + "$" for n in (3, 2, 1)))
]


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


@dataclass(frozen=True)
class Hint:
    column: str
    pattern: str | None
    message: str
    options: str  # for `make`


def _pairs(codes: Array) -> Array:
    """For each row, how many other rows have its code."""
    return tally(codes, int(codes.max(initial=0)) + 1)[codes] - 1


def _explained(codes: Array, target: Array) -> float:
    """1 if rows with one code always agree on the target, 0 if they agree no more than any two rows do."""
    others = _pairs(codes)
    mates = others > 0
    if target.dtype.kind == "f":
        means = np.bincount(codes, target)[codes] / (others + 1)
        within = ((target - means)[mates] ** 2 * (others[mates] + 1) / others[mates]).sum()
        chance = target[mates].var() * mates.sum()
        return float(1 - within / chance) if chance else 0.0
    within = (1 - _pairs(combine(codes, target))[mates] / others[mates]).sum()
    chance = (1 - _pairs(target[mates]) / max(mates.sum() - 1, 1)).sum()
    return float(1 - within / chance) if chance >= 12 else 0.0


def _candidates(column: Column) -> Iterator[tuple[str | None, Coded]]:
    if column.is_nested:
        return
    head = Column(column.table, column.name, pa.chunked_array([column.pool[:256]])).as_values().values
    if pa.types.is_floating(head.type) and (to_numpy(head) != np.trunc(to_numpy(head))).any():
        return  # a measurement
    coded = column.as_ids()
    yield None, coded
    if pa.types.is_string(coded.values.type) and 2 * len(coded.values) > column.rows:
        sample = coded.values[:64]
        if to_numpy(pc.utf8_length(sample)).mean() > 100:
            return  # prose
        for pattern in _PREFIXES:
            if matches(sample, pattern).all():
                found = pc.extract_regex(coded.values, pattern.replace("(", "(?P<prefix>", 1)).flatten()[0]
                if not found.null_count:
                    parts = found.dictionary_encode()
                    yield (
                        pattern,
                        Coded(lookup(np.append(to_numpy(parts.indices), np.int32(-1)), coded.codes), parts.dictionary),
                    )


def _is_group(name: str, coded: Coded, target: Array, classes: int) -> bool:
    known = coded.codes >= 0
    codes, target = coded.codes[known], target[known]
    sizes = tally(codes, len(coded.values))
    repeated = sizes[sizes > 1]
    named = is_id_name(name)
    if len(repeated) < max(8 if named else 16, 2 * classes) or 20 * repeated.sum() < len(known):
        return False
    if (not named and 4 * sizes.max() > len(known)) or _explained(codes, target) < FIXED:
        return False
    # A feature also fixes the target, but there its neighbouring values agree too. Ids have no neighbours.
    if named or pa.types.is_string(coded.values.type):
        return True
    one_each = np.zeros(len(sizes), target.dtype)
    one_each[codes] = target
    changes = np.diff(one_each)
    if target.dtype.kind == "f":
        return bool((changes**2).mean() > one_each.var() / 2)
    return bool((changes != 0).mean() > (1 - _pairs(one_each).mean() / (len(one_each) - 1)) / 3)


def find_hints(columns: list[Column], keys: Keys, folds: list[FoldColumn]) -> list[Hint]:
    """`columns`, `keys` and `folds` hold the same sample of rows."""
    targets: list[tuple[Any, ...]] = []
    for target in keys.targets:
        places = (np.cumsum(target.totals) - target.totals / 2)[target.codes]  # ranks, which outliers cannot sway
        targets.append((target.name, *((places, 1) if target.is_number else (target.codes, len(target.values)))))
    hints = []
    for column in columns:
        found = [
            (len(coded.values), pattern, name, crossed)
            for pattern, coded in _candidates(column)
            for name, values, classes in targets
            if _is_group(column.name, coded, values, classes) and (crossed := len(crossing(coded.codes, folds)))
        ]
        if found:
            _, pattern, name, crossed = min(found, key=lambda candidate: candidate[0])  # the widest groups
            subject = f"The start of {quote(column.name)}" if pattern else quote(column.name)
            message = f"{subject} nearly fixes {quote(name)}, and {count(crossed, 'value')} of it cross folds."
            words = ["-g", printable(column.name), *(["--group-pattern", pattern] if pattern else [])]
            hints.append(Hint(column.name, pattern, message, shlex.join(words)))
    return hints
