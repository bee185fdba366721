import os
import shlex
import shutil
from contextlib import suppress

import pytest
from click.testing import CliRunner
from helpers import ROOT
from hypothesis import HealthCheck, settings

from foldmaker.cli import cli

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Each test runs in a directory of its own, with the sample tables."""
    for path in [*(ROOT / "sample_data").glob("*.csv"), ROOT / "sample_data/reviews.jsonl"]:
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def has_symbolic_links(tmp_path_factory):
    """Windows lets only some users make a symbolic link, and Wine says that it has made one but has not."""
    link = tmp_path_factory.mktemp("probe") / "link"
    with suppress(OSError):
        link.symlink_to("target")
    return link.is_symlink()


@pytest.fixture(autouse=True)
def skip_at_a_symbolic_link(here, has_symbolic_links, monkeypatch):
    """This comes after `here`, since pytest makes a link of its own to each test's directory."""
    if not has_symbolic_links:
        monkeypatch.setattr(os, "symlink", lambda *_, **__: pytest.skip("needs symbolic links"))


@pytest.fixture
def run():
    def run(line, status=0):
        result = CliRunner().invoke(cli, shlex.split(line, comments="  # " in line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def refused(run, here):
    """Runs a command that must exit with 2, say all of `words`, and change no file."""

    def refused(line, *words):
        def files():
            return {path: path.is_file() and path.read_bytes() for path in here.rglob("*")}

        before, message = files(), run(line, status=2)
        assert files() == before
        for word in words:
            assert word in message or word in message.replace(os.sep, "/")
        return message

    return refused


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes a small file take the paths of a large one: many blocks, many buckets and a spill."""
    monkeypatch.setattr("foldmaker.formats.text.table.BLOCK", 512)
    monkeypatch.setattr("foldmaker.formats.parquet.table.BATCH", 2048)
    monkeypatch.setattr("foldmaker.formats.text.writer.TextWriter.batch_bytes", 1024)
    monkeypatch.setattr("foldmaker.formats.parquet.writer.ROW_GROUP", 4096)
    monkeypatch.setattr("foldmaker.formats.parquet.writer._CHUNK", 1)
