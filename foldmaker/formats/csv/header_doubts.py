"""Refuses a first line that does not look like the header, judging by the rows under it."""

from __future__ import annotations

from itertools import pairwise

from foldmaker.formats.celltypes import MISSING
from foldmaker.formats.csv.first_lines import Record, is_number
from foldmaker.messages import FoldError, flag

_BLANKS = {*MISSING, "?", "-", ".", "None", "none", "n/a", "na", "#N/A"}
_LEAST_ROWS = 3  # under a second header. Fewer numbers do not make a column of numbers.
_MOST_HEADERS = 3
_YEARS = range(1800, 2200)
_LONG_SCALE = 8  # So many rising numbers are a scale, such as wavelengths, and no row of data.


def refuse_doubtful_header(header: Record, rows: list[Record], name: str) -> None:
    rows = [row for row in rows if row.width == header.width]
    if _is_numbers(header):
        reason = "is all numbers"
    elif looks_like_data(header, rows):
        reason = "has numbers where the columns do" if header.numbers else "has values that its columns repeat"
    else:
        _refuse_second_header(header, rows, name)
        return
    raise FoldError(
        f"The first line of {name} {reason}, so it does not look like a header.\n"
        f"Pass {flag('no_header', True)} if it is data, or {flag('skip', header.first)} if it is the header."
    )


def _is_numbers(header: Record) -> bool:
    """pandas names columns 0, 1, 2 if they have no names."""
    cells = [cell.strip() for cell in header.filled]
    return header.numbers == len(cells) and cells != [str(position) for position in range(len(cells))]


def numeric_columns(rows: list[Record]) -> list[int]:
    found = []
    for position, cells in enumerate(zip(*(row.cells for row in rows), strict=True)):
        filled = [cell for cell in cells if cell.strip() not in _BLANKS]
        if filled and all(map(is_number, filled)):
            found.append(position)
    return found


def looks_like_data(line: Record, rows: list[Record]) -> bool:
    """Whether a line is like the rows under it, which are as wide as it is."""
    if not rows:
        return False
    # One word over numbers settles it, and in most headers that is found within a few cells.
    for position, cell in enumerate(line.cells):
        if _is_word(cell) and is_number(rows[0].cells[position]) and _holds_numbers(rows, position):
            return False
        if _names_codes(cell, position, rows):
            return False
    numbers = [cell for cell in line.cells if is_number(cell)]
    repeated = [cell for at, cell in enumerate(line.cells) if _is_word(cell) and _is_repeated(cell, at, rows)]
    if not numbers:
        return line.width > 1 and 2 * len(repeated) >= line.width
    if not numeric_columns(rows):
        return False
    if repeated:
        return True
    has_blank_corner = not line.cells[0].strip()  # as over an index, or the row names of a matrix
    return not (_are_names(numbers) or has_blank_corner)


def _is_repeated(cell: str, position: int, rows: list[Record]) -> bool:
    """Whether several rows have this cell in its column."""
    return [row.cells[position] for row in rows].count(cell) > 1


def _names_codes(cell: str, position: int, rows: list[Record]) -> bool:
    """Whether a plain word stands over codes that all have a digit, as id does over r1 and r2."""
    is_plain = _is_word(cell) and not any(map(str.isdigit, cell))
    return is_plain and len(rows) >= _LEAST_ROWS and all(any(map(str.isdigit, row.cells[position])) for row in rows)


def _holds_numbers(rows: list[Record], position: int) -> bool:
    return not any(_is_word(row.cells[position]) for row in rows)


def _is_word(cell: str) -> bool:
    return cell.strip() not in _BLANKS and not is_number(cell)


def _are_names(cells: list[str]) -> bool:
    """Whether numbers are the names of columns: years, positions or a scale."""
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    steps = {second - first for first, second in pairwise(numbers)}
    is_monotonic = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    if all(cell.strip().isdecimal() for cell in cells):
        if is_monotonic and all(number in _YEARS for number in numbers):
            return True
        if steps == {1} and numbers[0] in (0, 1) and numbers != [1, 2]:  # A mere 1, 2 could as well be data.
            return True
    return is_monotonic and len(numbers) >= _LONG_SCALE


def _refuse_second_header(header: Record, rows: list[Record], name: str) -> None:
    """A line of units or of longer names would be a row, and turn each column of numbers into text."""
    lines = next((number for number, row in enumerate(rows[: _MOST_HEADERS + 1]) if row.numbers), 0)
    data = rows[lines:]
    if not lines or len(data) < _LEAST_ROWS:
        return
    columns = numeric_columns(data)
    if columns and _is_dashes(rows[0], data):
        raise FoldError(
            f"Line {rows[0].first + 1} of {name} has only dashes, so it looks like a line of units.\n"
            f"Delete it, or pass {flag('skip', header.first)} if it is data."
        )
    cells = [rows[0].cells[position] for position in columns]
    if any(map(_is_word, cells)) and all(_is_word(cell) or cell == "-" for cell in cells):
        last = rows[lines - 1]
        raise FoldError(
            f"Line {rows[0].first + 1} of {name} has words in all the columns of numbers, so it looks like a second "
            f"header.\nPass {flag('skip', last.first)} to take line {last.first + 1} as the header, or "
            f"{flag('skip', header.first)} if it is data. If it gives units, delete it."
        )


def _is_dashes(line: Record, rows: list[Record]) -> bool:
    """Whether a line is nothing but dashes, in a table that does not write a missing value so."""
    return {cell.strip() for cell in line.filled} == {"-"} and not any("-" in row.cells for row in rows)
