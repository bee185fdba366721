"""An id is the same id in another format, however each spells it."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import notes, read, save

import foldmaker as fm

NUMBERS = np.arange(60)
IDS = {
    "long floats": 12345678900.0 + NUMBERS,
    "fractions": (NUMBERS / 7).astype("float32"),
    "timestamps": pd.Timestamp("2024-01-01") + pd.to_timedelta(NUMBERS, unit="h"),
    "midnights": pd.date_range("2024-01-01", periods=60),
    "zoned": pd.date_range("2024-03-01", periods=60, tz="Europe/Paris"),
    "dates": pd.date_range("2024-01-01", periods=60).date,
    "times": pd.date_range("2024-01-01", periods=60, freq="min").time,
    "durations": pd.to_timedelta(NUMBERS * 90, unit="min"),
    "decimals": [Decimal(int(number)) / 4 for number in NUMBERS],
    "long integers": 2**62 + NUMBERS,
}


@pytest.fixture(params=IDS)
def frame(request):
    return pd.DataFrame({"pid": IDS[request.param], "x": NUMBERS})


@pytest.mark.parametrize("ours, theirs", [("f.parquet", "h.csv"), ("f.csv", "h.parquet")])
def test_a_hold_out_in_another_format(frame, ours, theirs):
    folded = save(fm.make_folds(frame[:40]), ours)
    assert fm.check(folded, group="pid", holdout_file=save(frame[40:], theirs)).ok
    [fault] = fm.check(folded, group="pid", holdout_file=save(frame[37:].assign(x=-1), theirs)).faults
    assert (fault.kind, fault.count) == ("holdout", 3)


@pytest.mark.parametrize("new, old", [("in.parquet", "old.csv"), ("in.csv", "old.parquet")])
@pytest.mark.parametrize("writer", ["pandas", "foldmaker"])
def test_extending_a_file_of_another_format(frame, new, old, writer):
    earlier = fm.make_folds(frame[:40])
    if writer == "pandas":
        save(earlier, old)
    else:
        fm.make_file(frame[:40], old)
    fm.make_file(save(frame, new), "out.csv", id="pid", extend=old, keep_order=True)
    assert read("out.csv").kfold[:40].equals(earlier.kfold)


def test_links_in_a_file_or_in_lists(frame):
    pairs = pd.DataFrame({"a": frame.pid[::2].array, "b": frame.pid[1::2].array})
    pairs.to_csv("links.csv", index=False, header=False)
    for links in ("links.csv", pairs, list(zip(pairs.a, pairs.b, strict=True))):
        assert fm.make_file(frame, "out.parquet", id="pid", links=links).groups == 30


def test_text_that_is_no_value_of_the_other_type_matches_nothing():
    folded = fm.make_folds(pd.DataFrame({"pid": range(10), "x": range(10)}))
    Path("h.csv").write_text("pid,x\n3.0,0\n4.5,0\nnew,0\n5e0,0\n,0\n")
    with notes():
        [fault] = fm.check(folded, group="pid", holdout_file="h.csv").faults
    assert fault.examples == ["3", "5"]
