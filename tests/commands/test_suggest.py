"""`suggest` without a test set, its printed command, its reports and its errors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import read

import foldmaker as fm
from foldmaker.audit.hints.hint import Suspect


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr("foldmaker.audit.scoring.quick._TREES", 5)


def followed(run, line):
    """Run `suggest` and then the command that it prints, and return that."""
    command = run(f"suggest {line}").splitlines()[0]
    run(command.removeprefix("foldmaker ") + " -o followed.parquet")
    return command


def test_a_leaky_table_gets_its_cure_and_nothing_is_written(run, here):
    before = set(here.iterdir())
    result = json.loads(run("suggest patients.csv -y target --json"))
    assert set(here.iterdir()) == before
    assert result["options"] == "-y target -g patient_id"
    assert result["keywords"] == {"stratify": "target", "group": "patient_id"}
    random, grouped = result["candidates"][:2]
    assert result["metric"] == "accuracy" and random["score"] > grouped["score"] + 0.2


def test_an_ordinary_table_gets_random_folds_and_no_promise(run):
    text = run("suggest iris.csv -y species")
    assert text.startswith("foldmaker make iris.csv -y species\n")
    assert "proves little" in text and "no leak" not in text.lower()


@pytest.mark.parametrize(("column", "is_followed"), [("patient_id", True), ("noise", False)])
def test_weak_evidence_counts_only_with_a_gap(monkeypatch, column, is_followed):
    frame = read("patients.csv").assign(noise=lambda rows: np.random.RandomState(0).randint(0, 40, len(rows)))
    weak = Suspect("group", column, 1, "It might leak.", {"group": column})
    monkeypatch.setattr("foldmaker.advice.planner.suspects", lambda *_: [weak])
    assert ("group" in fm.suggest(frame, target="target").keywords) == is_followed


def test_a_sample_keeps_groups_whole_so_that_the_gap_shows(monkeypatch):
    monkeypatch.setattr("foldmaker.audit.scoring.quick._MOST_ROWS", 500)
    rng = np.random.RandomState(0)
    user = rng.permutation(np.repeat(np.arange(3000), 4))
    frame = pd.DataFrame({"user": user, "x": rng.randn(3000)[user], "y": rng.randint(0, 2, 3000)[user]})
    suggestion = fm.suggest(frame, target="y")
    assert suggestion.candidates[0].score > 0.85 > 0.65 > suggestion.candidates[1].score
    assert "sample of 500 rows" in suggestion.notes[-1]


def test_the_command_runs_with_odd_names_reading_options_old_folds_and_few_groups(run):
    frame = pd.DataFrame({"it's": list("abcd") * 30, "y": [0, 1, 1] * 40, "kfold": 0})
    frame[frame["it's"] < "d"].to_csv("my train.txt", sep="\t", index=False)
    frame[frame["it's"] == "d"].to_parquet("test.parquet")
    command = followed(run, "'my train.txt' test.parquet -y y --sep tab")
    assert command.endswith("-k 3 --replace --sep tab")
    assert read("followed.parquet").groupby("it's").kfold.nunique().tolist() == [1, 1, 1]


def test_the_command_for_times_has_no_target(run):
    run("split sales.csv --time date --sizes train=90,test=10 -o parts/")
    command = followed(run, "parts/train.csv parts/test.csv -y units")
    assert "--time date --horizon" in command and "-y" not in command


def test_without_features_there_is_advice_but_no_score():
    frame = pd.DataFrame({"file": [f"p{row % 20}_{row}.png" for row in range(200)], "y": np.arange(200) % 2})
    result = json.loads(fm.suggest(frame[frame.index % 20 > 3], frame[frame.index % 20 <= 3], "y").to_json())
    assert result["keywords"]["group"] == "file"
    assert [candidate["score"] for candidate in result["candidates"]] == [None, None]


@pytest.mark.parametrize("suffix", ["html", "svg", "png", "json"])
def test_reports_keep_names_as_text(run, suffix):
    if suffix in ("svg", "png"):
        pytest.importorskip("matplotlib")
    read("patients.csv").rename(columns={"patient_id": r"<b>$\no$ id"}).to_csv("odd.csv", index=False)
    run(f"suggest odd.csv -y target -q --report scores.{suffix}")
    saved = Path(f"scores.{suffix}").read_bytes()
    marks = {"html": b"&lt;b&gt;", "svg": b"(suggested)", "png": b"PNG", "json": b'"spread"'}
    assert marks[suffix] in saved
    assert suffix != "html" or b"<b>" not in saved


def test_a_notebook_shows_the_call_and_the_scores():
    suggestion = fm.suggest(read("patients.csv"), target="target")
    html = suggestion._repr_html_()
    assert "fm.make_folds(train" in html and suggestion.candidates[1].figures in html and "<html" not in html


def test_bad_input_is_refused(refused):
    refused("suggest patients.csv iris.csv -y target", "no shared column", "patient_id", "species")
    refused("suggest patients.csv -y traget", "Did you mean 'target'?")
    refused("suggest patients.csv -y target --as-class patient_id", "one target")
    read("patients.csv")[:0].to_csv("empty.csv", index=False)
    refused("suggest patients.csv empty.csv -y target", "empty.csv has a header but no rows")
    Path("a.csv").write_text("1,2,3\n4,5,6\n")
    Path("b.csv").write_text("2,3\n")
    refused("suggest a.csv b.csv -y 0 --no-header", "cannot be matched")
