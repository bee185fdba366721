"""The report as terminal text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foldmaker.messages import clip, printable, spelled
from foldmaker.report.grids import Grid, fault_text, grids

if TYPE_CHECKING:
    from foldmaker.report.report import Report

WIDTH = 100


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def _tables(sizes: Grid, targets: list[Grid]) -> list[str]:
    """Targets stand beside the sizes while the line has room, and then in tables of their own."""
    tables = [[sizes.header, *sizes.rows]]
    for grid in targets:
        first = f"{clip(grid.title, 24)}: {grid.header[1]}"
        table = [[grid.header[0], first, *grid.header[2:]], *grid.rows]
        joined = [[*left, *right[1:]] for left, right in zip(tables[-1], table, strict=True)]
        tables[-1:] = [joined] if len(aligned(joined)[0]) <= WIDTH else [tables[-1], table]
    return [line for table in tables for line in ["", *("  " + line for line in aligned(table))]]


def render(report: Report) -> str:
    sizes, *targets = grids(report, most_splits=10, most_classes=7)
    lines = [report.scheme, *_tables(sizes, targets), ""]
    lines += [remark for grid in (sizes, *targets) for remark in grid.remarks]
    lines += report.guesses
    lines += [f"Note: {note}" for note in report.notes]
    lines += [f"Hint: {hint}" for hint in report.hints]
    lines += [f"Fault: {fault_text(fault)}" for fault in report.faults]
    lines.append(report.verdict)
    if report.command != "check":
        lines.append(f"Fingerprint: {report.fingerprint}")
    if report.shuffled:
        lines.append(f"The rows are shuffled; {spelled(keep_order=True)} leaves them in place.")
    if report.outputs:
        lines.append(f"Wrote {' and '.join(report.outputs)}." + " To train:" * bool(report.usage))
    lines += [f"  {line}" for line in (report.usage or "").splitlines()]
    return "\n".join(map(printable, lines))
