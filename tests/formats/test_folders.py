"""A folder of files as a table: what is a sample, what follows it, and what stays together."""

import os
from pathlib import Path

import pandas as pd
import pytest
from helpers import counts, notes, read, spread, tree, write_tree

import foldmaker as fm

SIDES = ("train", "valid", "test")


def numbered(*forms, count=10):
    return [form.format(number) for number in range(count) for form in forms]


def table_of(run, names, options=""):
    write_tree("in", names)
    run(f"make in --keep-order -k 2 {options}")
    return pd.read_csv("in_folds.csv", keep_default_na=False, dtype=str)


def test_a_folder_is_a_sorted_table_that_gets_the_folds_of_any_other(run):
    names = numbered("cat/{}.jpg", "dog/{}.jpg")
    clutter = [".DS_Store", "cat/Thumbs.db", "cat/._1.jpg", "__MACOSX/cat/1.jpg", ".git/2.jpg"]
    table = table_of(run, names + clutter, "-y folder")
    assert list(table) == ["path", "folder", "kfold"] and table.path.tolist() == sorted(names)
    assert table.kfold.astype(int).tolist() == fm.fold_ids(table[["folder"]], 2, stratify="folder").tolist()


def test_several_folders_must_be_called_classes_or_subjects(refused):
    write_tree("in", numbered("a/{}.jpg", "b/{}.jpg"))
    refused("split in", "'a', 'b'", "-y folder", "-g folder")


@pytest.mark.parametrize(
    ("form", "folders"),
    [
        ("{}/visit1/{}.jpg", {"a", "b"}),
        ("data/images/{}/{}.jpg", {"a", "b"}),
        ("train/train/{}/{}.jpg", {"a", "b"}),
        ("{}/images/{}.jpg", {"a", "b"}),
        ("{}/{}.pdf", {"a", "b"}),
        ("{}/{}.txt", {"a", "b"}),
        ("{}/1.2.840.{}", {"a", "b"}),
    ],
)
def test_folder_is_the_first_level_that_tells_samples_apart(run, form, folders):
    names = [form.format(folder, number) for folder in "ab" for number in range(4)]
    table = table_of(run, names, "-g folder")
    assert set(table.folder) == folders and len(table) == 8


@pytest.mark.parametrize(
    "classes",
    [
        ("bus", "car", "train"),
        ("mask", "no_mask"),
        ("with_mask", "without_mask"),
        ("test_1", "test_2"),
        ("with_mask", "normal"),
        ("mask", "helmet"),
        ("Ann", "Bob"),
        ("Ford GT", "Audi"),
        ("audio", "video"),
        tuple(map(str, range(30))),
    ],
)
def test_a_class_may_be_named_like_a_side_or_a_mask(run, classes):
    table = table_of(run, numbered(*(name + "/{}.jpg" for name in classes)), "-y folder")
    assert table.folder.value_counts().to_dict() == dict.fromkeys(classes, 10)


@pytest.mark.parametrize(
    ("sample", "sidecar"),
    [
        ("{}.jpg", "{}.xml"),
        ("{}.jpg", "{}.jpg.json"),
        ("{}.wav", "{}.txt"),
        ("{}.tif", "{}_mask.tif"),
        ("{}_sat.jpg", "{}_mask.png"),
        ("a.b {}.JPG", "a.b {}-seg.PNG"),
        ("images/{}.jpg", "masks/{}.png"),
        ("images/img_{}.png", "masks/mask_{}.png"),
        ("images/{}.png", "depth/{}.png"),
        ("photos/{}.jpg", "Annotations/{}_L.png"),
        ("train/x{}.png", "trainannot/x{}.png"),
        ("PNGImages/F{}.png", "PedMasks/F{}_mask.png"),
        ("photo/{}.png", "mask/{}.png"),
        ("images/train/{}.jpg", "masks/training/{}.png"),
        ("training/image_2/{}.png", "training/calib/{}.txt"),
        ("leftImg8bit/train/ulm/u_{}_leftImg8bit.png", "gtFine/train/ulm/u_{}_gtFine_labelIds.png"),
        ("train/{}.jpg", "train_masks/{}_mask.gif"),
        ("Task1_Input/x{}.jpg", "Task1_GroundTruth/x{}_segmentation.png"),
        ("imagesTr/la_{}_0000.nii.gz", "labelsTr/la_{}.nii.gz"),
        ("case{}/imaging.nii.gz", "case{}/segmentation.nii.gz"),
        ("c{0}/images/c{0}.png", "c{}/masks/f00d.png"),
        ("images/caf\u00e9{}.jpg", "masks/cafe\u0301{}.png"),
    ],
)
def test_a_sidecar_follows_its_sample(run, sample, sidecar):
    table = table_of(run, numbered(sample, sidecar), "-g path")
    assert table.path.tolist() == numbered(sample) and table.iloc[:, 2].tolist() == numbered(sidecar)
    run("split in -g path -o out/")
    side_of = {data.decode(): path.split("/")[0] for path, data in tree("out").items()}
    assert len(tree("out")) == 20
    assert [side_of[name] for name in numbered(sample)] == [side_of[name] for name in numbered(sidecar)]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (numbered("{}.jpg", "{}.png"), ["10 '.jpg' files", "10 '.png' files", "'0.jpg', '0.png'"]),
        (numbered("images/a{}.jpg", "masks/b{}.png"), ["'images/a0.jpg'", "'masks/b0.png'", "match none"]),
        ([*numbered("{}.jpg", "{}.xml"), "3.png"], ["'3.xml' could belong to any of '3.jpg', '3.png'"]),
        (numbered("A/{}.png", "B/{}.png", "label/{}.png"), ["'label/0.png'", "match none"]),
        ([*numbered("{}.ply"), "preview.png"], ["1 '.png' file", "10 '.ply' files"]),
    ],
)
def test_an_unclear_sample_is_an_error_that_says_what_was_found(refused, names, words):
    write_tree("in", names)
    refused("make in", "unclear", *words)


