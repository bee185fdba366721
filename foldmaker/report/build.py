"""Puts a report together, whether the folds were made here, made on a cluster or only checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from foldmaker.audit.faults import has_blank_side
from foldmaker.audit.hints import Hint
from foldmaker.audit.sizes import Size, split_sizes
from foldmaker.audit.spread import Spread
from foldmaker.folds import FoldColumn, Folds, fingerprint, split_count
from foldmaker.keys import Keys
from foldmaker.keys.ties.registry import TIE_KINDS
from foldmaker.options import KeyOptions, Options
from foldmaker.report.report import Report
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array
from foldmaker.util.messages import flag, quote, quoted


@dataclass(frozen=True)
class Measures:
    """The counts of a set of folds that a report is built from."""

    rows: int
    groups: int | None
    columns: list[str]
    split_count: int
    splits: list[Size]
    spreads: list[Spread]
    fingerprint: str
    time: dict[str, Any] | None = None
    covers_rows: bool = True  # whether each row was looked at for a fold
    has_blank_side: bool = False

    @classmethod
    def of(cls, keys: Keys, columns: list[FoldColumn], spreads: list[Spread], held: Array | None = None) -> Measures:
        return cls(
            rows=keys.rows,
            groups=None if keys.groups is None else keys.units,
            columns=[column.name for column in columns],
            split_count=split_count(columns),
            splits=split_sizes(columns, keys),
            spreads=spreads,
            fingerprint=fingerprint(columns, held),
            time={"column": keys.times.name, "dates": keys.times.unit is not None} if keys.times else None,
            covers_rows={type(column) for column in columns} == {Folds},
            has_blank_side=has_blank_side(keys, columns),
        )


def headline(opening: str, spreads: list[Spread], groups: str | None, randomness: str | None) -> str:
    """Say in one sentence how folds were made: "5 folds, on 550 rows, balanced on 'target', seed 42."."""
    parts = [opening]
    if spreads:
        parts.append(f"balanced on {quoted([spread.name for spread in spreads])}")
    parts += filter(None, [groups, randomness])
    return ", ".join(parts) + "."


def build_report(
    command: str,
    scheme: str,
    table: Table,
    options: Options,
    measures: Measures,
    defaults_used: Iterable[str] = (),
    **findings: Any,
) -> Report:
    """Build a report. `findings` are the fields that only some commands fill, such as `faults`."""
    checked, not_checked = _checks(options.keys, measures, findings.get("hints", []))
    return Report(
        command=command,
        input=table.name,
        options=options.as_json(defaults_used),
        scheme=scheme,
        rows=measures.rows,
        groups=measures.groups,
        columns=measures.columns,
        split_count=measures.split_count,
        splits=measures.splits,
        targets=[spread.as_json() for spread in measures.spreads],
        fingerprint=measures.fingerprint,
        time=measures.time,
        checked=checked,
        not_checked=not_checked,
        **table.log.deduplicated(),
        **findings,
    )


def _checks(options: KeyOptions, measures: Measures, hints: list[Hint]) -> tuple[list[str], list[str]]:
    """Word what was checked, and what was not."""
    checked = ["every row has a fold"] if measures.covers_rows else []
    not_checked = []
    for kind in TIE_KINDS:
        if kind.option == "group" and measures.has_blank_side:
            not_checked.append("groups (a side has only blanks)")
        elif kind.option == "duplicates" and options.duplicates and any(hint.kind == "duplicate" for hint in hints):
            not_checked.append(f"rows equal in all but an id ({flag('id')})")
        elif kind.option in options.given:
            checked.append(kind.promise(options))
        elif kind.unchecked:
            not_checked.append(f"{kind.unchecked} ({flag(kind.option)})")
    if options.time is None:
        not_checked.append(f"time order ({flag('time')})")
    else:
        checked.append(f"training comes first in {quote(options.time)}")
    if options.label_end is not None:
        checked.append(f"training labels end in time ({quote(options.label_end)})")
    return checked, not_checked
