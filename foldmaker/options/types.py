"""The types in the public signatures."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from typing import Any, Protocol

import numpy as np

PathLike = str | os.PathLike[str]
Columns = str | int | Iterable[str | int]
Span = str | float | timedelta | np.timedelta64
Moment = str | float | date | np.datetime64
Sizes = str | Iterable[float | str] | Mapping[str, float | str]
Scorer = Callable[..., float]


class ShapedFrame(Protocol):
    """A pandas, Polars, Arrow or Dask table, or a Hugging Face Dataset."""

    @property
    def shape(self) -> Any: ...


class LazyFrame(Protocol):
    """A Polars query."""

    def collect_schema(self) -> Any: ...


class Splitter(Protocol):
    def split(self, *args: Any, **kwargs: Any) -> Any: ...


class Estimator(Protocol):
    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


Frame = ShapedFrame | LazyFrame
Source = PathLike | Frame
Links = Source | Iterable[Iterable[Any]]
