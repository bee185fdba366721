"""Hugging Face data sets and Polars LazyFrames."""

import io
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import as_lists, notes, optional

import foldmaker as fm

# datasets reads these when it is imported.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_DATASETS_OFFLINE"] = "1"
datasets = pytest.importorskip("datasets")
pl = optional("polars")
PIL = pytest.importorskip("PIL.Image")

ROWS = 120


@pytest.fixture(autouse=True)
def own_cache(here, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", here / "cache")


def load(kind, path):
    return datasets.load_dataset(kind, data_files=str(path), split="train", cache_dir="cache")


def png(shade):
    file = io.BytesIO()
    PIL.new("L", (2, 2), shade).save(file, "PNG")
    return {"bytes": file.getvalue(), "path": f"{shade // 3}.png"}


def photos():
    random = np.random.RandomState(0)
    features = {
        "id": datasets.Value("int64"),
        "patient": datasets.Value("string"),
        "x": datasets.Value("float64"),
        "label": datasets.ClassLabel(names=["dog", "cat", "bird"]),
        "tags": datasets.List(datasets.ClassLabel(names=["red", "green", "blue"])),
        "image": datasets.Image(),
        "grid": datasets.Array2D((2, 2), "int32"),
    }
    columns = {
        "id": range(ROWS),
        "patient": [f"p{row // 3}" for row in range(ROWS)],
        "x": random.rand(ROWS),
        "label": random.randint(3, size=ROWS),
        "tags": [np.flatnonzero(row).tolist() for row in random.rand(ROWS, 3) < 0.4],
        "image": [png(row) for row in range(ROWS)],
        "grid": random.randint(9, size=(ROWS, 2, 2)).tolist(),
    }
    return datasets.Dataset.from_dict(columns, datasets.Features(features), split="train")


def on_disk(dataset):
    dataset.save_to_disk("saved", num_shards=3)
    return datasets.load_from_disk("saved")


def never_run(*_, **__):
    raise AssertionError("A transform or a decoder ran.")


def stored(frame):
    if isinstance(frame, pl.LazyFrame):
        return frame.collect().to_arrow()
    return frame.with_format("arrow")[:]


def cells(frame, name):
    return stored(frame)[name].to_pylist()


STATES = {
    "plain": lambda dataset: dataset,
    "shuffled": lambda dataset: dataset.shuffle(seed=1),
    "sliced": lambda dataset: dataset.select(range(10, 100)),
    "repeated": lambda dataset: dataset.select([*range(ROWS), *range(40)]),
    "on disk": on_disk,
    "filtered on disk": lambda dataset: on_disk(dataset).shuffle(seed=1).filter(bool, input_columns="id"),
    "formatted": lambda dataset: dataset.with_format("numpy", columns=["x"]),
    "transformed": lambda dataset: dataset.select([*range(ROWS), *range(40)]).with_transform(never_run),
}


@pytest.fixture(params=STATES)
def dataset(request, monkeypatch):
    result = STATES[request.param](photos())
    monkeypatch.setattr(datasets.Image, "decode_example", never_run)
    monkeypatch.setattr("foldmaker.formats.frames.huggingface._BATCH_BYTES", 4096)
    monkeypatch.setattr("foldmaker.formats.frames.huggingface._PIECE_BYTES", 512)
    return result


@pytest.mark.parametrize(
    "options",
    [
        {"stratify": "label", "group": "patient"},
        {"labels": "tags", "keep_order": False},
        {"group": "image.path", "only": ["label", "id"]},
        {"shuffle_split": 0.2, "duplicates": True, "id": "id"},
    ],
    ids=str,
)
def test_a_dataset_gets_the_folds_of_its_arrow_table_and_keeps_its_features(dataset, options):
    before = stored(dataset)
    with notes():
        result = fm.make_folds(dataset, **options)
        expected = fm.make_folds(before, **options)
    assert stored(result).equals(expected) and stored(pickle.loads(pickle.dumps(result.with_format()))).equals(expected)
    assert result.features == datasets.Features.from_arrow_schema(expected.schema)
    assert result.features["label"] == dataset.features["label"] and result.split == dataset.split
    assert result.format["type"] == dataset.format["type"]
    assert stored(dataset).equals(before) and "kfold" not in dataset.features


def test_a_dataset_is_written_to_parquet_that_datasets_loads(dataset):
    with notes():
        fm.make_file(dataset, "out.parquet", stratify="label", holdout=0.2)
        fm.make_file(stored(dataset), "arrow.parquet", stratify="label", holdout=0.2)
        paths = fm.export(fm.make_folds(dataset), "parts", split=0)
    assert pq.read_table("out.parquet").equals(pq.read_table("arrow.parquet"))
    for path in ["out.parquet", paths[0]]:
        features = load("parquet", path).features
        assert {name: features[name] for name in dataset.features} == dataset.features
    assert load("parquet", "out.parquet").features["kfold"] == datasets.Value("int64")
    assert load("parquet", "out_holdout.parquet").features == dataset.features


def lazy_photos():
    return pl.from_arrow(stored(photos()).drop_columns("grid")).lazy()


@pytest.mark.parametrize("build", [lambda: photos().shuffle(seed=3), lazy_photos], ids=["Dataset", "LazyFrame"])
def test_every_function_and_second_table_takes_one(build):
    frame = build()
    keys = {"stratify": "label", "group": "patient"}
    with notes():
        rest, holdout = fm.split_holdout(frame, 0.2, **keys)
        folded = fm.make_folds(rest, **keys)
        assert type(rest) is type(holdout) is type(folded) is type(frame)
        assert sorted(cells(rest, "id") + cells(holdout, "id")) == list(range(ROWS))
        assert fm.fold_ids(rest, **keys).tolist() == cells(folded, "kfold")
        assert fm.check(folded, holdout_file=holdout, **keys).ok
        assert not fm.check(folded, holdout_file=rest, **keys).ok
        scores = fm.score(folded, "label", model="tree", holdout_file=holdout)
        assert scores.mean == fm.score(stored(folded), "label", model="tree").mean
        report = fm.make_file(frame, "all.parquet", id="id", extend=folded, **keys)
        assert "PROJECT" not in report.to_json()
        assert len(fm.export(folded, "parts")) == 10
        again = fm.make_folds(folded, replace=True, seed=1)
    assert stored(pickle.loads(pickle.dumps(again))).column_names == stored(folded).column_names
    extended = pq.read_table("all.parquet").to_pandas().set_index("id").kfold
    assert extended[cells(folded, "id")].tolist() == cells(folded, "kfold")
    with notes():
        shuffled = fm.make_folds(folded, replace=True, keep_order=False)
    for cv in (fm.splits(folded), pickle.loads(pickle.dumps(fm.splits(folded)))):
        assert as_lists(cv.split(folded)) == as_lists(fm.splits(stored(folded)))
        with pytest.raises(fm.FoldError, match="another order"):
            cv.split(shuffled)


@pytest.mark.parametrize("build", [datasets.Dataset.from_dict, pl.LazyFrame, pa.table])
def test_links_can_be_one(build):
    table = pa.table({"id": range(20)})
    links = build({"a": [0, 1, 5], "b": [1, 2, 9]})
    expected = fm.fold_ids(table, id="id", links=[[0, 1], [1, 2], [5, 9]])
    assert fm.fold_ids(table, id="id", links=links).tolist() == expected.tolist()


def test_a_format_covers_the_folds_and_images_still_decode():
    formatted = fm.make_folds(photos().with_format("numpy", columns=["x"]), group="patient")
    assert list(formatted[0]) == ["x", "kfold"] and isinstance(formatted[:2]["kfold"], np.ndarray)
    transformed = fm.make_folds(photos().with_transform(lambda rows: {"image": rows["image"]}), group="patient")
    assert transformed[7]["image"].getpixel((0, 0)) == 7


def test_the_result_shares_a_memory_mapped_table_and_can_be_saved():
    source = on_disk(photos()).shuffle(seed=1)
    result = fm.make_folds(source, group="patient", keep_order=False)

    def address(dataset):
        return dataset.data.column("image").chunk(0).field("bytes").buffers()[2].address

    assert address(result) == address(source)
    assert png(7)["bytes"] not in pickle.dumps(result)
    result.save_to_disk("folded")
    assert stored(datasets.load_from_disk("folded")).equals(stored(result))


def test_splits_and_score_leave_the_images_unread(monkeypatch):
    folded = fm.make_folds(photos(), group="patient")
    monkeypatch.setattr("foldmaker.commands.score.find_hints", lambda *_: [])  # Hints read a small sample.
    picked = "foldmaker.formats.frames.huggingface.DatasetFrame._picked"
    monkeypatch.setattr(picked, lambda _, column, rows: never_run() if pa.types.is_struct(column.type) else column)
    cv = fm.splits(folded)
    assert len(list(cv.split(folded))) == len(pickle.loads(pickle.dumps(cv))) == 5
    assert fm.score(folded, "label", model="tree").left_out["image"] == "nested"


def test_the_cache_never_serves_the_result_of_other_folds():
    source = on_disk(photos())
    results = [fm.make_folds(source, group="patient", seed=seed) for seed in (1, 2, 1)]
    parts = fm.split_holdout(source, 0.5, group="patient")
    assert results[0]._fingerprint == results[2]._fingerprint
    assert len({dataset._fingerprint for dataset in [source, *results, *parts]}) == 5
    for result in results:
        assert set(cells(result.filter(lambda fold: fold == 0, input_columns="kfold"), "kfold")) == {0}


def test_make_keeps_the_features_of_a_parquet_file_that_datasets_wrote(run):
    source = photos()
    source.to_parquet("in.parquet")
    run("make in.parquet -y label -g patient --keep-order -o out.parquet")
    result = load("parquet", "out.parquet")
    assert result.features == {**source.features, "kfold": datasets.Value("int64")}
    assert cells(result, "kfold") == fm.fold_ids(source, stratify="label", group="patient").tolist()
    assert result[7]["image"].getpixel((0, 0)) == 7


@pytest.mark.parametrize("output", ["out.parquet", "out.feather"])
def test_an_output_keeps_no_stale_feature_or_fingerprint(run, output):
    features = datasets.Features(x=datasets.Value("int64"), kfold=datasets.ClassLabel(names=["a", "b"]))
    entry = {"info": {"features": features.to_dict()}, "fingerprint": "old"}
    table = pa.table({"x": range(10), "kfold": [0, 1] * 5}, metadata={"huggingface": json.dumps(entry)})
    pq.write_table(table, "in.parquet")
    run(f"make in.parquet --replace -o {output}")
    written = (
        pq.read_table(output) if output.endswith("parquet") else pa.ipc.open_file(Path(output).read_bytes()).read_all()
    )
    result = datasets.Dataset(written)
    assert result.features["kfold"] == datasets.Value("int64") and result._fingerprint != "old"


def test_datasets_loads_json_lines_outputs(run):
    source = photos().remove_columns(["image", "grid"]).shuffle(seed=1)
    source.to_json("in.jsonl")
    run("make in.jsonl -y label -g patient --keep-order -o from_file.jsonl")
    fm.make_file(source, "from_dataset.jsonl", stratify="label", group="patient", keep_order=True)
    expected = fm.make_folds(source, stratify="label", group="patient")
    for path in ["from_file.jsonl", "from_dataset.jsonl"]:
        for name in ["id", "tags", "kfold"]:
            assert cells(load("json", path), name) == cells(expected, name)


def test_what_is_not_one_whole_table_is_refused_with_advice():
    source = photos()
    stream = source.to_iterable_dataset()
    folded = fm.make_folds(source, group="patient")
    refusals = [
        (datasets.DatasetDict(train=source, test=source), r"(?s)'train'.*'test'.*dataset\['train'\]"),
        (stream, "streaming=True"),
        (datasets.IterableDatasetDict(train=stream), "streaming=True"),
    ]
    for value, advice in refusals:
        for function in (fm.make_folds, fm.fold_ids, fm.splits, fm.check, fm.splits(folded).split):
            with pytest.raises(fm.FoldError, match=advice):
                function(value)
    with pytest.raises(fm.FoldError, match="no rows"):
        fm.make_folds(source.filter(lambda _: False, input_columns="id"), stratify="label")


def test_a_query_runs_once_and_its_folds_stay_with_their_rows():
    runs = []

    def reordered(frame):
        runs.append(len(frame))
        return frame.sample(fraction=1, shuffle=True, seed=len(runs))

    query = lazy_photos().map_batches(reordered)
    result = fm.make_folds(query, group="patient")
    assert result.collect().equals(result.collect()) and len(runs) == 1
    assert fm.check(result, group="patient").ok
    rest, holdout = fm.split_holdout(query, 0.3, group="patient")
    assert not set(cells(rest, "patient")) & set(cells(holdout, "patient")) and len(runs) == 2


def test_positions_in_a_query_come_with_a_warning_unless_it_only_reads():
    folded = fm.make_folds(lazy_photos(), group="patient")
    folded.sink_parquet("folded.parquet")
    for function in (fm.splits, lambda frame: fm.fold_ids(frame, column="other")):
        with pytest.warns(fm.FoldWarning, match="another order"):
            function(folded.unique("id"))
        function(folded)
        function(pl.scan_parquet("folded.parquet"))


def test_neither_library_is_imported_for_other_tables():
    code = (
        "import sys, pyarrow, foldmaker; foldmaker.make_folds(pyarrow.table({'x': range(9)}));"
        "assert not {'datasets', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", [fm.BalancedKFold, fm.BalancedShuffleSplit])
@pytest.mark.parametrize("form", [None, "numpy"])
def test_columns_serve_as_y_and_groups(kind, form):
    rng = np.random.RandomState(0)
    columns = {"y": rng.randint(3, size=ROWS), "marks": rng.randint(2, size=(ROWS, 3)).tolist()}
    columns["meta"] = [{"site": f"s{site}"} for site in rng.randint(30, size=ROWS)]
    dataset = datasets.Dataset.from_dict(columns).shuffle(seed=0)
    rows, dataset = dataset[:], dataset.with_format(form)
    sites = [meta["site"] for meta in rows["meta"]]
    for name in ("y", "marks"):
        expected = as_lists(kind(2).split(sites, rows[name], sites))
        assert as_lists(kind(2).split(dataset, dataset[name], dataset["meta"]["site"])) == expected


def test_columns_stand_in_for_their_names():
    columns = {"y": np.arange(ROWS) % 3, "g": np.arange(ROWS) // 4, "tags": [["a", "b"]] * ROWS}
    dataset = datasets.Dataset.from_dict(columns).shuffle(seed=0)
    given = {"stratify": dataset["y"], "group": dataset["g"]}
    expected = fm.fold_ids(dataset, stratify="y", group="g")
    assert (fm.fold_ids(dataset, **given) == expected).all()
    assert (fm.fold_ids(pa.table({"x": range(ROWS)}), **given) == expected).all()
    with pytest.raises(fm.FoldError, match="labels="):
        fm.fold_ids(dataset, stratify=dataset["tags"])
