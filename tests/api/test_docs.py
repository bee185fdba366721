"""The manual's examples run, and its generated page is current."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def checkout(here):
    shutil.copytree(ROOT / "sample_data", here / "sample_data")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "\nfoldmaker " in "\n".join(["", *blocks(page, "sh")])], ids=str
)
def test_commands_run(run, page):
    for line in re.findall("^foldmaker (.*)", "".join(blocks(page, "sh")), re.M):
        assert run(line)


def test_the_readmes_table_of_commands_runs(run, monkeypatch):
    monkeypatch.chdir("sample_data")
    lines = re.findall(r"^\|.*`foldmaker ([^`]*)` \|$", PAGES[0].read_text(encoding="utf-8"), re.M)
    assert len(lines) > 5 and all(run(line) for line in lines)


def test_the_readme_shows_real_output(run):
    command, _, shown = blocks(PAGES[0], "console")[0].partition("\n")
    assert run(command.removeprefix("$ foldmaker ")).replace("\\\\", "/").replace("\\", "/") == shown


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=str)
def test_python_examples_run(page):
    code = "".join(blocks(page, "python"))
    if "import dask" in code:
        pytest.importorskip("dask")
    space = {}
    exec(code, space)
    assert "fm" in space


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_readmes_make_rule_runs_once():
    Path("Makefile").write_text(
        blocks(PAGES[0], "make")[0].replace("\tfoldmaker", f'\t"{sys.executable}" -m foldmaker')
    )
    shutil.copy("patients.csv", "train.csv")
    assert [subprocess.run(["make", *flags], capture_output=True).returncode for flags in (["-q"], [], ["-q"])] == [
        1,
        0,
        0,
    ]


def test_the_dvc_stage_makes_its_outputs_from_its_inputs(run):
    stage = yaml.safe_load(blocks(ROOT / "docs/recipes.md", "yaml")[0])["stages"]["folds"]
    before = set(Path().iterdir())
    run(stage["cmd"].removeprefix("foldmaker "))
    assert set(Path().iterdir()) - before == set(map(Path, stage["outs"]))
    assert json.loads(Path("folds.json").read_text())["input"] in stage["deps"]


def test_the_cli_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["reference"]()
    assert generated.split() == (ROOT / "docs/cli.md").read_text(encoding="utf-8").split(), "run: make docs"
