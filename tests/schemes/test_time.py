"""Splits by time."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import as_lists, notes, read, write
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as ms

import foldmaker as fm


@given(
    st.lists(st.integers(0, 30), min_size=6, max_size=60),
    st.integers(2, 4),
    st.integers(0, 3),
    st.none() | st.integers(1, 9),
)
def test_time_splits_follow_their_definition(times, k, gap, window):
    t, expected = np.array(times), []
    starts = [np.sort(t)[valid[0]] for _, valid in ms.TimeSeriesSplit(k).split(t)]
    distinct = np.unique(t)
    if len({t.min(), *starts}) <= k < len(distinct):
        starts = [distinct[valid[0]] for _, valid in ms.TimeSeriesSplit(k).split(distinct)]
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=True):
        train = (t < start) & (t <= start - gap) & (t >= start - gap - (window or np.inf))
        expected.append((list(np.flatnonzero(train)), list(np.flatnonzero((t >= start) & (t < stop)))))
    frame, options = pd.DataFrame({"t": t}), {"time": "t", "gap": gap, "window": window}
    if all(train and valid for train, valid in expected):
        with notes():
            assert as_lists(fm.splits(fm.make_folds(frame, k, **options))) == expected
    else:
        with pytest.raises(fm.FoldError, match="has no training rows|share a time"):
            fm.make_folds(frame, k, **options)


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t,
        lambda t: t.dt.tz_localize("Asia/Tokyo"),
        lambda t: t.dt.date,
        *(
            lambda t, form=form: t.dt.strftime(form)
            for form in ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%d %b %Y", "%B %d, %Y")
        ),
    ],
)
def test_dates_in_any_clear_spelling_give_the_same_splits(spell):
    days = pd.Series(pd.date_range("2024-05-01", periods=60)).sample(frac=1, random_state=0)
    expected = fm.make_folds(pd.DataFrame({"t": days.dt.day_of_year}), time="t", gap=3, window=7).drop(columns="t")
    for gap, window in (("3d", "1w"), (timedelta(days=3), "6d 24h")):
        assert (
            fm.make_folds(pd.DataFrame({"t": spell(days)}), time="t", gap=gap, window=window)
            .drop(columns="t")
            .equals(expected)
        )


def test_offsets_compare_as_instants():
    times = ["2024-01-01T12:00:00+09:00", "2024-01-01T06:00:00Z", "2024-01-01T02:00:00-05:00"]
    assert fm.make_folds(pd.DataFrame({"t": times}), 2, time="t").split_0.tolist() == ["train", "valid", "unused"]


@pytest.mark.parametrize(
    "times, more, words",
    [
        ("01/02/2024 02/01/2024 03/01/2024", "", ["ambiguous", "--time-format"]),
        ("2024-01-01 NA 2024-01-03", "", ["blank", "line 3"]),
        ("2024-01-01 soon 2024-01-03", "", ["'soon' at line 3"]),
        ("2024-01-01T01:00Z 2024-01-02T01:00 2024-01-03T01:00", "", ["offset"]),
        ("2024-01-01 2024-01-02 2024-01-03", "--gap 1", ["--gap", "duration"]),
        ("2024-01-01 2024-01-02 2024-01-03", "--gap 1M", ["--gap", "'1M'"]),
        ("1 2 3", "--window 1d", ["--window", "number"]),
        ("1 2 3", "--gap -1", ["--gap", "0 or more"]),
        ("1 2 3", "--time-format %d/%m", ["--time-format", "line 2"]),
    ],
)
def test_bad_times_are_named(refused, times, more, words):
    write("in.csv", "x,t\n" + "".join(f"1,{time}\n" for time in times.split()))
    refused(f"make in.csv -k2 --time t {more}", *words)


def test_time_format_settles_ambiguous_dates():
    frame = pd.DataFrame({"t": ["01/03/2024", "02/01/2024", "01/02/2024"]})
    assert fm.make_folds(frame, 2, time="t", time_format="%d/%m/%Y").split_0.tolist() == ["unused", "train", "valid"]


def test_a_time_hold_out_is_the_latest_rows_and_the_gap_precedes_it(run):
    assert "covers 18 rows" in run("make sales.csv --time date --gap 7d --holdout 0.1")
    rest, held = (pd.to_datetime(read(name).date) for name in ("sales_folds.csv", "sales_folds_holdout.csv"))
    assert len(held) == 54 and held.min() - rest.max() == pd.Timedelta(days=7)


@pytest.mark.parametrize(
    "span, seconds",
    [
        ("1500ms", 1.5),
        ("2s", 2),
        ("1min", 60),
        ("2m", 120),
        ("1h", 3600),
        ("1h30min", 5400),
        ("1d", 86400),
        ("1w", 604800),
        ("3000000us", 3),
        ("4000000000ns", 4),
    ],
)
def test_a_gap_lasts_exactly_as_long_as_it_says(span, seconds):
    offsets = pd.to_timedelta([-seconds - 0.001, -seconds, -seconds + 0.001, 0, 0], unit="s")
    frame = pd.DataFrame({"t": pd.Timestamp("2024-06-01") + offsets})
    with notes():
        rest, held = fm.split_holdout(frame, 0.4, time="t", gap=span)
    assert (rest.index.tolist(), held.index.tolist()) == ([0, 1], [3, 4])


def last_split(times, **options):
    """The times that train when the last one validates."""
    frame = pd.DataFrame({"t": times})
    with notes():
        return frame.t[fm.make_folds(frame, len(times) // 2, time="t", **options).iloc[:, -1] == "train"].tolist()


def test_spans_that_fall_between_whole_times_are_not_rounded_in_our_favour():
    assert last_split([0, 1, 2, 3, 4, 5, 6, 7], gap=1.5, window=2) == [4, 5]


def test_spans_of_fractions_are_taken_as_decimals():
    assert last_split([-0.2, -0.1, 0.0, 0.1, 0.2, 0.3], gap=0.1)[-1] == 0.2


def test_a_gap_too_small_for_a_float_still_keeps_ties_out_of_training():
    assert last_split([1e20, 2e20, 3e20, 4e20, 5e20, 6e20], gap=1)[-1] == 5e20


def test_offsets_in_a_format_compare_as_instants():
    times = ["01.01.2024 12:00 +0900", "01.01.2024 06:00 +0000", "01.01.2024 02:00 -0500"]
    result = fm.make_folds(pd.DataFrame({"t": times}), 2, time="t", time_format="%d.%m.%Y %H:%M %z")
    assert result.split_0.tolist() == ["train", "valid", "unused"]


@pytest.mark.parametrize("form", ["%B-%Y", "%b-%Y", "%b. %Y", "%B, %Y", "%Y %B", "%Y-%b", "%b%Y", "%d-%B-%Y"])
def test_named_months_are_in_the_order_of_the_calendar(form):
    months = pd.date_range("2018-05-01", periods=18, freq="MS")
    expected = fm.make_folds(pd.DataFrame({"t": months}), time="t").drop(columns="t")
    assert fm.make_folds(pd.DataFrame({"t": months.strftime(form)}), time="t").drop(columns="t").equals(expected)


def test_boundaries_fall_on_the_distinct_times_where_ties_would_empty_a_split(run, refused):
    pd.DataFrame({"year": np.repeat([2016, 2017, 2018, 2019], [2, 3, 5, 90])}).to_csv("in.csv", index=False)
    refused("make in.csv --time year", "4 distinct times", "to 3")
    assert "distinct times" in run("make in.csv --time year -k 3 -o out.csv")
    out = pd.read_csv("out.csv")
    assert [set(out.year[out[f"split_{split}"] == "valid"]) for split in range(3)] == [{2017}, {2018}, {2019}]


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_a_column_with_a_blank_name_can_be_the_time(run, name):
    pd.DataFrame({"v": range(12)}, pd.date_range("2021-03-01", periods=12)).to_csv("in.csv")
    run(f"make in.csv --time '{name}' -o out.csv")
    assert pd.read_csv("out.csv").equals(fm.make_folds(pd.read_csv("in.csv"), time=name))


@pytest.mark.parametrize("option", ["--gap", "--horizon", "--window", "--holdout"])
def test_a_lone_m_is_not_taken_for_minutes_among_days(refused, option):
    refused(f"make sales.csv --time date {option} 6m", "6mo for months")


def test_a_time_format_may_have_no_year(run):
    write("in.csv", "t\n01/03\n28/02\n15/01\n")
    run("make in.csv -k2 --time t --time-format %d/%m")
    roles = read("in_folds.csv").set_index("t").split_0.to_dict()
    assert roles == {"15/01": "train", "28/02": "valid", "01/03": "unused"}
