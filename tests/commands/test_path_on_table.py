"""A table whose rows name their files through --path."""

import json
import os
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from helpers import notes, optional, tree, write, write_tree

import foldmaker as fm

datasets = optional("datasets")
SPLIT = "split in/meta.csv -y dx --path 'images/{id}.jpg' -o out/"


def make_input(**columns):
    ids = [f"{number:03}" for number in range(40)]
    frame = pd.DataFrame({"id": ids, "dx": ["mole", "None"] * 20, "lesion": [row // 4 for row in range(40)]} | columns)
    write_tree("in", [f"images/{name}.jpg" for name in ids])
    frame.to_csv("in/meta.csv", index=False)
    return frame


def rows_of(folder="out"):
    files = sorted(Path(folder).rglob("metadata.parquet"))
    return pd.concat(pd.read_parquet(file).assign(side=file.parent.as_posix()) for file in files)


def templates():
    return json.loads(Path("out/.foldmaker.json").read_text())["templates"]


def assert_rows_match_files(source):
    """Each row leads to the bytes of its own file, and there is no other file."""
    rows = rows_of()
    for row in rows.to_dict("records"):
        assert Path(row["side"], row["file_name"]).read_bytes().decode() == source.format(**row)
    assert sum(not name.endswith(".parquet") for name in tree("out")) == len(set(rows.side + rows.file_name))


@pytest.mark.parametrize("how", ["copy", "hardlink", "symlink"])
def test_a_table_becomes_class_folders_with_its_rows(run, how):
    frame = make_input()
    for seed in (1, 2):
        run(f"{SPLIT} -g lesion --files {how} --seed {seed}")
    rows = rows_of().sort_values("id", ignore_index=True)
    assert rows[list(frame)].to_dict() == frame.to_dict()
    assert list(rows.file_name) == list(rows.dx + "/" + rows.id + ".jpg")
    assert rows.groupby("lesion").side.nunique().max() == 1
    assert_rows_match_files("images/{id}.jpg")
    assert templates() == {"images/{id}.jpg": "*/{id}.jpg"}


def test_imagefolder_loads_sides_whose_cells_suggest_different_types(run, here):
    make_input(age=["", *["45"] * 39], image="x", file_name="old.jpg", slice_file_name="old.wav")
    run(SPLIT)
    loaded = datasets.load_dataset("imagefolder", data_dir="out", cache_dir=str(here / "cache"))
    assert {name: len(side) for name, side in loaded.items()} == {"train": 32, "validation": 4, "test": 4}
    for side in loaded.values():
        for row in side.cast_column("image", datasets.Image(decode=False)):
            assert Path(row["image"]["path"]).read_text() == f"images/{row['id']}.jpg"
            assert side.features["label"].int2str(row["label"]) == row["dx"]
            assert (row["file_name_original"], row["slice_file_name_original"]) == ("old.jpg", "old.wav")


def test_folds_a_holdout_and_an_export_get_trees(run):
    make_input()
    run("make in/meta.csv -k 2 --holdout 0.2 --path 'images/{id}.jpg' -o out/")
    assert rows_of().side.value_counts().to_dict() == {
        **{f"out/{fold}/{side}": 16 for fold in (0, 1) for side in ("train", "valid")},
        "out/holdout": 8,
    }
    assert_rows_match_files("images/{id}.jpg")
    run("make in/meta.csv -k 2")
    run("export in/meta_folds.csv --path 'images/{id}.jpg' -o out/")
    folds = pd.read_csv("in/meta_folds.csv", dtype={"id": str})
    assert set(tree("out/1/valid/images")) == set(folds.id[folds.kfold == 1] + ".jpg")


def test_the_rows_of_one_file_stay_together_and_check_sees_it(run, refused):
    frame = make_input()
    pd.concat([frame, frame.assign(dx="scar")]).to_csv("in/meta.csv", index=False)
    option = "--path 'images/{id}.jpg'"
    run(f"make in/meta.csv {option} -o in/whole.csv")
    run(f"check in/whole.csv {option}")
    assert pd.read_csv("in/whole.csv").groupby("id").kfold.nunique().max() == 1
    run("make in/meta.csv -o in/leaky.csv")
    assert "files of 'images/{id}.jpg' are on both sides" in run(f"check in/leaky.csv {option}", 1)
    refused(f"export in/leaky.csv {option} -o out/", "Make the folds again")
    run("split in/meta.csv -o in/parts/")
    assert "files of" in run("check in/parts/ --path '../images/{id}.jpg'", 1)
    assert "Made no class folders" in run(SPLIT)
    assert_rows_match_files("images/{id}.jpg")


def test_equal_files_stay_together_but_empty_ones_are_free(run):
    make_input(lesion=[0, 0, *range(2, 40)], dx="mole")
    write_tree("in/images", {f"{number:03}.jpg": "same" if number % 4 == 3 else "" for number in range(40)})
    run("make in/meta.csv -k 2 --path 'images/{id}.jpg' --duplicates --id id")
    folds = pd.read_csv("in/meta_folds.csv", index_col="id").kfold
    assert folds[folds.index % 4 == 3].nunique() == 1
    assert "30 groups" in run("make in/meta.csv -k 2 --path 'images/{id}.jpg' --duplicates --id id")


@pytest.mark.parametrize(
    ("template", "file", "new"),
    [
        ("pics/{id}.*", "pics/{id}.{kind}", "pics/{id}.*"),
        ("pics/{id}.{jpg,png}", "pics/{id}.{kind}", "pics/{id}.{jpg,png}"),
        ("pics/*/{id}_*.jpg", "pics/{kind}/{id}_a_b.jpg", "pics/*/{id}_*.jpg"),
        ("pics/**/{id}.jpg", "pics/a/{kind}/{id}.jpg", "pics/**/{id}.jpg"),
        ("{file}", "pics/{kind}/{id}.{kind}", "pics/*/{sample}.{jpg,png}"),
        ("../raw/{id}.jpg", "../raw/{id}.jpg", "raw/{id}.jpg"),
    ],
)
def test_templates_find_each_rows_own_file(run, template, file, new):
    frame = pd.DataFrame({"id": range(1, 21), "kind": ["jpg", "png"] * 10})
    frame["file"] = [file.format(**row) for row in frame.to_dict("records")]
    Path("in").mkdir()
    write_tree("in", list(frame.file))
    frame.to_parquet("in/meta.parquet")
    run(f"split in/meta.parquet --path '{template}' -o out/")
    assert_rows_match_files("{file}")
    assert templates() == {template: new}


def test_names_are_found_whatever_their_accents_and_spaces(run):
    write_tree("in", [unicodedata.normalize("NFD", f"é{number}.jpg") for number in range(10)])
    write("in/meta.csv", "dx, id\n" + "".join(f"a, é{number}\n" for number in range(10)))
    run("split in/meta.csv --path '{id}.jpg' -o in/out/")
    assert len(tree("in/out")) == 13


def test_sidecars_follow_and_equal_names_keep_their_folders(run):
    frame = pd.DataFrame({"case": range(20), "dx": ["a", "b"] * 10})
    write_tree("in", [f"{kind}/{case}/scan.png" for kind in ("images", "masks") for case in frame.case])
    frame.to_csv("in/meta.csv", index=False)
    run("split in/meta.csv -y dx --path 'images/{case}/scan.png' -o out/")
    assert_rows_match_files("images/{case}/scan.png")
    run("split in/meta.csv -y dx --path 'images/{case}/scan.png' --path 'masks/{case}/*.png' -o out/")
    for row in rows_of().itertuples():
        assert Path(row.side, row.dx, f"masks/{row.case}/scan.png").read_text() == f"masks/{row.case}/scan.png"
    assert list(templates().values()) == ["*/{case}/scan.png", "*/masks/{case}/*.png"]


def test_a_tree_is_checked_and_split_again_by_its_rows(run):
    make_input(file=[f"images/{number:03}.jpg" for number in range(40)])
    run("split in/meta.csv --path '{file}' -o first/")
    run("check first/ -g lesion", 1)
    run("split first/ -y dx -g lesion -o out/")
    run("check out/ -g lesion")
    assert_rows_match_files("images/{id}.jpg")
    assert list(rows_of().file) == list(rows_of().file_name)


def test_a_frame_starts_from_the_current_directory():
    frame = make_input()
    with notes():
        fm.split_file(frame, "out/", stratify="dx", path="in/images/{id}.jpg")
    assert_rows_match_files("images/{id}.jpg")


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("id", "999", "There is no file in/images/999.jpg"),
        ("id", " ", "is blank"),
        ("id", "../images/003", "outside"),
        ("id", "/etc/x", "outside"),
        ("id", "..\\x", "outside"),
        ("dx", "..", "not the plain name"),
        ("dx", "a/b", "not the plain name"),
        ("dx", "x" * 300, "not the plain name"),
        ("dx", "", "is blank"),
        ("dx", "MOLE", "only in case"),
    ],
)
def test_a_bad_cell_is_refused_with_its_line(refused, column, cell, words):
    frame = make_input()
    frame.loc[3, column] = cell
    frame.to_csv("in/meta.csv", index=False)
    refused(SPLIT, words, "line 5")


def test_unclear_templates_are_refused(refused):
    make_input()
    write("in/images/003.png", "other")
    refused(SPLIT.replace(".jpg", ".*"), "'003.jpg', '003.png'", "line 5")
    refused(SPLIT.replace("{id}", "*"), "has no field")
    refused(SPLIT.replace("{id}", "{idd}"), "Did you mean 'id'")


def test_two_files_never_get_one_path(refused):
    make_input()
    write_tree("in", [f"{folder}/{number:03}.png" for folder in ("masks", "images/masks") for number in range(40)])
    refused(f"{SPLIT} --path 'masks/{{id}}.png' --path 'images/*/{{id}}.png'", "would both become", "line 2")


def test_no_output_replaces_a_named_file(run, refused):
    make_input()
    write_tree("in", [f"images/{number:03}.csv" for number in range(40)])
    refused("make in/meta.csv --path 'images/{id}.csv' -o in/images/007.csv", "An input is never replaced")
    run("split in/meta.csv --path 'images/{id}.jpg' -o out/")
    for file in Path("out").rglob("*.jpg"):
        Path("in/images", file.name).unlink()
        os.symlink(file.resolve(), f"in/images/{file.name}")  # noqa: PTH211
    refused(SPLIT, "An input is never replaced")
    refused("split in/meta.csv --path '../out/*/images/{id}.jpg' -o out/", "An input is never replaced")
