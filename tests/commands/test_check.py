"""`check`: each fault is planted, and foldmaker's own output is clean."""

import numpy as np
import pandas as pd
import pytest
from helpers import read, save

import foldmaker as fm


def faults(columns, **options):
    report = fm.check(pd.DataFrame(columns), **options)
    return [(fault.kind, fault.count, fault.examples) for fault in report.faults]


@pytest.mark.parametrize(
    "name, data, scheme",
    [
        ("patients", "-y target -g patient_id", "--holdout 0.2"),
        ("patients", "-y target -g scan --group-pattern '(P..)'", "--repeats 2"),
        ("patients", "-g patient_id", "--shuffle-split 0.2"),
        ("iris", "-y species --duplicates", "--holdout 0.3"),
        ("iris", "-y species", "--leave-out 1 --holdout 0.5"),
        ("tags", "--labels tags --id image", "--holdout 0.2"),
        ("sales", "--time date --gap 7d", "--holdout 0.1"),
    ],
)
def test_our_own_output_has_no_fault(run, name, data, scheme):
    run(f"make {name}.csv {data} {scheme} -o out.csv")
    assert "Found no fault." in run(f"check out.csv {data}" + " --holdout-file out_holdout.csv" * ("holdout" in scheme))


@pytest.mark.parametrize(
    "folds",
    [
        {"kfold": [0, 0, 0, 1]},
        {"fold": [1, 1, 1, 2]},
        {"Fold": list("xxxy")},
        {"kfold": [0.0, 0.0, -1.0, 1.0]},
        {"kfold_0": [0, 0, 1, 1], "kfold_1": [0, 0, 0, 1]},
        {"split_0": ["train", "unused", "train", "valid"]},
    ],
)
def test_a_group_on_both_sides(folds):
    assert faults({"g": list("aabb"), **folds}, group="g") == [("group", 1, ["b"])]


def test_a_fault_sets_the_exit_status_even_when_quiet(run):
    run("make patients.csv")
    assert "groups of 'patient_id' are on both sides" in run("check patients_folds.csv -g patient_id", status=1)
    assert run("check patients_folds.csv -g patient_id -q", status=1) == ""


def test_linked_ids_on_both_sides():
    assert faults({"id": list("abcd"), "kfold": [0, 0, 1, 1]}, id="id", links=[["a", "b"], ["b", "d"]]) == [
        ("link", 1, ["a"])
    ]


def test_groups_that_are_linked_only_through_an_unused_row():
    columns = {"a": [1, 1, 2], "b": [7, 8, 8], "split_0": ["train", "unused", "valid"]}
    assert faults(columns, group=["a", "b"]) == [("link", 1, ["row 1"])]


def test_equal_rows_are_a_note_and_with_duplicates_a_fault():
    frame = pd.DataFrame({"x": [1, 2, 1, 3], "kfold": [0, 0, 1, 1]})
    assert faults(frame, duplicates=True) == [("duplicate", 1, ["row 1"])]
    assert fm.check(frame).ok and "1 set of equal rows is on both sides" in fm.check(frame).notes[0]


def test_training_on_the_future():
    roles = {"split_0": ["train", "train", "valid", "valid"]}
    assert faults({"t": [1, 2, 3, 4], **roles}, time="t") == []
    assert faults({"t": [1, 3, 3, 4], **roles}, time="t") == [
        ("future", 1, ["'split_0' trains up to 3 and validates from 3"])
    ]
    assert faults({"t": [1, 2, 3, 4], **roles}, time="t", gap=2)[0][:2] == ("future", 1)
    assert faults({"t": range(40), "kfold": range(40)}, time="t")[0][:2] == ("future", 39)


def test_null_folds_are_a_fault_and_minus_one_a_note():
    assert faults({"x": range(4), "kfold": [0, None, 1, 1]}) == [("null", 1, ["row 2"])]
    report = fm.check(pd.DataFrame({"x": range(4), "kfold": [0, -1, 1, 1]}))
    assert report.ok and "-1 in 1 row" in report.notes[0] and report.splits[0]["train"] == 3


