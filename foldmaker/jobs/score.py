"""`score`: the cross-validation loop on a table's own splits."""

from __future__ import annotations

import os
import warnings
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from ..arrays import Array, to_numpy
from ..audit import faults
from ..audit.grids import fault_text
from ..audit.scores import Scores
from ..folds import FoldColumn, each_split
from ..keys import KeyReader, Keys
from ..keys.fold_columns import earlier_folds, load_folds
from ..keys.targets import Target
from ..keys.values import read_columns
from ..messages import FoldError, Log, count, printable, quote
from ..options import Options
from ..tables import celltypes, open_companion, open_table
from ..tables.base import Source, Table
from ..tables.frames import as_frame
from ..tables.outputs import Outputs
from ..tables.stacked import Stacked
from ..tables.write import declare_table, write_masked
from ..work import progress
from . import models
from .features import Features, build_features
from .overlap import overlap


def score(source: Any, options: Options) -> Scores:
    with Outputs() as outputs, ExitStack() as stack:
        table = stack.enter_context(open_table(source, options))
        holdout = (
            None if options.holdout_file is None else stack.enter_context(open_companion(options.holdout_file, options))
        )
        outputs.watch([*table.files, *(holdout.files if holdout is not None else [])])
        if options.oof is not None:
            declare_table(outputs, os.fspath(options.oof))
        both = table if holdout is None else Stacked(table, holdout)
        both.log = table.log
        reader = KeyReader(both, _with_one_target(table, options))
        positions, folds = load_folds(table, options)
        keys, features = _read(both, table, reader, positions, options)
        leaks = faults.split_ties(keys.take(np.arange(len(table))), folds) if keys.ties else []
        leaks += [] if holdout is None else overlap(table, holdout, positions, reader.options)
        table.log.notes += [f"These scores may be too high. {fault_text(fault)}" for fault in leaks]
        loop = _Loop(features, keys.targets[0], options, table.log)
        scores = loop.run(folds, len(table), holdout is not None)
        if options.oof is not None:
            _write_predictions(table, reader, folds, loop, outputs, os.fspath(options.oof))
    return scores


def _with_one_target(table: Table, options: Options) -> Options:
    names = [*([] if options.target is None else [options.target]), *options.as_class, *options.as_number]
    if len({table.find(name) for name in names}) != 1:
        raise FoldError("score needs one target column. Name it with -y/--target, --as-class or --as-number.")
    implied = models.implied_reading(options.model, options.metric)
    if options.metric is not None:
        models.scorer(options.metric)
    if implied and not (options.as_class or options.as_number):
        kind = "classes" if implied == "class" else "numbers"
        table.log.guesses.append(f"Read {quote(names[0])} as {kind}, to suit the model and the metric.")
        options = replace(options, **{f"as_{implied}": (names[0],)})  # type: ignore[arg-type]
    return replace(options, stratify=(names[0],))


def _read(both: Table, table: Table, reader: KeyReader, folds: list[int], options: Options) -> tuple[Keys, Features]:
    others = [*earlier_folds(table, "kfold"), *table.matches("fold"), *folds]
    reasons = dict.fromkeys(table.index, "the index") | dict.fromkeys(others, "folds")
    reasons |= dict.fromkeys((at for key in reader.groups for at in key), "a group") | dict.fromkeys(reader.id, "an id")
    reasons |= dict.fromkeys((at for name in options.drop for at in table.glob(name)), "dropped")
    candidates = table.others([*reasons, *reader.stated])
    columns = reader.load(candidates)
    left_out = {table.names[at]: reason for at, reason in sorted(reasons.items()) if at not in reader.stated}
    return reader.keys(columns), build_features([columns[at] for at in candidates], left_out, len(table))


class _Loop:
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
        told = (w for w in caught if not issubclass(w.category, DeprecationWarning | FutureWarning))
        self.log.notes += list(dict.fromkeys(f"scikit-learn: {str(w.message).strip().splitlines()[0]}" for w in told))[
            :5
        ]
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
            guesses=list(dict.fromkeys(self.log.guesses)),
            notes=list(dict.fromkeys(self.log.notes)),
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


def _write_predictions(
    table: Source, reader: KeyReader, folds: list[FoldColumn], loop: _Loop, outputs: Outputs, path: str
) -> None:
    """One row for each row of the table, in its order."""
    target, rows = loop.target, len(table)

    def values(source: pa.Array, codes: Array, missing: Array) -> pa.Array:
        return source.take(pa.array(np.where(missing, 0, codes).astype(np.int64), mask=missing))

    columns = [("row", pa.array(np.arange(rows)))]
    if reader.id:
        ids = read_columns(table, reader.id)[0].as_ids()
        columns = [(table.names[reader.id[0]], values(ids.values, ids.codes, ids.codes < 0))]
    columns.append((target.name, values(target.values, target.codes[:rows], ~loop.known[:rows])))
    for column in folds:
        predicted = loop.predictions.get(column.name, np.full(rows, np.nan))
        cells = (
            pa.array(predicted, from_pandas=True)
            if target.is_number
            else values(target.values, predicted, np.isnan(predicted))
        )
        if len(folds) == 1 and column.k:
            columns.append(
                (column.name, values(celltypes.typed(pa.array(column.ids)), column.values, column.values < 0))
            )
        columns.append(("prediction" if len(folds) == 1 else f"prediction_{column.name}", cells))
    if loop.probabilities is not None:
        names = target.stratum_names(np.arange(len(target.values)))
        columns += [
            (f"probability_{n}", pa.array(p, from_pandas=True))
            for n, p in zip(names, loop.probabilities.T, strict=True)
        ]
    names, arrays = zip(*columns, strict=True)
    frame = as_frame(pa.Table.from_arrays(list(arrays), list(names)))
    write_masked(frame, range(len(names)), [], {path: np.ones(rows, bool)}, outputs)
