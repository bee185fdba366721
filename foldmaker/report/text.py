"""The report as terminal text."""

from __future__ import annotations

from foldmaker.messages import clip, flag, listing, printable
from foldmaker.report.contents import Contents
from foldmaker.report.grids import Grid, grids

WIDTH = 100


def aligned(rows: list[list[str]]) -> list[str]:
    """An indented table, with each column set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def _tables(sizes: Grid, targets: list[Grid]) -> list[str]:
    """Targets stand beside the sizes while the line has room, and then in tables of their own."""
    tables = [[sizes.header, *sizes.rows]]
    for grid in targets:
        corner, first, *others = grid.header
        table = [[corner, f"{clip(grid.title, 24)}: {first}", *others], *grid.rows]
        beside = [[*left, *right[1:]] for left, right in zip(tables[-1], table, strict=True)]
        if len(aligned(beside)[0].removeprefix("  ")) <= WIDTH:
            tables[-1] = beside
        else:
            tables.append(table)
    return [line for table in tables for line in ["", *aligned(table)]]


def _named(outputs: list[str]) -> str:
    return " and ".join(outputs) if len(outputs) <= 2 else listing(outputs, 4)


def render(report: Contents) -> str:
    sizes, *targets = grids(report, most_splits=10, most_classes=7)
    lines = [report.scheme, *_tables(sizes, targets), ""]
    lines += [remark for grid in (sizes, *targets) for remark in grid.remarks]
    lines += report.guesses
    lines += [f"Note: {note}" for note in report.notes]
    lines += [f"Hint: {hint}" for hint in report.hints]
    lines += [f"Fault: {fault}" for fault in report.faults]
    lines.append(report.verdict)
    if report.command != "check":
        lines.append(f"Fingerprint: {report.fingerprint}")
    if report.shuffled:
        lines.append(f"The rows are shuffled; {flag('keep_order', True)} leaves them in place.")
    if report.outputs:
        lines.append(f"Wrote {_named(report.outputs)}. To train:")
        lines += [f"  {line}" for line in (report.usage or "").splitlines()]
    return "\n".join(map(printable, lines))
