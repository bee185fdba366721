"""BalancedKFold and BalancedShuffleSplit, as scikit-learn and others use them."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import notes, optional
from scipy import sparse
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.utils.multiclass import type_of_target

import foldmaker as fm

lightgbm = optional("lightgbm")
pl = optional("polars")

ROWS = 240
RNG = np.random.RandomState(0)
X = RNG.normal(size=(ROWS, 3))
CLASSES = (X[:, 0] + RNG.normal(size=ROWS) > 0.5).astype(int)
GROUPS = RNG.randint(40, size=ROWS)
MARKS = (RNG.random_sample((ROWS, 12)) < 0.2).astype(int)
TABLE = pd.DataFrame(MARKS).assign(y=CLASSES, word=np.array(["no", "yes"])[CLASSES], number=X[:, 1], g=GROUPS)
LABELS = [str(label) for label in range(12)]
TARGETS = {
    "none": (None, {}),
    "classes": (CLASSES, {"stratify": "y"}),
    "list": (TABLE.word.tolist(), {"stratify": "word"}),
    "series": (lambda: pl.Series(CLASSES), {"stratify": "y"}),
    "column": (CLASSES[:, None], {"stratify": "y"}),
    "numbers": (X[:, 1], {"stratify": "number"}),
    "several": (TABLE[["word", "number"]], {"stratify": ["word", "number"]}),
    "dense": (MARKS, {"labels": LABELS}),
    "sparse": (sparse.csr_matrix(MARKS), {"labels": LABELS}),
}
each_kind = pytest.mark.parametrize("kind", [fm.BalancedKFold, fm.BalancedShuffleSplit])


def valid_sides(splitter, *arrays):
    return [valid.tolist() for _, valid in splitter.split(*arrays)]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_the_splits_are_those_of_a_table(target, grouped):
    y, options = TARGETS[target]
    y = y() if callable(y) else y
    groups, options = (GROUPS, options | {"group": "g"}) if grouped else (None, options)
    folds = fm.fold_ids(TABLE, 4, seed=7, **options)
    assert valid_sides(fm.BalancedKFold(4, shuffle=True, random_state=7), X, y, groups) == [
        np.flatnonzero(folds == f).tolist() for f in range(4)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("foldmaker.planning.plan.find_hints", lambda *_: [])
        drawn = fm.make_folds(TABLE, 2, seed=7, shuffle_split=0.25, **options)
    assert valid_sides(fm.BalancedShuffleSplit(2, 0.25, 7), X, y, groups) == valid_sides(fm.splits(drawn))


@each_kind
@pytest.mark.parametrize("features", [X, X.tolist(), sparse.coo_matrix(X), pd.DataFrame(X), X[:, :, None]])
def test_each_split_parts_all_rows_and_no_group(kind, features):
    splitter = kind(3)
    splits = list(splitter.split(features, CLASSES, [f"p{group}" for group in GROUPS]))
    assert len(splits) == splitter.get_n_splits() == splitter.get_n_splits(features, CLASSES, GROUPS) == 3
    for train, valid in splits:
        assert train.dtype.kind == valid.dtype.kind == "i"
        assert sorted([*train, *valid]) == list(range(ROWS))
        assert not set(GROUPS[train]) & set(GROUPS[valid])


@each_kind
def test_a_number_repeats_its_splits_and_a_generator_does_not(kind):
    fixed = kind(random_state=np.int64(3))
    copies = [fixed, sklearn.clone(fixed), pickle.loads(pickle.dumps(fixed))]
    assert all(valid_sides(other, X) == valid_sides(fixed, X) for other in copies)
    assert valid_sides(kind(random_state=4), X) != valid_sides(fixed, X)
    drawing = kind(random_state=np.random.RandomState(0))
    assert valid_sides(drawing, X) != valid_sides(drawing, X)


def test_they_print_as_scikit_learns_do():
    assert repr(fm.BalancedKFold()) == "BalancedKFold(n_splits=5, random_state=42, shuffle=True)"
    assert repr(fm.BalancedShuffleSplit(1)) == "BalancedShuffleSplit(n_splits=1, random_state=42, test_size=0.2)"


@pytest.mark.parametrize(("test_size", "rows"), [(1, 1), (30, 30), (0.101, 25), (np.float32(0.5), 120)])
def test_the_size_is_a_share_or_a_number(test_size, rows):
    assert [len(valid) for valid in valid_sides(fm.BalancedShuffleSplit(1, test_size), X, CLASSES)] == [rows]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fm.BalancedKFold(1), "n_splits must"),
        (lambda: fm.BalancedKFold(shuffle=False), "no_shuffle=True"),
        (lambda: fm.BalancedKFold(2.5), "n_splits must"),
        (lambda: fm.BalancedShuffleSplit(test_size=1.0), "test_size must"),
        (lambda: fm.BalancedShuffleSplit(test_size="a"), "test_size must"),
        (lambda: list(fm.BalancedShuffleSplit(test_size=ROWS).split(X)), "nothing"),
        (lambda: fm.BalancedKFold().split(X[:3]), "3 rows"),
        (lambda: fm.BalancedKFold().split(X, groups=np.zeros(ROWS, np.int32)), "1 group"),
        (lambda: fm.BalancedKFold().split(X, CLASSES[1:]), "239 rows"),
        (lambda: fm.BalancedKFold().split(None), "needs X"),
    ],
)
def test_what_cannot_work_is_a_value_error(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_class_too_rare_for_every_fold_is_told():
    with pytest.warns(fm.FoldWarning, match="'1'") as caught:
        fm.BalancedKFold().split(X, (np.arange(ROWS) < 2).astype(int))
    assert caught[0].filename == __file__


def test_groups_are_routed_to_the_inner_and_the_outer_splits():
    def share_of_seen_groups(model, features, _):
        return np.isin(features[:, 0], model.seen_).mean()

    with sklearn.config_context(enable_metadata_routing=True):
        inner = fm.BalancedShuffleSplit(2)
        search = GridSearchCV(
            Remembering(), {"fit_intercept": [True, False]}, cv=inner, n_jobs=2, scoring=share_of_seen_groups
        )
        found = cross_validate(
            search,
            np.column_stack([GROUPS, X]),
            CLASSES,
            cv=fm.BalancedKFold(3),
            params={"groups": GROUPS},
            return_estimator=True,
        )
    assert not found["test_score"].any()
    assert all(fitted.best_score_ == 0 for fitted in found["estimator"])


class Remembering(LogisticRegression):
    def fit(self, X, y):
        self.seen_ = X[:, 0]
        return super().fit(X[:, 1:], y)


def test_prediction_stacking_and_lightgbm_take_them():
    splitter = fm.BalancedKFold(3)
    predicted = cross_val_predict(LogisticRegression(), X, CLASSES, groups=GROUPS, cv=splitter)
    assert (predicted == CLASSES).mean() > 0.7
    stack = StackingClassifier([("linear", LogisticRegression())], cv=splitter)
    assert stack.fit(X, CLASSES).score(X, CLASSES) > 0.7
    settings = {"objective": "binary", "metric": "auc", "verbose": -1, "num_threads": 1}
    assert lightgbm.cv(settings, lightgbm.Dataset(X, CLASSES), 5, folds=splitter)["valid auc-mean"][-1] > 0.7


def test_scikit_learn_is_imported_only_for_them():
    code = "import sys, foldmaker as fm; fm.fold_ids; assert not {'sklearn', 'pandas'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@each_kind
def test_a_numpy_generator_gives_new_splits_that_its_seed_repeats(kind):
    first, second = (kind(random_state=np.random.default_rng(0)) for _ in range(2))
    splits = valid_sides(first, X, CLASSES)
    assert splits == valid_sides(second, X, CLASSES) != valid_sides(first, X, CLASSES)


@each_kind
@pytest.mark.parametrize("form", [np.asarray, list, pd.Categorical, np.float64, lambda y: y.astype(str)])
def test_what_scikit_learn_calls_classes_is_balanced_as_classes(kind, form):
    y, groups = np.repeat(np.arange(100), 5), np.random.RandomState(0).permutation(500) // 2
    assert type_of_target(form(y)) == "multiclass"
    with notes():
        assert valid_sides(kind(2), y, form(y), groups) == valid_sides(kind(2), y, [f"c{c}" for c in y], groups)


def test_whole_numbers_that_hardly_repeat_are_numbers_and_that_is_told():
    prices = np.random.RandomState(0).randint(10**6, size=ROWS)
    with pytest.warns(fm.FoldWarning, match="as numbers, since it has 240 distinct values"):
        sides = valid_sides(fm.BalancedKFold(), X, prices)
    assert sides == valid_sides(fm.BalancedKFold(), X, prices + 0.5)


@each_kind
def test_a_pickle_needs_only_the_constructors_arguments(kind):
    """That is all that the pickles of earlier releases hold."""
    assert set(vars(kind())) == set(inspect.signature(kind).parameters)
