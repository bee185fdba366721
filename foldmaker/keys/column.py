"""Turns a stored column into integer codes, the same ones from CSV, Parquet or a frame."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.arrays import (
    Array,
    first_rows,
    lookup,
    narrow,
    nullify,
    plain,
    ranks,
    take,
    texts,
    to_arrow,
    to_numpy,
    to_offsets,
    whole,
)
from foldmaker.formats import celltypes
from foldmaker.formats.celltypes import MISSING, NUMBER, all_match, cast, is_in, is_text
from foldmaker.formats.table import Table
from foldmaker.messages import FoldError, Log, quote

_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].*)?$"


@dataclass(frozen=True)
class Coded:
    """For each row, its place among the distinct `values`, or -1 if it is missing."""

    codes: Array
    values: pa.Array

    def names(self, codes: Sequence[int] | Array | None = None) -> list[str]:
        values = self.values if codes is None else take(self.values, np.asarray(codes, np.int64))
        return list(values.cast(pa.string()).to_pylist())

    def in_order(self) -> Coded:
        """The same, with text values sorted. Other values always are."""
        return self.in_order_of(self.values) if pa.types.is_string(self.values.type) else self

    def in_order_of(self, keys: pa.Array) -> Coded:
        """The same, with the values sorted by a key for each."""
        order = pc.array_sort_indices(keys)
        places = np.full(len(order) + 1, -1, self.codes.dtype)
        places[to_numpy(order)] = np.arange(len(order))
        return Coded(lookup(places, self.codes), self.values.take(order))


class Column:
    """A key column as a `pool` of values and each row's `index` into it.

    Trimming, normalising and parsing then cost once per value, not once per row.
    """

    def __init__(self, table: Table, name: str, stored: pa.ChunkedArray, log: Log | None = None) -> None:
        self.table, self.name, self.rows = table, name, len(stored)
        self.log = log or table.log
        self.is_stored_as_text = table.has_types and is_text(getattr(stored.type, "value_type", stored.type))
        stored = plain(stored)
        keeps_type = pa.types.is_signed_integer(stored.type) or is_text(getattr(stored.type, "value_type", stored.type))
        self._stored = None if keeps_type else stored
        if isinstance(stored.type, pa.BaseExtensionType):
            stored = pa.chunked_array([chunk.storage for chunk in stored.chunks], stored.type.storage_type)
        if is_text(stored.type):
            stored = (stored.cast(pa.large_binary()) if "view" in str(stored.type) else stored).dictionary_encode()
            stored = pa.chunked_array([stored.combine_chunks()]) if stored.num_chunks > 1 else stored
        self.index: Array | None
        self.index, pool = _pooled(stored) if pa.types.is_dictionary(stored.type) else (None, whole(stored))
        if is_text(pool.type):
            pool = self._decoded(pool.cast(pa.binary()))
        elif pa.types.is_null(pool.type) or pa.types.is_decimal(pool.type):
            pool = pool.cast(pa.string())
        elif pa.types.is_interval(pool.type):
            pool = nullify(texts(map(str, pool.to_pylist())), to_numpy(pool.is_null()))
        elif pa.types.is_floating(pool.type) and pool.type != pa.float64():
            pool = pool.cast(pa.float32()).cast(pa.string()).cast(pa.float64())  # the value that its CSV would give
        self.pool = pool
        self.is_text, self.is_nested = pa.types.is_string(pool.type), pa.types.is_nested(pool.type)

    def _decoded(self, pool: pa.Array) -> pa.Array:
        """Bytes that are not UTF-8 need no decoding to be told apart, so they are shown as escapes."""
        if (text := cast(pool, pa.string())) is not None:
            return text
        values = (value or b"" for value in pool.to_pylist())
        return texts(value.decode(errors="backslashreplace") for value in values)

    def per_row(self, codes: Array) -> Array:
        """Codes for the pool as codes for the rows."""
        return codes if self.index is None else lookup(np.append(codes, codes.dtype.type(-1)), self.index)

    def example(self, wrong: Array) -> str:
        """The first row whose pool value is marked, and where it stands."""
        row = int(np.argmax(self.per_row(wrong.view(np.int8)) == 1))
        value = self.pool[row if self.index is None else int(self.index[row])]
        return f"{quote(value.cast(pa.string()).as_py())} at {self.table.where(row)}"

    @cached_property
    def trimmed(self) -> pa.Array:
        return pc.utf8_trim_whitespace(self.pool)

    @cached_property
    def present(self) -> pa.Array:
        """The text pool as numbers or dates see it, with NA and its like as nulls."""
        return nullify(self.trimmed, is_in(self.trimmed, MISSING))

    @property
    def holds_numbers(self) -> bool:
        """Whether a text column starts with plain numbers."""
        return all_match(self.present[:32], NUMBER)

    def coded(self, numbers: pa.Array) -> Coded:
        """Codes from a number, boolean or time for each value of the pool."""
        kind = numbers.type
        integer = pa.int8() if kind == pa.bool_() else pa.int32() if kind.bit_width == 32 else pa.int64()
        stored = numbers.cast(integer) if kind == pa.bool_() or pa.types.is_temporal(kind) else numbers
        values = to_numpy(stored)
        missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
        if numbers.null_count:
            missing |= to_numpy(numbers.is_null())
        if missing.any():
            found, distinct = _ranks(values[~missing])
            codes = np.full(len(values), -1, found.dtype)
            codes[~missing] = found
        else:
            codes, distinct = _ranks(values)
        typed = to_arrow(distinct.astype(np.int64) if stored is numbers and distinct.dtype.kind == "i" else distinct)
        return Coded(self.per_row(codes), typed if stored is numbers else typed.cast(kind))

    def as_ids(self) -> Coded:
        """12 and 12.0 are one id; 007 and 07 are two."""
        if self.is_nested:
            raise FoldError(
                f"The column {quote(self.name)} holds {quote(self.pool.type)}, not single values.\n"
                "For lists of tags, use --labels."
            )
        if not self.is_text:
            return self.coded(self.pool)
        integers = celltypes.integers(self.pool, pa.int64())
        if integers is not None and integers.null_count < len(integers):
            return self.coded(integers)
        exact = self.pool.dictionary_encode()
        values = _canonical(exact.dictionary)
        codes = to_numpy(exact.indices, -1)
        if not values.equals(exact.dictionary):
            merged = values.dictionary_encode()
            codes, values = (lookup(np.append(to_numpy(merged.indices, -1), np.int32(-1)), codes), merged.dictionary)
        return Coded(self.per_row(codes.astype(narrow(len(values)))), values)

    def distinct(self, ids: Coded) -> pa.ChunkedArray:
        """The values of `as_ids` in the type that they are stored in, which says how to read another table's text."""
        if self._stored is None:
            return pa.chunked_array([ids.values])
        return take(self._stored, first_rows(ids.codes, len(ids.values)))

    def in_full(self) -> pa.ChunkedArray:
        """A value for each row."""
        if self.index is None:
            return pa.chunked_array([self.pool])
        return pa.chunked_array([self.pool.take(to_arrow(self.index, self.index >= 0))])

    def sorted_as_stored(self, coded: Coded) -> Coded:
        """Codes in the order that scikit-learn would sort this column in, once pandas had read it.

        The text "10" comes before "2", but a CSV file's 10 is a number.
        """
        if self.is_stored_as_text:
            return coded.in_order_of(coded.values.cast(pa.string()))
        if pa.types.is_string(coded.values.type) and (numbers := cast(coded.values, pa.float64())) is not None:
            return coded.in_order_of(numbers)
        return coded.in_order()

    def as_values(self) -> Coded:
        """Like `as_ids`, but 1.5 and 1.50 are one, as they are once the table is typed."""
        if self.is_nested:
            spelled = texts(map(repr, self.pool.to_pylist())).dictionary_encode()
            return Coded(self.per_row(to_numpy(spelled.indices)), spelled.dictionary)
        if self.is_text:
            typed = celltypes.typed(self.pool, self.table.decimal_comma)
            return self.as_ids() if pa.types.is_string(typed.type) else self.coded(typed)
        return self.as_ids()


