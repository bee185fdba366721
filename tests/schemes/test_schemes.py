"""Promise 3, and each validation scheme."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers import as_lists, filled, notes, read, save, write
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as ms

import foldmaker as fm

SIX = pd.DataFrame({"x": range(6)})


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(
    "options, has_kfold",
    [
        ("", True),
        ("-y target -g patient_id", True),
        ("-g patient_id --holdout 0.2", True),
        ("-g patient_id --leave-out 1", True),
        ("-g patient_id --splitter GroupKFold", True),
        ("--holdout 0.2 --no-folds", False),
        ("--repeats 2", False),
        ("-g patient_id --leave-out 2", False),
        ("--shuffle-split 0.2", False),
        ("--time area", False),
        ("--splitter TimeSeriesSplit", False),
        ("--splitter RepeatedKFold", False),
    ],
)
def test_the_naive_loop_gives_the_legal_rows_or_raises(run, output, options, has_kfold):
    source = read("patients.csv").head(120)
    run(f"make {save(source, 'in.csv')} -o {output} {options}")
    df = read(output)
    if not has_kfold:
        with pytest.raises(AttributeError):
            df[df.kfold != 0]
        return
    held = set(read(output.replace("out", "out_holdout")).scan) if "holdout" in options else set()
    assert df.columns[-1] == "kfold" and sorted(set(df.kfold)) == list(range(df.kfold.max() + 1))
    for f in set(df.kfold):
        train, valid = df[df.kfold != f], df[df.kfold == f]
        assert set(train.scan) == set(source.scan) - set(valid.scan) - held
        assert "-g" not in options or not set(train.patient_id) & set(valid.patient_id)


def test_textbook_cases(run):
    assert fm.fold_ids(SIX, 3, no_shuffle=True).tolist() == [0, 0, 1, 1, 2, 2]
    expected = as_lists(ms.LeavePOut(2).split(SIX))
    assert len(expected) == 15 and as_lists(fm.splits(fm.make_folds(SIX, leave_out=2, no_shuffle=True))) == expected
    assert as_lists(fm.splits(SIX, leave_out=2)) == expected
    run("make iris.csv -y species --holdout 0.2")
    assert read("iris_folds_holdout.csv").species.value_counts().tolist() == [10, 10, 10]
    assert read("iris_folds.csv").kfold.value_counts().tolist() == [24] * 5


@given(st.integers(3, 200), st.floats(0.01, 0.6), st.integers(0, 99), st.booleans())
def test_a_plain_hold_out_is_that_of_train_test_split(rows, fraction, seed, shuffle):
    options = {"seed": seed} if shuffle else {"no_shuffle": True}
    held = fm.split_holdout(pd.DataFrame({"x": range(rows)}), fraction, **options)[1]
    assert held.x.tolist() == sorted(
        ms.train_test_split(range(rows), test_size=fraction, random_state=seed, shuffle=shuffle)[1]
    )


@given(st.lists(st.integers(1, 60), min_size=2, max_size=30), st.floats(0.05, 0.5))
def test_a_grouped_hold_out_is_as_near_its_size_as_groups_allow(sizes, fraction):
    frame, wanted = pd.DataFrame({"g": np.repeat(np.arange(len(sizes)), sizes)}), math.ceil(fraction * sum(sizes))
    reachable = {0}
    for size in sizes:
        reachable |= {total + size for total in reachable}
    with notes():
        rest, held = fm.split_holdout(frame, fraction, group="g")
    assert not set(rest.g) & set(held.g)
    assert abs(len(held) - wanted) == min(abs(total - wanted) for total in reachable - {0, sum(sizes)})


@pytest.mark.parametrize(
    "name, line, options",
    [
        ("patients", "-y target -g patient_id", {"stratify": "target", "group": "patient_id"}),
        ("tags", "--labels tags", {"labels": "tags"}),
        ("prices", "-y price", {"stratify": "price"}),
    ],
)
def test_the_rest_is_folded_as_a_fresh_input_and_k_never_moves_the_hold_out(run, name, line, options):
    rest, held = fm.split_holdout(read(f"{name}.csv"), 0.25, keep_order=False, **options)
    assert len(held) == math.ceil(0.25 * (len(rest) + len(held)))
    for more in ("--no-folds", "-k 3 --repeats 2", ""):
        run(f"make {name}.csv {line} --holdout 0.25 {more} -o o.csv")
        pd.testing.assert_frame_equal(read("o_holdout.csv"), held)
    with notes():
        pd.testing.assert_frame_equal(read("o.csv"), fm.make_folds(rest, keep_order=False, **options))


def test_repeats_start_with_the_single_run_and_then_draw_from_seed_and_repeat():
    frame = read("fraud.csv")
    result = fm.make_folds(frame, stratify="target", repeats=3, keep_order=True)
    assert list(result.columns[-3:]) == ["kfold_0", "kfold_1", "kfold_2"]
    assert (result.kfold_0 == fm.fold_ids(frame, stratify="target")).all()
    order = np.random.RandomState([42, 2]).permutation(len(frame))
    assert (result.kfold_2[order] == filled(ms.StratifiedKFold(), len(frame), frame.target[order])).all()


def test_shuffle_splits():
    frame = read("patients.csv")
    plain = fm.make_folds(frame[["area", "density"]], 3, shuffle_split=0.3, keep_order=True)
    assert as_lists(fm.splits(plain)) == as_lists(ms.ShuffleSplit(3, test_size=0.3, random_state=42).split(frame))
    grouped = fm.make_folds(frame, 3, shuffle_split=0.3, stratify="target", group="patient_id")
    valids = [grouped.iloc[valid] for _, valid in fm.splits(grouped)]
    assert fm.check(grouped, group="patient_id").ok and len({frozenset(valid.scan) for valid in valids}) == 3
    assert all(
        len(v) == math.ceil(0.3 * len(frame)) and abs(v.target.sum() - 0.3 * frame.target.sum()) <= 1 for v in valids
    )


def test_shuffle_splits_of_few_groups_vary_and_a_forced_hold_out_says_so():
    frame = pd.DataFrame({"g": np.repeat(np.arange(32), [7] * 3 + [6] * 29)})  # only 7 + 7 + 7 + 6 + 6 + 6 makes 39
    shares = (fm.make_folds(frame, 20, shuffle_split=0.2, group="g").set_index("g") == "valid").mean(axis=1)
    assert 0 < shares.min() <= shares.max() < 0.35
    with pytest.warns(fm.FoldWarning, match="seed has little or no effect"):
        fm.split_holdout(frame[:27], 0.2, group="g")


def test_a_hold_out_may_tip_the_reading_of_numbers(run):
    save(pd.DataFrame({"y": np.arange(260) % 25}), "in.csv")
    assert "Read 'y' as numbers" in run("make in.csv -y y --holdout 0.2")


def test_leave_one_out_is_one_column_at_any_size_and_more_is_counted_first(refused):
    assert sorted(fm.fold_ids(pd.DataFrame({"x": range(40_000)}), leave_out=1)) == list(range(40_000))
    refused("make iris.csv --leave-out 2", "11,175", "1,000", "fm.splits")
    refused("make fraud.csv --leave-out 500", "about 10^299")
    lazy = fm.splits(read("fraud.csv"), leave_out=3)
    assert lazy.get_n_splits() == math.comb(1000, 3) and next(iter(lazy))[1].tolist() == [0, 1, 2]
    assert len(fm.splits(read("patients.csv"), leave_out=2, group="patient_id")) == math.comb(80, 2)


@pytest.mark.parametrize(
    "name",
    [
        "KFold",
        "StratifiedKFold",
        "GroupKFold",
        "StratifiedGroupKFold",
        "GroupShuffleSplit",
        "RepeatedStratifiedKFold",
        "LeaveOneGroupOut",
    ],
)
def test_a_named_splitter_reproduces_scikit_learn(run, name):
    frame = read("patients.csv").sample(frac=1, random_state=0)
    kind, grouped, stratified = getattr(ms, name), "Group" in name, "Stratified" in name
    offered = {"n_splits": 5, "shuffle": True, "random_state": 42}
    splitter = kind(
        **{key: value for key, value in offered.items() if key in kind.__init__.__code__.co_varnames[1:6]}
        if name != "LeaveOneGroupOut"
        else {}
    )
    run(f"make {save(frame, 'in.csv')} --splitter {name}" + " -g patient_id" * grouped + " -y target" * stratified)
    expected = splitter.split(frame, frame.target, frame.patient_id if grouped else None)
    assert as_lists(fm.splits(read("in_folds.csv"))) == as_lists(expected)


def test_a_splitter_object_runs_as_it_is():
    assert fm.fold_ids(SIX, splitter=ms.PredefinedSplit([1, 1, 0, 0, 2, 2])).tolist() == [1, 1, 0, 0, 2, 2]
    assert "kfold" not in fm.make_folds(SIX, splitter=ms.PredefinedSplit([-1, -1, 0, 0, 1, 1]))
    with pytest.raises(fm.FoldError, match="does not make one"):
        fm.fold_ids(SIX, splitter=ms.TimeSeriesSplit(2))


@pytest.mark.parametrize("source", ["f.csv", "f.parquet", "f.csv.gz"])
@pytest.mark.parametrize("scheme", ["-k 3", "-k 6 --repeats 2", "--time date --gap 3d"])
def test_export_writes_each_split_without_the_fold_columns(run, tiny_blocks, here, source, scheme):
    run(f"make sales.csv {scheme} -o {source}")
    run(f"export {source} -o all/deep")
    run(f"export {source} -o one --split 1")
    frame, extension = read(source), source[1:]
    assert sorted(path.name for path in (here / "one").glob("[!.]*")) == [f"train_1{extension}", f"valid_1{extension}"]
    for number, sides in enumerate(fm.splits(frame)):
        for side, rows in zip(("train", "valid"), sides, strict=True):
            pd.testing.assert_frame_equal(
                read(f"all/deep/{side}_{number}{extension}"), frame.iloc[rows, :4].reset_index(drop=True)
            )


def test_export_keeps_a_files_own_fold_numbers(run, refused):
    write("in.csv", "x,fold,y\na,1,p\nb,2,q\n")
    run("export in.csv -o out")
    assert read("out/valid_2.csv").values.tolist() == [["b", "q"]]
    refused("export in.csv -o new --split 0", "--split 0", "1, 2")


def test_a_splitter_that_leaves_rows_unused_never_writes_kfold():
    class Purged:
        def split(self, x, y, groups):
            return [([4, 5], [0, 1, 2]), ([0, 1], [3, 4, 5])]

    result = fm.make_folds(SIX, splitter=Purged())
    assert list(result.columns) == ["x", "split_0", "split_1"]
    assert as_lists(fm.splits(result)) == [([4, 5], [0, 1, 2]), ([0, 1], [3, 4, 5])]


def test_split_columns_never_repeat_a_column_of_the_table(refused):
    save(read("sales.csv").assign(split_1=7), "in.csv")
    refused("make in.csv --time date", "'split_1'", "of its own")


@pytest.mark.parametrize(
    "command", ["export in.csv -o out", "score in.csv -y y", "make in.csv --replace --id x --extend in.csv -o o.csv"]
)
def test_blank_folds_are_refused(refused, command):
    write("in.csv", "x,y,kfold\n1,a,0\n2,b,\n3,a,1\n4,b,1\n")
    refused(command, "blank at line 3")


def test_a_splitter_that_validates_on_its_training_rows_is_refused():
    class Overlapping:
        def split(self, x, y, groups):
            return [([0, 1, 2, 3], [3, 4, 5])]

    with pytest.raises(fm.FoldError, match="a row on both sides"):
        fm.make_folds(SIX, splitter=Overlapping())
