"""The report in each of its forms."""

import json
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from helpers import notes, read, save

import foldmaker as fm

LABELS = ["<b>", "$x$", "\x1b[31mred", "_hidden", "$\\bad{$", "{{ 7 * 7 }}"]


@pytest.fixture
def hostile():
    return save(
        pd.DataFrame({"<i>y\x1b": LABELS * 4, "g": [f"<u>{row // 2}" for row in range(24)], "kfold": [0, 1] * 12}),
        "in.csv",
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_users_text_stays_text_everywhere(hostile, run, refused):
    report = fm.check(hostile, stratify="<i>y\x1b", group="g", report="r.svg")
    shown = [label.replace("\x1b", "\\x1b") for label in LABELS]
    assert "\x1b" not in repr(report) + report.to_json() + refused("check in.csv -y nothing")
    assert all(label in repr(report) for label in shown)
    for page in map(Page, (report.to_html(), report._repr_html_())):
        assert not page.tags & {"b", "i", "u", "script", "link"} and not page.attributes & {"src", "href"}
        assert set(shown) <= set(page.texts)
    assert ET.parse("r.svg").getroot().tag.endswith("svg")
    legend = report.plot().axes[1].get_legend().get_texts()
    assert sorted(text.get_text().replace("\\$", "$").strip() for text in legend) == sorted(shown)


def test_json_has_a_version_the_options_and_the_counts(run):
    printed = json.loads(run("make iris.csv -y species -k 3 --json --report r.json"))
    assert printed == json.loads(Path("r.json").read_text())
    assert (printed["format_version"], printed["options"]) == (
        1,
        {"k": 3, "seed": 42, "stratify": ["species"], "report": "r.json"},
    )
    folds = read("iris_folds.csv")
    assert printed["targets"][0]["counts"] == pd.crosstab(folds.kfold, folds.species).values.tolist()


@pytest.mark.parametrize(
    "name, options",
    [
        ("fraud", {"as_class": "amount", "k": 150}),
        ("prices", {"stratify": "price", "group": "district", "holdout": 0.2}),
        ("tags", {"labels": "tags", "holdout": 0.2, "no_folds": True}),
        ("sales", {"time": "date"}),
        ("fraud", {"leave_out": 1}),
    ],
)
def test_every_scheme_renders_in_every_form(name, options):
    with notes():
        report = fm.make_file(f"{name}.csv", report="r.png", **options)
    assert Path("r.png").read_bytes().startswith(b"\x89PNG")
    assert report.scheme in Page(report.to_html()).texts and report.scheme in repr(report)
    assert json.loads(report.to_json(), parse_constant=pytest.fail)["rows"] == report.rows


def test_a_missing_matplotlib_is_told_before_any_work(refused, monkeypatch):
    monkeypatch.setattr("foldmaker.util.messages.find_spec", lambda name: None)
    refused("make absent.csv --report r.png", "pip install matplotlib")
    refused("check absent.csv --report r.svg", "pip install matplotlib")
