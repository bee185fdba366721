"""The short help, and the pointers for those who type scikit-learn's names."""

import re

import pandas as pd
import pytest
from helpers import read

import foldmaker as fm
from foldmaker.cli import cli


@pytest.mark.parametrize("command", ["", *cli.commands])
def test_the_short_help_fits_one_screen_with_the_prompt(run, command):
    lines = run(f"{command} -h").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80 and "Examples:" in map(str.strip, lines)


@pytest.mark.parametrize("command", cli.commands)
def test_the_long_help_has_every_option_and_the_short_one_agrees(run, command):
    short, long = run(f"{command} -h"), run(f"{command} --help")
    options = [name for _, option in cli.commands[command].options for name in option.opts]
    assert all(name in long for name in options) and f"foldmaker {command} --help" in short
    assert set(re.findall(r"--[a-z-]+", short)) <= {*options, "--help"}
    assert all(default in long for default in re.findall(r"\[default: (\S+)\]", short))


@pytest.mark.parametrize(
    "function, habit, ours",
    [
        (fm.make_folds, "n_splits", "Use k="),
        (fm.make_folds, "random_state", "Use seed="),
        (fm.make_folds, "groups", "Use group="),
        (fm.make_folds, "y", "Use stratify="),
        (fm.make_folds, "n_repeats", "Use repeats="),
        (fm.make_folds, "shuffle", "no_shuffle="),
        (fm.make_folds, "test_size", "Use split_holdout"),
        (fm.make_file, "test_size", "Use holdout="),
        (fm.fold_ids, "max_train_size", "Use window="),
        (fm.split_holdout, "test_size", "Use fraction="),
        (fm.split_parts, "train_size", "Use sizes="),
        (fm.split_parts, "n_splits", "Use sizes="),
        (fm.split_parts, "shuffle", "time="),
        (fm.score, "y", "Use target="),
        (fm.score, "scoring", "Use metric="),
        (fm.score, "cv", "column="),
        (fm.check, "random_state", "'random_state'.\nOptions"),
    ],
)
def test_a_keyword_of_scikit_learns_points_to_one_that_the_function_takes(function, habit, ours):
    with pytest.raises(fm.FoldError, match=ours):
        function(read("iris.csv"), **{habit: 1})


@pytest.mark.parametrize(
    "line, ours",
    [
        ("make iris.csv --n-splits 3", "Use -k/--folds"),
        ("make iris.csv --n_splits=3", "Use -k/--folds"),
        ("make iris.csv --random-state 1", "Use --seed"),
        ("make iris.csv --test-size 0.2", "Use --holdout"),
        ("make iris.csv --shuffle", "--no-shuffle"),
        ("make iris.csv --target species", "Use -y/--stratify"),
        ("split iris.csv --test-size 0.2", "Use --sizes"),
        ("check iris.csv --groups species", "Use -g/--group"),
        ("score iris.csv --estimator tree", "Use --model"),
        ("make iris.csv --sead 1", "--seed"),
    ],
)
def test_a_flag_named_after_scikit_learn_points_to_ours(refused, line, ours):
    refused(line, ours)


def test_slips_of_newcomers_get_a_pointer(run, refused):
    refused("make patients.csv -y target,sex", "repeat the option")
    refused("split patients.csv -o parts", "write parts/")
    assert "--labels meta" in run("make reviews.jsonl -y meta")
    assert "meta.LANGUAGE=de" in run("make reviews.jsonl -y meta.LANGUAGE")
    assert "holding out 30," in run("make iris.csv --holdout 20%")
    frame = pd.read_csv("iris.csv")
    for target in ("species", frame["species"]):
        with pytest.raises(fm.FoldError, match="stratify="):
            fm.make_folds(frame, target)
