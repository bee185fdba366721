"""The report as HTML, for a file or a notebook."""

import jinja2

from foldmaker.report.charts import COLOURS, distribution, timeline
from foldmaker.report.contents import Contents
from foldmaker.report.grids import grids, hidden_splits
from foldmaker.report.rows import rows_of
from foldmaker.report.sentences import against_chance, plain_words
from foldmaker.util.messages import printable

_MOST_TRACKS = 30  # of a chart
# The most splits and the most classes that a table lists:
_ON_A_PAGE = (200, 60)
_IN_A_NOTEBOOK = (12, 15)


def template(name: str) -> jinja2.Template:
    """Load a template of this package. It escapes all text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foldmaker.report", "."),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.2f}%"
    return environment.get_template(name)


def render(report: Contents, whole_page: bool) -> str:
    most_splits, most_classes = _ON_A_PAGE if whole_page else _IN_A_NOTEBOOK
    most_tracks = min(most_splits, _MOST_TRACKS)
    rows = rows_of(report, most_tracks)
    sizes, *tables = grids(report, most_splits, most_classes)
    charts = [timeline(report, rows)]
    counts = []
    for place, target in enumerate(report.targets):
        if target["kind"] == "number":  # Its chart gives the means too.
            charts.append(distribution(report, rows, place))
        else:
            counts.append(tables[place])
    return template("page.html").render(
        report=report,
        whole=whole_page,
        faults=[str(fault) for fault in report.faults],
        words=plain_words(report),
        charts=list(filter(None, charts)),
        colours=COLOURS,
        hidden_tracks=hidden_splits(report, most_tracks),
        grids=[sizes, *counts],
        hidden_rows=hidden_splits(report, most_splits),
        is_shaded=any(any(grid.shades.values()) for grid in counts),
        figures=[line for target in report.targets for line in against_chance(target)],
    )
