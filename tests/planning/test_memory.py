"""The memory budget, and what the machine offers."""

import gzip
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import write_tree

from foldmaker.options.kinds import SIZE
from foldmaker.output.buckets import Buckets
from foldmaker.output.shuffle import Shape, reorder
from foldmaker.util import machine, memory
from foldmaker.util.threads import threads
from foldmaker.values.pool import pooled

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's limits")


@pytest.mark.parametrize(
    ("text", "size"), [("500MB", 5e8), ("1.5 gb", 15e8), ("2G", 2e9), ("64MiB", 64 << 20), (10**9, 10**9)]
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert SIZE.check(text) == size


@pytest.mark.parametrize("text", ["500", "lots", "-1GB", "50%"])
def test_a_size_needs_its_unit(refused, text):
    refused(f"make iris.csv --memory={text}", "--memory must be a size", "500MB")


@pytest.mark.parametrize("command", ["make", "split", "check", "export"])
def test_what_cannot_fit_is_refused_with_a_size_that_does(run, refused, command):
    run("make fraud.csv")
    source = "fraud.csv" if command in ("make", "split") else "fraud_folds.csv"
    line = f"{command} {source}" + ("" if command == "check" else " -o out/")
    size = re.search(r"Pass --memory (\w+)", refused(f"{line} --memory 20MB", "needs about", "1,000 rows"))[1]
    run(f"{line} --memory {size}")


def test_without_the_option_the_machine_sets_the_limit(refused, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 10**7)
    refused("make fraud.csv", "needs about", "is available", "or pass --memory")


def test_the_option_wins_over_what_seems_free_but_not_over_an_enforced_limit(run, refused, monkeypatch):
    monkeypatch.setattr(machine, "_free_memory", lambda: 10**7)
    monkeypatch.setattr(machine, "allowed_memory", lambda: 10**12)
    with memory.budgeted(64 * 10**9):
        assert memory.budget().aim == memory.budget().limit == 64 * 10**9
    run("make fraud.csv --memory 64GB")
    monkeypatch.setattr(machine, "allowed_memory", lambda: 10**7)
    refused("make fraud.csv --memory 64GB", "is available", "Raise the limit")


def test_a_system_that_tells_only_its_whole_memory_may_use_all_of_it(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(machine, "_MEMINFO", Path("missing"))
    monkeypatch.setattr(machine, "_PROCESS", Path("missing"))
    monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": 1 << 20, "SC_PAGE_SIZE": 1 << 14}.get, raising=False)
    assert machine.available_memory() == 16 << 30


@pytest.mark.skipif(sys.platform != "win32", reason="asks Windows")
def test_windows_tells_its_free_memory():
    import ctypes

    installed_kib = ctypes.c_uint64()
    ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(installed_kib))
    assert 10**7 < machine.available_memory() < installed_kib.value * 1024


def test_the_default_is_half_of_what_is_available(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 8 * 10**9)
    assert memory.budget().aim == pytest.approx(4e9, rel=0.01) and memory.room() < 4e9
    with memory.budgeted(10**8):
        assert threads() == 1 and memory.room() < 10**8


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/cgroup": "0::/job/step\n",
            "cgroup/job/memory.max": "900",
            "cgroup/job/memory.stat": "anon 150\nfile 600\nshmem 50\n",
            "cgroup/job/step/memory.max": "max",
            "cgroup/job/step/cpu.max": "50000 100000",
        },
        {
            "proc/cgroup": "0::/job\n",
            "cgroup/job/memory.max": "5000",
            "cgroup/job/memory.high": "900",
            "cgroup/job/memory.stat": "anon 0\nshmem 200\n",
            "cgroup/job/cpu.max": "50000 100000",
        },
        {
            "proc/cgroup": "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1\n",
            "cgroup/memory/memory.limit_in_bytes": "900",
            "cgroup/memory/memory.stat": "cache 600\nshmem 9\ntotal_rss 150\ntotal_shmem 50\n",
            "cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_a_cgroups_limits_count(monkeypatch, files):
    write_tree(".", files)
    monkeypatch.setattr(machine, "_PROCESS", Path("proc"))
    monkeypatch.setattr(machine, "_CGROUPS", Path("cgroup"))
    assert (machine.available_memory(), machine.processors()) == (700, 1)


@linux_only
def test_the_processs_own_limits_count():
    code = (
        "import os, resource; from foldmaker.util import machine;"
        "resource.setrlimit(resource.RLIMIT_DATA, (10**8, 10**8));"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "print(machine.available_memory(), machine.processors())"
    )
    available, processors = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert 5 * 10**7 < available < 10**8 and processors == 1


@pytest.mark.parametrize("source", ["in.csv", "in.jsonl", "in.parquet"])
@pytest.mark.parametrize("extension", ["csv", "jsonl.gz", "parquet"])
def test_spilling_changes_no_row_and_no_byte_of_text(run, tiny_blocks, monkeypatch, source, extension):
    rng = np.random.RandomState(0)
    frame = pd.DataFrame({"y": rng.randint(3, size=400), "text": ["x" * length for length in range(400, 0, -1)]})
    frame.to_csv("in.csv", index=False)
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_parquet("in.parquet", row_group_size=150)
    spills, spill = [], Buckets._spill
    monkeypatch.setattr(Buckets, "_spill", lambda self: spills.append(spill(self)))
    run(f"make {source} -y y -o fits.{extension}")
    assert not spills
    monkeypatch.setattr(memory, "room", lambda: 4096)
    run(f"make {source} -y y -o spilled.{extension}")
    assert spills
    if extension == "parquet":
        assert pd.read_parquet("fits.parquet").equals(pd.read_parquet("spilled.parquet"))
    else:
        assert Path(f"fits.{extension}").read_bytes() == Path(f"spilled.{extension}").read_bytes()


def test_a_shuffle_without_room_draws_on_the_reserve_and_spills_less_often(tmp_path, monkeypatch):
    table = pa.table({"row": np.arange(1_000_000)})
    order = np.random.RandomState(0).permutation(len(table))
    shape = Shape(len(table), table.nbytes, run_bytes=2 << 20, has_fixed_runs=True)
    spill = Buckets._spill

    def spills_with(reserve):
        spills = []
        monkeypatch.setattr(Buckets, "_spill", lambda self: spills.append(spill(self)))
        monkeypatch.setattr(memory, "reserve", lambda: reserve)
        batches = (pa.table(batch) for batch in table.to_batches(1000))
        runs = reorder(batches, order, shape, lambda run: run["row"].to_numpy(), tmp_path)
        assert np.array_equal(np.concatenate(list(runs)), order)
        return len(spills)

    monkeypatch.setattr(memory, "room", lambda: 0)
    assert 0 < 4 * spills_with(10**9) < spills_with(0)


def test_only_the_default_budget_has_a_reserve_beyond_its_room(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 2 * 10**9)
    for given, has_reserve in ((None, True), (10**9, False)):
        monkeypatch.setattr(machine, "memory_in_use", lambda: 0)
        with memory.budgeted(given):
            monkeypatch.setattr(machine, "memory_in_use", lambda: 10**9)
            assert memory.room() == 0 and (memory.reserve() > 0) == has_reserve


def test_the_standard_library_reads_our_gzip(run, tiny_blocks):
    run("make fraud.csv -o out.csv")
    run("make fraud.csv -o out.csv.gz")
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == Path("out.csv").read_bytes()


def test_unpacked_input_is_the_same_in_memory_and_on_disk(run, tiny_blocks, monkeypatch):
    Path("in.csv.gz").write_bytes(gzip.compress(Path("fraud.csv").read_bytes()))
    run("make fraud.csv -o plain.csv")
    run("make in.csv.gz -o held.csv")
    monkeypatch.setattr("foldmaker.util.streams._BLOCK", 1000)
    monkeypatch.setattr(memory, "room", lambda: 20_000)
    run("make in.csv.gz -o spooled.csv")
    assert Path("plain.csv").read_bytes() == Path("held.csv").read_bytes() == Path("spooled.csv").read_bytes()


def test_a_column_of_few_words_is_pooled_in_a_few_bytes_a_row():
    rows = 2_000_000
    codes = pa.array(np.arange(rows) % 3, pa.int8())
    stored = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, ["a", "b", "c", "unused"])])
    tracemalloc.start()
    index, pool = pooled(stored)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert pool.to_pylist() == ["a", "b", "c"]
    assert np.array_equal(index, codes)
    assert peak < 4 * rows


@pytest.mark.parametrize(
    "line",
    [
        "make big.csv -y y --id id --extend old.csv",
        "make big.csv -y y --pin 0:id=id7",
        "make big.csv -y x --holdout 0.2",
        "make big.csv -y x --shuffle-split 0.2",
        "split big.csv -y x",
        "check old.csv --id id --links links.txt",
        "check old.csv --id id --holdout-file big.csv",
    ],
)
def test_matching_ids_and_balancing_single_rows_count_towards_the_need(run, refused, line):
    rows = np.arange(100_000)
    pd.DataFrame({"id": [f"id{row}" for row in rows], "y": rows % 2, "x": rows / 7}).to_csv("big.csv", index=False)
    Path("links.txt").write_text("id1 id2\n")
    run("make big.csv -y x --id id -o old.csv --memory 142MB")
    refused(f"{line} --memory 142MB", "needs about")
