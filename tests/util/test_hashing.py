"""Hashes of text, and the keys that rest on them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import folds, read, save
from hypothesis import given
from hypothesis import strategies as st

import foldmaker as fm
from foldmaker.util.hashing import dictionary_encode, hashed, hashed_spans


@given(st.lists(st.binary(max_size=20) | st.binary(min_size=60, max_size=90) | st.just(b"\0" * 8), max_size=12))
def test_a_hash_depends_on_the_value_and_not_on_its_neighbours(values):
    together = hashed(pa.array([b"before", *values], pa.binary())[1:]).tolist()
    assert together == [hashed(pa.array([value], pa.binary()))[0] for value in values]
    assert len(set(together)) == len(set(values))


def test_texts_that_differ_little_have_different_hashes():
    words = [f"{number:08}" for number in range(300)]
    values = pa.array([first + second for first in words for second in words])
    assert len(set(hashed(values).tolist())) == len(values)


@pytest.mark.parametrize("kind", [np.int64, np.float64, np.float32, np.int8])
def test_vectors_of_small_round_numbers_have_different_hashes(kind):
    vectors = np.indices([4] * 9).reshape(9, -1).T.astype(kind).copy()
    bounds = np.arange(len(vectors) + 1) * vectors[0].nbytes
    assert len(set(hashed_spans(vectors.ravel().view(np.uint8), bounds).tolist())) == 4**9


@pytest.mark.parametrize("last", ["new", "id7"])
def test_one_repeat_among_many_ids_is_found(last):
    values = pa.array([*(f"id{number}" for number in range(50_000)), last])
    assert dictionary_encode(values).equals(values.dictionary_encode())


def test_one_repeat_among_the_ids_of_a_file_is_refused(refused):
    save(pd.DataFrame({"id": [*(f"id{number}" for number in range(50_000)), " id7"]}), "in.csv")
    refused("make in.csv --id id", "repeats 'id7'")


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_long_texts_are_equal_as_any_others_are(run, tiny_blocks, monkeypatch, name):
    texts = [f"a long passage about caf\u00e9 number {number}" for number in range(60)]
    again = [f" {text} ".replace("\u00e9", "e\u0301") for text in texts[:20]]
    frame = pd.DataFrame({"text": [*texts, *again, None, " ", "12", "12.0"], "other": [0] * 79 + [1] + [0] * 4})
    assert fm.make_file(save(frame, name), "hashed.csv", duplicates=True).groups == 84 - 19 - 2
    monkeypatch.setattr("foldmaker.keys.ties.duplicates._LONG_CELL", 10**6)
    run(f"make {name} --duplicates -o exact.csv")
    assert read("hashed.csv").equals(read("exact.csv"))


def test_equal_vectors_and_images_stay_together():
    rng = np.random.RandomState(0)
    for values in (list(rng.rand(20, 40)), [b"\xff\0" + rng.bytes(500) for _ in range(20)]):
        found = folds({"value": values * 2}, duplicates=True)
        assert (found[:20] == found[20:]).all() and np.bincount(found).tolist() == [8] * 5
