"""Outputs appear whole or not at all."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import read, write

from foldmaker.cli import cli
from foldmaker.formats.csv import writer as csv_writer

posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals, links or permissions")
FOLDMAKER = [sys.executable, "-m", "foldmaker"]
THREE_FILES = "make fraud.csv -o out.csv --holdout 0.2 --report out.json"


@pytest.fixture
def midway(monkeypatch, tiny_blocks):
    """Calls a function once the main output is partly written and the shuffle has spilled."""

    def midway(action):
        calls, encode = [], csv_writer.CsvWriter._encode

        def interrupted(self, batch):
            calls.append(bool(self.folds))
            if sum(calls) == 4:
                action()
            return encode(self, batch)

        monkeypatch.setattr("foldmaker.util.memory.room", lambda: 4096)
        monkeypatch.setattr(csv_writer.CsvWriter, "_encode", interrupted)

    return midway


def throw(error):
    raise error


def test_a_full_disk_changes_no_file(run, refused, midway):
    run(THREE_FILES + " --seed 1")
    midway(lambda: throw(OSError(errno.ENOSPC, "No space left on device")))
    refused(THREE_FILES, "out.csv", "No space left")


def test_ctrl_c_changes_no_file(run, midway, here):
    write("out.csv", "old")
    before = set(here.iterdir())
    midway(lambda: throw(KeyboardInterrupt))
    run(THREE_FILES, status=130)
    assert set(here.iterdir()) == before and Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("change", [lambda data: data[:2000], lambda data: data + b"1,1,web,0\n"])
def test_an_input_that_changes_midway_changes_no_output(run, midway, here, change):
    write("out.csv", "old")
    before = set(here.iterdir())
    midway(lambda: write("fraud.csv", change(Path("fraud.csv").read_bytes())))
    assert "fraud.csv changed" in run(THREE_FILES + " --keep-order", status=2)
    assert set(here.iterdir()) == before and Path("out.csv").read_text() == "old"


@posix
@pytest.mark.parametrize("name, tidy", [("SIGKILL", False), ("SIGTERM", True), ("SIGHUP", True)])
def test_a_signal_leaves_the_old_output_whole(here, name, tidy):
    write("out.csv", "old")
    before, number = set(here.iterdir()), int(getattr(signal, name))
    code = (
        "import os, foldmaker.cli, foldmaker.formats.csv.writer as w;"
        f"w.CsvWriter._encode = lambda *_: os.kill(os.getpid(), {number}) or []; foldmaker.cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", code, "make", "fraud.csv", "-o", "out.csv"]).returncode in (
        -number,
        128 + number,
    )
    assert Path("out.csv").read_text() == "old" and (set(here.iterdir()) == before) == tidy


@posix
def test_permissions_are_the_usual_ones_and_a_symlink_is_written_through(run):
    Path("link.csv").symlink_to("real.csv")
    run("make iris.csv -o link.csv")
    assert Path("link.csv").is_symlink() and len(read("real.csv")) == 150
    assert Path("real.csv").stat().st_mode == Path(write("usual", "")).stat().st_mode
    Path("real.csv").chmod(0o600)
    run("make iris.csv -o link.csv")
    assert Path("real.csv").stat().st_mode & 0o777 == 0o600


@posix
def test_an_input_under_another_name_is_refused(refused):
    Path("soft.csv").symlink_to("iris.csv")
    Path("hard.csv").hardlink_to("iris.csv")
    for name in ("./iris.csv", "soft.csv", "hard.csv"):
        refused(f"make iris.csv -o {name}", "never replaced")
    refused("make iris.csv --holdout 0.2 --holdout-output hard.csv", "never replaced")
    refused(f"make fraud.csv --id id --links {write('links.csv', '1,2')} -o links.csv", "never replaced")
    with Path("iris.csv").open("rb") as source:
        result = subprocess.run(
            [*FOLDMAKER, "make", "-", "-o", "iris.csv"], stdin=source, capture_output=True, text=True
        )
    assert result.returncode == 2 and "never replaced" in result.stderr


def test_data_goes_to_stdout_and_the_summary_to_stderr(run):
    run("make iris.csv -y species")
    result = subprocess.run(
        [*FOLDMAKER, "make", "-", "-y", "species"], input=Path("iris.csv").read_bytes(), capture_output=True
    )
    assert result.stdout == Path("iris_folds.csv").read_bytes() and b"Fingerprint" in result.stderr


@pytest.mark.parametrize("terminal, quiet, shown", [(True, False, True), (True, True, False), (False, False, False)])
def test_a_progress_bar_shows_on_a_terminal_only(monkeypatch, capsys, terminal, quiet, shown):
    monkeypatch.setattr("foldmaker.util.threads.PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    cli(["make", "iris.csv", *["-q"] * quiet], standalone_mode=False)
    assert ("Reading:" in capsys.readouterr().err) == shown


def test_a_closed_pipe_is_no_error():
    write("long.csv", "x\n" + "a row\n" * 100_000)
    with subprocess.Popen(
        [*FOLDMAKER, "make", "long.csv", "-o", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_closed_pipe_still_finishes_the_other_files():
    write("long.csv", "x\n" + "a row\n" * 100_000)
    line = "make long.csv -o - --holdout 0.2 --holdout-output h.csv --report r.json"
    with subprocess.Popen([*FOLDMAKER, *line.split()], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait() == 0
    assert len(read("h.csv")) == 20_000 and Path("r.json").exists()


@posix
def test_a_private_output_is_private_while_it_is_written(run, midway, here):
    Path(write("out.csv", "old")).chmod(0o600)
    modes = []
    midway(lambda: modes.extend(path.stat().st_mode & 0o077 for path in here.glob(".out.csv.*")))
    run("make fraud.csv -o out.csv")
    assert modes == [0]


@posix
def test_the_standard_streams_have_other_names(run, refused):
    run("make iris.csv")
    for arguments in (["/dev/stdin"], ["iris.csv", "-o", "/dev/stdout"], ["/dev/fd/0", "-o", "/dev/fd/1"]):
        with Path("iris.csv").open("rb") as source, Path("out.csv").open("wb") as target:
            subprocess.run([*FOLDMAKER, "make", *arguments, "-q"], stdin=source, stdout=target, check=True)
        assert Path("out.csv").read_bytes() == Path("iris_folds.csv").read_bytes()
    refused("make iris.csv -o /dev/stdout --json", "both write to standard output")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("line", ["check iris_folds.csv", "make iris.csv -o -", "make iris.csv --json", "--help"])
def test_a_full_standard_output_is_an_error_and_no_fault(run, line):
    run("make iris.csv")
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*FOLDMAKER, *line.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and result.stderr.startswith("Error: Cannot write standard output")
    assert "Traceback" not in result.stderr and "Exception" not in result.stderr


def test_a_thread_that_cannot_start_is_a_lack_of_memory(refused, tiny_blocks, monkeypatch):
    monkeypatch.setattr("threading.Thread.start", lambda _: throw(RuntimeError("can't start new thread")))
    refused("make fraud.csv", "Out of memory")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("source", ["in.csv", "in.jsonl"])
def test_a_late_change_of_type_does_not_start_a_pipe_twice(run, tiny_blocks, source):
    write("in.csv", "x\n" + "1\n" * 2000 + "1.5\n")
    write("in.jsonl", '{"x": 1}\n' * 2000 + '{"x": 1.5}\n')
    run(f"make {source} --keep-order -o file.parquet")
    Path("pipe.parquet").symlink_to("/dev/stdout")
    small = "import foldmaker.formats.text.table as t, foldmaker.cli as c; t.BLOCK = 512; c.main()"
    data = subprocess.check_output([sys.executable, "-c", small, "make", source, "--keep-order", "-qo", "pipe.parquet"])
    assert data.count(b"PAR1") == 2 and read(write("piped.parquet", data)).equals(read("file.parquet"))
