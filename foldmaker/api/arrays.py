"""Arrays and Series that are given in place of a frame's columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from foldmaker.formats.frames import as_frame, is_frame, library_of
from foldmaker.formats.frames.frame import Frame
from foldmaker.messages import FoldError, flag

_OPTIONS = ("stratify", "group")


def take_arrays(given: dict[str, Any], frame: Any) -> dict[str, Frame]:
    """Put a name in place of each array in `given`, and return the arrays by those names."""
    arrays: dict[str, Frame] = {}
    for option in _OPTIONS:
        value = given.get(option)
        if isinstance(value, str | None):
            continue
        items = list(value) if isinstance(value, list | tuple) else [value]
        if is_frame(frame) and _is_list_of_values(value, frame):
            items = [np.array(value, object)]
        if not is_frame(frame) or not any(_holds_values(item, frame) for item in items):
            continue
        for place, item in enumerate(items):
            if _holds_values(item, frame):
                items[place] = _name_for(option, item, frame, arrays)
        given[option] = items
    return arrays


def _is_list_of_values(value: Any, frame: Any) -> bool:
    """A list is one of column names, unless it has an entry for each row and too many to be that."""
    shape = getattr(frame, "shape", None)
    return isinstance(value, list) and shape is not None and shape[0] == len(value) > shape[1]


def _holds_values(item: Any, frame: Any) -> bool:
    """An array may also be one of column names, such as a slice of `frame.columns`."""
    is_array = library_of(item) & {"pandas", "polars"} or isinstance(item, np.ndarray | pa.Array | pa.ChunkedArray)
    if not is_array or is_frame(item) or len(getattr(item, "shape", [0])) != 1:
        return False
    if hasattr(item, "iloc"):
        return True
    names = frame.collect_schema().names() if hasattr(frame, "collect_schema") else as_frame(frame).names
    return len(item) > len(names) or not all(str(name) in names for name in item)


def _name_for(option: str, values: Any, frame: Any, arrays: dict[str, Frame]) -> str:
    if hasattr(type(frame), "collect"):
        raise FoldError(f"A LazyFrame has no fixed order of rows, so {flag(option)} must name its columns.")
    if len(values) != len(frame):
        raise FoldError(
            f"{flag(option)} must be column names, or a value for each of the frame's {len(frame):,} rows. "
            f"It has {len(values):,}."
        )
    if hasattr(values, "iloc") and hasattr(frame, "iloc") and not values.index.equals(frame.index):
        raise FoldError(
            f"The Series for {flag(option)} has another index than the frame, so its rows may be in another order.\n"
            "Align it with .reindex(frame.index), or pass its .to_numpy()."
        )
    own, table = _as_frame(values), as_frame(frame)
    # A column of the frame itself is known as that, so that it is not also compared as data.
    for position in table.exactly(str(getattr(values, "name", None)))[:1]:
        if table.read([position])[0].equals(own.read([0])[0]):
            return table.names[position]
    name = f"<{option} {len(arrays) + 1}>" if arrays else f"<{option}>"
    arrays[name] = own
    return name


def _as_frame(values: Any) -> Frame:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return as_frame(pa.table({"values": values}))
    if not hasattr(values, "iloc") and "polars" not in library_of(values):
        import pandas as pd

        values = pd.Series(values).infer_objects()
    return as_frame(values.to_frame())
