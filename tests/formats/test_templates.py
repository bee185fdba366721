"""Templates for a folder: those that are given, those that a layout amounts to, and those that an error offers."""

import random
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import notes, tree, write_tree

import foldmaker as fm
from foldmaker.values.templates import literal


def numbered(*forms, count=10):
    return [form.format(number) for number in range(count) for form in forms]


def table_of(run, options, folder="in"):
    run(f"make {folder} --keep-order -k 2 -o table.csv {options}")
    return pd.read_csv("table.csv", keep_default_na=False, dtype=str)


def sides_by_origin(folder="out"):
    """Each file holds its first path."""
    return {data.decode(): path.split("/")[0] for path, data in tree(folder).items() if not path.endswith(".parquet")}


def rows_of(report):
    return sum(part["valid"] for part in report.splits)


def offers(message):
    return re.findall(r"--path \S+(?: --path \S+)*", message)


def test_fields_become_columns(run):
    write_tree("in", [f"{digit}_{speaker}_{take}.wav" for digit in "012" for speaker in "abcd" for take in "01"])
    write_tree("in", ["other.wav"])
    table = table_of(run, "--path '{digit}_{speaker}_*.wav' -y digit -g speaker")
    assert list(table) == ["path", "folder", "digit", "speaker", "kfold"] and len(table) == 24
    assert (table.speaker == table.path.str[2]).all() and (table.groupby("speaker").kfold.nunique() == 1).all()
    assert "Left out 1 file" in run("split in --path '{digit}_{speaker}_*.wav' -g speaker -o out/")
    assert fm.check("out", group="speaker").ok


def test_a_number_decides_where_a_name_is_cut_and_a_note_tells_of_any_doubt(run):
    write_tree("in", numbered("great_dane_{}.jpg", "pug_{}.jpg"))
    assert set(table_of(run, "--path '{breed}_{number}.jpg'").breed) == {"great_dane", "pug"}
    write_tree("other", numbered("a_b_{}.jpg"))
    assert "'a' as 'one', 'b_0' as 'two'" in run("make other --path '{one}_{two}.jpg'")


def test_the_stem_is_written_only_on_request(run):
    write_tree("in", numbered("a/{}.jpg", "b/{}.png"))
    assert list(table_of(run, "-g stem")) == ["path", "folder", "kfold"]
    table = table_of(run, "-g stem --only stem")
    assert list(table) == ["stem", "kfold"] and table.kfold[:10].tolist() == table.kfold[10:].tolist()


@pytest.mark.parametrize(
    ("paths", "words"),
    [
        ("'{id}.gif'", ["matches no file", "'0.jpg'"]),
        ("'{id}.jpg' --path 'masks/{id}.png'", ["masks/{id}.png", "matches no file"]),
        ("'{id}.jpg' --path 'x{name}.txt'", ["x{name}.txt", "a field"]),
        ("'{id}.jpg' --path 'x{id}y.txt'", ["x{id}y.txt"]),
        ("'{id.jpg'", ["brace"]),
        ("'" + "*a" * 20 + "'", ["limit"]),
    ],
)
def test_a_template_that_cannot_work_is_named(refused, paths, words):
    write_tree("in", numbered("{}.jpg", "x{}.txt"))
    refused(f"split in --path {paths}", *words)


def test_samples_that_share_a_sidecar_stay_together(run):
    write_tree("in", numbered("p{}/a.png", "p{}/b.png", "p{}/report.txt"))
    run("split in --path '{patient}/{view}.png' --path '{patient}/report.txt' -y view -o out/")
    sides = sides_by_origin()
    assert len(tree("out")) == 30
    assert all(sides[f"p{at}/a.png"] == sides[f"p{at}/b.png"] == sides[f"p{at}/report.txt"] for at in range(10))


PAIRED = [
    ("e{}.jpg", "e{}_1stHO.png"),
    ("Image_{}L.jpg", "Image_{}L_1stHO.png", "Image_{}L_2ndHO.png"),
    ("p{}_HR.png", "p{}_LR.png"),
    ("{}.jpg", "{}.png"),
    ("{}a.png", "{}b.png"),
    ("after_{}.png", "before_{}.png"),
    ("A/t{}.png", "B/t{}.png"),
    ("A/t{}.png", "B/t{}.png", "label/t{}.png"),
    ("HR/{}.png", "LR/{}x2.png"),
    ("images/a{}.jpg", "masks/b{}.png"),
]


