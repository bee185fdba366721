"""Rows whose side is settled before the others are assigned."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array, marked, texts
from foldmaker.formats.matching import joined
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.coded import translated
from foldmaker.keys.column import Column, read_columns
from foldmaker.messages import FoldError, count, flag, listing, quote
from foldmaker.schemes.allocator import ONLY_TRAINS

FREE = -1
_PIN = re.compile(r"(?s)(?P<side>[^:=]+):(?P<column>[^=]*)=(?P<values>.+)")


@dataclass(frozen=True)
class Pins:
    """The rows that are not free. Each array has a value for every row, which is FREE for a free one."""

    k: int | None = None  # the number of folds, if the pins settle it
    folds: Array | None = None  # a fold, a part or ONLY_TRAINS
    held: Array | None = None  # 1 for the hold-out, and 0 for the rest

    @classmethod
    def of_places(cls, places: Array, k: int) -> Pins:
        """A row's place is one of k folds, or k for the hold-out, or k + 1 for training only."""
        folds = places.copy()
        folds[places == k] = FREE
        folds[places > k] = ONLY_TRAINS
        held = np.where(places == k, 1, 0)
        held[places == FREE] = FREE
        return cls(k, folds, held)

    def take(self, rows: Array) -> Pins:
        """The pins of the rows that are left once the hold-out is set aside."""
        return Pins(self.k, None if self.folds is None else self.folds[rows])


def fold_sides(k: int, has_holdout: bool) -> dict[str, int]:
    """The sides that a pin may name, with their places."""
    sides = {str(fold): fold for fold in range(k)}
    if has_holdout:
        sides["holdout"] = k
    sides["train"] = k + 1
    return sides


def pinned_places(
    pins: tuple[Any, ...], sides: dict[str, int], reader: KeyReader, keys: Keys, earlier: Array | None = None
) -> Array:
    """Each row's place, or FREE. A pinned row takes its group along. `earlier` has places that rows already have."""
    table = reader.table
    places = np.full(keys.rows, FREE, np.int32) if earlier is None else earlier.astype(np.int32)
    for pin in pins:
        side, name, values = _parsed(pin, sides)
        [column] = read_columns(table, [table.find(name)])
        named = _rows_with(column, values, pin)
        rows = named if keys.groups is None else marked(keys.groups[named], keys.units)[keys.groups]
        is_torn = rows & (places != FREE) & (places != sides[side])
        if is_torn.any():
            row = int(is_torn.argmax())
            other = next((name for name, place in sides.items() if place == places[row]), "another side")
            raise FoldError(
                f"The pin {quote(pin)} takes {table.where(row)}{'' if named[row] else ' along with its group'}, "
                f"which already belongs to {quote(other)}.\nA row can be on one side only: change the pins."
            )
        places[rows] = sides[side]
        along = np.count_nonzero(rows & ~named)
        more = f", and {along:,} more of their groups" if along else ""
        table.log.guesses.append(f"Pinned {count(np.count_nonzero(named), 'row')} by {quote(pin)}{more}.")
    return places


def _parsed(pin: Any, sides: dict[str, int]) -> tuple[str, str, str]:
    """A pin's side, column and values."""
    parts = _PIN.fullmatch(pin) if isinstance(pin, str) else None
    if parts is None:
        raise FoldError(f"{flag('pin')} must be SIDE:COLUMN=VALUE, such as train:source=external, not {quote(pin)}.")
    side = parts["side"].strip()
    if side not in sides:
        raise FoldError(f"The pin {quote(pin)} names no side of this run. The sides are {listing(list(sides), 12)}.")
    return side, parts["column"], parts["values"]


def _rows_with(column: Column, values: str, pin: str) -> Array:
    """The rows that have one of the values. If the whole text is a value, its commas separate nothing."""
    ids = column.as_ids()
    for wanted in ([values], values.split(",")):
        both = column.with_values(joined(column.distinct(ids), pa.chunked_array([texts(wanted)]))).as_ids()
        own, listed = np.split(both.codes, [len(ids.values)])
        is_known = np.isin(listed, own) & (listed >= 0)
        if is_known.all():
            return np.asarray(translated(np.isin(own, listed).astype(np.int8), ids.codes) == 1)
    unknown = wanted[int(is_known.argmin())]
    raise FoldError(f"The pin {quote(pin)} matches nothing: {quote(column.name)} has no value {quote(unknown)}.")
