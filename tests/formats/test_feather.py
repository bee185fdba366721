"""Feather, in and out."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from helpers import ORDER, optional, read, rich

import foldmaker as fm

pl = optional("polars")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tiny_blocks):
    monkeypatch.setattr("foldmaker.formats.feather.Writer.batch_bytes", 2048)


def load(name):
    return pa.ipc.open_file(Path(name).read_bytes()).read_all()


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_types_values_and_metadata_are_kept(run, new):
    with new("in.arrow", rich().schema) as writer:
        writer.write_table(rich(), max_chunksize=70)
    run("make in.arrow -y y")
    result = load("in_folds.arrow").drop_columns("kfold")
    assert result.schema.equals(rich().schema, check_metadata=True) and result["y"].num_chunks > 1
    assert result.to_pylist() == rich().take(ORDER).to_pylist()


@pytest.mark.parametrize("source", ["in.csv", "in.parquet", "in.feather"])
@pytest.mark.parametrize("scheme", ["-y target -g patient_id", "--shuffle-split 0.2"])
def test_any_format_gives_the_same_feather_file(run, source, scheme):
    frame = read("patients.csv")
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet", row_group_size=100)
    pl.from_pandas(frame).write_ipc("in.feather")
    run(f"make {source} {scheme} -o out.feather")
    run(f"make in.feather {scheme} -o out.csv")
    assert load("out.feather").to_pylist() == pl.read_ipc("out.feather").to_dicts() == pl.read_csv("out.csv").to_dicts()


@pytest.mark.parametrize("index", [pd.RangeIndex(10, 610, 2), pd.Index([f"r{row}" for row in range(300)])])
def test_a_pandas_index_and_categories_travel(run, index):
    frame = pd.DataFrame({"z": pd.Categorical(["b", "a"] * 150, ["b", "unused", "a"], ordered=True)}, index)
    frame.to_feather("in.feather")
    run("make in.feather -y z")
    back = pd.read_feather("in_folds.feather").drop(columns="kfold")
    pd.testing.assert_frame_equal(back, frame.take(ORDER), check_index_type=False)


def test_categories_that_differ_between_row_groups_become_one_set(run):
    read("patients.csv").astype({"patient_id": "category"}).to_parquet("in.parquet", row_group_size=50)
    run("make in.parquet --keep-order -o out.feather")
    assert pd.read_feather("out.feather").patient_id.tolist() == read("patients.csv").patient_id.tolist()


def test_every_command_takes_it(run):
    run("make patients.csv -y target -g patient_id --holdout 0.2 -o f.feather.gz")
    run("check f.feather.gz -g patient_id --holdout-file f_holdout.feather.gz")
    run("score f.feather.gz -y target -g patient_id --model tree --oof oof.feather")
    [train, _] = fm.export("f.feather.gz", "out", split=0)
    assert len(pd.read_feather("oof.feather")) == 440
    assert len(pd.read_feather(io.BytesIO(pa.input_stream(str(train)).read()))) == 352


def test_a_damaged_file_is_named(run, refused):
    run("make iris.csv -o whole.feather")
    Path("cut.feather").write_bytes(Path("whole.feather").read_bytes()[:-30])
    refused("make cut.feather", "cut.feather cannot be read as Feather")
