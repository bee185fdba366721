"""Tables in memory. A library's module is imported only when one of its frames is met."""

from typing import Any

import pyarrow as pa

from foldmaker.formats.frames.arrow import ArrowFrame
from foldmaker.formats.frames.frame import Frame
from foldmaker.util.messages import FoldError, quote, quoted
lazy from foldmaker.formats.frames.huggingface import DatasetFrame
lazy from foldmaker.formats.frames.pandas import PandasFrame
lazy from foldmaker.formats.frames.polars import LazyPolarsFrame, PolarsFrame

# Many projects have a package of their own called datasets, so these classes are known by their whole names.
_DATASET = "datasets.arrow_dataset.Dataset"
_DATASET_DICT = "datasets.dataset_dict.DatasetDict"
_STREAMS = {"datasets.iterable_dataset.IterableDataset", "datasets.dataset_dict.IterableDatasetDict"}


def library_of(value: Any) -> set[str]:
    """Return the packages that define a value's class and its bases, found without importing any."""
    return {name.partition(".")[0] for name in _classes_of(value)}


def _classes_of(value: Any) -> set[str]:
    return {f"{kind.__module__}.{kind.__name__}" for kind in type(value).__mro__}


def is_lazy(value: Any) -> bool:
    """Return whether this is a Polars LazyFrame."""
    return "polars" in library_of(value) and hasattr(type(value), "collect")


def _is_eager(value: Any, library: str) -> bool:
    return library in library_of(value) and len(getattr(value, "shape", ())) == 2


def is_frame(value: Any) -> bool:
    """Return whether this is a table for `as_frame`, if only to be refused there with advice."""
    if isinstance(value, pa.Table | pa.RecordBatch) or _classes_of(value) & {_DATASET, _DATASET_DICT, *_STREAMS}:
        return True
    return is_lazy(value) or _is_eager(value, "pandas") or _is_eager(value, "polars")


def collected(value: Any) -> Any:
    """Return the result of a Polars LazyFrame, or any other value as it is."""
    return value.collect() if is_lazy(value) else value


def as_frame(frame: Any) -> Frame:
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return ArrowFrame(frame, frame.schema.names)
    if _is_eager(frame, "pandas"):
        return PandasFrame(frame)
    if is_lazy(frame):
        return LazyPolarsFrame(frame)
    if _is_eager(frame, "polars"):
        return PolarsFrame(frame, frame.columns)
    if _DATASET in _classes_of(frame):
        return DatasetFrame(frame)
    raise _refusal(frame)


def series_as_frame(values: Any, name: str) -> Frame:
    """Return an Arrow array, or a pandas or Polars Series, as a table of one column."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return as_frame(pa.table({name: values}))
    return as_frame(values.to_frame(name))


def _refusal(value: Any) -> FoldError:
    kind = type(value).__name__
    if _DATASET_DICT in _classes_of(value):
        splits = [str(split) for split in value]
        return FoldError(
            f"A DatasetDict is not one table, but holds the splits {quoted(splits) or '(none)'}.\n"
            f"Pass one of them, such as dataset[{quote(next(iter(splits), 'train'))}]."
        )
    if _classes_of(value) & _STREAMS:
        return FoldError(
            f"An {kind} gives its rows one by one, and folds need all of them at once.\n"
            "Load one split without streaming=True, or build a Dataset with Dataset.from_generator."
        )
    problem = f"Expected a pandas, Polars or Arrow table or a Hugging Face Dataset, not an object of type {kind}."
    if hasattr(value, "dask"):
        return FoldError(f"{problem} Of Dask frames, only make_folds takes one: call .compute() first.")
    if hasattr(value, "collect"):
        return FoldError(f"{problem} Call .collect() first.")
    if isinstance(value, str) or hasattr(value, "__fspath__"):
        return FoldError(f"{problem} For a file, use make_file.")
    return FoldError(problem)
