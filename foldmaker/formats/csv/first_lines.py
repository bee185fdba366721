"""Reads the first lines and records of a file, and refuses one that is plainly not CSV."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple

from foldmaker.formats.signatures import refuse_other_formats
from foldmaker.formats.text import scan
from foldmaker.formats.text.syntax import ESCAPED, UNQUOTED, WHITESPACE, Syntax
from foldmaker.util.messages import FoldError

_FIRST_READ = 1 << 16  # bytes; doubled until there are enough lines
_ENOUGH_LINES = 8
_LARGE_READ = 16 << 20  # From this many bytes on, one whole line is enough.
_SAMPLE_RECORDS = 100
_MAX_RECORDS_READ = 1000  # blank ones included
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_STAND_IN = "\x1f"  # for a separator of several characters, which the csv module does not take


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


class Record(NamedTuple):
    """A record on the lines first..stop-1. Its cells are in Latin-1, which gives each byte a character."""

    cells: list[str]
    first: int
    stop: int
    is_spaced: bool = False  # whether spaces separate its cells

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def numbers(self) -> int:
        """How many of the cells are numbers."""
        return sum(map(is_number, self.cells))


def read_first_lines(file: IO[bytes], name: str, skip: int) -> tuple[bytes, list[bytes]]:
    """Return the byte-order mark and the first lines, with their ends. Several follow `skip`, if there are any."""
    size = _FIRST_READ
    while True:
        file.seek(0)
        data = file.read(size)
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        refuse_other_formats(data[len(bom) :], name, "CSV")
        lines = data[len(bom) :].splitlines(keepends=True)
        if len(data) < size:
            return bom, lines
        enough = _ENOUGH_LINES if size < _LARGE_READ else 1
        if len(lines) > skip + enough:
            return bom, lines[:-1]  # The last may be cut short.
        if size >= scan.MAX_RECORD and len(lines) <= 1:
            raise FoldError(f"The first line of {name} is over the limit of {scan.MAX_RECORD >> 20} MiB.")
        size *= 2


def sample_records(lines: list[bytes], first: int, syntax: Syntax) -> list[Record]:
    """Parse the first records that are not blank, from the line `first` on."""
    # A record with an unclosed quote runs on into the added empty line, by which it is known and left out.
    reader = _reader((line.decode("latin-1") for line in [*lines[first:], b""]), syntax)
    records = []
    start = first
    with suppress(csv.Error):  # A huge cell ends the sample.
        for cells in islice(reader, _MAX_RECORDS_READ):
            stop = first + reader.line_num
            if stop <= len(lines) and any(cell.strip() for cell in cells):
                if syntax.width > 1:
                    cells = [cell.replace(_STAND_IN, _in_latin_1(syntax.sep)) for cell in cells]
                records.append(Record(cells, start, stop, syntax.joiner == " "))
            if len(records) == _SAMPLE_RECORDS:
                break
            start = stop
    return records


def _in_latin_1(text: str) -> str:
    return text.encode().decode("latin-1")


def _reader(lines: Iterable[str], syntax: Syntax) -> Any:
    """Return a `csv.reader` of the lines, which are rewritten where it does not support their syntax."""
    quoting: Any = csv.QUOTE_NONE if syntax.quoting == UNQUOTED else csv.QUOTE_MINIMAL
    if syntax.quoting == ESCAPED:
        lines = (re.sub(r'\\(["\\])', lambda escape: escape[1].replace('"', '""'), line) for line in lines)
    if syntax.sep == WHITESPACE:
        lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
        return csv.reader(lines, delimiter=" ", skipinitialspace=True, quoting=quoting)
    if syntax.width > 1:
        lines = (line.replace(_in_latin_1(syntax.sep), _STAND_IN) for line in lines)
        return csv.reader(lines, delimiter=_STAND_IN, quoting=quoting)
    return csv.reader(lines, delimiter=syntax.sep, quoting=quoting)


def usual_width(records: list[Record]) -> int:
    """Return the most common number of cells, or 0 without records."""
    widths = Counter(record.width for record in records)
    return widths.most_common(1)[0][0] if widths else 0
