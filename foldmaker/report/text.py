"""The report as terminal text."""

import re

from foldmaker.report.contents import Contents
from foldmaker.report.grids import Grid, grids, hidden_splits
from foldmaker.report.sentences import plain_words
from foldmaker.util.messages import flag, listing, printable

WIDTH = 100
_MOST_SPLITS = 10
_MOST_CLASSES = 7


def render(report: Contents) -> str:
    findings = [f"Fault: {fault}" for fault in report.faults] + [f"Hint: {hint}" for hint in report.hints]
    words = plain_words(report) + [f"Note: {note}" for note in report.notes]
    if findings:
        paragraphs = [[report.scheme], [*findings, report.verdict], words]
    else:
        paragraphs = [[report.scheme, *words, report.verdict]]
    tables = _tables(*grids(report, _MOST_SPLITS, _MOST_CLASSES))
    tables[-1] += hidden_splits(report, _MOST_SPLITS)
    paragraphs += [*tables, guess_lines(report.guesses) + _ending(report)]
    # The code is not indented, since it would not run if it were pasted so.
    paragraphs.append((report.usage or "").splitlines())
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def aligned(rows: list[list[str]]) -> list[str]:
    """Return the lines of an indented table, with each column aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def guess_lines(guesses: list[str]) -> list[str]:
    """Join all guesses into one line or two. Those that the same option overrides become one sentence."""
    readings: dict[str, list[str]] = {}
    sentences = []
    for guess in guesses:
        if match := re.fullmatch(r"Read (.*); (\S+ overrides that\.)", guess):
            readings.setdefault(match[2], []).append(match[1])
        else:
            sentences.append(guess)
    sentences += [f"Read {', '.join(alike)}; {override}" for override, alike in readings.items()]
    one_line = " ".join(sentences)
    if len(one_line) <= WIDTH or len(sentences) == 1:
        return [one_line] if sentences else []
    # Cut between the two sentences that leave the longer line shortest.
    pairs = [[" ".join(sentences[:cut]), " ".join(sentences[cut:])] for cut in range(1, len(sentences))]
    return min(pairs, key=lambda lines: max(map(len, lines)))


def _tables(sizes: Grid, *targets: Grid) -> list[list[str]]:
    """Lay the tables out. Targets stand beside the sizes while the line has room, and otherwise on their own."""
    first = [sizes.header, *sizes.rows]
    others = []
    for grid in targets:
        table = [grid.long_header or grid.header, *grid.rows]
        beside = [[*left, *right[1:]] for left, right in zip(first, table, strict=True)]
        if grid.long_header and _fits(beside):
            first = beside
            continue
        if not _fits(table):
            table[0] = grid.header
        others.append([f"{grid.title}:", *aligned(table)])
    return [aligned(first), *others]


def _fits(table: list[list[str]]) -> bool:
    return len(aligned(table)[0]) <= WIDTH


def _ending(report: Contents) -> list[str]:
    if report.command == "check":
        return []
    lines = [f"Fingerprint: {report.fingerprint}."]
    if report.shuffled:
        lines[0] += f" The rows are shuffled; {flag('keep_order', True)} leaves them in place."
    if report.outputs:
        named = " and ".join(report.outputs) if len(report.outputs) <= 2 else listing(report.outputs, 4)
        lines.append(f"Wrote {named}. To train:")
    return lines
