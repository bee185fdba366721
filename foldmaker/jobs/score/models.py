"""The models and metrics of `score`, as scikit-learn objects."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import base, compose, dummy, ensemble, impute, linear_model, metrics, neighbors, preprocessing, svm, tree
from sklearn.pipeline import make_pipeline

from ...messages import FoldError, quote, suggestion

# For each name: the classifier, the regressor, and whether they need scaled numbers.
MODELS: dict[str, tuple[Any, Any, bool]] = {
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, False),
    "knn": (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor, True),
    "svm": (
        svm.SVC,
        lambda: compose.TransformedTargetRegressor(svm.SVR(), transformer=preprocessing.StandardScaler()),
        True,
    ),
    "linear": (lambda: linear_model.LogisticRegression(max_iter=1000), linear_model.Ridge, True),
    "boost": (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor, False),
}
MAX_CATEGORIES = 50  # the rarer ones of a column share one indicator
_FOR_NUMBERS = ("r2", "error", "variance", "deviance", "d2_absolute", "d2_pinball")


def implied_reading(model: Any, metric: Any) -> str | None:
    """ "class" or "number", if the estimator or the metric can only mean one."""
    if isinstance(model, str) and model not in MODELS:
        raise FoldError(f"--model must be one of {', '.join(MODELS)}, not {quote(model)}.")
    if not isinstance(model, str):
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
            raise FoldError("model must be a name or a scikit-learn estimator, such as LogisticRegression().")
        return "class" if base.is_classifier(model) else "number" if base.is_regressor(model) else None
    if isinstance(metric, str):
        return "number" if any(word in metric for word in _FOR_NUMBERS) else "class"
    return None


def scorer(metric: Any) -> Any:
    names = metrics.get_scorer_names()
    if not callable(metric) and metric not in names:
        raise FoldError(
            f"--metric {quote(metric)} is not a scikit-learn scorer.{suggestion(str(metric), names)}\n"
            "Common ones: accuracy, f1_macro, roc_auc, neg_log_loss, r2, neg_root_mean_squared_error."
        )
    return metrics.get_scorer(metric)


def baseline(is_number: bool) -> Any:
    return dummy.DummyRegressor() if is_number else dummy.DummyClassifier()


def pipeline(model: Any, is_number: bool, categorical: list[bool], seed: int) -> Any:
    """Imputing, encoding and scaling are steps of the model, so that each split fits its own."""
    if isinstance(model, str):
        classifier, regressor, scaled = MODELS[model]
        estimator = regressor() if is_number else classifier()
    else:
        estimator, scaled = base.clone(model), False
    unseeded = [
        name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    numbers = [
        impute.SimpleImputer(strategy="median", keep_empty_features=True),
        *[preprocessing.StandardScaler()] * scaled,
    ]
    categories = preprocessing.OneHotEncoder(
        handle_unknown="ignore", max_categories=MAX_CATEGORIES, sparse_output=False
    )
    mask = np.array(categorical)
    prepare = compose.make_column_transformer((make_pipeline(*numbers), ~mask), (categories, mask))
    return make_pipeline(prepare, estimator)