@pytest.mark.parametrize(
    "forms",
    [
        ("imagesTr/la{}_0000.nii.gz", "labelsTr/la{}.nii.gz", "imagesTr/la{}_0001.nii.gz"),
        ("images/{}_training.tif", "1st_manual/{}_manual1.gif", "mask/{}_training_mask.gif"),
    ],
)
def test_several_files_follow_one_sample(run, forms):
    table = table_of(run, numbered(*forms))
    assert table.path.tolist() == numbered(forms[0]) and table.mask_path.tolist() == numbered(forms[1])
    run("split in")
    assert [len(tree(f"in_split/{side}")) for side in SIDES] == [24, 3, 3]


@pytest.mark.parametrize(
    ("others", "rows"),
    [
        (["preview.png"], 40),
        (["data/train/a/3.txt"], 40),
        (numbered("data/test/unknown/{}.jpg"), 40),
        (numbered("data/ground_truth/b/v{}_mask.png"), 40),
        (numbered("data/again/train/a/x{}.jpg", "data/again/val/b/x{}.jpg"), 60),
    ],
)
def test_what_comes_with_class_folders_is_no_class(run, others, rows):
    names = numbered("data/train/a/{}.jpg", "data/train/b/{}.jpg", "data/val/a/v{}.jpg", "data/val/b/v{}.jpg")
    table = table_of(run, names + others, "-y folder")
    assert set(table.folder) == {"a", "b"} and len(table) == rows


def test_orphans_and_other_files_are_named(run):
    write_tree("in", [*numbered("images/{}.jpg", "masks/{}.png"), "masks/lost.png", "images/bare.jpg", "README.md"])
    told = run("split in")
    assert "1 orphan" in told and "masks/lost.png" in told and "README.md" in told and "images/bare.jpg" in told
    assert len(tree("in_split")) == 21


def test_a_speaker_in_the_name_stays_whole(run):
    names = [f"{digit}_{speaker}_{take}.wav" for digit in "012" for speaker in "abcdef" for take in "01"]
    table = table_of(run, names, r"-g path --group-pattern '^\d_([a-z]+)_'")
    assert (table.groupby(table.path.str[2]).kfold.nunique() == 1).all()


