"""Several outputs change as one: no hold-out ever stands beside the folds of another run."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
LINE = "make fraud.csv -o out.csv --holdout 0.2 --report out.json"
NAMES = ("out.csv", "out_holdout.csv", "out.json")
RENAMES = 2 * len(NAMES)  # Each old file moves aside, and each new one moves in.
# Runs the command line, with `action` before the rename of number `at`.
HOOKED = """
import os, pathlib, time, foldmaker.cli
renames, replace = [], pathlib.Path.replace
def hooked(source, target):
    renames.append(source)
    if len(renames) == {at}:
        {action}
    return replace(source, target)
pathlib.Path.replace = hooked
foldmaker.cli.main()
"""


def outputs():
    return {name: Path(name).read_bytes() for name in NAMES if Path(name).exists()}


def start(at, action, seed=2):
    code = HOOKED.format(at=at, action=action)
    return subprocess.Popen([sys.executable, "-c", code, *LINE.split(), "--seed", str(seed), "-q"])


@pytest.fixture
def versions(run):
    """The outputs of seed 1, which are left in place, and those of seed 2."""
    run(f"{LINE} --seed 2")
    new = outputs()
    run(f"{LINE} --seed 1")
    return outputs(), new


@pytest.mark.parametrize("at", range(1, RENAMES + 1))
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_request_to_stop_waits_for_the_last_rename(versions, here, at, number):
    assert start(at, f"os.kill(os.getpid(), {int(number)})").wait() == 128 + number
    assert outputs() == versions[1] and not list(here.glob(".*"))


@pytest.mark.parametrize("at", range(1, RENAMES + 1))
def test_a_kill_leaves_the_files_of_one_run_and_loses_none(versions, here, at):
    assert start(at, "os.kill(os.getpid(), 9)").wait() == -9
    left = outputs()
    assert any(left.items() <= version.items() for version in versions)
    assert "out.csv" not in left or len(left) == len(NAMES), "Make would take the run for finished"
    assert set(versions[0].values()) <= {path.read_bytes() for path in here.iterdir()}


@pytest.mark.parametrize("at", range(1, RENAMES + 1))
def test_a_refused_rename_puts_the_old_files_back(versions, refused, monkeypatch, at):
    renames, replace = [], Path.replace

    def refusing(source, target):
        renames.append(source)
        if len(renames) == at:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    refused(f"{LINE} --seed 2", "Cannot replace", "Access is denied", "No file was changed")


def test_if_the_old_files_cannot_be_put_back_the_error_says_where_they_are(versions, run, monkeypatch, here):
    replace = Path.replace

    def refusing(source, target):
        if not target.name.startswith("."):
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)
    message = run(f"{LINE} --seed 2", status=2)
    kept = list(here.glob(".*"))
    assert {path.read_bytes() for path in kept} == set(versions[0].values())
    assert all(path.name in message for path in kept)


def test_two_runs_take_turns(versions):
    pause = "open('paused', 'w').close(); any(os.path.exists('go') or time.sleep(0.01) for _ in range(3000))"
    first = start(RENAMES, pause, seed=3)
    while not Path("paused").exists():
        assert first.poll() is None
        time.sleep(0.01)
    second = start(0, "pass")
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(1.5)
    Path("go").touch()
    assert (first.wait(), second.wait()) == (0, 0) and outputs() == versions[1]