def test_a_word_among_fold_numbers_is_a_note():
    assert "'tbd' among its numbers" in fm.check(pd.DataFrame({"x": range(3), "fold": ["0", "1", "tbd"]})).notes[0]


def test_a_missing_class_is_a_fault_only_where_it_was_avoidable():
    columns = {"y": list("aabbbc"), "g": [1, 1, 2, 3, 3, 4], "kfold": [0, 0, 0, 1, 1, 1]}
    assert faults(columns, stratify="y") == [("missing_class", 1, ["kfold 1 lacks a"])]
    report = fm.check(pd.DataFrame(columns), stratify="y", group="g")
    assert report.ok and "('c')" in report.notes[0] and "('a')" in report.notes[1]


@pytest.mark.parametrize(
    "options", [{}, {"id": "scan"}, {"group": "patient_id"}, {"duplicates": True, "stratify": "target"}]
)
@pytest.mark.parametrize("held_name", ["held.csv", "held.parquet"])
def test_hold_out_overlap(options, held_name):
    rest, held = fm.split_holdout(read("patients.csv"), 0.2, group="patient_id")
    source = save(fm.make_folds(rest, group="patient_id", stratify="target"), "folds.csv")
    assert fm.check(source, holdout_file=save(held, held_name), **options).ok
    report = fm.check(source, holdout_file=save(pd.concat([held, rest[:1]]), held_name), **options)
    assert {(fault.kind, fault.count) for fault in report.faults} == {("holdout", 1)}


def test_a_hold_out_in_the_past_is_training_on_the_future():
    frame = fm.make_folds(pd.DataFrame({"t": range(10, 20)}), 2, time="t")
    assert faults(frame, time="t", holdout_file=pd.DataFrame({"t": [17.5]}))[0][:2] == ("future", 2)


def test_imbalance_stands_beside_that_of_random_folds():
    rng = np.random.RandomState(0)
    frame = pd.DataFrame({"y": rng.randint(4, size=400), "v": rng.normal(size=400)})
    targets = [fm.check(fm.make_folds(frame, seed=seed), stratify=["y", "v"]).targets for seed in range(40)]
    for at, key in ((0, "imbalance"), (1, "mean_range")):
        assert np.mean([pair[at][key] for pair in targets]) == pytest.approx(targets[0][at][f"random_{key}"], rel=0.2)


@pytest.mark.parametrize(
    "words", ["train val test", "Train Dev Test", "training validation holdout", "trn val_1 PrivateTest"]
)
def test_train_valid_and_test_are_roles_and_not_three_folds(words):
    train, valid, test = words.split()
    columns = {"g": [1, 1, 2, 3, 4, 5], "split": [train, train, train, valid, test, test]}
    report = fm.check(pd.DataFrame(columns), group="g")
    assert report.ok and [(s["train"], s["valid"], s["unused"]) for s in report.splits] == [(3, 1, 2)]
    assert faults({**columns, "g": [1, 1, 2, 3, 4, 1]}, group="g") == [("group", 1, ["1"])]
    assert faults({**columns, "g": [1, 1, 2, 3, 4, 3]}, group="g") == [("group", 1, ["3"])]
    assert faults({**columns, "g": [1, 2, 3, 5, 4, 6]}, time="g")[0][:2] == ("future", 1)


def test_without_valid_rows_the_test_rows_validate():
    [(train, valid)] = fm.splits(pd.DataFrame({"part": ["test", "train", "train"]}), column="part")
    assert (train.tolist(), valid.tolist()) == ([1, 2], [0])


def test_a_test_set_among_fold_numbers_is_never_trained_on():
    frame = pd.DataFrame({"g": [1, 2, 3, 4], "fold": ["0", "1", "test", "train"]})
    with pytest.warns(fm.FoldWarning, match="1 row aside"):
        assert [(list(train), list(valid)) for train, valid in fm.splits(frame)] == [([1, 3], [0]), ([0, 3], [1])]
    assert faults(frame.assign(g=[1, 2, 3, 3]), group="g") == [("group", 1, ["3"])]


