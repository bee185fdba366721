"""Horizons, calendar spans, labels that overlap in time, and groups in time."""

import numpy as np
import pandas as pd
import pytest

import foldmaker as fm

pytestmark = pytest.mark.filterwarnings("ignore::foldmaker.FoldWarning")
MONTHLY = {
    "first days": pd.date_range("2020-01-01", periods=30, freq="MS"),
    "last days": pd.date_range("2020-01-01", periods=26, freq="ME"),
    "last workdays": pd.date_range("2020-01-01", periods=30, freq="BME"),
    "midnight in Los Angeles": pd.date_range("2020-01-01", periods=30, freq="MS", tz="America/Los_Angeles"),
    "midnight in Berlin": pd.date_range("2020-01-01", periods=30, freq="MS", tz="Europe/Berlin"),
}
DAYS = pd.DataFrame({"day": pd.date_range("2024-01-01", "2024-04-30")})


def sides(table, **options):
    return [(train.tolist(), valid.tolist()) for train, valid in fm.splits(fm.make_folds(table, **options))]


@pytest.mark.parametrize("series", MONTHLY)
def test_a_month_holds_one_stamp_of_a_monthly_series(series):
    table = pd.DataFrame({"t": MONTHLY[series]})
    rows = len(table)
    expected = [(list(range(row - 14, row - 1)), [row]) for row in range(rows - 12, rows)]
    assert sides(table, k=12, time="t", horizon="1mo", gap="2mo", window="1y") == expected


def test_horizons_end_with_the_last_time():
    assert [(train[-1], valid[0], valid[-1]) for train, valid in sides(DAYS, k=2, time="day", horizon="1w")] == [
        (106, 107, 113),
        (113, 114, 120),
    ]
    assert [len(valid) for _, valid in sides(DAYS, k=3, time="day", horizon="1mo")] == [29, 31, 30]
    with pytest.raises(fm.FoldError, match="nothing to validate"):
        sides(DAYS, time="day", horizon="1h")


@pytest.mark.parametrize("amount", ["1mo", "30d", "2024-04-01", "2024-04", pd.Timestamp("2024-04-01")])
def test_a_hold_out_may_be_a_span_or_a_first_date(amount):
    assert fm.split_holdout(DAYS, amount, time="day")[1].equals(DAYS[-30:])


def test_no_training_label_reaches_into_validation(run):
    table = DAYS.assign(end=DAYS.day + pd.to_timedelta(np.random.RandomState(0).randint(0, 240, len(DAYS)), "h"))
    for train, valid in sides(table, time="day", label_end="end"):
        assert train == np.flatnonzero(table.end < table.day[valid[0]]).tolist()
    table.to_csv("t.csv", index=False)
    run("make t.csv --time day --label-end end")
    assert "Found no fault" in run("check t_folds.csv --time day --label-end end")
    run("make t.csv --time day")
    assert "label that has not ended" in run("check t_folds.csv --time day --label-end end", status=1)


def test_a_group_that_validates_has_no_training_rows(run):
    table = DAYS.assign(g=np.arange(len(DAYS)) // 7)
    for train, valid in sides(table, time="day", group="g"):
        assert train == np.flatnonzero(table.g < table.g[valid[0]]).tolist()
    table.to_csv("t.csv", index=False)
    assert "their groups are in it" in run("make t.csv --time day -g g")
    assert "Found no fault" in run("check t_folds.csv --time day -g g")


@pytest.mark.parametrize(("unit", "scale"), [("s", 1), ("s", 1.0), ("ms", 1000), ("ns", 10**9)])
def test_numbers_may_be_epoch_times(unit, scale):
    table = pd.DataFrame({"day": DAYS.day.to_numpy().astype("M8[s]").astype(np.int64) * scale})
    assert sides(table, time="day", time_format=unit, gap="7d") == sides(DAYS, time="day", gap="7d")


def test_one_split_is_enough_in_time(run):
    assert sides(DAYS, k=1, time="day", horizon="2d") == [(list(range(119)), [119, 120])]
    assert "1 forward split by" in run("make sales.csv --time date --horizon 2d -k 1")
    assert "Found no fault" in run("check sales_folds.csv --time date")
    assert "1 shuffle split of" in run("make iris.csv --shuffle-split 0.2 -k 1")


@pytest.mark.parametrize("command", ["make t.csv", "make t.csv --holdout 0.2 --no-folds", "split t.csv"])
def test_a_gap_that_removes_no_row_says_so(run, command):
    DAYS.to_csv("t.csv", index=False)
    assert "--gap 1d removes no row" in run(f"{command} --time day --gap 1d")
    assert "removes no row" not in run(f"{command} --time day --gap 2d")


def test_a_window_may_be_longer_than_any_calendar():
    assert sides(DAYS, time="day", window=f"{10**30}y") == sides(DAYS, time="day")
