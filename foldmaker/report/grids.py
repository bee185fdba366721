"""A report's contents as tables and sentences, shortened to fit. The text, the page and the figure share them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from foldmaker.messages import clip, count, printable, quote
from foldmaker.report.contents import Contents

Entry = dict[str, Any]  # one of a report's `splits` or `targets`
_SIZES = ("train", "valid", "unused", "groups", "valid_time")


@dataclass
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    remarks: list[str]
    shades: list[list[float]]  # for each cell: how far its count is over or under its share, from -1 to 1


def commonest(target: Entry, most: int) -> list[int]:
    """All classes in their own order or, if there are too many, the commonest first."""
    places = list(range(len(target["names"])))
    if len(places) > most:
        places.sort(key=lambda place: -target["totals"][place])
    return places[:most]


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.5g}"


def _roughly(value: float) -> str:
    return number(float(f"{value:.3g}"))


def balance_text(target: Entry) -> list[str]:
    name = quote(target["column"])
    if "mean_range" in target:
        own = f"The fold means of {name} span {_roughly(target['mean_range'])}"
        return [f"{own}; random folds would give about {_roughly(target['random_mean_range'])}."]
    if "imbalance" not in target:
        return []
    own = f"The imbalance of {name} is {_roughly(round(target['imbalance'], 4))}"
    if "random_imbalance" not in target:
        return [f"{own}."]
    return [f"{own}; random folds would give about {_roughly(round(target['random_imbalance'], 4))}."]


def grids(report: Contents, most_splits: int, most_classes: int) -> list[Grid]:
    """The sizes of the splits, then one table for each target. A hold-out is the last row of each."""
    splits = report.splits[:most_splits]
    hidden = report.split_count - len(splits)
    targets = [_first_splits(target, len(splits)) for target in report.targets]
    if report.holdout:
        splits = [*splits, {"name": "holdout", "valid": report.holdout["rows"], "groups": report.holdout["groups"]}]
        targets = [_with_holdout(*pair) for pair in zip(targets, report.holdout["targets"], strict=True)]
    corner = "fold" if len(report.columns) < report.split_count else "split"
    if report.command == "split":
        corner = "part"
    sizes = _sizes_grid(corner, splits)
    if report.command == "split":  # A part's own rows are listed as its valid side.
        sizes.header = [{"valid": "rows", "valid time": "time"}.get(word, word) for word in sizes.header]
    if hidden:
        sizes.remarks.append(f"... and {count(hidden, 'more split')}.")
    return [sizes, *(_target_grid(corner, target, splits, report.rows, most_classes) for target in targets)]


def _first_splits(target: Entry, splits: int) -> Entry:
    return target | {key: target[key][:splits] for key in ("counts", "means") if key in target}


def _with_holdout(target: Entry, held: Entry) -> Entry:
    by_name = dict(zip(held["names"], held["counts"][0], strict=True))
    result = target | {"counts": [*target["counts"], [by_name.get(name, 0) for name in target["names"]]]}
    if "means" in target:
        result["means"] = [*target["means"], *held["means"]]
    return result


def _sizes_grid(corner: str, splits: list[Entry]) -> Grid:
    keys = [key for key in _SIZES if any(split.get(key) for split in splits)]
    header = [corner, *(key.replace("_", " ") for key in keys)]
    rows = [[clip(split["name"], 24), *(_size_cell(split.get(key)) for key in keys)] for split in splits]
    return Grid("Rows", header, rows, [], [[0.0] * len(header) for _ in rows])


def _size_cell(value: int | list[str] | None) -> str:
    if value is None:
        return ""
    return " to ".join(value) if isinstance(value, list) else f"{value:,}"


def _target_grid(corner: str, target: Entry, splits: list[Entry], total_rows: int, most_classes: int) -> Grid:
    grid = Grid(printable(target["column"]), [corner], [], [], [])
    if "means" in target:
        grid.header.append("mean")
        for split, mean in zip(splits, target["means"], strict=True):
            grid.rows.append([clip(split["name"], 24), number(mean)])
            grid.shades.append([0.0, 0.0])
    else:
        shown = commonest(target, most_classes)
        grid.header += [clip(target["names"][place], 18) for place in shown]
        for split, counts in zip(splits, target["counts"], strict=True):
            share = split["valid"] / total_rows
            grid.rows.append([clip(split["name"], 24), *(f"{counts[place]:,}" for place in shown)])
            grid.shades.append([0.0, *(_shade(counts[place], share * target["totals"][place]) for place in shown)])
        if hidden := len(target["names"]) + target["unlisted"] - len(shown):
            grid.remarks.append(f"... and {count(hidden, 'rarer ' + target['kind'])} of {quote(target['column'])}.")
    grid.remarks += balance_text(target)
    return grid


def _shade(found: int, fair: float) -> float:
    if abs(found - fair) < 1:
        return 0.0
    return max(min((found - fair) / max(fair, 1), 1), -1)
