"""Sets the scanner against the csv module on random bytes, for longer than a test may: fuzz_scanner.py SECONDS SEED"""

import csv
import io
import random
import re
import sys
import time

from test_csv import scanned

from foldmaker.formats.text.scan import Malformed

# A quoted cell that is never closed, or that spans lines and has text after its closing quote.
CELL = re.compile(r'"((?:[^"]|"")*+)("?)([^,\r\n]*)|[^,\r\n]*')


def has_runaway_quote(text):
    at = 0
    while at < len(text):
        body, closed, tail = (match := CELL.match(text, at)).groups()
        if body is not None and (not closed or (tail.strip(" ") and re.search("[\r\n]", body))):
            return True
        at = match.end() + 1
    return False


def sample(rng, fields):
    def junk(alphabet):
        return "".join(rng.choices(alphabet, k=rng.randint(0, 5)))

    def cell():
        return rng.choice([junk('a "'), '"' + junk(["a", ",", '""', "\r", "\n", " "]) + '"', '"a"' + junk('a" ')])

    text = "".join(
        ",".join(cell() for _ in range(fields)) + rng.choice(["\n", "\r\n", "\r"]) for _ in range(rng.randint(1, 5))
    )
    at = rng.randrange(len(text))
    return rng.choice([text, text[:at], text[:at] + junk('a,"\r\n') + text[at:]])


def disagrees(text, fields, step):
    rows = [row or [""] for row in csv.reader(io.StringIO(text, newline=""))]
    expected = [row for row in rows if len(row) == fields]
    ragged = [row for row in rows if len(row) != fields]
    try:
        found = scanned(text.encode(), fields, step)
    except Malformed:
        return not (
            has_runaway_quote(text) or (ragged and (any("".join(row).strip(" ") for row in ragged) or '"' in text))
        )
    return found != expected or any("".join(row).strip(" ") for row in ragged) or has_runaway_quote(text)


if __name__ == "__main__":
    rng, stop, cases, failures = random.Random(sys.argv[2]), time.monotonic() + float(sys.argv[1]), 0, 0
    while time.monotonic() < stop and failures < 10:
        fields, step, cases = rng.randint(1, 3), rng.randint(1, 40), cases + 1
        if disagrees(text := sample(rng, fields), fields, step):
            failures += 1
            print(repr(text), fields, step)
    print(f"{cases:,} cases, {failures} disagreements")
    sys.exit(bool(failures))
