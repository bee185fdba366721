"""Promise 2 for Parquet."""

import datetime as dt
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ORDER, optional, read, rich

import foldmaker as fm
from foldmaker.formats.opening import open_table
from foldmaker.options import Reading

pl = optional("polars")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_types_values_metadata_and_codec_are_kept_whether_or_not_it_spills(run, tiny_blocks, monkeypatch, codec):
    pq.write_table(rich(), "in.parquet", compression=codec, row_group_size=70)
    run("make in.parquet -y y")
    monkeypatch.setattr("foldmaker.util.memory.room", lambda: 4096)
    run("make in.parquet -y y -o spilled.parquet")
    source, result = pq.read_table("in.parquet"), pq.read_table("in_folds.parquet").drop_columns("kfold")
    assert result.schema.equals(source.schema, check_metadata=True)
    assert result.drop_columns("category").equals(source.drop_columns("category").take(ORDER))
    assert result["category"].to_pylist() == source["category"].take(ORDER).to_pylist()
    before, after = pq.read_metadata("in.parquet"), pq.read_metadata("in_folds.parquet")
    assert after.num_row_groups > 2 and after.num_rows == 300
    assert after.row_group(1).column(0).compression == before.row_group(0).column(0).compression
    assert pq.read_table("in_folds.parquet").to_pylist() == pq.read_table("spilled.parquet").to_pylist()


def test_file_metadata_outside_the_schema_is_kept(run):
    with pq.ParquetWriter("in.parquet", rich().schema) as writer:
        writer.write_table(rich())
        writer.add_key_value_metadata({"added": "late"})
    run("make in.parquet")
    assert pq.read_metadata("in_folds.parquet").metadata[b"added"] == b"late"


def test_another_reader_finds_every_joined_row_group(run, tiny_blocks):
    run("make fraud.csv -o out.parquet --keep-order")
    assert pq.read_metadata("out.parquet").num_row_groups > 2
    assert pl.read_parquet("out.parquet").drop("kfold").equals(pl.read_csv("fraud.csv"))
    assert pl.scan_parquet("out.parquet").filter(pl.col("id") == 900).collect()["id"].to_list() == [900]


@pytest.mark.parametrize("held, group", [(0, 200), (1 << 30, 200), (1 << 30, 300)])
def test_a_wide_table_is_read_in_slabs(run, tiny_blocks, monkeypatch, held, group):
    monkeypatch.setattr("foldmaker.util.memory.room", lambda: held)
    frame = pd.DataFrame(np.arange(300 * 200).reshape(300, 200)).add_prefix("c")
    frame.to_parquet("in.parquet", row_group_size=group)
    run("make in.parquet")
    pd.testing.assert_frame_equal(
        read("in_folds.parquet").drop(columns="kfold"), frame.take(ORDER).reset_index(drop=True)
    )


@pytest.fixture
def wide(monkeypatch):
    """A table with columns of every kind, which is written in many slabs."""
    monkeypatch.setattr("foldmaker.formats.parquet.slabs._SLAB_BYTES", 8192)
    table = rich()
    for number in range(120):
        table = table.append_column(f"x{number}", pa.array(np.arange(300) + number / 8))
    return table


@pytest.mark.parametrize("options", ["-y y", "--holdout 0.2", "--shuffle-split 0.2 -k 3"])
def test_a_wide_table_is_one_row_group_with_the_same_contents(run, wide, tiny_blocks, monkeypatch, options):
    pq.write_table(wide, "in.parquet", compression="zstd", row_group_size=70)
    run(f"make in.parquet {options} -o slabs.parquet")
    monkeypatch.setattr("foldmaker.formats.parquet.slabs._WIDE", 1000)
    run(f"make in.parquet {options} -o runs.parquet")
    slabs, runs = pq.read_table("slabs.parquet"), pq.read_table("runs.parquet")
    assert slabs.schema.equals(runs.schema, check_metadata=True)
    assert slabs.to_pydict() == runs.to_pydict()
    assert pl.read_parquet("slabs.parquet").equals(pl.read_parquet("runs.parquet"))
    metadata = pq.read_metadata("slabs.parquet")
    assert (metadata.num_row_groups, metadata.num_rows) == (1, len(runs))
    assert pq.read_metadata("runs.parquet").num_row_groups > 1
    chunks = [metadata.row_group(0).column(leaf) for leaf in range(metadata.num_columns)]
    assert {chunk.compression for chunk in chunks} == {"ZSTD"}
    assert metadata.row_group(0).total_byte_size == sum(chunk.total_uncompressed_size for chunk in chunks)


