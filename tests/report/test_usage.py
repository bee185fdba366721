"""The code under "To train" runs as printed, and gives the right rows to both sides of every split."""

import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import notes, write

import foldmaker as fm

ROWS = 60
SCHEMES = {
    "": {},
    "-k 3 -y y": {"k": 3, "stratify": "y"},
    "--pin train:g=g0": {"pin": "train:g=g0"},
    "-k 2 --repeats 3": {"k": 2, "repeats": 3},
    "-k 2 --repeats 1": {"k": 2, "repeats": 1},
    "-k 3 --shuffle-split 0.25": {"k": 3, "shuffle_split": 0.25},
    "--leave-out 1 -g g": {"leave_out": 1, "group": "g"},
    "--leave-out 2 -g g": {"leave_out": 2, "group": "g"},
    "-k 3 --time t --gap 4": {"k": 3, "time": "t", "gap": 4},
    "--splitter TimeSeriesSplit": {"splitter": "TimeSeriesSplit"},
}


@pytest.fixture(autouse=True)
def table(here):
    rows = range(ROWS)
    frame = pd.DataFrame({"id": rows, "y": [row % 3 for row in rows], "g": [f"g{row % 5}" for row in rows], "t": rows})
    frame.to_csv("in.csv", index=False)
    return frame


def code_of(summary):
    return summary.partition("To train:\n")[2]


def ids(side):
    values = side if isinstance(side, pd.Series) else side.iloc[:, 0]
    return sorted(map(int, values))


def execute(summary):
    """Runs the code with one more line after its last. Gives its variables, and the sides that this line saw."""
    code = code_of(summary).rstrip("\n")
    last = code.splitlines()[-1]
    seen = []
    space = {"see": lambda train, valid: seen.append((ids(train), ids(valid)))}
    if last.startswith(" "):
        code += "\n" + last.removesuffix(last.lstrip()) + "see(train, valid)"
    exec(code, space)
    return space, seen


def expected(table, **options):
    with notes():
        splits = fm.splits(fm.make_folds(table, **options))
    return [(ids(table.iloc[train]), ids(table.iloc[valid])) for train, valid in splits]


@pytest.mark.parametrize("flags", SCHEMES)
@pytest.mark.parametrize(
    "output",
    [
        *("o.csv", "o.tsv.gz", "o.parquet", "o.feather", "o.json", "o.jsonl", "o.csv --only id"),
        *("d/", "d/ --format parquet", "d/ --format feather", "d/ --format json", "d/ --format jsonl"),
        "d/ --format txt --only id",
    ],
)
def test_the_loop_visits_each_split_of_every_scheme_and_format(run, table, flags, output):
    assert execute(run(f"make in.csv {flags} -o {output}"))[1] == expected(table, **SCHEMES[flags])


def test_rows_pinned_to_train_always_train(run):
    _, seen = execute(run("make in.csv --pin train:g=g0"))
    pinned = set(range(0, ROWS, 5))
    assert len(seen) == 5 and all(pinned <= set(train) and not pinned & set(valid) for train, valid in seen)


@pytest.mark.parametrize("flags", ["", "-k 2 --repeats 3", "-k 3 --shuffle-split 0.25"])
@pytest.mark.parametrize("output", ["", "-o d/"])
@pytest.mark.parametrize(
    "reading, dialect",
    [
        ("", {"sep": ";"}),
        ("", {"sep": "|", "lineterminator": "\r\n"}),
        ("--sep whitespace", {"sep": " "}),
        ("--no-header", {"header": False}),
        ("", {"encoding": "utf-8-sig"}),
        ("--encoding utf-16", {"encoding": "utf-16", "sep": "\t"}),
        ("--encoding cp1252", {"encoding": "cp1252"}),
    ],
)
def test_the_code_reads_the_dialect_of_the_input(run, table, flags, output, reading, dialect):
    table.assign(city="K\u00f6ln").to_csv("odd.csv", index=False, **dialect)
    space, seen = execute(run(f"make odd.csv {flags} {reading} {output}"))
    assert seen == expected(table, **SCHEMES[flags]) and set(space["valid"].iloc[:, 4]) == {"K\u00f6ln"}


@pytest.mark.parametrize("packing", [".gz", ".xz", ".zst", ".zip"])
@pytest.mark.parametrize("extension", [".csv", ".parquet"])
def test_the_loop_unpacks_each_file_of_a_directory(run, table, extension, packing):
    run(f"make in.csv -o packed{extension}{packing}")
    assert execute(run(f"make packed{extension}{packing} --replace -o d/"))[1] == expected(
        table.sample(frac=1, random_state=42)
    )


@pytest.mark.parametrize("name", ["it's", 'a "b" {fold}', "train_0", "K\u00f6ln 1", "count", "date", "a\\N{b", "7"])
def test_odd_names_of_files_and_columns_are_quoted(table, name):
    if sys.platform == "win32" and set(name) & set('"\\'):
        pytest.skip("not a file name on Windows")
    cases = [(f"{name}.csv", {"column": name}), (f"{name}.jsonl", {"column": name}), (f"{name}/", {})]
    for output, naming in cases:
        for options in ({"k": 2}, {"k": 2, "repeats": 2}):
            with notes():
                report = fm.make_file("in.csv", output, **naming, **options)
            assert execute(repr(report))[1] == expected(table, **options)


