"""JSON Lines and arrays of records, in and out."""

import gzip
import json
import random
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fuzz_scanner import MODES
from hypothesis import given
from hypothesis import strategies as st

import foldmaker as fm

pytestmark = pytest.mark.filterwarnings("ignore::foldmaker.FoldWarning")


def write(path, records, **style):
    Path(path).write_text("".join(json.dumps(record, **style) + "\n" for record in records), encoding="utf-8")


def read(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def without_fold(records):
    return [{key: value for key, value in record.items() if key != "kfold"} for record in records]


def test_each_record_keeps_its_bytes(run):
    lines = [
        b'{"id": 1.50, "t": "a \\"}\\" \\u00e9", "big": 123456789012345678901234567890}',
        b'  { "t":"\xc3\xa9" ,"id":2e0 }  ',
        b"{}",
        b'{"t": {"kfold": [1, {"a": "]"}]}, "id": NaN}',
    ]
    Path("in.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines) + b"\r\n\r\n")
    run("make in.jsonl -k 2 --keep-order")
    written = Path("in_folds.jsonl").read_bytes()
    for fold in b"01":
        written = written.replace(b', "kfold": %c' % fold, b"").replace(b'"kfold": %c' % fold, b"")
    assert written == b"\xef\xbb\xbf" + b"\r\n".join(lines) + b"\r\n"


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson", "t.jsonl.gz", "t.json", "t.parquet", "t.feather", "t.tsv"])
@pytest.mark.parametrize("options", [{"stratify": "target", "group": "patient_id"}, {"duplicates": True}, {}])
def test_every_format_gives_the_same_folds(name, options, tiny_blocks):
    table = pd.read_csv("patients.csv")
    if name.endswith((".parquet", ".feather")):
        getattr(table, "to_" + name[2:])(name)
    elif name.endswith(".tsv"):
        table.to_csv(name, sep="\t", index=False)
    else:
        table.to_json(name, orient="records", lines=name != "t.json")
    fm.make_file("patients.csv", "expected.csv", **options)
    fm.make_file(name, "found.csv", **options)
    found = pd.read_csv("found.csv", sep="\t" if name.endswith(".tsv") else ",")
    pd.testing.assert_frame_equal(found, pd.read_csv("expected.csv"), check_dtype=False)


def test_every_command_takes_json_lines(run):
    pd.read_csv("patients.csv").to_json("p.jsonl", orient="records", lines=True)
    run("make p.jsonl -y target -g patient_id -o folds.jsonl.gz")
    assert "Found no fault" in run("check folds.jsonl.gz -y target -g patient_id")
    assert "mean" in run("score folds.jsonl.gz -y target -g patient_id").lower()
    run("export folds.jsonl.gz -o parts")
    train, valid = (next(Path("parts").rglob(f"{role}*0*")) for role in ("train", "valid"))
    sides = [[json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()] for path in (train, valid)]
    assert len(sides[0]) + len(sides[1]) == len(read("p.jsonl"))
    assert not {row["patient_id"] for row in sides[0]} & {row["patient_id"] for row in sides[1]}


def test_a_dotted_path_reaches_an_inner_key(run, tiny_blocks):
    write("in.jsonl", [{"n": n, "meta": {"who": {"id": n // 4}, "source": "ab"[n % 2]}} for n in range(80)])
    run("make in.jsonl -y meta.source -g meta.who.id")
    table = pd.json_normalize(read("in_folds.jsonl"))
    assert (table.groupby("meta.who.id").kfold.nunique() == 1).all()
    assert set(table.groupby(["kfold", "meta.source"]).size()) == {8}
    assert list(read("in_folds.jsonl")[0]) == ["n", "meta", "kfold"]


@pytest.mark.parametrize("first", [0, 60])
def test_a_real_key_wins_over_a_path(run, tiny_blocks, first):
    write("in.jsonl", [{"a": {"b": n}} | ({"a.b": n // 10} if n >= first else {}) for n in range(160)])
    run("make in.jsonl -g a.b")
    assert (pd.DataFrame(read("in_folds.jsonl")).groupby("a.b").kfold.nunique() == 1).all()


def test_a_key_may_first_appear_late(run, refused, tiny_blocks):
    write("in.jsonl", [{"n": n} | ({"y": n % 2} if n >= 100 else {}) for n in range(200)])
    run("make in.jsonl -y y -o out.parquet")
    assert set(pd.read_parquet("out.parquet").groupby(["kfold", "y"]).size()) == {10}
    write("late.jsonl", [{"n": n} | ({"kfold": 0} if n == 199 else {}) for n in range(200)])
    refused("make late.jsonl", "kfold", "--replace")
    run("make late.jsonl --replace")
    assert Path("late_folds.jsonl").read_text().count("kfold") == 200


@pytest.mark.parametrize(
    "line",
    [
        '{"a": 1',
        '{"a": 1}{"a": 2}',
        "[1]",
        "7",
        '{"a": tru}',
        '{"a": "x}',
        "{'a': 1}",
        '{"a": [null1]}',
        '{"a": {"b": "\\q"}}',
        '{"a": [1, "b": 2]}',
        '{"a": [1}]',
    ],
)
def test_a_bad_line_is_named(refused, tiny_blocks, line):
    Path("in.jsonl").write_text('{"a": 0}\n' * 100 + "\n" + line + "\n" + '{"a": 0}\n' * 5)
    refused("make in.jsonl", "line 102")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"data": [{"a": 1}], "version": 2}', "one object, with the keys 'data', 'version'"),
        ("[[1, 2], [3, 4]]", "holds an array, not an object"),
        ("42", "the single value 42"),
        ('[{"a": 1}, {"a": 2}', "ends inside the array"),
        ('[{"a": 1}] x', "more after the end"),
        ("", "empty"),
    ],
)
def test_other_json_is_described(refused, text, found):
    Path("in.json").write_text(text)
    refused("make in.json", found)


def test_an_indented_array_stays_one(run, tiny_blocks):
    records = [{"n": n, "tags": ["a", {"b": "],"}]} for n in range(50)]
    Path("in.json").write_text(json.dumps(records, indent=2))
    run("make in.json --keep-order")
    written = Path("in_folds.json").read_text()
    assert written == json.dumps(json.loads(written), indent=2) + "\n"
    assert without_fold(json.loads(written)) == records
    run("make in.json --keep-order -o out.jsonl")
    assert read("out.jsonl") == json.loads(written)


def test_values_that_fit_no_one_type_become_json_text(run):
    mixed = [1, "1", None, [2], {"a": 1}, 2**70]
    write("in.jsonl", [{"mixed": value, "day": "2024-01-01", "id": 2**60 + 1} for value in mixed])
    assert "No one type that can be stored holds all values of 'mixed'" in run(
        "make in.jsonl -k 2 --keep-order -o out.parquet"
    )
    table = pq.read_table("out.parquet").to_pydict()
    assert [value and json.loads(value) for value in table["mixed"]] == mixed
    assert (table["day"][0], table["id"][0]) == ("2024-01-01", 2**60 + 1)


@pytest.mark.parametrize("values", [[b"\xff", b"a"], [float("inf"), 1.0]])
def test_what_json_cannot_hold_is_refused(refused, values):
    pq.write_table(pa.table({"odd": values}), "in.parquet")
    refused("make in.parquet -k 2 -o out.jsonl", "JSON cannot hold the column 'odd'")


TEXT = st.text(st.sampled_from('a"\\{}[],: \n\té\u2028😀\x00'), max_size=5)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=5)


@given(st.lists(st.dictionaries(TEXT, VALUES, max_size=4), min_size=2, max_size=8), st.booleans())
def test_any_records_come_through_unchanged(records, is_ascii):
    records[0]["n"] = 1
    write("in.jsonl", records, ensure_ascii=is_ascii)
    fm.make_file("in.jsonl", "out.jsonl", k=2, keep_order=True)
    assert without_fold(read("out.jsonl")) == records
    assert {record["kfold"] for record in read("out.jsonl")} == {0, 1}


TYPED = st.fixed_dictionaries(
    {
        "text": st.none() | TEXT,
        "whole": st.none() | st.integers(-(2**63), 2**63 - 1),
        "real": st.floats(allow_nan=False, allow_infinity=False),
        "nested": st.fixed_dictionaries({"on": st.booleans(), "words": st.lists(TEXT, max_size=2)}),
    }
)


@given(st.lists(TYPED, min_size=2, max_size=6))
def test_records_survive_a_trip_through_parquet(records):
    write("in.jsonl", records)
    fm.make_file("in.jsonl", "mid.parquet", k=2, keep_order=True)
    assert without_fold(pq.read_table("mid.parquet").to_pylist()) == records
    fm.make_file("mid.parquet", "out.jsonl", k=2, keep_order=True, replace=True)
    assert without_fold(read("out.jsonl")) == records


@pytest.mark.parametrize("mode", MODES)
def test_the_readers_agree_with_plain_references(mode):
    rng = random.Random(0)
    assert not any(mode(rng, rng.randint(1, 3), rng.randint(1, 40)) for _ in range(100))


@pytest.mark.parametrize(("text", "is_told"), [("x\ud83d", True), ("\U0001f600", False), ("\\ud83d", False)])
def test_half_of_a_character_is_told(run, text, is_told):
    write("in.jsonl", [{"t": text}, {"t": "b"}])
    assert ("half of a character" in run("make in.jsonl -k 2 -o out.parquet")) == is_told


@pytest.mark.parametrize(("late", "kind"), [(0.5, pa.float64()), ("x", pa.string()), (2**63, pa.uint64())])
def test_a_late_value_that_does_not_fit_the_first_ones_changes_the_type(run, tiny_blocks, late, kind):
    write("in.jsonl", [{"n": value, "at": "12:30", "in": {"a": 1, "at": 2}} for value in [*range(200), late]])
    run("make in.jsonl -y at --keep-order -o out.parquet")
    table = pq.read_table("out.parquet")
    assert table["n"].type == kind and table["n"][200].as_py() == (late if late != "x" else '"x"')
    assert set(table["at"].to_pylist()) == {"12:30"}
