"""Promise 6: each phrase of the verdict stands for a comparison, which data that breaks it fails."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import notes, read, save, write, write_tree

import foldmaker as fm
from foldmaker.folds import Folds
from foldmaker.schemes.kfold import KFold

ROWS = {"id": list("abcd"), "g": list("pqrs"), "t": [1, 2, 3, 4], "end": [1, 2, 3, 4], "x": [0.1, 0.2, 0.3, 0.4]}
SIDES = ["train", "train", "valid", "valid"]
# For each phrase: the options that give it, and a change that breaks it.
PHRASES = {
    "every row has a fold": ({}, {"split": ["train", None, "valid", "valid"]}),
    "groups of 'g' are whole": ({"group": "g"}, {"g": list("pqQs")}),
    "linked rows are together": ({"id": "id", "links": [["a", "b"]]}, {"id": list("acbd")}),
    "each id in 'id' is on one side": ({"id": "id"}, {"id": list("abad")}),
    "equal rows are together": ({"duplicates": True}, {name: [*cells[:3], cells[0]] for name, cells in ROWS.items()}),
    "training comes first in 't'": ({"time": "t"}, {"t": [1, 3, 3, 4]}),
    "training labels end in time ('end')": ({"time": "t", "label_end": "end"}, {"end": [1, 3, 3, 4]}),
}


@pytest.mark.parametrize("phrase", PHRASES)
def test_data_that_breaks_a_phrase_is_a_fault(phrase):
    options, change = PHRASES[phrase]
    frame = pd.DataFrame(ROWS | {"split": SIDES})
    clean = fm.check(frame, **options)
    assert clean.ok and phrase in clean.checked
    assert fm.check(frame.assign(**change), **options).verdict.startswith("Found 1 fault. Checked whether")


def test_equal_files_on_two_sides_are_a_fault():
    write_tree("d", [f"{side}/{number}.jpg" for side in ("train", "val") for number in range(3)])
    assert fm.check("d").ok and "equal files are together" in fm.check("d").checked
    write("d/val/9.jpg", "train/1.jpg")
    assert [fault.kind for fault in fm.check("d").faults] == ["duplicate"]


def test_make_checks_that_every_row_has_a_fold(refused, monkeypatch):
    monkeypatch.setattr(KFold, "assign", lambda *_: [Folds("kfold", np.arange(150) % 6, 5)])
    refused("make iris.csv", "Some row would have no fold")


@pytest.mark.parametrize("line", ["make iris.csv --holdout 0.2 --no-folds", "split iris.csv"])
def test_what_nobody_compared_is_not_claimed(run, line):
    assert "Checked:" not in run(line)


def test_a_group_that_is_blank_on_one_side_is_not_checked():
    report = fm.check(pd.DataFrame({"g": ["a", "b", None, None], "split": SIDES}), group="g")
    assert report.checked == ["every row has a fold"] and "groups (a side has only blanks)" in report.not_checked


def test_a_table_with_one_side_is_no_split():
    with pytest.raises(fm.FoldError, match="no split to check"):
        fm.check(pd.DataFrame({"g": [1, 2], "split": ["train", "train"]}), group="g")


def posts(rows):
    numbers = np.arange(rows)
    return pd.DataFrame({"id": numbers, "text": [f"post number {row}" for row in numbers], "y": numbers % 2})


def by_holdout(train, test, **options):
    folded = train.assign(kfold=np.arange(len(train)) // 2 % 2)
    return fm.check(save(folded, "folds.csv"), holdout_file=save(test, "bench.csv"), **options)


def by_files(train, test, **options):
    return fm.check([save(train, "train.csv"), save(test, "bench.csv")], **options)


both_routes = pytest.mark.parametrize(
    ("route", "claim"), [(by_holdout, "the hold-out is apart"), (by_files, "no row is in two parts")]
)


@both_routes
def test_tables_that_are_apart_are_called_so_and_a_shared_row_is_a_fault(route, claim):
    table = posts(300)
    report = route(table[:200], table[200:])
    assert report.ok and not report.hints and claim in report.checked
    assert [fault.count for fault in route(table[:200], table[199:]).faults] == [1]


@both_routes
@pytest.mark.parametrize("options", [{}, {"duplicates": True}, {"id": "id"}, {"stratify": "y"}])
@pytest.mark.parametrize("name", ["id", "n"])
def test_copies_under_new_ids_get_a_hint_whose_cure_makes_them_a_fault(route, claim, options, name):
    train = posts(200).rename(columns={"id": name})
    bench = train[50:70].assign(**{name: range(1000, 1020)})
    report = route(train, bench, **{key: name if key == "id" else value for key, value in options.items()})
    [hint] = [hint for hint in report.hints if hint.kind == "duplicate"]
    assert hint.count == 20 and claim not in report.checked
    assert "Found no fault" not in report.verdict and "equal rows are together" not in report.checked
    assert [fault.count for fault in route(train, bench, **hint.keywords).faults] == [20]


@both_routes
def test_copies_are_looked_for_in_all_rows_and_not_in_a_sample(route, claim, monkeypatch):
    monkeypatch.setattr("foldmaker.table.sampling.rows_in", lambda *_: 64)
    assert [hint.count for hint in route(posts(500), posts(500)[300:303].assign(id=[0, 1, 2])).hints] == [3]


@both_routes
@pytest.mark.parametrize("options", [{}, {"stratify": "y"}, {"duplicates": True}])
def test_tables_that_share_only_the_target_are_an_error(route, claim, options):
    with pytest.raises(fm.FoldError, match="share only 'y'|nothing to compare"):
        route(posts(200), posts(20).rename(columns={"id": "key", "text": "body"}), **options)


@both_routes
def test_coarse_rows_are_equal_by_nature_and_decide_nothing(route, claim):
    table = pd.DataFrame(np.random.RandomState(0).randint(3, size=(300, 3)), columns=list("abc"))
    report = route(table[:200], table[200:])
    assert report.ok and claim not in report.checked and report.not_checked[-1].endswith("(id=)")


@both_routes
def test_a_test_set_needs_no_target(route, claim):
    assert claim in route(posts(300)[:200], posts(300)[200:].drop(columns="y"), stratify="y").checked


def test_score_tells_of_copies_in_the_hold_out():
    train = posts(200).assign(x=np.arange(200) / 7, kfold=np.arange(200) // 2 % 2)
    with notes() as told:
        fm.score(train, "y", model="tree", holdout_file=train[:20].assign(id=range(1000, 1020)))
    assert any("20 sets of rows equal in all but 'id'" in note for note in told)


def test_duplicates_beside_an_undeclared_id_gets_a_hint(run):
    save(pd.concat([posts(100), posts(20).assign(id=range(100, 120))]), "t.csv")
    assert "--duplicates --id id" in run("make t.csv --duplicates")


@pytest.mark.parametrize("spellings", [("P", "p"), ("Straße ", "STRASSE "), ("É", "é")])
def test_groups_that_differ_only_in_case_are_one(run, spellings):
    patients = [f"{spellings[row % 3 % 2]}{row // 3:03}" for row in range(90)]
    save(pd.DataFrame({"patient": patients, "number": np.arange(90) // 3}), "t.csv")
    assert "differ only in case" in run("make t.csv -g patient")
    assert read("t_folds.csv").groupby("number").kfold.nunique().max() == 1


def test_the_splitters_tie_groups_that_differ_only_in_case():
    with pytest.warns(fm.FoldWarning, match="'P1' and 'p1'"):
        splits = list(fm.BalancedKFold(2).split(np.zeros(4), groups=["P1", "p1", "P2", "P3"]))
    assert sorted(valid.tolist() for _, valid in splits) == [[0, 1], [2, 3]]


def test_classes_that_differ_only_in_case_stay_two_and_are_named(run):
    save(pd.DataFrame({"y": ["Yes", "yes", "no"] * 10}), "t.csv")
    summary = run("make t.csv -y y")
    assert "'Yes' and 'yes'" in summary and "as 3 classes" in summary


@pytest.fixture
def yolo():
    names = [f"{side}/{side}{number}" for side in ("train", "val") for number in range(4)]
    write_tree("d", [f"images/{name}.jpg" for name in names])
    write_tree("d", {f"labels/{name}.txt": "0 .5 .5 .1 .1" for name in names})
    return [f"images/{name}.jpg" for name in names]


@pytest.mark.parametrize("start", ["", "path: /content/d\n", "path: ../datasets/d\n"])
def test_check_goes_by_the_sides_that_a_data_yaml_names(run, yolo, start):
    write("d/data.yaml", f"{start}train: images/train\nval: images/val\ntest: ../test/images\nnames: [a]")
    assert "on 8 rows" in run("check d")
    write("d/data.yaml", f"{start}train: [images/train, images/val]\nval: images/val\nnames: [a]")
    assert "4 sets of equal files are on both sides" in run("check d", status=1)


@pytest.mark.parametrize("with_yaml", [False, True])
@pytest.mark.parametrize(
    "spell", [str, "./{}".format, "C:\\data\\{}".format, "data/d/{} 0".format, lambda path: Path(path).stem]
)
def test_check_reads_sides_that_are_lists_of_files(run, yolo, with_yaml, spell):
    if with_yaml:
        write("d/data.yaml", "train: train.txt\nval: val.txt\nnames: [a]")
    write("d/train.txt", "\r\n".join(map(spell, yolo[:6])))
    write("d/val.txt", "\n".join(map(spell, yolo[6:])))
    assert [fm.check("d").splits[side]["valid"] for side in (0, 1)] == [6, 2] and "Note" not in run("check d")
    write("d/val.txt", "\n".join(map(spell, yolo[5:])))
    assert "1 set of equal files is on both sides" in run("check d", status=1)


@pytest.mark.parametrize("train", [".", "./", "images"])
def test_a_training_folder_that_holds_the_other_side_is_a_fault(run, yolo, train):
    write("d/data.yaml", f"path: /elsewhere\ntrain: {train}\nval: images/val\nnames: [a]")
    assert "4 sets of equal files are on both sides" in run("check d", status=1)


@pytest.mark.parametrize("exists", [False, True])
def test_a_folder_outside_the_tree_is_named_and_not_taken_for_one_inside(run, yolo, exists):
    write_tree("extra/images", ["1.jpg"] * exists)
    write("d/data.yaml", "train: [images/train, ../extra/images]\nval: images/val\nnames: [a]")
    assert "gives train as '../extra/images'" in run("check d")


@both_routes
@pytest.mark.parametrize("options", [{}, {"stratify": "y"}, {"id": "id"}])
def test_ids_alone_do_not_show_that_tables_with_other_columns_are_apart(route, claim, options):
    report = route(posts(200), posts(20).assign(id=range(900, 920)).rename(columns={"text": "body"}), **options)
    assert claim not in report.checked and "too few columns in common" in report.not_checked[-1]
    assert any("'text'" in note for note in report.notes)


def test_an_inner_key_that_only_late_records_have_is_compared_with_the_hold_out():
    early = [{"meta": {"note": "x" * 500}, "kfold": row % 2} for row in range(400)]
    write("folds.jsonl", "\n".join(map(json.dumps, [*early, {"meta": {"site": "a"}, "kfold": 0}])))
    write("held.jsonl", json.dumps({"meta": {"site": "a"}}))
    report = fm.check("folds.jsonl", group="meta.site", holdout_file="held.jsonl")
    assert [(fault.kind, fault.examples) for fault in report.faults] == [("holdout", ["a"])]