@pytest.mark.parametrize("output", ["o.csv", "o.csv --holdout-output held.parquet", "d/"])
def test_the_hold_out_is_loaded_and_is_on_neither_side(run, table, output):
    rest, held = fm.split_holdout(table, 0.2)
    space, seen = execute(run(f"make in.csv --holdout 0.2 -o {output}"))
    assert ids(space["holdout"]) == ids(held) and seen == expected(rest)
    space, _ = execute(run(f"make in.csv --holdout 0.2 --no-folds -o {output}"))
    assert (ids(space["train"]), ids(space["holdout"])) == (ids(rest), ids(held))


@pytest.mark.parametrize("output", ["o.csv", "o.parquet", "o.jsonl", "d/", "d/ --format txt --only id"])
@pytest.mark.parametrize("flags, options", [("-y y", {"stratify": "y"}), ("--time t --gap 3", {"time": "t", "gap": 3})])
def test_each_part_is_loaded_under_its_name(run, table, output, flags, options):
    space, _ = execute(run(f"split in.csv {flags} -o {output}"))
    with notes():
        parts = fm.split_parts(table, **options)
    assert [ids(space[name]) for name in ("train", "valid", "test")] == list(map(ids, parts))


@pytest.mark.parametrize("output", ["o.csv", "o.json", "o.feather", "d/"])
@pytest.mark.parametrize("names", [("pd", "df"), ("01", "2"), ("NA", "class"), ("a-b", "a_b")])
def test_parts_whose_names_cannot_be_variables_go_into_a_dict(run, table, output, names):
    space, _ = execute(run(f"split in.csv --sizes {names[0]}=2,{names[1]}=1 -o {output}"))
    assert [ids(space["parts"][name]) for name in names] == list(map(ids, fm.split_parts(table, (2, 1))))


def test_a_list_is_cut_only_at_line_ends(run):
    values = ["a\x0cb", "c\u2028d", "NA", "e"]
    write("list.csv", "\n".join(["value", *values]))
    space, _ = execute(run("split list.csv --sizes 1/1 --only value --format txt -o d/"))
    assert sorted([*space["train"], *space["test"]]) == sorted(values)


def test_the_code_is_a_whole_script_even_for_a_pipe():
    made = subprocess.run([sys.executable, "-m", "foldmaker", "make", "in.csv", "-o", "-"], capture_output=True)
    script = code_of(made.stderr.decode().replace("\r\n", "\n")) + "    print(len(train), len(valid))\n"
    ran = subprocess.run([sys.executable, write("train.py", script)], input=made.stdout, capture_output=True)
    assert ran.stdout.decode().splitlines() == ["48 12"] * 5


def loaded(summary):
    space = {}
    exec(code_of(summary), space)
    return space["df"]


def write_json(name, records, encoding="utf-8"):
    lines = [json.dumps(record) for record in records]
    return write(name, ("[" + ",".join(lines) + "]" if name.endswith(".json") else "\n".join(lines)).encode(encoding))


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize(("encoding", "reading"), [("utf-8-sig", ""), ("utf-16", "--encoding utf-16")])
@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".xz", ".zst", ".zip"])
def test_the_code_reads_any_json_that_was_written(run, name, encoding, reading, packing):
    records = [{"x": x, "code": "007", "date": "2024-01-01"} for x in (1e-310, 0.1 + 0.2, 1.7e308, float("inf"))]
    write_json(name, records, encoding)
    df = loaded(run(f"make {name} {reading} -k 2 --keep-order -o o{name}{packing}"))
    assert df.drop(columns="kfold").to_dict("records") == records


def test_the_code_reads_half_of_a_character(run):
    records = [{"t": "cut \ud83d"}, {"t": "caf\udce9"}]
    with pd.option_context("mode.string_storage", pd.options.mode.string_storage):
        df = loaded(run(f"make {write_json('in.jsonl', records)} -k 2 --keep-order"))
    assert df.t.tolist() == [record["t"] for record in records]


@pytest.mark.parametrize("source", ["in.jsonl", "in.csv", "in.parquet"])
@pytest.mark.parametrize("output", ["o.json", "o.jsonl", "o.csv", "o.parquet", "o.feather.gz"])
def test_the_code_keeps_long_ids_beside_a_null(run, source, output):
    long_ids = [None, 1234567890123456789, -1234567890123456789, 7]
    write_json("in.jsonl", [{"id": value, "x": 0.5} for value in long_ids])
    write("in.csv", "id,x\n" + "".join(f"{value or ''},0.5\n" for value in long_ids))
    pq.write_table(pa.table({"id": long_ids, "x": [0.5] * 4}), "in.parquet")
    df = loaded(run(f"make {source} -k 2 --keep-order -o {output}"))
    assert df.id.dropna().tolist() == long_ids[1:] and df.x.dtype.kind == "f"
