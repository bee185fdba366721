"""Frames keep their order, index and types, and any column can pass through."""

import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import folds, notes, optional, read
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor

import foldmaker as fm

pl = optional("polars")

INDEXES = [
    pd.RangeIndex(12),
    pd.RangeIndex(5, 29, 2),
    pd.Index([7, 3] * 6),
    pd.Index(list("abcdefghijkl")),
    pd.Index(range(12), name="row"),
    pd.to_datetime(np.arange(12) ** 2, unit="D").as_unit("ns"),
    pd.MultiIndex.from_product([range(4), list("abc")], names=["g", None]),
]


def test_arrays_that_were_built_before_the_folds_stay_aligned():
    rng = np.random.RandomState(0)
    who = np.repeat(np.arange(60), 10)
    raw = pd.DataFrame({"who": who, "x": rng.normal(size=60)[who], "y": rng.normal(size=60)[who]})
    x, y = raw[["x"]].to_numpy("float32"), raw.y.to_numpy("float32")
    assert cross_val_score(KNeighborsRegressor(), x, y, cv=fm.splits(fm.make_folds(raw, group="who"))).mean() < 0
    raw["kfold"] = fm.make_folds(raw, group="who").kfold
    assert raw.groupby("who").kfold.nunique().max() == 1


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("options", [{}, {"repeats": 2}, {"shuffle_split": 0.5}, {"time": "x"}, {"no_shuffle": True}])
def test_rows_and_index_come_back_as_they_were(index, options):
    frame = pd.DataFrame({"x": range(12)}, index)
    pd.testing.assert_frame_equal(fm.make_folds(frame, 2, **options)[["x"]], frame, check_index_type=True)


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table, pa.record_batch])
def test_other_frames_keep_their_order_too(convert):
    result = fm.make_folds(convert({"x": list(range(12))}), 2)
    assert np.asarray(result["x"]).tolist() == list(range(12))
    assert (np.asarray(result["kfold"]) == folds({"x": range(12)}, k=2)).all()


def test_both_parts_of_a_hold_out_keep_their_labels():
    frame = read("fraud.csv")
    rest, held = fm.split_holdout(frame, 0.2)
    pd.testing.assert_frame_equal(pd.concat([rest, held]).sort_index(), frame)
    assert fm.split_holdout(frame, 0.2, keep_order=False)[1].equals(held.reset_index(drop=True))


@pytest.mark.parametrize("index", INDEXES)
def test_a_frame_reads_back_from_parquet_as_pandas_would_have_written_it(index):
    frame = pd.DataFrame(
        {
            "big": pd.array([9007199254740993, None, 1] * 4, "Int64"),
            "flag": pd.array([True, None, False] * 4, "boolean"),
            "month": pd.period_range("2020-01", periods=12, freq="M").array,
            "span": pd.interval_range(0, 12).array,
            "size": pd.Categorical(list("sml") * 4, list("sml"), ordered=True),
            "nan": [np.nan, 1.5] * 6,
        },
        index,
    )
    frame.to_parquet("theirs.parquet")
    fm.make_file(frame, "ours.parquet", k=2, stratify="size", id="month", keep_order=True)
    pd.testing.assert_frame_equal(read("ours.parquet").drop(columns="kfold"), read("theirs.parquet"))
    fm.make_file(frame, "ours.parquet", k=2)
    shuffled = read("theirs.parquet").sample(frac=1, random_state=42)
    shuffled = shuffled.reset_index(drop=True) if index is INDEXES[0] else shuffled
    pd.testing.assert_frame_equal(read("ours.parquet").drop(columns="kfold"), shuffled)


def test_what_pandas_cannot_write_is_written_in_a_form_that_loses_no_value():
    frame = pd.DataFrame(
        {
            "bin": pd.cut(range(6), 3),
            "mixed": [1, "a", None] * 2,
            "sparse": pd.arrays.SparseArray([0, 0, 1] * 2),
            "swapped": np.arange(6, dtype=">i4"),
            "month": pd.period_range("2020-01", periods=6, freq="M"),
        },
        list("uvwxyz"),
    )
    with pytest.warns(fm.FoldWarning, match="'mixed'.*their text"):
        fm.make_file(frame, "o.parquet", k=2, keep_order=True, stratify="bin")
    back = read("o.parquet")
    assert back.bin.cat.ordered and back.bin.tolist() == frame.bin.astype(str).tolist()
    assert back.iloc[1, 1:4].tolist() == ["a", 0, 1]
    with notes():
        fm.make_file(frame, "o.csv", k=2, keep_order=True)
    assert read("o.csv").iloc[1, :6].tolist() == [str(frame.bin.iloc[1]), "a", 0, 1, "2020-02", "v"]


