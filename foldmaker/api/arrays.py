"""Accepts arrays and Series that are given in place of a frame's columns."""

from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from foldmaker.formats.frames import as_frame, is_frame, is_lazy, library_of, series_as_frame
from foldmaker.formats.frames.frame import Frame
from foldmaker.keys.bare import stored_values
from foldmaker.util.messages import FoldError, flag


def take_arrays(given: dict[str, Any], frame: Any) -> dict[str, Frame]:
    """Put a name in place of each array in `given`, and return the arrays by those names."""
    arrays: dict[str, Frame] = {}
    if not is_frame(frame):
        return arrays
    for option in ("stratify", "group"):
        value = given.get(option)
        if isinstance(value, str | None):
            continue
        if _is_list_of_values(value, frame):
            value = np.array(value, object)
        items = list(value) if isinstance(value, list | tuple) else [value]
        if not any(_holds_values(item, frame) for item in items):
            continue
        for place, item in enumerate(items):
            if _holds_values(item, frame):
                items[place] = _name_for(option, item, frame, arrays)
        given[option] = items
    return arrays


def _is_list_of_values(value: Any, frame: Any) -> bool:
    """Return whether a list holds values: it has an entry for each row, and too many to be column names."""
    shape = getattr(frame, "shape", None)
    return isinstance(value, list) and shape is not None and shape[0] == len(value) > shape[1]


def _holds_values(item: Any, frame: Any) -> bool:
    """Return whether an item is an array of values, and not one of column names such as `frame.columns[:2]`."""
    if "datasets" in library_of(item):
        return not is_frame(item)
    is_array = library_of(item) & {"pandas", "polars"} or isinstance(item, np.ndarray | pa.Array | pa.ChunkedArray)
    if not is_array or is_frame(item) or len(getattr(item, "shape", [0])) != 1:
        return False
    if hasattr(item, "iloc"):
        return True
    names = frame.collect_schema().names() if is_lazy(frame) else as_frame(frame).names
    return len(item) > len(names) or not all(str(name) in names for name in item)


def _name_for(option: str, values: Any, frame: Any, arrays: dict[str, Frame]) -> str:
    """Check an array, and return the name of the column that it is, or else add it to `arrays` under a new name."""
    if is_lazy(frame):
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
    stored = stored_values(values)
    if len(getattr(stored, "shape", [0])) != 1:
        raise FoldError(f"{flag(option)} needs one value a row, not lists. For lists of tags, use {flag('labels')}.")
    own_name = getattr(values, "name" if stored is values else "column_name", None)
    if not hasattr(stored, "iloc") and not library_of(stored) & {"pyarrow", "polars"}:
        stored = pd.Series(stored).infer_objects()  # It was a NumPy array, or a pandas array or index.
    own = series_as_frame(stored, option)
    table = as_frame(frame)
    # A column of the frame itself is known as that, so that it is not also compared as data.
    for position in table.names.positions(str(own_name))[:1]:
        if table.read([position])[0].equals(own.read([0])[0]):
            return table.names[position]
    name = f"<{option} {len(arrays) + 1}>" if arrays else f"<{option}>"
    arrays[name] = own
    return name