def test_a_name_that_is_repeated_in_another_slab_keeps_its_own_values(run, wide):
    table = wide.append_column("x0", pa.array(-np.arange(300.0)))
    pq.write_table(table, "in.parquet")
    run("make in.parquet")
    assert pq.ParquetFile("in_folds.parquet").read().column(table.num_columns - 1).to_pylist() == list(-ORDER)


def test_a_wide_csv_whose_last_row_changes_a_type_becomes_parquet(run, tiny_blocks):
    frame = pd.DataFrame(np.arange(300 * 120).reshape(300, 120)).add_prefix("c").astype({"c7": str})
    frame.loc[299, "c7"] = "late"
    frame.to_csv("in.csv", index=False)
    run("make in.csv -o out.parquet")
    assert pq.read_metadata("out.parquet").num_row_groups == 1
    assert pq.read_table("out.parquet").drop_columns("kfold").to_pydict() == frame.take(ORDER).to_dict("list")


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 610, 2),
        pd.RangeIndex(300, name="row"),
        pd.Index([f"r{i}" for i in range(300)]),
        pd.MultiIndex.from_product([range(100), list("abc")]),
        pd.MultiIndex.from_arrays([[f"r{i}" for i in range(300)], pd.RangeIndex(300)], names=["g", None]),
    ],
)
def test_a_pandas_index_travels_with_its_rows(run, index):
    frame = pd.DataFrame(
        {"x": range(300), "z": pd.Categorical(["b", "a"] * 150, ["b", "unused", "a"], ordered=True)}, index
    )
    frame.to_parquet("in.parquet")
    run("make in.parquet")
    pd.testing.assert_frame_equal(
        read("in_folds.parquet").drop(columns="kfold"), frame.take(ORDER), check_index_type=False
    )
    run("make in_folds.parquet --replace --only x --keep-order -o again.parquet")
    assert read("again.parquet").x.equals(frame.x.take(ORDER))


@pytest.mark.parametrize("names", [[0, 1], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])])
def test_pandas_reads_the_output_of_a_frame_with_odd_column_names(run, names):
    pq.write_table(pa.Table.from_pandas(pd.DataFrame(np.arange(20).reshape(10, 2), columns=names)), "in.parquet")
    run("make in.parquet")
    assert sorted(read("in_folds.parquet").kfold) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_replacing_a_fold_column_mends_its_pandas_type(run):
    pd.DataFrame({"x": range(10), "kfold": pd.Categorical(list("ab") * 5)}).to_parquet("in.parquet")
    run("make in.parquet --replace")
    assert read("in_folds.parquet").kfold.dtype == np.int64


def test_parts_with_their_own_index_categories_and_widths_are_one_table(run):
    Path("data").mkdir()
    frames = [
        pd.DataFrame(
            {"c": pd.Categorical([f"{kind}{i}" for i in range(100)]), "n": pd.array([top] * 100, kind)},
            pd.RangeIndex(top, top + 100, name="id"),
        )
        for top, kind in ((1, "Int8"), (300, "Int16"))
    ]
    for part, frame in enumerate(frames):
        frame.to_parquet(f"data/{part}.parquet")
    run("make data")
    found, expected = read("data_folds.parquet").sort_index(), pd.concat(frames)
    assert found.index.equals(expected.index) and found[["c", "n"]].values.tolist() == expected.values.tolist()


def test_view_types_are_kept(run):
    view = pa.string_view()
    table = pa.table(
        {
            "s": pa.array(list("abcd"), view),
            "in": pa.array([[c] for c in "wxyz"], pa.list_(view)),
        }
    )
    pq.write_table(table, "in.parquet")
    run("make in.parquet -k 2 -g s")
    for result in (pq.read_table("in_folds.parquet"), fm.make_folds(table, 2)):
        assert result.schema.types[:2] == table.schema.types
        assert sorted(result.drop_columns("kfold").to_pylist(), key=str) == table.to_pylist()


def test_int96_does_not_overflow(run):
    table = pa.table({"t": pa.array([dt.datetime(9999, 12, 31), dt.datetime(1, 1, 2)], pa.timestamp("us"))})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    run("make in.parquet -k 2")
    assert set(pq.read_table("in_folds.parquet")["t"].to_pylist()) == set(table["t"].to_pylist())


