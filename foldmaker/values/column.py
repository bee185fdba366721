"""A key column, which gives the same codes whether it comes from text, from typed values or from a frame."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import (
    Array,
    bincount,
    first_rows,
    nullify,
    plain,
    ranks,
    smallest_int,
    take,
    to_arrow,
    to_numpy,
)
from foldmaker.util.hashing import dictionary_encode
from foldmaker.util.messages import FoldError, Log, flag, quote
from foldmaker.values import celltypes
from foldmaker.values.celltypes import MISSING, NUMBER, all_match, cast, is_in, is_text
from foldmaker.values.coded import Coded, translated
from foldmaker.values.pool import named_intervals, pooled, spelled_out
from foldmaker.values.text import canonical
from foldmaker.values.zones import as_string

_FIRST_VALUES = 64  # This many values usually suffice to rule a type out.


@dataclass
class Origin:
    """Where a column comes from: how its text is to be read, and how a message points at one of its rows."""

    name: str
    log: Log = field(default_factory=Log)
    where: Callable[[int], str] = lambda row: f"row {row + 1:,}"
    has_types: bool = True  # False where every cell is text, whatever it holds
    decimal_comma: bool = False  # how to read 1,234 and 1.234 when no other value of the column settles it
    shows_decimal_commas: Callable[[], bool] = lambda: False  # looks for them in the table's other columns
    verbatim: set[str] = field(default_factory=set)  # gets the columns whose meaning a numeric type would change


class Column:
    """A `pool` of values, and each row's `index` into it. Parsing then costs once a value, not once a row."""

    def __init__(self, name: str, stored: pa.ChunkedArray, origin: Origin) -> None:
        self.name = name
        self.origin = origin
        self.log = origin.log
        self.rows = len(stored)
        self.index, self.pool = pooled(stored)
        self.is_text = pa.types.is_string(self.pool.type)
        self.is_nested = pa.types.is_nested(self.pool.type)
        self._closed_side = getattr(stored.type, "closed", "right")  # of intervals
        holds_text = is_text(getattr(stored.type, "value_type", stored.type))
        self.is_stored_as_text = holds_text and origin.has_types
        # The pool forgets that values were decimals or float32, which `distinct` has to know.
        self._stored = None if holds_text or pa.types.is_signed_integer(stored.type) else plain(stored)

    def with_values(self, values: pa.Array | pa.ChunkedArray, name: str | None = None) -> Column:
        """Return a column of other values from the same place."""
        stored = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
        return Column(self.name if name is None else name, stored, self.origin)

    def per_row(self, codes: Array) -> Array:
        """Expand a code for each value of the pool to a code for each row."""
        return codes if self.index is None else translated(codes, self.index)

    def example(self, wrong: Array) -> str:
        """Quote the first row whose pool value is marked in `wrong`, with its location."""
        row = int(np.argmax(self.per_row(wrong.view(np.int8)) == 1))
        value = self.pool.slice(row if self.index is None else int(self.index[row]), 1)
        return f"{quote(as_string(value)[0].as_py())} at {self.origin.where(row)}"

    @cached_property
    def present(self) -> pa.Array:
        """The text pool as numbers or dates see it: trimmed, and with NA and its like as nulls."""
        trimmed = pc.utf8_trim_whitespace(self.pool)
        return nullify(trimmed, is_in(trimmed, MISSING))

    @property
    def holds_numbers(self) -> bool:
        """Whether a text column starts with plain numbers."""
        return all_match(self.present[:_FIRST_VALUES], NUMBER)

    def coded(self, numbers: pa.Array) -> Coded:
        """Return sorted codes, given a number, a boolean or a time for each value of the pool."""
        kind = numbers.type
        if kind == pa.bool_():
            codes, distinct = _sorted_codes(numbers.cast(pa.int8()))
        elif pa.types.is_temporal(kind):
            codes, distinct = _sorted_codes(numbers.cast(pa.int32() if kind.bit_width == 32 else pa.int64()))
        else:
            codes, distinct = _sorted_codes(numbers)
            kind = pa.int64() if pa.types.is_signed_integer(distinct.type) else distinct.type
        return Coded(self.per_row(codes), distinct.cast(kind))

    def as_ids(self) -> Coded:
        """Encode the column as ids: 12 and 12.0 are one id, but 007 and 07 are two."""
        if self.is_nested:
            intervals = named_intervals(self.pool, self._closed_side)
            if intervals is not None:
                named = self.with_values(intervals).as_ids()
                return Coded(self.per_row(named.codes), named.values)
            raise FoldError(
                f"The column {quote(self.name)} holds {quote(self.pool.type)}, not single values.\n"
                f"For lists of tags, use {flag('labels')}."
            )
        if not self.is_text:
            return self.coded(self.pool)
        integers = celltypes.integers(self.pool, pa.int64())
        if integers is not None and integers.null_count < len(integers):
            return self.coded(integers)
        exact = dictionary_encode(self.pool)
        codes = to_numpy(exact.indices, -1)
        values = canonical(exact.dictionary)
        if not values.equals(exact.dictionary):
            merged = values.dictionary_encode()
            codes = translated(to_numpy(merged.indices, -1), codes)
            values = merged.dictionary
        return Coded(self.per_row(codes.astype(smallest_int(len(values)))), values)

    def as_unique_ids(self) -> Coded:
        """Encode the column as ids. Raise if one is blank or repeated."""
        ids = self.as_ids()
        if len(ids.values) == self.rows:
            return ids
        if ids.codes.min() < 0:
            row = int(ids.codes.argmin())
            problem = "is blank"
        else:
            row = int((bincount(ids.codes, len(ids.values))[ids.codes] > 1).argmax())
            problem = f"repeats {quote(ids.name_at(row))}"
        raise FoldError(
            f"{flag('id')} must name each row once, but {quote(self.name)} of {self.origin.name} {problem} at "
            f"{self.origin.where(row)}.\nChoose another column. To keep rows with one value together, use "
            f"{flag('group')}."
        )

    def as_values(self) -> Coded:
        """Encode the column like `as_ids`, but with 1.5 and 1.50 as one value, as they are once the table is typed."""
        if self.is_nested:
            spelled = spelled_out(self.pool).dictionary_encode()
            return Coded(self.per_row(to_numpy(spelled.indices)), spelled.dictionary)
        if self.is_text:
            typed = celltypes.typed(self.pool, self.origin.decimal_comma)
            if not pa.types.is_string(typed.type):
                return self.coded(typed)
        return self.as_ids()

    def distinct(self, ids: Coded) -> pa.ChunkedArray:
        """Return the values of `as_ids` in their stored type, which says how to read another table's text."""
        if self._stored is None:
            return pa.chunked_array([ids.values])
        return take(self._stored, first_rows(ids.codes, len(ids.values)))

    def in_full(self) -> pa.ChunkedArray:
        """Return a value for each row."""
        if self.index is None:
            return pa.chunked_array([self.pool])
        return pa.chunked_array([self.pool.take(to_arrow(self.index, self.index >= 0))])

    def sorted_as_stored(self, coded: Coded) -> Coded:
        """Renumber the codes in the order that scikit-learn would sort this column in, once pandas had read it.

        The text "10" comes before "2", but a CSV file's 10 is a number.
        """
        if self.is_stored_as_text:
            return coded.in_order_of(coded.values.cast(pa.string()))
        numbers = cast(coded.values, pa.float64()) if pa.types.is_string(coded.values.type) else None
        return coded.in_order() if numbers is None else coded.in_order_of(numbers)


def _sorted_codes(numbers: pa.Array) -> tuple[Array, pa.Array]:
    """Return each number's rank, with -1 for null and NaN, and the sorted distinct numbers."""
    values = to_numpy(numbers)
    missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    if numbers.null_count:
        missing |= to_numpy(numbers.is_null())
    if not missing.any():
        codes, distinct = ranks(_as_integers_if_whole(values))
        return codes, to_arrow(distinct)
    found, distinct = ranks(_as_integers_if_whole(values[~missing]))
    codes = np.full(len(values), -1, found.dtype)
    codes[~missing] = found
    return codes, to_arrow(distinct)


def _as_integers_if_whole(values: Array) -> Array:
    """Convert whole floats to integers. A blank turns integers into floats, which should not change the ids."""
    first = values[:_FIRST_VALUES]
    if values.dtype.kind != "f" or not len(values) or (first != np.trunc(first)).any():
        return values
    integers = np.clip(values, -(2**53), 2**53).astype(np.int64)
    return integers if (integers == values).all() else values
