"""Reads tags from typed cells: lists, lists of objects, and dicts, which Arrow holds as structs or as maps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldmaker.util.arrays import Array, bincount, lookup, nullify, texts, to_arrow, to_numpy
from foldmaker.util.messages import FoldError, flag, quote
from foldmaker.values.celltypes import NUMBER, is_in, is_text, matches
from foldmaker.values.coded import Coded
from foldmaker.values.column import Column
from foldmaker.values.items import flattened
from foldmaker.values.tags.tagged import Tagged, by_position_if_one_hot, example, of_items

NAME = "name"  # the key that holds an object's label


def nested_tags(column: Column, cells: pa.Array) -> Tagged:
    """Return the tags in `cells`, which has a value for each value of the column's pool."""
    kind = cells.type
    if pa.types.is_struct(kind):
        return _of_structs(column, cells)
    if pa.types.is_map(kind):
        cells = cells.view(pa.list_(kind.field(0)))
    elif "list" not in str(kind).partition("<")[0]:
        raise _no_tags(column, kind)
    items, owners = flattened(cells)
    if not pa.types.is_nested(items.type):
        return by_position_if_one_hot(column, of_items(column, owners, items))
    if not pa.types.is_struct(items.type):
        raise _no_tags(column, kind)
    fields = _fields(items)
    if pa.types.is_map(kind) or list(fields) == ["key", "value"]:  # Polars holds a map as such a list.
        return _of_entries(column, owners, *fields.values())
    is_object = to_numpy(items.is_valid())
    names = fields.get(NAME, pa.nulls(len(items)))
    return of_objects(column, owners[is_object], names.filter(to_arrow(is_object)))


def of_objects(column: Column, owners: Array, names: pa.Array) -> Tagged:
    if names.null_count or pa.types.is_nested(names.type):
        nameless = owners[to_numpy(names.is_null())] if names.null_count else owners
        raise FoldError(
            f"The column {quote(column.name)} has an object without a {quote(NAME)} at {example(column, nameless)}.\n"
            f"Give each object its label as {quote(NAME)}, or make the cells lists of labels."
        )
    column.log.guesses.append(f"Took the {quote(NAME)} of each object in {quote(column.name)} as its label.")
    return of_items(column, owners, names)


def _no_tags(column: Column, kind: pa.DataType) -> FoldError:
    return FoldError(
        f"{flag('labels')} needs text, lists, dicts or 0/1 values, but {quote(column.name)} holds {quote(kind)}."
    )


def _fields(structs: pa.Array) -> dict[str, pa.Array]:
    return {field.name: values for field, values in zip(structs.type, structs.flatten(), strict=True)}


def _of_structs(column: Column, structs: pa.Array) -> Tagged:
    """Return the tags in structs. They cannot tell a null from a missing key, so no other format does either."""
    fields = _fields(structs)
    if not fields:
        return of_items(column, np.zeros(0, np.int32), texts([]))
    holders = {key: np.flatnonzero(to_numpy(values.is_valid())).astype(np.int32) for key, values in fields.items()}
    amounts = {key: _amounts(values.drop_null()) for key, values in fields.items()}
    owners = np.concatenate(list(holders.values()))
    if NAME in fields and _are_objects(column, owners, amounts[NAME]):
        return of_objects(column, holders[NAME], fields[NAME].drop_null())
    places = np.repeat(np.arange(len(fields), dtype=np.int32), [len(cells) for cells in holders.values()])
    keys = pa.DictionaryArray.from_arrays(to_arrow(places), texts(fields))
    return _keys_that_are_on(column, of_items(column, owners, keys), np.concatenate(list(amounts.values())))


def _of_entries(column: Column, owners: Array, keys: pa.Array, values: pa.Array) -> Tagged:
    has_value = values.is_valid()
    owners = owners[to_numpy(has_value)]
    values = values.filter(has_value)
    keyed = of_items(column, owners, keys.filter(has_value))
    amounts = _amounts(values)
    is_name = lookup(np.array([*(key == NAME for key in keyed.tags.names()), False]), keyed.tags.codes)
    if _are_objects(column, owners, amounts[is_name]):
        return of_objects(column, owners[is_name], values.filter(to_arrow(is_name)))
    return _keys_that_are_on(column, keyed, amounts)


def _are_objects(column: Column, owners: Array, amounts_of_names: Array) -> bool:
    """Return whether each dict describes one label, as {"id": 7, "name": "oak"} does."""
    filled_cells = np.count_nonzero(bincount(owners, len(column.pool)))
    return bool(len(amounts_of_names) == filled_cells and np.isnan(amounts_of_names).any())


def _amounts(values: pa.Array) -> Array:
    """Return the values as numbers, with 1 for true and yes, 0 for false and no, and NaN for anything else."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _amounts(values.dictionary_decode())
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.nan_to_num(to_numpy(values.cast(pa.float64(), safe=False)))
    if not is_text(kind) and not pa.types.is_decimal(kind):
        return np.full(len(values), np.nan)
    words = pc.ascii_lower(values.cast(pa.string()))
    amounts = np.array(to_numpy(nullify(words, ~matches(words, NUMBER)).cast(pa.float64()), np.nan))
    amounts[is_in(words, ("true", "yes"))] = 1
    amounts[is_in(words, ("false", "no"))] = 0
    return amounts


def _keys_that_are_on(column: Column, keyed: Tagged, amounts: Array) -> Tagged:
    """Take all keys as tags. If all cells have the same keys or the values are boolean, take those that are on."""
    name = quote(column.name)
    keys_per_cell = bincount(keyed.owners, len(column.pool))
    has_same_keys = (keys_per_cell[keys_per_cell > 0] >= len(keyed.tags.values)).all()
    are_boolean = ((amounts == 0) | (amounts == 1)).all()
    if not has_same_keys and not are_boolean:
        column.log.guesses.append(f"Took the keys in {name} as its labels, whatever their values.")
        return keyed
    is_on = amounts > 0
    if np.isnan(amounts).any() or (is_on.all() and not are_boolean and len(keyed.tags.values) > 1):
        raise FoldError(
            f"Every cell of {name} has the same keys, such as {quote(keyed.tags.name_at(0))}, and their values do "
            "not say which are on.\nMake the values 0 and 1, or false and true."
        )
    column.log.guesses.append(f"Took the keys in {name} as its labels, each on where its value is true or above 0.")
    return Tagged(keyed.owners, Coded(np.where(is_on, keyed.tags.codes, -1), keyed.tags.values))
