"""Reads the first lines and records of a file, and refuses one that is plainly not CSV."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import IO, NamedTuple

from foldmaker.formats.csv import scan
from foldmaker.messages import FoldError, flag

_FIRST_READ = 1 << 16  # bytes; doubled until there are enough lines
_ENOUGH_LINES = 8
_LARGE_READ = 16 << 20  # From this many bytes on, one whole line is enough.
_SIGNATURE_BYTES = 256
_TAR_MAGIC = slice(257, 262)  # where a tar header says "ustar"
_SAMPLE_RECORDS = 100
_MAX_RECORDS_READ = 1000  # blank ones included
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")


class FirstLines(NamedTuple):
    bom: bytes
    lines: list[bytes]  # with their line ends


class Record(NamedTuple):
    """A record on the lines first..stop-1. Its cells are in Latin-1, which gives each byte a character."""

    cells: list[str]
    first: int
    stop: int

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def numbers(self) -> int:
        """How many of the cells are numbers."""
        return sum(1 for cell in self.cells if _NUMBER.fullmatch(cell))


def read_first_lines(file: IO[bytes], name: str, skip: int) -> FirstLines:
    """Whole lines from the start of the file, with several beyond the first `skip` if it has them."""
    size = _FIRST_READ
    while True:
        file.seek(0)
        data = file.read(size)
        bom = b""
        if data.startswith(codecs.BOM_UTF8):
            bom = codecs.BOM_UTF8
        _refuse_other_formats(data, bom, name)
        lines = data[len(bom) :].splitlines(keepends=True)
        if len(data) < size:
            return FirstLines(bom, lines)
        enough = _ENOUGH_LINES if size < _LARGE_READ else 1
        if len(lines) > skip + enough:
            return FirstLines(bom, lines[:-1])  # The last may be cut short.
        if size >= scan.MAX_RECORD and len(lines) <= 1:
            raise FoldError(f"The first line of {name} is over the limit of {scan.MAX_RECORD >> 20} MiB.")
        size *= 2


def _refuse_other_formats(data: bytes, bom: bytes, name: str) -> None:
    if data[_TAR_MAGIC] == b"ustar" and b"\0" in data[: _TAR_MAGIC.start]:
        raise FoldError(f"{name} is not CSV: it is a tar archive. Unpack it, and name the table to read.")
    for pattern, kind in _signatures().items():
        if re.match(pattern, data[len(bom) : _SIGNATURE_BYTES]):
            raise FoldError(f"{name} is not CSV: it looks like {kind}.")


def _signatures() -> dict[bytes, str]:
    """How other kinds of file start, and what to say about each."""
    return {
        rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an Excel workbook or a zip archive. Save it as CSV, or name it .zip",
        rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*\]\s*$)': "JSON. Convert it to CSV or Parquet",
        rb"PAR1\x15": "Parquet. Pass it as a file named .parquet",
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Pass it as a file named .gz, .bz2, .xz or .zst",
        rb"ARROW1": "an Arrow (Feather) file. Pass it as a file named .feather",
        rb"(?i)\s*<(\?xml|!doctype|html)": "HTML or XML. Convert it to CSV or Parquet",
        rb"\xff\xfe|\xfe\xff|[^\0]?\0[^\0]\0": f"UTF-16 text. Pass {flag('encoding', 'utf-16')}",
        rb"[^\0\r\n]{0,200}\0": f"binary, or text in another encoding. For text, pass {flag('encoding')}",
    }


def sample_records(lines: list[bytes], first: int, sep: str) -> list[Record]:
    """The first records that are not blank, from the line `first` on."""
    # A record with an unclosed quote runs on into the added empty line, by which it is known and left out.
    decoded = (line.decode("latin-1") for line in [*lines[first:], b""])
    reader = csv.reader(decoded, delimiter=sep)
    records = []
    start = first
    with suppress(csv.Error):  # A huge cell ends the sample.
        for cells in islice(reader, _MAX_RECORDS_READ):
            stop = first + reader.line_num
            if stop <= len(lines) and any(cell.strip() for cell in cells):
                records.append(Record(cells, start, stop))
            if len(records) == _SAMPLE_RECORDS:
                break
            start = stop
    return records


def usual_width(records: list[Record]) -> int:
    """The most common number of cells, or 0 without records."""
    if not records:
        return 0
    widths = Counter(record.width for record in records)
    width, _ = widths.most_common(1)[0]
    return width
