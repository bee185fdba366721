"""`score` against scikit-learn's own loop."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import notes, optional, read, save
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss, make_scorer
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import foldmaker as fm

xgboost = optional("xgboost")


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
    folded = frame.assign(kfold=fm.fold_ids(frame, stratify="target"))
    with pytest.warns(fm.FoldWarning, match="may be too high"):
        leaky = fm.score(folded, **options)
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
    rest, held = fm.split_holdout(read("iris.csv").drop_duplicates().reset_index(), 0.2, stratify="species")
    df, model = fm.make_folds(rest, stratify="species"), LogisticRegression(max_iter=500)
    scores = fm.score(df, "species", model=model, id="index", oof=path, holdout_file=save(held, "held.csv"))
    x, oof = df.iloc[:, 1:5], read(path)
    assert oof[["index", "kfold"]].equals(df[["index", "kfold"]].reset_index(drop=True))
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
    df = fm.make_folds(read("iris.csv").drop_duplicates(), stratify="species")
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


@pytest.mark.filterwarnings("ignore::foldmaker.FoldWarning")
class TestWhatAModelMaySee:
    def test_a_time_split_never_trains_on_its_unused_rows(self):
        df = fm.make_folds(pd.DataFrame({"t": range(60), "x": [0, 1] * 30, "y": np.arange(60) ** 2.5}), time="t", gap=3)
        scores = fm.score(df, "y", model="tree", drop="t")
        expected = cross_val_score(DummyRegressor(), df[["x"]], df.y, cv=fm.splits(df))
        assert scores.baseline == pytest.approx(expected)

    def test_a_test_set_is_neither_trained_nor_validated_on(self):
        df = pd.DataFrame({"x": [0, 1] * 15, "y": [1.5] * 10 + [2.5] * 10 + [100] * 10})
        df["split"] = np.repeat(["train", "val", "test"], 10)
        assert list(fm.score(df, as_number="y", column="split", model="tree", metric="mae")) == [1]

    def test_the_hold_out_is_scored_by_a_model_that_never_saw_it(self):
        df = fm.make_folds(pd.DataFrame({"x": [0, 1] * 10, "y": 1.5}))
        held = pd.DataFrame({"x": [0, 1], "y": 4.5})
        assert fm.score(df, as_number="y", model="tree", metric="mae", holdout_file=held).holdout == 3


def test_mean_and_std_are_those_of_the_scores(run):
    run("make prices.csv")
    result = json.loads(run("score prices_folds.csv -y price --model linear --json"))
    assert (result["mean"], result["std"]) == pytest.approx((np.mean(result["scores"]), np.std(result["scores"])))


@pytest.mark.parametrize("distinct, metric", [(20, "accuracy"), (21, "r2"), (46, "r2")])
def test_over_twenty_distinct_numbers_are_a_regression(run, distinct, metric):
    rng = np.random.RandomState(0)
    run(f"make {save(pd.DataFrame({'x': rng.normal(size=1000), 'sales': np.arange(1000) % distinct}), 'in.csv')}")
    assert json.loads(run("score in_folds.csv -y sales --model tree --json"))["metric"] == metric


@pytest.mark.parametrize("name, target, key", [("fraud", "target", "id"), ("patients", "target", "scan")])
def test_predictions_carry_the_id_that_was_found(run, name, target, key):
    run(f"make {name}.csv -y {target}")
    run(f"score {name}_folds.csv -y {target} --model tree --oof oof.csv")
    both = read(f"{name}.csv").merge(read("oof.csv"), on=key, validate="1:1")
    assert len(both) == len(read(f"{name}.csv")) and (both[f"{target}_x"] == both[f"{target}_y"]).all()


@pytest.mark.parametrize(
    "target, copy",
    [
        ("target", lambda df: df.target.map({0: "benign", 1: "malignant"})),
        ("target", lambda df: df.target * 10 + df.area),
        ("target", lambda df: df.area.where(df.target == 1)),
        ("density", lambda df: np.exp(df.density)),
    ],
)
def test_features_are_listed_and_one_that_gives_the_target_away_is_named(run, target, copy):
    frame = read("patients.csv")
    run(f"make {save(frame.assign(extra=copy(frame)), 'in.csv')}")
    printed = run(f"score in_folds.csv -y {target} --model tree")
    assert "Features: 'patient_id', 'sex', 'area'" in printed and "-g patient_id" in printed
    assert "'extra' alone fixes" in printed and "--drop extra" in printed
    assert "alone fixes" not in run(f"score in_folds.csv -y {target} --model tree -g patient_id --drop extra")


@pytest.mark.parametrize(
    "alias, name, sign",
    [
        ("rmse", "neg_root_mean_squared_error", -1),
        ("MAE", "neg_mean_absolute_error", -1),
        ("auc", "roc_auc", 1),
        ("logloss", "neg_log_loss", -1),
    ],
)
def test_metrics_go_by_their_usual_names(alias, name, sign):
    df = fm.make_folds(read("fraud.csv"), stratify="target")
    short, long = (fm.score(df, "target", model="linear", metric=metric).scores for metric in (alias, name))
    assert (short == sign * long).all() and (short > 0).all()


def test_log_loss_copes_with_a_class_that_some_splits_lack():
    iris = read("iris.csv").drop_duplicates()
    with notes():
        df = fm.make_folds(iris.assign(species=iris.species.where(iris.index > 0, "rare")), stratify="species")
    scores = fm.score(df, "species", model="linear", metric="neg_log_loss", oof="oof.csv")
    oof = read("oof.csv").query("kfold == 3")
    expected = log_loss(oof.species, oof.filter(like="probability_"), labels=sorted(set(df.species)))
    assert np.isfinite(scores.scores).all() and scores[3] == pytest.approx(-expected)


@pytest.mark.parametrize(
    "weights, metric, reference",
    [
        ({"no": 1, "yes": 9}, "f1", make_scorer(f1_score, pos_label="yes")),
        (None, make_scorer(f1_score, pos_label="no"), make_scorer(f1_score, pos_label="no")),
        ({"no": 1, "yes": 9}, "roc_auc", "roc_auc"),
        (None, make_scorer(f1_score), make_scorer(f1_score, pos_label="yes")),
    ],
)
def test_a_model_or_a_scorer_may_name_the_classes(weights, metric, reference):
    frame = read("fraud.csv")
    df = fm.make_folds(frame[["amount"]].assign(y=frame.target.map({0: "no", 1: "yes"})), stratify="y")
    model = LogisticRegression(class_weight=weights)
    expected = cross_val_score(model, df[["amount"]], df.y, cv=fm.splits(df), scoring=reference)
    assert fm.score(df, "y", model=model, metric=metric).scores == pytest.approx(expected)


def test_a_model_that_needs_numbered_classes_gets_them():
    df = fm.make_folds(read("iris.csv").drop_duplicates(), stratify="species")
    assert fm.score(df, "species", model=xgboost.XGBClassifier(n_estimators=3, n_jobs=1)).mean > 0.9


def test_rows_without_a_target_do_not_pull_the_hold_out_into_training():
    df = fm.make_folds(pd.DataFrame({"x": np.arange(22) % 2, "y": [np.nan] * 2 + [1.5] * 20}))
    with notes():
        held = pd.DataFrame({"x": [0, 1, 0], "y": 4.5})
        assert fm.score(df, as_number="y", model="tree", metric="mae", holdout_file=held).holdout == 3


def test_a_scorer_may_warn_or_fail_without_a_message():
    def warns(model, x, y):
        warnings.warn("", RuntimeWarning, stacklevel=1)
        return 1.0

    def fails(model, x, y):
        raise ValueError

    df = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "y": list("abab"), "kfold": [0, 0, 1, 1]})
    with pytest.warns(fm.FoldWarning, match="scikit-learn: RuntimeWarning"):
        assert fm.score(df, "y", model="tree", metric=warns).mean == 1
    with pytest.raises(fm.FoldError, match="Scoring split 0 failed: ValueError"):
        fm.score(df, "y", model="tree", metric=fails)
