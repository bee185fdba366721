"""Pieces of the printed code that loads an output."""

from __future__ import annotations

from foldmaker.util.streams import STDIO, FileName

NULLABLE_TYPES = "dtype_backend='numpy_nullable'"  # Without it, pandas makes doubles of integers beside a null.
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def bytes_code(path: str) -> tuple[str, str]:
    """Return the modules to import, and an expression for the output's unpacked bytes."""
    name = FileName.of(path)
    packing = name.packing.lower()
    stored = f"pathlib.Path({path!r}).read_bytes()"
    if path == STDIO:
        return "sys", "sys.stdin.buffer.read()"
    if packing == ".zip":
        return "zipfile", f"zipfile.Path({path!r}, {name.zip_member!r}).read_bytes()"
    if packing == ".zst":
        return "pyarrow", f"pyarrow.input_stream({path!r}, 'zstd').read()"
    if packing:
        return f"{_MODULES[packing]}, pathlib", f"{_MODULES[packing]}.decompress({stored})"
    return "pathlib", stored
