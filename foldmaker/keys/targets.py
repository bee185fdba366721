"""A -y column, read as classes or as numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldmaker.arrays import Array, lookup, narrow, recode, take, tally, to_numpy
from foldmaker.formats.celltypes import NUMBER, matches
from foldmaker.keys.column import Coded, Column
from foldmaker.keys.numbers import as_numbers
from foldmaker.messages import FoldError, Log, count, quote

BINS = 10
MOST_CLASSES = 20  # Up to this many distinct numbers are always read as classes.
MISSING_NAME = "(missing)"


@dataclass(frozen=True)
class Target:
    """Codes count through the sorted `values`. Missing rows have the code after the last."""

    name: str
    codes: Array
    values: pa.Array
    stated: str | None  # "class" or "number", if the user said which
    weights: Array | None = None  # how many rows each entry of `codes` stands for, if not one

    @cached_property
    def totals(self) -> Array:
        """Rows with each code, the missing last."""
        if self.weights is not None:
            return np.bincount(self.codes, self.weights, len(self.values) + 1).astype(np.int64)
        return tally(self.codes, len(self.values) + 1)

    @cached_property
    def is_number(self) -> bool:
        if self.stated or len(self.values) <= MOST_CLASSES or not self.is_numeric:
            return self.stated == "number"
        numbers = self.numbers
        return 10 * len(numbers) > int(self.totals[:-1].sum()) or bool((numbers != np.trunc(numbers)).any())

    @property
    def is_numeric(self) -> bool:
        return bool(pa.types.is_integer(self.values.type) or pa.types.is_floating(self.values.type))

    @cached_property
    def numbers(self) -> Array:
        """The values as doubles. An infinity counts as the nearest finite value."""
        numbers = to_numpy(self.values).astype(np.float64)
        finite = numbers[np.isfinite(numbers)]
        return np.clip(numbers, *finite[[0, -1]]) if len(finite) else np.sign(numbers)

    @cached_property
    def centred(self) -> Array:
        """For each code, its distance from the mean in fixed point, so that sums are exact. Missing is 0."""
        halves, totals = self.numbers / 2, self.totals[:-1]
        if len(halves) < 2 or halves[0] == halves[-1]:
            return np.zeros(len(halves) + 1, np.int64)
        scaled = np.rint((halves - halves[0]) / (halves[-1] - halves[0]) * 2**24).astype(np.int64)
        return np.append(scaled - (scaled * totals).sum() // totals.sum(), 0)

    @cached_property
    def bins(self) -> Array:
        """For each code, its decile. Ties stay whole, and a value that fills a decile has its own, as missing has."""
        totals = self.totals[:-1]
        below, rows = np.cumsum(totals) - totals, int(totals.sum())
        decile = np.maximum((BINS * below - 1) // max(rows - 1, 1), 0)
        heavy = (totals * BINS >= rows) & (totals > 1)
        new = np.ones(len(totals) + 1, bool)
        new[1:-1] = (decile[1:] != decile[:-1]) | heavy[1:] | heavy[:-1]
        return (np.cumsum(new) - 1).astype(np.int8)

    def strata(self) -> tuple[Array, int]:
        """What is counted for each row, its class or its decile, and how many of those there are."""
        if self.is_number:
            return lookup(self.bins, self.codes), int(self.bins[-1]) + 1
        return self.codes, len(self.values) + bool(self.totals[-1])

    def stratum_names(self, strata: Array) -> list[str]:
        if self.is_number:
            spans = [self.numbers[self.bins[:-1] == stratum] for stratum in strata]
            return [
                " to ".join(dict.fromkeys(f"{x:.6g}" for x in s[[0, -1]])) if len(s) else MISSING_NAME for s in spans
            ]
        real = strata < len(self.values)
        names = iter(Coded(self.codes, self.values).names(strata[real]))
        return [next(names) if is_real else MISSING_NAME for is_real in real]

    def take(self, rows: Array) -> Target:
        codes = self.codes[rows]
        used = np.flatnonzero(tally(codes, len(self.values) + 1)[:-1])
        codes = recode(codes, np.append(used, len(self.values)), len(self.values) + 1)
        return replace(self, codes=codes, values=take(self.values, used))

    def reading(self) -> str:
        kind, other = ("numbers", "class") if self.is_number else (count(len(self.values), "class"), "number")
        return f"Read {quote(self.name)} as {kind}" + f"; --as-{other} overrides that" * self.is_numeric + "."

    def describe(self, log: Log) -> None:
        if not self.stated:
            log.guesses.append(self.reading())
        if self.totals[-1]:
            log.notes.append(
                f"{quote(self.name)} is missing in {count(int(self.totals[-1]), 'row')}: a class of its own."
            )


def read_target(column: Column, stated: str | None) -> Target:
    try:
        numbers = as_numbers(column)
    except FoldError:
        if stated != "class":
            raise
        numbers = None
    if numbers is None and stated == "number" and column.pool.type == pa.bool_():
        numbers = column.pool.cast(pa.int8())
    coded = column.as_ids().in_order() if numbers is None else column.coded(numbers)
    if not len(coded.values):
        raise FoldError(f"The column {quote(column.name)} is empty in every row, so it cannot be a target.")
    if numbers is None and stated != "class":
        _explain_text(column, coded, stated)
    codes = coded.codes.astype(narrow(len(coded.values) + 1), copy=False)
    if codes.min() < 0:
        codes = np.where(codes < 0, codes.dtype.type(len(coded.values)), codes)
    return Target(column.name, codes, coded.values, stated)


def sorted_as_stored(target: Target, column: Column) -> Target:
    """Classes that are stored as text, sorted as text even if they read as numbers, as scikit-learn sorts them."""
    if target.is_number or not column.is_stored_as_text:
        return target
    coded = column.sorted_as_stored(Coded(target.codes, target.values))
    codes = np.where(coded.codes < 0, len(coded.values), coded.codes).astype(target.codes.dtype)
    return replace(target, codes=codes, values=coded.values.cast(pa.string()))


def _explain_text(column: Column, coded: Coded, stated: str | None) -> None:
    """Numbers with a stray word among them would become one class a row, and nothing would be balanced."""
    mostly_numbers = column.is_text and len(coded.values) > 20 and matches(coded.values[:1000], NUMBER).mean() > 0.8
    if not stated and not (mostly_numbers and 10 * len(coded.values) > column.rows):
        return
    found = f"values of type {column.pool.type}"
    if column.is_text:
        words = ~matches(column.present, NUMBER) & to_numpy(column.present.is_valid())
        found = column.example(words) if words.any() else "no number that a double can hold"
    raise FoldError(
        f"The column {quote(column.name)} {'must hold' if stated else 'mostly holds'} numbers, but has {found}.\n"
        f"Mend or blank such cells, or read it as classes with --as-class."
    )
