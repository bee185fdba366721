"""A COCO file as a table."""

import gzip
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from coco_helpers import instances, load, save
from helpers import ROOT
from pycocotools.coco import COCO

import foldmaker as fm

PARTS = ("train", "valid", "test")


def parts_of(coco, folder="parts"):
    """Load the parts, and assert that they hold each image and annotation once, as it was."""
    parts = [load(f"{folder}/{name}.json") for name in PARTS]
    for key in ("images", "annotations"):
        written = [json.dumps(item) for part in parts for item in part.get(key) or []]
        assert sorted(written) == sorted(map(json.dumps, coco.get(key) or []))
    for part in parts:
        assert list(part) == list(coco)
        assert all(part[key] == coco[key] for key in coco if key not in ("images", "annotations"))
        assert {one["image_id"] for one in part.get("annotations") or []} <= {one["id"] for one in part["images"]}
    return parts


def assert_even(counts):
    totals = sum(counts, Counter())
    for found, share in zip(counts, (0.8, 0.1, 0.1), strict=True):
        assert all(abs(found[name] - share * total) < 1.5 for name, total in totals.items())


def test_parts_are_coco_and_balanced_on_boxes(run):
    coco = save("a.json", instances(200) | {"own": [1, {"a": None}]})
    run("split a.json -o parts/")
    parts = parts_of(coco)
    assert_even([Counter(one["category_id"] for one in part["annotations"]) for part in parts])
    assert [len(COCO(f"parts/{name}.json").imgs) for name in PARTS] == [160, 20, 20]
    assert "classes=cat" in run("check parts/")
    assert "classes=cat" in run("check parts/train.json parts/valid.json")


@pytest.mark.parametrize("value", ["1.10", "1E5", "1e999", "NaN", "-Infinity", r'"NaN \ud83d \\ud \u00e9"', "9" * 30])
def test_values_keep_their_spelling(run, value):
    coco = instances() | {"own": "?"}
    for item in (coco["images"][3], coco["annotations"][3]):
        item["own"] = "?"
    Path("a.json").write_text("\ufeff" + json.dumps(coco, indent=1).replace('"?"', value), encoding="utf-8")
    run("split a.json -o parts/")
    run("make a.json")
    assert sum(Path(f"parts/{name}.json").read_text().count(f'"own": {value}') for name in PARTS) == 5
    assert Path("a_folds.json").read_text().count(f'"own": {value}') == 3
    assert len(COCO("a_folds.json").imgs) == 40


def with_string_ids(coco):
    for key, field in (("images", "id"), ("annotations", "image_id")):
        for item in coco[key]:
            item[field] = f"x{item[field]}" if item[field] % 2 else item[field] + 2**70


def as_captions(coco):
    del coco["categories"]
    coco["annotations"] = [
        {"id": one["id"], "image_id": one["image_id"], "caption": "a"} for one in coco["annotations"]
    ]


@pytest.mark.parametrize(
    ("change", "has_boxes"),
    [
        (with_string_ids, True),
        (as_captions, False),
        (lambda coco: coco.pop("categories"), True),
        (lambda coco: coco.pop("annotations"), False),
        (lambda coco: coco.update(annotations=None), False),
        (lambda coco: coco["annotations"][0].pop("category_id"), True),
        (lambda coco: [image.pop("file_name") for image in coco["images"]], True),
        (lambda coco: coco["images"][7].update(classes="own", meta={"a": [1]}), True),
    ],
)
def test_other_kinds_of_coco(run, change, has_boxes):
    coco = instances()
    change(coco)
    save("a.json", coco)
    assert ("balanced on" in run("split a.json -o parts/")) == has_boxes
    parts_of(coco)
    run("check parts/")
    run("make a.json -o folds.parquet")


def test_panoptic_segments_are_the_boxes(run):
    coco = instances(200)
    coco["annotations"] = [
        {"image_id": number, "segments_info": [one for one in coco["annotations"] if one["image_id"] == number]}
        for number in range(1, 201)
    ]
    save("a.json", coco)
    run("split a.json -o parts/")
    segments = [[found for one in part["annotations"] for found in one["segments_info"]] for part in parts_of(coco)]
    assert_even([Counter(segment["category_id"] for segment in found) for found in segments])


@pytest.mark.parametrize("name", ["{}.jpg", "{}_jpg.rf.{}.jpg"])
def test_images_with_one_file_stay_together(run, name):
    coco = instances()
    for image in coco["images"]:
        image["file_name"] = name.format(image["id"] % 20, image["id"])
    save("a.json", coco)
    run("make a.json -o folds.csv")
    folds = pd.read_csv("folds.csv")
    assert folds.groupby(folds.id % 20).kfold.nunique().max() == 1

    for side, images in (("train", coco["images"][:30]), ("valid", coco["images"][30:])):
        save(f"{side}.json", coco | {"images": images, "annotations": []})
    assert "file_name" in run("check train.json valid.json", status=1)


