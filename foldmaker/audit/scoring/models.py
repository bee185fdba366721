"""The models of `score`, as scikit-learn objects."""

from typing import Any

import numpy as np
from sklearn import base, compose, ensemble, impute, linear_model, neighbors, preprocessing, svm, tree
from sklearn.pipeline import make_pipeline

from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, flag, quote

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
MAX_CATEGORIES = 50  # Any rarer categories of a column share one indicator.


def implied_target_kind(model: Any) -> str | None:
    """Return "class" for a classifier, "number" for a regressor, or None. Raise unless it is a valid model."""
    if isinstance(model, str):
        if model not in MODELS:
            raise FoldError(f"{flag('model')} must be one of {', '.join(MODELS)}, not {quote(model)}.")
        return None
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise FoldError("model must be a name or a scikit-learn estimator, such as LogisticRegression().")
    if base.is_classifier(model):
        return "class"
    return "number" if base.is_regressor(model) else None


class Numbered(base.ClassifierMixin, base.BaseEstimator):
    """A fitted classifier that gives each class as its position among the sorted `names`."""

    def __init__(self, model: Any, names: Array) -> None:
        self.model = model
        self.names = names

    @property
    def classes_(self) -> Array:
        return np.searchsorted(self.names, self.model.classes_)

    def predict(self, x: Array) -> Array:
        return np.searchsorted(self.names, self.model.predict(x))

    def __getattr__(self, name: str) -> Any:
        if name not in ("predict_proba", "decision_function"):
            raise AttributeError(name)
        return getattr(self.model, name)


def allow_singleton_classes(model: Any, classes: Array) -> None:
    """Turn early stopping off if a class has one row, which would break its stratified split."""
    estimator = model[-1]
    if hasattr(estimator, "early_stopping") and (np.bincount(classes) == 1).any():
        estimator.set_params(early_stopping=False)


def pipeline(model: Any, is_number: bool, categorical: list[bool], seed: int) -> Any:
    """Build the model with its imputing, encoding and scaling, so that each split fits its own."""
    if isinstance(model, str):
        classifier, regressor, scaled = MODELS[model]
        estimator = regressor() if is_number else classifier()
    else:
        estimator = base.clone(model)
        scaled = False
    parameters = estimator.get_params().items()
    unseeded = [name for name, value in parameters if name.endswith("random_state") and value is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    numbers = [impute.SimpleImputer(strategy="median", keep_empty_features=True)]
    if scaled:
        numbers.append(preprocessing.StandardScaler())
    categories = preprocessing.OneHotEncoder(
        handle_unknown="ignore", max_categories=MAX_CATEGORIES, sparse_output=False
    )
    mask = np.array(categorical)
    prepare = compose.make_column_transformer((make_pipeline(*numbers), ~mask), (categories, mask))
    return make_pipeline(prepare, estimator)
