"""Scores several sets of folds with one quick model, on one sample of the rows."""

import math
import warnings

import numpy as np
from numpy.random import RandomState
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import roc_auc_score

from foldmaker.audit.scoring.features import build_features
from foldmaker.folds import FoldColumn, each_split
from foldmaker.keys import Keys
from foldmaker.keys.targets import Target, reads_as_number
from foldmaker.table.columns import read_columns
from foldmaker.table.sampling import rows_in
from foldmaker.table.table import Table
from foldmaker.util.arrays import Array, ranks
from foldmaker.util.messages import FoldError, Log, count, quote
from foldmaker.util.threads import progress

MOST_FEATURES = 200
_TREES = 25
_FEATURES_TRIED = 8  # at each node, or else the square root of their number
_MOST_ROWS = 5000
_LEAST_ROWS = 200
_MOST_BYTES = 32 << 20
_MOST_CLASSES = 50  # A tree keeps a count of each class at each node.
_RUNS = 25
_RARE = 0.2  # Accuracy hardly moves if the rarer of two classes has less than this share.


def at_both_ends[T](items: list[T], most: int) -> list[T]:
    """Return at most this many of the first and last items, which is where a wide table has its ids and dates."""
    return items if len(items) <= most else items[: most - most // 4] + items[-(most // 4) :]


def quick_scores(
    table: Table, positions: list[int], target: Target, schemes: list[tuple[Keys, list[FoldColumn]]]
) -> tuple[str, list[Array]] | None:
    """Return the name of a metric, and each scheme's score on each split. An undefined score is NaN.

    Return None if no column at `positions` can be a feature.
    """
    log = table.log
    if not target.stated:
        target = target.read_as(target.is_numeric and reads_as_number(target.numbers, rows=None))
    usable = target.known
    if not target.is_number and len(target.values) > _MOST_CLASSES:
        usable = np.isin(target.codes, np.argsort(-target.totals[:-1], kind="stable")[:_MOST_CLASSES])
        log.notes.append(f"The scores are for the {_MOST_CLASSES} commonest classes of {quote(target.name)}.")
    rows = _sample(np.flatnonzero(usable), schemes, max(min(_MOST_ROWS, rows_in(table, _MOST_BYTES)), _LEAST_ROWS))
    x = _features(table, positions, rows, [keys for keys, _ in schemes])
    if x is None:
        log.notes.append("No column of numbers or categories is left for a quick model, so there are no scores.")
        return None
    if len(rows) < np.count_nonzero(usable):
        log.notes.append(f"The scores are from a sample of {count(len(rows), 'row')}.")
    y = target.codes[rows]
    metric = "accuracy"
    if target.is_number:
        metric = "r2"
        y = target.numbers[y] / (np.abs(target.numbers).max() or 1)  # Squares of these cannot overflow.
    elif len(target.values) == 2 and min(y.mean(), 1 - y.mean()) < _RARE:
        metric = "roc_auc"
    sides = [[split.sides() for split in each_split([column.take(rows) for column in folds])] for _, folds in schemes]
    splits = [(split.train, split.valid) for scheme in sides for split in scheme]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        # Not on threads: each fit resets the warning filters, which the whole process shares.
        scores = [_score(x, y, metric, split) for split in progress(splits, "Scoring", len(splits), lambda _: 1)]
    return metric, np.split(np.array(scores), np.cumsum([len(scheme) for scheme in sides])[:-1])


def _sample(rows: Array, schemes: list[tuple[Keys, list[FoldColumn]]], size: int) -> Array:
    """Choose about `size` of the rows. Random ones would lose the close relatives that make a leak.

    So each scheme adds runs of rows that are neighbours in its terms: whole groups, stretches of time, or of the table.
    """
    if len(rows) <= size:
        return rows
    rng = RandomState(0)
    judged = schemes[1:] or schemes  # The first scheme is random folds, which any rows suit.
    share = size // len(judged)
    chosen = []
    for keys, folds in judged:
        if keys.times is not None:
            ordered = rows[np.argsort(keys.times.values[rows], kind="stable")]
            for split in each_split(folds):  # The runs could miss a short horizon.
                chosen.append(rng.permutation(rows[split.sides().valid[rows]])[: share // _RUNS])
        elif keys.groups is not None:
            ordered = rows[np.argsort(rng.permutation(keys.units)[keys.groups[rows]], kind="stable")]
        else:
            ordered = rows
        length = share // _RUNS
        starts = np.linspace(0, len(rows) - length, _RUNS).astype(np.int64)
        chosen.append(ordered[(starts[:, None] + np.arange(length)).ravel()])
    return np.unique(np.concatenate(chosen))


def _features(table: Table, positions: list[int], rows: Array, keys: list[Keys]) -> Array | None:
    """Return the features. Groups and times are among them, as they are for someone who suspects no leak."""
    columns = read_columns(table, at_both_ends(positions, MOST_FEATURES), rows, Log()) if positions else []
    times = {each.times.name: ranks(each.times.values[rows])[0] for each in keys if each.times}
    try:
        matrix = build_features([column for column in columns if column.name not in times], {}, len(rows)).matrix
    except FoldError:
        if not times:
            return None
        matrix = np.empty((len(rows), 0))
    matrix = np.column_stack([matrix, *times.values()]).clip(-1e30, 1e30)  # Trees compute in single precision.
    # Trees grow faster without missing values, so those go just below the others.
    lowest = np.fmin.reduce(matrix)
    return np.where(np.isnan(matrix), lowest - (np.fmax.reduce(matrix) - lowest) / 10 - 1e-3, matrix).astype(np.float32)


def _score(x: Array, y: Array, metric: str, split: tuple[Array, Array]) -> float:
    train, valid = split
    if not train.any() or not valid.any() or y.min() == y.max():
        return math.nan
    if metric == "roc_auc" and not (np.ptp(y[train]) and np.ptp(y[valid])):
        return math.nan
    forest = ExtraTreesRegressor if metric == "r2" else ExtraTreesClassifier
    tried = max(min(x.shape[1], _FEATURES_TRIED), math.isqrt(x.shape[1]))
    model = forest(_TREES, max_features=tried, random_state=0).fit(x[train], y[train])
    if metric == "roc_auc":
        return float(roc_auc_score(y[valid], model.predict_proba(x[valid])[:, 1]))
    if metric == "r2":
        # The variance is that of all rows. A fold of one group has little of its own, which would look like a leak.
        return float(1 - ((model.predict(x[valid]) - y[valid]) ** 2).mean() / y.var())
    return float((model.predict(x[valid]) == y[valid]).mean())
