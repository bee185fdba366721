"""Whole-process time and memory of splitting a COCO file, beside a script on the json module."""

import json
import shutil
import sys
from functools import partial

import numpy as np
from measure import median_after_first, peak_private_mb, print_header, print_row, run, seconds

PEER = """
import json, os, random, sys
with open(sys.argv[1]) as file:
    coco = json.load(file)
images = coco['images']
random.Random(0).shuffle(images)
tenth = len(images) // 10
os.mkdir('out')
for name, part in {'valid': images[:tenth], 'test': images[tenth:2 * tenth], 'train': images[2 * tenth:]}.items():
    ids = {image['id'] for image in part}
    annotations = [annotation for annotation in coco['annotations'] if annotation['image_id'] in ids]
    with open(f'out/{name}.json', 'w') as file:
        file.write(json.dumps({**coco, 'images': part, 'annotations': annotations}))
"""


def write_instances(path, images, annotations, with_polygons):
    """Write a file like instances_train2017.json: 80 skewed classes, and polygons of about 24 points."""
    rng = np.random.default_rng(0)
    ids = rng.choice(5 * images, images, replace=False)
    crowding = rng.exponential(size=images)
    owners = rng.choice(ids, annotations, p=crowding / crowding.sum()).tolist()
    frequencies = 1 / np.arange(1, 81)
    classes = (rng.choice(80, annotations, p=frequencies / frequencies.sum()) + 1).tolist()
    head = {
        "info": {"description": "synthetic"},
        "images": [
            {
                "license": number % 8,
                "file_name": f"{number:012}.jpg",
                "coco_url": f"http://images.example/train2017/{number:012}.jpg",
                "height": 300 + number % 341,
                "width": 640,
                "date_captured": f"2013-11-{14 + number % 10} {number % 24:02}:{number % 59:02}:{number % 53:02}",
                "id": number,
            }
            for number in ids.tolist()
        ],
        "categories": [{"id": number, "name": f"class {number}"} for number in range(1, 81)],
    }
    with path.open("w") as file:
        file.write(json.dumps(head).removesuffix("}") + ', "annotations": [')
        for number, (owner, category) in enumerate(zip(owners, classes, strict=True)):
            box = rng.uniform(0, 300, 4).round(2).tolist()
            polygons = [rng.uniform(0, 640, 2 * rng.integers(4, 45)).round(2).tolist()] if with_polygons else []
            annotation = {"segmentation": polygons, "area": box[2] * box[3], "iscrowd": 0, "image_id": owner}
            annotation |= {"bbox": box, "category_id": category, "id": number}
            file.write(", " * bool(number) + json.dumps(annotation))
        file.write("]}")


def main(folder, scale, runs):
    def measured(measure, command):
        result = measure(command)
        assert len(list(folder.glob("out/[tv]*.json"))) == 3
        shutil.rmtree(folder / "out")
        return result

    def timed(command):
        return seconds(lambda: run(command, cwd=folder))

    print_header("Case", "foldmaker", "json module", "Ratio", "foldmaker's memory", "json module's memory")
    for kind in ("polygons", "boxes"):
        path = folder / f"{kind}.json"
        if not path.exists():
            write_instances(path, int(120_000 * scale), int(900_000 * scale), with_polygons=kind == "polygons")
        commands = [
            [sys.executable, "-m", "foldmaker", "split", path, "--sizes", "80/10/10", "-o", "out/", "-q"],
            [sys.executable, "-c", PEER, path],
        ]
        own, peer = (median_after_first(partial(measured, timed, command), runs) for command in commands)
        peaks = [f"{measured(partial(peak_private_mb, cwd=folder), command):,.0f} MB" for command in commands]
        title = f"split COCO with {kind}, {path.stat().st_size / 1e6:,.0f} MB"
        print_row(title, f"{own:.2f} s", f"{peer:.2f} s", f"{peer / own:.1f}x", *peaks)
