"""Finds a CSV file's separator and header from its first lines."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, NamedTuple

from foldmaker.formats.csv import scan
from foldmaker.messages import FoldError, Log, count, quote
from foldmaker.options import Reading

MAX_COLUMNS = 250_000
_SEPARATORS = "\t;|,"  # a tie goes to the earlier: commas also occur in names and numbers
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_NOT_CSV = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "an Excel workbook or a zip archive. Save it as CSV, or name it .zip",
    rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*\]\s*$)': "JSON. Convert it to CSV or Parquet",
    rb"PAR1\x15": "Parquet. Pass it as a file named .parquet",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed. Pass it as a file named .gz, .bz2, .xz or .zst",
    rb"ARROW1": "an Arrow (Feather) file. Convert it to CSV or Parquet",
    rb"(?i)\s*<(\?xml|!doctype|html)": "HTML or XML. Convert it to CSV or Parquet",
    rb"\xff\xfe|\xfe\xff|[^\0]?\0[^\0]\0": "UTF-16 text. Pass --encoding utf-16",
    rb"[^\0\r\n]{0,200}\0": "binary, or text in another encoding. For text, pass --encoding",
}


@dataclass(frozen=True)
class Dialect:
    sep: str
    names: list[str]
    fields: int  # in each record: one more than the names if records end with a separator
    start: int  # the offset of the first record
    bom: bytes
    header: list[bytes] | None  # each name as the file spells it
    line_end: bytes
    has_decimal_commas: bool
    row_names: bool = False


class _Record(NamedTuple):
    cells: list[str]
    first: int  # its lines are first..stop-1
    stop: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]

    @property
    def numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and self.cells[0].strip() != "#"

    def could_be_title(self, width: int) -> bool:
        """A comment, or a line that starts with text and is short or half empty, as merged headings leave it."""
        return self.is_comment or (
            bool(self.cells[0].strip()) and (len(self.cells) < width or 2 * len(self.filled) <= width)
        )


def sniff(file: IO[bytes], name: str, options: Reading, log: Log) -> Dialect:
    bom, lines = _first_lines(file, name, options.skip or 0)
    first, separators = options.skip or 0, options.sep or _SEPARATORS
    if first < len(lines) and (stated := re.fullmatch(rb'(?i)"?sep=([ -~\t])"?[,;\t]*\s*', lines[first])):
        first, separators = first + 1, options.sep or stated[1].decode()
        log.guesses.append("Left out the sep= line.")
    titles = options.skip is None and not options.no_header
    sep, records, top, certain = _best_reading(lines, first, separators, titles)
    if not records:
        _refuse_headless(name, lines[first:])
    head, rows = records[top], records[top + 1 :]
    if max(len(record.cells) for record in records) > MAX_COLUMNS:
        raise FoldError(f"{name} has more than {MAX_COLUMNS:,} columns, the limit. Check --sep and its line ends.")
    if sep != "," and len(separators) > 1:
        log.guesses.append(f"Read {name} as separated by {quote(sep)}; --sep overrides that.")
    if not certain:
        raise FoldError(
            f"The header of {name} could be line {records[0].first + 1}, or line {head.first + 1} under a title.\n"
            f"Pass --skip {records[0].first} for the first, or --skip {head.first} for the second."
        )
    if top:
        title = quote(records[0].filled[0].encode("latin-1").decode(errors="replace"))
        log.notes.append(
            f"Left out the title {title} ({count(head.first, 'line')} above the header); --skip overrides that."
        )
    raw = b"".join(lines[head.first : head.stop])
    line_end = raw[len(raw.rstrip(b"\r\n")) :] or b"\n"
    start = len(bom) + sum(map(len, lines[: head.first if options.no_header else head.stop]))
    commas = sep == ";" and any(re.fullmatch(r" *-?[\d.]+,\d+ *", cell) for row in rows for cell in row.cells)
    if options.no_header:
        names = [str(position) for position in range(len(head.cells))]
        return Dialect(sep, names, len(names), start, bom, None, line_end, commas)
    if options.skip is None:
        _refuse_numeric_header(head, name)
    names = [cell.encode("latin-1").decode(errors="surrogateescape") for cell in head.cells]
    header = scan.raw_cells(raw.rstrip(b"\r\n"), ord(sep))
    fields = _usual_width(rows) or len(names)
    if fields < len(names) and not "".join(names[fields:]).strip():
        names, header = names[:fields], header[:fields]
    full = [row for row in rows if len(row.cells) == fields]
    spare = fields > len(names) and 2 * sum(not "".join(row.cells[len(names) :]).strip() for row in full) > len(full)
    row_names = not spare and fields == len(names) + 1 and _has_row_names(full, options, name)
    if spare:
        log.guesses.append("Records end with a spare separator, which is not a column.")
    if row_names:
        log.guesses.append("Records have one field more than the header: read the first as R's row names.")
        names, header = ["", *names], [b"", *header]
    return Dialect(sep, names, fields if spare else len(names), start, bom, header, line_end, commas, row_names)


def _first_lines(file: IO[bytes], name: str, skip: int) -> tuple[bytes, list[bytes]]:
    size = 1 << 16
    while True:
        file.seek(0)
        data = file.read(size)
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        if data[257:262] == b"ustar" and b"\0" in data[:257]:
            raise FoldError(f"{name} is not CSV: it is a tar archive. Unpack it, and name the table to read.")
        for pattern, kind in _NOT_CSV.items():
            if re.match(pattern, data[len(bom) : 256]):
                raise FoldError(f"{name} is not CSV: it looks like {kind}.")
        lines = data[len(bom) :].splitlines(keepends=True)
        if len(data) < size:
            return bom, lines
        if len(lines) > skip + (8 if size < 16 << 20 else 1):
            return bom, lines[:-1]
        if size >= scan.MAX_RECORD and len(lines) <= 1:
            raise FoldError(f"The first line of {name} is over the limit of {scan.MAX_RECORD >> 20} MiB.")
        size *= 2


def _records(lines: list[bytes], first: int, sep: str) -> list[_Record]:
    """Up to 100 records that are not blank. Latin-1 gives each byte a character, whatever the encoding."""
    reader = csv.reader((line.decode("latin-1") for line in [*lines[first:], b""]), delimiter=sep)
    records, at = [], first
    with suppress(csv.Error):  # a huge cell ends the sample
        for cells in islice(reader, 1000):
            record = _Record(cells, at, first + reader.line_num)
            at = record.stop
            if at <= len(lines) and any(cell.strip() for cell in cells):
                records.append(record)
            if len(records) == 100:
                break
    return records


def _best_reading(
    lines: list[bytes], first: int, separators: str, titles: bool
) -> tuple[str, list[_Record], int, bool]:
    """The separator under which most records agree with a header, those records, and `_title_length`."""
    best = None
    for sep in separators:
        if sep != separators[-1] and not any(sep.encode() in line for line in lines[first : first + 30]):
            continue
        records = _records(lines, first, sep)
        top, certain = _title_length(records) if titles else (0, True)
        width, rows = len(records[top].cells) if records else 0, records[top + 1 :]
        usual = _usual_width(rows)
        agree = sum(len(row.cells) == usual for row in rows) if abs(usual - width) <= 1 else 0
        if width > 1 or sep == separators[-1]:
            score = (width > 1, 2 * agree >= len(rows), -top, agree == len(rows), width)
            if best is None or score > best[0]:
                best = (score, sep, records, top, certain)
    assert best
    return best[1:]


def _usual_width(records: list[_Record]) -> int:
    return Counter(len(record.cells) for record in records).most_common(1)[0][0] if records else 0


def _title_length(records: list[_Record]) -> tuple[int, bool]:
    """How many records seem to stand above the header, and whether that is certain enough to leave them out."""
    width = _usual_width(records[len(records) // 2 :])
    top = next((at for at, record in enumerate(records[:-1][:20]) if not record.could_be_title(width)), 0)
    above, rows = records[:top], records[top + 1 :]
    if not top or width < 2 or 5 * sum(len(row.cells) == width for row in rows) < 3 * len(rows):
        return 0, True
    head = records[top]
    recurs = any(a == b and a.strip() for row in rows for a, b in zip(head.cells, row.cells, strict=False))
    lone = all(len(line.filled) == 1 or (line.is_comment and len(line.cells) != width) for line in above)
    padded = all(len(line.cells) == width for line in above)
    wordy = 2 * head.numbers < len(head.filled)
    apart = above[-1].stop < head.first and head.stop == rows[0].first
    has_numbers = 2 * sum(row.numbers > 0 for row in rows) > len(rows)
    stands_out = has_numbers and not head.numbers and all(cell.strip() for cell in head.cells[1:])
    if not recurs and ((apart and (lone or wordy)) or (stands_out and (lone or padded))):
        return top, True
    return (top, False) if lone and ((width > 2 and padded) or (not recurs and (wordy or width > 2))) else (0, True)


def _has_row_names(rows: list[_Record], options: Reading, name: str) -> bool:
    if options.skip is None and len(rows) > 1 and not rows[0].numbers and all(row.numbers for row in rows[1:]):
        raise FoldError(
            f"The first line of {name} is shorter than line {rows[0].stop}, which looks like the header.\n"
            f"If so, pass --skip {rows[0].first}. If the rows start with R's row names, pass --skip 0."
        )
    late_quote = any(cell.lstrip().startswith('"') for row in rows for cell in row.cells)  # as in: 1, "a, b"
    return not late_quote and len({row.cells[0] for row in rows}) == len(rows)


def _refuse_numeric_header(head: _Record, name: str) -> None:
    cells = [cell.strip() for cell in head.filled]
    if head.numbers == len(cells) and cells != [str(position) for position in range(len(cells))]:
        raise FoldError(
            f"The first line of {name} is all numbers, so it does not look like a header.\n"
            f"Pass --no-header if it is data, or --skip {head.first} if it is the header."
        )


def _refuse_headless(name: str, lines: list[bytes]) -> None:
    if any(b'"' in line or len(line) > csv.field_size_limit() for line in lines):
        raise FoldError(
            f"The first line of {name} opens a quote that is never closed, or has a name over "
            f"{csv.field_size_limit():,} bytes.\nMend line 1, or pass over it with --skip 1."
        )
    raise FoldError(f"{name} is empty: it has no header and no rows. Check the file, and --skip if you gave it.")
