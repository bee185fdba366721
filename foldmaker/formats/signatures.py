"""Knows other kinds of file by their first bytes, so that a misnamed one gets the right advice."""

from __future__ import annotations

import re

from foldmaker.messages import FoldError, flag

JSON = rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*\]\s*$)'
_SIGNATURE_BYTES = 256
_TAR_MAGIC = slice(257, 262)  # where a tar header says "ustar"


def refuse_other_formats(head: bytes, name: str, expected: str) -> None:
    """`head` is the start of a file that should be text of the `expected` format, without a byte-order mark."""
    if head[_TAR_MAGIC] == b"ustar" and b"\0" in head[: _TAR_MAGIC.start]:
        raise FoldError(f"{name} is not {expected}: it is a tar archive. Unpack it, and name the table to read.")
    for pattern, kind in _signatures().items():
        if not kind.startswith(expected) and re.match(pattern, head[:_SIGNATURE_BYTES]):
            raise FoldError(f"{name} is not {expected}: it looks like {kind}.")


def _signatures() -> dict[bytes, str]:
    return {
        rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an Excel workbook or a zip archive. Save it as CSV, or name it .zip",
        JSON: "JSON. Pass it as a file named .jsonl or .json",
        rb"PAR1\x15": "Parquet. Pass it as a file named .parquet",
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Pass it as a file named .gz, .bz2, .xz or .zst",
        rb"ARROW1": "an Arrow (Feather) file. Pass it as a file named .feather",
        rb"(?i)\s*<(\?xml|!doctype|html)": "HTML or XML. Convert it to CSV or Parquet",
        rb"\xff\xfe|\xfe\xff|[^\0]?\0[^\0]\0": f"UTF-16 text. Pass {flag('encoding', 'utf-16')}",
        rb"[^\0\r\n]{0,200}\0": f"binary, or text in another encoding. For text, pass {flag('encoding')}",
    }
