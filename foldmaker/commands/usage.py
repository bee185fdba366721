"""The pandas code with which a training script reads an output."""

from __future__ import annotations

import re
from keyword import iskeyword

from foldmaker.folds import Folds, Parts
from foldmaker.formats.streams import FileName
from foldmaker.formats.writer import Writer


def usage(writer: Writer) -> str:
    lines = writer.loading_code()
    if writer.folds:
        first = writer.folds[0]
        column = _column(writer.label_of(first))
        if isinstance(first, Parts):
            lines.append(f"parts = dict(list(df.groupby({writer.label_of(first)!r})))")
        elif isinstance(first, Folds):
            lines.append(f"train, valid = df[{column} != fold], df[{column} == fold]")
        else:
            lines.append(f"train, valid = df[{column} == 'train'], df[{column} == 'valid']")
    return "\n".join(lines)


def usage_of_sides(writers: list[Writer]) -> str:
    """Each file is loaded under the name of its side."""
    lines = []
    for writer in writers:
        name = FileName.of(writer.path).stem.removesuffix("_0").replace("-", "_")
        if not name.isidentifier() or iskeyword(name):
            name = f"part_{name}"
        lines += [re.sub(r"^df\b", name, line) for line in writer.loading_code()]
    return "\n".join(dict.fromkeys(lines))


def _column(label: str | int) -> str:
    """Only our own names are sure not to be methods of a frame."""
    if isinstance(label, str) and label.startswith(("kfold", "split_")) and label.isidentifier():
        return f"df.{label}"
    return f"df[{label!r}]"
