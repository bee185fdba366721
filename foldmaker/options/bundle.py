"""The options of one run. A command gets them all, and hands each layer below it only the group that it needs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from foldmaker.options.groups import FoldOptions, KeyOptions, ModelOptions, OutputOptions, Reading, SchemeOptions
from foldmaker.options.kinds import COLUMN, COLUMNS, OptionGroup
from foldmaker.util.messages import FoldError, flag

_GROUPS: dict[str, type[OptionGroup]] = {
    "model": ModelOptions,
    "keys": KeyOptions,
    "scheme": SchemeOptions,
    "folds": FoldOptions,
    "output": OutputOptions,
    "reading": Reading,
}
DECLARED = {option.name: option for group in _GROUPS.values() for option in group.declared()}


@dataclass(frozen=True)
class Options:
    given: dict[str, Any]  # what the caller set
    reading: Reading
    keys: KeyOptions
    scheme: SchemeOptions
    folds: FoldOptions
    output: OutputOptions
    model: ModelOptions

    @classmethod
    def parse(cls, values: Mapping[str, Any], arrays: Mapping[str, Any] | None = None) -> Options:
        """Check each value. None, False and an empty list mean that the option was not given."""
        checked = {name: DECLARED[name].checked(value) for name, value in values.items() if value is not None}
        given = {name: value for name, value in checked.items() if _is_set(value)}
        for name in given:
            required = DECLARED[name].requires
            if required and required not in given:
                raise FoldError(f"{flag(name)} needs {flag(required)}. Add that, or leave it out.")
        if given.get("k") == 1 and not given.keys() & {"time", "shuffle_split"}:
            raise FoldError(
                f"{flag('k')} must be at least 2, not '1': one fold would leave nothing to train on.\n"
                f"For a single split, use {flag('shuffle_split')} or {flag('time')}."
            )
        groups: dict[str, Any] = {}
        for field, group in _GROUPS.items():
            own = {option.name: given[option.name] for option in group.declared() if option.name in given}
            groups[field] = group(tuple(own), **own)
        keys = groups["keys"]
        groups["reading"] = replace(
            groups["reading"].with_known_names(_column_names(given)),
            folders_are_classes="folder" in (*keys.stratify, *keys.as_class, *keys.as_number),
            label_columns=keys.labels,
            has_groups=bool(keys.group_pattern or keys.links is not None or set(keys.group) - {"path"}),
        )
        if arrays:
            groups["keys"] = replace(groups["keys"], arrays=dict(arrays))
        return cls(given, **groups)

    def as_json(self, defaults: Iterable[str] = ()) -> dict[str, Any]:
        """Return the given options as JSON values, after those `defaults` that the result depends on."""
        values = {name: DECLARED[name].default for name in defaults} | self.given
        return {name: _as_json(value) for name, value in values.items()}


def _column_names(given: Mapping[str, Any]) -> Iterator[str]:
    """Yield each name that the options could mean as a column's, such as a and b for a+b."""
    for name, value in given.items():
        if DECLARED[name].kind in (COLUMN, COLUMNS):
            for spec in value if isinstance(value, tuple) else [value]:
                yield from (spec, *re.split("[+|]", spec))
    yield from (pin.partition(":")[2].partition("=")[0] for pin in given.get("pin", ()))


def _is_set(value: Any) -> bool:
    return value is not False and not (isinstance(value, tuple) and not value)


def _as_json(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, re.Pattern):
        return value.pattern
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "shape"):  # A frame's text would put its cells into the report.
        return f"<{type(value).__name__}>"
    return str(value)
