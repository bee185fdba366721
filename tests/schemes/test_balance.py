"""Groups, numbers, several columns and labels."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import chi_square, counts, filled, folds, notes, read, spread
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedGroupKFold

import foldmaker as fm

SIZES = np.repeat(np.arange(6), [40, 40, 5, 5, 5, 5])


def digits(text):
    return list(map(int, text))


def mixed(seed, rows):
    rng = np.random.RandomState(seed)
    tags = [" ".join(rng.choice(list("pqrst"), rng.randint(1, 3), replace=False)) for _ in range(rows)]
    columns = {"g": rng.zipf(1.4, rows) % (rows // 2), "h": rng.randint(4 * rows, size=rows), "tags": tags}
    return pd.DataFrame(
        {**columns, "y": rng.choice(list("abc"), rows, p=[0.7, 0.25, 0.05]), "v": rng.lognormal(size=rows)}
    )


@given(
    st.integers(0, 1000),
    st.sampled_from([12, 40, 400]),
    st.integers(2, 12),
    st.fixed_dictionaries(
        {},
        optional={
            "group": st.sampled_from(["g", ["g", "h"]]),
            "stratify": st.just("y"),
            "as_number": st.just("v"),
            "labels": st.just("tags"),
        },
    ),
)
def test_any_mix_keeps_groups_whole_and_fills_every_fold(seed, rows, k, options):
    frame = mixed(seed, rows)
    try:
        frame["kfold"] = folds(frame, k=k, seed=seed, **options)
    except fm.FoldError as error:
        assume("a fold would be empty" not in str(error))
        raise
    assert sorted(set(frame.kfold)) == list(range(k))
    for column in options.get("group", []):
        assert frame.groupby(column).kfold.nunique().max() == 1
    if "group" not in options:
        assert np.ptp(np.bincount(frame.kfold)) <= 1
    renamed = frame.assign(y=frame.y.map({"a": "z", "b": "m", "c": "a"}), g="id" + (-frame.g).astype(str))
    assert (folds(renamed, k=k, seed=seed, **options) == frame.kfold).all()


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 2)), min_size=4, max_size=40), st.integers(2, 3))
def test_up_to_eight_groups_reach_the_optimum_of_brute_force(rows, k):
    groups, y = np.array(rows).T
    table = np.column_stack([counts(groups, y), counts(groups, 0 * y)])
    assume(k <= len(table) < len(rows))

    def merit(loads):
        return (loads == 0).sum(), round(chi_square(loads), 9)

    every = (np.array(parts) for parts in product(range(k), repeat=len(table) - 1))
    best = min(merit(np.eye(k)[np.append(0, parts)].T @ table) for parts in every if len({0, *parts}) == k)
    found = folds({"g": groups, "y": y}, k=k, stratify="y", group="g")
    assert merit(np.column_stack([counts(found, y), counts(found, 0 * y)])) == best


@pytest.mark.parametrize("groups, classes", [(30, 3), (300, 12), (1500, 150)])
def test_grouped_folds_are_no_worse_than_stratified_group_kfold(groups, classes):
    rng = np.random.RandomState(groups)
    g, y = rng.randint(groups, size=groups * 8), rng.zipf(1.3, groups * 8) % classes
    ours, theirs = (
        counts(folds({"g": g, "y": y}, as_class="y", group="g"), y),
        counts(filled(StratifiedGroupKFold(), len(y), y, g), y),
    )
    assert ((ours == 0).sum(), chi_square(ours)) <= ((theirs == 0).sum(), chi_square(theirs))


def test_grouped_means_are_twice_as_close_as_with_stratified_group_kfold():
    frame = read("prices.csv")
    theirs = filled(StratifiedGroupKFold(), len(frame), pd.qcut(frame.price, 10, labels=False), frame.district)
    ours = folds(frame, stratify="price", group="district")
    assert 2 * np.ptp(frame.price.groupby(ours).mean()) < np.ptp(frame.price.groupby(theirs).mean())


@given(
    st.lists(st.one_of(st.none(), st.integers(0, 5), st.floats(-1e300, 1e300)), min_size=5, max_size=90),
    st.integers(2, 5),
)
def test_numbers_are_even_below_every_threshold_and_for_every_value(values, k):
    y = pd.Series(values, dtype=float)
    assume(y.notna().any())
    found = folds({"y": y}, k=k, as_number="y")
    assert spread(found, y) <= 1
    assert all(np.ptp(np.bincount(found[y <= limit], minlength=k)) <= 1 + bool(y.count() % k) for limit in y.dropna())


def test_skewed_means_are_closer_than_by_dealing_sorted_rows():
    y = pd.Series(np.random.RandomState(0).lognormal(size=1000))
    dealt = np.ptp(y.groupby(y.rank().astype(int) % 5).mean())
    assert np.ptp(y.groupby(folds({"y": y}, stratify="y")).mean()) < dealt / 2


@pytest.mark.parametrize("seed", range(5))
def test_small_cases_that_other_tools_get_wrong(seed):
    def two(columns, **options):
        return folds(columns, **{"k": 2, "seed": seed, **options})

    y = pd.Series([100, 100, 900, 200, 800, 300])
    assert np.ptp(y.groupby(two({"y": y}, as_number="y")).mean()) <= 70
    assert len(set(two({"y": [0] * 8 + [1, 50]}, as_number="y")[8:])) == 2
    both = {"a": list("xxxxyyyy"), "b": list("ppqqppqq")}
    assert [spread(two(both, stratify=["a", "b"]), both[name]) for name in both] == [0, 0]
    assert sorted(two({"y": [1] * 5 + [0] * 195}, k=5, stratify="y")[:5]) == [0, 1, 2, 3, 4]
    y = digits("000101")
    assert counts(two({"y": y, "g": digits("001223")}, stratify="y", group="g"), y).tolist() == [[2, 1], [2, 1]]
    g = digits("000112233")
    assert (counts(two({"y": digits("001000011"), "g": g}, k=4, stratify="y", group="g"), g) > 0).sum(1).tolist() == [
        1
    ] * 4
    assert np.bincount(two({"g": SIZES}, group="g")).tolist() == [50, 50]
    with notes():
        assert len(fm.split_holdout(pd.DataFrame({"g": SIZES}), 0.2, group="g", seed=seed)[1]) == 20
    g = pd.Series([1, 2, 3, 10, 20, 30]).repeat([1, 2, 3, 3, 2, 1])
    assert (two({"g": g}, group="g") == two({"g": g.astype(str)}, group="g")).all()


def test_seeds_pick_among_equally_good_splits_of_few_groups():
    g = np.repeat(np.arange(8), np.arange(1, 9))
    found = [folds({"g": g}, k=3, group="g", seed=seed) for seed in range(12)]
    assert all(np.bincount(one).tolist() == [12, 12, 12] for one in found)
    assert len({tuple(pd.factorize(one)[0]) for one in found}) > 1


@pytest.mark.parametrize(
    "name, options",
    [
        ("patients", {"stratify": "target", "group": "patient_id"}),
        ("tags", {"labels": "tags"}),
        ("prices", {"stratify": "price"}),
    ],
)
def test_different_seeds_give_unrelated_folds(name, options):
    frame = read(f"{name}.csv")
    assert adjusted_rand_score(*(folds(frame, seed=seed, **options) for seed in (1, 2))) < 0.2


@pytest.mark.parametrize("k", [5, 20])
def test_many_sparse_labels_are_each_within_two(k):
    rng = np.random.RandomState(0)
    marks = rng.random_sample((6000, 200)) < 0.2 / np.arange(1, 201)
    found = folds(pd.DataFrame(marks).add_prefix("c"), k=k, labels="c*")
    table = pd.DataFrame(marks).groupby(found).sum()
    assert np.ptp(table.to_numpy(), axis=0).max() <= 2 and np.ptp(np.bincount(found)) <= 1
    assert ((table > 0).sum() == np.minimum(marks.sum(0), k)).all()


def test_a_class_reaches_every_fold_before_sizes_are_even():
    frame = {"g": np.repeat(np.arange(12), [60, 1] + [6] * 10), "y": [1] + [0] * 59 + [0] + [1] + [0] * 59}
    assert (counts(folds(frame, k=2, stratify="y", group="g"), frame["y"]) > 0).all()


def test_fewer_groups_than_folds_gives_both_numbers():
    with pytest.raises(fm.FoldError, match="5 folds from 3 groups"):
        folds({"g": digits("001122")}, group="g")


@pytest.mark.parametrize(
    "groups, note",
    [
        (range(20), "unique per row.*group_pattern="),
        ([0] * 11 + [*range(1, 10)], "'0'.* 11 of the 20 rows.* larger than a fold"),
    ],
)
def test_odd_groups_get_a_note_that_names_the_cause(groups, note):
    with pytest.warns(fm.FoldWarning, match=note):
        fm.fold_ids(pd.DataFrame({"g": groups}), group="g")


def test_a_split_group_is_caught_before_anything_is_written(refused, monkeypatch):
    monkeypatch.setattr(
        "foldmaker.schemes.allocator.Allocator.folds", lambda self, k, **_: np.arange(self.keys.rows) % k
    )
    refused("make patients.csv -g patient_id", "would break -g")


def test_an_empty_fold_is_caught_before_anything_is_written(refused, monkeypatch):
    monkeypatch.setattr(
        "foldmaker.schemes.allocator.Allocator.folds", lambda self, k, **_: np.arange(self.keys.rows) % 4
    )
    refused("make patients.csv", "no rows on one side")


def test_a_hold_out_without_a_class_says_so():
    with notes() as told:
        fm.split_holdout(pd.DataFrame({"y": [0] * 98 + [1] * 2}), 0.2, stratify="y")
    assert told == ["The hold-out has no row of 1 class of 'y' ('1')."]


def test_a_leaky_hold_out_is_caught_before_anything_is_written(refused, monkeypatch):
    monkeypatch.setattr(
        "foldmaker.schemes.allocator.Allocator.pick", lambda self, *_, **__: np.arange(self.keys.rows) % 5 == 0
    )
    refused("make patients.csv -g patient_id --holdout 0.2", "would break -g")


def test_a_time_split_that_trains_on_the_future_is_caught_before_anything_is_written(refused, monkeypatch):
    monkeypatch.setattr(
        "foldmaker.schemes.forward.Past.train_mask", lambda self, valid: np.arange(len(valid)) < valid.argmax()
    )
    refused("make sales.csv --time date --gap 3d", "would break --time")
