"""How key columns are read."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import filled, folds, notes, optional, read, save, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array, csgraph
from sklearn import model_selection

import foldmaker as fm
from foldmaker.keys.bare import keys_of
from foldmaker.schemes.allocator import Allocator
from foldmaker.util.arrays import connected_components

pl = optional("polars")


def report(text, **options):
    with notes():
        return fm.make_file(write("in.csv", text), "out.csv", k=2, keep_order=True, **options)


def column(*values, sep=","):
    return f"i{sep}c\n" + "".join(f"{row}{sep}{value}\n" for row, value in enumerate(values))


@pytest.mark.parametrize(
    "values, names",
    [
        (["1", "1.0", "1e0", " 2"], ["1", "2"]),
        (["1", "NA", "null", "", "nan"], ["1", "(missing)"]),
        (["NA", "None", "x", " "], ["NA", "None", "x", "(missing)"]),
        (["2024-01-01", "N/A"], ["2024-01-01", "(missing)"]),
        (["caf\u00e9", "cafe\u0301", " caf\u00e9\u00a0"], ["caf\u00e9"]),
        (["TRUE", "true", "False", "NA"], ["False", "True", "(missing)"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740992", "9007199254740993"]),
        (['"a ""b"""', '"a"b', 'a "b"'], ['a "b"', "ab"]),
    ],
)
def test_classes(values, names):
    assert report(column(*values), stratify="c").targets[0]["names"] == names


@pytest.mark.parametrize(
    "values, groups",
    [
        (["12", "12.0", " 12", "3"], 2),
        (["007", "07", "7", "0x7"], 4),
        (["", "", "a", "a"], 3),
        (["NA", "NA", "1"], 3),
        (["NA", "NA", "ZA"], 2),
        (["1.1", "1.10"], 2),
    ],
)
def test_ids(values, groups):
    assert report(column(*values), group="c").groups == groups


def test_long_integer_ids_and_later_text_are_one_column(monkeypatch):
    monkeypatch.setattr("foldmaker.formats.text.table.BLOCK", 4096)
    assert report(column(*range(10_000, 12_000), "x", "10000.0", "010000"), group="c").groups == 2002


@pytest.mark.parametrize(
    "values, kind",
    [
        ([v / 2 for v in range(20)], "class"),
        ([v / 2 for v in range(21)] * 10, "number"),
        ([*range(21)] * 10, "class"),
        ([*range(21)] * 9, "number"),
    ],
)
def test_the_guess_between_classes_and_numbers(values, kind):
    assert report(column(*values), stratify="c").targets[0]["kind"] == kind


@pytest.mark.parametrize(
    "values, sep",
    [(["1000,5", "2,5"], ";"), (["1.000,5", "2,5"], ";"), (['"1,000.5"', "2.5"], ","), (['"1000,5"', '"2,5"'], ",")],
)
def test_decimal_commas_and_thousands_marks(values, sep):
    assert sorted(report(column(*values, sep=sep), as_number="c").targets[0]["means"]) == pytest.approx([2.5, 1000.5])


@pytest.mark.parametrize(
    "values",
    [
        ["\u22121.5", "2"],
        ["(1.5)", "2"],
        ["1.5-", "2"],
        ["-$1.50", "$2"],
        ['"-1,5 \u20ac"', "2 \u20ac"],
        ["-1.5%", "2%"],
    ],
)
def test_negatives_and_units_as_spreadsheets_show_them(values):
    assert sorted(report(column(*values), as_number="c").targets[0]["means"]) == [-1.5, 2]


def test_numbers_that_cannot_be_read_are_named(refused):
    refused(f"make {write('a.csv', column(1, 2, '?', 4))} -k2 --as-number c", "'?' at line 4")
    refused(f"make {write('b.csv', column(*np.arange(40) / 7, '#DIV/0!'))} -y c", "'#DIV/0!' at line 42", "--as-class")
    write("c.csv", 'c,price\n950,"1,5"\n"1,234",2\n')
    refused("make c.csv -k2 --as-number c", "thousands")


