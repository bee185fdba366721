"""Refuses a first line unless something shows that it is the header, and not a sample."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import NamedTuple

from foldmaker.formats.csv.first_lines import Record, is_number
from foldmaker.util.messages import FoldError, flag
from foldmaker.values.celltypes import MISSING

_BLANKS = {*MISSING, "?", "-", ".", "None", "none", "n/a", "na", "#N/A"}
_LEAST_ROWS = 3  # under a second header. Fewer numbers do not make a column of numbers.
_MOST_HEADERS = 3
_YEARS = range(1800, 2200)
_LONG_SCALE = 8  # So many rising numbers are a scale, such as wavelengths, and no row of data.
_NEARLY_ALL = 0.95
_ROWS_A_VALUE = 3  # in a column of few values
_SHORT_CODE = 3  # characters
_MOST_COLUMNS = 200  # that are looked at, from either end
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,4}$")
_DIGIT = re.compile(r"\d")
_PROSE = re.compile(r"(?:\S+\s+){3}\S")
_FORMS = [re.compile(r"[/\\]"), _EXTENSION, re.compile(r"[.!]$")]
_LONG_CODE = 10  # characters
# A cell differs in kind from a column if it lacks one of these traits, and nearly all the values have it: a digit,
# punctuation, a space, a capital first, no small letter, a letter beyond ASCII, four words.
_TRAITS = [*map(re.compile, (r"\d", r"[^\w\s]", r"\s", r"^[A-Z]", r"^[^a-z]*$", r"[\x80-\xff]")), _PROSE]
# Names often have one of these. A cell differs if it does, and no value does.
_TRAITS_OF_NAMES = [*map(re.compile, (r"^[A-Z]", "_", r"\d$", r"\?$"))]


class Votes(NamedTuple):
    """How many cells of a line differ in kind from their columns, and how many are like the values there."""

    header: int
    data: int


def refuse_doubtful_header(header: Record, rows: list[Record], name: str, known_names: Collection[str]) -> None:
    """Raise unless an option or another table names one of the line's cells, or the cells differ from their columns."""
    rows = [row for row in rows if row.width == header.width]
    is_named = any(_is_word(cell) and _normalized(cell) in known_names for cell in header.cells)
    reason = None if is_named else _reason_to_doubt(header, rows)
    if reason:
        raise FoldError(
            f"The first line of {name} {reason}, so it does not look like a header.\n"
            f"Pass {flag('no_header', True)} if it is data, or {flag('skip', header.first)} if it is the header."
        )
    _refuse_second_header(header, rows, name)


def _normalized(cell: str) -> str:
    return cell.encode("latin-1").decode(errors="replace").strip().removeprefix("#").strip().casefold()


def _reason_to_doubt(header: Record, rows: list[Record]) -> str | None:
    """Return why the line does not look like a header, for a message, or None if it does."""
    cells = [cell.strip() for cell in header.filled]
    are_positions = cells == [str(position) for position in range(len(cells))]  # as pandas names columns
    if header.numbers == len(cells) and not are_positions:
        return "is all numbers"
    votes = count_votes(header, rows)
    if not rows or votes.header > votes.data:
        return None
    return "has numbers where the columns do" if header.numbers else "is like the lines under it"


def looks_like_data(line: Record, rows: list[Record]) -> bool:
    """Return whether a line is like the rows under it, which are as wide as it is."""
    votes = count_votes(line, rows)
    return votes.data >= votes.header and bool(votes.data or (line.numbers and numeric_columns(rows)))


def count_votes(line: Record, rows: list[Record]) -> Votes:
    """Compare each cell with its column. If the line has numbers over numbers, only strong differences count."""
    if not rows:
        return Votes(0, 0)
    strong = weak = data = 0
    numbers = []
    under_numbers = []
    for position in sorted({*range(line.width)[:_MOST_COLUMNS], *range(line.width)[-_MOST_COLUMNS:]}):
        cell = line.cells[position].strip()
        values = [value for row in rows if (value := row.cells[position].strip()) not in _BLANKS]
        if is_number(cell):
            numbers.append(cell)
            under_numbers.append(values)
        elif not cell:  # as over an index, or the row names of a matrix
            strong += position == 0 and len(set(values)) == len(rows)
        elif cell in _BLANKS or not values:
            continue
        elif _is_like(cell, values):
            data += 1
        elif _has_same_form(cell, values):
            continue
        elif _share(is_number, values) >= _NEARLY_ALL or (not _DIGIT.search(cell) and all(map(_DIGIT.search, values))):
            strong += 1
        else:
            weak += _differs(cell, values)
    if _are_names(numbers, under_numbers):
        return Votes(strong + weak + 1, data)
    has_numeric_data = any(values and all(map(is_number, values)) for values in under_numbers)
    return Votes(strong if has_numeric_data else strong + weak, data)


