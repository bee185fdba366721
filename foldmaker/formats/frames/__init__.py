"""Tables in memory. A library's module is imported only when one of its frames is met."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from foldmaker.formats.frames.arrow import ArrowFrame
from foldmaker.formats.frames.frame import Frame
from foldmaker.messages import FoldError


def library_of(value: Any) -> set[str]:
    """The packages that define a value's class and its bases, found without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def is_frame(value: Any) -> bool:
    is_native = library_of(value) & {"pandas", "polars"} and len(getattr(value, "shape", ())) == 2
    return bool(is_native) or isinstance(value, pa.Table | pa.RecordBatch)


def as_frame(frame: Any) -> Frame:
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return ArrowFrame(frame, frame.schema.names)
    if is_frame(frame) and "pandas" in library_of(frame):
        from foldmaker.formats.frames.pandas import PandasFrame

        return PandasFrame(frame)
    if is_frame(frame):
        from foldmaker.formats.frames.polars import PolarsFrame

        return PolarsFrame(frame, frame.columns)
    cure = "For a file, use make_file." if isinstance(frame, str) or hasattr(frame, "__fspath__") else ""
    cure = "Call .collect() first." if hasattr(frame, "collect") else cure
    cure = "Of Dask frames, only make_folds takes one: call .compute() first." if hasattr(frame, "dask") else cure
    raise FoldError(
        f"Expected a pandas, Polars or Arrow table, not an object of type {type(frame).__name__}. {cure}".strip()
    )
