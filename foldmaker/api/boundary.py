"""Checks the options of every public function on the way in, and passes on its errors and notes on the way out."""

import functools
import inspect
import os
import warnings
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import nullcontext
from inspect import Parameter
from typing import Any

import numpy as np

from foldmaker.api.arrays import take_arrays
from foldmaker.audit.hints import Hint
from foldmaker.formats.frames import as_frame, collected, is_frame
from foldmaker.options import Options
from foldmaker.options.bundle import DECLARED
from foldmaker.options.keywords import KEYWORDS, options_taken
from foldmaker.options.sklearn_names import SKLEARN_ADVICE, sklearn_advice
from foldmaker.table.names import other_columns
from foldmaker.util.memory import budgeted
from foldmaker.util.messages import FoldError, FoldWarning, printable, quote, suggestion, with_flags


def public[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Spell out a function's options for `help()` and notebooks, and explain a wrong keyword or a system error."""
    signature = _with_options(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in signature.parameters:
                raise _wrong_keyword(function.__name__, name, signature.parameters)
        size = None if kwargs.get("memory") is None else DECLARED["memory"].checked(kwargs["memory"])
        try:
            with budgeted(size) if "memory" in signature.parameters else nullcontext():
                return function(*args, **kwargs)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = printable(os.fsdecode(error.filename)) if isinstance(error.filename, str | bytes) else "a file"
            raise FoldError(
                f"Cannot use {place}: {error.strerror or error}.\nCheck the path, its permissions and the free space."
            ) from error

    lines = (f"    {name}: {with_flags(DECLARED[name].help)}\n" for name in options_taken(function.__name__))
    call.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:\n{''.join(lines)}"
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _with_options(function: Callable[..., Any]) -> inspect.Signature:
    """Return the function's signature with each option, and its default, in the place of `**keywords`.

    The function itself gets only what its caller passed: k=5 beside leave_out is an error, and leaving k out is none.
    """
    signature = inspect.signature(function, annotation_format=Format.STRING)
    *own, _ = signature.parameters.values()
    parameters = {parameter.name: parameter for parameter in own}
    types = KEYWORDS[function.__name__][0].__annotations__
    for name in options_taken(function.__name__):
        if name not in parameters:
            parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, annotation=types[name].__forward_arg__)
        default = DECLARED[name].default
        parameters[name] = parameters[name].replace(default=None if default == () else default)
    return signature.replace(parameters=list(parameters.values()))


def _wrong_keyword(function: str, name: str, parameters: Collection[str]) -> FoldError:
    taken = options_taken(function)
    if instead := sklearn_advice(name, parameters):
        advice = f" {instead}"
    elif name == "holdout":
        advice = " Use split_holdout first."
    elif name in DECLARED or name in SKLEARN_ADVICE:
        advice = ""
    else:
        advice = suggestion(name, taken)
    return FoldError(f"{function} takes no option {quote(name)}.{advice}\nOptions: {', '.join(taken)}")


def parse_options(source: Any, keywords: Mapping[str, Any], **more: Any) -> Options:
    """Check the options of a call on the table `source`. `more` are those that did not come as keywords."""
    given = {name: collected(value) for name, value in {**keywords, **more}.items() if value is not None}
    given = {name: given[name] for name in DECLARED if name in given}
    if hasattr(given.get("k"), "__len__"):
        raise FoldError("k= must be a whole number: it is the number of folds. Pass a target as stratify=.")
    links = given.get("links")
    if is_frame(links) and not hasattr(links, "iloc"):
        given["links"] = _lines_of_ids(links)
    arrays = take_arrays(given, source)
    return Options.parse(given, arrays)


def _lines_of_ids(links: Any) -> Any:
    """Return the ids in each row of an Arrow table or a Dataset. Iterating over those gives columns or dicts."""
    table = as_frame(links)
    columns = [column.to_pylist() for column in table.read(other_columns(table))]
    lines = ([cell for cell in row if cell is not None] for row in zip(*columns, strict=True))
    return np.fromiter(lines, object)  # A list would be spelled out in the report, ids and all.


def output_path(output: Any) -> str:
    if not isinstance(output, str | os.PathLike):
        raise FoldError(f"output must be a path, not {quote(output)}.")
    return os.fsdecode(output)


def warn(notes: Iterable[str], hints: Iterable[Hint] = (), stacklevel: int = 4) -> None:
    """Give each hint and note once, as a warning that points at the line that called the public function."""
    for message in dict.fromkeys([*map(str, hints), *notes]):
        warnings.warn(message, FoldWarning, stacklevel=stacklevel)
