"""What a tree does with the files that no one sample owns."""

import json
from pathlib import Path

import pytest
import yaml
from helpers import tree, write_tree

NAMINGS = ("img_{}", "{}", "my photo ({})", "é{}.v2")


def own_names(*forms, count=30):
    return {form.format(number): form.format(number) for form in forms for number in range(count)}


def speech(top="", speakers=range(10)):
    files = {}
    for speaker in speakers:
        for chapter in (1, 2):
            start = f"{top}{speaker}/{chapter}/{speaker}-{chapter}"
            files |= own_names(start + "-{}.flac", count=6)
            files[f"{start}.trans.txt"] = "".join(f"{speaker}-{chapter}-{n} WORD{n} OF IT\n" for n in range(6))
    return files


def within_sides(folder):
    return {path.partition("/")[2]: data for path, data in tree(folder).items()}


@pytest.mark.parametrize("how", ["copy", "hardlink"])
def test_a_transcript_goes_with_its_folder(run, how):
    write_tree("in", speech("corpus/") | {"README.md": "Read me"})
    for seed in (1, 2):
        told = run(f"split in -g folder -o out/ --files {how} --seed {seed}")
    assert "Left out 1 file that no one sample owns: 'README.md'." in told
    assert within_sides("out") == tree("in/corpus")
    assert all(len(list(path.parent.glob("*.flac"))) == 6 for path in Path("out").rglob("*.txt"))
    assert "on 120 rows" in run("check out -g folder")
    run("make out -g folder -k 2 -o again/")
    assert within_sides("again/0") == within_sides("again/1") == tree("in/corpus")


def test_a_transcript_whose_folder_is_cut_stops_the_run(run, refused):
    write_tree("in", speech())
    by_number = r"split in -g path --group-pattern '(\d)\.flac' -o"
    refused(f"{by_number} out/", ".trans.txt", "-g folder", "--path '*/{1,2}/{id}.flac'")
    refused("split in -g path -o out/", ".trans.txt")
    assert "Left out 20 files" in run(f"{by_number} sides.csv")
    assert "Left out 20 files" in run(f"{by_number} out/ --path '*/{{1,2}}/{{id}}.flac'")


def test_namesakes_from_two_old_sides_are_both_kept(run):
    files = {}
    for side in ("train", "test"):
        files |= own_names(
            f"{side}/p{{}}/{side}1.wav", f"{side}/p{{}}/{side}2.wav", f"{side}/p{{}}/{side}3.wav", count=5
        )
        files[f"{side}/p0/notes.txt"] = side
    write_tree("in", files)
    run("split in -g folder -o out/")
    assert sorted(tree("out").values()) == sorted(tree("in").values())


