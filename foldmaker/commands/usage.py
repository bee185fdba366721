"""The pandas code with which a training script reads an output."""

from __future__ import annotations

from pathlib import Path

from foldmaker.folds import FoldColumn
from foldmaker.formats.csv.table import CsvTable
from foldmaker.formats.csv.writer import separator
from foldmaker.formats.streams import STDIO, FileName
from foldmaker.formats.table import Source

_OPENERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def usage(table: Source, output: str, folds: list[FoldColumn], width: int, is_parquet: bool) -> str:
    """`width` is the number of columns before the folds."""
    lines = _read_parquet(output) if is_parquet else _read_csv(table, output)
    if not folds:
        return "\n".join(lines)
    name = folds[0].name
    if not is_parquet and isinstance(table, CsvTable) and table.dialect.header is None:
        column = f"df[{width}]"
    elif name.startswith(("kfold", "split_")) and name.isidentifier():
        column = f"df.{name}"
    else:
        column = f"df[{name!r}]"
    train, valid = ("!= fold", "== fold") if folds[0].k else ("== 'train'", "== 'valid'")
    return "\n".join([*lines, f"train, valid = df[{column} {train}], df[{column} {valid}]"])


def _read_parquet(output: str) -> list[str]:
    """pandas unpacks CSV files, but not Parquet files."""
    packing = FileName.of(output).packing.lower()
    if not packing:
        return [f"df = pd.read_parquet({output!r})"]
    if packing == ".zip":
        module, data = "zipfile", f"zipfile.Path({output!r}, {Path(output).stem!r}).read_bytes()"
    elif packing == ".zst":
        module, data = "pyarrow", f"pyarrow.input_stream({output!r}, 'zstd').read()"
    else:
        module, data = _OPENERS[packing], f"{_OPENERS[packing]}.decompress(pathlib.Path({output!r}).read_bytes())"
        module += ", pathlib"
    return [f"import io, {module}", f"df = pd.read_parquet(io.BytesIO({data}))"]


def _read_csv(table: Source, output: str) -> list[str]:
    imports, arguments = [], [repr(output)]
    if output == STDIO:
        imports, arguments = ["import sys"], ["sys.stdin.buffer"]
    elif FileName.of(output).packing.lower() == ".zst":  # pandas would need another package for it.
        imports, arguments = ["import pyarrow"], [f"pyarrow.input_stream({output!r}, 'zstd')"]
    if (sep := separator(table, output)) != ",":
        arguments.append(f"sep={sep!r}")
    if isinstance(table, CsvTable):
        if table.decimal_comma:
            arguments.append("decimal=','")
        if table.dialect.header is None:
            arguments.append("header=None")
        if table.encoding:
            arguments.append(f"encoding={table.encoding!r}")
        elif not table.is_utf8:
            arguments.append("encoding_errors='backslashreplace'")
    return [*imports, f"df = pd.read_csv({', '.join(arguments)})"]
