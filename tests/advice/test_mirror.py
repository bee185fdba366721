"""With a test set, the suggested folds mirror it."""

import numpy as np
import pandas as pd
import pytest
from helpers import notes

import foldmaker as fm

DAYS = pd.date_range("2021-01-01", periods=100)


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr("foldmaker.audit.scoring.quick._TREES", 3)


def visits():
    """Sixty people with six rows each. Their height and their lesions come before them."""
    rng = np.random.RandomState(0)
    person = np.repeat(np.arange(60), 6)
    return pd.DataFrame(
        {
            "height": rng.normal(170, 9, 60).round(1)[person],
            "lesion": np.arange(360) // 2,
            "person": person,
            "x": rng.randn(60)[person] + rng.randn(360) / 9,
            "y": rng.randn(60)[person] + rng.randn(360) / 9,
        }
    )


def sales(times=DAYS):
    rng = np.random.RandomState(0)
    frame = pd.MultiIndex.from_product([times, list("abcdefgh")], names=["when", "shop"]).to_frame(index=False)
    return frame.assign(x=rng.randn(len(frame)), y=frame.index / 200 + rng.randn(len(frame)) / 4)


def suggested(train, test):
    """Return the suggestion's keywords, once `make_folds` has accepted them."""
    keywords = fm.suggest(train, test.drop(columns="y"), "y").keywords
    with notes():
        fm.make_folds(train, **keywords)
    return keywords


@pytest.mark.parametrize("people", [range(0, 60, 5), range(48, 60)], ids=["scattered", "the highest ids"])
def test_new_subjects_win_over_stand_ins_finer_units_and_row_ids(people):
    frame = visits().reset_index()
    is_test = frame.person.isin(people)
    frame = frame.assign(lesion=frame.lesion.astype(str) + "L")
    assert suggested(frame[~is_test], frame[is_test]) == {"stratify": "y", "group": "person"}


def test_a_few_known_subjects_do_not_hide_the_new_ones():
    frame = visits()
    is_test = (frame.person % 5 == 0) | (frame.lesion == 4)
    suggestion = fm.suggest(frame[~is_test], frame[is_test], "y")
    assert suggestion.keywords["group"] == "person"
    assert suggestion.reasons[0].startswith("1 of the 13 values of 'person'")


def test_a_subject_is_found_in_a_file_name():
    frame = visits()
    files = pd.DataFrame({"file": [f"{who}_{row}.png" for row, who in enumerate(frame.person)], "y": frame.y})
    is_test = frame.person % 5 == 0
    keywords = suggested(files[~is_test], files[is_test])
    assert set(files.file.str.extract(keywords["group_pattern"])[0]) == set(map(str, range(60)))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (DAYS, {"horizon": "7d", "gap": "4d"}),
        (pd.date_range("2010-01-31", periods=100, freq="ME"), {"horizon": "7mo", "gap": "4mo"}),
        (DAYS.strftime("%d-%b-%y"), {"time_format": "%d-%b-%y", "horizon": "7d", "gap": "4d"}),
        (DAYS.strftime("%Y%m%d").astype(int), {"time_format": "%Y%m%d", "horizon": "7d", "gap": "4d"}),
        (range(1900, 2000), {"horizon": 7, "gap": 4}),
        (range(100), {"horizon": 7, "gap": 4}),
    ],
    ids=["days", "months", "a format", "digits", "years", "a counter"],
)
def test_later_times_give_their_span_and_distance(times, expected):
    frame = sales(times)
    assert suggested(frame[: 8 * 90].sample(frac=1, random_state=0), frame[8 * 93 :]) == {"time": "when", **expected}


@pytest.mark.parametrize(("days", "expected"), [(75, {"horizon": "25d", "k": 2}), (30, {})])
def test_a_long_test_period_gives_fewer_folds_or_no_horizon(days, expected):
    frame = sales()
    assert suggested(frame[: 8 * days], frame[8 * days :]) == {"time": "when", **expected}


def test_blank_times_give_contiguous_blocks():
    frame = sales()
    frame.loc[3, "when"] = None
    keywords = suggested(frame[:720], frame[720:])
    assert keywords == {"no_shuffle": True}
    assert (np.diff(fm.fold_ids(frame[:720], **keywords)) >= 0).all()


