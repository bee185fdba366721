"""Finds a CSV file's separator and header from its first lines."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from typing import IO, NamedTuple, NoReturn

from foldmaker.formats.csv.first_lines import Record, read_first_lines, sample_records, usual_width
from foldmaker.formats.csv.header import named_columns, numbered_columns
from foldmaker.formats.csv.titles import NO_TITLE, Title, find_title
from foldmaker.messages import FoldError, Log, count, flag, quote
from foldmaker.options import Reading

MAX_COLUMNS = 250_000
_SEPARATORS = ("\t", ";", "|", ",")  # A tie goes to the earlier, since commas also occur in names and numbers.
_LINES_SEARCHED = 30  # A separator that none of these holds is not tried.
_SEP_LINE = rb'(?i)"?sep=([ -~\t])"?[,;\t]*\s*'
_DECIMAL_COMMA = r" *-?[\d.]+,\d+ *"


@dataclass(frozen=True)
class Dialect:
    sep: str
    names: list[str]
    fields: int  # in each record: one more than the names if records end with a separator
    start: int  # the offset of the first record
    bom: bytes
    header: list[bytes] | None  # each name as the file spells it
    line_end: bytes
    has_decimal_commas: bool
    row_names: bool = False


class _Score(NamedTuple):
    """How well a separator explains the first lines. Earlier fields count first, and greater is better."""

    splits_header: bool
    most_rows_agree: bool
    minus_title_length: int
    all_rows_agree: bool
    width: int


class _Parse(NamedTuple):
    """The first records as one separator gives them."""

    sep: str
    records: list[Record]
    title: Title

    @property
    def header(self) -> Record:
        return self.records[self.title.length]

    @property
    def rows(self) -> list[Record]:
        return self.records[self.title.length + 1 :]

    @property
    def width(self) -> int:
        return self.header.width if self.records else 0

    def score(self) -> _Score:
        rows = self.rows
        usual = usual_width(rows)
        agreeing = 0
        if abs(usual - self.width) <= 1:  # Row names or a spare separator make a difference of one.
            agreeing = sum(row.width == usual for row in rows)
        return _Score(
            splits_header=self.width > 1,
            most_rows_agree=2 * agreeing >= len(rows),
            minus_title_length=-self.title.length,
            all_rows_agree=agreeing == len(rows),
            width=self.width,
        )


def sniff(file: IO[bytes], name: str, options: Reading, log: Log) -> Dialect:
    bom, lines = read_first_lines(file, name, options.skip or 0)
    parse = _chosen_parse(lines, name, options, log)
    _report_title(parse, name, log)
    header = parse.header
    raw_header = b"".join(lines[header.first : header.stop])
    if options.no_header:
        columns = numbered_columns(header.width)
        lines_above_rows = lines[: header.first]
    else:
        is_guessed = options.skip is None
        columns = named_columns(
            header, raw_header, parse.rows, sep=parse.sep, is_guessed=is_guessed, name=name, log=log
        )
        lines_above_rows = lines[: header.stop]
    return Dialect(
        sep=parse.sep,
        names=columns.names,
        fields=columns.fields,
        start=len(bom) + sum(map(len, lines_above_rows)),
        bom=bom,
        header=columns.spellings,
        line_end=_line_end_of(raw_header),
        has_decimal_commas=_has_decimal_commas(parse),
        row_names=columns.row_names,
    )


def _chosen_parse(lines: list[bytes], name: str, options: Reading, log: Log) -> _Parse:
    """Split the lines by the separator of the options, or else of a sep= line, or else by the one that fits best."""
    first = options.skip or 0
    stated = _stated_separator(lines, first)
    if stated:
        first += 1
        log.guesses.append("Left out the sep= line.")
    given = options.sep or stated
    separators = (given,) if given else _SEPARATORS
    may_have_title = options.skip is None and not options.no_header
    parse = _best_parse(lines, first, separators, may_have_title)
    if not parse.records:
        _refuse_headless(name, lines[first:])
    if max(record.width for record in parse.records) > MAX_COLUMNS:
        raise FoldError(
            f"{name} has more than {MAX_COLUMNS:,} columns, the limit. Check {flag('sep')} and its line ends."
        )
    if parse.sep != "," and not given:
        log.guesses.append(f"Read {name} as separated by {quote(parse.sep)}; {flag('sep')} overrides that.")
    return parse


def _stated_separator(lines: list[bytes], first: int) -> str | None:
    if first >= len(lines):
        return None
    match = re.fullmatch(_SEP_LINE, lines[first])
    return match[1].decode() if match else None


def _best_parse(lines: list[bytes], first: int, separators: tuple[str, ...], may_have_title: bool) -> _Parse:
    """The parse in which most records agree with a header. Only the last separator may leave a single column."""

    def parse(sep: str) -> _Parse:
        records = sample_records(lines, first, sep)
        title = find_title(records) if may_have_title else NO_TITLE
        return _Parse(sep, records, title)

    *others, fallback = separators
    searched = lines[first : first + _LINES_SEARCHED]
    present = [sep for sep in others if any(sep.encode() in line for line in searched)]
    splitting = [found for found in map(parse, present) if found.width > 1]
    return max([*splitting, parse(fallback)], key=_Parse.score)


def _report_title(parse: _Parse, name: str, log: Log) -> None:
    """Note a title that is left out, and refuse one that could as well be the header."""
    top = parse.records[0]
    header = parse.header
    if not parse.title.is_certain:
        raise FoldError(
            f"The header of {name} could be line {top.first + 1}, or line {header.first + 1} under a title.\n"
            f"Pass {flag('skip', top.first)} for the first, or {flag('skip', header.first)} for the second."
        )
    if parse.title.length:
        title = top.filled[0].encode("latin-1").decode(errors="replace")
        log.notes.append(
            f"Left out the title {quote(title)} ({count(header.first, 'line')} above the header); "
            f"{flag('skip')} overrides that."
        )


def _line_end_of(record: bytes) -> bytes:
    content = record.rstrip(b"\r\n")
    return record[len(content) :] or b"\n"


def _has_decimal_commas(parse: _Parse) -> bool:
    if parse.sep != ";":
        return False
    return any(re.fullmatch(_DECIMAL_COMMA, cell) for row in parse.rows for cell in row.cells)


def _refuse_headless(name: str, lines: list[bytes]) -> NoReturn:
    limit = csv.field_size_limit()
    if any(b'"' in line or len(line) > limit for line in lines):
        raise FoldError(
            f"The first line of {name} opens a quote that is never closed, or has a name over "
            f"{limit:,} bytes.\nMend line 1, or pass over it with {flag('skip', 1)}."
        )
    raise FoldError(
        f"{name} is empty: it has no header and no rows. Check the file, and {flag('skip')} if you gave it."
    )
