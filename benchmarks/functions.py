"""Timings of each Python function, beside scikit-learn and iterative-stratification filling the same columns."""

import tempfile
import tracemalloc
import warnings
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
from measure import imbalance, one_hot, print_header, print_row, seconds
from sklearn import model_selection as ms
from sklearn.tree import DecisionTreeClassifier
from tables import tall

import foldmaker as fm

SHUFFLED = {"shuffle": True, "random_state": 42}


def fill(splitter, frame, y=None, groups=None):
    folds = np.empty(len(frame), np.int64)
    for fold, (_, valid) in enumerate(splitter.split(frame, y, groups)):
        folds[valid] = fold
    return folds


def script(frame):
    frame = frame.sample(frac=1, random_state=42).reset_index(drop=True)
    return frame.assign(kfold=fill(ms.StratifiedKFold(), frame, frame.target))


def with_roles(splitter, frame, y=None, groups=None, shuffle=True):
    columns, roles = {}, pd.Series(["train", "valid", "unused"]).array
    for split, (train, valid) in enumerate(splitter.split(frame, y, groups)):
        codes = np.full(len(frame), 2, np.int8)
        codes[train], codes[valid] = 0, 1
        columns[f"split_{split}"] = roles.take(codes)
    frame = frame.assign(**columns)
    return frame.sample(frac=1, random_state=42).reset_index(drop=True) if shuffle else frame


def with_repeats(frame):
    columns = {
        f"kfold_{r}": fill(ms.StratifiedKFold(shuffle=True, random_state=r), frame, frame.target) for r in range(3)
    }
    return frame.assign(**columns).sample(frac=1, random_state=42).reset_index(drop=True)


def extended(frame, old):
    folds = frame.id.map(old.set_index("id").kfold).to_numpy(copy=True)
    new = np.isnan(folds)
    folds[new] = fill(ms.StratifiedKFold(**SHUFFLED), frame[new], frame.target[new])
    return folds.astype(np.int64)


def balance_cases(scale):
    """The title, foldmaker's call, the peer's name and call, and the counts that imbalance is measured on."""
    rng = np.random.default_rng(1)
    for rows in (1000, int(3_000_000 * scale)):
        df = tall(rows).to_pandas()
        for kind, key in (("integer", "target"), ("text", "species")):
            yield (
                f"fold_ids, {rows:,} {kind} labels",
                lambda df=df, key=key: fm.fold_ids(df, stratify=key),
                "StratifiedKFold",
                lambda df=df, key=key: fill(ms.StratifiedKFold(**SHUFFLED), df, df[key]),
                one_hot(pd.factorize(df[key])[0]),
            )
    for groups, size, classes in ((60, 80, 8), (3000, 7, 300), (int(20_000 * scale), 15, 10)):
        shares = 1 / np.arange(1, classes + 1)
        y = rng.choice(classes, groups * size, p=shares / shares.sum())
        df = pd.DataFrame({"g": rng.integers(groups, size=len(y)), "y": y})
        yield (
            f"fold_ids, {groups:,} groups, {classes} classes",
            lambda df=df: fm.fold_ids(df, as_class="y", group="g"),
            "StratifiedGroupKFold",
            lambda df=df: fill(ms.StratifiedGroupKFold(**SHUFFLED), df, df.y, df.g),
            one_hot(y),
        )
    for rows, labels in ((2000, 30), (int(100_000 * scale), 100)):
        marks = (rng.random((rows, labels)) < rng.uniform(0.005, 0.1, labels)).astype(np.int64)
        df = pd.DataFrame(marks).add_prefix("label_")
        yield (
            f"fold_ids, {rows:,} rows, {labels} labels",
            lambda df=df: fm.fold_ids(df, labels="label_*"),
            "iterative-stratification",
            lambda df=df, marks=marks: fill(MultilabelStratifiedKFold(5, **SHUFFLED), df, marks),
            marks,
        )