def _is_like(cell: str, values: list[str]) -> bool:
    """Return whether the cell recurs, or is a numbered name, a file or a sentence as the values are."""
    if values.count(cell) > (len(values) > _LEAST_ROWS):
        return True
    if _DIGIT.search(cell) and _without_digits(cell) in map(_without_digits, values):
        return True
    if extension := _EXTENSION.search(cell):
        return any(value.endswith(extension[0]) for value in values)
    if cell.endswith("?") and not any(value.endswith("?") for value in values):  # as over the answers of a survey
        return False
    return bool(_PROSE.match(cell)) and _share(_PROSE.match, values) > 0.5 and not _is_short(cell, values)


def _has_same_form(cell: str, values: list[str]) -> bool:
    """Return whether the cell is a path, a file, a sentence or a long code as most values are. A name could be too."""
    if any(form.search(cell) and _share(form.search, values) > 0.5 for form in _FORMS):
        return True
    return len(cell) >= _LONG_CODE and {len(cell)} == set(map(len, values))


def _without_digits(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _differs(cell: str, values: list[str]) -> bool:
    """Return whether a cell that is no number differs in kind from the values under it."""
    if _share(is_number, values) > 0.5:
        return True
    totals = Counter(values)
    recurring = _share(lambda value: totals[value] > 1, values)
    has_few_values = recurring >= _NEARLY_ALL or _ROWS_A_VALUE * len(totals) <= len(values)
    if (has_few_values and cell not in totals) or _is_short(cell, values):
        return True
    lengths = set(map(len, values))
    if len(cell) not in lengths and (len(lengths) == 1 or len(cell) > _SHORT_CODE >= max(lengths)):
        return True
    if any(not trait.search(cell) and _share(trait.search, values) >= _NEARLY_ALL for trait in _TRAITS):
        return True
    return any(trait.search(cell) and not _share(trait.search, values) for trait in _TRAITS_OF_NAMES)


def _is_short(cell: str, values: list[str]) -> bool:
    return _share(lambda value: len(value) > 2 * len(cell), values) >= _NEARLY_ALL


def _share(has: Callable[[str], object], values: list[str]) -> float:
    return sum(bool(has(value)) for value in values) / len(values)


def _are_names(cells: list[str], columns: list[list[str]]) -> bool:
    """Return whether numbers are the names of their columns: years, positions or a scale, over values that are not."""
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    steps = {second - first for first, second in pairwise(numbers)}
    is_monotonic = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    if not cells or not is_monotonic:
        return False
    if all(map(str.isdecimal, cells)):
        over_integers = [all(map(str.isdecimal, values)) for values in columns]
        if all(number in _YEARS for number in numbers):
            return not all(over_integers) or not any(int(values[0]) in _YEARS for values in columns if values)
        if steps <= {1} and numbers[0] in (0, 1) and numbers not in ([1], [1, 2]):
            # A mere 0, 1 could as well be data, as in a list of edges.
            is_unlike = len(cells) == 2 and not any(cell in values for cell in cells for values in columns)
            return len(cells) > 2 or is_unlike or not all(over_integers)
    return len(numbers) >= _LONG_SCALE


def numeric_columns(rows: list[Record]) -> list[int]:
    found = []
    for position, cells in enumerate(zip(*(row.cells for row in rows), strict=True)):
        filled = [cell for cell in cells if cell.strip() not in _BLANKS]
        if filled and all(map(is_number, filled)):
            found.append(position)
    return found


def _is_word(cell: str) -> bool:
    return cell.strip() not in _BLANKS and not is_number(cell)


def _refuse_second_header(header: Record, rows: list[Record], name: str) -> None:
    """Raise at a line of units or of longer names. It would be a row, and turn each column of numbers into text."""
    lines = next((number for number, row in enumerate(rows[: _MOST_HEADERS + 1]) if row.numbers), 0)
    data = rows[lines:]
    if not lines or len(data) < _LEAST_ROWS:
        return
    columns = numeric_columns(data)
    has_only_dashes = {cell.strip() for cell in rows[0].filled} == {"-"}
    # If the data has dashes too, they stand for missing values.
    if columns and has_only_dashes and not any("-" in row.cells for row in data):
        raise FoldError(
            f"Line {rows[0].first + 1} of {name} has only dashes, so it looks like a line of units.\n"
            f"Delete it, or pass {flag('skip', header.first)} if it is data."
        )
    cells = [rows[0].cells[position] for position in columns]
    has_only_words = any(map(_is_word, cells)) and all(_is_word(cell) or cell == "-" for cell in cells)
    if has_only_words and not count_votes(rows[0], data).data:
        last = rows[lines - 1]
        raise FoldError(
            f"Line {rows[0].first + 1} of {name} has words in all the columns of numbers, so it looks like a second "
            f"header.\nPass {flag('skip', last.first)} to take line {last.first + 1} as the header, or "
            f"{flag('skip', header.first)} if it is data. If it gives units, delete it."
        )
