"""Writes the code with which a training script reads an output. That code runs as it stands."""

import re
from collections.abc import Sequence
from keyword import iskeyword
from pathlib import Path

from foldmaker.folds import Folds, Parts
from foldmaker.formats.writer import Writer
from foldmaker.util.streams import FileName

# The names that the code itself needs, so that no part may take them.
_MODULES = {"bz2", "gzip", "io", "json", "lzma", "pathlib", "pd", "pyarrow", "sys", "zipfile"}
_RESERVED = {*_MODULES, "data", "df", "map", "object", "Path", "root", "str"}


def usage(writer: Writer, holdout: Writer | None = None) -> str:
    """Return the code that reads one table with its fold columns, and any hold-out beside it."""
    lines = _loading(writer, "df" if writer.folds else "train")
    if holdout is not None:
        lines += _loading(holdout, "holdout")
    if writer.folds:
        lines += _selecting(writer)
    return _script(lines)


def usage_of_sides(writers: Sequence[Writer], splits: int = 0) -> str:
    """Return the code that reads a directory. `writers` has a train and a valid file for each split, then parts."""
    parts = writers[2 * splits :]
    lines, variables = _variables([FileName.of(writer.path).stem for writer in parts])
    for writer, variable in zip(parts, variables, strict=True):
        lines += _loading(writer, variable)
    if splits:
        train, valid = writers[:2]
        lines.append(f"for fold in range({splits}):")
        lines += _indented([*_loading_by_fold(train, "train"), *_loading_by_fold(valid, "valid")])
    return _script(lines)


def usage_of_trees(directory: Path, parts: Sequence[str], splits: int, is_yolo: bool) -> str:
    """Return the code that finds each side's folder. Each split has a numbered folder with both its sides."""
    lines, variables = _variables(parts)
    lines = ["from pathlib import Path", f"root = Path({str(directory)!r})", *lines]
    lines += [f"{variable} = root / {part!r}" for variable, part in zip(variables, parts, strict=True)]
    config = "data = str({} / 'data.yaml')  # for Ultralytics: model.train(data=data)"
    if splits:
        body = ["train, valid = root / str(fold) / 'train', root / str(fold) / 'valid'"]
        if is_yolo:
            body.append(config.format("root / str(fold)"))
        lines += [f"for fold in range({splits}):", *_indented(body)]
    elif is_yolo:
        lines.append(config.format("root"))
    return "\n".join(lines)


def _script(lines: list[str]) -> str:
    """Join the lines, with their imports gathered at the top."""
    imports = [line.strip() for line in lines if line.strip().startswith("import ")]
    body = [line for line in lines if line.strip() not in imports]
    if any("pd." in line for line in body):
        imports.append("import pandas as pd")
    return "\n".join([*dict.fromkeys(imports), *body])


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _loading(writer: Writer, variable: str) -> list[str]:
    return [re.sub(r"^df\b", lambda _: variable, line) for line in writer.loading_code()]


def _loading_by_fold(writer: Writer, side: str) -> list[str]:
    """Return the code that loads one side of split 0, with the loop's `fold` in place of that number."""
    lines = _loading(writer, side)
    for name in (writer.path, Path(writer.path).stem):  # A zip archive's member is named after the archive.
        before, _, after = name.rpartition(f"{side}_0")
        template = _f_string(f"{before}{side}_", "fold", after)
        lines = [line.replace(repr(name), template) for line in lines]
    return lines


def _f_string(before: str, variable: str, after: str = "") -> str:
    before, after = (text.replace("{", "{{").replace("}", "}}") for text in (before, after))
    return "f" + repr(before + "{" + variable + "}" + after)


def _variables(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return any setup lines, and a variable for each part: its own name if all can have theirs, or a dict entry."""
    variables = [name.replace("-", "_") for name in names]
    usable = {name for name in variables if name.isascii() and name.isidentifier() and not iskeyword(name)}
    if len(usable - _RESERVED) == len(variables):
        return [], variables
    return ["parts = {}"], [f"parts[{name!r}]" for name in names]


def _selecting(writer: Writer) -> list[str]:
    """Return the lines that take the sides of each split from `df`."""
    first = writer.folds[0]
    labels = [writer.label_of(column) for column in writer.folds]
    if isinstance(first, Parts):
        lines, variables = _variables(first.ids)
        for variable, name in zip(variables, first.ids, strict=True):
            lines.append(f"{variable} = df[{_column(labels[0])} == {name!r}]")
        return lines
    if len(labels) == 1:
        return _sides(_column(labels[0]), writer)
    counter = "repeat" if isinstance(first, Folds) else "split"
    # Several fold columns are numbered from 0, and in a file without a header they stand side by side.
    start = labels[0]
    label = f"{start} + {counter}" if isinstance(start, int) else _f_string(start.removesuffix("0"), counter)
    body = [f"column = df[{label}]", *_sides("column", writer)]
    return [f"for {counter} in range({len(labels)}):", *_indented(body)]


def _sides(column: str, writer: Writer) -> list[str]:
    first = writer.folds[0]
    if isinstance(first, Folds):
        sides = f"train, valid = df[{column} != fold], df[{column} == fold]"
        return [f"for fold in range({first.k}):", *_indented([sides])]
    return [f"train, valid = df[{column} == 'train'], df[{column} == 'valid']"]


def _column(label: str | int) -> str:
    """Return the code that selects a column. Only our own names are sure not to be methods of a frame."""
    if isinstance(label, str) and re.fullmatch(r"kfold(_\d+)?|split_\d+", label, re.ASCII):
        return f"df.{label}"
    return f"df[{label!r}]"
