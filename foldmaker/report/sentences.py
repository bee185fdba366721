"""Says in plain words how even the splits are."""

from foldmaker.report.contents import Contents
from foldmaker.report.rows import Entry, is_one_column
from foldmaker.report.values import duration, number, roughly
from foldmaker.util.messages import clip, count, quote, quoted

_NOUNS = {"class": "class", "label": "label", "number": "decile"}
_HOLDOUT = "the hold-out"


def plain_words(report: Contents) -> list[str]:
    """Return the report's sentences on time, on each target, on sizes and on the hold-out."""
    lines = _on_time(report)
    if report.splits:
        lines += _on_counts(report.targets, report.split_noun, _names_of_splits(report))
        lines += [_on_means(target, report.split_noun) for target in report.targets if _means(target)]
        lines += _on_sizes(report)
    if report.holdout:
        held = report.holdout["targets"]
        lines += _on_counts(held, _HOLDOUT, [_HOLDOUT])
        for target in filter(_means, held):
            means = f"{number(target['means'][0])} in the hold-out, and {number(target['mean'])} in all rows"
            lines.append(f"The mean of {quote(target['column'])} is {means}.")
    if lines and report.split_count > len(report.splits):
        lines.append(f"Only the first {count(len(report.splits), report.split_noun)} were measured.")
    return lines


def against_chance(target: Entry) -> list[str]:
    """Compare a target's imbalance with that of random folds, for those who compare methods."""
    name = quote(target["column"])
    if "mean_range" in target:
        own = f"The fold means of {name} span {roughly(target['mean_range'])}"
        return [f"{own}; random folds would give about {roughly(target['random_mean_range'])}."]
    if "imbalance" not in target:
        return []
    own = f"The imbalance of {name}, a chi-square that is 0 at best, is {roughly(round(target['imbalance'], 4))}"
    if "random_imbalance" not in target:
        return [f"{own}."]
    return [f"{own}; random folds would give about {roughly(round(target['random_imbalance'], 4))}."]


def _names_of_splits(report: Contents) -> list[str]:
    if report.split_count == 1:
        return ["the validation side"]
    names = [clip(split["name"], 40) for split in report.splits]
    return [f"fold {name}" for name in names] if report.split_noun == "fold" else names


def _of_columns(targets: list[Entry]) -> str:
    """Return the words that follow "each class" or "each label" to name their columns."""
    columns = [target["column"] for target in targets]
    if len(columns) == 1 and not is_one_column(targets[0]):
        return ""
    if len(columns) == 2:
        return f" of {quote(columns[0])} and {quote(columns[1])}"
    return f" of {quoted(columns, 5)}"


def _on_sizes(report: Contents) -> list[str]:
    """Word the range of the splits' sizes.

    Without groups, a line on a target says enough. Parts and time splits are not meant to be of one size.
    """
    if report.split_noun == "part" or report.time or (report.targets and report.groups is None):
        return []
    sizes = [split["valid"] for split in report.splits]
    least, most = min(sizes), max(sizes)
    rows = count(most, "row")
    if least < most:
        rows = f"{least:,} or {rows}" if least + 1 == most else f"from {least:,} to {rows}"
    verb = "has" if report.split_noun == "fold" else "validates on"
    return [f"Each {report.split_noun} {verb} {rows}."]


def _on_counts(targets: list[Entry], split_noun: str, splits: list[str]) -> list[str]:
    """Word the balance of the targets. Each uneven one gets a line, and then the even ones share a line by kind."""
    subject = splits[0].capitalize() if len(splits) == 1 else f"Each {split_noun}"
    lines = []
    even: dict[str, list[Entry]] = {}
    for target in targets:
        if "evenness" not in target:
            continue
        worst = target["evenness"]["worst"]
        if not worst:
            even.setdefault(target["kind"], []).append(target)
            continue
        most_off = max(abs(worst["rows"] - worst["share"]), target["evenness"]["others_off_by"])
        if target["kind"] == "number" and most_off == 1:
            lines.append(_even([target], subject, "two rows"))  # Which decile has the odd row is of no interest.
        else:
            lines.append(_off(target, splits))
    lines += [_even(alike, subject, f"one {_unit(alike[0])}") for alike in even.values()]
    for target in targets:
        if target["unlisted"] and split_noun != _HOLDOUT:
            rare = count(target["unlisted"], f"rare {target['kind']}")
            lines.append(f"That leaves out {rare} of {quote(target['column'])}, which would be too many to count.")
    return lines


def _unit(target: Entry) -> str:
    return str(target.get("unit", "row"))


def _even(targets: list[Entry], subject: str, margin: str) -> str:
    what = _NOUNS[targets[0]["kind"]] + _of_columns(targets)
    if targets[0]["evenness"]["equal_shares"]:
        return f"Each {what} is even to within {margin}."
    return f"{subject} has its share of each {what}, to within {margin}."


def _off(target: Entry, splits: list[str]) -> str:
    evenness = target["evenness"]
    worst = evenness["worst"]
    noun = _NOUNS[target["kind"]]
    which = f"The {noun} {quote(target['names'][worst['class']])}{_of_columns([target])}"
    distance = count(abs(worst["rows"] - worst["share"]), _unit(target))
    where = splits[worst["split"]]
    line = f"{which} is off by {distance}: {where} has {worst['rows']:,}, and its share is {worst['share']:,}."
    if others := evenness["classes_off"] - 1:
        most = count(evenness["others_off_by"], _unit(target))
        if others > 1 and evenness["others_off_by"] > 1:
            most = f"up to {most}"
        subject = f"Another {noun} is" if others == 1 else f"Another {count(others, noun)} are"
        line += f" {subject} off by {most}"
        is_further = evenness["others_off_by"] > abs(worst["rows"] - worst["share"])
        line += f", which matters less since {'it is' if others == 1 else 'they are'} larger." if is_further else "."
    return line


def _means(target: Entry) -> list[float]:
    return [mean for mean in target.get("means", []) if mean is not None]


def _on_means(target: Entry, split_noun: str) -> str:
    low = number(min(_means(target)))
    high = number(max(_means(target)))
    opening = f"The mean of {quote(target['column'])} is"
    if len(target["means"]) == 1:
        return f"{opening} {low} in the validation rows, and {number(target['mean'])} in all rows."
    if low == high:
        return f"{opening} {low} in each {split_noun}."
    return f"{opening} between {low} and {high} in each {split_noun}."


def _on_time(report: Contents) -> list[str]:
    if report.time is None:
        return []
    lines = []
    if gaps := [split["gap"] for split in report.splits if "gap" in split]:
        if overlaps := sum(gap <= 0 for gap in gaps):
            where = count(overlaps, report.split_noun)
            if len(gaps) < report.split_count:  # Only the first splits of a column are timed.
                where = f"at least {where}"
            lines.append(f"In {where}, training has not ended when validation starts.")
        elif report.split_noun == "part":
            lines.append(f"Each part starts {_distance(report.time, gaps)} after the one before it ends.")
        else:
            lines.append(f"Validation starts {_distance(report.time, gaps)} after training ends.")
    if report.holdout and "gap" in report.holdout:
        lines.append(f"The hold-out starts {_distance(report.time, [report.holdout['gap']])} after the other rows end.")
    return lines


def _distance(time: Entry, gaps: list[float]) -> str:
    least, most = (duration(gap, time["dates"]) for gap in (min(gaps), max(gaps)))
    length = least if least == most else f"from {least} to {most}"
    return length if time["dates"] else f"{length} in {quote(time['column'])}"