def test_rows_that_always_train_leak_only_to_rows_that_validate():
    assert faults({"g": [1, 1, 2, 3], "kfold": [-1, -1, 0, 1]}, group="g") == []
    assert faults({"g": [1, 1, 2, 3], "kfold": [-1, None, 0, 1]}, group="g") == [("null", 1, ["row 2"])]
    assert faults({"g": [1, 2, 2, 3], "kfold": [-1, -1, 0, 1]}, group="g") == [("group", 1, ["2"])]


@pytest.mark.parametrize("first", ["", "--repeats 2", "--column fold", "--column my_fold", "--shuffle-split 0.3"])
def test_earlier_folds_are_never_compared_as_data(run, first):
    save(pd.DataFrame({"x": np.arange(200) // 2, "fold_change": np.arange(200) // 2 / 7}), "e.csv")
    run(f"make e.csv {first}")
    assert "100 groups" in run("make e_folds.csv --column cv --duplicates -o cv.csv")
    assert read("cv.csv").groupby("x").cv.nunique().max() == 1
    run("make e_folds.csv --column cv -o leaky.csv")
    assert "sets of equal rows are on both sides" in run("check leaky.csv --column cv --duplicates", status=1)


def test_equal_rows_in_a_hold_out_are_a_fault_only_if_they_cannot_be_natural():
    frame = pd.DataFrame({"x": np.arange(40) // 2, "kfold": np.arange(40) // 2 % 2})
    few = fm.check(frame, holdout_file=pd.DataFrame({"x": [0, 50, 51, 52]}))
    assert few.ok and "equal by chance" in few.notes[0]
    assert not fm.check(frame, holdout_file=pd.DataFrame({"x": [0, 1, 2, 52]})).ok


def test_the_verdict_says_what_was_checked_and_what_was_not(run):
    run("make patients.csv -y target -g patient_id")
    assert run("check patients_folds.csv -g patient_id").splitlines()[2] == (
        "Found no fault. Checked: every row has a fold, groups of 'patient_id' are whole. "
        "Not checked: equal rows (--duplicates), time order (--time)."
    )
    run("make patients.csv -y target")
    verdict = run("check patients_folds.csv -y target").split("\n\n")[1].splitlines()[-1]
    assert verdict.startswith("The folds may leak") and "Not checked: groups (-g/--group)" in verdict


def test_a_leak_in_any_one_of_several_split_columns_is_found():
    clean, leaky = ["train", "train", "valid", "valid"], ["train", "valid", "valid", "valid"]
    assert faults({"g": list("aabb"), "split_0": leaky, "split_1": clean}, group="g") == [("group", 1, ["a"])]


def test_a_hold_out_must_keep_the_gap_too():
    frame = fm.make_folds(pd.DataFrame({"t": range(0, 100, 10)}), 2, time="t")
    assert faults(frame, time="t", gap=5, holdout_file=pd.DataFrame({"t": [95]})) == []
    assert faults(frame, time="t", gap=5, holdout_file=pd.DataFrame({"t": [94]}))[0][:2] == ("future", 1)


def test_a_hold_outs_columns_are_matched_by_name():
    frame = pd.DataFrame({"g": [1, 2], "x": [7, 8], "kfold": [0, 1]})
    assert faults(frame, group="g", holdout_file=pd.DataFrame({"x": [9], "g": [2]})) == [("holdout", 1, ["2"])]


def test_duplicates_in_a_hold_out_beside_split_columns():
    frame = fm.make_folds(pd.DataFrame({"x": range(10)}), 2, shuffle_split=0.3)
    assert faults(frame, duplicates=True, holdout_file=pd.DataFrame({"x": [3]}))[0][:2] == ("holdout", 1)
