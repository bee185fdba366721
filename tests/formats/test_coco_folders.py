"""COCO files in a folder of images."""

from collections import Counter
from pathlib import Path

import pytest
from coco_helpers import instances, load, meanings, save
from pycocotools.coco import COCO

PARTS = ("train", "valid", "test")
ROBOFLOW = "_annotations.coco.json"


def in_tree(folder, name, sides=PARTS):
    """Count the annotations of all sides, and assert that each side lists just its own images."""
    found = Counter()
    for side in (Path(folder, side) for side in sides):
        listed = {image["file_name"] for image in COCO(side / name).imgs.values()}
        assert listed == {path.relative_to(side).as_posix() for path in side.rglob("*.jpg")}
        found += meanings(load(side / name), side)
    return found


LAYOUTS = {
    "roboflow": (f"{{}}/{ROBOFLOW}", "{}", "{}.jpg", ROBOFLOW),
    "official": ("annotations/instances_{}2017.json", "{}2017", "{}.jpg", "instances.json"),
    "sides below images": ("annotations/{}.json", "images/{}", "{}.jpg", "annotations.json"),
    "images below sides": ("{}/labels.json", "{}/data", "{}.jpg", "labels.json"),
    "windows": ("{}/result.json", "{}", ".\\images\\{}.jpg", "result.json"),
}


@pytest.mark.parametrize("sides", [("train", "val"), ("valid", "test")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_old_sides_with_the_same_names_and_ids_are_merged(run, layout, sides):
    path, images, file_name, written = LAYOUTS[layout]
    expected = Counter()
    for seed, (side, names) in enumerate(zip(sides, [("cat", "dog"), ("eel", "cat")], strict=True)):
        coco = instances(30 - 10 * seed, seed, names, file_name)
        expected += meanings(
            save(f"d/{path.format(side)}", coco, f"d/{images.format(side)}"), f"d/{images.format(side)}"
        )
    output = run("split d -o out/")
    assert "balanced on 'classes'" in output
    assert "data.yaml" not in output
    assert in_tree("out", written) == expected
    assert "classes=eel" in run("check out/")
    run("split out -o again/ --seed 1")
    assert in_tree("again", written) == expected


def test_one_file_beside_the_images_keeps_its_ids_in_every_split(run):
    coco = save("d/any name.json", instances(), "d/images")
    Path("d/settings.json").write_text('{"images": 40, "categories": []}')
    Path("d/broken.json").write_text("{oops")
    run("make d -k 2 --holdout 0.2 -o out/")
    sides = ["1/train", "1/valid", "holdout"]
    assert in_tree("out", "any name.json", sides) == meanings(coco, "d/images")
    written = [one for side in sides for one in load(f"out/{side}/any name.json")["annotations"]]
    assert sorted(written, key=lambda one: one["id"]) == coco["annotations"]
    run("check out/")


def test_only_ids_that_clash_change(run):
    save("d/train/a.json", instances(30), "d/train")
    save("d/valid/a.json", instances(10, 1, file_name="v{}.jpg", first_id=29), "d/valid")
    run("split d -o out/")
    ids = {one["file_name"]: one["id"] for side in PARTS for one in load(f"out/{side}/a.json")["images"]}
    assert {name for name, number in ids.items() if name.lstrip("v") != f"{number}.jpg"} == {"v29.jpg", "v30.jpg"}


def test_files_of_the_same_images_stay_apart_and_boxes_count_once(run):
    boxes = 0
    for seed, side in enumerate(["train2017", "val2017"]):
        coco = save(f"d/annotations/instances_{side}.json", instances(20, seed, first_id=1 + 50 * seed), f"d/{side}")
        save(f"d/annotations/person_keypoints_{side}.json", coco | {"annotations": coco["annotations"][:9]})
        captions = [{"id": one["id"], "image_id": one["id"], "tag": one["id"]} for one in coco["images"]]
        save(f"d/annotations/captions_{side}.json", {"images": coco["images"], "annotations": captions})
        boxes += len(coco["annotations"])
    unlabelled = instances(5, first_id=500)
    del unlabelled["annotations"]
    save("d/annotations/image_info_test2017.json", unlabelled, "d/test2017")
    assert "Left out the 5 samples" in run("split d -o out/")
    totals = {path.name: in_tree("out", path.name).total() for path in Path("out/train").glob("*.json")}
    assert totals == {"instances.json": boxes, "person_keypoints.json": 18, "captions.json": 40}
    run("make d -o folds.jsonl")
    assert sum(map(Path("folds.jsonl").read_text().count, ['"cat"', '"dog"', '"eel"'])) == boxes


def test_yolo_labels_decide_the_folds_and_coco_follows(run):
    coco = save("a.json", instances(), "d/images")
    Path("d/labels").mkdir()
    for number in range(1, 41):
        Path(f"d/labels/{number}.txt").write_text(f"{number % 2} 0.5 0.5 0.1 0.1\n")
    run("make d -o before.csv")
    save("d/a.json", coco)
    run("make d -o after.csv")
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()
    assert "data.yaml" in run("split d -o out/")
    assert in_tree("out", "a.json") == meanings(coco, "d/images")


@pytest.mark.parametrize("path", ["{}/a.json", "annotations/instances_{}.json"])
def test_a_missing_image_is_not_taken_from_another_side(refused, path):
    for seed, side in enumerate(["train", "val"]):
        save(f"d/{path.format(side)}", instances(20, seed), f"d/{side}")
    Path("d/val/7.jpg").unlink()
    refused("split d -o out/", "1 image whose file is not among the samples: '7.jpg'")


@pytest.mark.parametrize("name", ["../x.jpg", "a/../../x.jpg", "..\\x.jpg", "/x.jpg", "C:\\x.jpg", None])
def test_a_name_that_leads_nowhere_within_the_folder_is_refused(refused, name):
    coco = save("d/a.json", instances(), "d/images")
    Path("x.jpg").write_text("x")
    coco["images"][3]["file_name"] = name
    save("d/a.json", coco)
    refused("split d -o out/", "leads out of the folder" if name else "without a file_name")


def test_names_that_fit_two_folders_are_refused(refused):
    for folder in ("d/left", "d/right"):
        save("d/a.json", instances(), folder)
    refused("split d -y folder -o out/", "could be any of 'left/1.jpg', 'right/1.jpg'")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda coco: coco.pop("categories"), "does not name its categories"),
        (lambda coco: coco["categories"][0].update(keypoints=["nose"]), "other key points"),
        (lambda coco: coco.update(videos=[{"id": 1, "name": "b"}]), "In 'videos'"),
    ],
)
def test_files_that_cannot_be_reconciled_are_refused(refused, change, words):
    save("d/train/a.json", instances() | {"videos": [{"id": 1, "name": "a"}]}, "d/train")
    other = instances(10, 1)
    change(other)
    save("d/valid/a.json", other, "d/valid")
    refused("split d -o out/", words)


def test_lists_at_the_top_are_joined(run):
    save("d/train/a.json", instances() | {"licenses": [{"id": 1}]}, "d/train")
    save("d/valid/a.json", instances(10, 1) | {"licenses": [{"id": 1}, {"id": 2}], "own": 3}, "d/valid")
    run("split d -o out/")
    written = load("out/test/a.json")
    assert (written["licenses"], written["own"]) == ([{"id": 1}, {"id": 2}], 3)


def test_a_side_of_ours_that_is_all_background_is_split_again(run):
    coco = instances(10)
    save("d/a.json", coco | {"annotations": coco["annotations"][:1]}, "d/images")
    run("split d -o out/")
    assert "on 10 rows" in run("split out -o again/")
