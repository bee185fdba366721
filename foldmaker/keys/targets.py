"""A target column, read as classes or as numbers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, bincount, lookup, recode, smallest_int, take, to_numpy
from foldmaker.util.messages import FoldError, Log, count, flag, quote
from foldmaker.values.case import case_variants
from foldmaker.values.celltypes import NUMBER, matches
from foldmaker.values.coded import Coded
from foldmaker.values.column import Column
from foldmaker.values.numbers import as_numbers

BINS = 10
MISSING_NAME = "(missing)"
MOST_CLASSES = 20  # Up to this many distinct numbers are always classes.
ROWS_PER_CLASS = 10  # More whole numbers than that are still classes if they average this many rows.
FIXED_POINT = 2**24  # The range of the numbers has this many steps, which leaves room to sum 2**31 rows.
# A measurement beyond an instrument's limit is written as <0.5 or >=100.
_LIMIT = r"[<>\x{2264}\x{2265}]=?\s*"
_OBJECT = r"""^\{\s*["'].*\}$"""
_FIRST_CLASSES = 20
_DIGITS = r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?"
_CENSORED = f"^{_LIMIT}{_DIGITS}$"
_MEASURED = f"^(?:{_LIMIT})?{_DIGITS}$"


def reads_as_number(distinct: Array, rows: int | None) -> bool:
    """Return whether a target is numbers and not classes, given its distinct values and the rows that have one.

    Folds can balance many whole numbers as classes, if each has rows enough. With no `rows`, as for a model that
    has to predict them, many numbers are always numbers.
    """
    if len(distinct) <= MOST_CLASSES:
        return False
    return rows is None or rows < ROWS_PER_CLASS * len(distinct) or bool((distinct != np.trunc(distinct)).any())


@dataclass(frozen=True)
class Target:
    """A column to balance. Codes count through the sorted `values`, and missing rows have the code after the last."""

    name: str
    codes: Array
    values: pa.Array
    stated: str | None  # "class" or "number", if that is not to be guessed
    weights: Array | None = None  # how many rows each entry of `codes` stands for, if not one

    @cached_property
    def totals(self) -> Array:
        """Rows with each code, the missing last."""
        if self.weights is not None:
            return np.bincount(self.codes, self.weights, len(self.values) + 1).astype(np.int64)
        return bincount(self.codes, len(self.values) + 1)

    @cached_property
    def is_number(self) -> bool:
        if self.stated or not self.is_numeric:
            return self.stated == "number"
        return reads_as_number(self.numbers, rows=int(self.totals[:-1].sum()))

    @property
    def is_numeric(self) -> bool:
        return bool(pa.types.is_integer(self.values.type) or pa.types.is_floating(self.values.type))

    @property
    def known(self) -> Array:
        """A mask of the rows that have a value."""
        return np.asarray(self.codes < len(self.values))

    def read_as(self, is_number: bool) -> Target:
        if is_number == self.is_number:
            return self
        return replace(self, stated="number" if is_number else "class")

    @cached_property
    def numbers(self) -> Array:
        """The values as doubles. An infinity counts as the nearest finite value."""
        numbers = to_numpy(self.values).astype(np.float64)
        finite = numbers[np.isfinite(numbers)]
        if not len(finite):
            return np.asarray(np.sign(numbers))
        return np.asarray(np.clip(numbers, finite[0], finite[-1]))

    @cached_property
    def centred(self) -> Array:
        """For each code, its distance from the mean in fixed point, so that sums are exact. Missing is 0."""
        halves = self.numbers / 2  # The distance between two halves cannot overflow.
        totals = self.totals[:-1]
        if len(halves) < 2 or halves[0] == halves[-1]:
            return np.zeros(len(halves) + 1, np.int64)
        scaled = np.rint((halves - halves[0]) / (halves[-1] - halves[0]) * FIXED_POINT).astype(np.int64)
        mean = (scaled * totals).sum() // totals.sum()
        return np.append(scaled - mean, 0)

    @cached_property
    def bins(self) -> Array:
        """For each code, its decile. Ties stay whole, and a value that fills a decile has its own, as missing has."""
        totals = self.totals[:-1]
        rows = int(totals.sum())
        rows_below = np.cumsum(totals) - totals
        decile = np.maximum((BINS * rows_below - 1) // max(rows - 1, 1), 0)
        fills_one = (totals * BINS >= rows) & (totals > 1)
        starts_bin = np.ones(len(totals) + 1, bool)
        starts_bin[1:-1] = (decile[1:] != decile[:-1]) | fills_one[1:] | fills_one[:-1]
        return (np.cumsum(starts_bin) - 1).astype(np.int8)

    def strata(self) -> tuple[Array, int]:
        """Return each row's stratum, which is its class or its decile, and the number of strata."""
        if self.is_number:
            return lookup(self.bins, self.codes), int(self.bins[-1]) + 1
        return self.codes, len(self.values) + bool(self.totals[-1])

    def stratum_names(self, strata: Array) -> list[str]:
        if self.is_number:
            return [self._bin_name(stratum) for stratum in strata]
        is_real = strata < len(self.values)
        names = iter(Coded(self.codes, self.values).names(strata[is_real]))
        return [next(names) if real else MISSING_NAME for real in is_real]

    def _bin_name(self, stratum: int) -> str:
        inside = self.numbers[self.bins[:-1] == stratum]
        if not len(inside):
            return MISSING_NAME
        low, high = f"{inside[0]:.6g}", f"{inside[-1]:.6g}"
        return low if low == high else f"{low} to {high}"

    def take(self, rows: Array) -> Target:
        """Return the target of these rows, without the values that none of them has."""
        missing = len(self.values)
        codes = self.codes[rows]
        used = np.flatnonzero(bincount(codes, missing + 1)[:-1])
        return replace(self, codes=recode(codes, np.append(used, missing), missing + 1), values=take(self.values, used))

    def reading(self) -> str:
        """Return the guess between classes and numbers, as a sentence."""
        name = quote(self.name)
        if self.is_number:
            return f"Read {name} as numbers; {flag('as_class')} overrides that."
        if self.is_numeric:
            return f"Read {name} as {count(len(self.values), 'class')}; {flag('as_number')} overrides that."
        return f"Read {name} as {count(len(self.values), 'class')}."

    def describe(self, log: Log) -> None:
        """Log how the column was read, and note classes that look like a mistake."""
        if not self.stated:
            log.guesses.append(self.reading())
        if pa.types.is_string(self.values.type) and matches(self.values[:_FIRST_CLASSES], _OBJECT).all():
            log.notes.append(
                f"{quote(self.name)} holds objects, and each distinct one is a class. If their keys are labels, use "
                f"{flag('labels', self.name)}."
            )
        if variants := case_variants(self.values):
            log.notes.append(
                f"{quote(self.name)} has classes that differ only in case, such as {variants.example}. Each is a class "
                "of its own."
            )
        if missing := int(self.totals[-1]):
            log.notes.append(f"{quote(self.name)} is missing in {count(missing, 'row')}: a class of its own.")


def read_target(column: Column, stated: str | None) -> Target:
    numbers = _numbers(column, stated)
    coded = column.as_ids().in_order() if numbers is None else column.coded(numbers)
    if not len(coded.values):
        raise FoldError(f"The column {quote(column.name)} is empty in every row, so it cannot be a target.")
    if numbers is None and (stated == "number" or (not stated and _is_mostly_numbers(column, coded))):
        raise _not_numbers_error(column, stated)
    return Target(column.name, _with_missing_last(coded), coded.values, stated)


def _numbers(column: Column, stated: str | None) -> pa.Array | None:
    if stated == "number" and column.pool.type == pa.bool_():
        return column.pool.cast(pa.int8())
    try:
        return as_numbers(column, may_guess=stated != "class")
    except FoldError:
        if stated == "class":  # What number 1,234 is does not matter to a class.
            return None
        raise


def _with_missing_last(coded: Coded) -> Array:
    codes = coded.codes.astype(smallest_int(len(coded.values) + 1), copy=False)
    if codes.min() >= 0:
        return codes
    return np.where(codes < 0, codes.dtype.type(len(coded.values)), codes)


def sorted_as_stored(target: Target, column: Column) -> Target:
    """Sort classes that are stored as text by their text, even if they read as numbers, as scikit-learn does."""
    if target.is_number or not column.is_stored_as_text:
        return target
    coded = column.sorted_as_stored(Coded(target.codes, target.values))
    return replace(target, codes=_with_missing_last(coded), values=coded.values.cast(pa.string()))


def _is_mostly_numbers(column: Column, coded: Coded) -> bool:
    """Return whether the text is numbers with a few words among them. As classes, nothing would be balanced."""
    distinct = len(coded.values)
    if not column.is_text or distinct <= MOST_CLASSES or column.rows >= ROWS_PER_CLASS * distinct:
        return False
    is_censored = matches(coded.values, _CENSORED).any()
    return bool(matches(coded.values[:1000], _MEASURED if is_censored else NUMBER).mean() > 0.8)


def _not_numbers_error(column: Column, stated: str | None) -> FoldError:
    found = f"values of type {column.pool.type}"
    if column.is_text:
        words = ~matches(column.present, NUMBER) & to_numpy(column.present.is_valid())
        censored = matches(column.present, _CENSORED)
        if censored.any():
            words = censored
        found = column.example(words) if words.any() else "no number that a double can hold"
    verb = "must hold" if stated else "mostly holds"
    return FoldError(
        f"The column {quote(column.name)} {verb} numbers, but has {found}.\n"
        f"Mend or blank such cells, or read it as classes with {flag('as_class')}."
    )
