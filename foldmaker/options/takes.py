"""The options that each public function takes. A command takes those of the function that it calls."""

from foldmaker.options.declaration import Group
from foldmaker.options.groups import TARGETS, KeyOptions, ModelOptions, OutputOptions, Reading, SchemeOptions


def _all(group: type[Group], but: tuple[str, ...] = ()) -> tuple[str, ...]:
    return tuple(option.name for option in group.declared() if option.name not in but)


_KEYS = _all(KeyOptions)
_READING = _all(Reading)
_FOLD_SCHEMES = _all(SchemeOptions, but=("holdout", "no_folds", "sizes", "at"))
_PARTS = ("sizes", "at", "pin", "seed")

TAKES = {
    "make_folds": (*_KEYS, *_FOLD_SCHEMES, "column", "only", "replace"),
    "fold_ids": (*_KEYS, *_FOLD_SCHEMES, "column", "keep_order", "replace"),
    "split_holdout": (*_KEYS, "seed", "no_shuffle", "pin", "column", "only", "replace"),
    "make_file": (*_KEYS, *_FOLD_SCHEMES, "holdout", "no_folds", "column", *_all(OutputOptions), *_READING),
    "split_parts": (*_KEYS, *_PARTS, "only", "replace"),
    "split_file": (*_KEYS, *_PARTS, "column", *_all(OutputOptions, but=("holdout_output", "scheduler")), *_READING),
    "splits": (
        "column",
        "leave_out",
        *_all(KeyOptions, but=(*TARGETS, "label_sep", "time", "gap", "label_end", "time_format")),
    ),
    "check": (*_KEYS, "column", "holdout_file", "memory", "report", *_READING),
    "score": (
        *_all(ModelOptions),
        "as_class",
        "as_number",
        "group",
        "group_pattern",
        "id",
        "seed",
        "column",
        "holdout_file",
        *_READING,
    ),
    "export": ("split", "column", "only", "format", "files", "memory", *_READING),
}
