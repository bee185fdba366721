"""Input that is nested too deeply, too large or of another format is refused by name, and none of it crashes."""

import gzip
import json
import pickle
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from helpers import save, write, write_tree
from hypothesis import given
from hypothesis import strategies as st

import foldmaker as fm
from foldmaker.formats.json import members
from foldmaker.formats.text.ranges import skip_bytes

NESTINGS = {"lists": ("[", "]"), "objects": ('{"a":', "}")}


def nested(kind, depth):
    opening, closing = NESTINGS[kind]
    return opening * depth + "1" + closing * depth


def write_records(name, value):
    records = [f'{{"n": {n}, "x": {value}}}' for n in range(4)]
    return write(name, "\n".join(records) if name.endswith(".jsonl") else "[" + ",\n".join(records) + "]")


def load(name):
    if name.endswith(".csv"):
        return pa.table(pd.read_csv(name, dtype=str))
    return pq.read_table(name) if name.endswith(".parquet") else pa.ipc.open_file(Path(name).read_bytes()).read_all()


@pytest.mark.parametrize("name", ["in.jsonl", "in.json"])
@pytest.mark.parametrize("kind", NESTINGS)
@pytest.mark.parametrize("depth", [500, 900, 100_000])
def test_a_record_past_the_limit_of_nesting_is_refused(refused, name, kind, depth):
    refused(f"make {write_records(name, nested(kind, depth))} -k 2 -o out.parquet", "line 1", "more than 500 levels")


@pytest.mark.parametrize("output", ["out.parquet", "out.feather", "out.csv"])
@pytest.mark.parametrize("kind", NESTINGS)
@pytest.mark.parametrize("depth", [49, 50, 499])
def test_a_value_too_deep_for_a_type_is_written_as_json_text(run, output, kind, depth):
    summary = run(f"make {write_records('in.jsonl', nested(kind, depth))} -k 2 -o {output}")
    is_text = depth > 49 or output == "out.csv"
    assert ("JSON text" in summary) == is_text
    assert load(output)["x"][0].as_py() == (nested(kind, depth) if is_text else json.loads(nested(kind, depth)))


@pytest.mark.parametrize("value", [nested("objects", 499), '{"a": 1' + "0" * 5000 + "}"], ids=["deep", "long"])
def test_a_wrong_path_into_an_extreme_value_is_named(refused, value):
    refused(f"make {write_records('in.jsonl', value)} -k 2 -y x.b", "has no column 'x.b'")


@pytest.mark.parametrize(("output", "limit"), [("out.parquet", 49), ("out.feather", 63)])
def test_a_typed_column_is_written_up_to_the_formats_limit_of_nesting(output, limit):
    def table(depth):
        return pa.table({"x": [json.loads(nested("lists", depth))] * 2, "n": [0, 1]})

    with pytest.raises(fm.FoldError, match=f"'x', which is nested more than {limit} levels"):
        fm.make_file(table(limit + 1), output, k=2)
    assert not Path(output).exists()
    fm.make_file(table(limit), output, k=2)
    assert load(output)["x"].to_pylist() == table(limit)["x"].to_pylist()


@pytest.mark.parametrize("name", ["in.json.gz", "in.jsonl.gz"])
def test_endless_brackets_are_refused_without_reading_their_marks(refused, monkeypatch, name):
    monkeypatch.setattr(members, "_WINDOW", 1 << 16)
    size = 4 << 20
    write(name, gzip.compress(b"[" * size, 1))
    tracemalloc.start()
    refused(f"make {name}", "more than 500 levels")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 * size  # Marks alone would take 14 bytes for each.


