"""What every public function does on its way in and out."""

from __future__ import annotations

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import nullcontext
from typing import Any, ParamSpec, TypeVar

import numpy as np

from foldmaker.api.arrays import take_arrays
from foldmaker.audit.hints import Hint
from foldmaker.formats.frames import as_frame, collected, is_frame
from foldmaker.memory import budgeted
from foldmaker.messages import FoldError, FoldWarning, printable, quote, suggestion
from foldmaker.options import Options
from foldmaker.options.bundle import DECLARED
from foldmaker.options.habits import is_habit, pointer
from foldmaker.options.takes import TAKES

P = ParamSpec("P")
R = TypeVar("R")


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Explain a wrong keyword or a failure of the system, and tell an option that was left out from its default.

    The signature shows k=5. But k=5 beside leave_out is an error, and leaving k out is none. So the function gets
    None for each option that its caller did not pass.
    """
    signature = inspect.signature(function)
    not_given = dict.fromkeys(TAKES[function.__name__])
    by_keyword: Callable[..., R] = function

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in signature.parameters:
                raise _wrong_keyword(function.__name__, name, signature.parameters)
        try:
            with budgeted(_memory_among(kwargs)) if "memory" in not_given else nullcontext():
                return by_keyword(**(not_given | signature.bind(*args, **kwargs).arguments))
        except BrokenPipeError:
            raise
        except OSError as error:
            place = printable(os.fsdecode(error.filename)) if isinstance(error.filename, str | bytes) else "a file"
            raise FoldError(
                f"Cannot use {place}: {error.strerror or error}.\nCheck the path, its permissions and the free space."
            ) from error

    return call


def _memory_among(keywords: Mapping[str, Any]) -> int | None:
    size = keywords.get("memory")
    return None if size is None else int(DECLARED["memory"].checked(size))


def _wrong_keyword(function: str, name: str, parameters: Collection[str]) -> FoldError:
    if instead := pointer(name, parameters):
        advice = f" {instead}"
    elif name == "holdout":
        advice = " Use split_holdout first."
    elif name in DECLARED or is_habit(name):
        advice = ""
    else:
        advice = suggestion(name, TAKES[function])
    return FoldError(f"{function} takes no option {quote(name)}.{advice}\nOptions: {', '.join(TAKES[function])}")


def options_of(function: Callable[..., Any], arguments: Mapping[str, Any], **implied: Any) -> Options:
    """The options among a public function's `locals()`."""
    given = {name: collected(arguments[name]) for name in TAKES[function.__name__] if arguments[name] is not None}
    if hasattr(given.get("k"), "__len__"):
        raise FoldError("k= must be a whole number: it is the number of folds. Pass a target as stratify=.")
    links = given.get("links")
    if is_frame(links) and not hasattr(links, "iloc"):
        given["links"] = _lines_of_ids(links)
    arrays = take_arrays(given, arguments.get("frame", arguments.get("source")))
    return Options.parse(given | implied, arrays)


def _lines_of_ids(links: Any) -> Any:
    """The ids in each row of an Arrow table or a Dataset. Iterating over those gives columns or dicts instead."""
    table = as_frame(links)
    columns = [column.to_pylist() for column in table.read(table.others([]))]
    lines = ([cell for cell in row if cell is not None] for row in zip(*columns, strict=True))
    return np.fromiter(lines, object)  # A list would be spelled out in the report, ids and all.


def output_path(output: Any) -> str:
    if not isinstance(output, str | os.PathLike):
        raise FoldError(f"output must be a path, not {quote(output)}.")
    return os.fsdecode(output)


def warn(notes: Iterable[str], hints: Iterable[Hint] = (), stacklevel: int = 4) -> None:
    """Each warning points at the line that called the public function."""
    for message in dict.fromkeys([*map(str, hints), *notes]):
        warnings.warn(message, FoldWarning, stacklevel=stacklevel)
