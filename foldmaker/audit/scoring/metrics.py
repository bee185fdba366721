"""The metrics of `score`, as scikit-learn scorers."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, flag, suggestion

# These are the usual names of errors. They are shown as usual too: positive, and the lower the better.
_ERRORS = {
    "rmse": "neg_root_mean_squared_error",
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
    "rmsle": "neg_root_mean_squared_log_error",
    "logloss": "neg_log_loss",
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
}
_ALIASES = {"auc": "roc_auc", "acc": "accuracy", "mcc": "matthews_corrcoef", **_ERRORS}
_FOR_NUMBERS = ("r2", "error", "variance", "deviance", "d2_absolute", "d2_pinball")


def official_name(metric: str) -> str:
    name = _ALIASES.get(metric.lower(), metric)
    known = metrics.get_scorer_names()
    if name not in known:
        raise FoldError(
            f"{flag('metric', metric)} is not a scikit-learn scorer.{suggestion(metric, [*known, *_ALIASES])}\n"
            "Common ones: accuracy, f1_macro, auc, logloss, r2, rmse, mae."
        )
    return name


def implied_target_kind(metric: Any) -> str | None:
    """Return "class" or "number" if the metric's name tells which kind of target it is for."""
    if metric is None or callable(metric):
        return None
    name = official_name(str(metric))
    return "number" if any(word in name for word in _FOR_NUMBERS) else "class"


def scorer(metric: Any, classes: Array) -> Any:
    """Return a function of a fitted model, X and y. A named metric sees each class as its number in `classes`."""
    if callable(metric):
        return metric
    name = official_name(metric)
    if metric.lower() == "auc" and len(classes) > 2:
        name = "roc_auc_ovr"
    score = partial(_negative_log_loss, classes) if name == "neg_log_loss" else metrics.get_scorer(name)
    if metric.lower() in _ERRORS:
        return lambda *arguments: -score(*arguments)
    return score


def probabilities(model: Any, x: Array, classes: Array) -> Array:
    """Predict a column of probabilities for each of the sorted classes. One that the model never saw gets 0."""
    table = np.zeros((len(x), len(classes)))
    table[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(x)
    return table


def _negative_log_loss(classes: Array, model: Any, x: Array, y: Array) -> float:
    """Score by log loss. scikit-learn's own scorer raises if a split lacks a class on either side."""
    return -float(metrics.log_loss(y, probabilities(model, x, classes), labels=classes))
