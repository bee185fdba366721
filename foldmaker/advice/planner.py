"""Turns a scheme into options that `make` accepts for a table, by making the folds as it does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from foldmaker.audit.hints import Hint, suspects
from foldmaker.audit.hints.drift import time_columns
from foldmaker.audit.hints.sample import Sample
from foldmaker.audit.scoring.quick import quick_scores
from foldmaker.folds import FoldColumn, each_split
from foldmaker.keys import KeyReader, Keys
from foldmaker.keys.fold_columns import all_folds
from foldmaker.keys.times import parse_times
from foldmaker.options import KeyOptions, Options, SchemeOptions
from foldmaker.planning.columns import dropped_columns
from foldmaker.planning.folder_options import require_meaning_of_folders, with_folder_defaults
from foldmaker.planning.verify import verify
from foldmaker.schemes.pins import Pins
from foldmaker.schemes.registry import choose_scheme
from foldmaker.table.columns import read_columns
from foldmaker.table.names import find_column, other_columns
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array
from foldmaker.util.messages import FoldError, Log, format_options
from foldmaker.values.column import Column

# The least share of the rows that a split by time must train on, to say anything about a model that has them all:
_LEAST_BEFORE_HORIZON = 0.3
_LEAST_BESIDE_GROUPS = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    """Folds that `make` can make."""

    scheme: dict[str, Any]  # the keywords that set these folds apart from random ones
    keywords: dict[str, Any]  # all that `make_folds` needs
    keys: Keys
    folds: list[FoldColumn]


class Comparison(NamedTuple):
    metric: str | None
    scores: dict[Trial, Array]  # of the splits on which the metric is defined

    def score(self, trial: Trial) -> float:
        return float(self.scores[trial].mean()) if len(self.scores[trial]) else math.nan

    def spread(self, trial: Trial) -> float:
        return float(self.scores[trial].std()) if len(self.scores[trial]) else math.nan

    def error(self, trial: Trial) -> float:
        """Return the standard error of the score."""
        return self.spread(trial) / math.sqrt(max(len(self.scores[trial]) - 1, 1))


class Planner:
    """Makes and scores folds of one table in several ways, and reads each key column only once."""

    def __init__(self, table: Table, balanced: dict[str, str]) -> None:
        self.table = table
        self._balanced = balanced  # the keyword that names the target, if there is one
        self._columns: dict[int, Column] = {}
        self._keys: dict[str, Keys] = {}
        self._replacing = {}
        try:
            dropped_columns(table, Options.parse({}))
        except FoldError:
            self._replacing["replace"] = True
        self._reader = KeyReader(table, Options.parse(balanced).keys)
        self.features = _data_columns(table, list(self._reader.targets))
        self.random = self._plan({})
        self.target = next(iter(self.random.keys.targets), None)

    def suspects(self) -> list[Hint]:
        """Return what could leak in random folds, the likeliest first."""
        return suspects(self._reader, self.random.keys, self.random.folds)

    def time_formats(self) -> dict[str, str | None]:
        """Return the `time_format` of each column of times, or None for one that needs none."""
        sample = Sample(self._reader, self.random.keys, self.random.folds, thorough=False)
        return {column.times.name: column.keywords.get("time_format") for column in time_columns(sample)}

    def fit(self, scheme: dict[str, Any], problems: list[str] | None = None) -> Trial | None:
        """Return the folds nearest to the scheme that can be made. If there are none, add why to `problems`."""
        try:
            return self._plan(scheme)
        except FoldError as error:
            if problems is None:
                return None
            problems.append(f"{format_options(**scheme)} cannot be used. {' '.join(str(error).splitlines())}")
        if "time" not in scheme:
            return None
        in_place = self.fit({"no_shuffle": True} if self._is_in_order(scheme) else {"group": scheme["time"]})
        if in_place:
            problems.append(f"In its place, {format_options(**in_place.scheme)} keeps like times together.")
        return in_place

    def _is_in_order(self, scheme: dict[str, Any]) -> bool:
        """Return whether the rows that have a time are in its order."""
        try:
            times, missing = parse_times(
                self._columns[find_column(self.table, scheme["time"])], scheme.get("time_format")
            )
        except FoldError:
            return False
        return bool((np.diff(times.values[~missing]) >= 0).all())

    def _plan(self, scheme: dict[str, Any]) -> Trial:
        # Time forbids balancing, and with --no-shuffle it would cut each class into blocks, and not the table.
        balanced = {} if "time" in scheme or "no_shuffle" in scheme else self._balanced
        failure = FoldError("Too few rows would be left to train on.")
        for variant in _variants(scheme):
            keywords = balanced | variant | self._replacing
            options = Options.parse(keywords)
            chosen = choose_scheme(options)
            require_meaning_of_folders(self.table, options)
            keys = self._read_keys(with_folder_defaults(self.table, options, chosen).keys)
            try:
                folds = chosen.assign(chosen.allocator(keys), Pins(), Log())
                if _trains_on_enough(variant, folds):
                    verify(keys, folds)
                    return Trial(variant, keywords, keys, folds)
            except FoldError as error:
                failure = error
        raise failure

    def _read_keys(self, options: KeyOptions) -> Keys:
        if not len(self.table):
            raise FoldError(f"{self.table.name} has a header but no rows. Check the file.")
        name = repr(options)
        if name not in self._keys:
            reader = KeyReader(self.table, options)
            if unread := list({*reader.positions} - self._columns.keys()):
                self._columns.update(zip(unread, read_columns(self.table, unread), strict=True))
            self._keys[name] = reader.keys(self._columns)
        return self._keys[name]

    def compare(self, trials: list[Trial]) -> Comparison:
        """Score random folds and these with a quick model, if there is a target and a feature."""
        trials = [self.random, *trials]
        if self.target:
            schemes = [(trial.keys, trial.folds) for trial in trials]
            if found := quick_scores(self.table, self.features, self.target, schemes):
                metric, scores = found
                return Comparison(
                    metric, {trial: each[~np.isnan(each)] for trial, each in zip(trials, scores, strict=True)}
                )
        return Comparison(None, dict.fromkeys(trials, np.empty(0)))


def _variants(scheme: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the scheme with fewer and fewer folds, and then likewise without its horizon, and without its gap."""
    yield scheme
    for k in range(SchemeOptions.k - 1, 0 if "time" in scheme else 1, -1):
        yield scheme | {"k": k}
    if dropped := next((name for name in ("horizon", "gap") if name in scheme), None):
        yield from _variants({name: value for name, value in scheme.items() if name != dropped})


def _trains_on_enough(scheme: dict[str, Any], folds: list[FoldColumn]) -> bool:
    if "time" not in scheme:
        return True
    least = _LEAST_BEFORE_HORIZON if "horizon" in scheme else _LEAST_BESIDE_GROUPS if "group" in scheme else 0
    return all(np.mean(split.sides().train) >= least for split in each_split(folds))


def _data_columns(table: Table, target: list[int]) -> list[int]:
    """Return the columns that an option can name, without the target, earlier folds and media."""
    leftover = table.index if table.is_index_leftover else []
    others = other_columns(table, [*target, *table.media, *leftover, *all_folds(table, "kfold")])
    return [at for at in others if len(table.names.positions(table.names[at])) == 1]
