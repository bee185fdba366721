"""With the order kept, a Parquet file's own bytes are copied and the folds are added."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import optional

from foldmaker.formats.parquet import appending, footer, thrift

pl = optional("polars")

TABLE = pa.table({"id": range(900), "y": np.arange(900) % 3, "deep": [{"a": [row], "b": "x"} for row in range(900)]})


def pages_of(name):
    with Path(name).open("rb") as file:
        start, _ = appending.read_footer(file)
    return Path(name).read_bytes()[:start]


@pytest.mark.parametrize("scheme", ["-y y --keep-order", "--repeats 20 --keep-order", "--time id"])
@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "zstd", "write_page_index": True}, {"store_schema": False, "data_page_version": "2.0"}],
)
def test_the_pages_stay_and_every_reader_finds_the_folds(run, scheme, options):
    pq.write_table(TABLE, "in.parquet", row_group_size=50, **options)
    run(f"make in.parquet {scheme}")
    run(f"make in.parquet {scheme} -o decoded.feather")
    expected = pa.ipc.open_file("decoded.feather").read_all()
    assert pages_of("in_folds.parquet").startswith(pages_of("in.parquet"))
    assert pq.read_table("in_folds.parquet").equals(expected)
    last, value = expected.column_names[-1], expected.column(-1)[-1].as_py()
    chosen = pl.from_arrow(expected).filter(pl.col(last) == value)
    assert pl.scan_parquet("in_folds.parquet").filter(pl.col(last) == value).collect().equals(chosen)
    assert pq.read_table("in_folds.parquet", filters=[(last, "=", value)])["id"].to_pylist() == chosen["id"].to_list()
    group = pq.read_metadata("in_folds.parquet").row_group(17)
    first, fold = group.column(0), group.column(group.num_columns - 1)
    assert (fold.compression, fold.has_offset_index) == (first.compression, first.has_offset_index)


def test_the_folds_page_index_leads_to_their_pages(run):
    pq.write_table(TABLE, "in.parquet", row_group_size=500, write_page_index=True)
    run("make in.parquet --keep-order")
    data = Path("in_folds.parquet").read_bytes()
    metadata = footer.parse(data[len(pages_of("in_folds.parquet")) : -8])
    for number, group in enumerate(metadata[4]):
        chunk = thrift.parse(group[1][-1])
        [page] = thrift.parse(data[chunk[4].number :][: chunk[5].number], {1: {}})[1]
        assert page[1].number == pq.read_metadata("in_folds.parquet").row_group(number).column(4).data_page_offset
        column_index = data[chunk[6].number :][: chunk[7].number]
        assert thrift.serialize(thrift.parse(column_index)) == column_index


def test_descriptions_of_the_table_gain_the_fold(run):
    frame = pd.DataFrame({"x": pd.Categorical(list("ab") * 5)}, pd.Index(list("abcdefghij"), name="row"))
    table = pa.Table.from_pandas(frame)
    spark = "org.apache.spark.sql.parquet.row.metadata"
    with pq.ParquetWriter("in.parquet", table.schema) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(
            {spark: json.dumps({"type": "struct", "fields": [{"name": "x"}, {"name": "row"}]})}
        )
    run("make in.parquet --keep-order")
    pd.testing.assert_frame_equal(pd.read_parquet("in_folds.parquet").drop(columns="kfold"), frame)
    fields = json.loads(pq.read_metadata("in_folds.parquet").metadata[spark.encode()])["fields"]
    assert [field["name"] for field in fields] == ["x", "row", "kfold"]


def test_a_column_or_a_row_that_is_left_out_is_not_in_the_file(run):
    names = [f"secret{row}" for row in range(10)]
    pq.write_table(pa.table({"x": range(10), "name": names}), "in.parquet", compression="none")
    run("make in.parquet --keep-order --only x")
    assert b"secret" not in Path("in_folds.parquet").read_bytes()
    run("make in.parquet --keep-order --holdout 0.5")
    parts = [pq.read_table(name)["x"].to_pylist() for name in ("in_folds.parquet", "in_folds_holdout.parquet")]
    assert sorted(parts[0] + parts[1]) == list(range(10))


def test_packed_files_and_pipes_work_too(run):
    pq.write_table(TABLE, "in.parquet")
    run("make in.parquet --keep-order -o plain.parquet")
    run("make in.parquet --no-shuffle --column first -o in.parquet.zst")
    run("make in.parquet.zst --keep-order -o unpacked.parquet")
    assert pq.read_table("unpacked.parquet").drop_columns("first").equals(pq.read_table("plain.parquet"))
    if sys.platform == "linux":
        Path("pipe.parquet").symlink_to("/dev/stdout")
        command = [sys.executable, "-m", "foldmaker", "make", "in.parquet", "--keep-order", "-qo", "pipe.parquet"]
        assert subprocess.check_output(command) == Path("plain.parquet").read_bytes()


@pytest.mark.parametrize("k", [5, 120, 129, 256])
@pytest.mark.parametrize("rows_a_group", [200, 900])
def test_fastparquet_reads_its_own_file_with_any_number_of_folds(run, k, rows_a_group):
    fastparquet = pytest.importorskip("fastparquet")
    fastparquet.write("in.parquet", pd.DataFrame({"x": range(900)}), row_group_offsets=rows_a_group)
    run(f"make in.parquet --keep-order -k {k}")
    assert pages_of("in_folds.parquet").startswith(pages_of("in.parquet"))
    with Path("in_folds.parquet").open("rb") as file:
        folds = fastparquet.ParquetFile(file).to_pandas().kfold
    assert folds.tolist() == pq.read_table("in_folds.parquet")["kfold"].to_pylist() and folds.nunique() == k