@pytest.mark.parametrize("forms", PAIRED)
@pytest.mark.parametrize("lacking", [0, 1])
def test_names_that_pair_up_stop_the_run_with_templates_that_work(run, refused, forms, lacking):
    names = numbered(*forms)[: -lacking or None]
    write_tree("in", names)
    joined, *others = offers(refused("split in -o out/"))
    run(f"split in {joined} -o out/")
    sides = sides_by_origin()
    assert sorted(sides) == sorted(names)
    assert all(len({sides[form.format(number)] for form in forms}) == 1 for number in range(9))
    assert rows_of(fm.check("out")) == 10
    for other in others:
        table_of(run, f"{other} -g path")


def test_check_finds_pairs_that_were_parted(run, refused):
    write_tree("in", [*numbered("train/p{}_HR.png", "train/p{}_LR.png"), "val/q_HR.png", "val/q_LR.png"])
    assert fm.check("in").ok
    Path("in/train/p3_LR.png").rename("in/val/p3_LR.png")
    joined = offers(refused("check in", "p3_HR.png"))[0]
    assert "val/p3_LR.png" in run(f"check in {joined}", status=1)


@pytest.mark.parametrize(
    "classes", [("GT", "a", "b"), ("image", "table", "chart"), ("label", "cat"), ("A", "B", "label")]
)
@pytest.mark.parametrize("name", ["{}.png", "{0}{{}}.png"])
def test_folders_are_classes_whatever_they_are_called(run, classes, name):
    write_tree("in", numbered(*(f"{folder}/{name.format(folder) if '0' in name else name}" for folder in classes)))
    run("split in -y folder -o out/")
    for source in ("in", "out"):
        assert table_of(run, "-y folder", source).folder.value_counts().to_dict() == dict.fromkeys(classes, 10)
    assert rows_of(fm.check("out")) == 10 * len(classes)


def test_classes_that_may_be_pairs_are_not_parted(run):
    write_tree("in", numbered("A/t{}.png", "B/t{}.png", "label/t{}.png")[:-1])
    run("split in -y folder -o out/")
    sides = sides_by_origin()
    assert all(sides[f"A/t{at}.png"] == sides[f"B/t{at}.png"] == sides[f"label/t{at}.png"] for at in range(9))


@pytest.mark.parametrize("masks", ["masks/{}/{}.png", "masks/{1}.png", "{}/{}_mask.png"])
def test_classes_keep_their_masks(run, masks):
    pairs = [(folder, f"{folder}{number}") for folder in "ab" for number in range(10)]
    write_tree("in", [form.format(*pair) for pair in pairs for form in ("{}/{}.jpg", masks)])
    table = table_of(run, "-y folder")
    assert set(table.folder) == {"a", "b"} and table.mask_path.tolist() == [masks.format(*pair) for pair in pairs]


def test_a_second_level_of_class_folders_is_pointed_out(run):
    write_tree("in", numbered("pets/cat/{}.jpg", "pets/dog/{}.jpg", "wild/fox/{}.jpg"))
    [offer] = [offer for offer in offers(run("make in -y folder")) if "subfolder" in offer]
    assert set(table_of(run, f"{offer} -y subfolder").subfolder) == {"cat", "dog", "fox"}


def test_channels_are_told_from_numbered_cases(run):
    write_tree("in", numbered("labelsTr/c{}.nii.gz", *(f"imagesTr/c{{}}_{channel:04}.nii.gz" for channel in range(12))))
    run("split in -o out/")
    Path("out/.foldmaker.json").unlink()
    assert len(table_of(run, "")) == len(table_of(run, "", "out")) == 10 and len(tree("out")) == 130
    write_tree("cases", numbered("imagesTr/case_{:04}.nii.gz", "labelsTr/case_{:04}.nii.gz", count=30))
    assert len(table_of(run, "", "cases")) == 30


def test_the_cache_of_ultralytics_is_no_sample(run):
    write_tree("in", numbered("images/{}.jpg", "images/{}.npy"))
    write_tree("in", dict.fromkeys(numbered("labels/{}.txt"), "0 0.5 0.5 0.1 0.1\n"))
    assert table_of(run, "").path.tolist() == numbered("images/{}.jpg")


