"""Guesses whether a title stands above the header of a CSV file."""

from typing import NamedTuple

from foldmaker.formats.csv.first_lines import Record, usual_width
from foldmaker.formats.csv.header_doubts import looks_like_data

_MAX_SEARCHED = 20  # records among which the header is looked for
_REGULAR_SHARE = 0.6  # A table has the usual width in at least this share of its rows.


class Title(NamedTuple):
    length: int  # how many records stand above the header
    is_certain: bool  # enough to leave them out without asking


NO_TITLE = Title(0, is_certain=True)


def find_title(records: list[Record]) -> Title:
    """Find the records above the header, which is the first that could not be a title and has a table under it."""
    width = usual_width(records[len(records) // 2 :])
    comments = find_comments(records).length
    if comments and (title := _under_comments(records, comments, width)):
        return title
    searched = records[:-1][:_MAX_SEARCHED]  # The last record cannot be the header, since no row would be left.
    length = next((position for position, record in enumerate(searched) if not _could_be_title(record, width)), 0)
    if not length or width < 2:
        return NO_TITLE
    rows = records[length + 1 :]
    regular_rows = sum(row.width == width for row in rows)
    if regular_rows < _REGULAR_SHARE * len(rows):
        return NO_TITLE
    return _choose_title(records[:length], records[length], rows, width)


def find_comments(records: list[Record]) -> Title:
    """Find the leading lines that start with #. If later ones do too, all are data, such as colours or hashtags."""
    length = next((position for position, record in enumerate(records) if not _starts_with_hash(record)), 0)
    if any(map(_starts_with_hash, records[length:])):
        return NO_TITLE
    return Title(length, is_certain=True)


def _starts_with_hash(record: Record) -> bool:
    """Return whether a record starts with #, other than as the name of a spreadsheet's first column."""
    return _is_comment(record) or (record.cells[0] == "#" and record.is_spaced)


def has_lone_hash(header: Record, rows: list[Record]) -> bool:
    """Return whether the header is like "# x y z" over three columns, as NumPy writes it."""
    return header.is_spaced and header.cells[0] == "#" and header.width == usual_width(rows) + 1


def _under_comments(records: list[Record], comments: int, width: int) -> Title | None:
    """Return the title that the leading comments form, or None if they do not settle it.

    The last comment is the header if it fits the rows and data follows it. If it does not fit, all are the title.
    """
    last, following, *rows = records[comments - 1 :]
    fits = len(last.filled) == last.width == width or has_lone_hash(last, records[comments:])
    if following.width != width:
        return None
    if not fits:
        return Title(comments, is_certain=True)
    rows = [row for row in rows if row.width == width]
    if following.numbers == len(following.filled) or looks_like_data(following, rows):
        # In "#tag,y" over "#cats,1", the second line may as well be a row.
        may_be_row = comments > 1 and records[0].width == width and not last.cells[0].startswith("# ")
        return Title(comments - 1, is_certain=not may_be_row)
    return None


def _could_be_title(record: Record, width: int) -> bool:
    """Return whether a record is a comment, or starts with text and is short or half empty, like a merged heading."""
    if _is_comment(record):
        return True
    if not record.cells[0].strip():
        return False
    return record.width < width or 2 * len(record.filled) <= width


def _is_comment(record: Record) -> bool:
    first = record.cells[0]
    return first.startswith("#") and first.strip() != "#"


def _choose_title(above: list[Record], header: Record, rows: list[Record], width: int) -> Title:
    """Decide between a title over `header`, and a table whose first records merely look like one."""
    # A lone cell is one piece of text, even if it is a comment that holds separators.
    lone_cells_above = all(len(line.filled) == 1 or (_is_comment(line) and line.width != width) for line in above)
    padded_above = all(record.width == width for record in above)
    is_mostly_words = 2 * header.numbers < len(header.filled)
    # A blank line separates the header from what is above it, and none from its rows.
    is_set_apart = above[-1].stop < header.first and header.stop == rows[0].first
    # A name that turns up again in its own column is more likely a value.
    pairs = (pair for row in rows for pair in zip(header.cells, row.cells, strict=False))
    recurs = any(name == cell and name.strip() for name, cell in pairs)

    if not recurs:
        if is_set_apart and (lone_cells_above or is_mostly_words):
            return Title(len(above), is_certain=True)
        if _stands_out(header, rows) and (lone_cells_above or padded_above):
            return Title(len(above), is_certain=True)
    if lone_cells_above:
        if width > 2 and padded_above:
            return Title(len(above), is_certain=False)
        if not recurs and (is_mostly_words or width > 2):
            return Title(len(above), is_certain=False)
    return NO_TITLE


def _stands_out(header: Record, rows: list[Record]) -> bool:
    """Return whether the header is all words, over rows that mostly hold numbers. Its first name may be blank."""
    rows_with_numbers = sum(row.numbers > 0 for row in rows)
    if 2 * rows_with_numbers <= len(rows) or header.numbers:
        return False
    return all(cell.strip() for cell in header.cells[1:])
