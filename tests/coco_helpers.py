"""Small COCO sets for tests."""

import json
from collections import Counter
from pathlib import Path

import numpy as np

NAMES = ("cat", "dog", "eel")


def instances(images=40, seed=0, names=NAMES, file_name="{}.jpg", first_id=1):
    """Return a set in which every fifth image has no box. Each annotation's `tag` is its own across seeds."""
    rng = np.random.default_rng(seed)
    ids = range(first_id, first_id + images)
    owners = [number for number in ids if number % 5 for _ in range(rng.integers(1, 7))]
    annotations = [
        {
            "id": first_id * 100 + place,
            "image_id": int(owner),
            "category_id": int(rng.integers(len(names))) + 1,
            "bbox": [1, 2, 3.5, 4],
            "tag": f"{seed}/{place}",
        }
        for place, owner in enumerate(rng.permutation(owners))
    ]
    return {
        "info": {"year": 2020},
        "images": [{"id": number, "file_name": file_name.format(number), "scene": number // 4} for number in ids],
        "annotations": annotations,
        "categories": [{"id": place + 1, "name": name} for place, name in enumerate(names)],
    }


def save(path, coco, images=None):
    """Write the file, and into the folder `images` a different file for each image."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(coco), encoding="utf-8")
    for image in coco["images"] if images else ():
        picture = Path(images, image["file_name"].replace("\\", "/"))
        picture.parent.mkdir(parents=True, exist_ok=True)
        picture.write_text(picture.as_posix(), encoding="utf-8")
    return coco


def load(path):
    return json.loads(Path(path).read_bytes())


def meanings(coco, images):
    """Count each annotation as its tag, its class and the bytes of its image, which no renumbering may change."""
    names = {category["id"]: category["name"] for category in coco.get("categories", [])}
    files = {image["id"]: Path(images, image["file_name"].replace("\\", "/")) for image in coco["images"]}
    assert len(files) == len(coco["images"])
    assert len({annotation["id"] for annotation in coco["annotations"]}) == len(coco["annotations"])
    return Counter(
        (one["tag"], names.get(one.get("category_id")), files[one["image_id"]].read_bytes())
        for one in coco["annotations"]
    )