# The sample, its sidecars, and the templates to give if the layout is not a documented one.
LAYOUTS = [
    ["{}.jpg"],
    ["{}.jpg", "{}.xml", "{}.jpg.json"],
    ["{}.tif", "{}_mask.tif", "{}_mask_2.tif"],
    ["images/{}.jpg", "masks/{}.png", "annotations/{}_anything.png"],
    ["photos/{}.jpg", "labels/{}.txt"],
    ["images/img_{}.png", "masks/mask_{}.png"],
    ["images/{}_0000.nii.gz", "images/{}_0001.nii.gz", "labels/{}.nii.gz"],
    ["case{}/imaging.nii.gz", "case{}/segmentation.nii.gz"],
]
UNDOCUMENTED = [
    ["A/{}.png", "B/{}.png", "label/{}.png"],
    ["{}_HR.png", "{}_LR.png"],
    ["scans/{0}/{0}_t1.nii", "scans/{0}/{0}_t2.nii"],
    ["in/left-{}.png", "in/right-{}.png", "in/depth/{}.pfm"],
]


@pytest.mark.parametrize("seed", range(60))
def test_every_tree_that_is_written_is_read_with_the_same_samples(run, seed):
    """Old sides number their samples alike, so merging them renames some."""
    chance = random.Random(seed)
    forms = (LAYOUTS + UNDOCUMENTED)[seed % len(LAYOUTS + UNDOCUMENTED)]
    sides = chance.choice([[""], ["train/", "val/"], ["train/", "valid/", "test/"]])
    classes = chance.choice([[""], ["cat/", "dog/"]])
    top = chance.choice(["", "set/"])
    stem = chance.choice(["{}", "x_{}", "a.b {}", "caf\u00e9{}"])
    folders = [top + side + name for side in sides for name in classes]
    groups = [[folder + form.format(stem.format(at)) for form in forms] for folder in folders for at in range(8)]
    write_tree("in", [name for group in groups for name in group])
    options = "-y folder" if len(classes) > 1 else "-g path"
    if forms in UNDOCUMENTED:
        options += "".join(f" --path '{top}{'*/' * (len(classes) - 1)}{form.format('{id}')}'" for form in forms)
    samples = sorted(group[0] for group in groups)

    def samples_of(folder, options):
        return sorted(Path(folder, path).read_text(encoding="utf-8") for path in table_of(run, options, folder).path)

    told = run(f"split in {options} -o out/")
    if forms not in UNDOCUMENTED:
        [printed] = re.findall(r"\((--path .*?')\)", told)
        assert samples_of("in", f"{options} {printed}") == samples
    run(f"split out {chance.choice([options, options.partition(' --path')[0]])} --seed 1 -o again/")
    for folder in ("out", "again"):
        side_of = sides_by_origin(folder)
        assert len(side_of) == len(groups) * len(forms)
        assert all(len({side_of[name] for name in group}) == 1 for group in groups)
        assert samples_of(folder, options) == samples
        with notes():
            report = fm.check(folder)
        assert report.ok and rows_of(report) == len(samples)


def test_a_test_set_that_has_every_sidecar_but_the_labels_stays_out(run):
    labelled = numbered("training/image_2/{}.png", "training/calib/{}.txt", "training/label_2/{}.txt")
    write_tree("in", [*labelled, *numbered("testing/image_2/{}.png", "testing/calib/{}.txt")])
    assert "Left out the 10 samples of 'testing'" in run("split in -o out/")
    assert sorted(sides_by_origin()) == sorted(labelled)


def test_a_side_of_ours_that_has_no_mask_by_chance_is_split_again(run):
    write_tree("in", [*numbered("images/{}.jpg"), *numbered("masks/{}.png", count=8)])
    run("split in --pin test:stem=9 --sizes 80/10/10 -o out/")
    assert "on 10 rows" in run("split out -o again/")


# Each file of a row, and the templates that name them. The last sidecars have nothing of their samples' names.
NAMED = [
    (["images/{id}.jpg"], ["images/{id}.jpg"]),
    (["train/{id}.jpg"], ["train/{id}.jpg"]),
    (["images/{id}.jpg", "seg/{id}_m.png"], ["images/{id}.jpg", "seg/{id}_m.png"]),
    (["scans/{patient}/{id}.png", "scans/{patient}/{id}.txt"], ["{first}", "{last}"]),
    (["scans/{patient}_{id}.png", "reports/{patient}.txt"], ["scans/{patient}_{id}.png", "reports/{patient}.txt"]),
    (["a/{id}.jpg", "b/m{other}.png"], ["{first}", "{last}"]),
]


