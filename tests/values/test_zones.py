"""Times with a zone need no time-zone database of Arrow's."""

from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldmaker.values.zones import as_string


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/St_Johns", "Australia/Lord_Howe", "Etc/UTC"])
def test_times_are_spelled_on_their_own_clock_across_its_changes(zone):
    seconds = np.arange(1_704_067_200, 1_735_689_600, 1799).tolist()  # the year 2024
    expected = [f"{datetime.fromtimestamp(second, ZoneInfo(zone)):%Y-%m-%d %H:%M:%S%z}" for second in seconds]
    assert as_string(pa.array([*seconds, None], pa.timestamp("s", zone))).to_pylist() == [*expected, None]


@pytest.mark.parametrize(
    ("zone", "spelled"), [("UTC", "1969-12-31 23:59:59.999Z"), ("-03:30", "1969-12-31 20:29:59.999-0330")]
)
def test_utc_and_fixed_offsets(zone, spelled):
    assert as_string(pa.array([-1, None], pa.timestamp("ms", zone))).to_pylist() == [spelled, None]


def test_a_local_mean_time_keeps_its_instant():
    instant = datetime(1850, 1, 1, tzinfo=UTC)
    [spelled] = as_string(pa.array([instant]).cast(pa.timestamp("us", "Europe/Paris"))).to_pylist()
    assert datetime.fromisoformat(spelled) == instant


@pytest.mark.parametrize("flags", ["--time t", "-g t", "--leave-out 1 -g t", "-y t --as-class t", "--duplicates"])
@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
def test_a_zoned_column_is_a_key_and_is_written(run, flags, output):
    times = pd.date_range("2024-03-29", periods=6, tz="Europe/Paris").repeat(5)
    pd.DataFrame({"t": times, "x": range(30)}).to_parquet("in.parquet")
    run(f"make in.parquet {flags} -o {output} --report report.html")
    written = Path(output).read_text()
    assert written.count("+0100") == written.count("+0200") == 15


def test_an_unknown_zone_is_named(refused):
    pq.write_table(pa.table({"t": pa.array([0, 1], pa.timestamp("ms", "Mars/Olympus"))}), "in.parquet")
    refused("make in.parquet -k 2 -o out.csv", "Mars/Olympus")