def test_an_index_that_filtering_left_behind_is_no_column_of_a_csv():
    fm.make_file(read("fraud.csv").query("amount > 20"), "o.csv")
    assert list(read("o.csv").columns) == ["id", "amount", "channel", "target", "kfold"]


@pytest.mark.parametrize("make", [lambda number: uuid.UUID(int=number), lambda number: Path(f"scans/{number}")])
def test_polars_objects_compare_and_are_written_by_value(make):
    frame = pl.DataFrame({"g": pl.Series([make(row // 4) for row in range(40)], dtype=pl.Object)})
    assert (fm.fold_ids(frame, group="g") == folds({"g": np.arange(40) // 4}, group="g")).all()
    with notes():
        fm.make_file(frame, "o.parquet", group="g", keep_order=True)
    assert read("o.parquet").g.tolist() == list(map(str, frame["g"]))


def test_polars_128_bit_integers_pass_through():
    frame = pl.DataFrame(
        {
            "a": pl.Series([[2**100 + row] for row in range(6)], dtype=pl.List(pl.Int128)),
            "b": pl.Series(range(6), dtype=pl.Int128),
        }
    )
    assert fm.make_folds(frame, 2, id="b").drop("kfold").equals(frame)
    fm.make_file(frame, "o.parquet", k=2, keep_order=True, id="b")
    assert pq.read_table("o.parquet").drop_columns("kfold").to_pylist() == frame.to_dicts()


RARE_TYPES = {
    "run_end": pa.RunEndEncodedArray.from_arrays([2, 4, 6, 8], list("abcd")),
    "interval": pa.array([(row // 2, 0, 0) for row in range(8)], pa.month_day_nano_interval()),
    "list_view": pa.array([[str(row // 2)] for row in range(8)], pa.list_view(pa.string())),
}


@pytest.mark.parametrize("name", RARE_TYPES)
def test_rare_arrow_types_are_keys_and_pass_through(name):
    table = pa.table({"x": range(8), "c": RARE_TYPES[name]})
    options = {"labels" if name == "list_view" else "stratify": "c"}
    for keep_order in (True, False):
        result = fm.make_folds(table, 2, keep_order=keep_order, **options)
        assert result.schema.types[:2] == table.schema.types
        assert sorted(result.drop_columns("kfold").to_pylist(), key=lambda row: row["x"]) == table.to_pylist()
        assert len({(str(row["c"]), row["kfold"]) for row in result.to_pylist()}) == 8
    if name == "interval":
        with pytest.raises(fm.FoldError, match="Parquet cannot hold the column 'c'"):
            fm.make_file(table, "o.parquet", k=2)
    else:
        fm.make_file(table, "o.parquet", k=2, keep_order=True)
        assert pq.read_table("o.parquet")["c"].to_pylist() == table["c"].to_pylist()


def test_a_big_endian_column_is_a_key():
    values = np.arange(20) % 3
    assert (folds({"y": values.astype(">i4")}, stratify="y") == folds({"y": values}, stratify="y")).all()


def test_odd_columns_that_are_not_keys_do_no_harm():
    frame = pd.DataFrame({"path": pd.Series(["caf\udce9", "a"] * 5, dtype=object), "long": np.arange(10, dtype="g")})
    assert fm.make_folds(frame).drop(columns="kfold").equals(frame)
    with notes():
        fm.make_file(frame, "o.parquet", keep_order=True)
    assert read("o.parquet").path[0] == "caf\\udce9"
    views = pa.table({"s": pa.array(list("abcdefghij"), pa.string_view())})
    fm.make_file(views, "o.parquet")
    assert sorted(read("o.parquet").s) == list("abcdefghij")


def test_a_time_that_overflows_parquet_is_refused():
    with pytest.raises(fm.FoldError, match="Parquet cannot hold the column 't'"):
        fm.make_file(pa.table({"t": pa.array(2**62 + np.arange(10), pa.timestamp("s"))}), "o.parquet")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_blank_among_links_ties_nothing(kind):
    frame = pd.DataFrame({"id": list("abcdef")})
    links = kind({"first": ["a", "c", "e"], "second": ["b", "d", "f"], "third": [None, None, "e"]})
    with notes():
        folds = fm.fold_ids(frame, 3, id="id", links=links)
    assert sorted(folds[::2]) == [0, 1, 2] and (folds[::2] == folds[1::2]).all()


def test_intervals_and_periods_are_spelled_by_a_process_that_has_not_loaded_pandas():
    bands = pd.interval_range(0, 4, closed="left")
    pd.DataFrame({"band": bands, "month": pd.period_range("2020-01", periods=4, freq="M")}).to_parquet("in.parquet")
    command = [sys.executable, "-m", "foldmaker", "make", "in.parquet", "-k", "2", "--keep-order", "-o", "o.csv"]
    subprocess.run(command, check=True, capture_output=True)
    assert read("o.csv").iloc[1, :2].tolist() == ["[1, 2)", "2020-02"]
