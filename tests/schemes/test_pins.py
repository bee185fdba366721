"""Rows that the user puts on one side, and arrays in place of columns."""

import numpy as np
import pandas as pd
import pytest
from helpers import optional

import foldmaker as fm
from foldmaker.schemes import pins
from foldmaker.table.columns import read_columns

pl = optional("polars")

pytestmark = pytest.mark.filterwarnings("ignore::foldmaker.FoldWarning")


def test_a_pinned_row_takes_its_group_and_the_rest_restore_the_balance(run):
    said = run("make patients.csv -y target -g patient_id --pin 3:scan=P00_000 --pin 3:patient_id=P01,P02")
    assert "Pinned 1 row" in said and "more of their groups" in said
    table = pd.read_csv("patients_folds.csv")
    assert set(table.kfold[table.patient_id.isin(["P00", "P01", "P02"])]) == {3}
    assert table.groupby("kfold").target.agg(["size", "sum"]).values.tolist() == [[110, 37]] * 5


def test_rows_that_only_train_leave_the_others_their_own_folds(run):
    table = pd.read_csv("patients.csv")
    folds = fm.fold_ids(table, stratify="target", pin="train:sex=male")
    is_male = table.sex == "male"
    assert (folds[is_male] == -1).all()
    assert (folds[~is_male] == fm.fold_ids(table[~is_male], stratify="target")).all()
    run("make patients.csv -y target --pin train:sex=male")
    assert "always trained on" in run("check patients_folds.csv -y target")


def test_extend_keeps_rows_that_only_train_and_takes_new_pins():
    table = pd.read_csv("patients.csv")
    options = {"group": "patient_id", "id": "scan"}
    old = fm.make_folds(table[1:400], pin="train:patient_id=P00", **options)
    new = fm.make_folds(table, extend=old, pin="train:patient_id=P79", **options)
    assert new.kfold[1:400].equals(old.kfold)
    assert set(new.patient_id[new.kfold == -1]) == {"P00", "P79"}
    with pytest.raises(fm.FoldError, match="already belongs to 'train'"):
        fm.make_folds(table, extend=old, pin="0:patient_id=P00", **options)


def test_pins_reach_a_hold_out_and_a_part(run):
    run("make patients.csv -g patient_id --holdout 0.2 --pin holdout:patient_id=P05 --pin 0:patient_id=P06")
    held = pd.read_csv("patients_folds_holdout.csv")
    assert len(held) == 110 and "P05" in set(held.patient_id) and "P06" not in set(held.patient_id)
    parts = fm.split_parts(pd.read_csv("patients.csv"), pin=["test:patient_id=P05"], stratify="target")
    assert ["P05" in set(part.patient_id) for part in parts] == [False, False, True]
    assert [len(part) for part in parts] == [440, 55, 55]


@pytest.mark.parametrize(
    ("values", "text"), [([7, 8], "7"), ([7.0, 8.5], "7"), ([True, False], "true"), (["a,b", "a"], "a,b")]
)
def test_a_value_is_read_as_the_column_is(values, text):
    table = pd.DataFrame({"v": [values[0]] * 2 + [values[1]] * 10})
    assert (fm.fold_ids(table, pin=f"train:v={text}") < 0).tolist() == [True] * 2 + [False] * 10


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--pin 0:patient_id=P00,nobody", "no value 'nobody'"),
        ("--pin 5:sex=male", "names no side"),
        ("--pin holdout:sex=male", "names no side"),
        ("--pin male", "SIDE:COLUMN=VALUE"),
        ("--pin 0:scan=P00_000 --pin 1:scan=P00_001 -g patient_id", "one side only"),
        ("--pin train:sex=male,female", "Pin fewer"),
        ("--pin 0:sex=male,female", "The pins leave no rows"),
        ("--pin 0:sex=male --leave-out 1", "cannot take pins"),
    ],
)
def test_unfit_pins_are_refused(refused, options, words):
    refused(f"make patients.csv {options}", words)


@pytest.mark.parametrize(
    "form",
    [
        lambda values: values,
        np.asarray,
        pl.from_pandas,
        list,
        pd.Index,
        pd.Categorical,
        lambda values: values.rename(None),
    ],
)
def test_arrays_stand_in_for_columns(form):
    table = pd.read_csv("patients.csv")
    features = table[["area", "density"]]
    given = {"stratify": form(table.target), "group": form(table.patient_id.astype(object))}
    folded = fm.make_folds(features, **given)
    assert list(folded.columns) == ["area", "density", "kfold"]
    assert (folded.kfold == fm.fold_ids(table, stratify="target", group="patient_id")).all()
    assert (fm.fold_ids(table, **given) == folded.kfold).all()
    assert fm.check(folded, **given).ok and not fm.check(fm.make_folds(features), **given).ok


def test_an_array_that_may_not_fit_the_rows_is_refused():
    table = pd.read_csv("patients.csv")
    with pytest.raises(fm.FoldError, match="another index"):
        fm.fold_ids(table[::-1], group=table.patient_id)
    with pytest.raises(fm.FoldError, match="It has 549"):
        fm.fold_ids(table, group=np.arange(549))
    assert (fm.fold_ids(table, stratify=np.array(["sex"])) == fm.fold_ids(table, stratify="sex")).all()


def test_many_pins_read_their_column_once(monkeypatch):
    reads = []
    monkeypatch.setattr(pins, "read_columns", lambda *arguments: reads.append(1) or read_columns(*arguments))
    table = pd.DataFrame({"id": range(2000), "g": np.arange(2000) // 2})
    folds = fm.fold_ids(table, group="g", pin=[f"{row % 5}:id={4 * row},{4 * row + 2}" for row in range(300)])
    assert folds[:1200].tolist() == np.repeat(np.arange(300) % 5, 4).tolist()
    assert len(reads) == 1


def test_a_pinned_part_that_is_topped_up_says_so(run):
    assert "'test' has 1 pinned row, and was topped up with 54 more" in run(
        "split patients.csv --pin test:scan=P00_000"
    )
    assert "topped up" not in run("split patients.csv --pin test:scan=P00_000 --sizes 'train=*,test=1' -o one.csv")
    assert "topped up with 109 more" in run("make patients.csv --holdout 0.2 --pin holdout:scan=P00_000")
