"""The summary's plain words and their order, and the charts of the page and the figure."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import notes, read

import foldmaker as fm
from foldmaker.report.charts import distribution, timeline
from foldmaker.report.rows import rows_of
from foldmaker.report.text import guess_lines


def checked(counts, **options):
    """The report on folds that have these rows of each class."""
    rows = [(name, fold) for name, sizes in counts.items() for fold, size in enumerate(sizes) for _ in range(size)]
    return fm.check(pd.DataFrame(rows, columns=["y", "kfold"]), stratify="y", **options)


@pytest.mark.parametrize(
    "line, sentence",
    [
        ("make fraud.csv -y target -k 7", "Each class of 'target' is even to within one row."),
        ("make fraud.csv -y target -y channel", "Each class of 'target' and 'channel' is even to within one row."),
        ("make fraud.csv -y target --repeats 2", "Each class of 'target' is even to within one row."),
        ("make tags.csv --labels tags", "Each label of 'tags' is even to within one row."),
        ("make iris.csv -k 4", "Each fold has 37 or 38 rows."),
        ("make iris.csv --shuffle-split 0.2", "Each split validates on 30 rows."),
        ("split fraud.csv -y target", "Each part has its share of each class of 'target', to within one row."),
        ("make fraud.csv -y target --holdout 0.2", "The hold-out has its share of each class of 'target', to within"),
        ("make sales.csv --time date --gap 7d", "Validation starts 7 days after training ends."),
        ("make sales.csv --time date --holdout 0.2", "The hold-out starts 1 day after the other rows end."),
        ("split sales.csv --time date --gap 2w", "Each part starts 14 days after the one before it ends."),
        ("make fraud.csv --time id --gap 10", "Validation starts 10 in 'id' after training ends."),
    ],
)
def test_the_balance_is_told_in_plain_words_above_the_table(run, line, sentence):
    summary = run(line)
    assert sentence in re.split(r"\n\n  ", summary)[0] and "imbalance" not in summary


def test_the_class_that_is_off_is_named_with_its_rows():
    assert "is even to within one row" in repr(checked({"a": [3, 4, 4], "b": [9, 9, 9]}))
    assert "'a' of 'y' is off by 1 row: fold 0 has 3, and its share is 4.\n" in repr(checked({"a": [3, 4, 5]}))
    assert (
        "The class 'rare' of 'y' is off by 6 rows: fold 2 has 10, and its share is 4. Another class is off by 10 rows, "
        "which matters less since it is larger."
    ) in repr(checked({"common": [490, 500, 510], "rare": [1, 1, 10], "even": [5, 5, 5]}))


def test_rows_pinned_to_train_are_not_part_of_a_folds_share():
    frame = pd.DataFrame({"y": list("ab") * 20, "kfold": [-1] * 20 + [0, 0, 1, 1] * 5})
    assert "is off" not in repr(fm.check(frame[:36], stratify="y"))


def test_a_split_is_due_a_share_in_proportion_to_its_rows():
    frame = pd.DataFrame({"y": ["a"] * 80 + ["b"] * 20, "split": ["train"] * 90 + ["valid"] * 10})
    summary = repr(fm.check(frame, stratify="y"))
    assert "'b' of 'y' is off by 8 rows: the validation side has 10, and its share is 2." in summary


def test_labels_in_several_columns_are_just_called_labels():
    frame = pd.DataFrame({"a": [1, 1, 0, 0], "b": [0, 0, 1, 1], "kfold": [0, 1, 0, 1]})
    summary = repr(fm.check(frame, labels=["a", "b"]))
    assert "Each label is even to within one row." in summary and "Validation rows by label:" in summary


def test_the_means_of_a_number_are_told(run):
    summary = run("make prices.csv -y price -g district")
    means = read("prices_folds.csv").groupby("kfold").price.mean()
    assert f"The mean of 'price' is between {means.min():,.0f} and {means.max():,.0f} in each fold." in summary


def test_folds_that_overlap_in_time_are_told(run):
    run("make sales.csv")
    assert "In 5 folds, training has not ended" in run("check sales_folds.csv --time date", status=1)


def test_findings_come_first_then_the_table_then_the_guesses():
    with notes():
        fm.make_file("patients.csv", stratify="target")
    report = fm.check("patients_folds.csv", stratify="target", time="area")
    assert report.faults
    text_order = ["Fault:", "Found 1 fault", "Each class", "target=0", "Took the splits"]
    page_order = ["Fault:", "Found 1 fault", "Each class", "<table", "random folds would give", "Took the splits"]
    for form, order in ((repr(report), text_order), (report.to_html(), page_order)):
        assert sorted(order, key=form.index) == order
    hinted = repr(fm.check("patients_folds.csv", stratify="target"))
    assert hinted.index("Hint:") < hinted.index("may leak") < hinted.index("target=0")


def test_all_guesses_fit_in_two_lines():
    guesses = [f"Read 'column {number}' as 2 classes; --as-number overrides that." for number in range(4)]
    lines = guess_lines(["Left out 2 blank lines.", *guesses])
    assert len(lines) == 2 and lines[0] == "Left out 2 blank lines."
    assert lines[1].count("as 2 classes") == 4 and lines[1].count("--as-number") == 1


def test_the_rarest_classes_are_the_ones_shown():
    report = checked({f"c{size}": [size, size] for size in range(70, 0, -1)})
    title, header = repr(report).split("\n\n")[2].splitlines()[:2]
    assert title == "Validation rows by 'y', the 7 rarest of 70:"
    assert header.split() == ["fold", *(f"c{size}" for size in range(1, 8))]
    assert "<th>c60</th>" in report.to_html() and "<th>c61</th>" not in report.to_html()
    legend = report.plot().axes[1].get_legend().get_texts()
    assert [text.get_text() for text in legend] == [f"c{size}" for size in range(1, 11)]


def test_classes_and_splits_that_were_not_counted_are_not_called_even(monkeypatch):
    monkeypatch.setattr("foldmaker.audit.spread.MAX_CELLS", 4)
    assert "That leaves out 1 rare class of 'y'" in repr(checked({"a": [5, 5], "b": [4, 4], "c": [3, 0]}))
    monkeypatch.setattr("foldmaker.audit.sizes.MAX_SPLITS", 2)
    assert "Only the first 2 folds were measured." in repr(checked({"a": [5, 5, 5]}))


def test_the_histogram_counts_each_folds_values():
    values = np.append(np.random.RandomState(0).normal(size=997), [1e6, np.nan, np.nan])
    frame = pd.DataFrame({"y": values, "kfold": np.arange(1000) % 3})
    report = fm.check(frame, stratify="y")
    histogram = report.targets[0]["histogram"]
    edges = histogram["edges"]
    assert histogram["has_tails"] and edges[-1] < 4
    for fold, counts in enumerate(histogram["counts"]):
        own = frame.y[frame.kfold == fold].dropna().clip(edges[0], edges[-1])
        assert counts == np.histogram(own, edges)[0].tolist()
    for track in distribution(report, rows_of(report, 3), 0).tracks:
        assert sum(mark.role == "valid" for mark in track.marks) > 10


@pytest.mark.parametrize(
    "values",
    [[0.0], [5, np.nan], [-1.7e308, 1.7e308], [1e-320, 2e-320], [2**62, 2**62 + 1024], [-np.inf, 1, np.inf]],
    ids=str,
)
def test_extreme_numbers_are_drawn_as_targets_and_as_times(values):
    frame = pd.DataFrame({"y": np.resize(values, 12), "kfold": np.arange(12) // 4})
    reports = [fm.check(frame, as_number="y"), fm.check(frame.dropna(), time="y")]
    for report in reports:
        assert not re.search(r"(nan|inf)%", report.to_html()) and report.to_bytes(".png") and repr(report)
        assert json.loads(report.to_json(), parse_constant=pytest.fail)["split_count"] == 3


def test_the_time_axis_places_each_side_and_the_gap():
    days = pd.date_range("2024-01-01", periods=101)
    roles = ["train"] * 51 + ["unused"] * 19 + ["valid"] * 31
    report = fm.check(pd.DataFrame({"day": days, "split": roles}), time="day")
    chart = timeline(report, rows_of(report, 1))
    [track] = chart.tracks
    marks = {mark.role: (round(mark.left, 6), round(mark.width, 6)) for mark in track.marks}
    assert marks == {"train": (0, 0.5), "gap": (0.5, 0.2), "valid": (0.7, 0.3)} and track.annotation == "20 days"
    assert (0.31, "2024-02") in chart.axis.ticks and report.splits[0]["gap"] == 20 * 86_400
    assert "left: 70.00%; width: 30.00%" in report._repr_html_()
    assert "20 days" in [text.get_text() for text in report.plot().axes[1].texts]


def test_the_names_of_number_and_time_columns_stay_text():
    name = "<b>$\\bad{$\x1b"
    frame = pd.DataFrame({name: np.arange(40) / 3, "kfold": np.where(np.arange(40) < 30, "<i>$\\bad{$", "b")})
    report = fm.check(frame, stratify=name, time=name)
    assert not re.search("<b>|<i>|\x1b", report.to_html()) and "\x1b" not in repr(report)
    assert b"\x1b" not in report.to_bytes(".svg")
