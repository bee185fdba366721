"""Rows whose side is settled before the others are assigned."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.keys import KeyReader, Keys
from foldmaker.schemes.allocator import ONLY_TRAINS
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column
from foldmaker.util.arrays import Array, bincount, run_positions, stable_order, texts
from foldmaker.util.messages import FoldError, Log, count, flag, listing, quote
from foldmaker.values.coded import translated
from foldmaker.values.column import Column
from foldmaker.values.matching import joined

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
        """Build pins from each row's place: one of k folds, or k for the hold-out, or k + 1 for training only."""
        folds = places.copy()
        folds[places == k] = FREE
        folds[places > k] = ONLY_TRAINS
        held = np.where(places == k, 1, 0)
        held[places == FREE] = FREE
        return cls(k, folds, held)

    def take(self, rows: Array) -> Pins:
        """Return the pins of the rows that are left once the hold-out is set aside."""
        return Pins(self.k, None if self.folds is None else self.folds[rows])


def fold_sides(k: int, has_holdout: bool) -> dict[str, int]:
    """Return the sides that a pin may name, with their places."""
    sides = {str(fold): fold for fold in range(k)}
    if has_holdout:
        sides["holdout"] = k
    sides["train"] = k + 1
    return sides


def pinned_places(
    pins: tuple[Any, ...], sides: dict[str, int], reader: KeyReader, keys: Keys, earlier: Array | None = None
) -> Array:
    """Return each row's place, or FREE. A pinned row takes its group along. `earlier` has places already given."""
    table = reader.table
    places = np.full(keys.rows, FREE, np.int32) if earlier is None else earlier.astype(np.int32)
    parsed = [_parse_pin(pin, sides) for pin in pins]
    # Each column is read and matched once, and each pin then costs only as much as its own rows.
    matchers = {}
    for name in dict.fromkeys(name for _, name, _ in parsed):
        [column] = read_columns(table, [find_column(table, name)])
        matchers[name] = _Matcher(column, [values for _, own_name, values in parsed if own_name == name])
    rows_by_group = None if keys.groups is None else _RowsByCode(keys.groups)

    for pin, (side, name, values) in zip(pins, parsed, strict=True):
        rows = named = matchers[name].rows_with(values, pin)
        if rows_by_group is not None:
            rows = rows_by_group.rows_with(rows_by_group.codes[named])
        conflicts = rows[(places[rows] != FREE) & (places[rows] != sides[side])]
        if len(conflicts):
            row = int(conflicts.min())
            other = next((name for name, place in sides.items() if place == places[row]), "another side")
            raise FoldError(
                f"The pin {quote(pin)} takes {table.where(row)}{'' if row in named else ' along with its group'}, "
                f"which already belongs to {quote(other)}.\nA row can be on one side only: change the pins."
            )
        places[rows] = sides[side]
        along = len(rows) - len(named)
        more = f", and {along:,} more of their groups" if along else ""
        table.log.guesses.append(f"Pinned {count(len(named), 'row')} by {quote(pin)}{more}.")
    return places


def note_top_up(side: str, is_pinned: Array, is_in_side: Array, size_option: str, log: Log) -> None:
    """Say so if a side that has pinned rows also got others. `side` is the subject of the sentence."""
    pinned = np.count_nonzero(is_pinned)
    added = np.count_nonzero(is_in_side) - pinned
    if pinned and added:
        log.notes.append(
            f"{side} has {count(pinned, 'pinned row')}, and was topped up with {added:,} more to reach its size. "
            f"For the pinned rows alone, give it their size in {flag(size_option)}."
        )


def _parse_pin(pin: Any, sides: dict[str, int]) -> tuple[str, str, str]:
    """Split a pin into its side, column and values."""
    parts = _PIN.fullmatch(pin) if isinstance(pin, str) else None
    if parts is None:
        raise FoldError(f"{flag('pin')} must be SIDE:COLUMN=VALUE, such as train:source=external, not {quote(pin)}.")
    side = parts["side"].strip()
    if side not in sides:
        raise FoldError(f"The pin {quote(pin)} names no side of this run. The sides are {listing(list(sides), 12)}.")
    return side, parts["column"], parts["values"]


class _RowsByCode:
    """Finds the rows that have some codes, without a pass over all rows. The code -1 is that of a missing value."""

    def __init__(self, codes: Array) -> None:
        self.codes = codes
        shifted = codes.astype(np.int32) + 1
        self._order = stable_order(shifted)
        self._ends = np.cumsum(bincount(shifted, int(shifted.max()) + 1))

    def rows_with(self, codes: Array) -> Array:
        distinct = np.unique(codes).astype(np.intp)
        starts = self._ends[distinct]
        lengths = self._ends[distinct + 1] - starts
        return np.asarray(self._order[np.repeat(starts, lengths) + run_positions(lengths)])


class _Matcher:
    """Finds the rows of a column that pins name. `pin_values` has the text after the = of each such pin."""

    def __init__(self, column: Column, pin_values: list[str]) -> None:
        self._name = column.name
        wanted = list({text: None for values in pin_values for text in (values, *values.split(","))})
        ids = column.as_ids()
        both = column.with_values(joined(column.distinct(ids), pa.chunked_array([texts(wanted)]))).as_ids()
        own, listed = np.split(both.codes, [len(ids.values)])
        is_known = np.isin(listed, own) & (listed >= 0)
        self._codes = {text: code for text, code, known in zip(wanted, listed, is_known, strict=True) if known}
        self._rows = _RowsByCode(translated(own, ids.codes))

    def rows_with(self, values: str, pin: str) -> Array:
        """Return the rows that have one of the values. If the whole text is a value, its commas separate nothing."""
        wanted = [values] if values in self._codes else values.split(",")
        for text in wanted:
            if text not in self._codes:
                raise FoldError(
                    f"The pin {quote(pin)} matches nothing: {quote(self._name)} has no value {quote(text)}."
                )
        return self._rows.rows_with(np.array([self._codes[text] for text in wanted]))
