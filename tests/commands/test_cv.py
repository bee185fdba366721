"""`splits` as the cv= of other libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import optional, read
from sklearn import model_selection as ms
from sklearn.linear_model import Ridge

import foldmaker as fm

lightgbm = optional("lightgbm")
pl = optional("polars")
xgboost = optional("xgboost")

FEATURES = ["area", "density", "texture"]


@pytest.fixture
def df():
    return fm.make_folds(read("patients.csv"), stratify="target", group="patient_id", keep_order=False)


def test_scikit_learn_gives_what_it_gives_for_the_same_folds(df):
    x, y, ours, theirs = (
        df[FEATURES],
        df.target,
        pickle.loads(pickle.dumps(fm.splits(df))),
        ms.PredefinedSplit(df.kfold),
    )
    for function in (ms.cross_val_score, ms.cross_val_predict):
        assert np.array_equal(function(Ridge(), x, y, cv=ours), function(Ridge(), x, y, cv=theirs))
    searches = [ms.GridSearchCV(Ridge(), {"alpha": [1, 100]}, cv=cv).fit(x.to_numpy(), y) for cv in (ours, theirs)]
    assert searches[0].best_score_ == searches[1].best_score_


def test_lightgbm_and_xgboost_give_what_they_give_for_the_same_folds(df):
    x, y, cvs = df[FEATURES], df.target, (fm.splits(df), list(ms.PredefinedSplit(df.kfold).split()))
    ours, theirs = (lightgbm.cv({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(x, y), 3, folds=cv) for cv in cvs)
    assert ours == theirs
    ours, theirs = (xgboost.cv({"nthread": 1}, xgboost.DMatrix(x, y), 3, folds=cv) for cv in cvs)
    assert ours.equals(theirs)


def test_an_x_of_another_length_is_refused(df):
    with pytest.raises(fm.FoldError, match="X has 10 rows"):
        ms.cross_val_score(Ridge(), df[FEATURES][:10], df.target[:10], cv=fm.splits(df))


@pytest.mark.parametrize("convert", [lambda x: x, pl.from_pandas, lambda x: x.astype("float32")])
def test_an_x_built_before_the_shuffle_is_refused(df, convert):
    for cv in (fm.splits(df), pickle.loads(pickle.dumps(fm.splits(df)))):
        assert len(list(cv.split(convert(df[FEATURES])))) == 5
        with pytest.raises(fm.FoldError, match="'area' in another order"):
            cv.split(convert(read("patients.csv")[FEATURES]))


def test_a_cast_does_not_hide_that_an_x_is_in_another_order():
    frame = pd.DataFrame({"x": np.random.RandomState(0).normal(size=50)})
    with pytest.raises(fm.FoldError, match="another order"):
        fm.splits(fm.make_folds(frame, keep_order=False)).split(frame.astype("float32"))


def test_leaving_groups_out_lazily_keeps_them_whole():
    frame = pd.DataFrame({"g": list("aabbbc")})
    assert [valid.tolist() for _, valid in fm.splits(frame, leave_out=1, group="g")] == [[0, 1], [2, 3, 4], [5]]


def test_a_y_built_before_the_shuffle_is_refused(df):
    with pytest.raises(fm.FoldError, match="y holds .* 'target'"):
        fm.splits(df).split(df[FEATURES], read("patients.csv").target)


def test_a_transformed_x_is_accepted_and_a_column_sorted_later_is_not(df):
    cv = fm.splits(df)
    assert len(list(cv.split(df[FEATURES] * 2))) == 5
    df["area"] = np.sort(df.area)
    with pytest.raises(fm.FoldError, match="another order"):
        cv.split(df[FEATURES])


@pytest.mark.parametrize("convert", [lambda x: x, np.asarray])
def test_a_permutation_test_is_no_false_alarm(df, convert):
    ours, theirs = (
        ms.permutation_test_score(Ridge(), convert(df[FEATURES]), df.target, cv=cv, n_permutations=3)
        for cv in (fm.splits(df), ms.PredefinedSplit(df.kfold))
    )
    assert np.array_equal(ours[1], theirs[1])


def test_even_classes_that_swap_names_are_no_false_alarm():
    df = fm.make_folds(pd.DataFrame({"x": range(20), "y": [0, 1, 1, 0] * 5}))
    assert len(list(fm.splits(df).split(df.assign(y=1 - df.y), 1 - df.y))) == 5


def test_groups_can_be_routed(df):
    expected = ms.cross_val_score(Ridge(), df[FEATURES], df.target, cv=fm.splits(df))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = ms.cross_val_score(Ridge(), df[FEATURES], df.target, cv=fm.splits(df), params={"groups": df.sex})
    assert np.array_equal(routed, expected)


def test_a_pickled_search_holds_no_cell_of_the_table(df):
    df = df.assign(name="Patient " + df.patient_id, kfold="Clinic " + df.kfold.astype(str)).set_index("scan")
    search = ms.GridSearchCV(Ridge(), {"alpha": [1]}, cv=fm.splits(df)).fit(df[FEATURES], df.target)
    stored = pickle.dumps(search)
    secrets = (b"Patient", b"Clinic", df.index[0].encode(), df.area.to_numpy()[:1].tobytes())
    assert not any(secret in stored for secret in secrets)
    assert pickle.loads(stored).fit(df[FEATURES], df.target).best_score_ == search.best_score_
