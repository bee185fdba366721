"""The pandas code with which a training script reads an output."""

from __future__ import annotations

from foldmaker.folds import FoldColumn
from foldmaker.formats.table import Source
from foldmaker.formats.write import writer_type


def usage(table: Source, columns: list[int], folds: list[FoldColumn], path: str) -> str:
    writer = writer_type(path)(table, columns, folds, path)
    lines = writer.loading_code()
    if folds:
        column = _column(writer.label_of(folds[0]))
        train, valid = ("!= fold", "== fold") if folds[0].k else ("== 'train'", "== 'valid'")
        lines.append(f"train, valid = df[{column} {train}], df[{column} {valid}]")
    return "\n".join(lines)


def _column(label: str | int) -> str:
    """Only our own names are sure not to be methods of a frame."""
    if isinstance(label, str) and label.startswith(("kfold", "split_")) and label.isidentifier():
        return f"df.{label}"
    return f"df[{label!r}]"
