"""Pascal VOC sidecars."""

import json
from pathlib import Path

import pandas as pd
import pytest

ENTITIES = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 12))
BOMB = f'<!DOCTYPE annotation [<!ENTITY e0 "x">{ENTITIES}]><annotation>&e11;</annotation>'


def classes_of(number):
    return ["cat"] * (number % 4) + ["b\xe4r"] * (number % 5 == 0)


def annotation(number):
    objects = (f"<object><part><name>paw</name></part><name> {name}\n</name></object>" for name in classes_of(number))
    return f"<annotation><owner><name>me</name></owner>{''.join(objects)}</annotation>"


@pytest.fixture(autouse=True)
def voc(here):
    Path("d").mkdir()
    for number in range(40):
        Path(f"d/{number}.jpg").write_text(str(number))
        Path(f"d/{number}.xml").write_text(annotation(number), encoding="utf-8")


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f'\n<?xml version="1.0" encoding="latin1"?>{text}'.encode("latin1"),
        lambda text: text.replace("<annotation>", '<annotation xmlns="urn:x">').encode(),
    ],
)
def test_objects_are_counted_as_boxes(run, spell):
    Path("d/15.xml").write_bytes(spell(annotation(15)))
    run("make d --labels classes -k 4 -o folds.csv")
    folds = pd.read_csv("folds.csv")
    classes = folds.classes.map(json.loads)
    assert classes.tolist() == [classes_of(int(Path(path).stem)) for path in folds.path]
    assert classes.map(lambda names: names.count("cat")).groupby(folds.kfold).sum().tolist() == [15] * 4


def test_a_tree_is_checked_on_its_boxes(run):
    assert "data.yaml" not in run("split d --labels classes -o out/")
    assert "classes=cat" in run("check out/ --labels classes")
    assert "classes=cat" in run("check out/train out/valid --labels classes")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no element found"),
        (b"<annotation><object>", "line 1"),
        (b"<svg/>", "<svg>"),
        (b"<annotation><object/></annotation>", "object 1 has no <name>"),
        (b'<?xml version="1.0" encoding="nope"?><annotation/>', "encoding"),
        (BOMB.encode(), "entities"),
        (BOMB.encode("utf-16"), "entities"),
    ],
)
def test_other_xml_stops_only_a_run_that_uses_the_classes(run, refused, content, words):
    assert "balanced" not in run("make d -o before.csv")
    Path("d/0.xml").write_bytes(content)
    run("make d -o after.csv")
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()
    refused("split d --labels classes -o out/", "d/0.xml", words)
