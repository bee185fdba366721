"""Fits the header of a CSV file to the rows under it."""

from typing import NamedTuple

from foldmaker.formats.csv.first_lines import Record, usual_width
from foldmaker.formats.csv.header_doubts import refuse_doubtful_header
from foldmaker.formats.csv.titles import has_lone_hash
from foldmaker.formats.text import scan
from foldmaker.formats.text.syntax import Syntax
from foldmaker.options import Reading
from foldmaker.util.messages import FoldError, Log, flag


class Columns(NamedTuple):
    names: list[str]
    raw_names: list[bytes] | None  # each name as raw bytes, or None without a header
    fields: int  # in each record
    row_names: bool = False


def named_columns(
    header: Record, raw: bytes, rows: list[Record], *, syntax: Syntax, options: Reading, name: str, log: Log
) -> Columns:
    """Return the columns under a header whose bytes are `raw`. Raise if a guessed header does not look like one."""
    is_guessed = options.skip is None
    if is_guessed:
        refuse_doubtful_header(header, rows, name, options.known_names)
    names = [cell.encode("latin-1").decode(errors="surrogateescape") for cell in header.cells]
    raw_names = scan.raw_cells(raw.rstrip(b"\r\n"), syntax)
    if has_lone_hash(header, rows):
        del names[0], raw_names[0]
    fields = usual_width(rows) or len(names)
    if fields < len(names) and _are_blank(names[fields:]):
        return Columns(names[:fields], raw_names[:fields], fields)

    usual_rows = [row for row in rows if row.width == fields]
    if fields > len(names) and 2 * sum(_are_blank(row.cells[len(names) :]) for row in usual_rows) > len(usual_rows):
        log.guesses.append("Records end with a spare separator, which is not a column.")
        return Columns(names, raw_names, fields)
    if fields == len(names) + 1:
        if is_guessed:
            _refuse_header_among_rows(usual_rows, name)
        if len(usual_rows) == len(rows) and _have_row_names(rows):
            log.guesses.append("Records have one field more than the header: read the first as R's row names.")
            return Columns(["", *names], [b"", *raw_names], fields, row_names=True)
    return Columns(names, raw_names, len(names))


def _are_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _have_row_names(rows: list[Record]) -> bool:
    """Return whether the first cells could be row names, which are distinct.

    A quote after a space, as in `1, "a, b"`, would be another reason for the extra field.
    """
    has_quotes = any(cell.lstrip().startswith('"') for row in rows for cell in row.cells)
    return not has_quotes and len({row.cells[0] for row in rows}) == len(rows)


def _refuse_header_among_rows(rows: list[Record], name: str) -> None:
    """Raise if only the first row has no numbers, since it may be the real header."""
    if len(rows) > 1 and not rows[0].numbers and all(row.numbers for row in rows[1:]):
        raise FoldError(
            f"The first line of {name} is shorter than line {rows[0].stop}, which looks like the header.\n"
            f"If so, pass {flag('skip', rows[0].first)}. If the rows start with R's row names, pass {flag('skip', 0)}."
        )
