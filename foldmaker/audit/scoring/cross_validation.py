"""Fits and scores a model and a dummy on each split."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from foldmaker.audit.scoring import metrics, models
from foldmaker.audit.scoring.features import Features, leaks_target
from foldmaker.folds import FoldColumn, each_split, split_count
from foldmaker.keys.targets import Target
from foldmaker.options import ModelOptions
from foldmaker.util.arrays import Array, to_numpy
from foldmaker.util.messages import FoldError, Log, count, flag, format_options, printable, quote, quoted
from foldmaker.util.threads import progress

MOST_PROBABILITIES = 100  # columns of the out-of-fold predictions
_MOST_WARNINGS = 5  # of scikit-learn's, which are passed on as notes
_SKLEARN_ERRORS = (ValueError, AttributeError, TypeError)  # how scikit-learn says that it cannot fit or score


class CrossValidation:
    def __init__(self, features: Features, target: Target, options: ModelOptions, seed: int, log: Log) -> None:
        self.features = features
        self.target = target
        self.options = options
        self.log = log
        self.known = target.known
        self.metric = options.metric or ("r2" if target.is_number else "accuracy")
        self.model = models.pipeline(options.model, target.is_number, features.categorical, seed)
        self.predictions: dict[str, Array] = {}  # by fold column: codes or numbers, NaN where never validated
        self.probabilities: Array | None = None
        # Text and fractions become their sorted codes, so that f1 and its like find the class 1 to be positive.
        self._numbered = _numbered_labels(target)
        self._scorer = metrics.scorer(self.metric, self._numbered)
        # The user's own estimator or scorer may name a class, as in pos_label="yes". So it gets the names, unless
        # it turns out to need numbers, as XGBoost does.
        is_custom = not isinstance(options.model, str) or callable(self.metric)
        self._labels = self._numbered
        if is_custom and not target.is_numeric:
            self._labels = np.array(target.values.to_pylist())
        if not self.known.all():
            log.notes.append(f"Left out {count(int((~self.known).sum()), 'row')} with no {quote(target.name)}.")

    def run(self, folds: list[FoldColumn], rows: int, has_holdout: bool) -> dict[str, Any]:
        """Fit and score the model on each split, and return the fields of `Scores`."""
        self._note_target_leakage()
        names = []
        pairs = []  # for each split, the model's score and the dummy's
        holdout = holdout_baseline = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for split in progress(each_split(folds), "Scoring", split_count(folds), lambda _: 1):
                train, valid = (np.flatnonzero(side & self.known[:rows]) for side in split.sides())
                model, pair = self._evaluate(f"split {split.name}", train, valid)
                names.append(split.name)
                pairs.append(pair)
                if self.options.oof is not None and len(valid):
                    self._predict(model, split.column, valid, rows, with_probabilities=len(folds) == 1)
            if has_holdout:  # Its rows follow the table's own.
                known = np.flatnonzero(self.known)
                train = known[known < rows]
                valid = known[known >= rows]
                _, (holdout, holdout_baseline) = self._evaluate("the hold-out", train, valid)
        self._note_warnings(caught)
        scores, dummies = np.array(pairs).T
        if np.isnan(scores).all():
            other = "mae" if self.target.is_number else "accuracy"
            raise FoldError(
                f"{flag('metric', self.metric)} is undefined on every split: too few validation rows, or a class is "
                "missing.\n"
                f"Choose another, such as {flag('metric', other)}."
            )
        model = self.options.model
        return dict(
            target=self.target.name,
            model=model if isinstance(model, str) else type(model).__name__,
            metric=self.metric if isinstance(self.metric, str) else getattr(self.metric, "__name__", "score"),
            splits=names,
            scores=scores,
            baseline=dummies,
            holdout=holdout,
            holdout_baseline=holdout_baseline,
            features=self.features.names,
            left_out=self.features.left_out,
            **self.log.deduplicated(),
        )

    def _note_target_leakage(self) -> None:
        features = self.features
        target = self.target
        rows = np.flatnonzero(self.known[: features.judged_rows])
        leaking = [
            name
            for name, values, is_category in zip(features.names, features.matrix.T, features.categorical, strict=True)
            if leaks_target(values[rows], is_category, target.codes[rows], target.is_number)
        ]
        if leaking:
            subject = quoted(leaking) if len(leaking) == 1 else f"Each of {quoted(leaking)}"
            self.log.notes.append(
                f"These scores may be too high. {subject} alone fixes {quote(target.name)}. "
                f"Leave out what is not known at prediction time, with: {format_options(drop=leaking[:8])}"
            )

    def _note_warnings(self, caught: list[warnings.WarningMessage]) -> None:
        shown = [each.message for each in caught if not issubclass(each.category, DeprecationWarning | FutureWarning)]
        first_lines = dict.fromkeys(map(_first_line, shown))
        self.log.notes += [f"scikit-learn: {line}" for line in list(first_lines)[:_MOST_WARNINGS]]

    def _evaluate(self, name: str, train: Array, valid: Array) -> tuple[Any, tuple[float, float]]:
        """Fit the model on the rows `train`. Return it, with its score and the dummy's on the rows `valid`."""
        if not len(valid):
            return None, (np.nan, np.nan)
        try:
            return self._fit_and_score(train, valid)
        except _SKLEARN_ERRORS as error:
            if self._labels is not self._numbered:
                self._labels = self._numbered
                with suppress(*_SKLEARN_ERRORS):
                    return self._fit_and_score(train, valid)
            raise FoldError(
                f"Scoring {printable(name)} failed: {printable(_first_line(error))}\n"
                f"Try another {flag('model')} or {flag('metric')}, or state the reading with {flag('as_class')} or "
                f"{flag('as_number')}."
            ) from error

    def _fit_and_score(self, train: Array, valid: Array) -> tuple[Any, tuple[float, float]]:
        x = self.features.matrix[train]
        y = self._labels[self.target.codes[train]]
        model = clone(self.model)
        if isinstance(self.options.model, str) and not self.target.is_number:
            models.allow_singleton_classes(model, self.target.codes[train])
        model.fit(x, y)
        dummy = (DummyRegressor() if self.target.is_number else DummyClassifier()).fit(x, y)
        return model, (self._score(model, valid), self._score(dummy, valid))

    def _score(self, model: Any, valid: Array) -> float:
        x = self.features.matrix[valid]
        codes = self.target.codes[valid]
        labels = self._labels
        if labels is not self._numbered and not callable(self.metric):
            model = models.Numbered(model, labels)
            labels = self._numbered
        try:
            return float(self._scorer(model, x, labels[codes]))
        except ValueError:
            # Some metrics need every class on both sides, which a rare one cannot be.
            is_complete = len(np.unique(codes)) == len(getattr(model, "classes_", labels)) == len(labels)
            if self.target.is_number or is_complete or callable(self.metric):
                raise
            return np.nan

    def _predict(self, model: Any, column: FoldColumn, valid: Array, rows: int, with_probabilities: bool) -> None:
        x = self.features.matrix[valid]
        labels = self._labels
        predicted = self.predictions.setdefault(column.name, np.full(rows, np.nan))
        if self.target.is_number:
            predicted[valid] = model.predict(x)
            return
        predicted[valid] = np.searchsorted(labels, model.predict(x))
        if with_probabilities and hasattr(model, "predict_proba") and len(labels) <= MOST_PROBABILITIES:
            if self.probabilities is None:
                self.probabilities = np.full((rows, len(labels)), np.nan)
            self.probabilities[valid] = metrics.probabilities(model, x, labels)


def _first_line(problem: Exception | str) -> str:
    """Return the first line of an error's or a warning's message, or its type if it has none."""
    lines = str(problem).strip().splitlines()
    return lines[0] if lines else type(problem).__name__


def _numbered_labels(target: Target) -> Array:
    """Return a number for each of the target's values: itself if it is a number or a whole class, or its position."""
    if target.is_number:
        return target.numbers
    if target.is_numeric and (target.numbers % 1 == 0).all():
        return to_numpy(target.values).astype(np.int64)
    return np.arange(len(target.values))
