"""Builds pieces of the printed code that loads an output."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from foldmaker.table.table import Table
from foldmaker.util.arrays import combine_chunks, texts, to_numpy
from foldmaker.util.streams import STDIO, FileName
from foldmaker.values.celltypes import matches

NULLABLE_TYPES = "dtype_backend='numpy_nullable'"  # Without it, pandas makes doubles of integers beside a null.
_ID_ROWS = 1000  # Long ids are looked for in this many rows.
_ID_COLUMNS = 20  # They are looked for in this many columns of integers.
_LONG_INTEGER = r"(?:^|[^\w.])\d{16,}(?:$|[^\w.])"

_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def bytes_code(path: str) -> tuple[str, str]:
    """Return the modules to import, and an expression for the output's decompressed bytes."""
    name = FileName.of(path)
    compression = name.compression.lower()
    stored = f"pathlib.Path({path!r}).read_bytes()"
    if path == STDIO:
        return "sys", "sys.stdin.buffer.read()"
    if compression == ".zip":
        return "zipfile", f"zipfile.Path({path!r}, {name.zip_member!r}).read_bytes()"
    if compression == ".zst":
        return "pyarrow", f"pyarrow.input_stream({path!r}, 'zstd').read()"
    if compression:
        return f"{_MODULES[compression]}, pathlib", f"{_MODULES[compression]}.decompress({stored})"
    return "pathlib", stored


def has_long_integers(table: Table, columns: Sequence[int]) -> bool:
    """Return whether the table starts with integers that a double would round."""
    if not table.has_types:
        return bool(matches(texts([table.first_bytes]).view(pa.binary()), _LONG_INTEGER)[0])
    kinds = table.schema(columns).types
    integers = [column for column, kind in zip(columns, kinds, strict=True) if kind in (pa.int64(), pa.uint64())]
    heads = table.read(integers[:_ID_COLUMNS], np.arange(min(len(table), _ID_ROWS)))
    return any((np.abs(to_numpy(combine_chunks(head))) > 2**53).any() for head in heads)
