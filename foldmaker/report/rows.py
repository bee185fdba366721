"""The rows that a report's tables and charts share: the first splits, and then the hold-out."""

import re
from typing import Any, NamedTuple

from foldmaker.report.contents import Contents

Entry = dict[str, Any]  # one of a report's `splits` or `targets`


class Measured(NamedTuple):
    """One target in one row."""

    counts: list[int]  # for each of the target's `names`
    mean: float | None
    histogram: Entry | None  # its `edges` and its `counts`


class Row(NamedTuple):
    split: Entry
    targets: list[Measured]
    is_holdout: bool = False


def rows_of(report: Contents, most_splits: int) -> list[Row]:
    rows = [
        Row(split, [_in_split(target, place) for target in report.targets])
        for place, split in enumerate(report.splits[:most_splits])
    ]
    if report.holdout is None:
        return rows
    if not rows:
        rest = {"name": "train", "valid": report.rows, "groups": report.groups}
        if "train_time" in report.holdout:
            rest["valid_time"] = report.holdout["train_time"]
        rows.append(Row(rest, [_in_all_rows(target) for target in report.targets]))
    split = report.holdout | {"name": "holdout", "valid": report.holdout["rows"]}
    pairs = zip(report.targets, report.holdout["targets"], strict=True)
    return [*rows, Row(split, [_in_holdout(*pair) for pair in pairs], is_holdout=True)]


def _in_split(target: Entry, place: int) -> Measured:
    if target["kind"] != "number":
        return Measured(target["counts"][place], None, None)
    histogram = target["histogram"] | {"counts": target["histogram"]["counts"][place]}
    return Measured(target["counts"][place], target["means"][place], histogram)


def _in_all_rows(target: Entry) -> Measured:
    if target["kind"] != "number":
        return Measured(target["totals"], None, None)
    return Measured(target["totals"], target["mean"], target["histogram"] | {"counts": target["histogram"]["totals"]})


def _in_holdout(target: Entry, held: Entry) -> Measured:
    """Align the hold-out's counts with the target's classes. It is measured among all rows, so it may list others."""
    by_name = dict(zip(held["names"], held["counts"][0], strict=True))
    return _in_split(held, 0)._replace(counts=[by_name.get(name, 0) for name in target["names"]])


def is_one_column(target: Entry) -> bool:
    """Return False for labels in several 0/1 columns, which have no name but their number, such as "14 labels"."""
    return target["kind"] != "label" or not re.fullmatch(r"[\d,]+ labels", target["column"])


def rarest(target: Entry, most: int) -> list[int]:
    """Return all classes in their own order or, if there are too many, the rarest first."""
    places = list(range(len(target["names"])))
    if len(places) > most:
        places.sort(key=target["totals"].__getitem__)
    return places[:most]


def selection(target: Entry, shown: int) -> str:
    """Say which classes `rarest` chose, as the end of a title. It is empty if it chose them all."""
    listed = len(target["names"])
    if target["unlisted"]:
        return f", the {shown:,} rarest of the {listed:,} commonest"
    return f", the {shown:,} rarest of {listed:,}" if shown < listed else ""