def test_a_comma_marks_thousands_where_no_decimal_comma_is_in_sight():
    result = report(column(950, '"1,234"'), as_number="c")
    assert sorted(result.targets[0]["means"]) == pytest.approx([950, 1234]) and "thousands" in result.guesses[0]


@pytest.mark.parametrize("limit", ["<", ">= ", "\u2264"])
def test_censored_measurements_are_named_however_many_there_are(refused, limit):
    write("in.csv", column(*np.arange(30) / 7, *(f"{limit}{number}.5" for number in range(30))))
    refused("make in.csv -y c", f"'{limit}0.5' at line 32", "--as-class")


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", " \u200b"])
def test_every_kind_of_space_is_one(space):
    assert report(column("Ann Lee", f"Ann{space}Lee{space}", "Bo", "Cy"), group="c").groups == 3


def test_intervals_are_classes_in_a_frame_and_in_parquet(run):
    bands = pd.cut(np.arange(40.0), [0, 5, 10, 40])
    frame = pd.DataFrame({"band": pd.arrays.IntervalArray(bands)})
    assert "(5.0, 10.0]" in run(f"make {save(frame.astype('interval[float64]'), 'in.parquet')} -y band -o o.parquet")
    run(f"make {save(frame, 'in.parquet')} -y band --keep-order -o out.parquet")
    assert (read("out.parquet").kfold == folds({"band": bands}, stratify="band")).all()


@pytest.mark.parametrize(
    "spell",
    [
        " ".join,
        ",".join,
        ", ".join,
        ";".join,
        "|".join,
        repr,
        json.dumps,
        list,
        lambda tags: str(np.array(tags)),
        lambda tags: " ".join(tags + tags[::-1]),
    ],
)
def test_every_spelling_of_tags_gives_the_folds_of_indicator_columns(spell):
    tags = read("tags.csv").tags.fillna("")
    expected = folds(tags.str.get_dummies(" "), labels="?*")
    assert (folds({"t": [spell(value.split()) for value in tags]}, labels="t") == expected).all()


def test_the_separator_with_the_fewest_labels_wins_and_is_printed():
    result = report(column("sci fi|drama; war", "sci fi"), labels="c")
    assert result.targets[0]["names"] == ["drama; war", "sci fi"] and "'|'" in result.guesses[0]
    assert report(column("\"['a, b', 'c']\"", "[]"), labels="c").targets[0]["names"] == ["a, b", "c"]


def test_a_glob_that_catches_a_measurement_is_refused(refused):
    refused(f"make {write('in.csv', 'c1,c2' + chr(10) + '1,0.5' + chr(10) + '0,1')} -k2 --labels c*", "'c2'", "not 0/1")


def test_groups_link_transitively_and_plus_makes_one_key():
    text = "a,b\n1,x\n1,y\n2,y\n,\n,\n3,z\n3,z\n"
    assert report(text, group=["a", "b"]).groups == 4
    assert report(text, group="a+b").groups == 6
    assert report("a,b,a+b\n1,1,p\n1,1,q\n1,1,r\n", group="a+b").groups == 3


@pytest.mark.parametrize("pattern", [r"_(S\d+)_", r"S\d+", r"(?<=_)(S\d+)", r"_(?P<who>S\d+)", r"\(?(S\d+)"])
def test_group_pattern(pattern):
    assert report(column("a_S1_1", "b_S1_2", "a_S2_1", "a_S3_1"), group="c", group_pattern=pattern).groups == 3


def test_a_value_that_the_pattern_misses_is_named(refused):
    refused(f"make {write('in.csv', column('S1_a', 'odd', 'S2_a'))} -g c --group-pattern '(S.)_'", "'odd' at line 3")