@given(st.text('[]{}",:\\a', max_size=40), st.integers(1, 9))
def test_marks_do_not_depend_on_the_window(text, window):
    whole = members.Punctuation.of(text.encode(), len(text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(members, "_WINDOW", window)
        assert all(map(np.array_equal, members.Punctuation.of(text.encode(), len(text)), whole, strict=True))


def test_long_runs_of_blanks_are_passed(run, refused):
    buffer = np.frombuffer(b" " * 100 + b"x" + b" " * 100 + b"\n", np.uint8)
    assert skip_bytes(buffer, np.array([0, 100, 101]), b" ", 1).tolist() == [100, 100, 201]
    assert skip_bytes(buffer, np.array([99, 100, 200]), b" ", -1).tolist() == [-1, 100, 100]
    blanks = " " * 1_000_000
    refused(f"make {write('cut.json', '[' + blanks)}", "ends inside the array")
    write("in.json", blanks.join(["[", '{"a":', "1", "}", ",", '{"a": 2}', "]"]))
    run("make in.json -k 2 --keep-order")
    assert [record["a"] for record in json.loads(Path("in_folds.json").read_text())] == [1, 2]


@pytest.mark.parametrize("output", ["out.parquet", "out.feather", "out.csv"])
@pytest.mark.parametrize("half", [r"\ud800", r"\udc80"])
def test_half_of_a_character_is_refused_in_a_key_and_stays_an_escape_in_a_value(run, refused, output, half):
    write("key.jsonl", f'{{"n": 1, "{half}": 2}}\n' * 2)
    refused(f"make key.jsonl -k 2 -o {output}", f"key '{half}'", "half of a character", "--only")
    run("make key.jsonl -k 2 --report report.html")
    assert half in Path("key_folds.jsonl").read_text()
    for value in (f'"{half}"', f'["{half}"]', f'{{"{half}": 1}}'):
        assert "half of a character" in run(f"make {write_records('in.jsonl', value)} -k 2 -o {output}")
        assert load(output)["x"][0].as_py() == value.strip('"')


DEEP_TAGS = {
    "lists": "[" * 100_000 + "]" * 100_000,
    "words": "(a" * 100_000 + ")" * 100_000,
    "objects": nested("objects", 100_000),
    "with pairs between": "(()" * 10_000 + ")" * 10_000,
}


@pytest.mark.parametrize("cell", DEEP_TAGS)
def test_tags_past_the_limit_of_nesting_are_refused(refused, cell):
    save(pd.DataFrame({"t": ["a", DEEP_TAGS[cell]]}), "in.parquet")
    refused("make in.parquet -k 2 --labels t", "more than 100 deep at row 2")


def test_a_string_of_escaped_quotes_that_never_closes_is_refused(refused):
    save(pd.DataFrame({"t": ["{'a': 1}", "{'a': '" + "\\'" * 100_000]}), "in.parquet")
    refused("make in.parquet -k 2 --labels t", "row 2", "neither JSON")


def doubling(form):
    return "k0: &k0 {a: 1}\n" + "".join(f"k{n + 1}: &k{n + 1} {form.replace('*', f'*k{n}')}\n" for n in range(22))


BAD_YAML = {
    "deep": ("z: " + nested("lists", 100_000), "more than 50 levels"),
    "a little too deep": ("z: " + nested("lists", 50), "more than 50 levels"),
    "holds itself": ("z: &z [*z]", "more than 50 levels"),
    "aliases": (doubling("[*, *]"), "more than 1,000,000 values"),
    "merges": (doubling("{<<: [*, *]}"), "more than 1,000,000 values"),
    "large": ("#" * (4 << 20), "limit of 4 MiB"),
    "bool": ("z: !!bool foo", "line 1 is not a valid bool"),
    "date": ("z: 2024-13-45", "line 1 is not a valid timestamp"),
    "timestamp": ("z: !!timestamp foo", "not a valid timestamp"),
    "blank int": ("z: !!int ''", "not a valid int"),
    "long int": ("z: 0x" + "f" * 5000, "not a valid int"),
    "escape": ('z: "\\UFFFFFFFF"', "is not YAML"),
    "points": ("kpt_shape: [.inf, 3]", "kpt_shape must be"),
    **{f"nc {nc}": (f"nc: {nc}", "limit of 100,000") for nc in (".inf", ".nan", "-1", "1000000000", "[1]")},
}


@pytest.mark.parametrize("case", BAD_YAML)
def test_a_bad_data_yaml_is_named_and_another_yaml_file_is_passed_over(run, refused, case):
    text, problem = BAD_YAML[case]
    images = {f"images/{n}.jpg": str(n) for n in range(4)}
    write_tree("in", images | {f"labels/{n}.txt": "0 0.5 0.5 0.1 0.1" for n in range(4)})
    write("in/data.yaml", text if "nc:" in text else f"{text}\nnc: 1")
    refused("make in -k 2", "data.yaml", problem)
    if "nc:" not in text:
        write("in/data.yaml", "nc: 1")
        write("in/other.yaml", text)
        assert "data.yaml" in run("make in -k 2")


def write_database(name):
    with closing(sqlite3.connect(name)) as connection:
        connection.execute("create table t (a)")


FRAME = pd.DataFrame({"a": [1.0, 2.0]})
ARFF = "% A comment, with a comma\n" * 100 + "\n@RELATION iris\n@ATTRIBUTE a NUMERIC\n@DATA\n1\n2\n"
OTHER_FORMATS = [
    ("in.h5", "HDF5", lambda name: write(name, b"\x89HDF\r\n\x1a\n\0\0")),
    ("in.arff", "ARFF", lambda name: write(name, ARFF)),
    ("arff.json", "ARFF", lambda name: write(name, ARFF)),
    ("in.avro", "Avro", lambda name: write(name, b"Obj\x01\x04\x14avro.codec\n")),
    ("in.db", "SQLite", write_database),
    ("in.pkl", "pickle", lambda name: write(name, pickle.dumps(FRAME))),
    ("in.npy", "NumPy", lambda name: np.save(name, FRAME.a)),
    ("in.npz", "NumPy", lambda name: np.savez(name, FRAME.a)),
    ("in.dta", "Stata", FRAME.to_stata),
    ("new.dta", "Stata", lambda name: FRAME.to_stata(name, version=118)),
    ("in.mat", "MATLAB", lambda name: scipy.io.savemat(name, {"a": [1]})),
    ("in.mtx", "Matrix Market", lambda name: write(name, "%%MatrixMarket matrix array real general\n1 1\n1\n")),
    ("in.nc", "NetCDF", lambda name: scipy.io.netcdf_file(name, "w").close()),
]


@pytest.mark.parametrize(("name", "kind", "make"), OTHER_FORMATS)
def test_a_well_known_format_is_named(refused, name, kind, make):
    make(name)
    refused(f"make {name}", kind)


@pytest.mark.parametrize("name", ["ORC", "ORCID", "CDF", "Obj", "MATLAB", "% done", "@relation", "FEA1", "SIMPLE"])
def test_a_header_that_starts_like_a_signature_is_read(run, name):
    write("in.csv", f"{name},y\n1,2\n3,4\n")
    assert "2 rows" in run("make in.csv -k 2")


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_half_of_a_character_in_a_frames_name_is_named(extension):
    frame = pd.DataFrame([[1], [2]], columns=pd.Index(["\ud800"], dtype=object))
    with pytest.raises(fm.FoldError, match="half of a character"):
        fm.make_file(frame, f"out.{extension}", k=2)
