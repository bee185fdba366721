"""YOLO data sets."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import read, tree, write_tree

BOX = " 0.5 0.5 0.2 0.2"
POLYGON = " 0.1 0.1 0.9 0.1 0.5 0.9"


def data_set(image="images/{n}.jpg", label="labels/{n}.txt", shape=BOX, images=60):
    """Every image has the same labels, but very different numbers of boxes."""
    rng = np.random.RandomState(0)
    files = {}
    for number in range(images):
        names = {"n": number, "side": ("train", "val")[number % 2]}
        classes = [0] * rng.randint(1, 30) + [1] * rng.randint(1, 4) + [2] * (number % 12 == 0)
        files[image.format(**names)] = f"image {number}"
        files[label.format(**names)] = "".join(f"{code}{shape}\n" for code in classes)
    return files


def boxes_in(folder):
    lines = b"".join(tree(f"{folder}/labels").values()).splitlines()
    return np.bincount([int(line.split()[0]) for line in lines], minlength=3)


@pytest.mark.parametrize("shape", [BOX, POLYGON])
@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("images/{n}.jpg", "labels/{n}.txt"),
        ("images/{side}/{n}.jpg", "labels/{side}/{n}.txt"),
        ("{side}/images/{n}.jpg", "{side}/labels/{n}.txt"),
        ("obj_data/{n}.v1.JPG", "obj_data/{n}.v1.txt"),
    ],
)
def test_boxes_are_even_and_labels_lie_where_ultralytics_looks(run, image, label, shape):
    files = data_set(image, label, shape)
    write_tree("in", files)
    run("make in -o out/")
    assert np.ptp([boxes_in(f"out/{fold}/valid") for fold in range(5)], axis=0).max() <= 1
    config = yaml.safe_load(Path("out/3/data.yaml").read_text())
    assert config == {"train": "train/images", "val": "valid/images", "names": {0: "0", 1: "1", 2: "2"}}
    images = [path for side in ("train", "val") for path in Path("out/3", config[side]).iterdir()]
    assert len(images) == 60
    for path in images:
        number = int(path.read_text().split()[1])
        own = files[label.format(n=number, side=("train", "val")[number % 2])]
        assert (path.parent.parent / "labels" / f"{path.stem}.txt").read_text() == own


def test_boxes_are_counted_within_groups_too(run):
    write_tree("in", data_set(images=200))
    run(r"make in -g path --group-pattern '(\d\d?)\.' -o out/")
    assert np.ptp([boxes_in(f"out/{fold}/valid") for fold in range(5)], axis=0).max() <= 1


def test_data_yaml_keeps_names_and_other_keys(run):
    old = "path: /old\ntrain: ../a\nval: ../b\ntest:\nnc: 3\nnames: [no, 007, 'é, x']\nroboflow: {version: 2}\n"
    write_tree("in", data_set() | {"data.yaml": old, "images/empty.jpg": "nothing"})
    assert "background" in run("split in -o out/")
    sides = {"train": "train/images", "val": "valid/images", "test": "test/images"}
    kept = {"nc": 3, "names": ["no", "007", "é, x"], "roboflow": {"version": 2}}
    assert yaml.safe_load(Path("out/data.yaml").read_bytes()) == sides | kept
    run("split in -o out/ --sizes 8/2")
    assert yaml.safe_load(Path("out/data.yaml").read_bytes())["val"] == "test/images"
    run("make in -o out/ --holdout 0.2")
    assert Path("out/0", yaml.safe_load(Path("out/0/data.yaml").read_bytes())["test"]).samefile("out/holdout/images")


def test_the_table_lists_each_box_however_the_files_were_saved(run):
    labels = {"labels/0.txt": f"\ufeff1{BOX}\r\n\r\n 1.0\t{BOX} \r\n0{BOX}", "labels/1.txt": ""}
    write_tree("in", data_set() | labels | {"labels/classes.txt": "\ufeffred cell\r\nwhite\r\nplatelet\r\n\r\n"})
    run("make in --keep-order")
    run("make in --keep-order -o folds.parquet")
    expected = [["white", "white", "red cell"], []]
    assert list(map(json.loads, read("in_folds.csv").classes[:2])) == expected
    assert list(map(list, read("folds.parquet").classes[:2])) == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 0.5 0.5 0.2", "5 numbers"),
        ("0 0.5 0.5 0.2 0.2 0.9", "5 numbers"),
        ("cat" + BOX, "only numbers"),
        ("0 0,5 0,5 0,2 0,2", "only numbers"),
        ("0 nan 0.5 0.2 0.2", "only numbers"),
        ("1.5" + BOX, "whole number"),
        ("-1" + BOX, "whole number"),
        ("3" + BOX, "only 3 classes"),
        ("0 120 80 30 30", "from 0 to 1"),
    ],
)
def test_a_malformed_label_is_an_error_with_its_file_and_line(refused, monkeypatch, line, words):
    monkeypatch.setattr("foldmaker.table.sample_files.FILES_A_STEP", 7)
    write_tree("in", data_set() | {"classes.txt": "a\nb\nc\n", "labels/42.txt": f"0{BOX}\n\n{line}\n"})
    refused("split in", "Line 3 of in/labels/42.txt", words)


def test_key_points_follow_kpt_shape(run):
    write_tree("in", data_set(shape=BOX + " 0.1 0.1 2") | {"pose.yaml": "kpt_shape: [1, 3]\nnc: 3"})
    run("split in -o out/")
    assert yaml.safe_load(Path("out/data.yaml").read_bytes())["kpt_shape"] == [1, 3]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"data.yaml": "names: [a, b"}, "is not YAML"),
        ({"data.yaml": "names: {1: a, 2: b, 3: c}"}, "numbered from 0"),
        ({"data.yaml": "nc: 2\nnames: [a, b, c]"}, "nc must be"),
        ({"classes.txt": "a\n\nb\nc"}, "Line 2"),
        ({"classes.txt": "a\nb\nc", "labels/classes.txt": "b\na\nc"}, "different classes"),
    ],
)
def test_unsure_class_names_are_an_error(refused, files, words):
    write_tree("in", data_set() | files)
    refused("make in", words)


def test_captions_are_no_yolo_labels(run):
    write_tree("in", {name: f"a photo of {name}" for name in data_set("{n}.jpg", "{n}.txt")})
    run("split in -o out/")
    assert len(tree("out")) == 120 and not Path("out/train/images").exists()


POSE = "kpt_shape: [2, 3]\nnc: 3"
POINTS = " 0.1 0.1 2 0.2 0.2 1"


@pytest.mark.parametrize(
    ("config", "label", "words"),
    [
        ("nc: 3", "0 1.01 -0.01 0 1.01", None),
        ("nc: 3", "0 0.5 0.5 -0.001 0.2", "from 0 to 1"),
        ("nc: 3", "0 1.02 0.5 0.2 0.2", "from 0 to 1"),
        ("nc: 3", "0 1e39 0.5 0.2 0.2", "only numbers"),
        ("nc: '3.0'", "0\u00a00.5 0.5 0.2 0.2\f1" + BOX, None),
        ("nc: 3", "0 0.5 -0.2 1.03 0.5 0.5 0.6", None),
        ("nc: 3", "0 0 0.1 1.03 0.5 0.5 0.6", "from 0 to 1"),
        ("nc: 3", "0 10 10 90 10 50 90", "from 0 to 1"),
        ("nc: 3", f"0{POLYGON}", None),
        ("nc: 3", f"0{POLYGON}\n1 0.5 0.5", None),
        ("nc: 3", "1 0.5 0.5", "5 numbers"),
        ("nc: 3", f"0{POLYGON}\n1{BOX}", "only one kind"),
        (POSE, "0 1.05 0.5 0.2 0.2" + POINTS, None),
        (POSE, "0 -0.05 0.5 0.2 0.2" + POINTS, "from 0 to 1"),
        (POSE, f"0{BOX} 120 80 2 0.2 0.2 1", "from 0 to 1"),
        (POSE, f"0{BOX} -1 -1 1 0.2 0.2 1", "from 0 to 1"),
        (POSE, f"0{BOX} -1 640 0 0.2 0.2 1", None),
        (POSE, f"0{BOX}", "11 numbers"),
        ("kpt_shape: [3, 2]\nnc: 3", f"0{BOX} 0 0 0.1 0.1 2 0", "from 0 to 1"),
        ("kpt_shape: [1, 6]\nnc: 3", f"0{BOX}{POINTS}", "2 or 3"),
        ("nc: 3.5", f"0{BOX}", "nc must be"),
    ],
)
def test_a_label_passes_just_where_ultralytics_takes_it(run, refused, config, label, words):
    shape = BOX + " 0.1" * 6 if "kpt" in config else BOX
    write_tree("in", data_set(shape=shape, images=12) | {"data.yaml": config, "labels/4.txt": label})
    if words:
        refused("split in", words)
    else:
        run("split in")


def test_boxes_among_polygons_are_not_taken_for_captions(refused):
    files = data_set()
    write_tree("in", files | {name: f"{lines}0{POLYGON}" for name, lines in files.items() if name.endswith(".txt")})
    refused("split in", "only one kind")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"images/x.jfif": "x", "labels/x.txt": f"0{BOX}"}, "images/x.jfif"),
        ({"labels/3.txt": f"\ufeff0{BOX}"}, "3.txt"),
    ],
)
def test_what_ultralytics_would_skip_stops_a_tree_but_not_a_table(run, refused, files, words):
    write_tree("in", data_set() | files)
    refused("split in -o out/", "would skip", words)
    run("split in -o parts.csv")