def test_equal_files_and_roboflow_copies_stay_together(run):
    files = {f"{number}.jpg": bytes([number // 2]) * 5000 for number in range(40)}
    files |= {f"p{number // 3}_jpg.rf.{number:032x}.jpg": str(number).encode() for number in range(30)}
    table = table_of(run, files)
    keys = [files[path][:1] if path[0] != "p" else path[:2] for path in table.path]
    assert (table.groupby(pd.Series(keys).astype(str)).kfold.nunique() == 1).all()


def test_files_that_differ_in_any_byte_or_are_empty_are_not_copies(run):
    files = {f"{number}.wav": bytes(number * 100) + b"x" + bytes(9000 - number * 100) for number in range(90)}
    write_tree("in", files | {"a.wav": b"", "b.wav": b""})
    with notes():
        assert fm.make_file("in").groups is None


def test_a_file_of_a_size_of_its_own_is_not_opened(run, monkeypatch):
    write_tree("in", {f"{number}.jpg": bytes([number]) * max(number, 2) for number in range(1, 11)})
    opened, real = [], os.open
    monkeypatch.setattr(
        os, "open", lambda path, *rest, **more: opened.append(os.fsdecode(path)) or real(path, *rest, **more)
    )
    run("make in")
    assert sorted(path for path in opened if path.endswith(".jpg")) == ["in/1.jpg", "in/2.jpg"]


def test_placeholders_are_named_as_the_cause(refused):
    write_tree("in", dict.fromkeys(numbered("{}.jpg"), b"x"))
    refused("make in", "same bytes")


@pytest.mark.parametrize("sources", ["in", "in/train in/val"])
def test_check_finds_what_is_on_two_sides(run, sources):
    files = {name: name.encode() for name in numbered("train/a/p{}_1.jpg", "val/a/q{}_1.jpg")}
    write_tree("in", files)
    options = r"-g path --group-pattern '([a-z]\d)_'"
    assert "no fault" in run(f"check {sources} {options}")
    leaks = {"val/a/p3_2.jpg": b"1", "val/a/z1_1.jpg": files["train/a/p5_1.jpg"]}
    write_tree("in", leaks | {"train/a/r1_jpg.rf.ab12.jpg": b"22", "val/a/r1_jpg.rf.cd34.jpg": b"333"})
    faults = fm.check(sources.split(), group="path", group_pattern=r"([a-z]\d)_").faults
    assert [fault.count for fault in faults] == [2, 1, 1]
    assert "p5_1.jpg" in str(faults[1]) and "z1_1.jpg" in str(faults[1]) and "Roboflow" in str(faults[2])


def test_a_tree_is_split_afresh_and_no_two_files_share_a_path(run):
    names = numbered(*(f"{side}/{kind}/{{}}{end}" for side in SIDES for kind in "ab" for end in (".jpg", "_mask.png")))
    write_tree("in", [*names, "test/a/0_train.jpg"])
    assert "Renamed 40 samples" in run("split in -y folder -o out/")
    files = {path: data.decode() for path, data in tree("out").items()}
    assert sorted(files.values()) == sorted([*names, "test/a/0_train.jpg"])
    for path, origin in files.items():
        assert path.split("/")[1] == origin.split("/")[1]
        if path.endswith("_mask.png"):
            assert files[path.replace("_mask.png", ".jpg")] == origin.replace("_mask.png", ".jpg")


def test_an_old_side_can_be_pinned(run):
    write_tree("in", numbered("train/a{}.jpg", "val/b{}.jpg", "test/c{}.jpg"))
    run("split in --sizes 1/1/1 --pin test:split=test -o out/")
    assert sorted(tree("out/test")) == numbered("c{}.jpg")


def test_a_test_set_without_labels_is_not_mixed_in(run):
    write_tree("in", numbered("train/a/{}.jpg", "train/b/{}.jpg", "test/{}.jpg"))
    assert "Left out the 10 samples of 'test'" in run("split in -y folder -o out/")
    assert len(tree("out")) == 20


def test_numbered_folders_are_splits_only_if_they_hold_the_same_files(run, refused):
    table = table_of(run, numbered("0/train/{}.png", "0/test/t{}.png", "1/train/{}.png", "1/test/t{}.png"), "-y folder")
    assert counts(table.kfold, table.folder).tolist() == [[10, 10], [10, 10]]
    run("make in -y folder -o folds/ -k 3 --holdout 0.2")
    assert fm.check("folds").ok and fm.check("folds").split_count == 3
    refused("make folds -y folder", "3 splits of the same files")
    held = next(Path("folds/holdout").rglob("*.png"))
    Path("folds/1/train/0/again.png").write_bytes(held.read_bytes())
    assert not fm.check("folds").ok


def test_folds_extend_to_new_files(run):
    old = table_of(run, numbered("a/{}.jpg", "b/{}.jpg"), "-y folder")
    write_tree("in", numbered("a/new{}.jpg"))
    run("make in -y folder --extend in_folds.csv --id path")
    new = read("in_folds.csv")
    assert new.set_index("path").kfold[old.path].tolist() == old.kfold.astype(int).tolist()
    assert len(new) == 30 and spread(new.kfold, new.folder) == 0


def test_a_name_that_is_not_utf8_survives_in_a_tree_and_is_named_for_a_table(run, refused):
    try:
        odd = os.fsdecode(b"caf\xe9")
        write_tree("in", dict(zip([*numbered("{}.jpg"), f"{odd}.jpg", f"{odd}.xml"], "abcdefghijkl", strict=True)))
    except OSError, UnicodeError:
        pytest.skip("This file system has only UTF-8 names.")
    refused("make in", r"caf\xe9.jpg", "not UTF-8")
    run("split in")
    assert sorted(Path(path).name for path in tree("in_split")) == sorted(tree("in"))


def test_bad_links_are_named(refused):
    write_tree("in", numbered("a/{}.jpg"))
    Path("in/a/back").symlink_to("..")
    refused("make in", "in/a/back", "loop")
    Path("in/a/back").unlink()
    Path("in/a/gone.jpg").symlink_to("nowhere")
    refused("make in", "in/a/gone.jpg", "cannot be followed")


def test_parquet_parts_are_still_a_dataset_beside_a_few_pictures(run, refused):
    Path("in").mkdir()
    read("iris.csv").to_parquet("in/000000_0")
    run("make in")
    assert len(read("in_folds.parquet")) == 150
    Path("in/000000_0").rename("in/metadata.parquet")
    write_tree("in", ["plot.png"])
    refused("make in", "plot.png cannot be read as Parquet")
    assert len(table_of(run, numbered("{}.png"))) == 11
