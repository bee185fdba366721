"""A table in a folder, one of whose columns names the samples."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import tree, write, write_tree

NAMES = [f"{kind}/im{kind}{number}.jpg" for kind in ("cat", "dog") for number in range(20)]
READERS = {
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "json": pd.read_json,
    "parquet": pd.read_parquet,
}


def save(frame, path):
    kind = path.rpartition(".")[2]
    if kind == "parquet":
        frame.to_parquet(path, index=False)
    elif kind.startswith("json"):
        frame.to_json(path, orient="records", lines=kind == "jsonl")
    else:
        frame.to_csv(path, index=False, sep="\t" if kind == "tsv" else ",")


def rows_of(name, folder="out"):
    read = READERS[name.rpartition(".")[2]]
    return pd.concat(read(path).assign(side=path.parent) for path in Path(folder).glob(f"*/{name}"))


def lines_of(name):
    return [line for path in Path("out").glob(f"*/{name}") for line in path.read_bytes().splitlines(keepends=True)]


@pytest.mark.parametrize("kind", READERS)
def test_the_tables_of_old_sides_are_merged_and_follow_renamed_samples(run, kind):
    for side in ("train", "test"):
        write_tree("in", [f"{side}/{name}" for name in NAMES])
        columns = {"file": NAMES, "was": [f"<{side}/{name}>" for name in NAMES]}
        columns["lesion_id"] = [f"HAM_{number:07}" for number in range(40)]
        save(pd.DataFrame(columns), f"in/{side}/metadata.{kind}")
    assert "-g lesion_id" in run("check in")
    assert "40 groups" in run("check in -g lesion_id", 1)
    for source, output in (("in", "out"), ("out", "again")):
        run(f"split {source} -y folder -g lesion_id -o {output}/")
        rows = rows_of(f"metadata.{kind}", output)
        assert [f"<{(row.side / row.file).read_text()}>" for row in rows.itertuples()] == list(rows.was)
        assert rows.was.nunique() == 80
        run(f"check {output} -g lesion_id")


@pytest.mark.parametrize("spelled", ["images/{}.jpg", "{}.jpg", "{}", "C:\\data\\images\\{}.jpg", "../images/{}.jpg"])
def test_a_column_names_samples_by_path_name_or_stem(run, spelled):
    write_tree("in", [f"images/{number}.jpg" for number in range(30)])
    numbers = [7 * row % 30 for row in range(30)]
    Path("in/about").mkdir()
    save(pd.DataFrame({"row": range(30), "x": map(spelled.format, numbers), "y": numbers}), "in/about/t.csv")
    run("make in -o folds.csv")
    folds = pd.read_csv("folds.csv")
    assert list(folds.path) == [f"images/{number}.jpg" for number in folds.y]


def test_one_table_for_all_old_sides_tells_namesakes_apart(run):
    rows = [(f"{number}.jpg", side, f"<{side}/{number}.jpg>") for side in ("train", "test") for number in range(20)]
    write_tree("in", [was[1:-1] for *_, was in rows])
    save(pd.DataFrame(rows, columns=["name", "split", "was"]), "in/about.csv")
    run("split in -o out/")
    found = rows_of("about.csv")
    assert [f"<{(row.side / row['name']).read_text()}>" for _, row in found.iterrows()] == list(found.was)
    assert len(found) == 40


def test_reading_options_reach_the_table(run, refused):
    write_tree("in", [f"é{number}.jpg" for number in range(10)])
    write("in/meta.csv", ("name,kind\n" + "".join(f"é{n},{n % 2}\n" for n in range(10))).encode("utf-16"))
    refused("make in -y kind", "Could not read")
    assert "Read 'kind' as 2 classes" in run("make in -y kind --encoding utf-16")


def test_cells_keep_their_bytes(run):
    write_tree("in", [f"{number:03}.wav" for number in range(20)])
    header = b'id;"the text";x\r\n'
    lines = [b'%03d;"a;\xe9 ""b""";1,50\r\n' % number for number in range(19)] + [b"019;;NA\r\n"]
    write("in/meta.csv", header + b"".join(lines))
    run("split in -o out/")
    assert sorted(lines_of("meta.csv")) == [*lines, header, header, header]