def scheme_cases(scale):
    native = tall(int(1_000_000 * scale)).select("id", "patient", "x0", "target")
    df, small = (
        native.to_pandas(),
        fm.make_folds(tall(1000).drop("city", "species", "id").to_pandas(), stratify="target"),
    )
    folded, old = (
        fm.make_folds(df, stratify="target", group="patient"),
        fm.make_folds(df[: len(df) * 9 // 10], stratify="target"),
    )
    fifth, few = {"test_size": 0.2, "random_state": 42}, df[:45]
    rank = pl.int_range(pl.len()).over("target") % 5
    yield (
        "make_folds, pandas",
        lambda: fm.make_folds(df, stratify="target", keep_order=False),
        "the pandas script",
        lambda: script(df),
    )
    yield (
        "make_folds, Polars",
        lambda: fm.make_folds(native, stratify="target", keep_order=False),
        "Polars",
        lambda: native.sample(fraction=1, shuffle=True, seed=42).with_columns(kfold=rank),
    )
    yield "fold_ids, plain", lambda: fm.fold_ids(df), "KFold", lambda: fill(ms.KFold(**SHUFFLED), df)
    yield (
        "fold_ids, numbers",
        lambda: fm.fold_ids(df, stratify="x0"),
        "qcut, StratifiedKFold",
        lambda: fill(ms.StratifiedKFold(**SHUFFLED), df, pd.qcut(df.x0, 10, labels=False)),
    )
    yield (
        "fold_ids, groups",
        lambda: fm.fold_ids(df, group="patient"),
        "GroupKFold",
        lambda: fill(ms.GroupKFold(), df, None, df.patient),
    )
    yield (
        "fold_ids, extend",
        lambda: fm.fold_ids(df, stratify="target", extend=old, id="id"),
        "map, StratifiedKFold",
        lambda: extended(df, old),
    )
    yield (
        "fold_ids, leave one out (1/50 of the rows)",
        lambda: fm.fold_ids(df[: len(df) // 50], leave_out=1),
        "LeaveOneOut",
        lambda: fill(ms.LeaveOneOut(), df[: len(df) // 50]),
    )
    yield (
        "make_folds, leave 2 of 45 out",
        lambda: fm.make_folds(few, leave_out=2),
        "LeavePOut",
        lambda: with_roles(ms.LeavePOut(2), few),
    )
    yield (
        "make_folds, 3 repeats",
        lambda: fm.make_folds(df, stratify="target", repeats=3),
        "StratifiedKFold",
        lambda: with_repeats(df),
    )
    for title, options, splitter, arguments in (
        ("shuffle split", {"shuffle_split": 0.2}, ms.ShuffleSplit(5, **fifth), ()),
        (
            "stratified shuffle split",
            {"shuffle_split": 0.2, "stratify": "target"},
            ms.StratifiedShuffleSplit(5, **fifth),
            (df.target,),
        ),
        (
            "grouped shuffle split",
            {"shuffle_split": 0.2, "group": "patient"},
            ms.GroupShuffleSplit(5, **fifth),
            (None, df.patient),
        ),
        ("time", {"time": "id"}, ms.TimeSeriesSplit(), (None, None, False)),
    ):
        yield (
            f"make_folds, {title}",
            lambda options=options: fm.make_folds(df, **options),
            type(splitter).__name__,
            lambda splitter=splitter, arguments=arguments: with_roles(splitter, df, *arguments),
        )
    yield (
        "split_holdout",
        lambda: fm.split_holdout(df, 0.2),
        "train_test_split",
        lambda: ms.train_test_split(df, **fifth),
    )
    yield (
        "split_holdout, stratified",
        lambda: fm.split_holdout(df, 0.2, stratify="target"),
        "train_test_split",
        lambda: ms.train_test_split(df, stratify=df.target, **fifth),
    )
    yield (
        "splits",
        lambda: list(fm.splits(folded).split(folded)),
        "PredefinedSplit",
        lambda: list(ms.PredefinedSplit(folded.kfold).split()),
    )
    yield (
        "check",
        lambda: fm.check(folded, stratify="target", group="patient"),
        "groupby, crosstab",
        lambda: ((folded.groupby("patient").kfold.nunique() > 1).sum(), pd.crosstab(folded.kfold, folded.target)),
    )
    features, tree = small.drop(columns=["target", "kfold"]), DecisionTreeClassifier(random_state=42)
    yield (
        "score (1,000 rows)",
        lambda: fm.score(small, target="target", model="tree"),
        "cross_val_score",
        lambda: ms.cross_val_score(tree, features, small.target, cv=ms.PredefinedSplit(small.kfold)),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/folds.parquet"
        yield (
            "make_file",
            lambda: fm.make_file(df, path, stratify="target"),
            "the pandas script",
            lambda: script(df).to_parquet(path),
        )
        yield (
            "export, one split",
            lambda: fm.export(folded, folder, split=0),
            "pandas",
            lambda: [
                folded[(folded.kfold == 0) == side].drop(columns="kfold").to_parquet(path, index=False)
                for side in (False, True)
            ],
        )


def _traced(work):
    tracemalloc.start()
    result, peak = work(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak / 1e6


def main(scale, runs, match):
    warnings.simplefilter("ignore")
    for cases in (balance_cases, scheme_cases):
        print_header("Case", "foldmaker", "Peer", "Ratio", "Traced MB", *["Imbalance"] * (cases is balance_cases))
        for title, own, name, peer, *counts in cases(scale):
            if not match.search(title):
                continue
            own()  # imports are timed by the file cases
            (ours, our_peak), (theirs, their_peak) = _traced(own), _traced(peer)
            if isinstance(theirs, pd.DataFrame | pl.DataFrame | np.ndarray):
                assert np.shape(ours) == theirs.shape, title
            times = np.array([(seconds(own), seconds(peer)) for _ in range(runs)])
            a, b = median(times[:, 0]), median(times[:, 1])
            balance = [f"{imbalance(ours, table):.2g} vs {imbalance(theirs, table):.2g}" for table in counts]
            print_row(
                title,
                f"{a * 1000:,.1f} ms",
                f"{b * 1000:,.1f} ms ({name})",
                f"{b / a:.1f}x",
                f"{our_peak:.0f} vs {their_peak:.0f}",
                *balance,
            )