@pytest.mark.parametrize("options", ["-g scene", r"-g file_name --group-pattern '^s(\d+)_'"])
def test_an_images_keys_are_columns(run, options):
    coco = instances()
    for image in coco["images"]:
        image["file_name"] = f"s{image['scene']}_{image['id']}.jpg"
    save("a.json", coco)
    run(f"make a.json {options} -o folds.csv")
    folds = pd.read_csv("folds.csv")
    assert list(folds) == ["id", "file_name", "scene", "classes", "kfold"]
    assert folds.groupby("scene").kfold.nunique().max() == 1
    assert sum(len(json.loads(cell)) for cell in folds.classes) == len(coco["annotations"])


def test_inner_keys_of_images_may_differ_between_parts(run):
    coco = instances()
    for image in coco["images"]:
        image["meta"] = {"place": image["scene"], f"key {image['id']}": []}
    save("a.json", coco)
    run("split a.json -g meta.place -o parts/")
    scenes = [{image["scene"] for image in part["images"]} for part in parts_of(coco)]
    assert sum(map(len, scenes)) == len(set.union(*scenes))
    run("check parts/ -g meta.place")


def test_one_output_is_coco_with_a_fold_in_each_image(run, refused):
    coco = save("a.json", instances())
    run("make a.json --holdout 0.2")
    folded, held = load("a_folds.json"), load("a_folds_holdout.json")
    assert {image["kfold"] for image in folded["images"]} == set(range(5))
    assert len(held["images"]) == 8
    assert len(folded["annotations"]) + len(held["annotations"]) == len(coco["annotations"])
    run("check a_folds.json --holdout-file a_folds_holdout.json")
    refused("make a_folds.json", "--replace")
    run("make a_folds.json --replace -k 2 -o again.json")
    assert Path("again.json").read_text().count("kfold") == 32

    run("export a_folds.json -o exported/")
    run("make a.json --holdout 0.2 -o folds/")
    expected = {image["id"] for image in folded["images"] if image["kfold"] == 3}
    for folder in ("exported", "folds"):
        assert set(COCO(f"{folder}/valid_3.json").imgs) == expected
        assert "kfold" not in Path(f"{folder}/valid_3.json").read_text()
        run(f"check {folder}/")


def test_only_keeps_the_id_that_annotations_name(run):
    save("a.json", instances())
    run("make a.json --only file_name --keep-order")
    assert [list(image) for image in load("a_folds.json")["images"]] == [["id", "file_name", "kfold"]] * 40


@pytest.mark.parametrize("output", ["parts/", "folds.json.zip"])
def test_compressed_files_and_the_printed_code(output):
    Path("a.json.gz").write_bytes(gzip.compress(json.dumps(instances()).encode()))
    found = {}
    exec(fm.make_file("a.json.gz", output).usage, found)
    assert len(found["valid"]["images"] if output == "parts/" else found["valid"]) == 8


def test_standard_input(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-m", "foldmaker", "split", "-", "-o", "parts/"]
    subprocess.run(command, input=json.dumps(instances()).encode(), check=True, capture_output=True)
    parts_of(instances())


def test_another_encoding_is_named(run, refused):
    coco = instances(names=("caf\xe9", "b"))
    Path("a.json").write_bytes(json.dumps(coco, ensure_ascii=False).encode("cp1252"))
    refused("split a.json -o parts/", "--encoding")
    run("split a.json -o parts/ --encoding cp1252")
    parts_of(coco)


@pytest.mark.parametrize(
    ("key", "change", "words"),
    [
        ("annotations", {"image_id": 999}, "1 annotation whose image_id is not the id of any of its images: 999"),
        ("annotations", {"image_id": "7"}, 'any of its images: "7"'),
        ("annotations", {"image_id": None}, "annotations[2].image_id"),
        ("annotations", {"category_id": 9}, "any of its categories: 9"),
        ("images", {"id": 1}, "Several images of a.json have the same id: 1"),
        ("images", {"id": [1]}, "images[2].id"),
        ("categories", {"id": 1}, "Several categories"),
    ],
)
def test_a_broken_reference_is_refused(refused, key, change, words):
    coco = instances()
    coco[key][2].update(change)
    save("a.json", coco)
    refused("split a.json -o parts/", words)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:-900], "truncated"),
        (lambda text: text.replace('"scene": 1', '"scene" 1', 1), "on line 24"),
        (lambda text: text.replace('"scene": 1', '"scene": ' + "[" * 600 + "]" * 600, 1), "nested"),
        (lambda text: text.replace("2020", "[" * 300_000), "nested"),
    ],
)
def test_damaged_json_is_refused(refused, damage, words):
    Path("a.json").write_text(damage(json.dumps(instances(), indent=1)))
    refused("split a.json -o parts/", words)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_records_with_cocos_keys_stay_records(run, name):
    lines = (json.dumps({"images": [{"id": row, "pad": "x" * 70_000}], "annotations": []}) for row in range(10))
    Path(name).write_text("\n".join(lines))
    assert "on 10 rows" in run(f"make {name}")
