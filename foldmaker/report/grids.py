"""A report's contents as tables, shortened to fit. The text and the page share them."""

from dataclasses import dataclass, field

from foldmaker.report.contents import Contents
from foldmaker.report.rows import Entry, Row, is_one_column, rarest, rows_of, selection
from foldmaker.report.values import duration, number
from foldmaker.util.messages import clip, count, quote

NAME_WIDTH = 24
_CLASS_WIDTH = 18
_SIZES = ("train", "valid", "unused", "groups", "valid_time", "gap")


@dataclass
class Grid:
    """A table of text, whose first column names the splits."""

    title: str
    header: list[str]
    rows: list[list[str]]
    long_header: list[str] | None = None  # a header that needs no title, if the grid can do without
    shades: dict[tuple[int, int], float] = field(default_factory=dict)  # how far a cell is off its share, -1 to 1


def grids(report: Contents, most_splits: int, most_classes: int) -> list[Grid]:
    """Return a table of the splits' sizes, and then one for each target."""
    rows = rows_of(report, most_splits)
    tables = [_sizes_grid(report, rows)]
    for place, target in enumerate(report.targets):
        if target["kind"] == "number":
            tables.append(_means_grid(report, rows, place))
        else:
            tables.append(_counts_grid(report, rows, place, most_classes))
    return tables


def hidden_splits(report: Contents, most_splits: int) -> list[str]:
    hidden = report.split_count - len(report.splits[:most_splits])
    return [f"... and {count(hidden, 'more ' + report.split_noun)}."] if hidden else []


def title_of(report: Contents, target: Entry) -> str:
    """Return the title of a table or a chart of one target in each split."""
    units = "boxes" if target.get("unit") == "box" else "rows"
    counted = units.capitalize() if report.split_noun == "part" else f"Validation {units}"
    return f"{counted} by {quote(target['column']) if is_one_column(target) else 'label'}"


def short_name(row: Row) -> str:
    return clip(row.split["name"], NAME_WIDTH)


def _sizes_grid(report: Contents, rows: list[Row]) -> Grid:
    keys = [key for key in _SIZES if any(row.split.get(key) for row in rows)]
    header = [key.replace("_", " ") for key in keys]
    if report.split_noun == "part":  # A part's own rows are listed as its valid side.
        header = [{"valid": "rows", "valid time": "time"}.get(word, word) for word in header]
    cells = [[short_name(row), *(_size_cell(report, row, key) for key in keys)] for row in rows]
    return Grid("Rows", [report.split_noun, *header], cells)


def _size_cell(report: Contents, row: Row, key: str) -> str:
    value = row.split.get(key)
    if value is None:
        return ""
    if key == "gap":
        return gap_text(report, value)
    return " to ".join(value) if key == "valid_time" else f"{value:,}"


def gap_text(report: Contents, gap: float) -> str:
    assert report.time is not None
    return duration(gap, report.time["dates"]) if gap > 0 else "overlap"


def _means_grid(report: Contents, rows: list[Row], place: int) -> Grid:
    column = report.targets[place]["column"]
    cells = [[short_name(row), number(row.targets[place].mean)] for row in rows]
    long_header = [report.split_noun, f"mean {clip(column, NAME_WIDTH)}"]
    return Grid(f"The mean of {quote(column)}", [report.split_noun, "mean"], cells, long_header)


def _counts_grid(report: Contents, rows: list[Row], place: int, most_classes: int) -> Grid:
    target = report.targets[place]
    shown = rarest(target, most_classes)
    names = [clip(target["names"][code], _CLASS_WIDTH) for code in shown]
    chosen = selection(target, len(shown))
    grid = Grid(title_of(report, target) + chosen, [report.split_noun, *names], [])
    if not chosen and is_one_column(target):
        grid.long_header = [report.split_noun, *(f"{clip(target['column'], NAME_WIDTH)}={name}" for name in names)]
    grid.rows = [[short_name(row)] for row in rows]
    for cell, code in enumerate(shown, 1):
        shares = _fair_shares(report, rows, place, code)
        for line, row in enumerate(rows):
            found = row.targets[place].counts[code]
            grid.rows[line].append(f"{found:,}")
            excess = found - shares[line]
            grid.shades[line, cell] = 0.0 if abs(excess) < 1 else max(min(excess / max(shares[line], 1), 1), -1)
    return grid


def _fair_shares(report: Contents, rows: list[Row], place: int, code: int) -> list[float]:
    """Return each split's fair share of one class: equal among folds, and otherwise in proportion to its rows."""
    target = report.targets[place]
    total = target["totals"][code]
    are_equal = target.get("evenness", {}).get("equal_shares")
    validated = sum(counts[code] for counts in target["counts"])
    shares = []
    for row in rows:
        size = row.split["valid"]
        if row.is_holdout:  # The report's totals leave its rows out.
            shares.append((total + row.targets[place].counts[code]) * size / (report.rows + size))
        elif are_equal:
            shares.append(validated / len(target["counts"]))
        else:
            shares.append(total * size / report.rows)
    return shares
