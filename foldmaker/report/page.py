"""The report as HTML, for a file or a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jinja2

from foldmaker.messages import printable
from foldmaker.report.grids import fault_text, grids

if TYPE_CHECKING:
    from foldmaker.report.report import Report


def render(report: Report, whole_page: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foldmaker.report", "."),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tables = grids(report, *((200, 60) if whole_page else (12, 15)))
    faults = [fault_text(fault) for fault in report.faults]
    return environment.get_template("page.html").render(report=report, grids=tables, faults=faults, whole=whole_page)
