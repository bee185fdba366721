"""The report as HTML, for a file or a notebook."""

from __future__ import annotations

import jinja2

from foldmaker.messages import printable
from foldmaker.report.contents import Contents
from foldmaker.report.grids import grids


def render(report: Contents, whole_page: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foldmaker.report", "."),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    if whole_page:
        tables = grids(report, most_splits=200, most_classes=60)
    else:
        tables = grids(report, most_splits=12, most_classes=15)
    faults = [str(fault) for fault in report.faults]
    return environment.get_template("page.html").render(report=report, grids=tables, faults=faults, whole=whole_page)