def test_duplicates_ignore_the_id_and_the_target(monkeypatch):
    monkeypatch.setattr("foldmaker.keys.ties.duplicates.CELLS", 4)
    text = "id,x,t,y\n1,1.5,a,0\n2,1.50,a,1\n3,1.5,b,0\n4,,b,1\n5,,b,0\n"
    assert report(text, duplicates=True, id="id", stratify="y").groups == 3
    assert any("'id' is unique per row" in note for note in report(text, duplicates=True).notes)


def test_links_chain_even_through_an_id_that_is_absent():
    write("links.txt", "0,1\r\n1,99\n99,2\n\n4,5\n")
    result = report(column(*"abcdefg"), links="links.txt", id="i")
    assert result.groups == 4 and "1 id in links.txt matched no 'i': '99'." in result.notes
    assert report(column(*"abcdefg"), links=[["a", "b", "c"]], id="c").groups == 5


def test_names_match_loosely_only_where_that_is_clear(run, refused):
    write("in.csv", ",a,a,Y \n0,1,2,p\n1,1,2,q\n2,1,2,p\n3,1,2,q\n")
    assert "Took 'y' to mean the column 'Y '" in run("make in.csv -k2 -y y")
    refused("make in.csv -k2 -y a", "'a' is repeated", "2, 3")


@pytest.mark.parametrize(
    "name, options",
    [
        ("patients", {"stratify": ["target", "sex", "area"], "group": "patient_id"}),
        ("prices", {"stratify": "price", "duplicates": True, "id": "id"}),
        ("tags", {"labels": "tags"}),
        ("iris", {"stratify": "petal_length"}),
    ],
)
def test_one_table_gives_the_same_folds_in_every_form(name, options):
    frame = read(f"{name}.csv")
    expected, text = folds(frame, **options), frame.select_dtypes(exclude="number").columns
    narrow = frame.astype(dict.fromkeys(frame.select_dtypes(float), "float32") | dict.fromkeys(text, "category"))
    frame.to_csv("european.csv", sep=";", decimal=",", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    frame.to_csv("quoted.tsv", sep="\t", quoting=1, index=False)
    narrow.to_parquet("narrow.parquet", row_group_size=50)
    with notes():
        for source in ("european.csv", "quoted.tsv", "narrow.parquet", save(frame, "plain.parquet")):
            fm.make_file(source, "out.parquet", keep_order=True, **options)
            assert (read("out.parquet").kfold == expected).all(), source
        for other in (
            narrow,
            frame.convert_dtypes(),
            pa.table(frame),
            pl.read_csv(f"{name}.csv"),
            pl.from_pandas(narrow),
        ):
            assert (fm.fold_ids(other, **options) == expected).all()


def test_pandas_bins_and_periods_are_keys():
    frame = read("sales.csv")
    frame = frame.assign(bin=pd.qcut(frame.units, 4), month=pd.to_datetime(frame.date).dt.to_period("M"))
    assert (folds(frame, stratify="bin") == folds(frame.assign(bin=frame.bin.cat.codes), stratify="bin")).all()
    assert fm.check(fm.make_folds(frame, 2, time="month", gap="32d"), stratify="store", time="month").ok


def test_nullable_integers_are_not_rounded_into_one_group():
    ids = pd.array([2**53, 2**53 + 1, None, 2**53 + 1], "Int64")
    assert len(set(folds({"g": ids}, k=3, group="g"))) == 3


def test_a_key_of_two_columns_is_missing_only_where_both_are():
    assert report("a,b\n1,\n1,\n,\n,\n,x\n,x\n", group="a+b").groups == 4


@pytest.mark.parametrize("left, right", [("s1 s2 s4 s6", "s2 s3 s5 s5"), ("1 2 4 6", "2.0 3.0 5.0 5.0")])
def test_two_columns_can_name_the_same_things(left, right):
    text = "a,b\n,\n" + "".join(f"{a},{b}\n" for a, b in zip(left.split(), right.split(), strict=True))
    assert report(text, group="a|b").groups == 3 and read("out.csv").kfold[1] == read("out.csv").kfold[2]
    assert report(text, group=["a", "b"]).groups == 4
    assert report("a,b,a|b\n1,1,p\n1,1,q\n", group="a|b").groups == 2


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=40))
def test_linked_sets_are_those_that_scipy_finds(edges):
    left, right = np.array(edges).T
    expected = csgraph.connected_components(coo_array((np.ones(len(left)), (left, right)), (31, 31)), directed=False)[1]
    assert (pd.factorize(connected_components(left, right, 31))[0] == expected).all()