def _ranks(values: Array) -> tuple[Array, Array]:
    """Floats that are all whole become integers, which also need no sort."""
    if values.dtype.kind == "f" and len(values) and (values[:64] == np.trunc(values[:64])).all():
        integers = np.clip(values, -(2**53), 2**53).astype(np.int64)
        if (integers == values).all():
            return ranks(integers)
    return ranks(values)


def _pooled(stored: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """The chunks' dictionaries end to end, without the values that no row uses."""
    index = np.empty(len(stored), narrow(sum(len(chunk.dictionary) for chunk in stored.chunks)))
    pools, row, size = [], 0, 0
    for chunk in stored.chunks:
        pool = chunk.dictionary
        pool = pool.cast(pa.large_binary()) if "view" in str(pool.type) else pool
        codes = to_numpy(chunk.indices.cast(pa.int32()), -1).astype(np.intp)
        used = np.zeros(len(pool) + 1, bool)
        used[codes] = True
        places = np.cumsum(used, dtype=np.int64) + (size - 1)
        places[-1] = -1
        index[row : row + len(codes)] = places[codes]
        pools.append(pool if used[:-1].all() else take(pool, np.flatnonzero(used[:-1])))
        row, size = row + len(codes), size + len(pools[-1])
    return index, pa.concat_arrays(pools) if pools else texts([])


def normalized(values: pa.Array) -> pa.Array:
    """Text without outer spaces, in Unicode NFC, with nulls for blanks."""
    values = pc.utf8_trim_whitespace(values)
    if to_offsets(values)[0].max(initial=0) >= 0x80:
        foreign = ~to_numpy(pc.string_is_ascii(values), True)
        composed = (unicodedata.normalize("NFC", value) for value in values.filter(to_arrow(foreign)).to_pylist())
        values = pc.replace_with_mask(values, to_arrow(foreign), texts(composed))
    return nullify(values, np.diff(to_offsets(values)[1]) == 0)


def _canonical(values: pa.Array) -> pa.Array:
    values = normalized(values)
    if (markers := is_in(values, MISSING)).any():
        rest = nullify(values, markers).drop_null()
        kinds = (NUMBER, _DATE, "^(?i:true|false)$")
        if len(rest) and any(all_match(rest, kind) for kind in kinds):
            values = nullify(values, markers)
    if to_numpy(pc.ends_with(values, "0"), False).any() and (to_offsets(values)[0] == ord(".")).any():
        values = pc.replace_substring_regex(values, r"^(-?\d+)\.0+$", r"\1")
    if len(values) <= 20 and all_match(values, "^(?i:true|false)$"):
        values = pc.ascii_capitalize(values)
    return values


def read_columns(
    table: Table, positions: Sequence[int], rows: Array | None = None, log: Log | None = None
) -> list[Column]:
    stored = table.read(positions, rows)
    return [Column(table, table.names[position], stored.pop(0), log) for position in positions]
