"""Promise 1: plain and stratified folds equal the script that people write today."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import filled, folds, notes, optional, read, save, spread
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedKFold

import foldmaker as fm

pl = optional("polars")


def script(frame, k=5, seed=42, y=None):
    frame = frame.sample(frac=1, random_state=seed).reset_index(drop=True)
    return frame.assign(kfold=filled(StratifiedKFold(k) if y else KFold(k), len(frame), y and frame[y]))


@given(
    st.lists(st.integers(0, 6), min_size=2, max_size=80), st.integers(2, 9), st.integers(0, 2**32 - 1), st.booleans()
)
def test_frames_equal_the_script(labels, k, seed, stratified):
    assume(np.bincount(labels).max() >= k)
    frame, y = pd.DataFrame({"x": range(len(labels)), "y": labels}), "y" if stratified else None
    with notes():
        shuffled = fm.make_folds(frame, k, seed=seed, stratify=y, keep_order=False)
        in_place = fm.make_folds(frame, k, seed=seed, stratify=y)
    pd.testing.assert_frame_equal(shuffled, script(frame, k, seed, y))
    pd.testing.assert_frame_equal(in_place, shuffled.sort_values("x", ignore_index=True))


@given(st.lists(st.sampled_from("abc"), min_size=4, max_size=40), st.integers(2, 4))
def test_no_shuffle_is_the_plain_splitter(labels, k):
    assume(max(map(labels.count, labels)) >= k)
    assert (folds({"y": labels}, k=k, no_shuffle=True) == filled(KFold(k), len(labels))).all()
    expected = filled(StratifiedKFold(k), len(labels), labels)
    assert (folds({"y": labels}, k=k, no_shuffle=True, stratify="y") == expected).all()


@pytest.mark.parametrize("classes", [3, 300])
def test_a_table_longer_than_a_slice_equals_the_script(classes):
    frame = pd.DataFrame({"y": np.random.RandomState(0).randint(classes, size=100_000)})
    pd.testing.assert_frame_equal(fm.make_folds(frame, stratify="y", keep_order=False), script(frame, y="y"))


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_files_equal_the_script_in_all_four_directions(run, tiny_blocks, source, output):
    frame = read("fraud.csv")
    run(f"make {save(frame, source)} -y target -o {output}")
    pd.testing.assert_frame_equal(read(output), script(frame, y="target"))


def test_keep_order_gives_each_row_the_same_fold(run):
    run("make fraud.csv -y target")
    run("make fraud.csv -y target --keep-order -o kept.csv")
    pd.testing.assert_frame_equal(read("fraud_folds.csv").sort_values("id", ignore_index=True), read("kept.csv"))
    assert (fm.fold_ids(read("fraud.csv"), stratify="target") == read("kept.csv").kfold).all()


@pytest.mark.parametrize(
    "labels",
    [["a", "a", "b", "b", None, None], pd.Series([0, 0, 1, 1], dtype=object), ["a", "a", 1, 1], [1.0, 1, np.nan, None]],
)
def test_labels_that_scikit_learn_refuses_are_spread_evenly(labels):
    assert spread(folds({"y": labels}, k=2, stratify="y"), labels) == 0


def test_all_rare_classes_give_even_folds_and_a_note():
    with pytest.warns(fm.FoldWarning, match="3 classes of 'y' .* cannot reach every fold"):
        assert np.bincount(fm.fold_ids(pd.DataFrame({"y": list("aabbcc")}), 3, stratify="y")).tolist() == [2, 2, 2]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_frame_comes_back_as_its_own_type_and_is_not_changed(convert):
    columns = {"x": list(range(10)), "y": list("ababababab")}
    frame = convert(columns)
    result = fm.make_folds(frame, 2, stratify="y", keep_order=False)
    assert type(result) is type(frame) and frame.equals(convert(columns))
    assert result.equals(convert(script(pd.DataFrame(columns), 2, y="y").to_dict("list")))
    rest, held = fm.split_holdout(frame, 0.2, stratify="y")
    assert (type(held), len(rest), len(held)) == (type(frame), 8, 2)
    assert (
        np.asarray(fm.make_folds(frame, 2, time="x")["split_0"]).tolist()
        == ["train"] * 4 + ["valid"] * 3 + ["unused"] * 3
    )


@pytest.mark.parametrize("index", [[5, 3, 1, 0, 2, 4], [0, 10, 20, 30, 40, 50], [1, 1, 1, 2, 2, 2], list("uvwxyz")])
def test_any_index_but_the_default_travels_with_its_rows(index):
    frame = pd.DataFrame({"x": range(6), "g": [0, 0, 1, 1, 2, 2]}, index=index)
    with notes():
        result = fm.make_folds(frame, 3, group="g", keep_order=False)
    assert result.index.tolist() == [index[x] for x in result.x]
    assert (result.groupby("g").kfold.nunique() == 1).all()


def test_writing_to_the_result_leaves_the_input_alone():
    frame = pd.DataFrame({"x": range(6)})
    result = fm.make_folds(frame, 2, keep_order=True)
    result.loc[0, "x"] = 99
    assert frame.x[0] == 0


def test_index_levels_and_number_names_can_be_keys():
    frame = pd.DataFrame({0: list("ab") * 20}, index=pd.Index(np.arange(40) // 4, name="patient"))
    result = fm.make_folds(frame, stratify=0, group="patient")
    assert list(result.columns) == [0, "kfold"] and (result.groupby("patient").kfold.nunique() == 1).all()


@pytest.mark.parametrize("source, output", [("iris.csv", "o.csv"), ("iris.csv", "o.parquet"), ("i.parquet", "o.csv")])
def test_a_small_job_imports_neither_pandas_nor_scikit_learn(source, output):
    save(read("iris.csv"), "i.parquet")
    command = [sys.executable, "-X", "importtime", "-m", "foldmaker", "make", source, "-y", "species", "-o", output]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "pyarrow" in imported and not imported & {"pandas", "sklearn", "scipy"}