@pytest.mark.parametrize("pattern", [re.compile(r"[a-z]+\d", re.I), re.compile(r"[A-Z]+ \d  # the subject", re.X)])
def test_a_compiled_pattern_keeps_its_flags(pattern):
    assert (
        report(column("AB1_scan0", "AB1_scan1", "AB2_scan0", "AB2_scan2"), group="c", group_pattern=pattern).groups == 2
    )
    assert read("out.csv").kfold[0] == read("out.csv").kfold[1]


@pytest.mark.parametrize("name", ["GroupKFold", "StratifiedGroupKFold"])
@pytest.mark.parametrize("kind", [str, int, lambda number: number + 0.5])
def test_a_splitter_sees_groups_and_classes_sorted_as_they_are_stored(name, kind):
    rng = np.random.RandomState(0)
    frame = pd.DataFrame({"g": list(map(kind, rng.randint(30, size=300))), "y": rng.choice(["2", "10", "9"], 300)})
    splitter = getattr(model_selection, name)()
    assert (folds(frame, splitter=splitter, group="g", as_class="y") == filled(splitter, 300, frame.y, frame.g)).all()
    with notes():
        fm.make_file(save(frame, "in.csv"), splitter=splitter, group="g", as_class="y")
    back = read("in_folds.csv")
    assert (back.kfold == filled(splitter, 300, back.y, back.g)).all()


def test_pairs_may_have_more_values_than_rows():
    with pytest.warns(fm.FoldWarning, match="unique per row"):
        assert fm.fold_ids(pd.DataFrame({"a": range(0, 40, 2), "b": range(1, 41, 2)}), group="a|b").sum() == 40


def test_any_number_of_ties_link():
    assert report("a,b,c\n1,p,x\n2,q,x\n3,r,y\n", group=["a", "b", "c"]).groups == 2


def test_a_pair_with_one_blank_is_still_tied_by_the_other():
    assert report("a,b\n,x\nx,y\np,q\n", group="a|b").groups == 2


def test_a_file_of_links_may_start_with_a_byte_order_mark():
    assert report(column(*"abc"), links=write("links.txt", "\ufeff0,1\n"), id="i").groups == 2


def test_duplicates_ignore_labels_and_the_index():
    frame = pd.DataFrame({"x": [1, 1, 2], "tags": ["a", "b", "a"]}, pd.Index(list("pqr"), name="row"))
    with notes():
        assert fm.make_file(frame, "out.csv", k=2, duplicates=True, labels="tags").groups == 2


@pytest.mark.parametrize(
    "y, options",
    [
        (lambda df: df.target.to_numpy(), {"stratify": "target"}),
        (lambda df: df.sex.tolist(), {"stratify": "sex"}),
        (lambda df: df.area, {"stratify": "area"}),
        (lambda df: df[["target", "area"]].to_numpy(), {"stratify": ["target", "area"]}),
        (lambda df: df[["l0", "l1"]].to_numpy(), {"labels": "l?"}),
        (lambda df: coo_array(df[["l0", "l1"]].to_numpy()), {"labels": "l?"}),
    ],
)
def test_keys_from_bare_arrays_give_the_folds_of_a_table(y, options):
    frame = read("patients.csv")
    frame = frame.assign(l0=(frame.area > 1).astype(int), l1=(frame.density > 0).astype(int))
    keys = keys_of(len(frame), y(frame), frame.patient_id.to_numpy())
    assert (Allocator(keys, seed=42).folds(5) == folds(frame, group="patient_id", **options)).all()
