"""No line is both a header and a sample, and ordinary tables need no option."""

import hashlib
from pathlib import Path

import pytest
from helpers import tree, write

WORDS = "the a red dog saw it and then ran far off to eat some cake with me".split()  # noqa: SIM905


def sentence(row):
    return " ".join(WORDS[(row * 7 + step * step) % len(WORDS)] for step in range(4 + row % 9)).capitalize() + "."


def word(row):
    return "".join("aeioustr"[(row + 9) * place % 8 ^ row // 8] for place in range(1, 5 + row % 3))


LISTS = {
    "names": lambda row: f"img_{row + 1}",
    "voc": lambda row: f"2008_{row * 37:06}",
    "numbers": lambda row: f"{row}",
    "years": lambda row: f"{word(row)},{1990 + row}",
    "paths": lambda row: f"data/obj/{word(row)}.jpg",
    "hashes": lambda row: hashlib.sha256(bytes([row])).hexdigest()[:12],
    "words": word,
    "speech": lambda row: f"wavs/LJ001-{row:04}.wav|{sentence(row)}",
    "labelled prose": lambda row: f"{'ham' if row % 3 else 'spam'}\t{sentence(row)}",
    "prose": sentence,
    "libsvm": lambda row: f"{row % 2} " + " ".join(f"{place}:0.{row + place}" for place in range(1, 3 + row % 4)),
    "dense libsvm": lambda row: f"{'+-'[row % 2]}1 1:0.{row} 2:0.{row * 3}",
    "edges": lambda row: f"{row // 3},{row + 1}",
    "a stray word": lambda row: f"{word(row)},{row or 'unknown'},{'no' if row % 2 == 0 else 'yes'}",
}


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_without_a_header_is_refused_and_then_split_whole(run, refused, kind):
    lines = list(map(LISTS[kind], range(40)))
    write("in.txt", "\n".join(lines) + "\n")
    refused("split in.txt -o out/", "--no-header", "--skip 0")
    run("split in.txt -o out/ --no-header")
    assert sorted(b"".join(tree("out").values()).decode().splitlines()) == sorted(lines)


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("id", "names"),
        ("path", "paths"),
        ("sha", "hashes"),
        ("Word", "words"),
        ("file|sentence", "speech"),
        ("label\ttext", "labelled prose"),
        ("text", "prose"),
        ("id,age,y", "a stray word"),
    ],
)
def test_a_header_that_differs_from_its_columns_needs_no_option(run, header, kind):
    write("in.csv", "\n".join([header, *map(LISTS[kind], range(40))]))
    assert "on 40 rows" in run("split in.csv")


@pytest.mark.parametrize("option", ["--id word", "-g WORD", "--only word", "--skip 0"])
def test_an_option_that_names_a_cell_shows_the_header(run, refused, option):
    write("in.csv", "\n".join(["word", *sorted(set(map(word, range(60))))]))
    refused("split in.csv", "--no-header")
    run(f"split in.csv {option}")
    assert Path("in_split/test.csv").read_text().startswith("word\n")


def test_lines_of_prose_are_told_to_use_a_tab(run, refused):
    write("in.txt", "\n".join(sentence(row).replace(" ", ", ", row % 3) for row in range(40)))
    refused("split in.txt", "--sep tab")
    refused("split in.txt --no-header", "--sep tab")
    assert "on 40 rows" in run("split in.txt --no-header --sep tab")


@pytest.mark.parametrize("sides", ["out", "out/train.txt out/test.txt out/valid.txt"])
def test_check_reads_our_lists_whole_with_no_option(run, sides):
    write("in.tsv", "n\ttext\n" + "".join(f'{row}\t# {row}, "{sentence(row)}\n' for row in range(40)))
    run("split in.tsv --quoting none --only text --format txt -o out/")
    assert "on 40 rows" in run(f"check {sides}")
    first = Path("out/train.txt").read_text().splitlines()[0]
    write("out/test.txt", f"{first}\n" + Path("out/test.txt").read_text())
    assert "1 id in 'text' is on both sides" in run(f"check {sides} --id text", status=1)


@pytest.mark.parametrize(
    ("first", "line"),
    [
        ("images/cover.png", "images/img_{}.jpg"),
        ("a.png", "photo{}.jpg"),
        ("data/apple_pie/cover", "data/apple_pie/{}"),
        ("https://example.org/about", "https://example.org/post/{}"),
        ("dQwXwWgXcQa", "kJQP7kiw{:03}"),
        ("Go.\tVa !", "We have {0} things to do today.\tNous avons {0} choses."),
    ],
)
def test_a_first_line_that_is_a_little_different_is_still_data(refused, first, line):
    write("in.txt", "\n".join([first, *map(line.format, range(40))]))
    refused("split in.txt -o out/", "--no-header")


@pytest.mark.parametrize(("option", "rows"), [("--skip 0", 39), ("--no-header", 40)])
def test_our_own_outputs_need_no_option(run, option, rows):
    write("in.csv", "\n".join(f"{word(row)},{word(row + 1)}" for row in range(40)))
    run(f"split in.csv {option} --duplicates -o out/")
    assert f"on {rows} rows" in run("check out")


def test_questions_or_a_fold_column_show_the_header(run):
    questions = "What do you like about the food here?,What would you change about the rooms here?"
    write("in.csv", "\n".join([questions, *(f"{sentence(row)},{sentence(row + 1)}" for row in range(40))]))
    run("make in.csv")
    write("in.csv", "\n".join(f"{sentence(row)},{sentence(row + 1)}" for row in range(41)))
    run("make in.csv --skip 0")
    assert "on 40 rows" in run("check in_folds.csv")