def test_csv_reads_back_equal(run):
    frame = pd.DataFrame(
        {
            "float": [1.0, 2.0, -0.0, 1e22],
            "fine": [0.1 + 0.2, np.nan, np.inf, 1e-300],
            "text": ["a,b", 'say "hi"', "two\nlines", None],
            "bool": [True, False, True, False],
            "big": [2**62 + 1, 0, -1, 5],
            "when": pd.to_datetime(["2024-01-01 10:00:00.123456"] * 4).tz_localize("Europe/Paris"),
            "span": pd.to_timedelta([1, 2, 3, 90], unit="s"),
        }
    )
    frame.to_parquet("in.parquet")
    run("make in.parquet -k 2 --keep-order -o out.tsv")
    back = pd.read_csv("out.tsv", sep="\t")
    pd.testing.assert_frame_equal(back.iloc[:, :5], frame.iloc[:, :5].fillna({"text": np.nan}))
    assert (pd.to_datetime(back.when) == frame.when).all() and (pd.to_timedelta(back.span) == frame.span).all()


@pytest.mark.parametrize(
    "values", [[[1], [2]], [{"a": 1}, {"a": 2}], [b"\xff", b"a"], pa.array([0, 2**31 - 1], pa.date32())]
)
def test_a_column_that_csv_cannot_hold_is_named(refused, values):
    pq.write_table(pa.table({"x": [1, 2], "odd": values}), "in.parquet")
    refused("make in.parquet -k 2 -o out.csv", "'odd'", "--only")


def test_a_directory_is_one_table_with_every_column_and_its_partition_values(run, refused):
    for folder, table in {
        "zip=007/year=2023": pa.table({"x": pa.array([1, 2], pa.int32())}),
        "zip=a%20b/year=__HIVE_DEFAULT_PARTITION__": pa.table({"late": ["p", "q"], "x": [3, 4]}),
    }.items():
        Path("data", folder).mkdir(parents=True)
        pq.write_table(table, Path("data", folder, "part-0.parquet"))
    Path("data/_SUCCESS").touch()
    run("make data/ -k 2 -y zip --no-shuffle")
    assert pq.read_table("data_folds.parquet").to_pydict() == {
        "x": [1, 2, 3, 4],
        "late": [None, None, "p", "q"],
        "zip": ["007", "007", "a b", "a b"],
        "year": [2023, 2023, None, None],
        "kfold": [0, 1, 0, 1],
    }
    refused("make data -k 2 -o data/folds.parquet", "inside")


def test_a_table_with_a_log_of_deleted_rows_is_refused_by_name(refused):
    for kind, log in {
        "Delta": "_delta_log/0.json",
        "Hudi": ".hoodie/x",
        "Iceberg": "metadata/v1.metadata.json",
    }.items():
        for name in (log, "data/part.parquet"):
            Path(kind, "lake", name).parent.mkdir(parents=True)
            pq.write_table(pa.table({"x": range(9)}), Path(kind, "lake", name))
        for folder in (kind, f"{kind}/lake", f"{kind}/lake/data"):
            refused(f"make {folder} -o out.csv", kind, "deleted")


@pytest.mark.parametrize("key", ["org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema"])
@pytest.mark.parametrize("stores_schema", [True, False])
def test_spark_and_avro_schemas_follow_the_columns(run, key, stores_schema):
    fields = [{"name": name, "type": "timestamp_ntz", "metadata": {"a": 1}} for name in ("t", "gone", "kfold")]
    table = pa.table({"t": range(9), "gone": range(9), "kfold": range(9)})
    described = {key: json.dumps({"type": "struct", "fields": fields})}
    with pq.ParquetWriter("in.parquet", table.schema.with_metadata(described), store_schema=stores_schema) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(described)
    run("make in.parquet --replace --only t")
    for metadata in (pq.read_metadata("in_folds.parquet").metadata, pq.read_schema("in_folds.parquet").metadata):
        kept, added = json.loads(metadata[key.encode()])["fields"]
        assert kept == fields[0] and added["name"] == "kfold" and "long" in added["type"]