LABELS = {
    "labels.json": lambda stems: json.dumps({f"{stem}.jpg": n % 2 for n, stem in enumerate(stems)}),
    "by_class.json": lambda stems: json.dumps({"cat": stems[:12], "dog": stems[12:]}, indent=1, ensure_ascii=False),
    "annotations.xml": lambda stems: "".join(
        f'<image name="{stem}.jpg">\n<box label="car" xtl="{n}.5"/></image>\n' for n, stem in enumerate(stems)
    ),
    "captions.txt": lambda stems: "".join(f"{stem}.jpg#0\tA {'red' * n} bus.\n" for n, stem in enumerate(stems)),
    "train.txt": lambda stems: "".join(f"/old/images/{stem}.jpg {n % 3}\n" for n, stem in enumerate(stems[:20])),
    "meta/gt.txt": lambda stems: "".join(f"{stem} {n % 2}\n" for n, stem in enumerate(stems)).encode("utf-16"),
    "in_order.txt": lambda stems: "cat\ndog\n" * (len(stems) // 2),
    "labels.mat": lambda stems: b"MATLAB\0\1",
}
NO_LABELS = {
    "train.txt": lambda stems: "".join(f"./images/{stem}.jpg\n" for stem in [*stems, "gone"]),
    "ImageSets/all.txt": lambda stems: "\n".join(stems),
    "splits.json": lambda stems: json.dumps([{"train": stems[:20], "val": stems[20:]}] * 3, ensure_ascii=False),
    "sides.txt": lambda stems: (
        "name side\n" + "".join(f"{s}.jpg {('train', 'test')[n % 2]}\n" for n, s in enumerate(stems))
    ),
    "md5sums": lambda stems: "".join(f"{n:032x}  {stem}.jpg\n" for n, stem in enumerate(stems)),
    "README.txt": lambda stems: "".join(f"{stem}.jpg is by author{n}\n" for n, stem in enumerate(stems)),
    "paper.pdf": lambda stems: b"%PDF\0",
}


def with_file(naming, name, content):
    stems = [naming.format(number) for number in range(30)]
    write_tree("in", own_names(f"images/{naming}.jpg") | {name: content(stems)})


@pytest.mark.parametrize("naming", NAMINGS[:3])
@pytest.mark.parametrize("name", LABELS)
def test_a_tree_that_would_lose_its_labels_is_not_written(refused, naming, name):
    with_file(naming, name, LABELS[name])
    refused("split in -o out/", "A tree would lose", name)


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("name", NO_LABELS)
def test_a_file_without_labels_is_left_out_and_named(run, naming, name):
    with_file(naming, name, NO_LABELS[name])
    assert f"no one sample owns: '{name}'" in run("split in -o out/")
    assert len(tree("out")) == 30


def test_labels_that_are_spread_over_several_files_count_together(refused):
    labels = {f"part{k}.txt": "".join(f"a{n}.jpg {n % 2}\n" for n in range(k, 30, 5)) for k in range(5)}
    write_tree("in", own_names("a{}.jpg") | labels)
    refused("split in -o out/", "part0.txt")


def test_class_folders_are_labels_enough(run):
    write_tree(
        "in", own_names("a/a{}.jpg", "b/b{}.jpg") | {"train.txt": "".join(f"a/a{n}.jpg {n % 2}\n" for n in range(30))}
    )
    assert "no one sample owns: 'train.txt'" in run("split in -y folder -o out/")
    assert len(tree("out")) == 60


def test_a_mask_set_keeps_its_yaml_and_class_names(run):
    names = {"class_dict.csv": "name,r,g,b\nsky,0,0,9\n", "labelmap.txt": "sky:0,0,9\n", "dataset.json": '{"sky": 1}'}
    config = "path: /old\ntrain: images/train\nval: images/val\nnames: {0: no, 255: void}\n"
    pairs = own_names("images/train/a{}.jpg", "masks/train/a{}.png", "images/val/b{}.jpg", "masks/val/b{}.png")
    write_tree("in", pairs | names | {"data.yaml": config})
    expected = {"train": "train/images", "val": "valid/images", "names": {0: "no", 255: "void"}, "masks_dir": "masks"}
    for line, top in (("split in -o out/", "out"),) * 2 + (("make out -o folds/ --holdout 0.2", "folds/4"),):
        assert "Left out" not in run(line)
        written = yaml.safe_load(Path(top, "data.yaml").read_bytes())
        assert len(list(Path(top, written.pop("test")).glob("*.jpg"))) > 1 and written == expected
        assert all(Path(top, name).read_text() == text for name, text in names.items())
    assert "on 60 rows" in run("check out") and "on 48 rows" in run("check folds")


def test_a_description_is_kept_though_it_lists_the_samples(run):
    listed = [{"image": f"./imagesTr/c_{n}.nii.gz", "label": f"./labelsTr/c_{n}.nii.gz"} for n in range(30)]
    described = json.dumps({"name": "Heart", "labels": {"0": "background", "1": "atrium"}, "training": listed})
    write_tree("in", own_names("imagesTr/c_{}.nii.gz", "labelsTr/c_{}.nii.gz") | {"dataset.json": described})
    assert "Copied 'dataset.json' unchanged" in run("split in -o out/")
    assert Path("out/dataset.json").read_text() == described


def test_notes_beside_the_images_keep_their_folder(run):
    write_tree("in", own_names("images/p{}/a.jpg", "images/p{}/b.jpg", "images/p{}/c.jpg", "p{}/notes.txt", count=10))
    run("split in -g folder -o out/")
    assert sorted(within_sides("out")) == sorted(path.removeprefix("images/") for path in tree("in"))
