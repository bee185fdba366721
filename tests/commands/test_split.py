"""`split`, and directories as outputs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import optional, write_tree
from hypothesis import given
from hypothesis import strategies as st

import foldmaker as fm

pl = optional("polars")

pytestmark = pytest.mark.filterwarnings("ignore::foldmaker.FoldWarning")
NAMES = ("train", "valid", "test")


def parts_in(directory, names=NAMES):
    return [pd.read_csv(f"{directory}/{name}.csv") for name in names]


def visible(directory):
    return sorted(path.name for path in Path(directory).glob("[!.]*"))


def test_the_default_is_three_balanced_files_with_groups_whole(run, tiny_blocks):
    assert "3 parts (train, valid, test)" in run("split patients.csv -y target -g patient_id")
    parts = parts_in("patients_split")
    assert [len(part) for part in parts] == [440, 55, 55]
    assert sum(part.patient_id.nunique() for part in parts) == 80
    assert [part.target.sum() for part in parts] in ([148, 18, 19], [148, 19, 18])
    written = [line for name in NAMES for line in Path(f"patients_split/{name}.csv").read_text().splitlines()[1:]]
    assert sorted(written) == sorted(Path("patients.csv").read_text().splitlines()[1:])


def test_files_one_table_and_frames_get_the_same_parts(run):
    run("split patients.csv -y target --sizes 'train=*,dev=50,test=60' -o parts/")
    run("split patients.csv -y target --sizes 'train=*,dev=50,test=60' -o one.parquet")
    table = pd.read_csv("patients.csv")
    sizes = {"train": "*", "dev": 50, "test": 60}
    frames = fm.split_parts(table, sizes, stratify="target", keep_order=False)
    one = pd.read_parquet("one.parquet")
    for name, from_file, frame in zip(sizes, parts_in("parts", sizes), frames, strict=True):
        pd.testing.assert_frame_equal(from_file, frame)
        assert one.scan[one.split == name].tolist() == frame.scan.tolist()
    assert [len(frame) for frame in frames] == [440, 50, 60]
    kept = fm.split_parts(table, sizes, stratify="target")[1]
    assert kept.equals(table[table.scan.isin(frames[1].scan)])
    assert fm.split_parts(pl.from_pandas(table), sizes, stratify="target")[1]["scan"].to_list() == kept.scan.tolist()


@given(st.lists(st.integers(3, 60), min_size=1, max_size=6), st.sampled_from([(1, 1, 1), (2, 1, 1), (3, 1)]))
def test_sizes_are_exact_and_each_class_is_near_its_share(totals, shares):
    table = pd.DataFrame({"y": np.repeat(np.arange(len(totals)), np.array(totals) * sum(shares))})
    for part, share in zip(fm.split_parts(table, shares, stratify="y"), shares, strict=True):
        assert np.bincount(part.y).tolist() == [total * share for total in totals]


@pytest.mark.parametrize("seed", range(10))
def test_a_class_reaches_a_part_whose_share_of_it_is_under_one_row(seed):
    table = pd.DataFrame({"y": np.repeat([0, 1, 2, 3], [44, 8, 3, 1])})
    with pytest.warns(fm.FoldWarning, match="cannot reach every part"):
        parts = fm.split_parts(table, stratify="y", seed=seed)
    assert [sorted(set(part.y)) for part in parts] == [[0, 1, 2, 3], [0, 1, 2], [0, 1, 2]]


def test_a_class_of_three_rows_reaches_each_part():
    table = pd.DataFrame({"y": [0] * 191 + [1, 2, 3] * 3})
    parts = fm.split_parts(table, stratify="y")
    assert [len(part) for part in parts] == [160, 20, 20]
    assert all(part.y.nunique() == 4 for part in parts)


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ("80", "from 2"),
        ("1/1/1/1", "name every part"),
        ("a=1,a=2", "differ"),
        ("../a=1,b=2", "sizes"),
        ("80/0/20", "above 0"),
        ("a=*,b=0.1", "whole number"),
        ("a=*,b=550", "none is left"),
        ("x/y", "must be a number"),
    ],
)
def test_unfit_sizes_are_refused(refused, sizes, words):
    refused(f"split patients.csv --sizes '{sizes}'", words)


def test_parts_follow_each_other_in_time(run, refused):
    days = pd.date_range("2024-01-01", periods=100)
    pd.DataFrame({"day": days[::-1], "x": range(100)}).to_csv("days.csv", index=False)
    run("split days.csv --time day --at 2024-03-01 --at 2024-04-01 --gap 7d")
    ranges = [(part.day.min(), part.day.max()) for part in parts_in("days_split")]
    assert ranges == [("2024-01-01", "2024-02-23"), ("2024-03-01", "2024-03-25"), ("2024-04-01", "2024-04-09")]
    assert "Found no fault" in run("check days_split --time day --gap 7d")
    assert "future" in run("check days_split --time day --gap 8d", status=1)
    run("split days.csv --time day --sizes 3/1 --gap 3d -o one.csv")
    assert pd.read_csv("one.csv").split.tolist() == ["test"] * 25 + ["unused"] * 2 + ["train"] * 73
    refused("split days.csv --time day --at 2030-01-01", "'test' would be empty")
    refused("split days.csv --time day --at 2024-03-01 --sizes 1/1", "cannot be used with")


def test_a_leak_between_any_two_parts_is_caught_before_writing(refused, monkeypatch):
    def leaky(self, sizes, pinned, **aims):
        return np.where(self.keys.groups == 0, 1 + np.arange(self.keys.rows) % 2, 0).astype(np.int8)

    monkeypatch.setattr("foldmaker.schemes.allocator.Allocator.parts", leaky)
    refused("split patients.csv -g patient_id", "would break -g")


@pytest.mark.parametrize("output", ["parts/", "one.csv", "parts/ --format parquet", "parts/ --sizes a=8,b=1,c=1"])
def test_check_and_score_understand_a_split(run, output):
    path = output.split()[0]
    run(f"split patients.csv -y target -g patient_id -o {output}")
    assert "Found no fault" in run(f"check {path} -y target -g patient_id")
    assert len(json.loads(run(f"score {path} -y target -g patient_id --model linear --json"))["scores"]) == 1
    run(f"split patients.csv -y target -o {output}")
    assert "on both sides" in run(f"check {path} -g patient_id", status=1)
    assert "-g patient_id" in run(f"check {path} -y target")


def test_check_shows_the_parts_that_split_showed(run):
    made = fm.split_file("patients.csv", stratify="target", group="patient_id")
    checked = fm.check("patients_split", stratify="target", group="patient_id")
    assert checked.splits == made.splits and checked.targets[0]["counts"] == made.targets[0]["counts"]
    assert checked.scheme.startswith("3 parts")


def test_check_takes_files_that_differ_in_columns_and_format(run):
    table = pd.read_csv("patients.csv")
    table[:300].to_csv("a.csv", index=False)
    table[299:].drop(columns="target").iloc[:, ::-1].to_parquet("b.parquet")
    assert table.patient_id[299] in run("check a.csv b.parquet -g patient_id", status=1)
    assert not fm.check([table[:300], table[299:]], group="patient_id").ok


@pytest.mark.parametrize("options", ["", "--keep-order", "--holdout 0.2", "--shuffle-split 0.3"])
def test_a_directory_gets_what_make_and_export_would_write(run, tiny_blocks, options):
    run(f"make patients.csv -k 3 -y target -g patient_id {options} -o direct/")
    run(f"make patients.csv -k 3 -y target -g patient_id {options}")
    run("export patients_folds.csv -o exported")
    assert len(visible("exported")) == 6
    for name in visible("exported"):
        assert Path("direct", name).read_bytes() == Path("exported", name).read_bytes()
    if "holdout" in options:
        assert Path("direct/holdout.csv").read_bytes() == Path("patients_folds_holdout.csv").read_bytes()
    assert "3 splits" in run("check direct -g patient_id")


def test_a_rerun_leaves_nothing_stale_and_touches_no_file_of_the_users(run, refused):
    run("make patients.csv -o out/")
    Path("out/notes.txt").write_text("mine")
    Path("out/train_4.csv").write_text("edited")
    run("make patients.csv -k 2 -o out --format jsonl")
    theirs = ["notes.txt", "train_4.csv"]
    assert visible("out") == sorted([*theirs, "train_0.jsonl", "train_1.jsonl", "valid_0.jsonl", "valid_1.jsonl"])
    run("split patients.csv --sizes a=1,b=1 -o out")
    assert visible("out") == ["a.csv", "b.csv", *theirs]
    Path("out/test.csv").write_text("mine")
    refused("split patients.csv -o out", "not written by foldmaker")
    refused("split out/a.csv --sizes x=1,y=1 -o out", "input")


def test_a_failed_run_keeps_the_old_directory_whole(run, refused):
    run("split patients.csv -o out/")
    refused("split patients.csv -o out/ --format txt", "one column")
    refused("split patients.csv -o new/deep/ --format txt", "one column")


def test_a_list_has_one_value_a_line(run, refused):
    run("split patients.csv -o lists/ --format txt --only scan")
    run("split patients.csv")
    for name, part in zip(NAMES, parts_in("patients_split"), strict=True):
        assert Path(f"lists/{name}.txt").read_text() == "".join(part.scan + "\n")
    refused("split patients.csv -o one.csv --format txt", "needs a directory")


@given(st.lists(st.integers(12_000, 20_000), min_size=1, max_size=5))
def test_large_classes_are_within_a_row_of_their_shares(totals):
    table = pl.DataFrame({"y": np.repeat(np.arange(len(totals)), totals)})
    sizes = {"a": "*", "b": len(table) // 7, "c": len(table) // 9}
    parts = fm.split_parts(table, sizes, stratify="y")
    assert [len(part) for part in parts[1:]] == [sizes["b"], sizes["c"]]
    for part in parts:
        assert np.abs(np.bincount(part["y"]) - np.array(totals) * len(part) / len(table)).max() <= 1


def test_the_code_for_a_directory_loads_its_sides():
    space = {"pd": pd}
    exec(fm.split_file("patients.csv").usage, space)
    assert [len(space[name]) for name in NAMES] == [440, 55, 55]
    exec(fm.make_file("patients.csv", "folds/", k=2).usage, space)
    assert len(space["train"]) == len(space["valid"]) == 275


def test_a_directory_of_folds_scores_as_its_table_does(run):
    noise = np.random.RandomState(0).normal(size=200)
    pd.DataFrame({"id": range(200), "x": noise, "y": np.repeat([0, 1], 100)}).to_csv("s.csv", index=False)
    run("make s.csv -y y")
    run("make s.csv -y y -o folds/")
    table, directory = (fm.score(source, "y", model="linear") for source in ("s_folds.csv", "folds"))
    assert directory.features == ["x"] and np.allclose(directory.scores, table.scores)
    assert not any("alone fixes" in note for note in directory.notes)


@pytest.mark.parametrize("output", ["parts/", "one.csv"])
@pytest.mark.parametrize(
    "sizes", ["train=5,cal=1,valid=2,test=1", "train=5,test=2,calib=1", "train=5,valid_1=2,test_1=1"]
)
def test_parts_with_names_of_the_users_own_are_read_back(run, sizes, output):
    table = pd.DataFrame({"t": range(360), "split_of": np.arange(360) // 5, "y": [0, 1] * 180})
    table.to_csv("t.csv", index=False)
    made = fm.split_file("t.csv", output, sizes=sizes, time="t", gap=3, group="split_of")
    found = fm.check(output, time="t", gap=3, group="split_of")
    rows = sorted(part["valid"] for part in made.splits)
    assert found.ok
    if output.endswith("/"):
        assert [part["valid_time"] for part in found.splits] == [part["valid_time"] for part in made.splits]
    else:
        assert [found.splits[0]["valid"], found.splits[0]["train"]] == rows[-2:]


def test_a_leak_between_two_parts_that_no_model_sees_is_a_fault():
    table = pd.DataFrame({"split": ["train", "valid", "calib", "extra"], "g": [1, 2, 3, 3]})
    assert not fm.check(table, group="g").ok


def test_parts_in_time_must_start_with_train(refused):
    refused("split sales.csv --time date --sizes test=1,train=4", "put train first")
    refused("split sales.csv --time date --sizes train=8,test=1,valid=1", "valid before test")


def test_a_column_may_be_called_split_and_a_table_may_be_tiny(run):
    pd.DataFrame({"split": list("ababa"), "x": range(5)}).to_csv("t.csv", index=False)
    run("split t.csv -y split")
    assert [len(part) for part in parts_in("t_split")] == [3, 1, 1]
    assert "Found no fault" in run("check t_split -y split")


def test_files_whose_words_outgrow_one_byte_together_are_read_as_one(run):
    words = [f"w{number}" for number in range(300)]
    for name, part in (("train", words[:100]), ("valid", words[100:200]), ("test", ["w0", *words[200:]] * 2)):
        pd.DataFrame({"word": part}).to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"word": words[1:2] * 3}).to_parquet("more.parquet")
    assert "2 groups of 'word'" in run("check train.csv valid.csv test.csv more.parquet -g word", status=1)


def speakers(seed, groups=120):
    """Speakers with very different numbers of clips. Each has one gender, and a usual length of clip."""
    rng = np.random.RandomState(seed)
    speaker = np.repeat(np.arange(groups), 1 + rng.lognormal(3.5, 0.7, groups).astype(int))
    duration = rng.normal(size=groups)[speaker] + rng.normal(size=len(speaker))
    table = pd.DataFrame({"speaker": speaker, "gender": (rng.rand(groups) < 0.45)[speaker], "duration": duration})
    return table.assign(decile=pd.qcut(duration, 10, labels=False))


BY_SPEAKER = {"group": "speaker", "stratify": ["gender", "duration"]}


def chi_square(parts):
    """Of parts by genders and deciles."""
    found = np.array([[*np.bincount(part.gender), *np.bincount(part.decile, minlength=10)] for part in parts])
    expected = np.outer(found.sum(axis=1), found.sum(axis=0)) / found.sum()
    return ((found - expected) ** 2 / expected).sum()


@pytest.mark.parametrize("seed", range(2))
def test_groups_of_many_sizes_are_balanced_and_shares_give_by_a_hundredth_at_most(seed):
    table = speakers(seed)
    parts = fm.split_parts(table, **BY_SPEAKER)
    assert chi_square(parts) < 2
    for part, share in zip(parts, (0.8, 0.1, 0.1), strict=True):
        assert abs(len(part) - share * len(table)) <= share * len(table) / 100 + 1


def test_counts_stay_exact_in_a_balanced_split():
    table = speakers(0)
    parts = fm.split_parts(table, "train=*,valid=500,test=600", **BY_SPEAKER)
    assert [len(part) for part in parts[1:]] == [500, 600] and chi_square(parts) < 4
    splitter = fm.BalancedShuffleSplit(1, test_size=700)
    [(_, valid)] = splitter.split(table, table[["gender", "duration"]], table.speaker)
    assert len(valid) == 700


def test_grouped_hold_outs_and_shuffle_splits_are_balanced_too():
    table = speakers(2, groups=80)
    assert chi_square(fm.split_holdout(table, 0.2, **BY_SPEAKER)) < 1
    for sides in fm.splits(fm.make_folds(table, 2, shuffle_split=0.2, **BY_SPEAKER)):
        assert chi_square([table.iloc[side] for side in sides]) < 1


def test_a_few_groups_of_nearly_one_size_are_picked_for_their_classes():
    # Only the first two groups make up the size exactly, and they are of one class.
    sizes = [500, 500, 498, 499, 503, 496, 507, 497]
    table = pd.DataFrame({"g": np.repeat(range(8), sizes), "y": np.repeat([0, 0, 0, 0, 1, 1, 1, 1], sizes)})
    held = fm.split_holdout(table, 0.25, group="g", stratify="y")[1]
    assert held.y.mean() == pytest.approx(0.5, abs=0.01) and abs(len(held) - 1000) <= 10


def long_tail(seed, rows):
    """Rows with a few tags each, and one class. Many tags and classes have only one or two rows."""
    rng = np.random.RandomState(seed)
    tags = [[f"t{tag}" for tag in set(rng.zipf(1.5, 3) % (rows // 2))] for _ in range(rows)]
    return pd.DataFrame({"tags": tags, "y": rng.zipf(1.6, rows) % rows, "g": rng.randint(rows // 2, size=rows)})


@pytest.mark.parametrize("rows", [40, 300])
@pytest.mark.parametrize("group", [None, "g"])
@pytest.mark.parametrize("target", [{"labels": "tags"}, {"as_class": "y"}])
def test_train_comes_first_for_a_rare_class(target, group, rows):
    table = long_tail(0, rows)
    [column] = target.values()
    trains = [
        fm.split_parts(table, "test=2,valid=2,train=6", group=group, **target)[2],
        fm.split_holdout(table, 0.4, group=group, **target)[0],
    ]
    for train in trains:
        assert set(train[column].explode()) == set(table[column].explode())
        assert abs(len(train) - 0.6 * rows) <= rows // 100


def test_train_comes_first_for_a_class_of_two_boxes():
    # With the two images of class 1 in valid and test, classes 2 and 3 would reach every part.
    boxes = [[1, 2, 3], [1, 2, 3], [2, 3, 2, 3], *[[0]] * 17]
    for number, classes in enumerate(boxes):
        lines = "".join(f"{kind} 0.5 0.5 0.1 0.1\n" for kind in classes)
        write_tree("set", {f"images/{number}.jpg": str(number), f"labels/{number}.txt": lines})
    write_tree("set", {"classes.txt": "a\nb\nc\nd\n"})
    for seed in range(8):
        fm.split_file("set", f"out{seed}/", seed=seed)
        assert any("train" in path.parts for path in Path(f"out{seed}").rglob("[01].txt"))


@pytest.mark.parametrize("command", ["split patients.csv", "split sales.csv --time date"])
def test_sizes_that_could_be_rows_are_said_to_be_shares(run, command):
    said = run(f"{command} --sizes train=4,test=1")
    assert "Read --sizes as shares" in said and "'train=*,test=1'" in said
    for sizes in ("80/20", "0.8/0.2", "'train=*,test=1'"):
        assert "as shares" not in run(f"{command} --sizes {sizes}")