def test_new_subjects_at_later_times_give_both():
    frame = sales()
    frame["shop"] += ((frame.index // 8 + frame.index % 8) // 8).astype(str)  # Each is open for eight days.
    train = frame[:720]
    test = frame[720:][lambda rows: ~rows.shop.isin(train.shop)]
    assert suggested(train, test).items() >= {"time": "when", "group": "shop"}.items()


def test_where_all_subjects_recur_it_takes_the_harder_of_both_and_says_so():
    frame = sales()
    is_new = frame.shop > "f"
    suggestion = fm.suggest(frame[:720][~is_new[:720]], frame[720:][is_new[720:]], "y")
    assert "time" in suggestion.keywords and "group" not in suggestion.keywords
    assert "cannot mirror both" in " ".join(suggestion.reasons)


def test_known_subjects_give_random_folds_although_the_row_id_goes_on():
    frame = visits()
    is_test = np.random.RandomState(1).rand(360) < 0.25
    frame = pd.concat([frame[~is_test], frame[is_test]], ignore_index=True).reset_index()
    suggestion = fm.suggest(frame[: (~is_test).sum()], frame[(~is_test).sum() :], "y")
    assert suggestion.keywords == {"stratify": "y"}
    assert f"of the {visits().person[is_test].nunique()} values of 'person'" in suggestion.reasons[0]


def test_the_row_id_of_a_recording_is_a_time():
    walks = np.random.RandomState(0).randn(500, 5).cumsum(0)
    frame = pd.DataFrame(walks, columns=list("abcdy")).reset_index()
    assert suggested(frame[:450], frame[450:]) == {"time": "index", "horizon": 50}


def test_a_subject_that_the_test_set_lacks_is_weighed_alone():
    frame = visits().drop(columns=["height", "lesion"])
    frame = frame.assign(u=np.sin(frame.person * 7), v=np.cos(frame.person * 3))
    frame[["u", "v"]] += np.random.RandomState(0).randn(360, 2) / 50
    is_test = frame.person % 5 == 0
    assert suggested(frame[~is_test], frame[is_test].drop(columns="person"))["group"] == "person"


def test_it_names_only_the_columns_that_differ():
    train, test = np.split(np.random.RandomState(0).randn(800, 4), 2)
    test += [0, 0.8, 2, 0]
    last = fm.suggest(*(pd.DataFrame(side, columns=list("abcy")) for side in (train, test)), "y").reasons[-1]
    assert 0 < last.index("'c'") < last.index("'b'") and "'a'" not in last


@pytest.mark.parametrize("months", [14, 24], ids=["into a new year", "within a year"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_year_and_a_month_are_one_time(months, is_shuffled):
    frame = sales(pd.date_range("2020-01-01", periods=months, freq="MS"))
    frame = frame.assign(year=frame.when.dt.year, month=frame.when.dt.month).drop(columns="when")
    train, test = frame[:-32], frame[-32:]
    if is_shuffled:
        assert suggested(train.sample(frac=1, random_state=0), test) == {"stratify": "y", "group": "year+month"}
    else:
        assert suggested(train, test) == {"no_shuffle": True}
    assert suggested(frame[frame.index % 3 > 0], frame[::3]) == {"stratify": "y"}


def test_a_prefix_for_each_file_makes_no_subject_new():
    frame = visits()

    def named(rows, prefix):
        return pd.DataFrame({"file": prefix + rows.person.astype(str) + "_" + rows.index.astype(str), "y": rows.y})

    def group(train, test):
        return suggested(named(train, "train/"), named(test, "test/")).get("group")

    assert group(frame[frame.index % 3 > 0], frame[::3]) is None
    assert group(frame[frame.person % 5 > 0], frame[frame.person % 5 == 0]) == "file"
    assert group(frame, frame[:90]) == "file"  # Each file has its own numbers.


@pytest.mark.parametrize("spellings", [("%Y-%m-%d", "%m/%d/%Y"), ("%d/%m/%Y", "%Y-%m-%d"), ("%m/%d/%y", None)])
def test_the_files_may_spell_dates_differently(spellings):
    frame = sales()
    train, test = (
        rows.assign(when=rows.when.dt.strftime(spelling)) if spelling else rows
        for rows, spelling in zip((frame[:-160], frame[-160:]), spellings, strict=True)
    )
    keywords = suggested(train, test)
    assert (keywords["time"], keywords["horizon"]) == ("when", "20d")
    assert "group" not in keywords


def test_a_constant_year_makes_no_months_of_twelve_subjects():
    frame = visits().assign(person=lambda rows: rows.person // 5 + 1, year=2020)[["year", "person", "y"]]
    assert suggested(frame[frame.person < 10], frame[frame.person >= 10]) == {"stratify": "y", "group": "person"}
