"""A tree of files as an output."""

import errno
import os
import time
from pathlib import Path

import pytest
from helpers import ROOT, tree, write_tree

import foldmaker as fm
from foldmaker.output import placing

NAMES = [f"{kind}/{number}.jpg" for kind, size in (("cat", 24), ("dog", 13), ("owl", 3)) for number in range(size)]


@pytest.fixture(autouse=True)
def photos(here):
    write_tree("in", NAMES)


def within_sides(folder):
    return sorted(path.partition("/")[2] for path in tree(folder))


@pytest.mark.parametrize("how", ["copy", "hardlink", "symlink"])
def test_each_file_lands_once_and_each_class_in_each_part(run, how, has_symbolic_links):
    if how == "symlink" and not has_symbolic_links:
        pytest.skip("needs symbolic links")
    before = tree("in")
    run(f"split in -y folder --files {how} -o deep/out/")
    assert {path.partition("/")[2]: data for path, data in tree("deep/out").items()} == before == tree("in")
    assert len(tree("deep/out")) == 40 and len(list(Path("deep/out").glob("[!.]*/*"))) == 9
    one = next(Path("deep/out/test/owl").iterdir())
    assert (one.is_symlink(), one.samefile(f"in/owl/{one.name}")) == (how == "symlink", how != "copy")


def test_imagefolder_reads_the_tree(run):
    datasets = pytest.importorskip("datasets")
    run(f"split {ROOT}/sample_data/photos -y folder -o out/")
    loaded = datasets.load_dataset("imagefolder", data_dir="out", cache_dir="cache")
    assert {name: len(part) for name, part in loaded.items()} == {"train": 24, "validation": 3, "test": 3}
    assert loaded["test"].features["label"].names == ["circle", "square", "triangle"]


@pytest.mark.parametrize("order", ["", "--no-shuffle"])
def test_folds_have_a_folder_each_and_the_holdout_is_in_none(run, order):
    run(f"make in -y folder -k 3 --holdout 0.25 -o out/ {order}")
    rest = sorted(set(NAMES) - set(tree("out/holdout")))
    assert len(rest) == 30 and all(within_sides(f"out/{fold}") == rest for fold in range(3))
    assert sorted(name for fold in range(3) for name in tree(f"out/{fold}/valid")) == rest


def test_a_class_folder_that_a_side_lacks_is_warned_of(run):
    assert "number their classes differently" in run("make in -y folder -o out/")
    assert "number their classes" not in run("split in -y folder -o out/")


def test_a_split_tree_can_be_exported(run, refused):
    run("make in -y folder -o folds/")
    refused("export folds -o again/", "already has a folder for each split")
    run("split in -y folder -o out/")
    run("export out -o again/")
    assert tree("again/0/valid") == tree("out/valid") and tree("again/0/train") == tree("out/train")


def test_a_format_gives_lists_or_tables_instead(run, refused):
    run("split in -y folder --format txt -o out/")
    assert sorted(b"".join(tree("out").values()).decode().split()) == sorted(NAMES)
    refused("split in -y folder --format csv --files symlink -o out/", "--files would do nothing")
    refused("split in -y folder --only path -o out/", "--only would do nothing")
    refused("split iris.csv --files copy", "--files would do nothing")


def test_a_rerun_leaves_nothing_stale_and_keeps_what_is_not_ours(run):
    run("make in -y folder -o out/")
    others = {"notes.txt": b"a", "0/train/labels.cache": b"b", "4/valid/.DS_Store": b"c"}
    write_tree("out", others)
    run("split in -y folder -o out/")
    run("split in -y folder -o out/ --seed 1")
    assert sorted(path.partition("/")[2] for path in tree("out") if path.endswith(".jpg")) == sorted(NAMES)
    run("split iris.csv -o out/")
    assert all(Path("out", name).read_bytes() == data for name, data in others.items())
    assert not list(Path("out").rglob("*.jpg"))


def test_someone_elses_work_stops_a_rerun(run, refused):
    write_tree("theirs", ["train/cat/1.jpg"])
    refused("split in -y folder -o theirs/", "theirs/train/cat/1.jpg was not written by foldmaker")
    run("split in -y folder -o out/")
    added = Path("out/train/cat/mine.jpg")
    added.write_bytes(b"mine")
    refused("make in -y folder -o out/", "mine.jpg was not written")
    added.unlink()
    edited = next(Path("out/valid/cat").iterdir())
    os.utime(edited, (time.time() + 5,) * 2)
    refused("split in -y folder -o out/", edited.name, "has changed since")


def test_an_input_is_never_in_harms_way(run, refused, has_symbolic_links):
    refused("split in -y folder -o in/out/", "lies inside it")
    refused("make in -y folder -o in/folds.csv", "lies inside it")
    run("split in -y folder -o out/")
    refused("split out/train/cat -o out/", "The input out/train/cat lies inside", "never replaced")
    if not has_symbolic_links:
        pytest.skip("needs symbolic links")
    run("split out -y folder -o linked/ --files symlink")
    refused("split linked -y folder -o out/ --files symlink", "never replaced")


@pytest.mark.parametrize(
    ("failure", "status", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 2, "No space left"),
        (PermissionError(errno.EACCES, "Permission denied"), 2, "in/dog/7.jpg"),
        (KeyboardInterrupt(), 130, "Interrupted"),
    ],
)
def test_a_failure_leaves_the_old_tree_whole(run, monkeypatch, failure, status, words):
    run("split in -y folder -o out/")
    before = sorted(Path("out").rglob("*"))
    copy = placing._PLACERS["copy"]

    def failing(source, target):
        if source.endswith(b"dog/7.jpg"):
            raise failure
        copy(source, target)

    monkeypatch.setitem(placing._PLACERS, "copy", failing)
    monkeypatch.setattr("foldmaker.table.sample_files.FILES_A_STEP", 2)
    assert words in run("split in -y folder -o out/ --seed 1", status)
    assert sorted(Path("out").rglob("*")) == before


def test_the_printed_code_finds_each_side():
    found = {}
    exec(fm.split_file("in", "out/", stratify="folder").usage, found)
    assert [len(tree(found[side])) for side in ("train", "valid", "test")] == [32, 4, 4]
    exec(fm.make_file(ROOT / "sample_data/yolo", "out/", k=2, holdout=0.2).usage, found)
    assert [len(tree(found[side] / "images")) for side in ("train", "valid", "holdout")] == [8, 8, 4]
    assert Path(found["data"]).samefile("out/1/data.yaml")


def test_a_hard_link_is_to_the_file_that_a_symbolic_one_leads_to(run):
    Path("cache").mkdir()
    for number in range(10):
        Path(f"cache/{number}.jpg").symlink_to(f"../in/cat/{number}.jpg")
    run("split cache --files hardlink")
    assert sorted(tree("cache_split").values()) == sorted(tree("cache").values())
