"""Dask runs, on two workers that the tests start on loopback."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import counts, notes, read, save, spread

import foldmaker as fm
from foldmaker.formats.frames import as_frame
from foldmaker.options import SchemeOptions
from foldmaker.planning.cluster_allocation import allocate
from foldmaker.planning.cluster_cells import KeyNames, assign_rows, count_cells
from foldmaker.values.column import Origin

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, distributed.Client(cluster):
        yield cluster.scheduler_address


@pytest.mark.filterwarnings("ignore:In the first partition")
@pytest.mark.parametrize(
    "options", [{}, {"stratify": "target"}, {"stratify": "target", "group": "patient_id"}, {"group": "patient_id"}]
)
def test_a_dask_frame_stays_lazy_balanced_and_in_place(address, options):
    source = dd.from_pandas(read("patients.csv").sample(frac=1, random_state=0, ignore_index=True), npartitions=7)
    lazy = fm.make_folds(source, **options)
    assert isinstance(lazy, dd.DataFrame) and lazy.divisions == source.divisions
    df = lazy.compute()
    pd.testing.assert_frame_equal(df.drop(columns="kfold"), source.compute())
    assert np.ptp(np.bincount(df.kfold, minlength=5)) <= 1
    assert "stratify" not in options or spread(df.kfold, df.target) <= 1
    assert fm.check(df, **options).ok and df.equals(fm.make_folds(source, **options).compute())
    assert not df.equals(fm.make_folds(source, seed=1, **options).compute())


def test_folds_do_not_depend_on_the_order_of_a_partitions_rows(address):
    def reordered(part):
        return part.sample(frac=1, random_state=np.random.default_rng())

    source = dd.from_pandas(read("fraud.csv"), npartitions=4).map_partitions(reordered)
    lazy = fm.make_folds(source, stratify="target")
    assert not set(lazy[lazy.kfold != 0].compute().id) & set(lazy[lazy.kfold == 0].compute().id)


def test_a_frame_that_is_not_the_same_each_time_is_refused(address):
    source = dd.from_pandas(read("fraud.csv"), npartitions=2)
    source = source.map_partitions(lambda part: part.assign(amount=np.random.default_rng().random(len(part))))
    with pytest.raises(fm.FoldError, match="changed after it was counted"):
        fm.make_folds(source).compute()


def test_empty_partitions_missing_groups_and_spellings(address):
    frame = pd.DataFrame({"x": range(60), "g": [" a", "a", "b", None, "c", None] * 10, "y": [0.0, 1.0, np.nan] * 20})
    source = dd.from_pandas(frame, npartitions=6)
    with notes():
        df = fm.make_folds(source[source.x >= 15], 3, stratify="y", group="g").compute()
    assert df.groupby(df.g.str.strip()).kfold.nunique().max() == 1 and df[df.g.isna()].kfold.nunique() > 1
    assert counts(df.kfold, df.y).shape == (3, 3)


@pytest.mark.parametrize(
    "options, word",
    [
        ({"labels": "sex"}, "labels="),
        ({"repeats": 2}, "repeats="),
        ({"stratify": "area"}, "numbers"),
        ({"group": ["sex", "scan"]}, "one group="),
        ({"group": "sex"}, "2 groups"),
    ],
)
def test_other_options_are_refused_by_name(address, options, word):
    with pytest.raises(fm.FoldError, match=word):
        fm.make_folds(dd.from_pandas(read("patients.csv"), npartitions=3), **options)


def test_a_dataset_is_folded_part_by_part_and_a_rerun_is_the_same(address, run, refused):
    read("patients.csv").to_parquet(
        "data",
        partition_cols=["sex"],
        basename_template="part-{i}.parquet",
        max_rows_per_file=90,
        row_group_size=90,
    )
    line = f"make data -y target -g patient_id --scheduler {address} -o"

    def parts(folder):
        return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.parquet")}

    summary, first = run(f"{line} out"), parts("out")
    assert run(f"{line} out") == summary and parts("out") == first and first.keys() == parts("data").keys()
    assert pd.read_parquet("out").drop(columns="kfold").equals(pd.read_parquet("data"))
    run("check out -y target -g patient_id")
    run(f"make out -y sex --replace --scheduler {address} -o by_sex")
    assert spread(pd.read_parquet("by_sex").kfold, pd.read_parquet("by_sex").sex) <= 1
    refused(f"{line} data", "never replaced")
    refused(f"{line} .", "holds the input")
    refused(f"{line} new --holdout 0.2", "--holdout")
    refused(f"make out --replace --scheduler {address} -o data", "not written by foldmaker")


def test_any_column_passes_through_a_dask_frame_unchanged(address):
    frame = pd.DataFrame(
        {
            "list": [[row, 1] for row in range(20)],
            "dict": [{"a": row} for row in range(20)],
            "bytes": [bytes([255, row]) for row in range(20)],
            "date": [date(2024, 1, row + 1) for row in range(20)],
            "decimal": [Decimal(row) / 10 for row in range(20)],
            "arrow": pd.array([[row] for row in range(20)], pd.ArrowDtype(pa.list_(pa.int64()))),
        }
    )
    with dask.config.set({"dataframe.convert-string": False}):
        source = dd.from_pandas(frame, npartitions=3)
    result = fm.make_folds(source, 2).compute()
    pd.testing.assert_frame_equal(result.drop(columns="kfold"), frame)
    assert result.kfold.sum() == 10


def test_a_dask_run_gives_hints(address, run):
    with pytest.warns(fm.FoldWarning, match="first partition.*group='patient_id'"):
        fm.make_folds(dd.from_pandas(read("patients.csv"), npartitions=2), stratify="target")
    Path("data").mkdir()
    save(read("patients.csv"), "data/0.parquet")
    assert "-g patient_id" in run(f"make data -y target --scheduler {address} -o out")


def test_an_output_directory_with_a_file_of_the_users_is_never_replaced(address, run, refused):
    Path("data").mkdir()
    save(read("iris.csv"), "data/0.parquet")
    run(f"make data --scheduler {address} -o out")
    Path("out/_notes.txt").write_text("mine")
    refused(f"make data --scheduler {address} -o out", "_notes.txt was not written by foldmaker")


def test_a_part_that_changes_between_counting_and_assigning_is_refused():
    names = KeyNames("y", None, None)
    counted = count_cells(as_frame(pd.DataFrame({"y": list("aabb")})), names)
    [quotas] = allocate(Origin("data"), names, [counted], SchemeOptions(k=2)).quotas
    with pytest.raises(fm.FoldError, match="changed after it was counted"):
        assign_rows(as_frame(pd.DataFrame({"y": list("aaab")})), names, quotas, 42, 0)
