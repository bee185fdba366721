"""`score` against scikit-learn's own loop."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import notes, read, save
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import foldmaker as fm


@pytest.mark.parametrize("scheme", ["", "-y species", "--leave-out 1", "--shuffle-split 0.3"])
def test_scores_equal_cross_val_score(run, scheme):
    run(f"make iris.csv {scheme}")
    result, df = json.loads(run("score iris_folds.csv -y species --model tree --json")), read("iris_folds.csv")
    for key, model in (("scores", DecisionTreeClassifier(random_state=42)), ("baseline", DummyClassifier())):
        assert result[key] == cross_val_score(model, df.iloc[:, :4], df.species, cv=fm.splits(df)).tolist()


def test_imputing_and_scaling_are_fitted_inside_each_split():
    df = fm.make_folds(read("prices.csv")[["area", "price"]], stratify="price")
    df["area"] = df.area.where(np.arange(len(df)) % 3 > 0) * (1 + 5 * (df.kfold == 0))
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), Ridge())
    expected = cross_val_score(model, df[["area"]], df.price, cv=fm.splits(df))
    assert list(fm.score(df, "price", model="linear")) == pytest.approx(expected, rel=1e-9)


def test_folds_that_split_patients_score_higher_and_are_called_out():
    frame, options = read("patients.csv"), {"target": "target", "model": "knn", "group": "patient_id"}
    with pytest.warns(fm.FoldWarning, match="may be too high"):
        leaky = fm.score(fm.make_folds(frame, stratify="target"), **options)
    assert leaky.mean > 0.15 + fm.score(fm.make_folds(frame, stratify="target", group="patient_id"), **options).mean


@pytest.mark.parametrize("model", ["tree", "knn", "svm", "linear", "boost"])
@pytest.mark.parametrize("name, target", [("iris", "species"), ("prices", "price")])
def test_every_model_beats_the_dummy(model, name, target):
    scores = fm.score(fm.make_folds(read(f"{name}.csv"), 2, stratify=target), target, model=model)
    assert scores.mean > scores.baseline.mean() + 0.3


def test_what_is_never_a_feature_is_printed(run):
    frame = read("patients.csv")
    frame = frame.assign(row=range(len(frame)), fold=1, note=[f"a long note {n}" for n in range(len(frame))])
    run(f"make {save(frame, 'in.csv')} -g patient_id --repeats 2")
    line = "score in_folds.csv -y target -g patient_id --id scan --drop texture --model tree"
    assert json.loads(run(line + " --json"))["features"] == ["sex", "area", "density"]
    assert all(
        f"'{name}'" in run(line).partition("Left out:")[2]
        for name in ("scan", "patient_id", "texture", "row", "fold", "note", "kfold_1")
    )


@pytest.mark.parametrize("path", ["oof.csv", "oof.parquet"])
def test_out_of_fold_predictions_and_the_final_score(path):
    rest, held = fm.split_holdout(read("iris.csv").reset_index(), 0.2, stratify="species")
    df, model = fm.make_folds(rest, stratify="species"), LogisticRegression(max_iter=500)
    scores = fm.score(df, "species", model=model, id="index", oof=path, holdout_file=save(held, "held.csv"))
    x, oof = df.iloc[:, 1:5], read(path)
    assert oof["index"].equals(df["index"]) and oof.kfold.equals(df.kfold)
    assert oof.prediction.tolist() == cross_val_predict(model, x, df.species, cv=fm.splits(df)).tolist()
    probabilities = cross_val_predict(model, x, df.species, cv=fm.splits(df), method="predict_proba")
    assert np.allclose(oof.filter(like="probability_"), probabilities)
    assert scores.holdout == model.fit(x, df.species).score(held.iloc[:, 1:5], held.species)


def test_a_hold_out_that_overlaps_is_called_out():
    df = fm.make_folds(read("prices.csv"))
    with pytest.warns(fm.FoldWarning, match="too high. 20 ids in 'id'"):
        fm.score(df, "price", model="linear", id="id", holdout_file=df[:20])


def test_rows_that_no_split_validates_have_no_prediction():
    df = fm.make_folds(read("sales.csv"), 2, time="date")
    fm.score(df, as_number="units", model="linear", oof="oof.csv")
    assert read("oof.csv").prediction_split_1.notna().equals(df.split_1 == "valid")


def test_a_stray_word_does_not_cost_a_feature():
    df = fm.make_folds(read("prices.csv")[["area", "price"]])
    with pytest.warns(fm.FoldWarning, match="'#REF!' at row 1"):
        dirty = fm.score(df.assign(area=df.area.astype(str).where(df.index > 0, "#REF!")), "price", model="linear")
    assert list(dirty) == list(fm.score(df.assign(area=df.area.where(df.index > 0)), "price", model="linear"))


def test_rows_without_a_target_are_left_out():
    df = fm.make_folds(read("iris.csv"), stratify="species")
    with notes() as told:
        scores = fm.score(df.assign(species=df.species.where(df.index >= 10)), "species", model="tree")
    assert told == ["Left out 10 rows with no 'species'."]
    assert list(scores) == list(fm.score(pd.DataFrame(df[10:]), "species", model="tree"))


@pytest.mark.parametrize(
    "options, words",
    [
        ("-y species --model forest", ["--model", "tree"]),
        ("-y species --metric acuracy", ["'accuracy'"]),
        ("-y species --metric r2", ["must hold numbers"]),
        ("-y petal_length --model linear", ["undefined", "--metric"]),
        ("-y species --drop '*_*'", ["No column is left"]),
        ("-y species --oof iris_folds.csv", ["never replaced"]),
    ],
)
def test_bad_scoring_is_refused(run, refused, options, words):
    run("make iris.csv --leave-out 1")
    refused(f"score iris_folds.csv {options}", *words)
