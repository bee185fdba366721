"""A report's contents as tables and sentences, shortened to fit. The text, the page and the figure share them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldmaker.messages import clip, count, listing, printable, quote

if TYPE_CHECKING:
    from foldmaker.audit.faults import Fault
    from foldmaker.report.report import Report


@dataclass
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    remarks: list[str]
    shades: list[list[float]]  # for each cell: how far its count is over or under its share, from -1 to 1


def commonest(target: dict[str, Any], most: int) -> list[int]:
    """All classes in their own order or, if there are too many, the commonest first."""
    places = list(range(len(target["names"])))
    return places if len(places) <= most else sorted(places, key=lambda at: -target["totals"][at])[:most]


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.5g}"


def fault_text(fault: Fault) -> str:
    examples = [clip(example, 120) for example in fault.examples]
    total = len(examples) if fault.kind == "future" else fault.count
    return f"{fault.message}: {listing(examples, 2 if fault.kind == 'future' else 10, total)}."


def balance_text(target: dict[str, Any]) -> list[str]:
    name, remarks = quote(target["column"]), []
    if "mean_range" in target:
        own, random = (number(float(f"{target[key]:.3g}")) for key in ("mean_range", "random_mean_range"))
        remarks.append(f"The fold means of {name} span {own}; random folds would give about {random}.")
    elif "imbalance" in target:
        own, random = (
            number(float(f"{round(target.get(key, 0), 4):.3g}")) for key in ("imbalance", "random_imbalance")
        )
        remarks.append(
            f"The imbalance of {name} is {own}"
            + f"; random folds would give about {random}" * ("random_imbalance" in target)
            + "."
        )
    return remarks


def grids(report: Report, most_splits: int, most_classes: int) -> list[Grid]:
    """The sizes of the splits, then one table for each target."""
    shown, holdout = report.splits[:most_splits], report.holdout
    names = [clip(split["name"], 24) for split in shown] + ["holdout"] * bool(holdout)
    records = shown + ([{"valid": holdout["rows"], "groups": holdout["groups"]}] if holdout else [])
    keys = [key for key in ("train", "valid", "unused", "groups", "valid_time") if any(r.get(key) for r in records)]

    def cell(value: Any) -> str:
        return "" if value is None else " to ".join(value) if isinstance(value, list) else f"{value:,}"

    rows = [[name, *(cell(record.get(key)) for key in keys)] for name, record in zip(names, records, strict=True)]
    hidden = report.split_count - len(shown)
    header = ["fold" if len(report.columns) < report.split_count else "split", *(key.replace("_", " ") for key in keys)]
    remarks = [f"... and {count(hidden, 'more split')}."] * bool(hidden)
    result = [Grid("Rows", header, rows, remarks, [[0.0] * len(row) for row in rows])]
    for at, target in enumerate(report.targets):
        picked = commonest(target, most_classes)
        counts, means = target["counts"][: len(shown)], target.get("means", [])[: len(shown)]
        if holdout:
            held = holdout["targets"][at]
            by_name = dict(zip(held["names"], held["counts"][0], strict=True))
            counts, means = (
                [*counts, [by_name.get(name, 0) for name in target["names"]]],
                means + held.get("means", []),
            )
        if "means" in target:
            cells, heads = [[number(mean)] for mean in means], ["mean"]
            shades = [[0.0]] * len(cells)
        else:
            cells, heads = (
                [[f"{row[c]:,}" for c in picked] for row in counts],
                [clip(target["names"][c], 18) for c in picked],
            )
            fair = [[target["totals"][c] * record["valid"] / report.rows for c in picked] for record in records]
            shades = [
                [_shade(row[c], e) for c, e in zip(picked, want, strict=True)]
                for row, want in zip(counts, fair, strict=True)
            ]
        left = 0 if "means" in target else len(target["names"]) + target["unlisted"] - len(picked)
        remarks = [f"... and {count(left, 'rarer ' + target['kind'])} of {quote(target['column'])}."] * bool(left)
        rows = [[name, *row] for name, row in zip(names, cells, strict=True)]
        title = printable(target["column"])
        result.append(Grid(title, [header[0], *heads], rows, remarks + balance_text(target), [[0, *s] for s in shades]))
    return result


def _shade(found: int, fair: float) -> float:
    return 0.0 if abs(found - fair) < 1 else max(min((found - fair) / max(fair, 1), 1), -1)
