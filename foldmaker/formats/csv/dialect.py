"""Finds a CSV file's separator and header from its first lines."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, NamedTuple

from foldmaker.formats.csv.first_lines import Record, read_first_lines, sample_records, usual_width
from foldmaker.formats.csv.header import Columns, named_columns
from foldmaker.formats.csv.header_doubts import numeric_columns
from foldmaker.formats.csv.titles import NO_TITLE, Title, find_comments, find_title, has_lone_hash
from foldmaker.formats.text.scan import RecordFormat
from foldmaker.formats.text.syntax import STANDARD, WHITESPACE, Syntax
from foldmaker.options import Reading
from foldmaker.util.messages import FoldError, Log, count, flag, quote
from foldmaker.util.streams import FileName

MAX_COLUMNS = 250_000
_SEPARATORS = ("\t", ";", "|", ",")  # A tie goes to the earlier, since commas also occur in names and numbers.
_LONG_SEPARATORS = ("::", "|||", "||")  # These and whitespace are tried if the others do not fit.
_LINES_SEARCHED = 30  # A separator that none of these holds is not tried.
_SEP_LINE = rb'(?i)"?sep=([ -~\t])"?[,;\t]*\s*'
_DECIMAL_COMMA = r" *-?[\d.]+,\d+ *"


@dataclass(frozen=True)
class Dialect:
    syntax: Syntax
    names: list[str]
    fields: int  # in each record: one more than the names if records end with a separator
    start: int  # the offset of the first record
    bom: bytes
    header: list[bytes] | None  # each name as raw bytes, with its quotes
    line_end: bytes
    has_decimal_commas: bool
    row_names: bool = False
    advice: str = ""  # to add to an error about a record

    @property
    def record_format(self) -> RecordFormat:
        # R's row names have no field in the file's own header.
        matches_header = self.header is not None and self.fields == len(self.header) - self.row_names
        fields_source = "the header" if matches_header else "the table"
        return RecordFormat(self.syntax, self.fields, len(self.names), fields_source)


class _Score(NamedTuple):
    """How well a separator explains the first lines. Earlier fields count first, and greater is better."""

    splits_header: bool
    most_rows_agree: bool
    minus_title_length: int
    all_rows_agree: bool
    width: int


class _Parse(NamedTuple):
    """The first records, as split by one separator."""

    syntax: Syntax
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

    @property
    def is_regular(self) -> bool:
        """Whether it splits every record, and all alike."""
        if self.width <= 1:
            return False
        widths = {row.width for row in self.rows}
        return widths <= {self.width} or (len(widths) == 1 and has_lone_hash(self.header, self.rows))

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
    advice = "" if options.sep else _advice_on_prose(parse)
    if options.no_header:
        columns = Columns([str(position) for position in range(header.width)], None, header.width)
        lines_above_rows = lines[: header.first]
    else:
        try:
            columns = named_columns(
                header, raw_header, parse.rows, syntax=parse.syntax, options=options, name=name, log=log
            )
        except FoldError as error:
            raise FoldError(f"{error}{advice}") from None
        lines_above_rows = lines[: header.stop]
    cells = (cell for row in parse.rows for cell in row.cells)
    return Dialect(
        syntax=parse.syntax,
        names=columns.names,
        fields=columns.fields,
        start=len(bom) + sum(map(len, lines_above_rows)),
        bom=bom,
        header=columns.raw_names,
        line_end=raw_header.removeprefix(raw_header.rstrip(b"\r\n")) or b"\n",
        has_decimal_commas=parse.syntax.sep == ";" and any(re.fullmatch(_DECIMAL_COMMA, cell) for cell in cells),
        row_names=columns.row_names,
        advice=advice,
    )


def _advice_on_prose(parse: _Parse) -> str:
    """Return advice for a file of sentences, whose commas would be taken for separators, or nothing for any other."""
    later_cells = [cell for record in parse.records for cell in record.cells[1:]]
    with_words = sum(" " in record.cells[0].strip() or record.width > 1 for record in parse.records)
    is_punctuation = 2 * sum(cell.startswith(" ") for cell in later_cells) >= len(later_cells)
    if parse.syntax.sep == "\t" or not is_punctuation or 2 * with_words < len(parse.records):
        return ""
    return f"\nIf each line is one text, pass {flag('sep', 'tab')} as well, so that its commas do not cut it."


def _chosen_parse(lines: list[bytes], name: str, options: Reading, log: Log) -> _Parse:
    """Split the lines by the separator of the options, or else of a sep= line, or else by the one that fits best."""
    first = options.skip or 0
    given = options.sep
    if first < len(lines) and (stated := re.fullmatch(_SEP_LINE, lines[first])):
        first += 1
        given = given or stated[1].decode()
        log.guesses.append("Left out the sep= line.")

    def parse_by(sep: str) -> _Parse:
        syntax = Syntax(sep, options.quoting or STANDARD)
        records = sample_records(lines, first, syntax)
        return _Parse(syntax, records, _title(records, options))

    searched = b"".join(lines[first : first + _LINES_SEARCHED])
    parse = parse_by(given) if given else _best_parse(parse_by, searched, name)
    if not parse.records:
        raise _no_header_error(name, lines[first:])
    if max(record.width for record in parse.records) > MAX_COLUMNS:
        raise FoldError(
            f"{name} has more than {MAX_COLUMNS:,} columns, the limit. Check {flag('sep')} and its line ends."
        )
    sep = parse.syntax.sep
    if sep != "," and not given:
        shown = sep if sep == WHITESPACE else quote(sep)
        log.guesses.append(f"Read {name} as separated by {shown}; {flag('sep')} overrides that.")
    return parse


def _title(records: list[Record], options: Reading) -> Title:
    if options.skip is not None or not records:
        return NO_TITLE
    if not options.no_header:
        return find_title(records)
    # Without a header, only a line that cannot be a row is left out. "#1 hit" can be one.
    comments = find_comments(records)
    if all(re.match(r"#(\s|#|$)", line.cells[0]) for line in records[: comments.length]):
        return comments
    return NO_TITLE


def _best_parse(parse_by: Callable[[str], _Parse], searched: bytes, name: str) -> _Parse:
    """Return the parse in which most records agree with a header. Only the comma may leave a single column."""
    *others, fallback = _SEPARATORS
    present = [parse_by(sep) for sep in others if sep.encode() in searched]
    splitting = [parse for parse in present if parse.width > 1]
    best = max([*splitting, parse_by(fallback)], key=_Parse.score)
    for sep in _LONG_SEPARATORS:
        # Split at single bars, a||b has a blank name between every two.
        is_hidden = best.syntax.sep == sep[0] and not any(best.header.cells[1 :: len(sep)])
        if sep.encode() in searched and (is_hidden or not best.is_regular):
            parse = parse_by(sep)
            if parse.is_regular:
                return parse
    if best.is_regular or (best.width > 1 and best.score().most_rows_agree) or b" " not in searched:
        return best
    aligned = parse_by(WHITESPACE)
    return aligned if _has_aligned_columns(aligned, searched, name) else best


def _has_aligned_columns(aligned: _Parse, searched: bytes, name: str) -> bool:
    """Return whether whitespace separates columns, and not the words of one text. Raise if that is unclear."""
    # R's write.table quotes its header, which has no name for the row names.
    has_row_names = {row.width for row in aligned.rows} == {aligned.width + 1}
    if searched.startswith(b'"') and (has_row_names or aligned.is_regular):
        return True
    if not aligned.is_regular or not aligned.rows:
        return False
    if numeric_columns(aligned.rows) or b"  " in searched:
        return True
    if FileName.of(name).format.lower() == ".csv":
        return False
    raise FoldError(
        f"Each line of {name} has {len(aligned.rows[0].cells)} words, which could be columns or one text.\n"
        f"Pass {flag('sep', WHITESPACE)} for columns, or {flag('sep', ',')} for one."
    )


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


def _no_header_error(name: str, lines: list[bytes]) -> FoldError:
    limit = csv.field_size_limit()
    if any(b'"' in line or len(line) > limit for line in lines):
        return FoldError(
            f"The first line of {name} opens a quote that is never closed, or has a name over "
            f"{limit:,} bytes.\nMend line 1, or pass over it with {flag('skip', 1)}."
        )
    return FoldError(
        f"{name} is empty: it has no header and no rows. Check the file, and {flag('skip')} if you gave it."
    )
