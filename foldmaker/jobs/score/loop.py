"""Fits and scores a model and a dummy on each split."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from ...arrays import Array, to_numpy
from ...audit.scores import Scores
from ...folds import FoldColumn, each_split
from ...keys.targets import Target
from ...messages import FoldError, Log, count, printable, quote
from ...options import Options
from ...work import progress
from . import models
from .features import Features


class Loop:
    def __init__(self, features: Features, target: Target, options: Options, log: Log) -> None:
        self.features, self.target, self.options, self.log = features, target, options, log
        self.known = target.codes < len(target.values)
        if not target.stated:
            log.guesses.append(target.reading())
        if not self.known.all():
            log.notes.append(f"Left out {count(int((~self.known).sum()), 'row')} with no {quote(target.name)}.")
        # Text and fractions become their sorted codes, so that f1 and its like find the class 1 to be positive.
        is_whole = target.is_numeric and bool((target.numbers % 1 == 0).all())
        self.labels = np.arange(len(target.values))
        if target.is_number or is_whole:
            self.labels = target.numbers if target.is_number else to_numpy(target.values).astype(np.int64)
        self.y = self.labels.take(target.codes, mode="clip")
        self.metric = options.metric or ("r2" if target.is_number else "accuracy")
        self.scorer = models.scorer(self.metric)
        self.model = models.pipeline(options.model, target.is_number, features.categorical, options.seed)
        self.predictions: dict[str, Array] = {}  # by fold column: codes or numbers, NaN where never validated
        self.probabilities: Array | None = None

    def run(self, folds: list[FoldColumn], rows: int, has_holdout: bool) -> Scores:
        names, pairs = [], []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for name, column, fold in progress(each_split(folds), "Scoring", sum(map(len, folds)), lambda _: 1):
                train, valid = (np.flatnonzero(side & self.known[:rows]) for side in column.sides(fold))
                model, pair = self._fit(f"split {name}", train, valid)
                names.append(name)
                pairs.append(pair)
                if self.options.oof is not None and len(valid):
                    self._predict(model, column, valid, rows, with_probabilities=len(folds) == 1)
            train, valid = np.split(np.flatnonzero(self.known), [self.known[:rows].sum()])
            final = self._fit("the hold-out", train, valid)[1] if has_holdout else (None, None)
        told = (str(w.message) for w in caught if not issubclass(w.category, DeprecationWarning | FutureWarning))
        first_lines = dict.fromkeys(message.strip().splitlines()[0] for message in told)
        self.log.notes += [f"scikit-learn: {line}" for line in list(first_lines)[:5]]
        own, dummies = np.array(pairs).T
        if np.isnan(own).all():
            other = "neg_mean_absolute_error" if self.target.is_number else "accuracy"
            raise FoldError(
                f"--metric {self.metric} is undefined on every split: too few validation rows, or one class only.\n"
                f"Choose another, such as --metric {other}."
            )
        model = self.options.model
        return Scores(
            target=self.target.name,
            model=model if isinstance(model, str) else type(model).__name__,
            metric=self.metric if isinstance(self.metric, str) else getattr(self.metric, "__name__", "score"),
            splits=names,
            scores=own,
            baseline=dummies,
            holdout=final[0],
            holdout_baseline=final[1],
            features=self.features.names,
            left_out=self.features.left_out,
            **self.log.once_each(),
        )

    def _fit(self, name: str, train: Array, valid: Array) -> tuple[Any, tuple[float, float]]:
        x, y = self.features.matrix, self.y
        if not len(valid):
            return None, (np.nan, np.nan)
        try:
            model, dummy = (
                clone(m).fit(x[train], y[train]) for m in (self.model, models.baseline(self.target.is_number))
            )
            return model, (float(self.scorer(model, x[valid], y[valid])), float(self.scorer(dummy, x[valid], y[valid])))
        except (ValueError, AttributeError, TypeError) as error:
            raise FoldError(
                f"Scoring {printable(name)} failed: {printable(str(error).strip().splitlines()[0])}\n"
                "Try another --model or --metric, or state the reading with --as-class or --as-number."
            ) from error

    def _predict(self, model: Any, column: FoldColumn, valid: Array, rows: int, with_probabilities: bool) -> None:
        x, is_number = self.features.matrix[valid], self.target.is_number
        predicted = self.predictions.setdefault(column.name, np.full(rows, np.nan))
        predicted[valid] = model.predict(x) if is_number else np.searchsorted(self.labels, model.predict(x))
        if with_probabilities and not is_number and hasattr(model, "predict_proba") and len(self.labels) <= 100:
            if self.probabilities is None:
                self.probabilities = np.full((rows, len(self.labels)), np.nan)
            self.probabilities[valid] = 0
            self.probabilities[valid[:, None], np.searchsorted(self.labels, model.classes_)] = model.predict_proba(x)
