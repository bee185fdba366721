"""Sets the readers against plain references on random bytes, for longer than a test may: fuzz_scanner.py SECONDS SEED

Each mode makes a text, often a damaged one, and returns a description of it if the two disagree.
"""

import csv
import io
import json
import random
import re
import sys
import time
from collections import Counter

from foldmaker.formats.json import records
from foldmaker.formats.json.members import Members
from foldmaker.formats.json.template import Template, TemplateMembers
from foldmaker.formats.text import scan
from foldmaker.formats.text.syntax import ESCAPED, LINES, UNQUOTED, WHITESPACE, Syntax

# A quoted cell that is never closed, or that spans lines and has text after its closing quote.
CELL = re.compile(r'"((?:[^"]|"")*+)("?)([^,\r\n]*)|[^,\r\n]*')
LINE_ENDS = ["\n", "\r\n", "\r"]
REFUSED = "refused"
COMMAS = Syntax(",")


def scanned(data, fields, step, syntax=COMMAS):
    rows = []
    for chunk in scan.chunks(io.BytesIO(data), 0, syntax, b"\n", step):
        records = scan.Records(chunk, scan.RecordFormat(syntax, fields, fields))
        cells = records.cells(range(fields), slice(None)).to_pylist()
        rows += [cells[row :: len(cells) // fields] for row in range(len(cells) // fields)]
    return rows


def junk(rng, alphabet, least=0):
    return "".join(rng.choices(alphabet, k=rng.randint(least, 5)))


def damaged(rng, text, alphabet):
    at = rng.randrange(len(text))
    return rng.choice([text, text[:at], text[:at] + junk(rng, alphabet) + text[at:]])


def lines_of(rng, line):
    return "".join(line() + rng.choice(LINE_ENDS) for _ in range(rng.randint(1, 5)))


def cells_found(text, fields, step, syntax):
    try:
        return scanned(text.encode(), fields, step, syntax)
    except scan.Malformed:
        return REFUSED


def has_runaway_quote(text):
    at = 0
    while at < len(text):
        body, closed, tail = (match := CELL.match(text, at)).groups()
        if body is not None and (not closed or (tail.strip(" ") and re.search("[\r\n]", body))):
            return True
        at = match.end() + 1
    return False


def standard(rng, fields, step):
    def cell():
        quoted = '"' + junk(rng, ["a", ",", '""', "\r", "\n", " "]) + '"'
        return rng.choice([junk(rng, 'a "'), quoted, '"a"' + junk(rng, 'a" ')])

    text = damaged(rng, lines_of(rng, lambda: ",".join(cell() for _ in range(fields))), 'a,"\r\n')
    rows = [row or [""] for row in csv.reader(io.StringIO(text, newline=""))]
    ragged = [row for row in rows if len(row) != fields]
    is_bad = has_runaway_quote(text) or any("".join(row).strip(" ") for row in ragged)
    found = cells_found(text, fields, step, Syntax(","))
    if found == REFUSED:
        agrees = is_bad or (ragged and '"' in text)
    else:
        agrees = not is_bad and found == [row for row in rows if len(row) == fields]
    return None if agrees else text


def unquoted(rng, fields, step):
    sep = rng.choice(["\t", "::", "|||", "§", "<>", WHITESPACE])
    alphabet = 'a"\\' + ("" if sep == WHITESPACE else sep[0])

    def line():
        cells = ["x" + junk(rng, alphabet) for _ in range(fields)]
        if sep == WHITESPACE:
            return junk(rng, " \t") + junk(rng, " \t", 1).join(cells) + junk(rng, " \t")
        return sep.join(cells)

    text = lines_of(rng, line)
    rows = [line.split(None if sep == WHITESPACE else sep) for line in text.splitlines()]
    expected = rows if all(len(row) == fields for row in rows) else REFUSED
    return None if cells_found(text, fields, step, Syntax(sep, UNQUOTED)) == expected else (text, sep)


def quoted(rng, fields, step):
    """Cells that are written by the rules must come back, whatever the separator and the escape."""
    syntax = Syntax(rng.choice([",", "::", WHITESPACE]), rng.choice([ESCAPED, "standard"]))
    rows = [["x" + junk(rng, 'a"\\,: \r\n') for _ in range(fields)] for _ in range(rng.randint(1, 5))]

    def written(cell):
        if cell.isalpha() and rng.random() < 0.5:
            return cell
        if syntax.quoting == ESCAPED:
            return '"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return '"' + cell.replace('"', '""') + '"'

    text = "".join(syntax.joiner.join(map(written, row)) + rng.choice(LINE_ENDS) for row in rows)
    return None if cells_found(text, fields, step, syntax) == rows else (text, syntax)


def json_value(rng, depth):
    if depth == 0 or rng.random() < 0.5:
        return rng.choice([junk(rng, 'a"\\{}[],: é'), rng.randint(-9, 9), 1.5, None, True])
    return rng.choice([json_record(rng, depth - 1), [json_value(rng, depth - 1) for _ in range(rng.randint(0, 2))]])


def json_record(rng, depth):
    return {junk(rng, 'ab"\\:é')[:2]: json_value(rng, depth) for _ in range(rng.randint(0, 3))}


def records_found(chunks, find):
    rows = []
    try:
        for chunk in chunks:
            found = find(chunk)
            members = Members(chunk.data, found.punctuation)
            columns = {key: members.values(key).to_pylist() for key in members.keys}
            for row in range(len(found.bounds.starts)):
                rows.append({key: json.loads(column[row]) for key, column in columns.items() if column[row]})
    except scan.Malformed:
        return REFUSED
    return rows


def records_expected(parse):
    try:
        rows = parse()
    except ValueError:
        return REFUSED
    return rows if all(isinstance(row, dict) for row in rows) else REFUSED


def same_records(found, expected):
    """A null and an absent key are the same cell."""
    if REFUSED in (found, expected):
        return found == expected
    filled = [[{key: row[key] for key in row if row[key] is not None} for row in rows] for rows in (found, expected)]
    return filled[0] == filled[1]


def json_lines(rng, fields, step):
    whole = lines_of(rng, lambda: json.dumps(json_record(rng, 2), ensure_ascii=rng.random() < 0.5))
    text = damaged(rng, whole, '{}[]",:\\ \n1')
    expected = records_expected(lambda: [json.loads(line) for line in text.splitlines() if line.strip()])
    found = records_found(scan.chunks(io.BytesIO(text.encode()), 0, LINES, b"\n", step), records.check_lines)
    return None if same_records(found, expected) else text


def json_array(rng, fields, step):
    whole = json.dumps([json_record(rng, 2) for _ in range(rng.randint(0, 4))], indent=rng.choice([None, 1]))
    text = "[" + damaged(rng, whole[1:], '{}[]",:\\ \n1')
    chunks = records.array_chunks(io.BytesIO(text.encode()), 1, step)
    found = records_found(chunks, lambda chunk: records.check_array(chunk, is_first=chunk.offset == 1))
    return None if same_records(found, records_expected(lambda: json.loads(text))) else text


def json_template(rng, fields, step):
    """Whatever a template accepts, it must read as Python does."""
    keys = list(json_record(rng, 0))
    first, *others = (json.dumps({key: json_value(rng, rng.randint(0, 2)) for key in keys}) for _ in range(3))
    text = first + "\n" + damaged(rng, rng.choice(["\n", "\r\n"]).join([*others, ""]), '{}[]",:\\ \n1e')
    template = Template.of(first.encode())
    chunk = scan.Chunk.of(0, text.encode(), LINES)
    if template is None or not template.fits(chunk):
        return None
    members = TemplateMembers(template, chunk.data, records.line_bounds(chunk))
    columns = [map(json.loads, members.values(key).to_pylist()) for key in keys]
    found = [dict(zip(keys, values, strict=True)) for values in zip(*columns, strict=True)]
    return None if same_records(found, records_expected(lambda: list(map(json.loads, text.splitlines())))) else text


MODES = [standard, unquoted, quoted, json_template, json_lines, json_array]

if __name__ == "__main__":
    rng = random.Random(sys.argv[2])
    stop = time.monotonic() + float(sys.argv[1])
    cases = Counter()
    failures = 0
    while time.monotonic() < stop and failures < 10:
        mode, fields, step = rng.choice(MODES), rng.randint(1, 3), rng.randint(1, 40)
        cases[mode.__name__] += 1
        if (case := mode(rng, fields, step)) is not None:
            failures += 1
            print(mode.__name__, repr(case), fields, step)
    print(f"{cases.total():,} cases ({dict(cases)}), {failures} disagreements")
    sys.exit(bool(failures))
