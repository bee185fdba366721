"""The column that lists the class of each box of an image."""

import numpy as np
import pyarrow as pa

from foldmaker.util.arrays import Array, bincount, stable_order, take, to_arrow


def class_lists(owners: Array, classes: pa.Array, rows: int) -> pa.Array:
    """Return a list for each row, with the classes of the boxes that it owns."""
    offsets = np.append(0, np.cumsum(bincount(owners, rows))).astype(np.int32)
    return pa.ListArray.from_arrays(to_arrow(offsets), take(classes, stable_order(owners)))