@pytest.mark.parametrize(("forms", "templates"), NAMED)
@pytest.mark.parametrize("classes", [None, ("GT", "x"), ("train", "test"), ("0", "1")])
def test_every_tree_of_a_table_is_read_with_the_same_samples(run, forms, templates, classes):
    rows = [{"id": f"i{at}", "patient": f"p{at // 2}", "other": 7 * at % 24} for at in range(24)]
    groups = [[form.format(**row) for form in forms] for row in rows]
    write_tree("in", {name for group in groups for name in group})
    frame = pd.DataFrame(rows).assign(first=[group[0] for group in groups], last=[group[-1] for group in groups])
    frame.assign(dx=[(classes or "ab")[at // 2 % 2] for at in range(24)]).to_csv("in/meta.csv", index=False)
    keys = "-g patient" + " -y dx" * bool(classes)
    options = keys + "".join(f" --path '{template}'" for template in templates)

    run(f"make in/meta.csv {options} -k 2 --holdout 0.17 -o folds/")
    rest = f"on {24 - len(pd.read_parquet('folds/holdout/metadata.parquet'))} rows"
    assert rest in run("check folds -g patient") and rest in run(f"check folds/1 {options}")
    run(f"split in/meta.csv {options} -o out/")
    assert classes or not list(Path("out").glob("*/train"))
    for given in (options, keys):
        assert "on 24 rows" in run(f"split out {given} --seed 1 -o again/")
        sides = sides_by_origin("again")
        assert all(len({sides[name] for name in group}) == 1 for group in groups)
        assert "on 24 rows" in run(f"check again {given}")


def test_the_templates_offered_for_several_scans_of_a_case_work(run, refused):
    kinds = ("flair", "t1", "t1ce", "t2", "seg")
    write_tree("in", numbered(*(f"case_{{0}}/case_{{0}}_{kind}.nii.gz" for kind in kinds), count=12))
    joined = offers(refused("split in -o out/"))[0]
    assert "on 12 rows" in run(f"split in {joined} -o out/")
    assert len(tree("out")) == 60


@pytest.mark.parametrize("forms", [("pics/{}.jpg", "boxes/{}_box.txt"), ("{0}/a/{0}.jpg", "{0}/b/{0}.txt")])
def test_a_yolo_tree_is_read_with_the_templates_that_it_was_made_with(run, forms):
    write_tree("in", numbered(forms[0]))
    write_tree("in", dict.fromkeys(numbered(forms[1]), "0 0.5 0.5 0.1 0.1\n"))
    options = "-g id" + "".join(f" --path '{form.format('{id}')}'" for form in forms)
    run(f"split in {options} -o out/")
    for given in (options, "-g id"):
        assert "Read 10 YOLO boxes" in run(f"split out {given} -o again/")
        assert "Read 10 YOLO boxes" in run(f"check again {given}")


def test_the_rows_of_a_side_are_no_sample_among_parquet_files(run):
    write_tree("in", numbered("eegs/{}.parquet", count=20))
    pd.DataFrame({"id": range(20), "dx": ["a", "b"] * 10}).to_csv("in/meta.csv", index=False)
    run("split in/meta.csv -y dx --path 'eegs/{id}.parquet' -o out/")
    assert "on 20 rows" in run("check out -y dx")


@pytest.mark.parametrize("folder", ["caf\u00e9", "cafe\u0301", "\ud55c", "{a,b}", "a*b", "caf\udce9"])
def test_sidecars_are_found_in_a_folder_of_any_name(run, folder):
    try:
        names = numbered(*(form.replace("@", literal(folder)) for form in ("@/images/{}.jpg", "@/masks/{}.png")))
        write_tree("in", {name: str(place) for place, name in enumerate(names)})
    except OSError, UnicodeError:
        pytest.skip("This file system has no such name.")
    run("split in -o out/")
    assert [len(tree(f"out/{side}")) for side in ("train", "valid", "test")] == [16, 2, 2]
    assert len(table_of(run, "", "out")) == 10


@pytest.mark.parametrize("stored", ["caf\u00e9", "cafe\u0301"])
@pytest.mark.parametrize("typed", ["caf\u00e9", "cafe\u0301"])
def test_an_accent_matches_however_it_is_composed(run, stored, typed):
    write_tree("in", numbered(stored + "_{}_" + stored + ".jpg"))
    assert set(table_of(run, f"--path '{typed}_*_{{word}}.jpg'").word) == {"caf\u00e9"}
