"""Every spelling of a column of labels gives the same labels and folds, or a clear error."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import folds, notes, read, save

import foldmaker as fm

TREES = ["ash", "elm", "fir", "red oak", "yew"]
rng = np.random.default_rng(0)
ROWS = [[tree for tree in TREES if rng.random() < 0.4] for _ in range(60)]


def expected_folds():
    return folds({tree: [int(tree in row) for row in ROWS] for tree in TREES}, labels="*")


def made(source, **options):
    with notes():
        return fm.make_file(source, "out.parquet", labels="t", keep_order=True, **options)


def names(*cells, **options):
    return made(save(pd.DataFrame({"t": cells, "x": 1}), "in.csv"), k=2, **options).targets[0]["names"]


SHAPES = {
    "scores": lambda row: {tree: 50.0 * (len(row) % 3) for tree in row},
    "descriptions": lambda row: {tree: tree.upper() for tree in row},
    "switches": lambda row: {tree: float(tree in row) for tree in TREES},
    "booleans": lambda row: {tree: tree in row for tree in TREES},
    "some booleans": lambda row: {tree: tree in row for tree in ["ash", *row]},
    "words": lambda row: {tree: "yes" if tree in row else "no" for tree in TREES},
    "counts": lambda row: {tree: len(row) * (tree in row) for tree in TREES},
    "objects": lambda row: [{"id": TREES.index(tree), "name": tree} for tree in row],
    "one-hot": lambda row: [int(tree in row) for tree in TREES],
    "one-hot floats": lambda row: [float(tree in row) for tree in TREES],
    "one-hot booleans": lambda row: [tree in row for tree in TREES],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_structured_cells_give_the_same_labels_and_folds_from_every_format(shape):
    cells = [SHAPES[shape](row) for row in ROWS]
    frame = pd.DataFrame({"t": cells, "x": 1})
    frame.to_json("in.jsonl", orient="records", lines=True)
    sources = [frame, "in.jsonl", save(frame, "in.parquet"), save(frame, "python.csv")]
    sources += [save(read("in.parquet"), "numpy.csv"), save(frame.assign(t=frame.t.map(json.dumps)), "json.csv")]
    if isinstance(cells[0], dict):
        kind = pa.array([value for cell in cells for value in cell.values()]).type
        pq.write_table(pa.table({"t": pa.array(cells, pa.map_(pa.string(), kind)), "x": [1] * 60}), "map.parquet")
        sources += ["map.parquet", save(read("map.parquet"), "pairs.csv")]
    for source in sources:
        assert made(source).targets[0]["names"] == (list("01234") if "one-hot" in shape else TREES)
        assert (pq.read_table("out.parquet")["kfold"].to_numpy() == expected_folds()).all()


@pytest.mark.parametrize(
    "cells, labels",
    [
        (["<c++><a b>", "<c++>", ""], ["a b", "c++"]),
        (["a, b | c", "b | c, d", "a, d", "d, a"], ["a", "b | c", "d"]),
        (["a (b, c)|d", "d"], ["a (b, c)", "d"]),
        (["<5|men's", "'90s|a->b"], ["'90s", "<5", "a->b", "men's"]),
        (['["caf\\u00e9", null]', "[u'a']"], ["a", "café"]),
        (["['a' 'b\\'s']", "['a']"], ["a", "b's"]),
        (['[":)", "a"]', "[]"], [":)", "a"]),
        (["{'a', 'b'}", "set()"], ["a", "b"]),
        (["{1: np.float64(5.0)}", "{2: -1}", "NA"], ["1", "2"]),
        (['{"id": 1, "name": "a"}', '{"id": 2, "name": "b"}'], ["a", "b"]),
        (["(1, 0, 0)", "(0, 1, 1)"], ["0", "1", "2"]),
        (["1 0 0", "0 1 1"], ["0", "1", "2"]),
        (["[0]", "[0, 1]", "[1]"], ["0", "1"]),
    ],
)
def test_labels_are_read_from_text(cells, labels):
    assert names(*cells) == labels


def test_a_comma_in_one_tag_does_not_win_where_labels_outnumber_cells():
    cells = [f"a{row}|b{row}|common" for row in range(30)]
    assert "x, y" in names(*cells, "common|x, y")


def test_the_separator_can_be_stated(refused):
    assert names("a/b, c", "a", label_sep="/") == ["a", "b, c"]
    assert names("[a/b]", "[a]", label_sep="/") == ["a", "b"]
    assert names("red oak", "ash", label_sep="|") == ["ash", "red oak"]
    refused("make in.csv --label-sep /", "needs --labels")
    refused("make in.csv -k 2 --labels x --label-sep /", "would do nothing")


@pytest.mark.parametrize(
    "cells, words",
    [
        (["a|b", "c,d"], ["--label-sep", "'|'", "','"]),
        (["a", "a, b (c, d)"], ["'b (c' at line 3", "pair up"]),
        (["['a', 'b']", "['a', 'c"], ["pair up"]),
        (["'a b' c", "c"], ["pair up"]),
        (["<a><b>", "<a><c"], ["pair up"]),
        (["{'a': 1}", "{'b': 1"], ["line 3", "neither JSON"]),
        (["{'a': 1}", "{'b': -0x" + "f" * 5000 + "}"], ["line 3", "neither JSON"]),
        (["{'a': 1}", "[1]"], ["line 3", "flat list"]),
        (['[["a", "b"]]', '[["c", "d"]]'], ["line 2", "flat list"]),
        (['[{"name": "a"}]', '[{"id": 1}]'], ["without a 'name' at line 3"]),
        (["{'a': 0.1, 'b': 0.9}", "{'a': 0.7, 'b': 0.3}"], ["do not say which are on"]),
        (["[1, 0, 0]", "[0, 1]"], ["differ in length", "line 3"]),
        (["{}", "{}"], ["no label"]),
    ],
)
def test_cells_that_cannot_be_read_are_refused(refused, cells, words):
    refused(f"make {save(pd.DataFrame({'t': cells, 'x': 1}), 'in.csv')} -k 2 --labels t", *words)


@pytest.mark.parametrize("cells", [[[{"id": 1}], []], [{}, {}], [[[1]], [[2]]], [{"a": None}, None], [[], None]])
def test_typed_cells_without_labels_are_refused(cells):
    with pytest.raises(fm.FoldError):
        folds({"t": cells}, k=2, labels="t")


@pytest.mark.parametrize("cells", [["1 10", "10 100"], ["[1, 10]", "[10, 100]"], ["1|10|100", "10"]])
def test_the_labels_10_and_100_are_not_switches(cells):
    assert sorted(names(*cells * 4)) == ["1", "10", "100"]
