"""Promise 3, and each validation scheme."""

import math
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import counts, filled, folds, notes, read, save, spread, write
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import model_selection as ms

import foldmaker as fm

SIX = pd.DataFrame({"x": range(6)})


def as_lists(splits):
    return [(sorted(train), sorted(valid)) for train, valid in splits]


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


@given(
    st.lists(st.integers(0, 30), min_size=6, max_size=60),
    st.integers(2, 4),
    st.integers(0, 3),
    st.none() | st.integers(1, 9),
)
def test_time_splits_follow_their_definition(times, k, gap, window):
    t, expected = np.array(times), []
    starts = [np.sort(t)[valid[0]] for _, valid in ms.TimeSeriesSplit(k).split(t)]
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=True):
        train = (t < start) & (t <= start - gap) & (t >= start - gap - (window or np.inf))
        expected.append((list(np.flatnonzero(train)), list(np.flatnonzero((t >= start) & (t < stop)))))
    frame, options = pd.DataFrame({"t": t}), {"time": "t", "gap": gap, "window": window}
    if all(train and valid for train, valid in expected):
        assert as_lists(fm.splits(fm.make_folds(frame, k, **options))) == expected
    else:
        with pytest.raises(fm.FoldError, match="has no (training|validation) rows"):
            fm.make_folds(frame, k, **options)


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t,
        lambda t: t.dt.tz_localize("Asia/Tokyo"),
        lambda t: t.dt.date,
        *(
            lambda t, form=form: t.dt.strftime(form)
            for form in ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%d %b %Y", "%B %d, %Y")
        ),
    ],
)
def test_dates_in_any_clear_spelling_give_the_same_splits(spell):
    days = pd.Series(pd.date_range("2024-05-01", periods=60)).sample(frac=1, random_state=0)
    expected = fm.make_folds(pd.DataFrame({"t": days.dt.day_of_year}), time="t", gap=3, window=7).drop(columns="t")
    for gap, window in (("3d", "1w"), (timedelta(days=3), "6d 24h")):
        assert (
            fm.make_folds(pd.DataFrame({"t": spell(days)}), time="t", gap=gap, window=window)
            .drop(columns="t")
            .equals(expected)
        )


def test_offsets_compare_as_instants():
    times = ["2024-01-01T12:00:00+09:00", "2024-01-01T06:00:00Z", "2024-01-01T02:00:00-05:00"]
    assert fm.make_folds(pd.DataFrame({"t": times}), 2, time="t").split_0.tolist() == ["train", "valid", "unused"]


@pytest.mark.parametrize(
    "times, more, words",
    [
        ("01/02/2024 02/01/2024 03/01/2024", "", ["ambiguous", "--time-format"]),
        ("2024-01-01 NA 2024-01-03", "", ["blank", "line 3"]),
        ("2024-01-01 soon 2024-01-03", "", ["'soon' at line 3"]),
        ("2024-01-01T01:00Z 2024-01-02T01:00 2024-01-03T01:00", "", ["offset"]),
        ("2024-01-01 2024-01-02 2024-01-03", "--gap 1", ["--gap", "duration"]),
        ("2024-01-01 2024-01-02 2024-01-03", "--gap 1M", ["--gap", "'1M'"]),
        ("1 2 3", "--window 1d", ["--window", "number"]),
        ("1 2 3", "--gap -1", ["--gap", "0 or more"]),
        ("1 2 3", "--time-format %d/%m", ["--time-format", "line 2"]),
    ],
)
def test_bad_times_are_named(refused, times, more, words):
    write("in.csv", "x,t\n" + "".join(f"1,{time}\n" for time in times.split()))
    refused(f"make in.csv -k2 --time t {more}", *words)


def test_time_format_settles_ambiguous_dates():
    frame = pd.DataFrame({"t": ["01/03/2024", "02/01/2024", "01/02/2024"]})
    assert fm.make_folds(frame, 2, time="t", time_format="%d/%m/%Y").split_0.tolist() == ["unused", "train", "valid"]


def test_a_time_hold_out_is_the_latest_rows_and_the_gap_precedes_it(run):
    assert "covers 18 rows" in run("make sales.csv --time date --gap 7d --holdout 0.1")
    rest, held = (pd.to_datetime(read(name).date) for name in ("sales_folds.csv", "sales_folds_holdout.csv"))
    assert len(held) == 54 and held.min() - rest.max() == pd.Timedelta(days=7)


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


@pytest.mark.parametrize("source", ["f.csv", "f.parquet", "f.csv.gz"])
@pytest.mark.parametrize("scheme", ["-k 3", "-k 6 --repeats 2", "--time date --gap 3d"])
def test_export_writes_each_split_without_the_fold_columns(run, tiny_blocks, here, source, scheme):
    run(f"make sales.csv {scheme} -o {source}")
    run(f"export {source} -o all/deep")
    run(f"export {source} -o one --split 1")
    frame, extension = read(source), source[1:]
    assert sorted(path.name for path in (here / "one").iterdir()) == [f"train_1{extension}", f"valid_1{extension}"]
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


@pytest.mark.parametrize(
    "span, seconds",
    [
        ("1500ms", 1.5),
        ("2s", 2),
        ("1min", 60),
        ("2m", 120),
        ("1h", 3600),
        ("1h30min", 5400),
        ("1d", 86400),
        ("1w", 604800),
        ("3000000us", 3),
        ("4000000000ns", 4),
    ],
)
def test_a_gap_lasts_exactly_as_long_as_it_says(span, seconds):
    offsets = pd.to_timedelta([-seconds - 0.001, -seconds, -seconds + 0.001, 0, 0], unit="s")
    frame = pd.DataFrame({"t": pd.Timestamp("2024-06-01") + offsets})
    with notes():
        rest, held = fm.split_holdout(frame, 0.4, time="t", gap=span)
    assert (rest.index.tolist(), held.index.tolist()) == ([0, 1], [3, 4])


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