def test_the_box_of_a_geoparquet_directory_holds_all_parts(run):
    Path("data").mkdir()
    for part, (box, kind) in enumerate([([0, 0, 1, 5], "Point"), ([-3, 2, 4, 3], "Polygon")]):
        geo = {"primary_column": "shape", "columns": {"shape": {"bbox": box, "geometry_types": [kind]}}}
        table = pa.table({"x": range(5), "shape": [b"\1"] * 5}, metadata={"geo": json.dumps(geo)})
        pq.write_table(table, f"data/{part}.parquet")
    run("make data")
    geo = json.loads(pq.read_metadata("data_folds.parquet").metadata[b"geo"])
    assert geo["columns"]["shape"] == {"bbox": [-3, 0, 4, 5], "geometry_types": ["Point", "Polygon"]}
    run("make data --only x")
    assert b"geo" not in pq.read_metadata("data_folds.parquet").metadata


def test_nested_columns_keep_their_dictionaries_and_codecs(run):
    words = [f"a rather long word, number {number}" for number in range(5)]
    table = pa.table({"x": range(900), "tags": [words[: row % 5] for row in range(900)], "s": [{"a": "b"}] * 900})
    codecs = {"x": "snappy", "tags.list.item": "zstd", "s.a": "gzip"}
    pq.write_table(table, "in.parquet", compression=codecs, use_compliant_nested_type=False)
    run("make in.parquet")
    chunks = list(map(pq.read_metadata("in_folds.parquet").row_group(0).column, range(4)))
    assert [chunk.compression for chunk in chunks] == ["SNAPPY", "ZSTD", "GZIP", "SNAPPY"]
    assert [chunk.has_dictionary_page for chunk in chunks] == [False, True, True, True]


@pytest.mark.parametrize("old, new", [(b"\x01t\x15\x04", b"\x01t\x15\x7e"), (b"\x01x\x15\x04", b"\x01x\x15\x7e")])
def test_a_damaged_footer_is_an_error_and_no_crash(old, new):
    pq.write_table(pa.table({"x": range(6), "t": list("aabbcc")}), "in.parquet", compression="gzip")
    data = Path("in.parquet").read_bytes()
    assert old in data
    Path("in.parquet").write_bytes(data.replace(old, new))
    result = subprocess.run([sys.executable, "-m", "foldmaker", "make", "in.parquet"], capture_output=True, text=True)
    assert result.returncode == 2 and "in.parquet cannot be read as Parquet" in result.stderr


@pytest.mark.parametrize("name", ["df.parquet.gz", "df.parquet.gzip", "df.parquet.zst"])
def test_a_file_that_is_named_for_its_inner_codec_is_plain_parquet(run, name):
    read("iris.csv").to_parquet(name, compression="gzip")
    run(f"make {name}")
    assert read("df_folds.parquet").shape == (150, 6)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text_is_read(run, encoding):
    table = pa.table({"s": list("ab") * 5})
    pq.write_table(table, "in.parquet", use_dictionary=False, column_encoding={"s": encoding})
    run("make in.parquet -y s --keep-order")
    assert pq.read_table("in_folds.parquet")["s"].equals(table["s"])


def test_long_text_that_compresses_well_is_not_read_as_a_dictionary():
    long = [f"{row % 500} " + "lorem ipsum " * 150 for row in range(2000)]
    pq.write_table(pa.table({"long": long, "short": [None] * 1998 + ["a", "b"]}), "in.parquet", compression="zstd")
    with open_table("in.parquet", Reading()) as table:
        assert [pa.types.is_dictionary(kind) for kind in next(table.batches([0, 1])).schema.types] == [False, True]
        assert table.estimate_bytes([0]) > sum(map(len, long)) > 2 * table.nbytes


@pytest.mark.parametrize("extension", ["parquet", "feather"])
def test_text_keeps_its_type_and_size_whether_it_has_few_words_or_only_starts_so(run, monkeypatch, extension):
    monkeypatch.setattr("foldmaker.formats.parquet.writer.ROW_GROUP", 50_000)
    monkeypatch.setattr("foldmaker.formats.parquet.writer._CHUNK", 1)
    rows = 30_000
    table = pa.table(
        {
            "few": [None if row % 7 == 0 else "ab"[row % 2] for row in range(rows)],
            "late": ["early" if row < 10_000 else f"word{row}" for row in range(rows)],
        }
    )
    table.to_pandas().to_csv("in.csv", index=False)
    run(f"make in.csv -o out.{extension}")
    result = pq.read_table("out.parquet") if extension == "parquet" else pa.ipc.open_file("out.feather").read_all()
    assert result.drop_columns("kfold").equals(table.take(np.random.RandomState(42).permutation(rows)))
    assert Path(f"out.{extension}").stat().st_size < 1.5 * Path("in.csv").stat().st_size
