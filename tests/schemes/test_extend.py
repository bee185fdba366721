"""--extend: old rows keep their folds."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers import counts, folds, notes, read, save, spread
from hypothesis import assume, given
from hypothesis import strategies as st

import foldmaker as fm


@given(st.integers(0, 500), st.integers(20, 300), st.integers(1, 200))
def test_extending_moves_no_old_row_and_restores_the_balance(seed, old, new):
    frame = pd.DataFrame({"id": range(old + new), "y": np.random.RandomState(seed).randint(3, size=old + new)})
    earlier = frame[:old].assign(kfold=folds(frame[:old], k=4, stratify="y"))
    found = folds(frame, stratify="y", extend=earlier, id="id")
    assume(new > 20)
    assert (
        (found[:old] == earlier.kfold).all() and spread(found, frame.y) <= 1 and np.ptp(counts(found, 0 * found)) <= 1
    )


def test_extending_in_place_keeps_groups_and_the_hold_out(run, refused):
    frame, line = read("patients.csv"), "make in.csv -y target -g patient_id --id scan -o f.parquet"
    save(frame.sample(250, random_state=0).query("patient_id < 'P50'"), "in.csv")
    run(f"{line} --holdout 0.2 -k 4")
    old, old_held = read("f.parquet").set_index("scan"), read("f_holdout.parquet")
    save(frame, "in.csv")
    refused(f"{line} --extend f.parquet", "f_holdout.parquet", "--holdout")
    refused(f"{line} --extend f.parquet --holdout 0.2 -k 5", "-k", "4 folds")
    refused("make in.csv --id scan --extend f.parquet --holdout 0.2 -o f_holdout.parquet", "never replaced")
    run(f"{line} --extend f.parquet --holdout 0.2")
    new, held = read("f.parquet").set_index("scan"), read("f_holdout.parquet")
    assert new.kfold[old.index].equals(old.kfold) and set(old_held.scan) <= set(held.scan)
    assert len(held) == math.ceil(0.2 * len(frame)) and len(new) + len(held) == len(frame)
    run("check f.parquet -g patient_id --id scan --holdout-file f_holdout.parquet")


def test_new_rows_follow_their_group_even_if_its_old_rows_are_gone(run, refused):
    line = "make in.csv -g g --id id --holdout 0.2 -o f.csv"
    frame = pd.DataFrame({"id": range(200), "g": np.arange(200) // 5})
    run(f"{line.replace('in.csv', save(frame, 'in.csv'))}")
    old, held = read("f.csv"), read("f_holdout.csv")
    save(pd.concat([old[["id", "g"]], frame.assign(id=frame.id + 1000)]), "in.csv")
    refused(f"{line} --extend f.csv", "f_holdout.csv", "whole grown table")
    save(pd.concat([old[["id", "g"]][:1], held[:1], frame.assign(id=frame.id + 1000)]), "in.csv")
    run(f"{line} --extend f.csv")
    assert set(held.g) <= set(read("f_holdout.csv").g)
    assert read("f.csv").groupby("g").kfold.max().equals(old.groupby("g").kfold.max())


def test_a_new_row_that_links_two_old_folds_is_named():
    old = pd.DataFrame({"id": ["a", "b"], "kfold": [0, 1]})
    frame = pd.DataFrame({"id": ["a", "b", "near", "bridge"], "g": [1, 2, 1, 1], "h": [7, 8, 9, 8]})
    with pytest.raises(fm.FoldError, match="new row 'bridge' .* links fold 0 and fold 1"):
        fm.fold_ids(frame, extend=old, id="id", group=["g", "h"])
    with pytest.raises(fm.FoldError, match="old row 'a'"):
        fm.fold_ids(frame.assign(g=1), extend=old, id="id", group="g")


def test_an_id_in_both_old_files_is_refused(run, refused):
    run("make fraud.csv --id id --holdout 0.2 -o f.csv")
    save(pd.concat([read("f_holdout.csv"), read("f.csv").drop(columns="kfold")[:1]]), "f_holdout.csv")
    refused("make fraud.csv --id id --holdout 0.2 --extend f.csv -o f.csv", "is in both")


@pytest.mark.parametrize(
    "dropped, options, named",
    [
        ([], "-g patient_id", "-g patient_id"),
        ([], "-g patient_id --holdout 0.2", "-g patient_id"),
        (["patient_id"], "-g scan --group-pattern '(P..)'", "-g scan --group-pattern"),
        (["patient_id", "scan"], "-g latitude", "-g latitude"),
    ],
)
def test_extending_without_the_first_runs_groups_is_refused(run, refused, dropped, options, named):
    frame = read("patients.csv").sample(frac=1, random_state=0).reset_index()
    frame = frame.assign(latitude=frame.patient_id.str[1:].astype(int) / 7).drop(columns=dropped)
    run(f"make {save(frame[:400], 'in.csv')} -y target --id index {options} -o f.csv")
    line = f"make {save(frame, 'in.csv')} -y target --id index --extend f.csv -o g.csv"
    refused(line + " --holdout 0.2" * ("holdout" in options), named, "kept whole")
    run(f"{line} {options}")


def test_extending_without_the_first_runs_duplicates_is_refused(run, refused):
    frame = pd.DataFrame({"id": range(300), "a": np.arange(300) % 10, "b": np.arange(300) % 100 // 10})
    run(f"make {save(frame[:200], 'in.csv')} --id id --duplicates -o f.csv")
    refused(f"make {save(frame, 'in.csv')} --id id --extend f.csv", "--duplicates")


def test_extending_folds_that_had_no_groups_asks_for_none(run):
    run(f"make {save(read('patients.csv')[:400], 'in.csv')} -y target --id scan -o f.csv")
    assert "Kept the fold of 400 rows" in run("make patients.csv -y target --id scan --extend f.csv")


def test_extending_without_a_key_of_two_columns_is_refused(run, refused):
    frame = pd.DataFrame({"id": range(400), "a": np.arange(400) % 10, "b": np.arange(400) % 100 // 10})
    frame["x"] = frame.id / 7
    run(f"make {save(frame[:300], 'in.csv')} --id id -g a+b -o f.csv")
    refused(f"make {save(frame, 'in.csv')} --id id --extend f.csv", "-g a+b")


@pytest.mark.parametrize("old", [[1, 2, 1, 2], [0, 2, 0, 2], [0, 1, "test", 1]])
def test_only_folds_that_count_from_zero_can_be_extended(old):
    with pytest.raises(fm.FoldError, match="0, 1, 2"), notes():
        fm.fold_ids(pd.DataFrame({"id": range(6)}), id="id", extend=pd.DataFrame({"id": range(4), "kfold": old}))


def test_a_group_follows_its_old_rows_that_remain_and_not_those_that_are_gone():
    old = pd.DataFrame({"id": [0, 1, 2], "g": ["a", "a", "b"], "kfold": [0, 1, 1]})
    frame = pd.DataFrame({"id": [0, 2, 3], "g": ["a", "b", "a"]})
    assert folds(frame, id="id", group="g", extend=old).tolist() == [0, 1, 0]


def test_a_group_that_was_held_out_stays_so_although_the_hold_out_is_full(run):
    save(pd.DataFrame({"id": range(8), "g": range(8), "kfold": [0, 1] * 4}), "f.csv")
    save(pd.DataFrame({"id": [8, 9], "g": [8, 9]}), "f_holdout.csv")
    save(pd.DataFrame({"id": [*range(9), 10, 11, 12], "g": [*range(9), 9, 9, 9]}), "in.csv")
    run("make in.csv -g g --id id --holdout 0.05 --extend f.csv -o f.csv")
    assert read("f_holdout.csv").g.tolist() == [8, 9, 9, 9]