def test_roboflows_classes_are_labels_even_if_a_side_lacks_one(run):
    write_tree("in", [f"{side}/{side}{number}.jpg" for side in ("train", "test") for number in range(20)])
    write("in/train/_classes.csv", "filename, a, b\n" + "".join(f"train{n}.jpg, {n % 2}, 1\n" for n in range(20)))
    write("in/test/_classes.csv", "filename, a\n" + "".join(f"test{n}.jpg, {n % 2}\n" for n in range(20)))
    run("split in --labels a --labels b --sizes 50/50 -o out/")
    rows = rows_of("_classes.csv")
    assert rows.groupby("side")[[" a", " b"]].sum().to_numpy().tolist() == [[10, 10], [10, 10]]
    assert all((row.side / row.filename).exists() for row in rows.itertuples())


def test_boxes_and_rows_or_samples_without_a_partner(run):
    write_tree("in", [f"p{number}.jpg" for number in range(21)])
    boxes = [(f"p{number}.jpg", kind, number // 2) for number in (*range(20), 99) for kind in ("car", "bus")]
    save(pd.DataFrame(boxes, columns=["image", "kind", "split"]), "in/boxes.csv")
    told = run("split in --labels kind -g boxes.split -o out/")
    assert "Left out 2 rows" in told
    assert "for 1 sample: 'p20.jpg'" in told
    rows = rows_of("boxes.csv")
    assert len(rows) == 40
    assert rows.groupby("split").side.nunique().max() == 1
    assert all((row.side / row.image).exists() for row in rows.itertuples())


@pytest.mark.parametrize("answers", [0, range(30)])
def test_a_competitions_test_set_stays_out(run, answers):
    write_tree("in", [f"{side}/{number}.jpg" for side in ("train", "test") for number in range(30)])
    frame = pd.DataFrame({"id": range(30), "age": [40, 50, 60] * 10, "target": [0, 1] * 15})
    save(frame, "in/train.csv")
    save(frame[["id", "age"]], "in/test.csv")
    save(frame[["id"]].assign(target=answers), "in/sample_submission.csv")
    run("split in -y target -o out/")
    assert sorted(data for name, data in tree("out").items() if name.endswith(".jpg")) == sorted(
        f"train/{number}.jpg".encode() for number in range(30)
    )
    assert rows_of("labels.csv")[list(frame)].sort_values("id", ignore_index=True).equals(frame)


def test_other_tables_move_no_fold(run):
    write_tree("in", [*(f"train/{name}" for name in NAMES), "test/a1.jpg", "test/a2.jpg"])
    run("make in -y folder -o before.csv")
    write("in/folds.csv", Path("before.csv").read_bytes())
    write("in/broken.csv", 'a,b\n1,"2\n3,4,5\n')
    write("in/log.tsv", "epoch\tloss\n1\t0.5\n")
    write("in/test.jsonl", '{"name": "a1.jpg", "guess": "cat"}\n{"name": "a2.jpg", "guess": "dog"}\n')
    assert "Could not read" in run("make in -y folder -o after.csv")
    before, after = pd.read_csv("before.csv"), pd.read_csv("after.csv")
    assert after[list(before)].equals(before)
    assert not any(name.startswith("folds.") for name in after)


@pytest.mark.parametrize(
    ("options", "other"),
    [("-y target", None), ("-y target", "test.csv"), ("", "test.csv"), ("", "sample_submission.csv")],
)
def test_test_images_among_the_training_images_stay_out(run, options, other):
    write_tree("in", [f"images/im{number}.jpg" for number in range(40)])
    frame = pd.DataFrame({"id": [f"im{number}" for number in range(40)], "age": range(40), "target": [0, 1] * 20})
    save(frame[:30], "in/train.csv")
    if other:
        save(frame[30:].drop(columns="target" if other == "test.csv" else "age"), f"in/{other}")
    assert "Left out 10 samples without a label" in run(f"split in {options} -o out/")
    assert {Path(name).stem for name in tree("out")} == {*frame.id[:30], "labels"}
